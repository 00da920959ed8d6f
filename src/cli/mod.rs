//! The command line: a file for each command, and the only place that prints.

mod agent;
mod agent_browse;
mod approve;
mod arguments;
mod attach;
mod capture;
mod commands;
mod completions;
mod config;
mod connection;
mod demo;
mod denied;
mod diff;
mod doctor;
mod events;
mod exec;
mod explain;
mod fork;
mod gc;
mod gc_all;
mod hosts;
mod inbox;
mod issue;
mod land;
mod logs;
mod ls;
mod mcp;
mod memory;
mod new;
mod output;
mod pr;
mod profile;
mod publish_repo;
mod push;
mod reject;
mod remote;
mod rename;
mod restore;
mod resume;
mod rm;
mod run;
mod runs;
mod schedule;
mod send;
mod send_keys;
mod server;
mod shell;
mod stop;
mod sync;
mod table;
mod transcript;
mod undo;
mod usage;
mod wait;
mod workflow;

use std::process::ExitCode;

use clap::FromArgMatches;

pub use commands::definition;

use crate::error::{ErrorKind, Result};
use crate::os;
use crate::protocol::bridge::BRIDGE_ROLE;

const MISUSE: u8 = 2;
const TIMED_OUT: u8 = 124;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    if let Some(status) = crate::keeper::run_role() {
        return status;
    }
    run().unwrap_or_else(|error| {
        if error.kind == ErrorKind::BrokenPipe {
            return ExitCode::SUCCESS;
        }
        output::report(&hosts::bridged::with_cure(error.clone()));
        match error.kind {
            ErrorKind::Usage => ExitCode::from(MISUSE),
            ErrorKind::Timeout => ExitCode::from(TIMED_OUT),
            _ => ExitCode::FAILURE,
        }
    })
}

fn run() -> Result<ExitCode> {
    if std::env::args_os().nth(1).is_some_and(|role| role == os::SERVER_ROLE) {
        return crate::server::run().map(|()| ExitCode::SUCCESS);
    }
    if let Some(outcome) = crate::index::run_role() {
        return outcome;
    }
    if std::env::args_os().nth(1).is_some_and(|role| role == BRIDGE_ROLE) {
        let serving = crate::client::bridge::serve(connection::paths());
        return on_runtime(serving).map(|()| ExitCode::SUCCESS);
    }
    completions::answer_if_asked();
    let (definition, matches) = commands::parse(hosts::bridged::arguments()?);
    if let Some(errand) = hosts::Errand::of(&definition, &matches)? {
        return on_runtime(errand.run());
    }
    let cli = commands::Cli::from_arg_matches(&matches).unwrap_or_else(|misuse| misuse.exit());
    on_runtime(cli.run())
}

fn on_runtime<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = os::process::runtime()?;
    let outcome = runtime.block_on(work);
    // A read of the standard input may be waiting still, and need never return.
    runtime.shutdown_background();
    outcome
}
