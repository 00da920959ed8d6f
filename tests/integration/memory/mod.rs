//! A repository's memory, through the real binary.

mod client;
mod commands;
mod embeddings;
mod instructions;
mod keeping;
mod trust;

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{World, assert_contains};

/// A harness that keeps its instructions in a file, and runs each prompt as a command.
const DOER: &str = r#"#!/bin/sh
report() { printf '\033]7501;state=%s\033\134' "$1"; }
note() { agentmux agent remember "$@"; }
work() { echo "$1" >>file && git add . && git commit -qm "$1"; }
printf %s "$TOLD" >~/told
report idle
while read -r line; do
    report working
    eval "$line"
    report done
done
"#;

const PROFILE: &str = r#"
program = "doer"
launch = [
  { when = ["instructions"], env.TOLD = "{{instructions}}" },
  { each_server = true, file = "{{home}}/servers.json", merge."{{name}}" = ["{{command}}", "{{args}}"] },
]
"#;

/// A world with the profile `doer`.
pub fn world() -> World {
    let world = World::new();
    world.write(world.bin.join("doer"), DOER);
    std::fs::set_permissions(world.bin.join("doer"), PermissionsExt::from_mode(0o755)).unwrap();
    world.write(world.state.join("profiles/doer.toml"), PROFILE);
    world
}

/// Starts a session, and waits for its first turn.
fn begin(world: &World, name: &str, prompt: &str) {
    world.ok(&["new", "-d", "-n", name, "-p", "doer", prompt]);
    world.wait(name);
}

fn turn(world: &World, name: &str, prompt: &str) {
    world.ok(&["send", name, prompt]);
    world.wait(name);
}

fn told(world: &World, name: &str) -> String {
    world.exec(name, "cat ~/told").ok()
}

fn recall(world: &World, name: &str, query: &str) -> String {
    world.ok(&["exec", name, "--", "agentmux", "agent", "recall", query])
}

fn texts(notes: &Value) -> Vec<String> {
    let text = |note: &Value| note["text"].as_str().unwrap().to_owned();
    notes.as_array().unwrap().iter().map(text).collect()
}

/// What other sessions can be given, in order of text.
pub fn approved(world: &World) -> Vec<String> {
    let mut found = texts(&world.json(&["memory", "search", "", "--limit", "100"]));
    found.sort();
    found
}

/// The only open request, which must be of this kind and show these notes.
#[track_caller]
pub fn request(world: &World, kind: &str, notes: &[&str]) -> String {
    let inbox = world.inbox();
    let [open] = &inbox[..] else { panic!("{inbox:#?}") };
    assert_eq!(open["kind"], kind, "{open}");
    assert_eq!(texts(&open["memory"]), notes);
    open["id"].to_string()
}
