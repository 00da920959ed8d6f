//! Runs a session's agent: feeds its driver every signal, and does what the driver says.

mod logins;
mod prompts;
pub mod questions;
mod reading;
pub mod spending;

use std::rc::Rc;
use std::time::Instant;

pub use logins::follow as follow_logins;
pub use prompts::{approve, queue, reject};

use super::inbox::{self, Draft};
use super::router::Router;
use super::{Caller, Server, SessionCaller, alert, blocking, processes, review};
use crate::agent::{
    self, Action, Conversation, Dialog, Driver, Event, LaunchOptions, Mode, TurnEnd,
};
use crate::error::{Error, Result};
use crate::model::text::headline;
use crate::model::{SandboxKind, State};
use crate::protocol::agent::Hook;
use crate::session::Session;
use crate::store::Subject;
use crate::store::agent::Launching;
use crate::terminal::{Effect, Input, Progress};

const MAX_FAILURE_CHARS: usize = 160;

/// All that an agent is told about where it runs.
const INTRODUCTION: &str = "You work in an agentmux session, on a private copy of the repository. \
    To find a definition or its callers, try the agentmux tools before a text search. They are \
    also commands, which `agentmux agent --help` lists. If you are told to \
    push or to open a pull request, use `push` or `pr`; `ask` puts a question in the user's inbox.";

pub fn routes(router: &mut Router<Caller>) {
    router.on(prompts::send).on(spending::usage);
    router.on(reading::transcript).on(reading::explain).on(reading::profiles);
}

pub fn session_routes(router: &mut Router<SessionCaller>) {
    router.on(hook).on(questions::ask).on(questions::heard);
}

/// Starts the agent in its pane, continuing its conversation if it has one. Gives notes for the person.
pub async fn launch(server: &Rc<Server>, session: &Rc<Session>) -> Result<Vec<String>> {
    spending::check_budget(session)?;
    let mut options = launch_options(session);
    if session.launch.profile.takes_instructions() {
        let standing = options.instructions.unwrap_or_default();
        options.instructions = Some(format!("{INTRODUCTION}\n\n{standing}"));
    }
    let prompted = options.prompt.is_some();
    let record = std::sync::Arc::clone(&session.launch);
    let launch = blocking(move || agent::prepare(&record.profile, &options)).await?;

    let carried = prompted && launch.unsent_prompt.is_none();
    let driver = Driver::new(&session.launch.profile, carried, Instant::now());
    session.record.borrow_mut().agent.launching = Some(Launching {
        conversation: launch.conversation,
        unsent_prompt: launch.unsent_prompt,
        driver: driver.save(),
    });
    // A hook can arrive before the keeper's answer does.
    session.agent.driver.replace(Some(driver));
    let pane = session.agent_pane();
    processes::spawn_in_pane(server, session, &pane, launch.argv, launch.env).await.inspect_err(
        |_| {
            session.agent.driver.take();
            session.record.borrow_mut().agent.launching = None;
        },
    )?;
    finish_launch(server, session);
    Ok(launch.notes)
}

/// Records that the agent's program was started, if that has not been done.
pub fn finish_launch(server: &Rc<Server>, session: &Rc<Session>) {
    {
        let record = &mut *session.record.borrow_mut();
        let agent = &mut record.agent;
        let Some(launching) = agent.launching.take() else { return };
        record.panes[0].exit_code = None;
        agent.first_prompt = None;
        agent.unseen = false;
        agent.conversation = launching.conversation.or(agent.conversation.take());
        if let Some(prompt) = launching.unsent_prompt.map(|text| agent.number(text)) {
            agent.queue.push_front(prompt);
        }
        let restored =
            || Driver::restore(&session.launch.profile, launching.driver, Instant::now());
        session.agent.driver.borrow_mut().get_or_insert_with(restored);
    }
    if session.launch.profile.is_plain() {
        review::turn_started(server, session);
    }
    spending::enforce(server, session);
    drive(server, session, Event::Timer);
    save(server, session);
    // A rebuilt database must know that setup and the first prompt have had their turn.
    server.store.save_session_with_copy(session.record.borrow().clone(), &session.paths);
}

