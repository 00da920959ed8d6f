//! A repository's setup command, and the ports that sessions lease.

use crate::support::{World, assert_contains};

#[test]
fn setup_runs_confined_and_in_view_before_the_agent() {
    let world = World::new();
    let setup =
        format!("echo preparing; echo ready >prepared; touch {}/escaped", world.home.display());
    world.write(".agentmux/config.toml", &format!("setup = '{setup} || true'\n"));
    world.start("job", "echo found $(cat prepared)");
    world.wait("job");
    let history = world.ok(&["capture", "job", "--history"]);
    assert_contains(&history, "\npreparing\n");
    assert_contains(&history, "found ready");
    assert!(!world.home.join("escaped").exists());
}

#[test]
fn a_failed_setup_is_reported_and_the_agent_still_starts() {
    let world = World::new();
    world.write(".agentmux/config.toml", "setup = 'exit 5'\n");
    world.start("job", "echo started");
    world.wait("job");
    let session = world.session("job");
    assert_contains(session["warnings"][0].as_str().unwrap(), "setup exited with 5");
    assert_eq!(session["exit_code"], 0);
}

#[test]
fn twenty_sessions_started_at_once_get_ports_of_their_own() {
    let world = World::new();
    let names: Vec<String> = (0..20).map(|number| format!("web{number}")).collect();
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| world.start(name, "echo port $PORT."));
        }
    });
    let mut ports = std::collections::BTreeSet::new();
    for session in world.json(&["ls"]).as_array().unwrap() {
        world.wait_for_screen(
            session["name"].as_str().unwrap(),
            &format!("port {}.", session["port"]),
        );
        ports.insert(session["port"].as_u64().unwrap() / 10);
    }
    assert_eq!(ports.len(), 20);
}

#[test]
fn no_prompt_is_lost_between_the_setup_and_the_agent() {
    let world = World::new();
    world.commit(".agentmux/config.toml", "setup = 'read -r _'");
    for name in ["one", "two", "three", "four"] {
        world.start(name, "stty -echo; exec sed 's/.*/got &./'");
        let send = |number: u32| world.ok(&["send", name, &number.to_string()]);
        send(0);
        std::thread::scope(|scope| {
            scope.spawn(|| world.ok(&["send-keys", name, "Enter"]));
            for number in 1..8 {
                scope.spawn(move || send(number));
            }
        });
        (0..8).for_each(|number| _ = world.wait_for_screen(name, &format!("got {number}.")));
    }
}
