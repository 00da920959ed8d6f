//! Drives agentmux, tmux and zellij as black boxes on a 200x50 PTY, beside the bare PTY.
//!
//! `cargo bench --bench peers [-- GROUP...]` prints the table in `docs/performance.md`. tmux and
//! zellij are taken from PATH, `SEED` changes the generated inputs, and `PEERS=tmux,agentmux`
//! leaves the others out. It runs on Linux.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

mod commands;
mod inputs;
mod panes;
mod peer;
mod player;
mod report;
mod terminal;
mod usage;
mod views;

use peer::Bench;

type Group = (&'static str, fn(&Bench));

const GROUPS: [Group; 8] = [
    ("output", panes::output),
    ("echo", panes::echo),
    ("spinner", panes::spinner),
    ("recordings", panes::recordings),
    ("rest", panes::rest),
    ("commands", commands::session_commands),
    ("git", commands::large_repository),
    ("views", views::large_inputs),
];

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [role, recording] = &arguments[..]
        && role == player::ROLE
    {
        return player::play(recording.as_ref());
    }
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    usage::adopt_orphans();
    let bench = Bench::new(seed);
    report::heading();
    for (name, measure) in GROUPS {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            measure(&bench);
        }
    }
}
