//! `workflow` and `run` at the command line, and the demo.

use super::{Flow, RUN};
use crate::support::{World, assert_contains, eventually};

#[test]
fn a_new_workflow_is_listed_and_valid_with_no_harness_installed() {
    let world = World::new();
    assert_contains(&world.ok(&["workflow", "new", "mine"]), ".agentmux/workflows/mine.yaml");
    assert_contains(&world.fails(&["workflow", "new", "mine"]), "exists");
    assert_eq!(world.read(".agentmux/workflows/schema.json"), world.ok(&["workflow", "schema"]));
    assert_eq!(world.ok(&["workflow", "check"]).matches(" is valid").count(), 6);
    assert_contains(&world.ok(&["workflow", "list"]), "Build, review until clean");

    assert_contains(&world.fails(&["run", "mine", "a task"]), "no agent CLI is installed");
    assert_eq!(world.json(&["ls"]), serde_json::json!([]));
}

#[test]
fn a_bad_file_is_refused_before_anything_is_made() {
    let world = World::new();
    world.write("bad.yml", "version: 1\nname: bad\nagents:\n  a: { base: reviwer }\nworkflow:\n  - { step: s, agnet: a, goal: g }\n");
    for command in [&["workflow", "check", "bad.yml"][..], &["run", "bad.yml", "a task"]] {
        let message = world.fails(command);
        assert_contains(
            &message,
            "bad.yml:4: there is no profile named \"reviwer\"; did you mean `reviewer`?",
        );
        assert_contains(&message, "bad.yml:6: unknown key `agnet`; did you mean `agent`?");
    }
    world.write("big.yaml", &"# padding\n".repeat(200_000));
    assert_contains(&world.fails(&["workflow", "check", "big.yaml"]), "larger than the limit");
    assert_eq!(world.json(&["ls"]), serde_json::json!([]));
}

#[test]
fn a_task_reaches_commands_as_text() {
    let flow = Flow::new(r#"- { step: s, run: 'printf %s "$AGENTMUX_TASK" >task' }"#, "");
    let task = "it's $(touch spliced) `touch spliced` \"größe\"\nsecond line";
    flow.ok(&["run", "-n", "job", "flow", task]);
    assert_eq!(flow.exec("job", "test ! -e spliced && cat task").ok(), task);
}

#[test]
fn the_demo_workflow_runs_to_its_approval() {
    let mut world = World::new();
    world.set("TMPDIR", world.root.clone());
    assert_eq!(world.ok(&["demo", "--workflow", "-d"]), "demo\n");
    assert_eq!(world.wait("demo"), "blocked");
    let timeline = world.ok(&["capture", "demo", "--history"]);
    for line in ["✗ code: `sh test.sh` failed", "review: revise", "round 2 of 3", "approve to land"]
    {
        assert_contains(&timeline, line);
    }
    assert_contains(&world.run(&["approve", "demo"]).stderr, "landed demo on main");
}

#[test]
fn a_finished_run_keeps_no_process_and_no_journal() {
    let world = World::new();
    world.write("one.yaml", "version: 1\nname: one\nworkflow: [{ step: a, run: echo said }]");
    world.ok(&["run", "-n", "job", "./one.yaml", "a task"]);
    crate::support::eventually(|| {
        let files = walkdir::WalkDir::new(world.state.join("sessions")).into_iter().flatten();
        let mut held = files.filter(|file| {
            file.path().ends_with("keeper/socket")
                || file.path().ends_with("journal")
                    && file.metadata().is_ok_and(|file| file.len() > 0)
        });
        held.next().map_or(Ok(()), |file| Err(format!("{file:?} is still there")))
    });
    world.ok(&["server", "restart"]);
    assert_contains(&world.ok(&["capture", "job.a"]), "said");
}

#[test]
fn a_run_that_is_slow_to_start_has_not_ended_and_can_be_stopped() {
    let flow = Flow::new("- { step: s, run: sleep 600 }", "");
    flow.slow_down("run_terms");
    std::thread::scope(|scope| {
        scope.spawn(|| flow.begin());
        let first = eventually(|| flow.json(&["ls"]).get(0).cloned().ok_or("no run".to_owned()));
        assert!(first["exit_code"].is_null(), "{first}");
        flow.ok(&["stop", RUN]);
    });
    assert_eq!(flow.info()["state"], "stopped");
}

#[test]
fn a_run_that_cannot_be_stored_has_failed() {
    let flow = Flow::new("- { step: s, run: 'true' }", "");
    flow.before_storing("run_terms", "SELECT RAISE(FAIL, 'no room')");
    assert_contains(&flow.fails(&["run", "-n", RUN, "flow", "the task"]), "no room");
    assert_eq!(flow.session(RUN)["exit_code"], 1);
    flow.ok(&["server", "restart"]);
    assert_eq!(flow.session(RUN)["exit_code"], 1);
    for command in [&["resume", RUN][..], &["send", RUN, "hello"]] {
        assert_contains(&flow.fails(command), "the run job is not under way");
    }
    flow.ok(&["rm", RUN]);
}
