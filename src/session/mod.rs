//! One task while a server is running it: its record, its keeper, its panes and its agent.

pub mod agent;
mod pane;
pub mod project;
pub mod publish;
pub mod review;
pub mod run;
mod sweeper;
mod traffic;
pub mod workflows;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Mutex, oneshot};

pub use pane::Pane;
pub use sweeper::Sweeper;
pub use traffic::Traffic;

use crate::error::{Error, Result};
use crate::git::Workspace;
use crate::keeper::{Keeper, ProcessId};
use crate::model::{Environment, PaneId, SessionId, SessionName, State};
use crate::os::SessionPaths;
use crate::protocol::pane::PaneInfo;
use crate::protocol::session::SessionInfo;
use crate::protocol::workflow::RunInfo;
use crate::store::run::Role;
use crate::store::{LaunchRecord, PaneRecord, SessionRecord};
use crate::terminal::PANE_ENVIRONMENT;

/// The profile that an ordinary terminal is listed under.
pub const SHELL_LABEL: &str = "shell";

pub struct Session {
    pub id: SessionId,
    pub paths: SessionPaths,
    pub launch: Arc<LaunchRecord>,
    /// Whoever changes it has the server save it.
    pub record: RefCell<SessionRecord>,
    /// The screens of the panes in the record.
    pub panes: RefCell<Vec<Rc<Pane>>>,
    /// A stopped session has none.
    pub keeper: RefCell<Option<Keeper>>,
    /// Those who await the exit of a process that has no pane.
    pub exits: RefCell<HashMap<ProcessId, oneshot::Sender<i32>>>,
    /// Held while processes are started or stopped.
    pub lifecycle: Mutex<()>,
    /// Held while a pane's program is started, and while its exit is recorded.
    pub spawning: Mutex<()>,
    pub stopping: Cell<bool>,
    /// It belongs to a finished run that is about to be archived, which would end any new process.
    pub is_making_way: Cell<bool>,
    pub agent: agent::AgentState,
    pub review: review::ReviewState,
    pub run: run::RunState,
    pub publish: publish::PublishState,
}

impl Session {
    pub fn new(record: SessionRecord, paths: SessionPaths, panes: Vec<Rc<Pane>>) -> Rc<Self> {
        // A pane that is without a program from the first is no news.
        let announced = record.panes[0].exit_code.map(|_| State::Exited).into();
        Rc::new(Self {
            id: record.id,
            paths,
            launch: Arc::clone(&record.launch),
            record: RefCell::new(record),
            panes: RefCell::new(panes),
            keeper: RefCell::default(),
            exits: RefCell::default(),
            lifecycle: Mutex::default(),
            spawning: Mutex::default(),
            stopping: Cell::default(),
            is_making_way: Cell::default(),
            agent: agent::AgentState { announced, ..Default::default() },
            review: review::ReviewState::default(),
            run: run::RunState::default(),
            publish: publish::PublishState::default(),
        })
    }

    pub fn name(&self) -> SessionName {
        self.record.borrow().name.clone()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        self.record.borrow().workspace.clone().ok_or_else(|| {
            Error::new(format!("{} is an ordinary terminal, with no workspace", self.name()))
        })
    }

    /// It stays so: restoring makes a new `Session`.
    pub fn is_removed(&self) -> bool {
        self.record.borrow().archived.is_some()
    }

    pub fn has_workspace(&self) -> bool {
        self.record.borrow().workspace.is_some()
    }

    /// A step works in a workspace that another session holds.
    pub fn has_repository(&self) -> bool {
        self.has_workspace() || self.role().member_of().is_some()
    }

    pub fn pane(&self, id: PaneId) -> Option<Rc<Pane>> {
        self.panes.borrow().iter().find(|pane| pane.id == id).cloned()
    }

    pub fn agent_pane(&self) -> Rc<Pane> {
        Rc::clone(&self.panes.borrow()[0])
    }

    pub fn role(&self) -> Role {
        self.record.borrow().role
    }

    /// A run's changes are offered only once it has ended, and those of its branches never.
    pub fn takes_reviews(&self) -> bool {
        self.role() == Role::Agent || self.role() == Role::Run && self.exit_code().is_some()
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.run.shown.get().map_or(self.record.borrow().panes[0].exit_code, |(_, code)| code)
    }

