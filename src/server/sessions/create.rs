//! Starts new sessions. Everything that can be refused is checked first, and a failure leaves nothing.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::lifecycle;
use super::make::{Made, Origin, Site, joined, make_shell, make_workspace};
use crate::config::Config;
use crate::error::Result;
use crate::model::{SessionId, SessionName, Size};
use crate::os::files;
use crate::protocol::message::EventDetail;
use crate::protocol::session::{New, Outcome, Shell};
use crate::server::{Caller, Server, blocking, memory, panes, processes, publish, settings};
use crate::session::{SHELL_LABEL, Session};
use crate::store::agent::AgentRecord;
use crate::store::publish::PublishRecord;
use crate::store::review::ReviewRecord;
use crate::store::run::Role;
use crate::store::{PaneRecord, SessionRecord};

pub async fn new(caller: Caller, new: New) -> Result<Outcome> {
    new_from(caller, new, None).await
}

pub async fn new_from(
    Caller { server, peer }: Caller,
    mut new: New,
    origin: Option<Origin>,
) -> Result<Outcome> {
    publish::fill_from_issue(&server, &mut new).await?;
    let program = new.command.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let about = new
        .name_hint
        .as_deref()
        .or(new.prompt.as_deref())
        .or(program)
        .or(new.profile.as_deref())
        .unwrap_or("agent");
    let name = choose_name(&server, new.name.clone(), about)?;
    let agent = AgentRecord {
        first_prompt: new.prompt.clone(),
        max_tokens: new.max_tokens,
        ..AgentRecord::default()
    };
    peer.progress(format!("making a workspace for {}", name.get()));
    let (env, issue) = (new.env.clone(), new.issue);
    let outcome =
        create(&server, name.get(), new.size, agent, move |site| make_workspace(site, new, origin))
            .await?;
    publish::created(&server, outcome.session.id, env, issue);
    Ok(outcome)
}

pub async fn shell(Caller { server, .. }: Caller, shell: Shell) -> Result<Outcome> {
    let name = choose_name(&server, shell.name.clone(), SHELL_LABEL)?;
    settings::follow_ssh_agent(&server.paths, &shell.env);
    create(&server, name.get(), shell.size, AgentRecord::default(), move |site| {
        make_shell(site, shell)
    })
    .await
}

pub fn choose_name<'a>(
    server: &'a Server,
    chosen: Option<SessionName>,
    about: &str,
) -> Result<super::registry::Reservation<'a>> {
    match chosen {
        Some(name) => server.sessions.reserve(name),
        None => server.sessions.reserve_like(SessionName::suggest(about)),
    }
}

pub async fn create(
    server: &Rc<Server>,
    name: &SessionName,
    size: Option<Size>,
    agent: AgentRecord,
    make: impl FnOnce(&Site) -> Result<Made> + Send + 'static,
) -> Result<Outcome> {
    let (config, mistake) = server.settings.reload(&server.paths)?;
    let id = server.sessions.next_id();
    let own = server.paths.session(id);
    let site = Site {
        paths: server.paths.clone(),
        own: own.clone(),
        executable: server.executable.clone(),
        config: Config::clone(&config),
        name: name.clone(),
    };
    let mut made =
        blocking(move || make(&site).inspect_err(|_| drop(files::remove_tree(&site.own.root))))
            .await?;
    brief(server, &mut made, agent.first_prompt.as_deref()).await;
    let mut notes = std::mem::take(&mut made.notes);
    notes.extend(
        mistake.map(|mistake| format!("using the last good configuration, because of {mistake}")),
    );

    let (workspace, env) = (made.workspace.clone(), made.launch.host_env.clone());
    let record = record(server, id, name.clone(), made, agent);
    match launch(server, record, size.unwrap_or_default()).await {
        Ok((session, more)) => {
            Ok(Outcome { session: session.info(), notes: [notes, more].concat() })
        }
        Err(error) => {
            server.store.forget_session(id);
            let discard = move || workspace.map_or(Ok(()), |workspace| workspace.discard(&env));
            blocking(move || discard().and(files::remove_tree(&own.root))).await.ok();
            Err(error)
        }
    }
}

/// Adds the notes that bear on the task to the instructions. A run hands its own to its steps.
async fn brief(server: &Rc<Server>, made: &mut Made, task: Option<&str>) {
    let has_reader = made.role == Role::Run || !made.launch.profile.is_plain();
    let Some(workspace) = made.workspace.as_ref().filter(|_| has_reader) else { return };
    let briefing = memory::brief(server, workspace.source.repository(), task).await;
    made.launch.instructions = joined([made.launch.instructions.take(), briefing]);
}

fn record(
    server: &Server,
    id: SessionId,
    name: SessionName,
    made: Made,
    agent: AgentRecord,
) -> SessionRecord {
    let pane = PaneRecord {
        id: server.sessions.next_pane_id(),
        label: made.label,
        split: None,
        closes_on_exit: false,
        // Only an agent's session begins with a program in its pane.
        exit_code: (made.role != Role::Agent).then_some(0),
    };
    SessionRecord {
        id,
        name,
        created: jiff::Timestamp::now(),
        archived: None,
        port: made.workspace.as_ref().and_then(|_| server.sessions.lease_ports()),
        workspace: made.workspace,
        setup: made.launch.commands.setup.clone().filter(|_| made.role == Role::Agent),
        role: made.role,
        headless: None,
        setup_failure: None,
        launch: Arc::new(made.launch),
        panes: vec![pane],
        memory: memory::record_for(agent.first_prompt.as_deref()),
        // A run's task goes to its steps.
        agent: if made.role == Role::Agent { agent } else { AgentRecord::default() },
        review: ReviewRecord::default(),
        notes: Vec::new(),
        publish: PublishRecord::default(),
    }
}

/// Stores a new session and starts its first process.
async fn launch(
    server: &Rc<Server>,
    record: SessionRecord,
    size: Size,
) -> Result<(Rc<Session>, Vec<String>)> {
    let (paths, pane) = (server.paths.session(record.id), record.panes[0].id);
    let pane = panes::load(server, &paths.agent_pane(), pane, Some(size))?;
    let session = Session::new(record, paths, vec![pane]);
    let lifecycle = session.lifecycle.lock().await;
    // Stored first, so that no crash leaves a running agent that nobody knows of.
    server.save_for_good(&session).await?;
    if matches!(session.role(), Role::Run | Role::Step { .. }) {
        session.run.show_as_starting();
    }
    server.sessions.insert(&session);
    server.emit(&session, EventDetail::Created);
    let started = match session.role() {
        Role::Agent => lifecycle::start(server, &session).await,
        _ => Ok(Vec::new()),
    };
    if started.is_err() {
        server.sessions.remove(session.id);
        session.record.borrow_mut().archived = Some(jiff::Timestamp::now());
        processes::stop(server, &session).await.ok();
        server.emit(&session, EventDetail::Removed);
        server.touch();
    }
    drop(lifecycle);
    Ok((session, started?))
}
