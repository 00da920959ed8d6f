//! Where agentmux keeps things.
//!
//! ```text
//! config/   config.toml, profiles/, themes/, workflows/
//! state/    control/        the socket, its token, the lock and the log
//!           state.db
//!           repositories/   one snapshot repository for each workspace
//!           checks/         where tests run before a landing, laid out like sessions
//!           indexes/        the shared code index of each repository
//!           demos/          the repositories that `demo` makes
//!           past-runs/      the notes of finished runs that have been deleted
//!           sessions/ID/    see SessionPaths
//! ```

use std::path::{Path, PathBuf};

use directories::ProjectDirs;

use crate::error::{Context, Result};

const DATABASE: &str = "state.db";

/// The folders of one independent server.
#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Paths {
    /// `AGENTMUX_HOME` if that is set, and otherwise the platform's usual folders.
    pub fn from_environment() -> Result<Self> {
        if let Some(home) = std::env::var_os("AGENTMUX_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(&std::path::absolute(home)?));
        }
        let folders = ProjectDirs::from("", "", "agentmux")
            .context("cannot find a home folder; set HOME or AGENTMUX_HOME")?;
        let state = folders.state_dir().unwrap_or(folders.data_local_dir());
        Ok(Self { config: folders.config_dir().to_owned(), state: state.to_owned() })
    }

    /// Everything in one folder.
    pub fn under(home: &Path) -> Self {
        Self { config: home.to_owned(), state: home.to_owned() }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// No sandbox is ever granted this folder.
    pub fn control(&self) -> PathBuf {
        self.state.join("control")
    }

    pub fn socket(&self) -> PathBuf {
        self.control().join("socket")
    }

    pub fn token(&self) -> PathBuf {
        self.control().join("token")
    }

    /// Held by the running server.
    pub fn lock(&self) -> PathBuf {
        self.control().join("lock")
    }

    pub fn log(&self) -> PathBuf {
        self.control().join("server.log")
    }

    /// A link to the SSH agent of the latest login.
    pub fn ssh_agent(&self) -> PathBuf {
        self.control().join("ssh-agent")
    }

    /// The tokens of the chat channels.
    pub fn chat_secrets(&self) -> PathBuf {
        self.control().join("chat.json")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join(DATABASE)
    }

    pub fn repositories(&self) -> PathBuf {
        self.state.join("repositories")
    }

    pub fn checks(&self) -> PathBuf {
        self.state.join("checks")
    }

    pub fn indexes(&self) -> PathBuf {
        self.state.join("indexes")
    }

    /// A copy of the approved notes, from which a lost database is rebuilt.
    pub fn notes(&self) -> PathBuf {
        self.state.join("notes")
    }

    pub fn demos(&self) -> PathBuf {
        self.state.join("demos")
    }

    pub fn past_runs(&self) -> PathBuf {
        self.state.join("past-runs")
    }

    /// Everything in the state folder that is ours. It may be the configuration's folder too.
    pub fn all_state(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.state).into_iter().flatten().flatten();
        let database = entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(DATABASE.as_bytes()));
        let folders = [
            self.sessions(),
            self.repositories(),
            self.checks(),
            self.indexes(),
            self.notes(),
            self.demos(),
            self.past_runs(),
            self.control(),
        ];
        database.map(|entry| entry.path()).chain(folders).collect()
    }

    pub fn sessions(&self) -> PathBuf {
        self.state.join("sessions")
    }

    /// The ids of the sessions that have a folder.
    pub fn session_ids(&self) -> impl Iterator<Item = u32> + use<> {
        let folders = std::fs::read_dir(self.sessions()).into_iter().flatten().flatten();
        folders.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    }

    pub fn session(&self, id: impl ToString) -> SessionPaths {
        SessionPaths { root: self.sessions().join(id.to_string()) }
    }
}

/// The folders of one session. They go by its id, so a rename moves nothing.
#[derive(Clone, Debug)]
pub struct SessionPaths {
    pub root: PathBuf,
}

impl SessionPaths {
    /// Holds the workspace, which is named like its source because harnesses show that name.
    pub fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    /// The sandbox's HOME.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The sandbox's temporary folder.
    pub fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// What the server hands to the agent, which can read it and not change it.
    pub fn given(&self) -> PathBuf {
        self.root.join("given")
    }

    /// The session's narrow socket.
    pub fn socket(&self) -> PathBuf {
        self.given().join("socket")
    }

    /// The keeper's own folder, out of the agent's reach.
    pub fn keeper(&self) -> PathBuf {
        self.root.join("keeper")
    }

    /// Scratch space of the git that takes snapshots, out of the agent's reach.
    pub fn scratch(&self) -> PathBuf {
        self.root.join("scratch")
    }

    /// A copy of what the database holds about the session.
    pub fn record(&self) -> PathBuf {
        self.root.join("session.json")
    }

    /// The first pane's journal and history. They stay put when a restore gives it another id.
    pub fn agent_pane(&self) -> PathBuf {
        self.pane("agent")
    }

    /// Another pane's journal and history.
    pub fn pane(&self, id: impl ToString) -> PathBuf {
        self.root.join("panes").join(id.to_string())
    }
}

/// The path at which this program is installed. After an upgrade it leads to the new binary.
pub fn installed_executable() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find the agentmux executable")?;
    // This is how Linux reports a file that has been replaced.
    let replaced = path.to_str().and_then(|text| text.strip_suffix(" (deleted)"));
    Ok(replaced.map_or_else(|| path.clone(), PathBuf::from))
}
