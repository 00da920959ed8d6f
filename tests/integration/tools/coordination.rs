//! Tools that reach a person.

use serde_json::{Value, json};

use super::client::Mcp;
use crate::support::{World, assert_contains, eventually};

/// Asks, and gives the call's id and the request.
fn ask(world: &World, mcp: &mut Mcp, question: &str) -> (u64, Value) {
    let call = json!({ "name": "ask", "arguments": { "question": question } });
    let id = mcp.begin("tools/call", call);
    (id, eventually(|| world.inbox().pop().ok_or("no question".to_owned())))
}

#[test]
fn a_question_stays_text_and_other_calls_go_on_while_it_is_open() {
    let world = World::new();
    world.start("job", "cat");
    let mut mcp = Mcp::of(&world, "job");
    for question in ["--help", "-", "--"] {
        let (id, request) = ask(&world, &mut mcp, question);
        assert_eq!(request["detail"], question);
        let offered = mcp.tools();
        let has = |name: &str| offered.iter().any(|tool| tool == name);
        assert_eq!(["ask", "push", "report", "verdict"].map(has), [true, true, false, false]);
        world.ok(&["send", "job", "teal"]);
        assert_eq!(mcp.response(id)["result"]["content"][0]["text"], "teal");
    }
}

#[test]
fn the_answer_to_a_cancelled_question_comes_as_a_prompt() {
    let world = World::new();
    world.start("job", "while read -r line; do echo \"prompt: $line\"; done");
    let mut mcp = Mcp::of(&world, "job");
    let (id, _) = ask(&world, &mut mcp, "Which colour?");
    mcp.notify("notifications/cancelled", json!({ "requestId": id }));
    mcp.tools();
    world.ok(&["send", "job", "teal"]);
    world.wait_for_screen("job", "prompt: teal");
}

#[test]
fn an_open_question_does_not_keep_the_server_after_its_input_has_ended() {
    let world = World::new();
    world.start("job", "while read -r line; do echo \"prompt: $line\"; done");
    let mut mcp = Mcp::of(&world, "job");
    ask(&world, &mut mcp, "Which colour?");
    assert_contains(&Value::from(mcp.hang_up()).to_string(), "No answer yet");
    world.ok(&["send", "job", "teal"]);
    world.wait_for_screen("job", "prompt: teal");
}