pub fn launch_options(session: &Session) -> LaunchOptions {
    let (record, launch) = (session.record.borrow(), &session.launch);
    LaunchOptions {
        paths: session.paths.clone(),
        workspace: launch.cwd.clone(),
        checkout: record.workspace.as_ref().map(|workspace| workspace.source.root.clone()),
        host_env: launch.host_env.clone(),
        confined: launch.sandbox_kind != SandboxKind::None,
        autonomy: launch.autonomy,
        model: launch.model.clone(),
        instructions: launch.instructions.clone(),
        prompt: record.agent.first_prompt.clone(),
        command: launch.command.clone(),
        conversation: record
            .agent
            .conversation
            .clone()
            .map_or(Conversation::New, Conversation::Resume),
        mode: Mode::Interactive,
    }
}

/// Rebuilds the driver of an agent that an earlier server was running.
pub fn adopt(server: &Rc<Server>, session: &Rc<Session>) {
    let record = session.record.borrow();
    if let (None, None, Some(saved)) =
        (session.exit_code(), &record.agent.launching, record.agent.driver.clone())
    {
        let driver = Driver::restore(&session.launch.profile, saved, Instant::now());
        session.agent.driver.replace(Some(driver));
        arm_timer(server, session);
        spending::follow_turn(server, session);
    }
}

/// Follows the end of the agent's process, whose status is in the record by now.
pub fn exited(server: &Rc<Server>, session: &Rc<Session>, by_itself: bool) {
    session.agent.driver.take();
    arm_timer(server, session);
    inbox::withdraw(server, session, "the agent exited", |subject| {
        matches!(subject, Subject::Dialog(_) | Subject::Budget)
    });
    questions::withdraw(server, session, "the agent exited");
    spending::follow_turn(server, session);
    review::turn_ended(server, session);
    save(server, session);
    if by_itself && session.has_workspace() {
        alert::raise(
            server,
            session,
            "exited",
            &format!("status {}", session.exit_code().unwrap_or_default()),
        );
    }
}

pub fn signal(server: &Rc<Server>, session: &Rc<Session>, effect: Effect) {
    let event = match effect {
        Effect::Status(status) => Event::Status(status),
        Effect::Title(title) => Event::Title(title),
        Effect::Progress(progress) => {
            Event::Progress(matches!(progress, Progress::Indeterminate | Progress::Percent(_)))
        }
        _ => return,
    };
    drive(server, session, event);
}

pub fn output(server: &Rc<Server>, session: &Rc<Session>) {
    drive(server, session, Event::Output);
}

pub fn typed(server: &Rc<Server>, session: &Rc<Session>, input: Input) {
    drive(server, session, Event::Typed(input));
}

pub fn interrupt(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    if session.agent.driver.borrow().is_none() {
        return Err(Error::new(format!("{} has no running agent to interrupt", session.name())));
    }
    drive(server, session, Event::Interrupt);
    Ok(())
}

/// A person has the session in front of them.
pub fn seen(server: &Server, session: &Session) {
    let was_unseen = std::mem::take(&mut session.record.borrow_mut().agent.unseen);
    if was_unseen {
        server.save(session);
    }
}

async fn hook(SessionCaller { server, session }: SessionCaller, hook: Hook) -> Result<()> {
    drive(&server, &session, Event::Hook { event: hook.event, payload: hook.payload });
    Ok(())
}

fn drive(server: &Rc<Server>, session: &Rc<Session>, event: Event) {
    let actions = handle(session, event);
    perform(server, session, actions);
}

fn handle(session: &Session, event: Event) -> Vec<Action> {
    let pane = session.agent_pane();
    let mut driver = session.agent.driver.borrow_mut();
    driver
        .as_mut()
        .map_or_else(Vec::new, |driver| driver.handle(event, &*pane.terminal(), Instant::now()))
}

/// Does what the driver asked, and offers it the next prompt whenever it has room for one.
fn perform(server: &Rc<Server>, session: &Rc<Session>, mut actions: Vec<Action>) {
    let mut changed = false;
    loop {
        changed |= !actions.is_empty();
        actions.into_iter().for_each(|action| act(server, session, action));
        // A driver is there before its program is, and what it typed then would be lost.
        let wanted = session.agent_pane().has_program()
            && session.agent.driver.borrow().as_ref().is_some_and(Driver::wants_prompt);
        let next = wanted.then(|| session.record.borrow().agent.next_prompt()).flatten();
        let Some(prompt) = next else { break };
        actions = handle(session, Event::Prompt { id: prompt.id, text: prompt.text });
        if actions.is_empty() {
            break;
        }
    }
    arm_timer(server, session);
    if changed {
        save(server, session);
    }
}

