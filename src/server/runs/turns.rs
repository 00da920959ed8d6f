//! An agent's turn: headless, or with a person at its pane.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::headless::{End, Process};
use super::jobs::Work;
use super::members;
use super::notes::{self, Notes};
use crate::agent::{self, Conversation, LaunchOptions, Mode};
use crate::error::{Context, Result};
use crate::model::Environment;
use crate::server::{blocking, processes, sessions};
use crate::session::Session;
use crate::store::run::Headless;
use crate::workflow::{Briefing, Budget, Ending, Event, Failure, Turn};

const COUNT_INTERVAL: Duration = Duration::from_secs(5);

impl Work {
    pub async fn turn(&self, turn: &Turn) -> Result<Ending> {
        let session = members::step(&self.server, &self.live, turn.step).await?;
        let inherited = self.inherited.take().filter(|_| self.has_begun(&session));
        let _place = if let Some(place) = inherited {
            place
        } else {
            processes::end_all(&self.server, &session).await?;
            if !turn.back_off.is_zero() {
                self.unless_cancelled(tokio::time::sleep(turn.back_off)).await?;
            }
            let place = self.wait_for_place(turn.step).await?;
            let limit = self.live.plan.timeout(turn.step, Budget::SpawnTimeoutSecs);
            let launched = tokio::time::timeout(limit, self.launch(&session, turn)).await;
            if let Err(error) =
                launched.with_context(|| format!("waited {}s", limit.as_secs())).flatten()
            {
                return Ok(Ending::Failed(Failure::new(
                    format!("cannot start the agent: {error}"),
                    error.hints.join("\n"),
                )));
            }
            place
        };
        let mut process = Process::follow(self, &session);
        let ending = self.watch(&session, turn, &mut process).await;
        processes::end_all(&self.server, &session).await?;
        self.count_tokens(&session, turn.step).await;
        match ending? {
            Ok(code) => self.conclude(turn.step, &process, code).await,
            Err(ending) => Ok(ending),
        }
    }

    async fn launch(&self, session: &Rc<Session>, turn: &Turn) -> Result<()> {
        let is_new = {
            let mut record = session.record.borrow_mut();
            let is_new = record.agent.conversation_number.replace(turn.conversation)
                != Some(turn.conversation);
            record.agent.conversation.take_if(|_| is_new);
            is_new
        };
        self.live.reports.borrow_mut().remove(&turn.step);
        let mut options = LaunchOptions {
            mode: Mode::Headless,
            checkout: Some(self.live.session.workspace()?.source.root),
            ..crate::server::agent::launch_options(session)
        };
        let (plan, terms, run) = (
            Arc::clone(&self.live.plan),
            Arc::clone(&self.live.terms),
            self.live.run.borrow().clone(),
        );
        let (record, root, own, turn) = (
            Arc::clone(&session.launch),
            notes::folder(&self.live.session),
            self.notes(turn.step),
            turn.clone(),
        );
        let launch = blocking(move || {
            let briefing = Briefing {
                plan: &plan,
                run: &run,
                task: &terms.task,
                notes: &root.display().to_string(),
                test_command: record.commands.test.as_deref(),
                handoff_of: &|step| Notes::new(&root, step).handoff(),
            };
            let remembers = match &options.conversation {
                Conversation::Resume(id) => agent::can_resume(&record.profile, &options.paths, id)?,
                Conversation::New => false,
            };
            options.prompt = Some(briefing.prompt(&turn, remembers));
            own.clear(is_new)?;
            agent::prepare(&record.profile, &options)
        })
        .await?;
        let pane = session.agent_pane();
        pane.announce(if is_new { "── a new conversation" } else { "── the next turn" });
        launch.notes.iter().for_each(|note| pane.announce(note));
        if launch.conversation.is_some() {
            session.record.borrow_mut().agent.conversation = launch.conversation;
        }
        self.spawn(session, launch.argv, launch.env, launch.stdin.unwrap_or_default()).await
    }