    pub fn state(&self) -> State {
        if let Some((state, _)) = self.run.shown.get() {
            return state;
        }
        if self.exit_code().is_some() {
            return State::Exited;
        }
        match self.agent.driver.borrow().as_ref().map(crate::agent::Driver::state) {
            None => State::Starting,
            Some(_) if self.record.borrow().agent.is_held() => State::Blocked,
            Some(State::Idle) if self.record.borrow().agent.unseen => State::Done,
            Some(state) => state,
        }
    }

    /// The environment of every process in the session.
    pub fn environment(&self) -> Environment {
        let record = self.record.borrow();
        let mut env = self.launch.sandbox.env.clone();
        env.extend(PANE_ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env.insert("AGENTMUX_SESSION".to_owned(), record.name.to_string());
        env.insert("AGENTMUX_SOCKET".to_owned(), self.paths.socket().display().to_string());
        env.insert("AGENTMUX_SANDBOX".to_owned(), self.launch.sandbox_kind.to_string());
        env.insert("PWD".to_owned(), self.launch.cwd.display().to_string());
        if let Some(port) = record.port {
            env.insert("PORT".to_owned(), port.to_string());
        }
        env
    }

    pub fn info(&self) -> SessionInfo {
        let record = self.record.borrow();
        let mut info = describe(&record);
        info.state = self.state();
        info.panes = record.panes.iter().filter_map(|pane| self.pane_info(pane)).collect();
        info.exit_code = self.exit_code();
        info.panes.iter_mut().take(1).for_each(|pane| pane.exit_code = info.exit_code);
        info.run =
            self.run.info.borrow().clone().map(|run| RunInfo { name: record.name.clone(), ..run });
        info.tokens += info.run.as_ref().map_or(0, |run| run.progress.tokens());
        info.warnings.extend(self.review.warnings.borrow().iter().cloned());
        info
    }

    pub fn pane_info(&self, record: &PaneRecord) -> Option<PaneInfo> {
        let size = self.pane(record.id)?.terminal().size();
        let PaneRecord { id, split, exit_code, .. } = *record;
        Some(PaneInfo { id, label: record.label.clone(), size, split, exit_code })
    }

    pub fn note_running(&self, id: PaneId) {
        let panes = &mut self.record.borrow_mut().panes;
        panes.iter_mut().filter(|pane| pane.id == id).for_each(|pane| pane.exit_code = None);
    }

    /// Drops a pane. The first pane that was split from it takes its place in the layout.
    pub fn remove_pane(&self, id: PaneId) {
        self.panes.borrow_mut().retain(|pane| pane.id != id);
        let panes = &mut self.record.borrow_mut().panes;
        let Some(index) = panes.iter().position(|pane| pane.id == id) else { return };
        let removed = panes.remove(index);
        let mut heir = None;
        for pane in panes {
            if let Some((_, split)) = pane.split.filter(|(parent, _)| *parent == id) {
                pane.split = heir.map_or(removed.split, |heir| Some((heir, split)));
                heir = heir.or(Some(pane.id));
            }
        }
    }
}

/// What a record alone says about a session, which is all there is for an archived one.
pub fn describe(record: &SessionRecord) -> SessionInfo {
    let workspace = record.workspace.as_ref();
    let setup_failure = record
        .setup_failure
        .map(|code| format!("setup exited with {code}; its output is in the history"));
    SessionInfo {
        id: record.id,
        name: record.name.clone(),
        state: State::Exited,
        profile: record.panes[0].label.clone(),
        repo: workspace.map(|workspace| workspace.source.root.clone()),
        workspace: record.launch.cwd.clone(),
        branch: workspace.map(|workspace| workspace.branch.clone()),
        base: workspace.map(|workspace| {
            workspace.target.clone().unwrap_or_else(|| workspace.base.to_string())
        }),
        exit_code: record.panes[0].exit_code,
        sandbox: record.launch.sandbox_kind,
        autonomy: record.launch.autonomy,
        snapshot: record.review.latest.clone(),
        stat: record.review.stat,
        tokens: record.agent.tokens,
        queued: record.agent.queue.len(),
        turns: record.agent.turns,
        warnings: record.agent.failure.iter().cloned().chain(setup_failure).collect(),
        notes: record.notes.clone(),
        memory: record.memory.notes().map(Into::into).collect(),
        port: record.port,
        pull_request: record.publish.followed.as_ref().map(|followed| followed.pull.clone()),
        run: None,
        member_of: record.role.member_of(),
        created: record.created,
        panes: Vec::new(),
    }
}
