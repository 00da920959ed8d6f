//! A server that is killed during a landing leaves the repository before it or after it.

use std::process::Stdio;

use super::{finished, sh, subjects, wrap_git};
use crate::memory::approved;
use crate::support::{World, eventually};

/// Approves a change with a `git` that pauses the first time that it is asked to `verb`, and kills
/// the server while it does.
fn crash_during(verb: &str) -> World {
    let world = World::new();
    finished(&world, "task", "echo new >README.md; echo new >a.txt; agentmux agent remember noted");
    // Only git on the host can see this folder.
    let gate = world.home.display();
    let pause = format!(
        r#"case " $* " in *" {verb} "*)
            if [ -d '{gate}/armed' ] && mv '{gate}/armed' '{gate}/paused'; then
                while [ -d '{gate}/paused' ]; do sleep 0.05; done
            fi
        esac"#
    );
    wrap_git(&world, &pause);
    sh(&world, "mkdir ~/armed");

    let mut approve = world
        .command(&["approve", "task"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let paused = world.home.join("paused");
    eventually(|| paused.exists().then_some(()).ok_or(format!("git never ran {verb}")));
    let checkout = || sh(&world, "cat README.md; git status -s");
    assert_eq!(checkout(), "# shop\n");
    world.crash_server();
    assert!(!approve.wait().unwrap().success());
    // The next server need not wait for a delivery of objects, so it may be landing already.
    if !verb.starts_with("index-pack") {
        assert_eq!(checkout(), "# shop\n");
    }
    sh(&world, "rmdir ~/paused");
    world
}

#[test]
fn before_the_intent_is_stored_nothing_lands_and_the_review_stays() {
    let world = crash_during("commit-tree");
    world.wait("task");
    assert_eq!(subjects(&world).len(), 1);
    assert!(approved(&world).is_empty());
    world.ok(&["approve", "task"]);
    assert_eq!(subjects(&world).len(), 2);
}

#[test]
fn after_the_intent_is_stored_the_landing_is_finished_once() {
    for verb in ["index-pack --stdin", "merge"] {
        let world = crash_during(verb);
        world.wait("task");
        assert_eq!(subjects(&world), ["task", "Write README.md"], "{verb}");
        assert_eq!(sh(&world, "cat README.md a.txt; git status -s"), "new\nnew\n");
        assert!(world.inbox().is_empty());
        assert_eq!(approved(&world), ["noted", "task"]);
        assert_eq!(world.ok(&["diff", "task"]), "");
    }
}

#[test]
fn snapshots_go_on_after_a_crash_while_their_scratch_space_was_emptied() {
    let world = World::new();
    super::finished(&world, "task", "echo 1 >one.txt");
    std::fs::remove_dir_all(world.state.join("sessions/1/scratch/0.git/objects")).unwrap();
    world.exec("task", "echo 2 >two.txt").ok();
    let diff = world.ok(&["diff", "task"]);
    assert!(diff.contains("one.txt") && diff.contains("two.txt"), "{diff}");
}

#[test]
fn a_review_that_a_command_has_told_of_is_stored() {
    let world = World::new();
    world.slow_down("requests");
    let stored = || {
        let database = rusqlite::Connection::open(world.state.join("state.db")).unwrap();
        database.query_row("SELECT count(*) FROM requests", [], |row| row.get::<_, u32>(0))
    };
    world.start("task", "touch ours");
    world.wait("task");
    assert_eq!(stored(), Ok(1));
    world.commit("theirs", "");
    world.ok(&["sync", "task"]);
    assert_eq!(stored(), Ok(2));
}
