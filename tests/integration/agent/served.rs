//! The agent layer through the real binary, with a shell script standing in for a harness.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use super::login::claude_login;
use super::user::{contents, read_json};
use crate::support::{World, assert_contains, containing, eventually};

/// Each line that it reads is a turn, which costs 100 tokens. It keeps Claude Code's files.
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" = --version ] && echo '9.9.9 (stand-in)' && exit
report() { printf '\033]7501;state=%s\033\134' "$1"; }
spend() {
    printf '{"type":"assistant","message":{"id":"%s","content":"ok","usage":{"output_tokens":100}}}\n' \
        "$$-$((replies += 1))" >>~/.claude/projects/chat.jsonl
}
mkdir -p ~/.claude/projects
trap 'stopped=1' INT
report idle
while read -r line || [ "$stopped" ]; do
    stopped=
    [ "$line" ] || continue
    report working
    echo "heard: $line"
    spend
    case $line in
    forever) until [ "$stopped" ]; do spend; sleep 0.1; done; stopped= ;;
    garble) echo '{"type":' >>~/.claude/projects/chat.jsonl ;;
    run*)
        agentmux agent hook ask "{\"tool\":\"shell\",\"input\":{\"command\":\"$line\"}}"
        report blocked:kind=permission
        read -r answer
        report working
        echo "answer: $answer"
        ;;
    esac
    report done
done
"#;

const PROFILE: &str = r#"
program = "stand-in"
tested = "9.9.8"
transcript = { format = "claude", folder = ".claude/projects" }

[login]
from = "~/.claude/.credentials.json"
to = ".claude/.credentials.json"
tokens = ["/claudeAiOauth/accessToken", "/claudeAiOauth/refreshToken"]
time = "/claudeAiOauth/expiresAt"

[signals]
keys = { approve = ["y", "Enter"], reject = ["n", "Enter"], interrupt = ["C-c"] }
hooks = [{ event = "ask", means = "permission" }]
payload = { tool = "/tool", input = "/input" }
"#;

fn with_stand_in() -> World {
    let world = World::new();
    let program = world.bin.join("stand-in");
    world.write(&program, STAND_IN);
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    world.write(world.state.join("profiles/own.toml"), PROFILE);
    world
}

fn start(world: &World, name: &str, more: &[&str]) {
    world.ok(&[&["new", "-d", "-n", name, "-p", "own"], more].concat());
}

fn only_request(world: &World) -> Value {
    let inbox = world.inbox();
    assert_eq!(inbox.len(), 1, "{inbox:?}");
    inbox[0].clone()
}

