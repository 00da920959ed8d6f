//! Panes: their output, their input, and opening and closing them.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::router::Router;
use super::{Caller, Server, agent, background, blocking, processes, review, sessions};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, PaneId, Size};
use crate::os::{EDITOR_SCRIPT, files};
use crate::protocol::message::Push;
use crate::protocol::pane::{
    Capture, ClosePane, HistoryPage, OpenPane, PaneInfo, PaneTarget, Program, SendKeys, SetPalette,
};
use crate::session::{Pane, SHELL_LABEL, Session};
use crate::store::PaneRecord;
use crate::terminal::{Effect, Input, Page, Terminal};

const MAX_PANES: usize = 32;

pub fn routes(router: &mut Router<Caller>) {
    router.on(capture).on(history).on(set_palette).on(send_keys).on(open).on(close);
}

fn find(server: &Server, target: &PaneTarget) -> Result<(Rc<Session>, Rc<Pane>)> {
    match target {
        PaneTarget::Pane(id) => server.pane(*id).context("that pane has closed"),
        PaneTarget::AgentOf(session) => {
            server.sessions.find(session).map(|session| (Rc::clone(&session), session.agent_pane()))
        }
    }
}

/// A pane with a blank screen, or with the one that its folder holds.
pub fn load(server: &Server, folder: &Path, id: PaneId, blank: Option<Size>) -> Result<Rc<Pane>> {
    let lines = server.settings.current().history;
    let terminal = match blank {
        Some(size) => Terminal::create(folder, size.clamped(), lines)?,
        None => Terminal::recover(folder, lines).or_else(|error| {
            tracing::warn!("cannot recover the screen of pane {id}: {error}");
            Terminal::create(folder, Size::default(), lines)
        })?,
    };
    Ok(Pane::new(id, terminal, Rc::clone(&server.traffic), Rc::clone(&server.sweeper)))
}

pub fn connect(
    server: &Rc<Server>,
    session: &Rc<Session>,
    pane: &Rc<Pane>,
    master: OwnedFd,
) -> Result<()> {
    let (server, session, id) = (Rc::clone(server), Rc::clone(session), pane.id);
    pane.connect(master, move |effects| take_output(&server, &session, id, effects))
}

fn take_output(server: &Rc<Server>, session: &Rc<Session>, pane: PaneId, effects: Vec<Effect>) {
    let is_agent = session.agent_pane().id == pane;
    for effect in effects {
        match effect {
            Effect::Clipboard(text) => server.push_to_attached(&Push::Clipboard(text), |peer| {
                peer.views.focuses(pane) && !peer.read_only.get()
            }),
            Effect::Bell => server.push_to_attached(&Push::Bell, |peer| peer.views.shows(pane)),
            Effect::Fault(error) => {
                tracing::error!("{}: {error}", session.name());
                super::alert::raise(server, session, "may lose output", &error.message);
            }
            signal if is_agent => agent::signal(server, session, signal),
            _ => {}
        }
    }
    if is_agent {
        agent::output(server, session);
    }
    review::activity(server, session);
}

/// Writes a person's input.
pub fn type_into(
    server: &Rc<Server>,
    session: &Rc<Session>,
    pane: &Pane,
    input: Input,
) -> Result<()> {
    pane.input(&input)?;
    session.review.fruitless_refreshes.set(0);
    if session.agent_pane().id == pane.id {
        agent::typed(server, session, input);
    }
    Ok(())
}

/// Records the end of a pane's program.
pub fn exited(server: &Rc<Server>, session: &Rc<Session>, id: PaneId, code: i32) {
    let Some(pane) = session.pane(id) else { return };
    take_output(server, session, id, pane.disconnect());
    if session.agent_pane().id == id {
        return sessions::agent_pane_ended(server, session, code);
    }
    let closes =
        session.record.borrow_mut().panes.iter_mut().find(|record| record.id == id).is_some_and(
            |record| {
                record.exit_code = Some(code);
                // An editor that could not start has something to say.
                record.closes_on_exit && !matches!(code, 126 | 127) || record.label == SHELL_LABEL
            },
        );
    if closes {
        remove(server, session, id);
    }
    server.save(session);
}

fn remove(server: &Server, session: &Session, id: PaneId) {
    session.pane(id).map(|pane| pane.disconnect());
    session.remove_pane(id);
    server.save(session);
    let (keeper, folder) = (session.keeper.borrow().clone(), session.paths.pane(id));
    let copy = history_copy(session, id);
    background("cannot clear away a pane", async move {
        if let Some(keeper) = keeper {
            keeper.release(processes::process_of(id)).await.ok();
        }
        std::fs::remove_file(copy).ok();
        blocking(move || files::remove_tree(&folder)).await
    });
}

async fn capture(caller: Caller, capture: Capture) -> Result<String> {
    let (_, pane) = find(&caller.server, &capture.pane)?;
    if !capture.history {
        return Ok(pane.terminal().capture(capture.ansi));
    }
    let history = pane.history();
    blocking(move || history.text(capture.ansi)).await
}

