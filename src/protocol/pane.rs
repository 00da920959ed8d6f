//! Calls that show, read, type into and split panes.

use serde::{Deserialize, Serialize};

use super::{Target, calls};
use crate::model::{PaneId, Size, Split};
use crate::terminal::{Input, Page, Palette};

calls! {
    reads "pane.watch": Watch => ();
    reads "pane.capture": Capture => String;
    reads "pane.history": HistoryPage => Page;
    writes "pane.palette": SetPalette => ();
    writes "pane.keys": SendKeys => ();
    steers "pane.open": OpenPane => PaneInfo;
    writes "pane.close": ClosePane => ();
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaneInfo {
    pub id: PaneId,
    /// What runs in it, in a word: the profile, `shell`, `editor`, `dev` or a program.
    pub label: String,
    pub size: Size,
    /// The pane that it was split from, from which a client rebuilds its layout.
    pub split: Option<(PaneId, Split)>,
    /// Set once its program has ended.
    pub exit_code: Option<i32>,
}

/// A pane by its id, or a session's agent pane.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneTarget {
    Pane(PaneId),
    AgentOf(Target),
}

/// Replaces the set of panes that this client shows. A newly shown one is sent whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub panes: Vec<Viewport>,
    /// The pane that the person is looking at. Its session counts as seen.
    pub focus: Option<PaneId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    pub pane: PaneId,
    /// The room that the client has for it, or none for a thumbnail. The pane takes this size if
    /// no other client is showing it, and whenever this client types into it.
    pub size: Option<Size>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    pub pane: PaneTarget,
    pub history: bool,
    pub ansi: bool,
}

/// Lines of a pane's history. The newest page fixes what this client's later pages come from.
#[derive(Debug, Serialize, Deserialize)]
pub struct HistoryPage {
    pub pane: PaneId,
    /// An earlier reply's `earlier`, or none for the newest page.
    pub before: Option<u64>,
    pub max_lines: usize,
}

/// The colours of this client's terminal, with which panes' colour queries are answered.
#[derive(Debug, Serialize, Deserialize)]
pub struct SetPalette {
    pub palette: Palette,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SendKeys {
    pub pane: PaneTarget,
    pub inputs: Vec<Input>,
}

/// Splits a pane. The new one shares its session's sandbox and workspace.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenPane {
    pub beside: PaneId,
    pub split: Split,
    pub size: Size,
    pub program: Program,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Shell,
    /// A line for `sh -c`.
    Command(String),
    /// The user's editor on a file of the workspace.
    Editor {
        path: String,
        line: Option<u32>,
    },
    /// The user's editor on a copy of a pane's history.
    HistoryEditor {
        pane: PaneId,
    },
    /// The repository's `dev` command.
    Dev,
}

/// Hangs up on a pane's program. An agent's pane goes only with its session.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClosePane {
    pub pane: PaneId,
}
