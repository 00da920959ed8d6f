//! `agentmux run`

use std::process::ExitCode;

use clap::Args;
use crossterm::style::{Color, ContentStyle};

use super::arguments;
use super::connection::{self, Connection};
use super::output::{self, Progress};
use crate::error::{ErrorKind, Result};
use crate::model::text::{visible, visible_line};
use crate::model::{Autonomy, Request, RequestId, SandboxKind, SessionId};
use crate::os::process::environment;
use crate::protocol::session::{New, Outcome};
use crate::protocol::workflow::{FollowRun, RunInfo, RunNews, StartRun, TimedMoment};
use crate::workflow::{Mark, RunState};

/// Run a workflow on a task
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux run feature \"add a dark mode\"
  agentmux run -d -n crash bugfix - < report.txt
  agentmux run ./ci/triage.yaml \"$TITLE\"

It follows the run, and exits with 0 once that is done. Ctrl-c leaves the run going.
In a pipe nobody can answer, so a pause exits with 1 and leaves the run waiting.")]
pub struct Run {
    #[command(flatten)]
    order: Order,
    /// Print the run's name and return
    #[arg(short, long)]
    detach: bool,
    /// Wait through pauses even in a pipe
    #[arg(long, conflicts_with = "detach")]
    wait: bool,
    /// Bring your uncommitted changes along
    #[arg(long)]
    carry: bool,
}

/// What to run, now or on a schedule.
#[derive(Args)]
pub struct Order {
    /// A workflow's name, or the path of its file
    workflow: String,
    /// The task, or - to read it from stdin
    task: String,
    /// Its name [default: from the task, or a schedule's from its workflow]
    #[arg(short, long)]
    name: Option<String>,
    /// Start from this branch or commit [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// With `autonomous`, `finalize` publishes without asking [default: cautious]
    #[arg(long, value_name = "LEVEL")]
    autonomy: Option<Autonomy>,
    /// What confines its steps [default: native]
    #[arg(long, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
    /// Pass a variable in: yours, or with this value
    #[arg(short, long, value_name = "KEY[=VALUE]")]
    env: Vec<String>,
}

impl Order {
    pub fn into_call(self) -> Result<StartRun> {
        let env = environment();
        let session = New {
            cwd: arguments::current_dir()?,
            extra_env: arguments::variables(&self.env, &env)?,
            env,
            prompt: Some(arguments::text(self.task)?),
            name: arguments::optional_name(self.name)?,
            base: self.base,
            autonomy: self.autonomy,
            sandbox: self.sandbox,
            ..New::default()
        };
        Ok(StartRun { workflow: self.workflow, session })
    }
}

impl Run {
    pub async fn run(self) -> Result<ExitCode> {
        let mut call = self.order.into_call()?;
        call.session.carry = self.carry;
        let Outcome { session, notes } = connection::call(call).await?;
        output::notes(&notes);
        if self.detach {
            return output::line(session.name).map(|()| ExitCode::SUCCESS);
        }
        output::say(format!("started {}", session.name));
        // A reader that goes away says nothing about how the run ends, so that is no success.
        follow(session.id, self.wait || output::is_interactive()).await.or_else(|error| match error
            .kind
        {
            ErrorKind::BrokenPipe => Ok(ExitCode::FAILURE),
            _ => Err(error),
        })
    }
}

async fn follow(session: SessionId, waits: bool) -> Result<ExitCode> {
    let (mut server, mut progress) = (Connection::open().await?, Progress::default());
    let (mut after, mut newest_shown) = (None, RequestId(0));
    loop {
        let RunNews { run, moments, requests } =
            match server.call(FollowRun { session: session.into(), after }).await {
                Err(error) if error.kind == ErrorKind::Disconnected => {
                    server = Connection::open().await?;
                    continue;
                }
                news => news?,
            };
        progress.clear();
        after = Some(run.moments);
        moments.iter().try_for_each(print_moment)?;
        requests
            .iter()
            .filter(|request| request.id > newest_shown)
            .for_each(|request| explain(&run, request));
        newest_shown = requests.iter().map(|request| request.id).fold(newest_shown, RequestId::max);
        match run.progress.state {
            RunState::Done => return Ok(ExitCode::SUCCESS),
            RunState::Running => progress.show(&status(&run)),
            RunState::Paused if waits => progress.show("waiting for you"),
            state => {
                let cause =
                    run.progress.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
                output::say(format!("{} is {state}{cause}, and its work is kept", run.name));
                return Ok(ExitCode::FAILURE);
            }
        }
    }
}

fn print_moment(timed: &TimedMoment) -> Result<()> {
    let style = match timed.moment.mark {
        Mark::Passed => output::color(Color::DarkGreen),
        Mark::Failed => output::color(Color::DarkRed),
        Mark::Paused => output::color(Color::DarkYellow),
        Mark::Started | Mark::Note => ContentStyle::new(),
    };
    let text = output::paint(&visible_line(&timed.moment.to_string()), style);
    output::line(format!("{} {text}", output::paint(&timed.clock(), output::dim())))
}

fn status(run: &RunInfo) -> String {
    let (ended, all) = run.progress.fraction();
    let steps = run.progress.steps().into_iter().filter(|step| step.status.is_under_way());
    let steps: Vec<&str> = steps.map(|step| step.id.as_str()).collect();
    let budgets: Vec<String> = run.progress.budgets.iter().map(ToString::to_string).collect();
    format!("{ended}/{all} {} · {}", steps.join(", "), budgets.join(", "))
}

/// Shows a request's evidence, and the commands that settle it.
fn explain(run: &RunInfo, request: &Request) {
    let Some(pause) = run.pauses.iter().find(|pause| pause.request == request.id) else {
        return output::say(format!(
            "{} {}: {}; see `agentmux diff {name}`, then approve or reject {name}",
            request.kind,
            request.id,
            request.summary,
            name = run.name
        ));
    };
    visible(&request.detail)
        .lines()
        .for_each(|line| output::say(format!("        {line}").trim_end()));
    let choices: Vec<&str> = pause.choices.iter().map(|choice| choice.as_str()).collect();
    output::say(format!("        agentmux decide {} {} [-m NOTE]", request.id, choices.join("|")));
}