#[test]
fn a_permission_survives_a_crash_and_its_secret_stays_out_of_logs_and_notifications() {
    let world = with_stand_in();
    let alerts = world.root.join("alerts");
    world.configure(&format!(
        "notifications.command = 'echo $AGENTMUX_BODY >>{}'",
        alerts.display()
    ));
    start(&world, "job", &["run DB_PASSWORD=hunter2 deploy"]);
    assert_eq!(world.wait("job"), "blocked");
    let request = only_request(&world);
    assert_eq!(request["detail"], "run DB_PASSWORD=hunter2 deploy");
    eventually(|| containing(contents(&alerts), "shell: run DB_PASSWORD=[redacted] deploy"));
    world.ok(&["send", "job", "next"]);

    world.crash_server();
    assert_eq!(only_request(&world), request);
    world.ok(&["approve", "job"]);
    assert_eq!(world.wait("job"), "done");
    assert_contains(&world.ok(&["capture", "job"]), "answer: y\nnext\nheard: next");
    let logs = world.ok(&["logs"]);
    assert_contains(&logs, r#""outcome":"approved""#);
    assert!(!logs.contains("hunter2"), "{logs}");
}

#[test]
fn a_session_past_its_budget_is_interrupted_and_goes_on_only_with_approval() {
    let world = with_stand_in();
    start(&world, "job", &["--max-tokens", "250", "forever"]);
    assert_eq!(world.wait("job"), "blocked");
    assert_eq!(only_request(&world)["kind"], "budget");
    world.ok(&["send", "job", "queued"]);
    eventually(|| containing(world.ok(&["explain", "job"]), "past its token budget\nidle"));
    assert!(!world.ok(&["capture", "job"]).contains("queued"));

    world.ok(&["usage"]);
    world.ok(&["approve", "job"]);
    world.wait_for_screen("job", "heard: queued");
    world.ok(&["send", "job", "forever"]);
    assert_eq!(world.wait("job"), "blocked");
    world.ok(&["reject", "job", "-m", "enough"]);
    assert_eq!(world.wait("job"), "exited");

    let refusal = world.fails(&["new", "-d", "--max-tokens", "5", "--", "cat"]);
    assert_contains(&refusal, "does not report its tokens");
    assert_eq!(world.json(&["ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_garbled_record_is_reported_and_the_session_goes_on() {
    let world = with_stand_in();
    start(&world, "job", &["garble"]);
    world.ok(&["send", "job", "again"]);
    assert_eq!(world.wait("job"), "done");
    assert_contains(&world.ok(&["transcript", "job"]), "does not understand this record");
    assert_eq!(world.json(&["transcript", "job"]).as_array().unwrap().len(), 3);
    assert_eq!(world.session("job")["tokens"], 200);
    assert_eq!(world.json(&["usage", "--by-day"])[0]["output"], 200);
}

#[test]
fn a_renewed_login_reaches_the_user_and_every_session() {
    let world = with_stand_in();
    let own = world.home.join(".claude/.credentials.json");
    world.write(&own, &claude_login(1).to_string());
    let names = ["one", "two", "three"];
    names.iter().for_each(|name| start(&world, name, &[]));
    let all_have = |generation| {
        for name in names {
            let copy = || world.exec(name, "cat ~/.claude/.credentials.json").stdout;
            eventually(|| containing(copy(), &format!("refresh-{generation}")));
        }
        assert_eq!(read_json(&own), claude_login(generation));
    };
    let write = |name, login: Value, how| {
        world.exec(name, &format!("cd ~/.claude; echo '{login}' {how}")).ok()
    };

    write("one", claude_login(2), ">.credentials.json");
    all_have(2);
    write("two", claude_login(3), ">new; mv new .credentials.json");
    all_have(3);
    write("three", json!({}), ">.credentials.json");
    all_have(3);
    world.crash_server();
    world.write(&own, &claude_login(4).to_string());
    all_have(4);
}

#[test]
fn a_login_that_is_renewed_as_a_sessions_last_act_is_kept() {
    let world = World::new();
    let own = world.home.join("login.json");
    world.write(&own, r#"{"token": "a", "expires": 1}"#);
    let login = "from = '~/login.json'\nto = 'login.json'\ntokens = ['/token']\ntime = '/expires'";
    world.write(
        world.state.join("profiles/mine.toml"),
        &format!("program = 'sh'\n[login]\n{login}"),
    );
    let renew = r#"echo ready; read -r _; echo '{"token": "b", "expires": 2}' >~/login.json"#;
    world.ok(&["new", "-d", "-n", "job", "-p", "mine", "--", "-c", renew]);
    world.wait_for_screen("job", "ready");

    world.ok(&["send-keys", "job", "Enter"]);
    eventually(|| containing(world.read(&own), r#""token": "b""#));
}

#[test]
fn a_login_that_a_step_renews_is_shared_while_it_works() {
    let world = World::new();
    let own = world.home.join("login.json");
    world.write(&own, r#"{"token": "a", "expires": 1}"#);
    let renew = r#"sleep 1; echo '{"token": "b", "expires": 2}' >~/.mine/login.json; sleep 600"#;
    world.commit("agent.sh", renew);
    let launch = "program = 'sh'\n[[launch]]\nwhen = ['headless']\nargs = ['agent.sh']";
    let login =
        "from = '~/login.json'\nto = '.mine/login.json'\ntokens = ['/token']\ntime = '/expires'";
    world.write(world.state.join("profiles/mine.toml"), &format!("{launch}\n[login]\n{login}"));
    let steps = "agents: { a: { base: mine } }\nworkflow: [{ step: s, agent: a, goal: g }]";
    world.write("one.yaml", &format!("version: 1\nname: one\n{steps}"));
    world.ok(&["run", "-d", "./one.yaml", "a task"]);
    eventually(|| containing(world.read(&own), r#""token": "b""#));
}

#[test]
fn a_question_gets_its_answer_even_if_the_asker_is_gone() {
    let world = with_stand_in();
    start(&world, "job", &[]);
    assert_eq!(world.wait("job"), "idle");
    let ask = || {
        let mut ask =
            world.command(&["exec", "job", "--", "agentmux", "agent", "ask", "Which port?"]);
        let asker =
            ask.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        world.ok(&["wait", "job", "--for", "blocked", "--timeout", "90s"]);
        assert_eq!(only_request(&world)["summary"], "Which port?");
        asker
    };
    let asker = ask();
    world.ok(&["send", "job", "8080"]);
    assert_eq!(asker.wait_with_output().unwrap().stdout, b"8080\n");

    let mut asker = ask();
    world.crash_server();
    asker.wait().unwrap();
    world.ok(&["approve", "job", "-m", "9090"]);
    assert!(!world.wait_for_screen("job", "heard: 9090").contains("8080"));
}

#[test]
fn waiting_follows_a_prompt_that_was_sent_before_a_command_first_reported() {
    let world = with_stand_in();
    world.start("job", "until [ -e go ]; do sleep 0.1; done; exec stand-in");
    world.ok(&["send", "job", "early"]);
    world.exec("job", "touch go").ok();
    assert_eq!(world.wait("job"), "done");
    assert_contains(&world.ok(&["capture", "job"]), "heard: early");
}

#[test]
fn doctor_and_profile_say_what_is_installed_and_what_is_broken() {
    let mut world = with_stand_in();
    // Whatever this machine has installed must stay out of it.
    std::os::unix::fs::symlink(which::which("git").unwrap(), world.bin.join("git")).unwrap();
    world.write(world.home.join(".claude/.credentials.json"), &claude_login(1).to_string());
    world.write(world.state.join("profiles/broken.toml"), "extends = 'own'\nmodle = 'x'");
    world.set("PATH", world.bin.clone());

    let findings: Value = serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
    let finding = |name: &str| {
        findings.as_array().unwrap().iter().find(|found| found["name"] == name).unwrap()
    };
    let own = finding("own");
    assert_eq!([&own["version"], &own["tested"]], ["9.9.9", "9.9.8"]);
    assert_eq!(
        [&own["installed"], &own["logged_in"], &finding("codex")["installed"]],
        [true, true, false]
    );
    assert_eq!(finding("codex")["hints"], json!(["npm install -g @openai/codex"]));
    assert_eq!(finding("broken")["hints"], json!(["did you mean `model`?"]));

    assert_contains(&world.ok(&["profile", "list"]), "broken.toml:2: unknown field `modle`");
    assert_contains(&world.ok(&["profile", "show", "own"]), "program = \"stand-in\"");
    assert_contains(&world.fails(&["new", "-d", "-p", "codex"]), "npm install -g @openai/codex");
}
