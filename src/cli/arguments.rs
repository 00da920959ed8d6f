//! Kinds of argument that several commands take.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::completions::session_names;
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SessionName, Size};
use crate::os::files::read_bounded;
use crate::os::process::environment;
use crate::protocol::{Here, Target};

const MAX_TEXT_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub struct SessionArgument {
    /// A session's name, or enough of its start
    #[arg(value_name = "NAME", add = session_names())]
    name: String,
}

impl SessionArgument {
    pub fn target(&self) -> Target {
        Target::Name(self.name.clone())
    }
}

#[derive(Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// The text itself, or for `-` the standard input.
pub fn text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let bytes =
        read_bounded(io::stdin(), MAX_TEXT_BYTES).context("cannot read the standard input")?;
    let text = String::from_utf8(bytes).context("the standard input is not UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned())
}

pub fn optional_text(argument: Option<String>) -> Result<Option<String>> {
    argument.map(text).transpose()
}

/// The folder and the environment that this command was run with.
pub fn here() -> Result<Here> {
    Ok(Here { cwd: current_dir()?, env: environment() })
}

pub fn optional_prompt(argument: Option<String>) -> Result<Option<String>> {
    Ok(optional_text(argument)?.filter(|prompt| !prompt.trim().is_empty()))
}

/// Reads each `-e KEY[=VALUE]`.
pub fn variables(settings: &[String], env: &Environment) -> Result<Environment> {
    settings.iter().map(|setting| variable(setting, env)).collect()
}

fn variable(setting: &str, env: &Environment) -> Result<(String, String)> {
    match setting.split_once('=') {
        Some(("", _)) => Err(Error::usage("-e needs a name before the '='")),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => {
            env.get(setting).map(|value| (setting.to_owned(), value.clone())).ok_or_else(|| {
                Error::usage(format!("the variable {setting} is not set"))
                    .hint(format!("give it a value: -e {setting}=VALUE"))
            })
        }
    }
}

pub fn optional_name(argument: Option<String>) -> Result<Option<SessionName>> {
    argument.map(SessionName::try_from).transpose()
}

/// Reads `90s`, `1h30m` or `2d`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let expected = || "expected a duration such as 90s or 1h30m".to_owned();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).map_err(|_| expected());
    }
    let span: jiff::Span = text.parse().map_err(|_| expected())?;
    let signed =
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| expected())?;
    signed.try_into().map_err(|_| expected())
}

pub fn current_dir() -> Result<PathBuf> {
    let folder = std::env::current_dir().context("cannot find the current folder")?;
    match folder.to_str() {
        Some(_) => Ok(folder),
        None => Err(Error::new(format!("the name of {} is not UTF-8", folder.display()))),
    }
}

/// The size of an agent's pane in this terminal, if this is one.
pub fn pane_size() -> Option<Size> {
    let (cols, rows) = super::output::is_interactive().then(crossterm::terminal::size)?.ok()?;
    (cols > 0 && rows > 0).then(|| crate::tui::pane_size(Size { cols, rows }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        let seconds =
            ["90s", "1h30m", "1h 30m", "2d", "5"].map(|text| duration(text).unwrap().as_secs());
        assert_eq!(seconds, [90, 5400, 5400, 172_800, 5]);
        assert!(["soon", "-3s", "-3", ""].iter().all(|text| duration(text).is_err()));
    }
}
