//! A process whose stdin, stdout and stderr are files, so that it carries on without a server.
//!
//! Its id comes from its job's ticket. A server that begins the same job again finds it running,
//! or finds its exit status, and reads on from where the pane had got to.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use super::jobs::Work;
use crate::agent::HeadlessStream;
use crate::error::{Error, Result};
use crate::keeper::{Io, ProcessId};
use crate::model::text::headline;
use crate::model::transcript::{Entry, EntryKind};
use crate::model::{Environment, State};
use crate::os::files;
use crate::server::{blocking, processes, review};
use crate::session::{Pane, Session};
use crate::store::run::{Headless, Role};

const POLL_INTERVAL: Duration = Duration::from_millis(150);
const BATCH_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: usize = 8 << 20;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const TAIL_LINES: usize = 60;
const TAIL_LINE_CHARS: usize = 400;
const RESULT_LINES_SHOWN: usize = 4;

static ESCAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[a-zA-Z]").expect("it is valid"));

pub enum End {
    Exited(i32),
    TimedOut(Duration),
    Flooded,
}

impl End {
    /// Why the command did not succeed, if it did not.
    pub fn failure(&self, command: &str) -> Option<String> {
        let how = match self {
            Self::Exited(0) => return None,
            Self::Exited(code) => format!("exited with {code}"),
            Self::TimedOut(limit) => format!("did not end within {}s", limit.as_secs()),
            Self::Flooded => format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20),
        };
        Some(format!("`{}` {how}", headline(command, 80)))
    }
}

/// One of the two files that a process writes.
#[derive(Default)]
struct Output {
    /// How much has been read, and the part of that which is not a whole line yet.
    read: u64,
    partial: Vec<u8>,
}

pub struct Process<'a> {
    work: &'a Work,
    session: Rc<Session>,
    outputs: [Output; 2],
    pub stream: HeadlessStream,
    tail: VecDeque<String>,
    /// When it last wrote anything.
    pub heard: Option<Instant>,
}

fn file(session: &Session, name: &str) -> PathBuf {
    session.paths.root.join("headless").join(name)
}

impl Work {
    fn process_id(&self) -> ProcessId {
        processes::lasting(self.ticket.0)
    }

    /// Whether an earlier server started this job's process, and it is there to be followed.
    pub fn has_begun(&self, session: &Session) -> bool {
        session.record.borrow().headless.is_some_and(|last| {
            last.ticket == self.ticket
                && (last.exit_code.is_some()
                    || session.run.lasting.borrow().contains_key(&self.process_id()))
        })
    }

    /// Starts this job's process.
    pub async fn spawn(
        &self,
        session: &Rc<Session>,
        argv: Vec<String>,
        env: Environment,
        input: String,
    ) -> Result<()> {
        let [stdin, stdout, stderr] = ["stdin", "stdout", "stderr"].map(|name| file(session, name));
        let (folder, paths) = (file(session, ""), [stdin.clone(), stdout.clone(), stderr.clone()]);
        blocking(move || {
            // New files, since something from an earlier turn could still hold the old ones.
            files::remove_tree(&folder)?;
            files::create_private_dir(&folder)?;
            paths
                .iter()
                .zip([input.as_str(), "", ""])
                .try_for_each(|(path, text)| Ok(std::fs::write(path, text)?))
        })
        .await?;
        session.record.borrow_mut().headless =
            Some(Headless { ticket: self.ticket, shown: [0, 0], exit_code: None });
        self.server.save(session).done().await?;
        processes::spawn_lasting(
            &self.server,
            session,
            self.process_id(),
            (argv, env),
            Io::Files { stdin, stdout, stderr },
        )
        .await?;
        self.boundary("spawned");
        Ok(())
    }
}

impl<'a> Process<'a> {
    /// Follows the process that the job has begun.
    pub fn follow(work: &'a Work, session: &Rc<Session>) -> Self {
        if session.role() != Role::Run {
            session.run.shown.set(Some((State::Working, None)));
            work.server.save(session);
        }
        let stream = HeadlessStream::new(&session.launch.profile);
        Self {
            work,
            session: Rc::clone(session),
            outputs: Default::default(),
            stream,
            tail: VecDeque::new(),
            heard: None,
        }
    }

    pub async fn script(work: &'a Work, session: &Rc<Session>, script: &str) -> Result<Self> {
        Self::program(work, session, ["sh", "-c", script].map(str::to_owned).into()).await
    }

    pub async fn program(work: &'a Work, session: &Rc<Session>, argv: Vec<String>) -> Result<Self> {
        if !work.has_begun(session) {
            session.agent_pane().announce(&format!("$ {}", headline(&argv[2..].join(" "), 200)));
            work.spawn(session, argv, Environment::new(), String::new()).await?;
        }
        Ok(Self::follow(work, session))
    }

    pub async fn finish(&mut self, time_limit: Duration) -> Result<End> {
        let started = Instant::now();
        loop {
            if let Some(end) = self.poll().await? {
                return Ok(end);
            } else if started.elapsed() >= time_limit {
                return Ok(End::TimedOut(time_limit));
            }
        }
    }

