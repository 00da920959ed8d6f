//! Finished runs make way for later ones, and no work goes with them.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use super::Flow;
use crate::support::{assert_contains, containing, eventually};

/// A run changes a file only if its task is `work`.
const STEP: &str = r#"- { step: s, run: 'echo "found $AGENTMUX_TASK"; [ "$AGENTMUX_TASK" != work ] || echo x >work' }"#;

fn flow(listed: usize, archived: usize) -> Flow {
    let flow = Flow::new(STEP, "");
    flow.configure(&format!("runs = {{ listed = {listed}, archived = {archived} }}"));
    flow
}

fn finish(flow: &Flow, names: &[&str]) {
    for name in names {
        flow.ok(&["run", "-n", name, "flow", name]);
    }
}

fn names(listing: &Value) -> Vec<String> {
    let names = listing.as_array().unwrap().iter().map(|run| run["name"].as_str().unwrap());
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    names
}

/// Waits until exactly these runs are sessions, and these are archives.
#[track_caller]
fn expect(flow: &Flow, listed: &[&str], archived: &[&str]) {
    eventually(|| {
        let found = [&["runs"][..], &["ls", "--archived"]].map(|call| names(&flow.json(call)));
        (found == [listed, archived]).then_some(()).ok_or(format!("{found:?}"))
    });
}

/// Refs, folders and rows.
fn footprint(flow: &Flow) -> Vec<usize> {
    let refs = flow.git(&["for-each-ref", "refs/agentmux"]).lines().count();
    let folders = ["sessions", "repositories"]
        .map(|folder| std::fs::read_dir(flow.state.join(folder)).unwrap().count());
    let database = rusqlite::Connection::open(flow.state.join("state.db")).unwrap();
    let rows = ["sessions", "run_terms", "run_states", "run_moments"].map(|table| {
        let count = format!("SELECT count(*) FROM {table}");
        database.query_row(&count, [], |row| row.get::<_, u32>(0)).unwrap() as usize
    });
    [&[refs][..], &folders, &rows].concat()
}

#[test]
fn further_runs_add_only_their_notes() {
    let flow = flow(2, 1);
    finish(&flow, &["a", "b", "c"]);
    expect(&flow, &["b", "c"], &["a"]);
    let level = footprint(&flow);
    assert_eq!(level[..3], [3, 6, 3]);

    finish(&flow, &["d", "e", "f", "g"]);
    expect(&flow, &["f", "g"], &["e"]);
    // An archive leaves the list before its files go.
    eventually(|| {
        let found = footprint(&flow);
        (found == level).then_some(()).ok_or(format!("{found:?}, and not {level:?}"))
    });
    let past = flow.json(&["runs", "--past"]);
    assert_eq!(names(&past), ["a", "b", "c", "d", "e"]);
    let notes = Path::new(past[0]["notes"].as_str().unwrap());
    assert_eq!(flow.read(notes.join("s/answer.md")), "found a");
    assert_contains(&flow.ok(&["runs", "--past"]), notes.to_str().unwrap());
    assert_eq!(past[4]["notes"], Value::Null);

    flow.ok(&["restore", "e"]);
    assert_contains(&flow.ok(&["capture", "e.s"]), "found e");
    finish(&flow, &["h"]);
    expect(&flow, &["e", "h"], &["g"]);
    assert_eq!(names(&flow.json(&["runs", "--past"])), ["a", "b", "c", "d", "f", "g"]);

    flow.ok(&["rm", "e", "h"]);
    flow.ok(&["gc", "--all", "--yes"]);
    assert!(!flow.state.join("past-runs").exists());
}

#[test]
fn work_that_has_not_landed_is_never_deleted() {
    let flow = flow(1, 0);
    finish(&flow, &["work", "edited"]);
    flow.exec("edited", "echo mine >by-hand").ok();
    finish(&flow, &["removed"]);
    flow.ok(&["rm", "removed"]);
    finish(&flow, &["a", "b", "c"]);
    expect(&flow, &["c", "work"], &["edited", "removed"]);

    flow.ok(&["restore", "edited"]);
    for name in ["edited", "work"] {
        flow.ok(&["approve", name]);
    }
    assert_eq!([flow.read("by-hand"), flow.read("work")], ["mine\n", "x\n"]);
    finish(&flow, &["d", "e"]);
    expect(&flow, &["e"], &["removed"]);
}

#[test]
fn work_that_was_undone_can_still_be_redone() {
    let flow = flow(1, 0);
    finish(&flow, &["work"]);
    flow.ok(&["undo", "work", "--all"]);
    finish(&flow, &["a", "b", "c"]);
    expect(&flow, &["c"], &["work"]);
    flow.ok(&["restore", "work"]);
    flow.ok(&["undo", "work", "--redo"]);
    assert_contains(&flow.ok(&["diff", "work"]), "+x");
}

#[test]
fn a_mistake_in_the_configuration_does_not_bring_the_default_limits() {
    let flow = flow(30, 0);
    let all: Vec<String> = (10..32).map(|number| format!("r{number}")).collect();
    let all: Vec<&str> = all.iter().map(String::as_str).collect();
    finish(&flow, &all);
    flow.configure("runs = { listed = 30, archived = 0 }\nmistake");
    flow.ok(&["server", "restart"]);
    flow.ok(&["ls"]);
    flow.configure("runs = { listed = 30, archived = 0 }");
    finish(&flow, &["z"]);
    expect(&flow, &[&all[..], &["z"]].concat(), &[]);
}

