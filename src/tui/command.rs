//! The command table. The key map, hints, help, the palette and `docs/keys.md` all read it.

/// A set of keys that apply together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Prefix,
    Direct,
    /// Shared by the inbox, the diff, the transcript, the overview and help.
    Reading,
    Inbox,
    Diff,
    Transcript,
    Git,
    Overview,
    Workflow,
    CopyVi,
    CopyEmacs,
    /// A text field has the keyboard.
    Typing,
    Question,
}

impl Scope {
    pub const ALL: [Self; 13] = [
        Self::Prefix,
        Self::Direct,
        Self::Reading,
        Self::Inbox,
        Self::Diff,
        Self::Transcript,
        Self::Git,
        Self::Overview,
        Self::Workflow,
        Self::CopyVi,
        Self::CopyEmacs,
        Self::Typing,
        Self::Question,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Prefix => "After the prefix",
            Self::Direct => "Without the prefix",
            Self::Reading => "In the inbox, diff, transcript, overview, git and workflow views",
            Self::Inbox => "Inbox",
            Self::Diff => "Diff",
            Self::Transcript => "Transcript",
            Self::Git => "Git and pull request",
            Self::Overview => "Overview",
            Self::Workflow => "Workflow",
            Self::CopyVi => "Copy mode, vi keys",
            Self::CopyEmacs => "Copy mode, emacs keys",
            Self::Typing => "While typing",
            Self::Question => "Yes or no",
        }
    }

    /// The scope whose keys also apply in this one.
    pub fn parent(self) -> Option<Self> {
        matches!(
            self,
            Self::Inbox
                | Self::Diff
                | Self::Transcript
                | Self::Git
                | Self::Overview
                | Self::Workflow
        )
        .then_some(Self::Reading)
    }
}

pub struct Entry {
    pub command: Command,
    /// What the configuration and the palette call it.
    pub name: &'static str,
    pub help: &'static str,
    /// The default keys, by tmux's names and separated by spaces.
    pub keys: &'static [(Scope, &'static str)],
}

