//! The concierge: as a script that runs each message, and as real harnesses with the scripted model.

use serde_json::{Value, json};

use super::phone::{FRIEND, Phone};
use super::{Kind, OWNER, connected, install_agent};
use crate::agent::real::lab::{Lab, isolated};
use crate::support::{World, assert_contains, eventually};

/// Headless, it runs the message as a script. In a pane it waits.
const AGENT: &str = r#"[ "$1" = headless ] || exec cat
conversation=$2
read -r _
eval "$(cat)" 2>&1"#;

const FLOW: &str =
    "version: 1\nname: flow\ndescription: Checks\nworkflow: [{ step: check, run: 'true' }]";

fn with_concierge(config: &str) -> (World, Phone) {
    let (world, phone) = connected(Kind::Telegram, &format!("profile = 'scripted'\n{config}"));
    install_agent(&world, AGENT);
    world.write(world.state.join("workflows/flow.yaml"), FLOW);
    (world, phone)
}

/// Does some work while the session `concierge` is in a turn.
pub fn during_a_turn(work: impl FnOnce(&World)) {
    let (world, phone) = with_concierge("");
    phone.write_as(OWNER, "touch begun; sleep 600");
    eventually(|| crate::support::containing(world.exec("concierge", "ls").stdout, "begun"));
    work(&world);
}

#[test]
fn each_person_keeps_a_conversation_until_they_clear_it() {
    let (world, phone) = with_concierge("");
    let turn = r#"echo "$conversation" >>turns; echo "turn $(grep -c "$conversation" turns) of $(grep -c . turns)""#;
    phone.ask(turn, "Concierge\n\nturn 1 of 1");
    super::wait_for_unsent(&world, 0);
    world.ok(&["kill-server"]);
    world.ok(&["remote", "status"]);
    phone.ask(turn, "turn 2 of 2");
    phone.ask(&format!("/trust add {FRIEND}"), "but not approve");
    phone.ask_as(FRIEND, turn, "turn 1 of 1");
    phone.ask("echo \"$INSTRUCTIONS\"", "You are the concierge");
    assert_contains(&world.ok(&["capture", "concierge", "--history"]), "turn 2 of 2");
    phone.ask("/status", "No sessions");

    phone.ask("/clear", "has forgotten");
    phone.ask(turn, "turn 1 of 1");
    phone.ask_as(FRIEND, turn, "turn 2 of 2");
    phone.ask("echo no luck; exit 7", "the concierge failed: the agent exited with status 7");
    phone.assert_silent();
}

#[test]
fn it_starts_work_with_no_more_than_a_sandbox_and_settles_nothing() {
    let (world, phone) = with_concierge("autonomy = 'autonomous'\nsandbox.kind = 'none'");
    world.start("job", "echo 1 >one");
    phone.expect("job: review 1");
    let status = phone.ask("agentmux agent status", "waits for review 1");
    assert_contains(&status.text, "flow: Checks");
    let orders = "{ agentmux agent start-task 'paint it'; agentmux agent start-workflow flow check; \
        agentmux agent start-workflow flow 'run the tests' --cron '0 3 * * *'; } >/dev/null; echo I did nothing";
    let receipt = phone.ask(orders, "I did nothing");
    for deed in
        ["started paint in shop", "started check in shop, with flow", "scheduled in shop: flow"]
    {
        assert_contains(&receipt.text, deed);
    }
    let scheduled = world.ok(&["schedule", "run", "flow"]);
    for name in ["concierge", "paint", "check", scheduled.trim()] {
        let session = world.session(name);
        assert_eq!(
            (&session["sandbox"], &session["autonomy"]),
            (&"native".into(), &"cautious".into())
        );
    }

    let (state, repo) = (world.state.display(), world.repo.display());
    for (attempt, refusal) in [
        ("agentmux approve 1".to_owned(), "cannot reach the server's controls"),
        ("agentmux agent push".to_owned(), "a concierge can only"),
        ("agentmux agent ask 'May I?'".to_owned(), "a concierge can only"),
        (
            "touch f.yaml; agentmux agent start-workflow \"$PWD/f.yaml\" task".to_owned(),
            "by its name",
        ),
        ("agentmux agent start-task task --repository \"$PWD\"".to_owned(), "no repository named"),
        (
            format!("cat '{state}/control/chat.json' '{repo}/README.md' 2>&- | grep -c ."),
            "Concierge\n\n0",
        ),
    ] {
        phone.ask(&format!("{attempt}; true"), refusal);
    }
    assert_eq!(world.inbox().len(), 1);
    assert_contains(&world.exec("paint", "agentmux agent start-task more").stderr, "does not take");
    assert_contains(&world.exec("concierge", "agentmux agent status").stderr, "turn is over");
}

#[test]
fn only_the_concierge_is_offered_its_tools() {
    let (world, phone) = with_concierge("");
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ];
    let list = format!(
        "printf '%s\\n' '{}' | agentmux mcp | tail -n 1",
        lines.map(|line| line.to_string()).join("' '")
    );
    let names = |answer: &str| -> Vec<Value> {
        let answer: Value = serde_json::from_str(answer).unwrap();
        answer["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].clone())
            .collect()
    };
    let offered = phone.ask(&list, "start_task").text;
    assert_eq!(
        names(offered.strip_prefix("Concierge").unwrap()),
        ["status", "start_task", "start_workflow"]
    );
    world.start("job", "read -r _");
    let offered = names(&world.exec("job", &list).ok());
    assert!(offered.contains(&"ask".into()) && !offered.contains(&"start_task".into()));
}

