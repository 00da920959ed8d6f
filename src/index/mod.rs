//! The code index: what each source file defines and calls, keyed by the file's content.
//!
//! Source is hostile input, so the parsers run in processes of their own ([`parsers`]). Facts reach
//! other sessions only by way of [`shared`], which parses the user's commits, confined, and takes
//! nothing from any session. What an agent writes is parsed in its own sandbox and stays there.
//!
//! Nothing runs between queries. Each one checks the workspace's files afresh ([`Index::open`]).
//! Every call blocks.

mod answers;
mod extract;
mod facts;
mod language;
mod listing;
mod manifest;
mod pack;
mod parallel;
mod parsers;
mod refresh;
mod rules;
pub mod shared;

use std::process::ExitCode;

pub use refresh::{Index, Scope, Site};

/// Plays a hidden role if the first argument names one.
pub fn run_role() -> Option<crate::error::Result<ExitCode>> {
    let outcome = match std::env::args_os().nth(1)?.to_str()? {
        parsers::VERB => parsers::serve(),
        shared::VERB => shared::run(),
        _ => return None,
    };
    Some(outcome.map(|()| ExitCode::SUCCESS))
}
