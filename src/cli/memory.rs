//! `agentmux memory`

use clap::{Args, Subcommand};
use crossterm::style::Color;

use super::arguments::{self, Format, here};
use super::connection::Connection;
use super::table::{self, cell, styled};
use super::{config, output};
use crate::error::{Context, Error, Result};
use crate::model::NoteId;
use crate::model::memory::{MemoryNote, NoteKind, Proposal, note_text};
use crate::model::text::{counted, visible_line};
use crate::protocol::memory::{
    AddNote, AdoptNotes, EditNote, FindNote, ListNotes, RemoveNotes, SearchNotes,
};

/// See and change the notes that this repository's agents are given
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux memory add --kind preference \"Use pnpm, never npm\"
  agentmux memory search \"package manager\"")]
pub struct Memory {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a note
    Add {
        /// The note, or - to read it from stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        #[arg(long, default_value_t)]
        kind: NoteKind,
        #[command(flatten)]
        format: Format,
    },
    /// Find the notes that bear on a query, best first
    Search {
        /// Any words, or - to read them from stdin
        #[arg(allow_hyphen_values = true)]
        query: String,
        /// The most notes to show
        #[arg(short = 'n', long, default_value_t = 10)]
        limit: u16,
        #[command(flatten)]
        format: Format,
    },
    /// List the notes, with those that wait for approval
    #[command(alias = "ls")]
    List {
        /// Of every repository
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Change a note; that also approves one that is waiting
    Edit {
        id: u32,
        /// The new text; - reads stdin [default: open your editor]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[arg(long)]
        kind: Option<NoteKind>,
        #[command(flatten)]
        format: Format,
    },
    /// Approve a waiting note by itself, apart from its session's work
    Keep {
        id: u32,
        #[command(flatten)]
        format: Format,
    },
    /// Remove notes, and print them
    Rm {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Move all the notes of an earlier clone or copy to this repository
    Adopt {
        /// Any one of them, from `memory list --all`
        id: u32,
    },
}

impl Memory {
    pub async fn run(self) -> Result<()> {
        let mut server = Connection::open().await?;
        match self.action {
            Action::Add { text, kind, format } => {
                let call = AddNote { place: here()?, kind, text: arguments::text(text)? };
                print_one(&server.call(call).await?, &format)
            }
            Action::Search { query, limit, format } => {
                let (query, limit) = (arguments::text(query)?, limit.into());
                let found = server.call(SearchNotes { place: here()?, query, limit }).await?;
                let fallback = found.fallback.map(|why| format!("matched by words alone: {why}"));
                output::notes(fallback.as_slice());
                print(&found.notes, &format, "No note matches. See them all: agentmux memory list")
            }
            Action::List { all, format } => {
                let notes =
                    server.call(ListNotes { place: (!all).then(here).transpose()? }).await?;
                print(&notes, &format, "There are no notes. Add one: agentmux memory add TEXT")
            }
            Action::Edit { id, text, kind, format } => {
                let (id, mut text) = (NoteId(id), arguments::optional_text(text)?);
                if text.is_none() && kind.is_none() {
                    text = Some(rewrite(&server.call(FindNote { id }).await?.text)?);
                }
                print_one(&server.call(EditNote { id, kind, text }).await?, &format)
            }
            Action::Keep { id, format } => {
                let call = EditNote { id: NoteId(id), kind: None, text: None };
                print_one(&server.call(call).await?, &format)
            }
            Action::Rm { ids, format } => {
                let ids = ids.into_iter().map(NoteId).collect();
                print(&server.call(RemoveNotes { ids }).await?, &format, "")
            }
            Action::Adopt { id } => {
                let moved = server.call(AdoptNotes { place: here()?, like: NoteId(id) }).await?;
                output::say(format!("moved {} here", counted(moved, "note")));
                Ok(())
            }
        }
    }
}

fn rewrite(text: &str) -> Result<String> {
    let file = tempfile::Builder::new().prefix("note-").suffix(".txt").tempfile()?;
    std::fs::write(&file, format!("{text}\n"))?;
    config::run_editor(file.path())?;
    let edited = std::fs::read_to_string(&file).context("cannot read the edited note")?;
    note_text(&edited).or_else(|mistake| {
        let kept = file.keep()?.1;
        Err::<_, Error>(mistake.hint(format!("what you wrote is in {}", kept.display())))
    })
}

fn print_one(note: &MemoryNote, format: &Format) -> Result<()> {
    if format.json { output::json(note) } else { output::line(Proposal::from(note)) }
}

fn print(notes: &[MemoryNote], format: &Format, if_empty: &str) -> Result<()> {
    if format.json {
        return output::json(&notes);
    }
    let Some(first) = notes.first() else {
        output::say(if_empty);
        return Ok(());
    };
    let is_mixed = notes.iter().any(|note| note.repository != first.repository);
    let rows = notes.iter().map(|note| {
        let checkout = note.repository.parent().filter(|_| note.repository.ends_with(".git"));
        let repository = checkout.unwrap_or(&note.repository).display().to_string();
        [
            cell(note.id),
            cell(if is_mixed { &repository } else { "" }),
            cell(note.kind),
            cell(note.session.as_deref().unwrap_or("you")),
            styled(if note.pending { "waiting" } else { "" }, output::color(Color::DarkYellow)),
            cell(&note.text),
        ]
    });
    table::print(["ID", "REPOSITORY", "KIND", "FROM", "APPROVAL", "NOTE"], rows)
}

/// Shows in full what an approval adds to memory.
pub fn print_proposals(proposals: &[Proposal]) -> Result<()> {
    if !proposals.is_empty() {
        output::line(output::paint(
            " Memory, for later sessions:",
            output::color(Color::DarkYellow),
        ))?;
    }
    let show =
        |proposal: &Proposal| output::line(format!("   {}", visible_line(&proposal.to_string())));
    proposals.iter().try_for_each(show)
}