    /// Follows a turn to its exit status, or to the reason for ending it early.
    async fn watch(
        &self,
        session: &Rc<Session>,
        turn: &Turn,
        process: &mut Process<'_>,
    ) -> Result<Result<i32, Ending>> {
        let timeout = |budget| self.live.plan.timeout(turn.step, budget);
        let (mut started, mut counted) = (Instant::now(), Instant::now());
        loop {
            match process.poll().await? {
                Some(End::Exited(code)) => return Ok(Ok(code)),
                Some(end) => {
                    return Ok(Err(Ending::Failed(Failure::new(
                        end.failure("the agent").unwrap_or_default(),
                        "",
                    ))));
                }
                None => {}
            }
            if self.live.run.borrow().is_asking(self.lane) {
                (started, process.heard) = (Instant::now(), Some(Instant::now()));
            }
            let first_word = timeout(Budget::TurnStartTimeoutSecs);
            // A harness announces its turn, but a plain program need never print anything.
            if process.heard.is_none()
                && !session.launch.profile.is_plain()
                && started.elapsed() >= first_word
            {
                let reason = format!("the turn did not start within {}s", first_word.as_secs());
                return Ok(Err(Ending::Failed(Failure::new(reason, ""))));
            } else if process.heard.unwrap_or(started).elapsed() >= timeout(turn.patience()) {
                return Ok(Err(Ending::Silent));
            }
            let mut is_spent = turn.max_time.is_some_and(|limit| started.elapsed() >= limit);
            if counted.elapsed() >= COUNT_INTERVAL {
                let tokens = self.count_tokens(session, turn.step).await;
                (counted, is_spent) = (
                    Instant::now(),
                    is_spent || turn.max_tokens.is_some_and(|limit| tokens >= limit),
                );
            }
            if is_spent {
                return Ok(Err(Ending::Cut));
            }
        }
    }

    async fn count_tokens(&self, session: &Rc<Session>, step: usize) -> u64 {
        if session.launch.profile.reports_usage()
            && let Err(error) = crate::server::agent::spending::count(&self.server, session).await
        {
            tracing::warn!("cannot count the tokens of {}: {error}", session.name());
        }
        let tokens = session.record.borrow().agent.tokens;
        if tokens > self.live.run.borrow().tokens_of(step) {
            self.live.handle(Event::Spent { step, tokens }).ok();
        }
        tokens
    }

    /// An API error is no finished turn, whatever the exit status, and its verdict does not count.
    async fn conclude(&self, step: usize, process: &Process<'_>, code: i32) -> Result<Ending> {
        let (outcome, notes) = (process.stream.outcome(code), self.notes(step));
        if let Some(reason) = outcome.failure {
            return Ok(Ending::Failed(Failure::new(
                agent::redact(&reason),
                agent::redact(&process.tail()),
            )));
        }
        blocking(move || {
            notes.set_answer(&outcome.text).map(|()| Ending::Finished(notes.verdict()))
        })
        .await
    }

    /// Opens the step's agent, or a shell, in its pane, and waits for the person to leave it.
    pub async fn attend(&self, step: usize, shell: bool) -> Result<Ending> {
        let (server, session) =
            (&self.server, members::step(&self.server, &self.live, step).await?);
        if session.record.borrow().headless.is_none_or(|last| last.ticket != self.ticket) {
            processes::end_all(server, &session).await?;
            let notes = self.notes(step);
            blocking(move || notes.clear(false)).await?;
            let _lifecycle = session.lifecycle.lock().await;
            let pane = session.agent_pane();
            pane.reset();
            if shell || session.launch.profile.is_plain() {
                pane.announce("This shell is confined to the run's workspace. Leave it, and the run checks the step's gate.");
                let argv = vec![sessions::shell_of(&session.launch.host_env)];
                processes::spawn_in_pane(server, &session, &pane, argv, Environment::new()).await?;
            } else {
                crate::server::agent::launch(server, &session).await?;
            }
            session.record.borrow_mut().headless =
                Some(Headless { ticket: self.ticket, shown: [0, 0], exit_code: None });
        }
        session.run.shown.set(None);
        server.save(&session);
        let left = self
            .unless_cancelled(server.until(|| session.record.borrow().panes[0].exit_code))
            .await;
        processes::end_all(server, &session).await?;
        session.agent_pane().reset();
        self.count_tokens(&session, step).await;
        let notes = self.notes(step);
        left.and(blocking(move || Ok(Ending::Finished(notes.verdict()))).await)
    }
}