macro_rules! commands {
    ($($command:ident $name:literal $help:literal { $($scope:ident: $keys:literal),+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Command { $($command,)+ }

        pub const TABLE: &[Entry] = &[$(Entry {
            command: Command::$command,
            name: $name,
            help: $help,
            keys: &[$((Scope::$scope, $keys),)+],
        },)+];
    };
}

commands! {
    Approve "approve" "Approve the request, or land; Enter confirms" { Prefix: "a", Inbox: "a", Git: "a", Diff: "a", Workflow: "a" }
    Reject "reject" "Reject the request with a note" { Prefix: "r", Inbox: "r", Diff: "r", Workflow: "r" }
    Inbox "inbox" "Show who needs you" { Prefix: "i" }
    Urgent "urgent" "Go to the first session in the inbox" { Prefix: "Space" }
    Diff "diff" "Show the session's changes" { Prefix: "v", Inbox: "v", Git: "v", Workflow: "v" }
    Transcript "transcript" "Show the conversation" { Prefix: "t", Inbox: "t", Workflow: "t" }
    Git "git" "Show the branch, its pull request and what to do next" { Prefix: "g" }
    Send "send" "Send the agent a prompt" { Prefix: "m", Transcript: "m" }
    Interrupt "interrupt" "Interrupt the agent's turn" { Prefix: "I" }
    Stop "stop" "End the session's processes" { Prefix: "K", Workflow: "K" }
    Resume "resume" "Start an agent that has exited again" { Prefix: "R", Workflow: "R" }

    Workflow "workflow" "Show the run's pipeline, or start a run" { Prefix: "f" }
    NewRun "new-run" "Run a workflow on a task" { Prefix: "F" }
    Retry "retry" "Try the paused step again" { Workflow: "y" }
    Skip "skip" "Go on without the paused step" { Workflow: "s" }
    TakeOver "take-over" "Work with the step's agent yourself" { Workflow: "o" }

    Undo "undo" "Undo the last turn's changes" { Prefix: "u" }
    Redo "redo" "Take an undo back" { Prefix: "U" }
    Checkpoints "checkpoints" "Return the workspace to any checkpoint" { Prefix: "h" }
    Sync "sync" "Bring in the base's new commits" { Prefix: "S" }
    Fork "fork" "Start another session from this one" { Prefix: "B" }

    New "new" "Start a session" { Prefix: "c" }
    Shell "shell" "Start an unconfined shell as a session" { Prefix: "C" }
    Next "next" "Go to the next session" { Prefix: "n )" }
    Previous "previous" "Go to the previous session" { Prefix: "p (" }
    Last "last" "Go back to the last session" { Prefix: "l" }
    Numbered "numbered" "Go to the session with this number" { Prefix: "1 2 3 4 5 6 7 8 9 0" }
    Sessions "sessions" "Find a session by name" { Prefix: "s w" }
    Overview "overview" "Show every agent's screen" { Prefix: "e" }
    Rename "rename" "Rename the session" { Prefix: ", $" }
    Remove "remove" "Stop the session and archive it" { Prefix: "&" }
    Restore "restore" "Bring back an archived session" { Prefix: "" }
    Hosts "hosts" "List the other machines, and connect to one again" { Prefix: "H" }
    Detach "detach" "Leave; the agents go on" { Prefix: "d" }

    SplitRight "split-right" "Open a confined shell to the right" { Prefix: "%" }
    SplitBelow "split-below" "Open a confined shell below" { Prefix: "\"" }
    Run "run" "Run a command in a new pane" { Prefix: "!", Workflow: "!" }
    Edit "edit" "Open this in your editor, confined"
        { Prefix: "E", Diff: "e", CopyVi: "E", CopyEmacs: "M-e" }
    Dev "dev" "Start the dev server and show its URL" { Prefix: "D" }
    NextPane "next-pane" "Focus the next pane" { Prefix: "o" }
    FocusLeft "focus-left" "Focus the pane to the left" { Prefix: "Left" }
    FocusRight "focus-right" "Focus the pane to the right" { Prefix: "Right" }
    FocusUp "focus-up" "Focus the pane above" { Prefix: "Up" }
    FocusDown "focus-down" "Focus the pane below" { Prefix: "Down" }
    ResizeLeft "resize-left" "Move the pane's border left" { Prefix: "C-Left M-Left" }
    ResizeRight "resize-right" "Move the pane's border right" { Prefix: "C-Right M-Right" }
    ResizeUp "resize-up" "Move the pane's border up" { Prefix: "C-Up M-Up" }
    ResizeDown "resize-down" "Move the pane's border down" { Prefix: "C-Down M-Down" }
    Zoom "zoom" "Show only this pane, or all again" { Prefix: "z" }
    ClosePane "close-pane" "Close the pane" { Prefix: "x" }
    Sidebar "sidebar" "Hide or show the list at the left" { Prefix: "b", Diff: "b" }

    CopyMode "copy-mode" "Scroll, search and copy the pane's history" { Prefix: "[ PageUp" }
    Paste "paste" "Paste what was last copied" { Prefix: "]" }
    Redraw "redraw" "Draw the whole screen again" { Prefix: "C-l" }
    Palette "palette" "Find a command by name" { Prefix: ":" }
    Help "help" "List the keys" { Prefix: "?", Reading: "?" }

    Confirm "confirm" "Confirm, or go to what is selected"
        { Inbox: "Enter", Overview: "Enter", Workflow: "Enter", Typing: "Enter", Question: "y" }
    Close "close" "Close the view" {
        Reading: "q Escape C-c", CopyVi: "q C-c", CopyEmacs: "q Escape C-c",
        Typing: "Escape C-c C-g", Question: "n q Escape Enter C-c"
    }
    LineBreak "line-break" "Start a new line" { Typing: "C-j S-Enter M-Enter" }
    Cycle "cycle" "Change the landing strategy, or the profile" { Typing: "Tab" }
    Repository "repository" "Change a new session's repository or host" { Typing: "C-r" }
    SendBack "send-back" "Hand a failed landing to the agent" { Typing: "C-s" }
    SkipChecks "skip-checks" "Land in spite of a failed check" { Typing: "C-x" }
    Memory "memory" "Leave an approval's notes out of memory, or put them back" { Typing: "C-o" }
    Down "down" "Move down"
        { Reading: "j Down", CopyVi: "j Down", CopyEmacs: "C-n Down", Typing: "C-n Down" }
    Up "up" "Move up" { Reading: "k Up", CopyVi: "k Up", CopyEmacs: "C-p Up", Typing: "C-p Up" }
    Left "left" "Move left" { Overview: "h Left", CopyVi: "h Left", CopyEmacs: "C-b Left" }
    Right "right" "Move right" { Overview: "l Right", CopyVi: "l Right", CopyEmacs: "C-f Right" }
    HalfPageDown "half-page-down" "Move down half a page"
        { Reading: "C-d d", CopyVi: "C-d", CopyEmacs: "M-Down" }
    HalfPageUp "half-page-up" "Move up half a page"
        { Reading: "C-u u", CopyVi: "C-u", CopyEmacs: "M-Up" }
    PageDown "page-down" "Move down a page" {
        Reading: "PageDown Space C-f", CopyVi: "PageDown C-f", CopyEmacs: "PageDown C-v Space",
        Typing: "PageDown"
    }
    PageUp "page-up" "Move up a page"
        { Reading: "PageUp", CopyVi: "PageUp C-b", CopyEmacs: "PageUp M-v", Typing: "PageUp" }
    Top "top" "Go to the start" { Reading: "g Home", CopyVi: "g", CopyEmacs: "M-<" }
    Bottom "bottom" "Go to the end" { Reading: "G End", CopyVi: "G", CopyEmacs: "M->" }
    Search "search" "Search forwards" { Diff: "/", Transcript: "/", CopyVi: "/", CopyEmacs: "C-s" }
    SearchBack "search-back" "Search backwards" { CopyVi: "?", CopyEmacs: "C-r" }
    NextMatch "next-match" "Repeat the search"
        { Diff: "n", Transcript: "n", CopyVi: "n", CopyEmacs: "n" }
    PreviousMatch "previous-match" "Repeat the search the other way"
        { Diff: "N", Transcript: "N", CopyVi: "N", CopyEmacs: "N" }

    NextHunk "next-hunk" "Go to the next hunk or prompt" { Diff: "]", Transcript: "]" }
    PreviousHunk "previous-hunk" "Go to the previous hunk or prompt" { Diff: "[", Transcript: "[" }
    NextFile "next-file" "Go to the next file" { Diff: "Tab J }" }
    PreviousFile "previous-file" "Go to the previous file" { Diff: "BTab K {" }
    Note "note" "Write a note on this line, for the rejection" { Diff: "c" }
    RevertHunk "revert-hunk" "Take this hunk out of the workspace" { Diff: "x" }
    RevertFile "revert-file" "Take this file's change out" { Diff: "X" }
    SideBySide "side-by-side" "Switch between unified and side by side" { Diff: "s" }
    Range "range" "Show all, the last turn, or what is unseen" { Diff: "t" }
    Follow "follow" "Follow the file that the agent is editing" { Diff: "f" }
    Expand "expand" "Show reasoning and tool output in full" { Transcript: "o" }
    Proceed "proceed" "Do the next thing: push, send the review, merge" { Git: "Enter" }
    Push "push" "Push the workspace; it is shown first" { Git: "p" }
    Refresh "refresh" "Look again" { Git: "R" }

    LineStart "line-start" "Go to the start of the row"
        { CopyVi: "0 ^ Home", CopyEmacs: "C-a Home" }
    LineEnd "line-end" "Go to the end of the row" { CopyVi: "$ End", CopyEmacs: "C-e End" }
    NextWord "next-word" "Go to the next word" { CopyVi: "w" }
    WordEnd "word-end" "Go to the end of the word" { CopyVi: "e", CopyEmacs: "M-f" }
    PreviousWord "previous-word" "Go to the previous word" { CopyVi: "b", CopyEmacs: "M-b" }
    Select "select" "Start a selection" { CopyVi: "v Space", CopyEmacs: "C-Space" }
    SelectLines "select-lines" "Select whole lines" { CopyVi: "V", CopyEmacs: "M-l" }
    SelectBlock "select-block" "Select a rectangle" { CopyVi: "C-v", CopyEmacs: "R" }
    Deselect "deselect" "Drop the selection, or else leave" { CopyVi: "Escape", CopyEmacs: "C-g" }
    Copy "copy" "Copy the selection and leave" { CopyVi: "y Enter", CopyEmacs: "M-w C-w Enter" }
}

impl Command {
    pub fn entry(self) -> &'static Entry {
        &TABLE[self as usize]
    }

    pub fn applies_in(self, scope: Scope) -> bool {
        self.entry().keys.iter().any(|(listed, _)| *listed == scope)
    }

    /// Whether its key may be pressed again at once, without the prefix.
    pub fn repeats(self) -> bool {
        matches!(self, Self::ResizeLeft | Self::ResizeRight | Self::ResizeUp | Self::ResizeDown)
    }

    /// Whether a read-only client must refuse it.
    pub fn writes(self) -> bool {
        use Command::*;
        matches!(
            self,
            Approve
                | Reject
                | Send
                | Interrupt
                | Stop
                | Resume
                | New
                | Shell
                | Rename
                | Remove
                | Restore
                | SplitRight
                | SplitBelow
                | Run
                | Edit
                | Dev
                | ClosePane
                | Paste
                | Note
                | Undo
                | Redo
                | Checkpoints
                | Sync
                | Fork
                | RevertHunk
                | RevertFile
                | Proceed
                | Push
                | NewRun
                | Retry
                | Skip
                | TakeOver
        )
    }
}
