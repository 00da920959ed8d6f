//! `agentmux schedule`

use clap::{Args, Subcommand};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::arguments::Format;
use super::run::Order;
use super::table::{self, Cell, cell, spare};
use super::{connection, output};
use crate::error::Result;
use crate::protocol::workflow::{
    AddSchedule, ListSchedules, RemoveSchedule, RunSchedule, ScheduleInfo,
};

/// Run workflows at set times
#[derive(Args)]
#[command(after_help = "\
Example:
  agentmux schedule add nightly \"update the dependencies\" --cron \"0 2 * * 1-5\"

The server starts the runs. Times that it missed become one run when it is back.")]
pub struct Schedule {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Run a workflow in this repository at set times
    Add {
        #[command(flatten)]
        order: Order,
        /// When: minute, hour, day, month and weekday
        #[arg(long, value_name = "EXPRESSION")]
        cron: String,
        /// A time zone, such as Europe/Berlin [default: the machine's]
        #[arg(long, value_name = "ZONE", alias = "timezone")]
        tz: Option<String>,
    },
    /// List schedules, with their next time and last result
    #[command(alias = "ls")]
    List(Format),
    /// Remove a schedule; its runs stay
    Rm { name: String },
    /// Start a schedule's run now
    Run { name: String },
}

impl Schedule {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::Add { order, cron, tz } => {
                let added =
                    connection::call(AddSchedule { cron, zone: tz, run: order.into_call()? })
                        .await?;
                output::say(format!("{} Next: {}", added.when, next(&added)));
                output::line(added.name)
            }
            Action::List(Format { json }) => match connection::call(ListSchedules).await? {
                schedules if json => output::json(&schedules),
                schedules if schedules.is_empty() => {
                    output::say(
                        "No schedules. Add one: agentmux schedule add nightly \"a task\" --cron \"0 2 * * *\"",
                    );
                    Ok(())
                }
                schedules => table::print(
                    ["NAME", "WORKFLOW", "CRON", "NEXT", "LAST RUN", "RESULT"],
                    schedules.iter().map(row),
                ),
            },
            Action::Rm { name } => connection::call(RemoveSchedule { name }).await,
            Action::Run { name } => {
                let outcome = connection::call(RunSchedule { name }).await?;
                output::notes(&outcome.notes);
                output::line(outcome.session.name)
            }
        }
    }
}

fn next(schedule: &ScheduleInfo) -> String {
    let zone = schedule
        .zone
        .as_deref()
        .and_then(|name| TimeZone::get(name).ok())
        .unwrap_or_else(TimeZone::system);
    let local =
        |time: Timestamp| time.to_zoned_datetime(zone).strftime("%a %Y-%m-%d %H:%M %Z").to_string();
    schedule.next.map_or_else(|| "never".to_owned(), local)
}

fn row(schedule: &ScheduleInfo) -> [Cell; 6] {
    let last = schedule.results.first();
    [
        cell(&schedule.name),
        spare(&schedule.workflow),
        spare(&schedule.cron),
        cell(next(schedule)),
        cell(last.and_then(|last| last.run.as_deref()).unwrap_or_default()),
        cell(last.map_or("", |last| &last.result)),
    ]
}
