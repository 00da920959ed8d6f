//! `agentmux diff`

use std::io::{self, IsTerminal};

use clap::Args;
use crossterm::style::{Color, ContentStyle, Stylize};

use super::arguments::SessionArgument;
use super::connection::Connection;
use super::output;
use crate::error::Result;
use crate::model::diff::{FileChange, Stat};
use crate::model::text::{counted, visible, visible_line};
use crate::protocol::review::{Changes, Patch, Since};

/// Print a session's changes, as a patch that `git apply` takes
#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    session: SessionArgument,
    /// List the changed files instead
    #[arg(long)]
    stat: bool,
    /// Only what the latest turn changed
    #[arg(long)]
    last_turn: bool,
}

impl Diff {
    pub async fn run(self) -> Result<()> {
        let mut server = Connection::open().await?;
        let session = self.session.target();
        let since = if self.last_turn { Since::LastTurn } else { Since::Base };
        if self.stat {
            return print_stat(
                &server.call(Changes { session, since, snapshot: None }).await?.files,
            );
        }
        if !io::stdout().is_terminal() {
            return server.call(Patch { session, since }).await;
        }
        let mut patch = Vec::new();
        let collect = |bytes: Vec<u8>| {
            patch.extend(bytes);
            Ok(())
        };
        server.call_into(Patch { session, since }, collect).await?;
        if patch.is_empty() {
            output::say("No changes.");
        }
        output::write(String::from_utf8_lossy(&patch).lines().map(for_terminal).collect::<String>())
    }
}

fn for_terminal(line: &str) -> String {
    let style = match line.bytes().next() {
        Some(b'+') => output::color(Color::DarkGreen),
        Some(b'-') => output::color(Color::DarkRed),
        Some(b'@') => output::color(Color::DarkCyan),
        Some(b'd') => ContentStyle::new().bold(),
        _ => ContentStyle::new(),
    };
    output::paint(&visible(line), style) + "\n"
}

pub fn print_stat(files: &[FileChange]) -> Result<()> {
    let width = files.iter().map(|file| file.path.chars().count()).max().unwrap_or(0).min(60);
    // What calls for a closer look comes first.
    let (cautioned, plain): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.caution.is_some());
    for file in cautioned.into_iter().chain(plain) {
        let size = if file.binary {
            "binary".to_owned()
        } else {
            format!("+{} -{}", file.added, file.removed)
        };
        let caution = file
            .caution
            .as_ref()
            .map(|caution| format!("  ! {}", visible_line(caution)))
            .unwrap_or_default();
        let caution = output::paint(&caution, output::color(Color::DarkYellow));
        output::line(format!(
            " {:<8} {:<width$}  {size}{caution}",
            file.change,
            visible_line(&file.path)
        ))?;
    }
    let Stat { added, removed, .. } = Stat::of(files);
    output::line(format!(" {} changed, +{added} -{removed}", counted(files.len(), "file")))
}