fn act(server: &Rc<Server>, session: &Rc<Session>, action: Action) {
    match action {
        Action::Input(input) => drop(session.agent_pane().input(&input)),
        Action::State(State::Working) => {
            spending::follow_turn(server, session);
            // A person can start a turn from the pane, whatever the budget.
            let (server, session) = (Rc::clone(server), Rc::clone(session));
            tokio::task::spawn_local(async move { spending::enforce(&server, &session) });
        }
        Action::State(State::Idle) => review::came_to_rest(server, session),
        Action::State(_) => {}
        Action::TurnStarted => {
            session.record.borrow_mut().agent.unseen = false;
            session.record.borrow_mut().agent.failure = None;
            questions::withdraw(server, session, "the agent began a new turn");
            review::turn_started(server, session);
        }
        Action::TurnEnded(end) => turn_ended(server, session, &end),
        Action::DialogOpened(dialog) => dialog_opened(server, session, dialog),
        Action::DialogClosed(dialog) => {
            inbox::withdraw(server, session, "its dialog has closed", |subject| {
                *subject == Subject::Dialog(dialog)
            });
        }
        Action::Delivered(id) => {
            session.record.borrow_mut().agent.queue.retain(|prompt| prompt.id != id)
        }
        Action::Undelivered { id, reason } => {
            tracing::warn!("{}: a prompt started no turn: {reason}", session.name());
            session.record.borrow_mut().agent.queue.retain(|prompt| prompt.id != id);
            // It may have changed files all the same, as a `!` command does, or a turn that a crash hid.
            review::turn_ended(server, session);
        }
        Action::Queue(text) => {
            session.agent.driver.borrow_mut().iter_mut().for_each(Driver::release_prompt);
            let agent = &mut session.record.borrow_mut().agent;
            let prompt = agent.number(text);
            agent.queue.push_front(prompt);
        }
        Action::Conversation(id) => session.record.borrow_mut().agent.conversation = Some(id),
    }
}

fn turn_ended(server: &Rc<Server>, session: &Rc<Session>, end: &TurnEnd) {
    let unseen = !end.interrupted && !alert::is_watched(server, session);
    let more_to_do = {
        let agent = &mut session.record.borrow_mut().agent;
        agent.turns += 1;
        agent.unseen = unseen;
        agent.failure = end.failed.then(|| {
            let cause = end.message.as_deref().unwrap_or("see its screen");
            headline(&format!("its last turn failed: {}", agent::redact(cause)), MAX_FAILURE_CHARS)
        });
        !agent.queue.is_empty()
    };
    review::turn_ended(server, session);
    if unseen && !more_to_do {
        let what = if end.failed { "failed" } else { "is done" };
        alert::raise(server, session, what, end.message.as_deref().unwrap_or_default());
    }
}

fn dialog_opened(server: &Server, session: &Session, dialog: Dialog) {
    let Dialog { id, kind, summary, detail } = dialog;
    alert::raise(server, session, "needs you", &summary);
    inbox::open(
        server,
        session,
        Draft { kind, subject: Subject::Dialog(id), summary, detail, snapshot: None },
    );
}

fn save(server: &Server, session: &Session) {
    session.record.borrow_mut().agent.driver =
        session.agent.driver.borrow().as_ref().map(Driver::save);
    server.save(session);
}

/// Keeps one sleeping task for the driver's deadline, and none when it has no deadline.
fn arm_timer(server: &Rc<Server>, session: &Rc<Session>) {
    let deadline = session.agent.driver.borrow().as_ref().and_then(Driver::deadline);
    let mut timer = session.agent.timer.borrow_mut();
    if timer.as_ref().map(|(armed, _)| *armed) == deadline {
        return;
    }
    if let Some((_, task)) = timer.take() {
        task.abort();
    }
    *timer = deadline.map(|deadline| {
        let (server, session) = (Rc::clone(server), Rc::clone(session));
        let task = tokio::task::spawn_local(async move {
            tokio::time::sleep_until(deadline.into()).await;
            if session.agent.driver.borrow().as_ref().is_some_and(Driver::awaits_enter) {
                server.store.flush().done().await.ok();
            }
            session.agent.timer.take();
            drive(&server, &session, Event::Timer);
        });
        (deadline, task.abort_handle())
    });
}
