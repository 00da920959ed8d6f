//! Who needs you, and talking to an agent.

use super::*;
use crate::support::{assert_contains, containing, eventually};

/// An agent that asks a question for each line which it reads.
const ASKER: &str = r#"echo ready; while read -r question; do echo "answer: $(agentmux agent ask "$question")"; done"#;

fn asked(world: &World, name: &str, question: &str) {
    world.ok(&["send-keys", name, question, "Enter"]);
}

#[test]
fn an_unseen_agent_raises_an_alert_and_its_question_is_answered_from_the_inbox() {
    let world = World::new();
    world.start("one", SHOW_INPUT);
    world.start("two", ASKER);
    let console = attach(&world, "one", "ready");
    asked(&world, "two", "Which database?");
    assert_contains(&console.wait_for("1 needs you: ^b i"), "asks");
    wait_for_bytes(&console, "\x1b]9;two");
    wait_for_bytes(&console, "\x07\x07");

    console.prefixed("i");
    console.wait_for("Which database?");
    console.send("a");
    console.wait_for("Enter answer");
    console.send("SQLite\r");
    console.wait_for("Nobody needs you");
    world.wait_for_screen("two", "answer: SQLite");
}

#[test]
fn a_request_that_goes_does_not_pass_the_selection_to_its_neighbour() {
    let world = World::new();
    for name in ["one", "two"] {
        world.start(name, ASKER);
        asked(&world, name, &format!("May {name} go on?"));
        world.ok(&["wait", name, "--for", "blocked"]);
    }
    let console = attach(&world, "two", "2 need you");
    console.prefixed(" ");
    console.wait_for("agentmux/one");
    console.prefixed("i");
    console.wait_for("2 open");
    world.ok(&["approve", "one", "-m", "elsewhere"]);
    console.wait_for("no longer open");
    console.send("a");
    console.wait_for("This request is no longer open");
    console.send("yes\r!");
    console.wait_for("yes!");
    assert_eq!(world.inbox().len(), 1);
}

#[test]
fn a_prompt_is_sent_and_an_agent_is_stopped_and_resumed() {
    let world = World::new();
    let idle = "printf '\\033]7501;state=idle\\033\\134'";
    world.start("one", &format!("echo run >>$HOME/runs; echo run $(wc -l <$HOME/runs); {idle}; read -r line; echo \"got $line\"; cat"));
    let console = attach(&world, "one", "run 1");
    console.prefixed("mcarry on\r");
    console.wait_for("got carry on");
    console.prefixed("Ky");
    console.wait_for("· exited");
    console.prefixed("R");
    console.wait_for("run 2");
}

#[test]
fn the_transcript_shows_the_conversation_and_is_searched() {
    let world = World::new();
    world.commit("recorded", include_str!("../../fixtures/harnesses/transcripts/pi.session.jsonl"));
    let profile = r#"
        program = "sh"
        transcript = { format = "pi", folder = "talks" }
        [[launch]]
        args = ["-c", "mkdir ~/talks; cp recorded ~/talks/1_$0.jsonl; echo ready; cat", "{{conversation}}"]"#;
    world.write(world.state.join("profiles/talker.toml"), profile);
    world.ok(&["new", "-d", "-n", "one", "-p", "talker"]);
    let console = attach(&world, "one", "ready");
    console.prefixed("t");
    let screen = console.wait_for("› Write hello.txt and commit it");
    assert_contains(&screen, "▸ bash  echo hello");
    assert_contains(&screen, "● Done: the scripted turn is complete.");
    console.send("/unsaid\r");
    console.wait_for("not found");
}

#[test]
fn a_permission_is_approved_from_the_pane() {
    let world = World::new();
    let script = r#"printf '\033]7501;state=%s\033\134' working blocked:kind=permission
        echo 'Run it?'; read -r reply; printf '\033]7501;state=working\033\134'; echo "got $reply"; cat"#;
    world.start("one", script);
    let console = attach(&world, "one", "^b a approve");
    console.prefixed("a");
    assert_contains(&console.wait_for("Enter approves what is shown"), "permission #1");
    console.send("\r");
    console.wait_for("got y");
}

#[test]
fn a_warning_shows_beside_its_review_and_is_cut_to_fit_the_status_line() {
    let world = World::new();
    for name in ["one", "two"] {
        world.start(name, &format!("echo {name} >a-file-with-a-name-that-is-rather-long"));
        world.wait(name);
    }
    let console = attach(&world, "one", "two also changes a-file");
    console.prefixed("i");
    console.wait_for("! two also changes a-file-with-a-name-that-is-rather-long");
}

#[test]
fn figures_and_warnings_catch_up_with_what_no_client_saw() {
    let world = World::new();
    world.start("one", "echo one >shared");
    world.wait("one");
    world.ok(&["server", "restart"]);
    world.start("two", "seq 7 >shared; echo written; read -r _; seq 9 >shared; exec cat");
    eventually(|| containing(world.ok(&["capture", "two"]), "written"));
    let console = attach(&world, "two", "one also changes shared");
    console.wait_for("+7");
    world.ok(&["send-keys", "two", "Enter"]);
    console.wait_for("+9");
}

#[test]
fn a_long_transcript_is_searched_across_rows() {
    let world = World::new();
    let profile = "program = 'cat'\ntranscript = { format = 'claude', folder = 'chats' }";
    world.write(world.state.join("profiles/long.toml"), profile);
    world.ok(&["new", "-d", "-n", "one", "-p", "long"]);
    let text = format!("{} ends $n here", "x".repeat(110));
    let message = format!(r#"{{"id":"$n","content":"{text}","usage":{{"output_tokens":9}}}}"#);
    let record = format!(r#"{{"type":"assistant","message":{message}}}"#).replace('"', "\\\"");
    let script = format!("for n in $(seq 2100); do echo \"{record}\"; done");
    world.exec("one", &format!("mkdir ~/chats; {script} >>~/chats/chat.jsonl")).ok();
    let console = attach(&world, "one", "one · long");
    console.prefixed("t");
    console.wait_for("2100 here");
    console.send("/ends 1500 here\r");
    console.wait_for("1501 here");
}
