//! Chat's way to the server, and the rules for work that it starts.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Host, Vault, listing};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{Autonomy, Environment, RequestKind, SandboxKind};
use crate::os::blocking;
use crate::protocol::Call;
use crate::protocol::agent::SendPrompt;
use crate::protocol::remote::Order;
use crate::protocol::session::{Find, List, New, Outcome, Overview};
use crate::protocol::workflow::{AddSchedule, StartRun};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Owner,
    /// A trusted sender, or a concierge. Nothing that they start or steer can approve or push.
    Guest,
}

pub struct Desk {
    pub(super) host: Host,
    config: RefCell<Rc<Config>>,
    vault: RefCell<Rc<Vault>>,
}

fn name(repository: &Path) -> &str {
    repository.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn names(repositories: &[PathBuf]) -> String {
    repositories.iter().map(|path| name(path)).collect::<Vec<_>>().join(", ")
}

impl Desk {
    pub(super) fn new(host: Host) -> Self {
        Self { host, config: RefCell::default(), vault: RefCell::default() }
    }

    pub(super) fn configure(&self, config: Rc<Config>, vault: Vault) {
        self.config.replace(config);
        self.vault.replace(Rc::new(vault));
    }

    pub(super) fn config(&self) -> Rc<Config> {
        self.config.borrow().clone()
    }

    pub(super) fn vault(&self) -> Rc<Vault> {
        self.vault.borrow().clone()
    }

    /// As at `remote setup`, but with the SSH agent of the latest login.
    pub(super) fn env(&self) -> Environment {
        let mut env = self.vault().env.clone();
        if let Ok(agent) = self.host.paths.ssh_agent().canonicalize() {
            env.insert("SSH_AUTH_SOCK".to_owned(), agent.display().to_string());
        }
        env
    }

    pub(super) async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        (self.host.connect)().await?.call(call).await
    }

    pub(super) async fn overview(&self, refresh: bool) -> Result<Overview> {
        self.call(List { refresh }).await
    }

    /// The only folders in which chat starts work: those that the person has named or worked in.
    pub(super) async fn repositories(&self) -> Result<Vec<PathBuf>> {
        let (config, vault) = (self.config(), self.vault());
        let configured = config.remote.repositories.iter().map(|path| {
            let below_home = path.strip_prefix("~").ok().zip(vault.env.get("HOME"));
            below_home.map_or_else(|| path.clone(), |(rest, home)| Path::new(home).join(rest))
        });
        let in_use = self.overview(false).await?.sessions.into_iter().filter_map(|it| it.repo);
        let named: Vec<_> = configured.chain(vault.repository.clone()).chain(in_use).collect();
        blocking(move || {
            let (mut seen, real) =
                (HashSet::new(), |path: PathBuf| path.canonicalize().unwrap_or(path));
            Ok(named.into_iter().map(real).filter(|path| seen.insert(path.clone())).collect())
        })
        .await
    }

    async fn repository(&self, wanted: Option<&str>) -> Result<PathBuf> {
        let all = self.repositories().await?;
        let has_default =
            !self.config().remote.repositories.is_empty() || self.vault().repository.is_some();
        let found: Vec<&PathBuf> = match wanted {
            Some(wanted) => all.iter().filter(|path| path.ends_with(wanted)).collect(),
            None if has_default => all.iter().take(1).collect(),
            None => all.iter().collect(),
        };
        let problem = match (&found[..], wanted) {
            ([only], _) => return Ok(PathBuf::clone(only)),
            ([], None) => {
                return Err(Error::new("chat knows no repository")
                    .hint("name one under `repositories` in [remote]"));
            }
            ([], Some(wanted)) => format!("chat knows no repository named {wanted:?}"),
            _ => "that could be in more than one repository".to_owned(),
        };
        let choices: Vec<String> = all.iter().map(|path| path.display().to_string()).collect();
        Err(Error::new(problem).hint(format!("name the end of one of: {}", choices.join(", "))))
    }

    /// Starts a session, a run or a schedule, and says so.
    pub async fn start(&self, standing: Standing, order: Order) -> Result<String> {
        let Order { task, repository, workflow, cron, zone } = order;
        if task.trim().is_empty() {
            return Err(Error::usage("the task is empty"));
        }
        // A path would let whoever can write a file choose the commands and the grants.
        let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if workflow.as_deref().is_some_and(|workflow| !is_name(workflow)) {
            return Err(Error::usage("from chat, a workflow goes by its name and not by a path"));
        }
        let cwd = self.repository(repository.as_deref()).await?;
        let place = name(&cwd).to_owned();
        let mut session = New { cwd, env: self.env(), prompt: Some(task), ..New::default() };
        if standing == Standing::Guest {
            let config = self.config();
            session.autonomy = Some(config.autonomy.min(Autonomy::Cautious));
            session.sandbox = Some(config.sandbox.kind.confining());
        }
        let Outcome { session, notes } = match (workflow, cron) {
            (None, None) => self.call(session).await?,
            (Some(workflow), None) => self.call(StartRun { workflow, session }).await?,
            (Some(workflow), Some(cron)) => {
                let run = StartRun { workflow, session };
                let added = self.call(AddSchedule { cron, zone, run }).await?;
                return Ok(format!("scheduled in {place}: {}", listing::schedule(&added)));
            }
            (None, Some(_)) => return Err(Error::usage("a schedule needs a workflow")),
        };
        let what = session.run.map_or(session.profile, |run| run.workflow);
        Ok([vec![format!("started {} in {place}, with {what}", session.name)], notes]
            .concat()
            .join("\n"))
    }

    pub(super) async fn send(
        &self,
        standing: Standing,
        name: String,
        text: String,
    ) -> Result<String> {
        let session = self.call(Find { session: name.into() }).await?;
        let name = &session.name;
        if session.repo.is_none() && session.sandbox == SandboxKind::None {
            return Err(Error::new(format!("{name} is a terminal, and chat types into none")));
        }
        if standing == Standing::Guest {
            let run = session.member_of.unwrap_or(session.id);
            let mut requests = self.overview(false).await?.requests;
            requests.retain(|request| [session.id, run].contains(&request.session_id));
            if requests.iter().any(|request| request.kind != RequestKind::Review) {
                return Err(Error::new(format!("{name} waits for the owner")));
            } else if session.sandbox == SandboxKind::None || session.autonomy > Autonomy::Cautious
            {
                return Err(Error::new(format!(
                    "{name} can act unasked, so only the owner steers it"
                )));
            }
        }
        let sent = self.call(SendPrompt { session: session.id.into(), text }).await?;
        Ok(if sent.queued {
            format!("queued until {name} is ready")
        } else {
            format!("sent to {name}")
        })
    }
}
