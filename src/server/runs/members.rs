//! The sessions that make up a run. Each is made when it is first needed, and found again by its role.

use std::rc::Rc;
use std::sync::Arc;

use super::{Live, notes};
use crate::agent::{COMMAND_PROFILE, Profiles};
use crate::error::{Context, Result};
use crate::model::{Environment, SessionName, SnapshotId};
use crate::os::files;
use crate::protocol::session::New;
use crate::server::Server;
use crate::server::sessions::create;
use crate::server::sessions::make::{self, Made, Shared, Site};
use crate::session::Session;
use crate::store::LaunchRecord;
use crate::store::agent::AgentRecord;
use crate::store::run::{Role, Terms};
use crate::workflow::{Agent, MAIN_LANE};

fn find(server: &Server, role: Role) -> Option<Rc<Session>> {
    server.sessions.members_of(role.member_of()?).into_iter().find(|session| session.role() == role)
}

/// The run's own session, and notes for the person.
pub async fn make_run(
    server: &Rc<Server>,
    new: New,
    terms: &Terms,
) -> Result<(Rc<Session>, Vec<String>)> {
    let name = create::choose_name(
        server,
        new.name.clone(),
        new.name_hint.as_deref().unwrap_or(&terms.task),
    )?;
    let (size, label) = (new.size, terms.workflow.name.clone());
    let new = New {
        profile: Some(COMMAND_PROFILE.to_owned()),
        command: vec![crate::server::sessions::shell_of(&new.env)],
        ..new
    };
    let make = move |site: &Site| {
        // Only a harness can be supervised, and the plain profile refuses to pretend.
        let autonomy =
            new.autonomy.unwrap_or(site.config.autonomy).max(crate::model::Autonomy::Cautious);
        let made = make::make_workspace(site, New { autonomy: Some(autonomy), ..new }, None)?;
        Ok(Made { role: Role::Run, label, ..made })
    };
    let agent = AgentRecord { first_prompt: Some(terms.task.clone()), ..AgentRecord::default() };
    let outcome = create::create(server, name.get(), size, agent, make).await?;
    Ok((server.sessions.find(&outcome.session.id.into())?, outcome.notes))
}

async fn make(
    server: &Rc<Server>,
    live: &Live,
    suffix: &str,
    make: impl FnOnce(&Site) -> Result<Made> + Send + 'static,
) -> Result<Rc<Session>> {
    let name = server.sessions.reserve_like(SessionName::part_of(&live.session.name(), suffix))?;
    let size = Some(live.session.agent_pane().terminal().size());
    let outcome = create::create(server, name.get(), size, AgentRecord::default(), make).await?;
    live.changed();
    server.sessions.find(&outcome.session.id.into())
}

/// The session that holds a lane's workspace, once the lane has been opened.
pub fn lane(server: &Server, live: &Live, lane: usize) -> Result<Rc<Session>> {
    if lane == MAIN_LANE {
        return Ok(Rc::clone(&live.session));
    }
    let found = find(server, Role::Lane { run: live.session.id, lane });
    found.with_context(|| format!("the workspace of {} is gone", live.plan.lane_name(lane)))
}

/// Forks a branch's workspace from a snapshot of its parent's.
pub async fn fork(
    server: &Rc<Server>,
    live: &Live,
    (number, parent): (usize, &Session),
    from: SnapshotId,
) -> Result<Rc<Session>> {
    let (origin, launch) = (parent.workspace()?, Arc::clone(&live.session.launch));
    let role = Role::Lane { run: live.session.id, lane: number };
    let fork = move |site: &Site| {
        let (env, kind) = (&launch.host_env, launch.sandbox_kind);
        files::create_private_dir(&site.own.root)?;
        let workspace = origin.fork(
            &origin.checkpoint(from),
            site.name.clone(),
            &site.paths,
            &site.own,
            env,
        )?;
        let mut sandbox = make::confine(
            site,
            kind,
            &launch.profile,
            &workspace.path,
            Some(&workspace),
            env,
            Shared::default(),
        )
        .inspect_err(|_| drop(workspace.discard(env)))?;
        sandbox.env.extend(launch.extra_env.clone());
        let launch =
            LaunchRecord { cwd: workspace.path.clone(), sandbox, ..LaunchRecord::clone(&launch) };
        Ok(Made {
            workspace: Some(workspace),
            launch,
            label: "branch".to_owned(),
            notes: Vec::new(),
            role,
        })
    };
    make(server, live, &format!("{} fork", live.plan.lane_name(number)), fork).await
}

pub fn existing_step(server: &Server, live: &Live, step: usize) -> Option<Rc<Session>> {
    find(server, Role::Step { run: live.session.id, step })
}

/// A step's session. Beyond its own folders, it can write only its lane's workspace and its own notes.
pub async fn step(server: &Rc<Server>, live: &Live, step: usize) -> Result<Rc<Session>> {
    if let Some(session) = existing_step(server, live, step) {
        return Ok(session);
    }
    let holder = lane(server, live, live.plan.steps[step].lane)?;
    let (workspace, launch, terms) =
        (holder.workspace()?, Arc::clone(&holder.launch), Arc::clone(&live.terms));
    let (definition, role) =
        (live.plan.step(step).clone(), Role::Step { run: live.session.id, step });
    let (board, mut variables) = (notes::folder(&live.session), variables(live));
    variables.extend(
        [("WF_BLACKBOARD", board.display().to_string()), ("AGENTMUX_STEP", definition.id.clone())]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    // What `setup` put in the workspace may lead into the HOME that it ran with.
    let shared =
        Shared { write: vec![board.join(&definition.id)], read: vec![board, holder.paths.home()] };
    let confine = move |site: &Site| {
        shared.write.iter().try_for_each(|folder| files::create_private_dir(folder))?;
        let profile = match definition.agent() {
            Some(agent) => terms.profiles.get(agent).context("the run has no such agent")?.clone(),
            None => Profiles::new(&site.paths, None).load(COMMAND_PROFILE, &terms.env)?,
        };
        let command = match definition.agent().and_then(|agent| terms.workflow.agents.get(agent)) {
            Some(Agent::Program(command)) => command.clone(),
            _ => Vec::new(),
        };
        let mut sandbox = make::confine(
            site,
            launch.sandbox_kind,
            &profile,
            &workspace.path,
            Some(&workspace),
            &terms.env,
            shared,
        )?;
        sandbox.env.extend(launch.extra_env.clone().into_iter().chain(variables));
        let label = definition.agent().unwrap_or("command").to_owned();
        let launch = LaunchRecord {
            profile,
            command,
            sandbox,
            host_env: terms.env.clone(),
            ..LaunchRecord::clone(&launch)
        };
        Ok(Made { workspace: None, launch, label, notes: Vec::new(), role })
    };
    let session = make(server, live, &live.plan.step(step).id, confine).await?;
    session.record.borrow_mut().port = holder.record.borrow().port;
    Ok(session)
}

/// What steps and gates are told in their environment.
pub fn variables(live: &Live) -> Environment {
    let test = live
        .session
        .launch
        .commands
        .test
        .clone()
        .map(|command| ("AGENTMUX_TEST".to_owned(), command));
    test.into_iter().chain([("AGENTMUX_TASK".to_owned(), live.terms.task.clone())]).collect()
}
