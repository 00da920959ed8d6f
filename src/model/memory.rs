//! A repository's memory: notes that outlast sessions.

use std::fmt::{self, Display};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::text::{headline, visible_line};
use super::{NoteId, words};
use crate::error::{Error, Result};

/// Short enough that a person reads all of a note before approving it.
pub const MAX_NOTE_CHARS: usize = 600;
const MAX_SUMMARY_CHARS: usize = 240;
const MAX_READ_BYTES: usize = 16 << 10;

words! {
    #[derive(Default)]
    NoteKind {
        /// What was decided or found out, and why
        #[default]
        Decision = "decision",
        /// How things are to be done, whatever the task
        Preference = "preference",
        /// What a session landed
        Summary = "summary",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemoryNote {
    pub id: NoteId,
    pub kind: NoteKind,
    pub text: String,
    /// The session that wrote it. A person's own note has none.
    pub session: Option<String>,
    /// The landing that a summary is of.
    pub commit: Option<String>,
    pub time: Timestamp,
    /// No person has approved it, so only its writer is ever given it.
    pub pending: bool,
    /// The git folder, which linked worktrees share.
    pub repository: PathBuf,
    /// See [`Repository::identity`].
    pub repository_identity: Option<String>,
}

/// What notes belong to.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The git folder.
    pub path: PathBuf,
    /// That folder keeps this when it is renamed, and no copy has it. Some file systems give none.
    pub identity: Option<String>,
}

impl MemoryNote {
    /// As an agent reads it. It holds no text of an agent's but the note itself.
    pub fn line(&self) -> String {
        let standing = match &self.commit {
            _ if self.pending => format!("your note {}, not yet approved", self.id),
            Some(commit) => format!("landed {} as {commit}", self.time.strftime("%F")),
            None => format!("{}, {}", self.kind, self.time.strftime("%F")),
        };
        format!("- {} ({standing})", self.text)
    }
}

/// A note as a review shows it. An approval admits a note only by sending this back whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// A summary has none until its work lands.
    pub id: Option<NoteId>,
    pub kind: NoteKind,
    pub text: String,
}

impl Proposal {
    /// The start of a commit message, as the summary of its landing.
    pub fn summary(message: &str) -> Option<Self> {
        let (subject, body) = message.trim().split_once('\n').unwrap_or((message, ""));
        let joint = if body.is_empty() || subject.trim_end().ends_with('.') { "" } else { "." };
        let text = one_line(&format!("{}{joint} {body}", subject.trim_end()));
        let text = headline(&text, MAX_SUMMARY_CHARS);
        (!text.is_empty()).then_some(Self { id: None, kind: NoteKind::Summary, text })
    }

    /// A person's own commit message takes the place of the summary that was drawn from the agent's.
    pub fn with_message(proposals: &[Self], message: Option<&str>) -> Vec<Self> {
        let own = message.and_then(Self::summary);
        let choose = |proposal: &Self| match &own {
            Some(own) if proposal.id.is_none() => own.clone(),
            _ => proposal.clone(),
        };
        proposals.iter().map(choose).collect()
    }

    pub fn label(&self) -> String {
        self.id.map_or_else(|| self.kind.to_string(), |id| format!("{} {id}", self.kind))
    }
}

impl Display for Proposal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.label(), self.text)
    }
}

impl From<&MemoryNote> for Proposal {
    fn from(note: &MemoryNote) -> Self {
        Self { id: Some(note.id), kind: note.kind, text: note.text.clone() }
    }
}

/// As much of a task, a message or a query as is worth reading. Any of them can be megabytes.
pub fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_READ_BYTES)]
}

/// A note's text as it is stored, which is exactly as it is shown.
pub fn note_text(text: &str) -> Result<String> {
    let text = if text == opening(text) { one_line(text) } else { text.to_owned() };
    match text.chars().count() {
        0 => Err(Error::usage("the note is empty")),
        1..=MAX_NOTE_CHARS => Ok(text),
        length => Err(Error::usage(format!(
            "the note has {length} characters, over the limit of {MAX_NOTE_CHARS}"
        ))
        .hint("keep to one fact in each note")),
    }
}

/// Leaves nothing that a model would read and a person would not see.
fn one_line(text: &str) -> String {
    let is_joiner = |letter: char| matches!(letter, '\u{200c}' | '\u{200d}');
    let mut kept = String::new();
    for letter in text.trim_start_matches('\u{feff}').chars().filter(|letter| !is_blank(*letter)) {
        // Some scripts need a joiner between two letters, but none needs a run of them.
        if !is_joiner(letter) || kept.ends_with(|last: char| !last.is_ascii() && !is_joiner(last)) {
            kept.push(letter);
        }
    }
    visible_line(&kept.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// Fillers and variation selectors, which draw nothing and can carry a message.
fn is_blank(letter: char) -> bool {
    matches!(letter,
        '\u{ad}' | '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{206a}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
        | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
        | '\u{1d173}'..='\u{1d17a}' | '\u{e0080}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_one_line_with_nothing_hidden() {
        let stored = |text| note_text(text).unwrap();
        assert_eq!(stored("\u{feff} use\r\n\n- tabs\t"), "use - tabs");
        assert_eq!(stored("a\u{e0101}\u{fe01}\u{200d}\u{200c}b\x1b\u{e0041}"), "ab^[<U+E0041>");
        assert_eq!(stored("می\u{200c}\u{200d}شود"), "می\u{200c}شود");
        assert!(note_text(" \u{3164}\n").is_err() && note_text(&"é".repeat(601)).is_err());
    }

    #[test]
    fn a_summary_of_a_summary_is_the_same() {
        let summary = |message: &str| Proposal::summary(message).unwrap().text;
        assert_eq!(
            summary("Fix login\r\n\r\nIt lost\nthe cookie.\n"),
            "Fix login. It lost the cookie."
        );
        let long = summary(&"word ".repeat(200));
        assert_eq!((long.chars().count(), summary(&long)), (MAX_SUMMARY_CHARS, long));
    }
}
