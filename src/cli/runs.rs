//! `agentmux runs`, and the commands that steer one.

use clap::Args;
use jiff::tz::TimeZone;

use super::arguments::{self, Format, SessionArgument};
use super::completions::session_names;
use super::connection::{self, Connection};
use super::table::{self, Cell, cell, spare};
use super::{attach, output};
use crate::error::{Error, Result};
use crate::model::text::headline;
use crate::os::process::environment;
use crate::protocol::inbox::FindRequest;
use crate::protocol::session::List;
use crate::protocol::workflow::{self, RunInfo};
use crate::workflow::{Choice, Decision, Meter, PastRun};

/// List runs, and where each has got to
#[derive(Args)]
pub struct Runs {
    /// List the finished runs that have made way for later ones
    #[arg(long)]
    past: bool,
    #[command(flatten)]
    format: Format,
}

impl Runs {
    pub async fn run(self) -> Result<()> {
        if self.past {
            return self.list_past().await;
        }
        let sessions = connection::call(List { refresh: false }).await?.sessions;
        let runs: Vec<RunInfo> = sessions.into_iter().filter_map(|session| session.run).collect();
        if self.format.json {
            return output::json(&runs);
        }
        if runs.is_empty() {
            output::say("No runs. Start one: agentmux run feature \"a task\"");
            return Ok(());
        }
        table::print(
            ["NAME", "WORKFLOW", "STATE", "CAUSE", "STEP", "DONE", "SPENT", "TASK"],
            runs.iter().map(row),
        )
    }

    async fn list_past(self) -> Result<()> {
        let runs = connection::call(workflow::ListPastRuns).await?;
        if self.format.json {
            return output::json(&runs);
        }
        if runs.is_empty() {
            output::say("No past runs. These are all: agentmux runs");
            return Ok(());
        }
        table::print(
            ["NAME", "WORKFLOW", "STARTED", "SPENT", "TASK", "KEPT"],
            runs.iter().map(past_row),
        )
    }
}

fn past_row(PastRun { name, workflow, task, started, budgets, notes, .. }: &PastRun) -> [Cell; 6] {
    let kept = match notes {
        Some(notes) => format!("notes, in {}", notes.display()),
        None => "all, for `restore`".to_owned(),
    };
    [
        cell(name),
        cell(workflow),
        cell(started.to_zoned_datetime(TimeZone::system()).strftime("%F %R")),
        spent(budgets),
        cell(headline(task, 40)),
        cell(kept),
    ]
}

fn spent(budgets: &[Meter]) -> Cell {
    let used = budgets.iter().filter(|meter| meter.used > 0).map(ToString::to_string);
    spare(used.collect::<Vec<_>>().join(", "))
}

fn row(RunInfo { name, workflow, task, progress, .. }: &RunInfo) -> [Cell; 8] {
    let (ended, all) = progress.fraction();
    [
        cell(name),
        spare(workflow),
        cell(progress.state),
        cell(progress.cause.map_or("", |cause| cause.as_str())),
        cell(progress.step.as_deref().unwrap_or_default()),
        cell(format!("{ended}/{all}")),
        spent(&progress.budgets),
        cell(headline(task, 40)),
    ]
}

/// Settle a run's pause with one of its choices
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux decide dark-mode                  show the pause and its choices
  agentmux decide dark-mode retry -m \"the fixture is in tests/data\"
  agentmux decide 12 add-budget --amount 20")]
pub struct Decide {
    /// A request's id, or a run for its most urgent request
    #[arg(value_name = "ID|NAME", add = session_names())]
    request: String,
    #[arg(
        hide_possible_values = true,
        help = "approve, reject, answer, retry, skip, add-budget, agent, shell or stop"
    )]
    choice: Option<Choice>,
    /// A note or an answer for the agent; - reads stdin
    #[arg(short, long, value_name = "NOTE", allow_hyphen_values = true)]
    message: Option<String>,
    /// The turns, tokens or minutes to add [default: as many as the file gave]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    amount: Option<u64>,
}

impl Decide {
    pub async fn run(self) -> Result<()> {
        let note = arguments::optional_text(self.message)?;
        let mut server = Connection::open().await?;
        let by_name = self.request.parse::<u32>().is_err();
        let request = server.call(FindRequest { id_or_name: self.request }).await?;
        let Some(choice) = self.choice else {
            let news = server
                .call(workflow::FollowRun { session: request.session_id.into(), after: None })
                .await?;
            let choices = news
                .run
                .pauses
                .iter()
                .filter(|pause| pause.request == request.id)
                .flat_map(|pause| &pause.choices);
            let choices: Vec<&str> = choices.map(|choice| choice.as_str()).collect();
            let text = format!(
                "{}\n\n{}\n\nChoices: {}",
                request.summary,
                request.detail,
                choices.join(", ")
            );
            return output::line(crate::model::text::visible(&text));
        };
        if choice == Choice::Approve && by_name && output::is_interactive() {
            return Err(Error::usage("a name could mean changes that you have not seen")
                .hint(format!("this shows them first: agentmux approve {}", request.session)));
        }
        let decision = Decision { choice, note, amount: self.amount };
        output::say(
            server
                .call(workflow::Decide { request: request.id, decision, env: environment() })
                .await?
                .summary,
        );
        Ok(())
    }
}

/// Work with a step's agent yourself; its gate is checked when you leave it
#[derive(Args)]
pub struct TakeOver {
    #[command(flatten)]
    run: SessionArgument,
    /// The step [default: the one that the run is on]
    step: Option<String>,
    /// Print the step's session and return, without attaching
    #[arg(short, long)]
    detach: bool,
}

impl TakeOver {
    pub async fn run(self) -> Result<()> {
        let call = workflow::TakeOver { session: self.run.target(), step: self.step };
        attach::show_or_name(connection::call(call).await?, self.detach).await
    }
}
