//! Schedules in the server. Their arithmetic is tested on a supplied clock, in the library.

use super::Flow;
use crate::support::{assert_contains, eventually};

/// Stops the server, and makes it look as if it had been down since 2020.
fn sleep_for_years(flow: &Flow) {
    flow.ok(&["kill-server"]);
    let database = rusqlite::Connection::open(flow.state.join("state.db")).unwrap();
    let rewind = "UPDATE schedules SET record = json_set(record, '$.timetable.handled', '2020-01-01T00:00:00Z')";
    assert_eq!(database.execute(rewind, []).unwrap(), 1);
}

#[track_caller]
fn wait_for_result(flow: &Flow, wanted: &str) {
    eventually(|| {
        crate::support::containing(
            flow.json(&["schedule", "list"])[0]["results"][0]["result"].to_string(),
            wanted,
        )
    });
}

#[test]
fn missed_times_make_one_run_which_is_never_overlapped() {
    let flow = Flow::new("- { step: s, run: echo x >work }\n- { step: ship, gate: approval }", "");
    // A new server takes these over first, while the schedule is already due.
    let others = 8;
    (0..others).for_each(|_| _ = flow.run(&["run", "flow", "another task"]));
    let add =
        ["schedule", "add", "flow", "the task", "--cron", "0 3 1 1 *", "--tz", "Europe/Berlin"];
    assert_eq!(flow.ok(&add), "flow\n");
    assert_contains(&flow.ok(&["schedule", "list"]), "-01-01 03:00 CET");

    sleep_for_years(&flow);
    wait_for_result(&flow, "paused: approval");
    assert_contains(&flow.fails(&["schedule", "run", "flow"]), "is not over");
    sleep_for_years(&flow);
    wait_for_result(&flow, "skipped");
    assert_eq!(flow.json(&["runs"]).as_array().unwrap().len(), others + 1);

    let run = flow.json(&["schedule", "list"])[0]["results"][1]["run"].clone();
    flow.ok(&["approve", run.as_str().unwrap()]);
    assert_eq!(flow.json(&["schedule", "list"])[0]["results"][1]["result"], "done");
    flow.ok(&["schedule", "rm", "flow"]);
    assert_eq!(flow.json(&["schedule", "list"]), serde_json::json!([]));
}

#[test]
fn a_run_that_cannot_start_reaches_the_inbox() {
    let mut flow = Flow::new("- { step: s, run: 'true' }", "");
    flow.0.set("DEPLOY_SECRET_KEY", "made-up-secret-0123456789abcdef");
    assert_contains(
        &flow.fails(&["schedule", "add", "flow", "t", "--cron", "0 3 * *"]),
        "not a cron expression",
    );
    assert_contains(
        &flow.fails(&["schedule", "add", "flaw", "t", "--cron", "0 3 * * *"]),
        "did you mean `flow`",
    );
    flow.ok(&["schedule", "add", "-n", "yearly", "flow", "t", "--cron", "0 3 1 1 *"]);
    flow.write(
        flow.state.join("workflows/flow.yaml"),
        "version: 1\nname: flow\nworkflow: [{ step: s, rn: x }]",
    );

    sleep_for_years(&flow);
    for file in ["state.db", "state.db-wal"] {
        let stored = std::fs::read(flow.state.join(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&stored).contains("made-up-secret"));
    }
    wait_for_result(&flow, "failed");
    assert_eq!(flow.request("unknown key `rn`")["session"], "yearly");
    flow.ok(&["approve", "yearly"]);
    assert!(flow.inbox().is_empty());
}

#[test]
fn times_are_skipped_while_ten_runs_wait_for_a_person() {
    let flow = Flow::new("- { step: s, run: echo x >work }", "");
    flow.ok(&["schedule", "add", "flow", "the task", "--cron", "0 3 1 1 *"]);
    for _ in 0..10 {
        flow.wait(flow.ok(&["schedule", "run", "flow"]).trim());
    }
    sleep_for_years(&flow);
    wait_for_result(&flow, "skipped: 10 of its runs wait for you");

    flow.ok(&["approve", &flow.inbox()[0]["id"].to_string()]);
    sleep_for_years(&flow);
    wait_for_result(&flow, "done");
}

#[test]
fn an_earlier_run_that_was_resumed_is_not_overlapped_either() {
    let flow = Flow::new("- { step: ship, gate: approval }", "");
    flow.ok(&["schedule", "add", "flow", "the task", "--cron", "0 3 1 1 *"]);
    let [first, _] = [(); 2].map(|()| {
        let run = flow.ok(&["schedule", "run", "flow"]).trim().to_owned();
        flow.ok(&["stop", &run]);
        run
    });
    flow.ok(&["resume", &first]);
    assert_contains(&flow.fails(&["schedule", "run", "flow"]), "is not over");
}

#[test]
fn a_run_is_its_schedules_before_a_crash_would_leave_it_under_way() {
    let flow = Flow::new("- { step: s, run: sleep 600 }", "");
    flow.ok(&["run", "-d", "flow", "a task whose keeper starts the next server"]);
    flow.ok(&["schedule", "add", "flow", "the task", "--cron", "0 3 1 1 *"]);
    flow.slow_down("schedules");
    let database = rusqlite::Connection::open(flow.state.join("state.db")).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| flow.run(&["schedule", "run", "flow"]));
        eventually(|| {
            let stored = database.query_row("SELECT count(*) FROM run_terms", [], |row| row.get(0));
            (stored == Ok(2)).then_some(()).ok_or(format!("{stored:?} runs are stored"))
        });
        flow.crash_server();
    });
    assert_contains(&flow.fails(&["schedule", "run", "flow"]), "is not over");
}

#[test]
fn a_run_that_cannot_be_stored_is_listed_as_failed() {
    let flow = Flow::new("- { step: s, run: 'true' }", "");
    flow.ok(&["schedule", "add", "flow", "the task", "--cron", "0 3 1 1 *"]);
    flow.before_storing("run_terms", "SELECT RAISE(FAIL, 'no room')");
    assert_contains(&flow.fails(&["schedule", "run", "flow"]), "no room");
    wait_for_result(&flow, "failed");
}
