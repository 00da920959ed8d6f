//! Mistakes get a clear error, and leave nothing half-made.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Ran, World, assert_contains};

#[track_caller]
fn assert_refused(world: &World, ran: Ran, code: i32, cause: &str) {
    assert_eq!(ran.code, code, "{ran:?}");
    assert_contains(&ran.stderr, cause);
    assert_eq!(world.json(&["ls"]), serde_json::json!([]));
    assert_eq!(world.json(&["ls", "--archived"]), serde_json::json!([]));
    assert_eq!(fs::read_dir(world.state.join("sessions")).unwrap().count(), 0);
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn new_refuses_what_cannot_work() {
    let world = World::new();
    let outside = Ran::of(world.command(&["new", "-d", "--", "true"]).current_dir(&world.home));
    assert_refused(&world, outside, 1, "git repository");
    for (arguments, code, cause) in [
        (&["--name=--mirror", "--", "true"][..], 2, "not a valid session name"),
        (&["-n", "../up", "--", "true"], 2, "not a valid session name"),
        (&["--base", "nowhere", "--", "true"], 1, "nowhere"),
        (&["-p", "clade"], 1, "did you mean `claude`?"),
        (&["-e", "NOT_SET", "--", "true"], 2, "NOT_SET is not set"),
        (&["--size", "0x0", "--", "true"], 2, "COLSxROWS"),
        (&["--", "no-such-program"], 1, "no-such-program"),
    ] {
        assert_refused(&world, world.run(&[&["new", "-d"], arguments].concat()), code, cause);
    }
}

#[test]
fn with_no_harness_new_says_how_to_get_one() {
    let world = World::new();
    symlink(which::which("git").unwrap(), world.bin.join("git")).unwrap();
    let ran = Ran::of(world.command(&["new", "-d", "fix it"]).env("PATH", &world.bin));
    assert_refused(&world, ran, 1, "npm install");
}

#[test]
fn a_name_belongs_to_one_session() {
    let world = World::new();
    world.start("fix-a", "true");
    world.start("fix-b", "true");
    assert_contains(&world.fails(&["new", "-d", "-n", "fix-a", "--", "true"]), "already exists");
    assert_contains(&world.fails(&["rename", "fix-b", "fix-a"]), "already exists");
    assert_contains(&world.fails(&["capture", "fix"]), "could be fix-a, fix-b");
    assert_contains(&world.fails(&["rm", "fix-a", "fxi-b"]), "did you mean fix-b?");
    assert_eq!(fs::read_dir(world.state.join("sessions")).unwrap().count(), 2);

    let names = [(); 2].map(|()| world.ok(&["new", "-d", "Fix the login bug", "--", "true"]));
    assert_eq!(names, ["fix-login-bug\n", "fix-login-bug-2\n"]);
}

#[test]
fn a_mistake_in_the_configuration_never_falls_back_to_the_defaults() {
    let world = World::new();
    world.configure("[sandbox.grant]\nnetwrok = \"none\"\n");
    let ran = world.run(&["new", "-d", "--", "true"]);
    assert_contains(&ran.stderr, "did you mean `network`?");
    assert_refused(&world, ran, 1, "config.toml:2");
    assert_contains(&world.fails(&["config", "check"]), "config.toml:2");

    world.configure("autonomy = \"autonomous\"\n");
    world.start("good", "true");
    world.configure("autonomy = \n");
    assert_contains(
        &world.run(&["new", "-d", "-n", "kept", "--", "true"]).stderr,
        "last good configuration",
    );
    assert_eq!(world.session("kept")["autonomy"], "autonomous");
}

#[test]
fn a_repository_cannot_widen_its_sandbox() {
    let world = World::new();
    world.write(".agentmux/config.toml", "test = 'true'\n[sandbox.grant]\nread = ['~']\n");
    assert_refused(&world, world.run(&["new", "-d", "--", "true"]), 1, "your own configuration");
}

#[test]
fn a_state_folder_that_cannot_be_written_is_named() {
    let mut world = World::of_ordinary_user();
    world.set("AGENTMUX_HOME", "/usr/agentmux-state");
    assert_contains(&world.fails(&["ls"]), "cannot create /usr/agentmux-state");
}

#[test]
fn an_uncommitted_program_is_refused_with_the_flag_that_brings_it() {
    let world = World::new();
    std::os::unix::fs::symlink("/bin/sh", world.repo.join("agent")).unwrap();
    assert_contains(&world.fails(&["new", "-d", "--", "./agent"]), "--carry");
    world.ok(&["new", "-d", "--carry", "--", "./agent"]);
}