    fn exit_code(&self) -> Option<i32> {
        let stored = self.session.record.borrow().headless.and_then(|last| last.exit_code);
        // A process that the keeper no longer has went down with it.
        stored.or_else(|| {
            *self
                .session
                .run
                .lasting
                .borrow()
                .get(&self.work.process_id())
                .unwrap_or(&Some(processes::KILLED))
        })
    }

    /// Waits a moment, shows what is new, and says if the process has ended.
    pub async fn poll(&mut self) -> Result<Option<End>> {
        let exit = tokio::time::timeout(POLL_INTERVAL, self.work.server.until(|| self.exit_code()));
        let exit_code = self.work.unless_cancelled(exit).await?.ok();
        let before = self.outputs.each_ref().map(|output| output.read);
        for number in 0..self.outputs.len() {
            let mut has_more = true;
            while has_more {
                has_more = self.work.unless_cancelled(self.read(number)).await??;
                if self.outputs[number].read > MAX_OUTPUT_BYTES {
                    return Ok(Some(End::Flooded));
                }
            }
            if exit_code.is_some() && !self.outputs[number].partial.is_empty() {
                self.take_line(number);
            }
        }
        let has_news = before != self.outputs.each_ref().map(|output| output.read);
        if has_news {
            self.heard = Some(Instant::now());
            review::activity(&self.work.server, &self.work.holder()?);
        }
        if has_news || exit_code.is_some() {
            self.save(exit_code).await?;
        }
        Ok(exit_code.map(End::Exited))
    }

    async fn save(&self, exit_code: Option<i32>) -> Result<()> {
        {
            let mut record = self.session.record.borrow_mut();
            let shown =
                self.outputs.each_ref().map(|output| output.read - output.partial.len() as u64);
            record.headless = Some(Headless { ticket: self.work.ticket, shown, exit_code });
            if let Some(id) = self.stream.conversation() {
                record.agent.conversation = Some(id.to_owned());
            }
            if exit_code.is_some() && record.role != Role::Run {
                record.panes[0].exit_code = exit_code;
            }
        }
        self.work.server.save(&self.session).done().await
    }

    /// Takes in one batch of a file, and says whether it was a full one.
    async fn read(&mut self, number: usize) -> Result<bool> {
        let (path, from) =
            (file(&self.session, ["stdout", "stderr"][number]), self.outputs[number].read);
        let batch = blocking(move || {
            let (mut file, mut batch) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::Start(from))?;
            file.take(BATCH_BYTES).read_to_end(&mut batch).map(|_| batch).map_err(Error::from)
        })
        .await?;
        for piece in batch.split_inclusive(|byte| *byte == b'\n') {
            let output = &mut self.outputs[number];
            output.partial.extend(piece);
            output.read += piece.len() as u64;
            if piece.ends_with(b"\n") || output.partial.len() > MAX_LINE_BYTES {
                self.take_line(number);
            }
        }
        Ok(batch.len() as u64 == BATCH_BYTES)
    }

    fn take_line(&mut self, number: usize) {
        let bytes = std::mem::take(&mut self.outputs[number].partial);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_end();
        let shown = self.session.record.borrow().headless.map_or(0, |last| last.shown[number]);
        let is_new = self.outputs[number].read > shown;
        let entries = if number == 0 { self.stream.feed(line) } else { Vec::new() };
        if number == 0 && !self.session.launch.profile.is_plain() {
            return entries
                .iter()
                .filter(|_| is_new)
                .for_each(|entry| show_entry(&self.session.agent_pane(), entry));
        }
        // Of a line that redraws itself, only the last state is worth keeping.
        let line = ESCAPES.replace_all(line.rsplit('\r').next().unwrap_or_default(), "");
        if is_new {
            self.session
                .agent_pane()
                .print(&line, number == 1 && !self.session.launch.profile.is_plain());
        }
        self.tail.push_back(line.chars().take(TAIL_LINE_CHARS).collect());
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_LINES));
    }

    /// The end of what it printed, leaving out a harness's events.
    pub fn tail(&self) -> String {
        Vec::from(self.tail.clone()).join("\n")
    }
}

/// Prints one of a harness's events for whoever is watching.
pub fn show_entry(pane: &Pane, Entry { kind, tool, text, .. }: &Entry) {
    match kind {
        EntryKind::Answer => pane.stream(text),
        EntryKind::ToolCall => pane.print(
            &format!("● {} {}", tool.as_deref().unwrap_or("tool"), headline(text, 200)),
            false,
        ),
        EntryKind::ToolResult => {
            text.lines()
                .take(RESULT_LINES_SHOWN)
                .for_each(|line| pane.print(&format!("  {}", headline(line, 200)), true));
        }
        EntryKind::Reasoning => pane.print(&headline(text, 200), true),
        EntryKind::Error => pane.print(&format!("✗ {}", headline(text, 400)), false),
        EntryKind::Prompt | EntryKind::Unknown => {}
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if self.session.role() != Role::Run {
            self.session.run.shown.set(None);
            self.work.server.save(&self.session);
        }
    }
}