#[test]
fn its_turns_tool_calls_and_time_are_capped() {
    let limits =
        "[remote.concierge]\nturns_per_hour = 3\ntool_calls_per_turn = 7\nturn_timeout = '1h'";
    let (world, phone) = with_concierge(limits);
    let repeat = |times: u8, call: &str| {
        format!("for _ in $(seq {times}); do agentmux agent {call}; done 2>&1 | tail -n 1")
    };
    phone.ask(&repeat(8, "status"), "at most 7 tool calls");
    phone.ask(&repeat(6, "start-workflow flow task --cron '0 3 * * *'"), "at most 5 things");
    assert_eq!(world.json(&["schedule", "list"]).as_array().unwrap().len(), 5);

    world.configure(&world.read(world.state.join("config.toml")).replace("'1h'", "'1s'"));
    world.ok(&["remote", "status"]);
    phone.ask("sleep 1000", "stopped after 1s");
    world.ok(&["kill-server"]);
    world.ok(&["remote", "status"]);
    phone.ask("echo hello", "limit is 3 turns an hour");
    phone.ask("/inbox", "Nothing needs you");
}

#[test]
fn a_turn_that_prints_without_end_is_stopped() {
    let (_world, phone) = with_concierge("");
    phone.ask("cat /dev/zero", "printed over 16 MiB");
}

#[test]
fn a_harnesss_own_tools_count_too() {
    let (world, phone) = with_concierge("remote.concierge.tool_calls_per_turn = 2");
    let profile =
        format!("{}\ntranscript = {{ format = 'claude', folder = 'logs' }}", super::PROFILE);
    world.write(world.state.join("profiles/scripted.toml"), &profile);
    let call =
        json!({ "type": "tool_use", "id": "1", "name": "Bash", "input": { "command": "ls" } });
    let event = json!({ "type": "assistant", "message": { "content": [call] } });
    phone.ask(
        &format!("for _ in 1 2 3; do echo '{event}'; done; sleep 1000"),
        "stopped after 2 tool calls",
    );
}

#[test]
fn a_turn_is_ended_by_clear_and_not_repeated_after_a_crash() {
    let (world, phone) = with_concierge("");
    let begin = |marker: &str| {
        phone.write_as(OWNER, &format!("echo BEGAN_$((6 * 7)); sh -c 'sleep 1000; :' {marker}"));
        world.wait_for_screen("concierge", "BEGAN_42");
    };
    let marker = format!("turn-{}", phone.site.port);
    let is_over =
        || crate::support::processes_with(&marker).is_empty().then_some(()).ok_or(marker.clone());
    begin(&marker);
    phone.ask("/clear", "has forgotten");
    phone.expect("the conversation was cleared");
    eventually(is_over);

    begin(&marker);
    world.crash_server();
    phone.expect("it is not tried again");
    eventually(is_over);
    phone.ask("echo still here", "still here");
}

fn schedules_the_tests(harness: &'static str) {
    let order = "agentmux agent start-workflow nightly 'run the tests' --cron '0 3 * * *'";
    let lab = Lab::running(harness, &["--command", order]);
    let world = &lab.world;
    let config = format!("profile = '{harness}'\nsandbox.grant.env = ['npm_config_offline']\n");
    world.configure(&config);
    let phone = Phone::set_up(Kind::Telegram, world);
    let answer =
        phone.ask("run the tests every night at three FIRST_MARK", "the scripted turn is complete");
    assert_contains(&answer.text, "scheduled in shop: nightly");
    assert_eq!(world.json(&["schedule", "list"])[0]["cron"], "0 3 * * *");
    lab.assert_model_last_saw(&["You are the concierge"]);

    phone.ask("thanks MOCK_TEXT", "the scripted turn is complete");
    lab.assert_model_last_saw(&["FIRST_MARK", "thanks"]);
    phone.ask("/usage", "concierge: ");
    phone.ask("/clear", "has forgotten");
    phone.ask("hello MOCK_TEXT", "the scripted turn is complete");
    assert!(!lab.model_requests().pop().unwrap().contains("FIRST_MARK"));
    phone.ask("hello MOCK_ERROR", "the concierge failed");

    // The same tools are there over MCP.
    let answer = phone.ask("go on MOCK_CALL:start_task:task:paint", "Concierge");
    assert_contains(&answer.text, &format!("started paint in shop, with {harness}"));
}

macro_rules! real {
    ($($test:ident: $harness:literal,)+) => {
        $(#[test]
        #[ignore = "needs the real harnesses, python3, unshare and ip"]
        fn $test() {
            isolated(concat!(module_path!(), "::", stringify!($test)), || schedules_the_tests($harness));
        })+
    };
}

real! {
    claude_schedules_the_tests_and_remembers: "claude",
    codex_schedules_the_tests_and_remembers: "codex",
    opencode_schedules_the_tests_and_remembers: "opencode",
    gemini_schedules_the_tests_and_remembers: "gemini",
    copilot_schedules_the_tests_and_remembers: "copilot",
    pi_schedules_the_tests_and_remembers: "pi",
}
