//! Crashes in the life of a session.

use std::time::Duration;

use serde_json::json;

use super::at_every_moment;
use crate::git::cli::{OBEDIENT, sh, turn};
use crate::support::{World, assert_contains, eventually, processes_with};

const NAME: &str = "task";
const FIRST_TURN: &str = "echo 1 >first; echo 1 >ignored; seq -f line%g 50";

fn marker(world: &World) -> String {
    world.root.join("agent").display().to_string()
}

/// Starts an agent, which leaves a file, an ignored file and some output.
fn begin(world: &World) {
    world.commit(".gitignore", "ignored\n");
    world.ok(&["new", "-d", "-n", NAME, "--", "sh", "-c", OBEDIENT, &marker(world)]);
    turn(world, NAME, FIRST_TURN);
}

/// The one agent runs, takes another turn, and lands that with all that came before.
#[track_caller]
fn assert_whole(world: &World) {
    assert_ne!(world.wait(NAME), "exited");
    eventually(|| {
        let agents = processes_with(&marker(world));
        (agents.len() == 1).then_some(()).ok_or(format!("the agents are {agents:?}"))
    });
    turn(world, NAME, "cp ignored last");
    let lines: String = (1..=50).map(|line| format!("line{line}\n")).collect();
    assert_contains(&world.ok(&["capture", NAME, "--history"]), &lines);
    world.ok(&["approve", NAME]);
    assert_eq!(sh(world, "cat first last README.md; git status -s"), "1\n1\n# shop\n");
}

#[test]
#[ignore = "needs ptrace"]
fn new_runs_setup_and_then_the_first_prompt() {
    at_every_moment(|trial| {
        trial.commit(".gitignore", "ignored\n");
        trial.commit(".agentmux/config.toml", "setup = 'echo setup >>started'");
        let (script, marker) = (format!("echo agent >>started; {OBEDIENT}"), marker(trial));
        let new = ["new", FIRST_TURN, "-d", "-n", NAME, "--", "sh", "-c", &script, &marker];
        let started = trial.crash_until_rest(&new, NAME) || trial.run(&new).code == 0;
        // It was stored, and had no keeper yet.
        if !started && trial.wait(NAME) == "exited" {
            trial.ok(&["resume", NAME]);
        }
        assert_whole(trial);
        assert_eq!(trial.read("started"), "setup\nagent\n");
        assert_eq!(trial.session(NAME)["warnings"], json!([]));
        trial.ok(&["gc"]);
        assert_eq!(std::fs::read_dir(trial.state.join("sessions")).unwrap().count(), 1);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn send_gives_its_prompt_once_and_the_turn_is_reviewed() {
    at_every_moment(|trial| {
        begin(trial);
        // After this much rest, an agent gets its prompt at once.
        std::thread::sleep(Duration::from_millis(250));
        let sent = trial.crash_until_rest(&["send", NAME, "echo 2 >>second"], NAME);
        trial.wait(NAME);
        let second = trial.exec(NAME, "cat second").stdout;
        assert!(second == "2\n" || second.is_empty() && !sent, "{second:?}");
        trial.ok(&["approve", NAME]);
        assert_eq!(trial.repo.join("second").exists(), !second.is_empty());
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn approve_lands_the_work_and_its_notes_once() {
    at_every_moment(|trial| {
        begin(trial);
        turn(trial, NAME, "agentmux agent remember 'tabs are wide'");
        trial.crash(&["approve", NAME], Some("no open request"));
        assert_eq!(sh(trial, "cat first; git rev-list --count HEAD"), "1\n3\n");
        assert_eq!(trial.ok(&["memory", "list"]).matches("tabs are wide").count(), 1);
        assert!(trial.inbox().is_empty());
        assert_eq!(trial.ok(&["diff", NAME]), "");
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn reject_gives_its_note_to_the_agent() {
    at_every_moment(|trial| {
        begin(trial);
        trial.crash(&["reject", NAME, "-m", "echo 2 >>second;"], Some("no open request"));
        trial.wait(NAME);
        // The repeat may have sent it again.
        assert_eq!(trial.exec(NAME, "sort -u second").ok(), "2\n");
        assert_eq!(trial.inbox().len(), 1);
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn undo_can_be_taken_back() {
    at_every_moment(|trial| {
        begin(trial);
        turn(trial, NAME, "echo 2 >second; git add .; git commit -qm Two; rm README.md");
        trial.crash(&["undo", NAME, "--to", "1"], None);
        assert_eq!(trial.exec(NAME, "ls").ok(), "README.md\nfirst\nignored\n");
        trial.ok(&["undo", NAME, "--to", "2"]);
        assert_eq!(trial.exec(NAME, "ls").ok(), "first\nignored\nsecond\n");
    });
}

#[test]
#[ignore = "needs ptrace"]
fn sync_keeps_what_it_brings_out_of_the_review() {
    at_every_moment(|trial| {
        begin(trial);
        trial.commit("theirs", "3\n");
        trial.crash(&["sync", NAME], None);
        assert_eq!(trial.exec(NAME, "cat theirs").ok(), "3\n");
        assert!(!trial.ok(&["diff", NAME]).contains("theirs"));
        trial.ok(&["approve", NAME]);
        assert_eq!(sh(trial, "cat first theirs"), "1\n3\n");
    });
}

#[test]
#[ignore = "needs ptrace"]
fn stop_can_be_resumed() {
    at_every_moment(|trial| {
        begin(trial);
        trial.crash(&["stop", NAME], None);
        trial.ok(&["resume", NAME]);
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn resume_leaves_one_agent_that_is_known_to_run() {
    at_every_moment(|trial| {
        begin(trial);
        trial.ok(&["stop", NAME]);
        trial.wait(NAME);
        trial.crash(&["resume", NAME], Some("still running"));
        trial.wait(NAME);
        assert_eq!(trial.inbox().len(), 1);
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn rm_can_be_restored_with_its_review() {
    at_every_moment(|trial| {
        begin(trial);
        trial.crash(&["rm", NAME], Some("no session named"));
        trial.ok(&["restore", NAME]);
        assert_eq!(trial.inbox().len(), 1);
        trial.ok(&["resume", NAME]);
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn restore_brings_back_the_files_the_history_and_the_review() {
    at_every_moment(|trial| {
        begin(trial);
        trial.ok(&["rm", NAME]);
        trial.crash(&["restore", NAME], Some("no removed session named"));
        trial.wait(NAME);
        assert_eq!(trial.inbox().len(), 1);
        trial.ok(&["resume", NAME]);
        assert_whole(trial);
    });
}

#[test]
#[ignore = "needs ptrace"]
fn gc_leaves_nothing_of_what_it_deletes() {
    at_every_moment(|trial| {
        trial.start(NAME, "true");
        trial.wait(NAME);
        trial.ok(&["rm", NAME]);
        trial.crash(&["gc"], None);
        assert_eq!(trial.json(&["ls", "--archived"]), json!([]));
        let left =
            "git for-each-ref refs/agentmux; cd \"$AGENTMUX_HOME\"; ls sessions repositories";
        assert_eq!(sh(trial, left), "repositories:\n\nsessions:\n");
    });
}
