//! Files that people write, as they really save them, and when they are too large or too deep.

use crate::support::{Ran, World, assert_contains, containing, eventually};

/// Each kind of file, by its path from the state folder or the checkout, and a command that reads it.
fn readers(world: &World) -> [(String, &'static [&'static str]); 5] {
    let own = |path: &str| world.state.join(path).display().to_string();
    [
        (own("profiles/mine.toml"), &["new", "-d", "-p", "mine"]),
        (own("workflows/mine.yaml"), &["workflow", "check", "mine"]),
        (".agentmux/config.toml".to_owned(), &["config", "check"]),
        (own("themes/mine.toml"), &["config", "check"]),
        (own("config.toml"), &["config", "check"]),
    ]
}

/// Every kind of file is refused with a short message that names it.
#[track_caller]
fn assert_refused(toml: &str, yaml: &str, cause: &str) {
    let write = |world: &World, path: &str| {
        world.write(path, if path.ends_with(".yaml") { yaml } else { toml });
    };
    assert_refused_when(write, cause);
}

#[track_caller]
fn assert_refused_when(make: impl Fn(&World, &str), cause: &str) {
    let world = World::new();
    for (path, command) in readers(&world) {
        if path.contains("themes/") {
            world.configure("theme = 'mine'\n");
        }
        make(&world, &path);
        let Ran { code, stdout, stderr } = world.run(command);
        let message = stdout + &stderr;
        assert!(code == 1 && message.len() < 2000, "{path}: {code}: {} bytes", message.len());
        assert_contains(&message, &path);
        assert_contains(&message, cause);
        std::fs::remove_file(world.repo.join(path)).unwrap();
    }
}

#[test]
fn line_endings_do_not_reach_a_command_of_several_lines() {
    for ending in ["\r\n", "\r"] {
        let world = World::new();
        let clean = "\u{feff}setup = '''\ntouch one\ntouch two\n'''\n";
        world.write(".agentmux/config.toml", &clean.replace('\n', ending));
        world.start("job", "true");
        world.wait("job");
        assert_eq!(world.exec("job", "ls").ok(), "README.md\none\ntwo\n");
    }
}

#[test]
fn a_no_break_space_is_pointed_out() {
    assert_refused("a\u{a0}= 1\n", "name:\u{a0}a\nversion: 1\n", "line 1 has a no-break space");
}

#[test]
fn a_file_over_the_size_limit_is_refused() {
    let comments = "# padding\n".repeat(110_000);
    assert_refused(&comments, &comments, "larger than the limit of 1048576 bytes");
}

#[test]
fn a_pipe_or_a_device_is_refused() {
    for make in ["mkfifo", "ln -s /dev/zero"] {
        let script = format!(r#"mkdir -p "$(dirname "$0")"; rm -f "$0"; {make} "$0""#);
        let plant = |world: &World, path: &str| {
            Ran::of(world.program("sh").args(["-ec", &script, path])).ok();
        };
        assert_refused_when(plant, "not a regular file");
    }
}

#[test]
fn a_pipe_in_place_of_a_projects_file_does_not_hold_up_a_session() {
    let mut world = World::new();
    // Without namespaces, lock files are read in order to seed the caches.
    world.set("AGENTMUX_NAMESPACES", "0");
    let script = "mkdir -p ~/.npm/_cacache ~/.cargo/registry
        mkfifo package.json package-lock.json Cargo.lock pyproject.toml";
    Ran::of(world.program("sh").args(["-ec", script])).ok();
    world.start("job", "true");
}

#[test]
fn deep_nesting_is_refused_without_overflowing_the_stack() {
    for (open, yaml_open) in [("[", "["), ("{a=", "{a: "), ("[\n", "- ")] {
        let (toml, yaml) = (open.repeat(200_000), yaml_open.repeat(200_000));
        assert_refused(&format!("a = {toml}"), &yaml, "");
    }
    let dotted = "a.".repeat(200_000);
    assert_refused(&format!("{dotted}a = 1"), &"? ".repeat(200_000), "");
    assert_refused(&format!("[{dotted}a]"), &"&a [".repeat(200_000), "");
}

#[test]
fn dotted_keys_in_nested_tables_leave_the_server_running() {
    let world = World::new();
    world.ok(&["ls"]);
    let server = world.server_pid();
    let level = format!("{{{}a=", "a.".repeat(77));
    let deep = format!("test = {}1{}\n", level.repeat(78), "}".repeat(78));
    for (ending, cause) in [("", "nested more than 80 levels"), ("=\n", "config.toml:2")] {
        world.write(".agentmux/config.toml", &format!("{deep}{ending}"));
        assert_contains(&world.fails(&["new", "-d", "--", "true"]), cause);
    }
    assert_eq!(world.server_pid(), server);
}

#[test]
fn a_deep_login_file_in_a_session_is_replaced_with_the_users() {
    let world = World::new();
    world.write(world.home.join("login.json"), r#"{"token": "mine"}"#);
    let profile = "program = 'cat'\nlogin = { from = '~/login.json', to = 'login.json' }";
    world.write(world.state.join("profiles/mine.toml"), profile);
    world.ok(&["new", "-d", "-n", "job", "-p", "mine"]);
    let server = world.server_pid();
    for depth in [511, 100_000] {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
        let write = ["exec", "job", "--", "sh", "-c", "cat >~/new; mv ~/new ~/login.json"];
        Ran::with_input(&mut world.command(&write), deep.as_bytes()).ok();
        eventually(|| containing(world.exec("job", "head -c 99 ~/login.json").stdout, "mine"));
    }
    assert_eq!(world.server_pid(), server);
}

#[test]
fn deep_json_from_an_agent_leaves_the_server_running() {
    let world = World::new();
    world.start("job", "read -r _");
    let server = world.server_pid();
    let hook = ["exec", "job", "--", "agentmux", "agent", "hook", "Stop"];
    let ran = Ran::with_input(&mut world.command(&hook), "{\"a\":[".repeat(100_000).as_bytes());
    assert!(ran.code < 2, "{ran:?}");
    assert_eq!((world.server_pid(), &world.session("job")["state"]), (server, &"working".into()));
}
