//! The commands that scripts rely on.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use super::NOTE_TAKER;
use crate::support::{Ran, World, assert_contains, containing, eventually, processes_with};

#[test]
fn ls_has_the_fields_that_scripts_use() {
    let world = World::new();
    world.start("job", "printf 'a\\nb\\n' >new.txt; exit 3");
    assert_eq!(world.wait("job"), "exited");
    let session = world.session("job");
    let fields = ["state", "profile", "branch", "base", "sandbox"]
        .map(|field| session[field].as_str().unwrap());
    assert_eq!(fields, ["exited", "command", "agentmux/job", "main", "native"]);
    assert_eq!((&session["exit_code"], &session["repo"]), (&3.into(), &world.repo.to_str().into()));
    let listing = world.ok(&["ls"]);
    assert!(
        ["exited 3", "+2 -0", "review 1"].iter().all(|text| listing.contains(text)),
        "{listing}"
    );
}

#[test]
fn exec_passes_stdio_and_the_status_through() {
    let world = World::new();
    world.start("box", "true");
    let input = "line\n".repeat(400_000);
    let mut command =
        world.command(&["exec", "box", "--", "sh", "-c", "cat; echo oops >&2; exit 7"]);
    let ran = Ran::with_input(&mut command, input.as_bytes());
    assert!(ran.stdout == input, "{} bytes came back", ran.stdout.len());
    assert_eq!((ran.code, ran.stderr.as_str()), (7, "oops\n"));

    world.ok(&["stop", "box"]);
    assert_eq!(world.exec("box", "sleep 600 & git branch --show-current").ok(), "agentmux/box\n");
    assert_contains(&world.fails(&["exec", "box", "--", "no-such-program"]), "no-such-program");
}

#[test]
fn a_command_ends_with_the_exec_that_ran_it() {
    let world = World::new();
    world.start("box", "true");
    let marker = world.root.join("marker").display().to_string();
    let script = "exec sh -c 'while sleep 1; do :; done' \"$0-inside\"";
    let mut exec = world.command(&["exec", "box", "--", "sh", "-c", script, &marker]);
    let mut exec = exec.stdin(std::fs::File::open("/dev/zero").unwrap()).spawn().unwrap();
    let running = || !processes_with(&format!("{marker}-inside")).is_empty();
    eventually(|| running().then_some(()).ok_or("it has not started".to_owned()));
    exec.kill().and_then(|()| exec.wait()).unwrap();
    eventually(|| (!running()).then_some(()).ok_or("it is still running".to_owned()));
}

#[test]
fn wait_times_out_with_124_and_fails_when_the_state_cannot_come() {
    let world = World::new();
    world.start("slow", "read -r _");
    assert_eq!(world.run(&["wait", "slow", "--timeout", "0.2s"]).code, 124);
    assert_eq!(world.ok(&["wait", "slow", "--for", "working"]), "working\n");
    world.ok(&["send-keys", "slow", "Enter"]);
    assert_contains(
        &world.fails(&["wait", "slow", "--for", "blocked"]),
        "has exited with status 0",
    );
}

#[test]
fn variables_and_the_size_reach_the_agent() {
    let mut world = World::new();
    world.set("MINE", "kept");
    world.set("UNLISTED_API_KEY", "sk-ant-api03-stand-in-0123456789abcdefghij");
    let script = "echo $MINE $SET ${UNLISTED_API_KEY:-absent} $(stty size)";
    world.ok(&[
        "new", "-d", "-n", "env", "-e", "MINE", "-e", "SET=a=b", "--size", "70x11", "--", "sh",
        "-c", script,
    ]);
    world.wait_for_screen("env", "kept a=b absent 11 70");
    let stored = world.read(world.state.join("sessions/1/session.json"));
    assert!(stored.contains("kept") && !stored.contains("stand-in-0123456789"));
}

#[test]
fn text_comes_from_stdin_and_survives_a_rename() {
    let world = World::new();
    world.start("old", NOTE_TAKER);
    world.wait("old");
    world.ok(&["rename", "old", "new"]);
    assert_eq!(world.inbox()[0]["session"], "new");
    Ran::with_input(&mut world.command(&["send", "new", "-"]), b"\xef\xbb\xbf$(id) -x\r\n").ok();
    world.wait("new");
    assert_eq!(world.read(world.workspace("new").join("notes.txt")), "first\n$(id) -x\n");
}

