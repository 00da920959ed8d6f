//! The dialogs that rewrite a workspace or copy it: undo, revert, sync and fork.
//!
//! The server makes a checkpoint before each, so none of them loses work.

use super::dialogs::started;
use super::field::Field;
use super::keys_for;
use super::prompt::Prompt;
use super::question::Question;
use crate::model::Size;
use crate::protocol::inbox::Settled;
use crate::protocol::review::{Fork, Revert, SyncBase, Undo, UndoTo};
use crate::protocol::session::{New, SessionInfo};
use crate::tui::command::Command;
use crate::tui::context::Context;
use crate::tui::link::Link;

pub fn report(settled: Settled, link: &Link) {
    link.say(settled.summary);
}

pub fn undo(session: &SessionInfo, cx: &Context) -> Question {
    let (id, title) = (session.id, format!("undo in {}?", cx.roster.name_of(session)));
    let text = format!(
        "Its files return to how they were before the latest change. {} brings that back.",
        keys_for(Command::Redo, cx)
    );
    Question::new(title, text, "undo", move |cx| {
        cx.link.perform(Undo { session: id.into(), to: UndoTo::Previous }, report);
    })
}

pub fn revert(call: Revert, cx: &Context) -> Question {
    let what = if call.hunk.is_some() { "this hunk" } else { "this file" };
    let text = format!(
        "The change to {} is taken out of the workspace. {} brings it back.",
        call.path,
        keys_for(Command::Undo, cx)
    );
    Question::new(format!("revert {what}?"), text, "revert", move |cx| {
        cx.link.perform(call, report);
    })
}

pub fn sync(session: &SessionInfo, cx: &Context) {
    cx.link.perform(SyncBase { session: session.id.into(), env: cx.options.env.clone() }, report);
}

pub fn fork(session: &SessionInfo, size: Size) -> Prompt {
    let (id, field) = (session.id, Field::lines("", "What should the copy try?"));
    Prompt::new(format!("fork {}", session.name), "fork", field, move |text, _, cx| {
        let new = New {
            env: cx.options.env.clone(),
            prompt: (!text.is_empty()).then(|| text.to_owned()),
            size: Some(size),
            ..New::default()
        };
        Ok(Some(cx.link.perform(Fork { session: id.into(), checkpoint: None, new }, started)))
    })
}
