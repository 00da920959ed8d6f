//! One headless turn of a concierge. It ends with the server, so no message is acted on twice.

use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;

use crate::agent::{self, HeadlessStream, LaunchOptions, Mode};
use crate::error::{Error, Result};
use crate::keeper::{Fds, Io};
use crate::model::State;
use crate::model::text::counted;
use crate::model::transcript::EntryKind;
use crate::server::processes::{self, Job};
use crate::server::{Server, blocking, runs};
use crate::session::Session;

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const KEPT_ERROR_BYTES: u64 = 2000;

pub async fn take(server: &Rc<Server>, session: &Rc<Session>, text: String) -> Result<String> {
    let limit = server.settings.current().remote.concierge.turn_timeout;
    processes::end_all(server, session).await?;
    session.run.shown.set(Some((State::Working, None)));
    server.save(session);
    let answer = tokio::time::timeout(limit.unsigned_abs(), run(server, session, text)).await;
    let ended = processes::end_all(server, session).await;
    session.run.shown.set(None);
    if session.is_removed() {
        return Err(Error::new("the conversation was cleared"));
    } else if session.launch.profile.reports_usage() {
        crate::server::agent::spending::count(server, session).await.ok();
    }
    server.save(session);
    let late = |_| Err(Error::new(format!("the concierge was stopped after {limit:#}")));
    ended.and(answer.unwrap_or_else(late))
}

async fn run(server: &Rc<Server>, session: &Rc<Session>, text: String) -> Result<String> {
    session.agent_pane().announce("── a message from chat");
    text.lines().for_each(|line| session.agent_pane().print(&format!("> {line}"), true));
    // With a word before it, no harness takes the text for a command or a flag of its own.
    let prompt = Some(format!("The user writes:\n{text}"));
    let options = LaunchOptions {
        mode: Mode::Headless,
        prompt,
        ..crate::server::agent::launch_options(session)
    };
    let record = Arc::clone(&session.launch);
    let launch = blocking(move || agent::prepare(&record.profile, &options)).await?;
    if launch.conversation.is_some() {
        session.record.borrow_mut().agent.conversation = launch.conversation;
    }
    let (mut job, fds) = Job::start(server, session, (launch.argv, launch.env), Io::Pipes).await?;
    let Fds::Pipes { stdin, stdout, stderr } = fds else {
        return Err(Error::new("the keeper gave no pipes"));
    };
    let mut stream = HeadlessStream::new(&session.launch.profile);
    // What it left running could hold the pipes open.
    let exit = async {
        let code = job.wait().await;
        processes::end_all(server, session).await.map(|()| code)
    };
    let (code, (), (), errors) = tokio::try_join!(
        exit,
        feed(stdin, launch.stdin.unwrap_or_default()),
        follow(server, session, stdout, &mut stream),
        start_of(stderr),
    )?;
    let outcome = stream.outcome(code);
    match outcome.failure {
        Some(reason) => Err(Error::new(format!("the concierge failed: {reason}\n{errors}"))),
        None => Ok(outcome.text),
    }
}

async fn feed(stdin: OwnedFd, text: String) -> Result<()> {
    // A program need not read its input.
    pipe::Sender::from_owned_fd(stdin)?.write_all(text.as_bytes()).await.ok();
    Ok(())
}

async fn start_of(stderr: OwnedFd) -> Result<String> {
    let (mut source, mut kept) = (pipe::Receiver::from_owned_fd(stderr)?, Vec::new());
    (&mut source).take(KEPT_ERROR_BYTES).read_to_end(&mut kept).await?;
    tokio::io::copy(&mut source, &mut tokio::io::sink()).await?;
    Ok(String::from_utf8_lossy(&kept).into_owned())
}

/// Shows the turn in the pane, and fails once it is past a limit.
async fn follow(
    server: &Server,
    session: &Session,
    stdout: OwnedFd,
    stream: &mut HeadlessStream,
) -> Result<()> {
    let limit = server.settings.current().remote.concierge.tool_calls_per_turn.get();
    let mut source = BufReader::new(pipe::Receiver::from_owned_fd(stdout)?).take(MAX_OUTPUT_BYTES);
    let (mut line, mut calls) = (Vec::new(), 0);
    while source.read_until(b'\n', &mut line).await? > 0 {
        for entry in stream.feed(&String::from_utf8_lossy(&line)) {
            calls += usize::from(entry.kind == EntryKind::ToolCall);
            runs::show_entry(&session.agent_pane(), &entry);
        }
        line.clear();
        if let Some(id) = stream.conversation() {
            session.record.borrow_mut().agent.conversation = Some(id.to_owned());
        }
        if calls > limit {
            let most = counted(limit, "tool call");
            return Err(Error::new(format!("the concierge was stopped after {most}")));
        }
    }
    match source.limit() {
        0 => Err(Error::new(format!("the concierge printed over {} MiB", MAX_OUTPUT_BYTES >> 20))),
        _ => Ok(()),
    }
}