async fn history(Caller { server, peer }: Caller, page: HistoryPage) -> Result<Page> {
    let (_, pane) = find(&server, &PaneTarget::Pane(page.pane))?;
    if page.before.is_none() {
        peer.views.history.replace(Some((pane.id, Arc::new(pane.history()))));
    }
    let frozen = peer.views.history.borrow().clone().filter(|(id, _)| *id == pane.id);
    let (_, history) = frozen.context("the newest page of history must be asked for first")?;
    blocking(move || history.page(page.before, page.max_lines)).await
}

async fn set_palette(
    Caller { server, .. }: Caller,
    SetPalette { palette }: SetPalette,
) -> Result<()> {
    for session in server.sessions.all() {
        let panes = session.panes.borrow();
        panes.iter().filter(|pane| pane.has_program()).for_each(|pane| pane.set_palette(&palette));
    }
    server.palette.replace(palette);
    Ok(())
}

async fn send_keys(Caller { server, .. }: Caller, keys: SendKeys) -> Result<()> {
    let (session, pane) = find(&server, &keys.pane)?;
    let typed =
        keys.inputs.into_iter().try_for_each(|input| type_into(&server, &session, &pane, input));
    typed.with_context(|| format!("cannot type into {}", session.name()))
}

async fn open(Caller { server, .. }: Caller, open: OpenPane) -> Result<PaneInfo> {
    let (session, _) = find(&server, &PaneTarget::Pane(open.beside))?;
    let _lifecycle = session.lifecycle.lock().await;
    if session.panes.borrow().len() >= MAX_PANES {
        return Err(Error::new(format!("a session can have at most {MAX_PANES} panes")));
    }
    let id = server.sessions.next_pane_id();
    let closes_on_exit = !matches!(open.program, Program::Command(_) | Program::Dev);
    let (label, argv) = command_line(&server, &session, id, open.program).await?;
    let record = PaneRecord {
        id,
        label,
        split: Some((open.beside, open.split)),
        closes_on_exit,
        exit_code: None,
    };
    let pane = load(&server, &session.paths.pane(id), id, Some(open.size))?;
    session.panes.borrow_mut().push(Rc::clone(&pane));
    session.record.borrow_mut().panes.push(record.clone());
    let info = session.pane_info(&record).context("that pane has closed");
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| session.launch.host_env.get_key_value(name));
    let env: Environment = editor.map(|(name, value)| (name.clone(), value.clone())).collect();
    if let Err(error) = processes::spawn_in_pane(&server, &session, &pane, argv, env).await {
        remove(&server, &session, id);
        return Err(error);
    }
    server.save(&session);
    info
}

/// A label for the pane, and what to run in it.
async fn command_line(
    server: &Server,
    session: &Session,
    id: PaneId,
    program: Program,
) -> Result<(String, Vec<String>)> {
    let script = |text: &str| vec!["sh".to_owned(), "-c".to_owned(), text.to_owned()];
    let editor = |arguments: Vec<String>| {
        [script(EDITOR_SCRIPT), vec!["editor".to_owned()], arguments].concat()
    };
    Ok(match program {
        Program::Shell => {
            (SHELL_LABEL.to_owned(), vec![sessions::shell_of(&session.launch.host_env)])
        }
        Program::Command(line) => {
            (line.split_whitespace().next().unwrap_or("sh").to_owned(), script(&line))
        }
        Program::Dev => {
            let dev = session.launch.commands.dev.as_ref().ok_or_else(|| {
                Error::new("this project has no dev command")
                    .hint("set `dev` in .agentmux/config.toml")
            })?;
            ("dev".to_owned(), script(dev))
        }
        Program::Editor { path, line } => {
            // The prefix keeps a file named `-c` or `+cmd` from being taken for an option.
            let arguments =
                line.map(|line| format!("+{line}")).into_iter().chain([format!("./{path}")]);
            ("editor".to_owned(), editor(arguments.collect()))
        }
        Program::HistoryEditor { pane } => {
            let (owner, pane) = find(server, &PaneTarget::Pane(pane))?;
            if owner.id != session.id {
                return Err(Error::new("a pane's history opens only in its own session"));
            }
            let (history, copy) = (pane.history(), history_copy(session, id));
            let argv = editor(vec![copy.display().to_string()]);
            blocking(move || files::replace(&copy, history.text(false)?.as_bytes())).await?;
            ("history".to_owned(), argv)
        }
    })
}

fn history_copy(session: &Session, editor: PaneId) -> std::path::PathBuf {
    session.paths.given().join(format!("history-{editor}.txt"))
}

async fn close(Caller { server, .. }: Caller, ClosePane { pane }: ClosePane) -> Result<()> {
    let (session, _) = find(&server, &PaneTarget::Pane(pane))?;
    if session.agent_pane().id == pane {
        let name = session.name();
        return Err(Error::new("the first pane goes only with its session")
            .hint(format!("agentmux rm {name}")));
    }
    remove(&server, &session, pane);
    Ok(())
}
