//! Reviewing, landing and undoing, through the real binary.

mod checks;
mod crash;
mod land;
mod live;
mod planted;
mod signing;
mod undo;

use crate::support::{Ran, World};

/// An agent that runs each prompt as a shell command, in a turn of its own.
pub const OBEDIENT: &str = r#"
    report() { printf '\033]7501;state=%s\033\\' "$1"; }
    report idle
    while read -r prompt; do report working; eval "$prompt"; report done; done
"#;

/// Has an [`OBEDIENT`] agent do something, and waits for the end of that turn.
#[track_caller]
pub fn turn(world: &World, name: &str, script: &str) {
    world.ok(&["send", name, script]);
    world.wait(name);
}

/// Starts a session whose agent runs a script and exits, and waits for its review.
#[track_caller]
pub fn finished(world: &World, name: &str, script: &str) {
    world.start(name, script);
    world.wait(name);
    assert_eq!(world.session(name)["exit_code"], 0, "{}", world.ok(&["capture", name]));
}

/// Runs a script as the user, in their checkout.
#[track_caller]
pub fn sh(world: &World, script: &str) -> String {
    Ran::of(world.program("sh").args(["-ec", script])).ok()
}

/// Has a script run before each git, with git's arguments.
fn wrap_git(world: &World, script: &str) {
    let (wrapper, git) = (world.bin.join("git"), which::which("git").unwrap());
    world.write(&wrapper, &format!("#!/bin/sh\n{script}\nexec '{}' \"$@\"", git.display()));
    Ran::of(world.program("chmod").arg("+x").arg(wrapper)).ok();
}

/// A world whose git can define hooks in its configuration.
fn with_new_git() -> World {
    let mut world = World::new();
    let new_git = std::env::var("AGENTMUX_TEST_NEW_GIT").unwrap();
    world.set("PATH", format!("{new_git}:{}", world.env["PATH"]));
    world
}

fn subjects(world: &World) -> Vec<String> {
    world.git(&["log", "--format=%s"]).lines().map(str::to_owned).collect()
}

fn warnings(world: &World, name: &str) -> Vec<String> {
    serde_json::from_value(world.session(name)["warnings"].clone()).unwrap()
}

fn set_test_command(world: &World, command: &str) {
    world.commit(".agentmux/config.toml", &format!("test = '''{command}'''\n"));
}