#[test]
fn a_run_that_is_stopped_or_in_use_stays_through_a_restart() {
    let flow = flow(20, 20);
    flow.write("../ask.yaml", "version: 1\nname: ask\nworkflow: [{ step: s, gate: approval }]");
    flow.ok(&["run", "-d", "-n", "stopped", "../ask.yaml", "task"]);
    flow.ok(&["stop", "stopped"]);
    finish(&flow, &["a", "b", "used"]);
    flow.configure("runs.listed = 1");
    flow.ok(&["server", "restart"]);
    expect(&flow, &["stopped", "used"], &["a", "b"]);

    let mut command = flow.command(&["exec", "used", "--", "sh", "-c", "echo; cat"]);
    let mut user = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    user.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    finish(&flow, &["c", "d"]);
    expect(&flow, &["d", "stopped", "used"], &["a", "b", "c"]);
    assert!(user.wait().unwrap().success());
}

#[test]
fn a_run_that_is_making_way_refuses_a_command_instead_of_ending_it() {
    let flow = Flow::new("- parallel: { steps: [{ step: s, run: 'true' }] }", "");
    flow.configure("runs.listed = 1");
    finish(&flow, &["a"]);
    // Archiving waits at the branch's workspace, and comes to the run's own after it.
    let branch = std::fs::File::open(flow.state.join("sessions/2/scratch/lock")).unwrap();
    branch.lock().unwrap();
    finish(&flow, &["b"]);
    eventually(|| containing(flow.ok(&["runs", "--past", "--json"]), r#""a""#));
    assert_contains(&flow.fails(&["exec", "a", "--", "true"]), "has made way for later runs");
    drop(branch);
    expect(&flow, &["b"], &["a"]);
}

#[test]
fn only_ten_thousand_runs_keep_their_notes() {
    let flow = flow(1, 0);
    finish(&flow, &["oldest", "a"]);
    expect(&flow, &["a"], &[]);
    let past = flow.json(&["runs", "--past"]);
    let notes = Path::new(past[0]["notes"].as_str().unwrap());
    assert!(notes.exists());
    flow.ok(&["kill-server"]);
    let multiply = "WITH RECURSIVE copies (id) AS (SELECT 1001 UNION SELECT id + 1 FROM copies LIMIT 9999)
        INSERT INTO past_runs (session, series, stage, record)
        SELECT id, series, stage, json_set(record, '$.session', id, '$.run.name', 'copy') FROM copies, past_runs";
    rusqlite::Connection::open(flow.state.join("state.db")).unwrap().execute(multiply, []).unwrap();

    finish(&flow, &["b"]);
    eventually(|| (!notes.exists()).then_some(()).ok_or("the notes are still there".to_owned()));
    eventually(|| {
        let names = names(&flow.json(&["runs", "--past"]));
        let found = (names.len(), names.last().unwrap().as_str());
        (found == (10_000, "copy")).then_some(()).ok_or(format!("{found:?}"))
    });
}

#[test]
fn a_damaged_past_run_hides_no_other_and_stops_no_deletion() {
    let flow = flow(1, 1);
    finish(&flow, &["a", "b"]);
    expect(&flow, &["b"], &["a"]);
    let database = rusqlite::Connection::open(flow.state.join("state.db")).unwrap();
    assert_eq!(database.execute("UPDATE past_runs SET record = '{'", []), Ok(1));

    finish(&flow, &["c", "d"]);
    expect(&flow, &["d"], &["a", "c"]);
    assert_eq!(names(&flow.json(&["runs", "--past"])), ["b", "c"]);
}

#[test]
fn a_busy_workflow_pushes_out_only_its_own_archives() {
    let flow = flow(1, 1);
    flow.write("../rare.yaml", &format!("version: 1\nname: rare\nworkflow:\n{STEP}"));
    flow.ok(&["run", "-n", "rare", "../rare.yaml", "task"]);
    finish(&flow, &["a", "b", "c"]);
    expect(&flow, &["c"], &["b", "rare"]);
}

#[test]
fn the_name_of_an_archived_run_can_be_waited_for_and_means_no_other() {
    let flow = flow(1, 1);
    finish(&flow, &["r1", "r10"]);
    expect(&flow, &["r10"], &["r1"]);
    assert_eq!(flow.wait("r1"), "done");
    assert_contains(&flow.fails(&["rm", "r1"]), "agentmux runs --past");

    flow.start("r1", "echo another");
    flow.wait_for_screen("r1", "another");
}

#[test]
fn a_schedule_lists_only_its_latest_run() {
    let flow = flow(20, 1);
    flow.ok(&["schedule", "add", "-n", "often", "flow", "look", "--cron", "0 3 1 1 *"]);
    for _ in 0..4 {
        flow.wait(flow.ok(&["schedule", "run", "often"]).trim());
    }
    eventually(|| {
        let found = footprint(&flow);
        (found[..3] == [2, 4, 2]).then_some(()).ok_or(format!("{found:?}"))
    });
    assert_eq!(names(&flow.json(&["runs"])).len(), 1);
    assert_eq!(names(&flow.json(&["runs", "--past"])).len(), 3);

    let restored = names(&flow.json(&["ls", "--archived"])).remove(0);
    flow.ok(&["restore", &restored]);
    finish(&flow, &["a", "b"]);
    assert!(names(&flow.json(&["runs"])).contains(&restored));
}
