//! Starting, finding, renaming and removing sessions.

use super::*;
use crate::support::assert_contains;

fn three() -> World {
    let world = World::new();
    for name in ["fix-login", "add-search", "bump-deps"] {
        world.start(name, &format!("echo 'screen of {name}'; cat"));
    }
    world
}

#[test]
fn every_way_of_switching_reaches_its_session() {
    let world = three();
    let console = attach(&world, "fix-login", "screen of fix-login");
    for (keys, name) in [
        ("n", "add-search"),
        ("3", "bump-deps"),
        ("l", "add-search"),
        ("p", "fix-login"),
        ("sbmp\r", "bump-deps"),
        (":next\r", "fix-login"),
    ] {
        console.prefixed(keys);
        console.wait_for(&format!("screen of {name}"));
    }
    console.prefixed("?\x1b\x023");
    console.wait_for("screen of bump-deps");
    click(&console, "add-search");
    console.wait_for("screen of add-search");
    wait_for_bytes(&console, "\x1b]2;add-search · agentmux\x07");
}

#[test]
fn the_overview_shows_every_agent_live() {
    let world = three();
    let console = attach(&world, "fix-login", "screen of fix-login");
    console.prefixed("e");
    console.wait_for("screen of add-search");
    world.ok(&["send-keys", "bump-deps", "-l", "news"]);
    console.wait_for("news");
    console.send("l\r");
    assert_contains(&wait_gone(&console, "screen of fix-login"), "screen of add-search");
}

#[test]
fn a_session_is_renamed_archived_and_restored() {
    let world = World::new();
    world.start("one", SHOW_INPUT);
    let console = attach(&world, "one", "ready");
    console.prefixed(",\x15a b\r");
    console.wait_for("not a valid session name");
    console.send("\x15two\r");
    console.wait_for("two · command");

    console.prefixed("&\r");
    console.prefixed("&");
    console.wait_for("archive two?");
    assert_eq!(world.session("two")["state"], "working");
    console.send("y");
    console.wait_for("No sessions yet");
    console.prefixed(":restore\r\r");
    console.wait_for("two · command");
}

#[test]
fn with_no_sessions_it_offers_to_start_one() {
    let world = World::new();
    world.write(
        world.state.join("profiles/echo.toml"),
        "program = \"sh\"\n[[launch]]\nargs = [\"-c\", 'echo asked to $0; cat', \"{{prompt}}\"]\n",
    );
    world.configure("profile = \"echo\"\n");
    let console = world.console(&[], 120, 30);
    console.wait_for("No sessions yet");
    console.send("\rfix the login bug\r");
    console.wait_for("asked to fix the login bug");
    assert_eq!(world.session("fix-login-bug")["profile"], "echo");
}

#[test]
fn a_prompt_that_cannot_start_is_kept_with_the_reason() {
    let world = World::new();
    let mut command = world.command(&[]);
    command.current_dir(&world.home);
    let console = Console::spawn(command, 120, 30);
    console.wait_for("No sessions yet");
    console.send("\ra long prompt\r");
    assert_contains(&console.wait_for("hint:"), "a long prompt");
    console.send(format!("{ESCAPE}s"));
    console.wait_for("· unconfined");
}

#[test]
fn repositories_of_one_name_get_headings_that_differ() {
    let world = World::new();
    world.start("one", SHOW_INPUT);
    world.ok(&["new", "-d", "-n", "two", "--init", "../fork/shop", "--", "cat"]);
    let screen = attach(&world, "one", "ready").wait_for(" fork/shop");
    assert!(screen.starts_with(" home/shop "), "{screen}");
}
