//! The full-screen client.
//!
//! `event_loop` waits on the terminal and the `fleet` of servers, and draws only on a change.
//! `app` holds the state, `views` what opens over the panes, `chrome` what surrounds them, and
//! `backend` turns a frame into few bytes. Focus, layout and scrolling are each client's own.

mod app;
mod backend;
mod canvas;
mod chrome;
mod command;
mod context;
mod event_loop;
mod fleet;
mod images;
mod keymap;
mod layout;
mod link;
mod outer;
mod roster;
mod screen;
mod settings;
mod stage;
mod theme;
mod tty;
mod views;
mod wrap;

use std::fmt::{self, Display};
use std::path::PathBuf;

pub use event_loop::run;
pub use keymap::key_reference;
pub use wrap::paragraphs;

use crate::client::Far;
use crate::config::Config;
use crate::error::Result;
use crate::model::{Environment, SessionId, Size};
use crate::os::Paths;

#[derive(Clone)]
pub struct Options {
    pub paths: Paths,
    /// The session to show first. Without one, the newest from the repository at `cwd`.
    pub session: Option<SessionId>,
    pub read_only: bool,
    pub cwd: PathBuf,
    pub env: Environment,
}

/// Another host that the client starts on, and whose session [`Options::session`] is.
pub struct FirstHost {
    pub far: Far,
    /// Show neither this machine nor the hosts that are listed.
    pub is_alone: bool,
}

/// Why the client ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    /// The person left, or the client was signalled, and these arguments return to its session.
    Detached(Option<String>),
    ServerEnded,
}

impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Detached(Some(arguments)) => {
                write!(formatter, "detached; return with: agentmux {arguments}")
            }
            Self::Detached(None) => formatter.write_str("detached"),
            Self::ServerEnded => formatter.write_str("the server was stopped"),
        }
    }
}

/// Checks the keys and the theme.
pub fn check(paths: &Paths, config: &Config) -> Result<()> {
    settings::Settings::new(paths, config, &Environment::new()).map(drop)
}

/// The room that an agent's pane gets in a terminal of this size.
pub fn pane_size(terminal: Size) -> Size {
    stage::Stage::new(terminal).room_for_agent()
}
