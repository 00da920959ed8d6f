//! Crashes in the life of a run.

use std::path::PathBuf;

use super::at_every_moment;
use crate::git::cli::sh;
use crate::support::{World, assert_contains, containing, eventually};

/// A workflow named `flow`, with one command and then an approval.
fn write_flow(world: &World, command: &str) {
    let steps = format!("[{{ step: work, run: {command} }}, {{ step: ship, gate: approval }}]");
    let flow = format!("{{ version: 1, name: flow, workflow: {steps} }}");
    world.write(world.state.join("workflows/flow.yaml"), &flow);
}

fn run(name: &str) -> [&str; 6] {
    ["run", "-d", "-n", name, "flow", "a task"]
}

#[test]
#[ignore = "needs ptrace"]
fn a_step_runs_once() {
    at_every_moment(|trial| {
        write_flow(trial, "echo 1 >>one");
        let started =
            trial.crash_until_rest(&run("job"), "job") || trial.run(&run("job")).code == 0;
        // It was stored, and its workflow was not.
        if !started && trial.wait("job") == "exited" {
            assert_contains(&trial.ok(&["capture", "job"]), "this run cannot go on");
            trial.ok(&["rm", "job"]);
            trial.ok(&run("job"));
        }
        assert_eq!(trial.wait("job"), "blocked");
        trial.ok(&["approve", "job"]);
        assert_eq!(sh(trial, "cat one"), "1\n");
    });
}

#[test]
#[ignore = "needs ptrace"]
fn a_run_that_is_deleted_keeps_its_notes() {
    at_every_moment(|trial| {
        write_flow(trial, "echo found");
        trial.configure("runs = { listed = 1, archived = 0 }");
        let pause = |world: &World, name| (world.ok(&run(name)), world.wait(name));
        pause(trial, "old");
        trial.ok(&["approve", "old"]);
        pause(trial, "next");
        let (folder, server) = (trial.state.join("sessions/1"), trial.server_pid());
        trial.crash_during(|world| {
            world.run(&["approve", "next"]);
            let is_over = || !folder.exists() || world.server_pid() != server;
            eventually(|| is_over().then_some(()).ok_or("it is still there".to_owned()));
        });
        trial.run(&["approve", "next"]);
        pause(trial, "last");
        trial.ok(&["approve", "last"]);

        eventually(|| containing(trial.ok(&["runs", "--past"]), "-next-"));
        let past = trial.json(&["runs", "--past"]);
        let old = past.as_array().unwrap().iter().find(|run| run["name"] == "old").unwrap();
        // An archiving that was cut short leaves it in doubt, and so keeps all of it.
        let notes = old["notes"].as_str().map_or(folder.join("notes"), PathBuf::from);
        assert_eq!(trial.read(notes.join("work/answer.md")), "found");
        trial.ok(&["gc"]);
        assert_eq!(folder.exists(), old["notes"].is_null());
    });
}

#[test]
#[ignore = "needs ptrace"]
fn a_run_that_gc_has_not_reached_is_whole() {
    at_every_moment(|trial| {
        write_flow(trial, "echo 1 >one");
        trial.ok(&run("job"));
        trial.wait("job");
        trial.ok(&["rm", "job"]);
        trial.crash_during(|world| world.run(&["gc", "--unlanded", "--yes"]));
        // It holds unlanded work, so this takes only what is left of a deleted one.
        trial.ok(&["gc"]);
        if trial.json(&["ls", "--archived"])[0]["name"] == "job" {
            trial.ok(&["restore", "job"]);
            assert_eq!(trial.json(&["runs"])[0]["workflow"], "flow");
            assert_contains(&trial.ok(&["diff", "job"]), "+1");
        } else {
            assert_eq!(sh(trial, r#"ls "$AGENTMUX_HOME"/sessions"#), "");
        }
    });
}

#[test]
#[ignore = "needs ptrace"]
fn gc_leaves_none_of_a_run_s_steps() {
    at_every_moment(|trial| {
        write_flow(trial, "echo found");
        trial.ok(&run("job"));
        trial.wait("job");
        trial.ok(&["rm", "job"]);
        trial.crash(&["gc"], None);
        assert_eq!(sh(trial, r#"ls "$AGENTMUX_HOME"/sessions"#), "");
    });
}
