//! Approved notes outlast the database and a move of their repository, and their number has a bound.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::{Ran, eventually};

fn stop(world: &World) {
    world.ok(&["kill-server"]);
    eventually(|| world.server_pid().is_none().then_some(()).ok_or("it still runs".to_owned()));
}

#[test]
fn approved_notes_come_back_when_the_database_is_damaged_or_deleted() {
    let world = world();
    world.ok(&["memory", "add", "Use npm"]);
    world.ok(&["memory", "add", "Regretted"]);
    begin(&world, "one", "note 'Prices are in cents'; work 'Add prices'");
    world.ok(&["approve", &request(&world, "review", &["Add prices", "Prices are in cents"])]);
    world.ok(&["memory", "edit", "1", "Use pnpm"]);
    world.ok(&["memory", "rm", "2"]);
    let before = world.json(&["memory", "list"]);
    assert_eq!(texts(&before), ["Use pnpm", "Prices are in cents", "Add prices"]);

    let database = world.state.join("state.db");
    for damage in ["echo nonsense >\"$0\"; rm -f \"$0\"-*", "rm \"$0\"*"] {
        stop(&world);
        Ran::of(world.program("sh").args(["-c", damage]).arg(&database)).ok();
        assert_eq!(world.json(&["memory", "list"]), before);
        assert_eq!(texts(&world.json(&["memory", "search", "cent"])), ["Prices are in cents"]);
    }
    assert_eq!(world.json(&["memory", "add", "Later"])["id"], 5);
}

#[test]
fn notes_follow_a_repository_that_is_moved_and_never_go_to_its_clone() {
    let mut world = world();
    world.ok(&["memory", "add", "Use pnpm"]);
    begin(&world, "early", "true");
    world.git(&["clone", "--quiet", ".", "../cloned"]);
    let (old, moved) = (world.repo.clone(), world.home.join("moved"));
    fs::rename(&old, &moved).unwrap();

    world.repo = world.home.join("cloned");
    assert_eq!(approved(&world), [""; 0]);
    world.repo = moved.clone();
    begin(&world, "late", "echo pnpm");
    assert_contains(&told(&world, "late"), "Use pnpm");
    std::os::unix::fs::symlink(&moved, old).unwrap();
    assert_contains(&recall(&world, "early", "pnpm"), "Use pnpm");
    assert_contains(&world.fails(&["memory", "adopt", "1"]), "already");

    world.repo = world.home.join("cloned");
    assert_contains(&world.fails(&["memory", "adopt", "9"]), "no approved note 9");
    assert_contains(&world.run(&["memory", "adopt", "1"]).stderr, "moved 1 note here");
    assert_eq!(approved(&world), ["Use pnpm"]);
    assert_eq!(fs::read_dir(world.state.join("notes")).unwrap().count(), 1);
    world.repo = moved;
    assert_eq!(approved(&world), [""; 0]);
}

#[test]
fn a_moved_repository_takes_only_its_own_notes_from_a_path_that_is_used_again() {
    let mut world = world();
    world.ok(&["memory", "add", "Of the first"]);
    let (path, moved) = (world.repo.clone(), world.home.join("moved"));
    fs::rename(&path, &moved).unwrap();
    fs::create_dir(&path).unwrap();
    world.git(&["init", "--quiet"]);
    world.git(&["commit", "--quiet", "--allow-empty", "--message", "Start"]);
    world.ok(&["memory", "add", "Of the second"]);

    world.repo = moved;
    assert_eq!(approved(&world), ["Of the first"]);
    world.repo = path;
    assert_eq!(approved(&world), ["Of the second"]);
}

#[test]
fn a_repository_keeps_two_thousand_notes_and_its_latest_thousand_summaries() {
    let world = world();
    let first = world.json(&["memory", "add", "First"]);
    stop(&world);
    let copy = fs::read_dir(world.state.join("notes")).unwrap().next().unwrap().unwrap().path();
    let line = |id: u32| {
        let mut note = first.clone();
        (note["id"], note["text"]) = (json!(id), json!(format!("Note {id}")));
        note["kind"] = if id <= 1_000 { "summary" } else { "decision" }.into();
        format!("{note}\n")
    };
    let lines: String = (1..3_000).map(line).collect();
    let elsewhere =
        (3_000..6_000).map(|id| line(id).replace("/shop/", "/other/").replace("identity", "none"));
    fs::write(world.state.join("notes/other.jsonl"), elsewhere.collect::<String>()).unwrap();
    fs::write(copy, format!("{{\"a damaged line\n{lines}")).unwrap();
    fs::write(world.state.join("state.db"), "").unwrap();

    world.ok(&["memory", "add", "The last"]);
    assert_contains(&world.fails(&["memory", "add", "One more"]), "limit of 2000 notes");
    world.start("job", "cat");
    assert_contains(&world.exec("job", "agentmux agent remember More").stderr, "limit of 2000");
    world.ok(&["memory", "add", "--kind", "summary", "Landed"]);
    let kept = texts(&world.json(&["memory", "list"]));
    assert_eq!((kept.len(), kept[0].as_str()), (3_000, "Note 2"));
    assert_eq!(texts(&world.json(&["memory", "list", "--all"])).len(), 5_000);
}
