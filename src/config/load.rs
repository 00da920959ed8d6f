//! Reads the files that people write, and points at their mistakes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use include_dir::Dir;
use serde::de::{DeserializeOwned, Error as _};
use toml::de::{DeTable, DeValue};

use crate::error::{Context, Error, Result};
use crate::model::text::visible;
use crate::os::files::read_regular;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOML_DEPTH: usize = 80;

/// The text of a file, with the name by which messages refer to it.
#[derive(Clone, Debug)]
pub struct Source {
    pub origin: String,
    pub text: String,
    /// The folder that relative paths in it start from. A bundled file has none.
    pub folder: Option<PathBuf>,
}

impl Source {
    /// An error that shows the line on which `span` lies.
    pub fn error_at(&self, span: Option<Range<usize>>, message: &str) -> Error {
        let Some(span) = span else {
            return Error::new(format!("{}: {message}", self.origin));
        };
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        let snippet = Snippet::source(&self.text).annotation(AnnotationKind::Primary.span(span));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error::new(format!("{}:{line}: {}\n{excerpt}", self.origin, visible(message)))
    }

    /// Like [`Self::error_at`], for a mistake of syntax, whose cause may be invisible.
    pub fn syntax_error(&self, span: Option<Range<usize>>, message: &str) -> Error {
        let error = self.error_at(span, message);
        match self.text.lines().position(|line| line.contains('\u{a0}')) {
            Some(index) => error.hint(format!(
                "line {} has a no-break space, which does not count as a space",
                index + 1
            )),
            None => error,
        }
    }
}

/// Reads a text file, or gives `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<Source>> {
    let attempt = || format!("cannot read {}", path.display());
    let bytes = match read_regular(path, MAX_FILE_BYTES) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        outcome => outcome.with_context(attempt)?,
    };

    let text = String::from_utf8(bytes)
        .with_context(attempt)
        .map_err(|error| error.hint("save the file as UTF-8"))?;
    // The parsers would keep a carriage return in a text of several lines, such as a command.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let folder = path.parent().map(Path::to_owned);
    Ok(Some(Source { origin: path.display().to_string(), text, folder }))
}

/// Like `toml::from_str`, whose limits on brackets and on dotted keys multiply, and so allow a
/// depth that overflows the stack.
pub fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, toml::de::Error> {
    let table = DeTable::parse(text)?;
    if table.get_ref().values().any(|value| is_deeper(value.get_ref(), MAX_TOML_DEPTH)) {
        let message = format!("it is nested more than {MAX_TOML_DEPTH} levels deep");
        return Err(toml::de::Error::custom(message));
    }
    T::deserialize(toml::de::Deserializer::from(table))
}

fn is_deeper(value: &DeValue, levels: usize) -> bool {
    let goes_on =
        |inner: &toml::Spanned<DeValue>| levels == 0 || is_deeper(inner.get_ref(), levels - 1);
    match value {
        DeValue::Table(table) => table.values().any(goes_on),
        DeValue::Array(array) => array.iter().any(goes_on),
        _ => false,
    }
}

/// Parses TOML. A misspelt key or word is reported with its line and the nearest valid one.
pub fn parse_toml<T: DeserializeOwned>(source: &Source) -> Result<T> {
    from_toml(&source.text).map_err(|cause| {
        let error = source.syntax_error(cause.span(), cause.message());
        match correction(cause.message()) {
            Some(word) => error.hint(format!("did you mean `{word}`?")),
            None => error,
        }
    })
}

/// Finds the intended word in serde's "unknown field `x`, expected one of `a`, `b`".
fn correction(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    nearest(quoted.next()?, quoted)
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro(&word.to_lowercase(), candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, candidate)| candidate)
}

/// Named files of one kind: those in `folders`, first folder first, and then the bundled ones.
pub struct Library {
    /// What one of them is called in messages, such as "theme".
    pub noun: &'static str,
    pub extension: &'static str,
    pub folders: Vec<PathBuf>,
    pub bundled: &'static Dir<'static>,
}

impl Library {
    pub fn names(&self) -> BTreeSet<String> {
        let on_disk = self.folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let bundled = self.bundled.files().map(|file| file.path().to_owned());
        on_disk
            .map(|entry| entry.path())
            .chain(bundled)
            .filter(|path| path.extension().is_some_and(|found| found == self.extension))
            .filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()))
            .filter(|name| !name.starts_with('.'))
            .collect()
    }

    /// Every file of this name, nearest first, so that one can build on the one that it hides.
    pub fn find(&self, name: &str) -> Result<Vec<Source>> {
        let names = self.names();
        if !names.contains(name) {
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            let hint = match nearest(name, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("choose one of: {}", names.join(", ")),
            };
            return Err(Error::new(format!("there is no {} named {name:?}", self.noun)).hint(hint));
        }
        let file_name = format!("{name}.{}", self.extension);
        let mut sources = Vec::new();
        for folder in &self.folders {
            sources.extend(read_text(&folder.join(&file_name))?);
        }
        let bundled = self.bundled.get_file(&file_name).and_then(|file| file.contents_utf8());
        sources.extend(bundled.map(|text| Source {
            origin: format!("bundled {file_name}"),
            text: text.to_owned(),
            folder: None,
        }));
        Ok(sources)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn parse(text: &str) -> Result<Config> {
        parse_toml(&Source { origin: "config.toml".into(), text: text.into(), folder: None })
    }

    #[test]
    fn a_misspelt_key_shows_its_line_and_the_nearest_valid_one() {
        let error = parse("mouse = true\nthme = \"nord\"\n").unwrap_err();
        assert!(error.message.starts_with("config.toml:2: unknown field `thme`"), "{error}");
        assert!(error.message.contains("thme = \"nord\""), "{error}");
        assert_eq!(error.hints, ["did you mean `theme`?"]);
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let clean = parse("theme = \"nord\"\n[keys]\nprefix = \"C-a\"\n").unwrap();
        assert_eq!(parse("\u{feff}theme = \"nord\"\r\n[keys]\r\nprefix = \"C-a\"").unwrap(), clean);
    }
}