#[test]
fn events_tell_the_story_of_a_session() {
    let world = World::new();
    let mut events =
        world.command(&["events"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(events.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    world.start("job", "echo 1 >one.txt");
    world.wait("job");
    world.ok(&["approve", "job"]);
    world.ok(&["rm", "job"]);
    world.ok(&["kill-server"]);
    let lines = String::from_utf8(events.wait_with_output().unwrap().stdout).unwrap();
    let mut story: Vec<String> = lines
        .lines()
        .map(|line| {
            serde_json::from_str::<Value>(line).unwrap()["type"].as_str().unwrap().to_owned()
        })
        .collect();
    story.dedup();
    assert_eq!(
        story,
        ["created", "state", "request_opened", "request_closed", "landed", "removed"]
    );
}

#[test]
fn the_notification_command_gets_redacted_text_in_its_environment() {
    let world = World::new();
    world.configure("[notifications]\ncommand = 'echo \"$AGENTMUX_TITLE: $AGENTMUX_BODY\" >>\"$HOME/alerts\"'\n");
    let message = base64::Engine::encode(
        &base64::prelude::BASE64_STANDARD,
        "$(id) sk-ant-api03-0123456789abcdefghijklmnop",
    );
    world.start(
        "asker",
        &format!(
            "printf '\\033]7501;state=blocked:kind=permission:msg={message}\\033\\\\'; read -r _"
        ),
    );
    assert_eq!(world.wait("asker"), "blocked");
    let alerts = eventually(|| {
        containing(
            std::fs::read_to_string(world.home.join("alerts")).unwrap_or_default(),
            "asker needs you",
        )
    });
    assert_contains(&alerts, "$(id)");
    for text in [alerts, world.ok(&["logs"])] {
        assert!(!text.contains("0123456789abcdef"), "{text}");
    }
}

#[test]
fn completions_offer_session_names() {
    let world = World::new();
    assert_contains(&world.ok(&["completions", "bash"]), "AGENTMUX_COMPLETE");
    world.start("fix-login", "true");
    let mut ask = world.command(&["--", "agentmux", "diff", "fi"]);
    assert_contains(&Ran::of(ask.env("AGENTMUX_COMPLETE", "fish")).ok(), "fix-login");
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let world = World::new();
    world.start("loud", "seq 100000");
    world.wait("loud");
    let ran =
        Ran::of(world.program("sh").args(["-c", "agentmux capture loud --history | head -c 1"]));
    assert_eq!((ran.stdout.len(), ran.stderr.as_str()), (1, ""));
}

#[test]
fn an_ordinary_terminal_is_unconfined_and_goes_when_it_exits() {
    let mut world = World::new();
    world.set("SSH_AUTH_SOCK", "/first/agent");
    world.ok(&["shell", "-d", "-n", "plain"]);
    assert_eq!(world.session("plain")["sandbox"], "none");
    world.set("SSH_AUTH_SOCK", "/second/agent");
    world.console(&["attach"], 100, 30).wait_for("unconfined");
    world.ok(&["send-keys", "plain", "readlink $SSH_AUTH_SOCK >agent.txt; exit", "Enter"]);
    eventually(|| world.json(&["ls"]).get(0).map_or(Ok(()), |left| Err(left.to_string())));
    assert_eq!(world.read("agent.txt"), "/second/agent\n");
}

#[test]
fn ls_keeps_its_columns_in_a_narrow_terminal_and_warns_beside_a_review() {
    let world = World::new();
    for name in ["fix-login-bug", "add-search"] {
        world.start(name, "echo $AGENTMUX_SESSION >shared; cat");
        eventually(|| containing(world.ok(&["diff", name]), "shared"));
        world.ok(&["stop", name]);
    }
    let wide =
        eventually(|| containing(world.ok(&["ls"]), "-0)  ! add-search also changes shared"));
    assert_contains(&wide, "stopped  command  agentmux/fix-login-bug");
    let narrow =
        world.console(&["ls"], 50, 20).wait_for("add-search     stopped  command  +1 -0\n");
    assert_contains(&narrow, "\nfix-login-bug  stopped  command  +1 -0\n  review ");
}

#[test]
fn doctor_warns_when_nothing_could_land_for_lack_of_an_identity() {
    let world = World::new();
    let status = || {
        let all: Vec<Value> =
            serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
        all.into_iter().find(|finding| finding["name"] == "git identity").unwrap()["status"].clone()
    };
    assert_eq!(status(), "ok");
    world.write(world.home.join(".gitconfig"), "[user]\n\tuseConfigOnly = true\n");
    assert_eq!(status(), "warning");
}

#[test]
fn gc_all_leaves_no_folder_of_ours_in_a_home_that_had_none() {
    let mut world = World::new();
    world.env.remove("AGENTMUX_HOME");
    world.start("job", "true");
    world.ok(&["rm", "job"]);
    assert_contains(&world.run(&["gc", "--all", "--yes"]).stderr, "nothing is left");
    assert_eq!(
        Ran::of(world.program("find").arg(&world.home).args(["-name", "agentmux"])).ok(),
        ""
    );
}
