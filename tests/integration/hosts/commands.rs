//! `-H`, `HOST:NAME` and the listings.

use std::process::Stdio;

use nix::sys::signal::Signal;

use super::{ECHO, Machine, WORKFLOW, user_of};
use crate::support::{Ran, assert_contains, eventually, processes_with, signal};

#[test]
fn a_command_has_the_far_folder_files_and_environment() {
    let mut far = Machine::new("box");
    far.world.set("KEY", "far-secret");
    far.commit("only-there.txt", "there\n");
    let mut near = user_of(&[&far]);
    near.set("KEY", "near-secret");

    let script = "cat only-there.txt; echo $KEY >key.txt";
    let name =
        near.ok(&["-H", "box", "new", "-d", "-n", "job", "-e", "KEY", "--", "sh", "-c", script]);
    assert_eq!(name, "job\n");
    assert_eq!(near.ok(&["wait", "job", "-H", "box"]), "exited\n");
    far.wait_for_screen("job", "there");
    assert_eq!(far.read(far.workspace("job").join("key.txt")), "far-secret\n");
    near.ok(&["-H", "box", "approve", "job"]);
    assert_eq!(far.read("key.txt"), "far-secret\n");

    assert_contains(
        &near.run(&["-H", "box", "config", "check"]).stderr,
        far.state.to_str().unwrap(),
    );
    assert_eq!(near.json(&["-H", "box", "server", "status"])["pid"], far.server_pid().unwrap());
    near.ok(&["-H", "box", "memory", "add", "the tests need a database"]);
    assert_contains(&far.ok(&["memory", "list"]), "the tests need a database");
    assert_eq!(near.ok(&["-H", "box", "--version"]), far.ok(&["--version"]));
    near.ok(&["-H", "box", "kill-server"]);
    assert_eq!((far.server_pid(), near.server_pid()), (None, None));
    assert!(!far.traffic("up").contains("near-secret"));
    assert!(!far.traffic("down").contains("far-secret"));
}

#[test]
fn arguments_input_output_and_status_pass_unchanged() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    far.start("job", ECHO);
    let words = ["", "a b", "$(touch x) `y` 'z' \"q\" \\ ; * ~", "line\nbreak", "é\x1b]0;", "-H"];
    let printed =
        near.ok(&[&["-H", "box", "exec", "job", "--", "printf", "[%s]"], &words[..]].concat());
    assert_eq!(printed, words.map(|word| format!("[{word}]")).concat());

    let input = "0123456789abcde\n".repeat(1 << 20);
    let mut copy =
        near.command(&["exec", "box:job", "--", "sh", "-c", "cat; echo oops >&2; exit 255"]);
    let ran = Ran::with_input(&mut copy, input.as_bytes());
    assert_eq!((ran.code, ran.stderr.as_str(), ran.stdout == input), (255, "oops\n", true));

    Ran::with_input(&mut near.command(&["-H", "box", "send", "job", "-"]), b"from stdin\n").ok();
    far.wait_for_screen("job", "got 1 from stdin");
    assert_eq!(near.run(&["-H", "box", "wait", "job", "--timeout", "0.01"]).code, 124);
}

#[test]
fn a_folder_can_be_named_and_a_wrong_one_says_how() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    let new = |host: &str| near.run(&["-H", host, "new", "-d", "--", "true"]).stderr;
    assert_contains(
        &new("box:nowhere"),
        &format!("box: there is no folder {}/nowhere", far.home.display()),
    );
    assert_contains(&new("box:"), "-H HOST:FOLDER");
    assert_contains(&new("box:~"), "agentmux -H 'box:~' new --init DIR");

    near.ok(&["-H", "box:~", "new", "-d", "--init", "my 'new' one", "--", "true"]);
    near.ok(&["-H", "box:my 'new' one", "shell", "-d", "-n", "there"]);
    assert_eq!(far.workspace("there"), far.home.join("my 'new' one"));
}

#[test]
fn a_workflow_runs_there() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    far.commit("flow.yaml", WORKFLOW);
    near.ok(&["run", "-H", "box", "-d", "-n", "flow", "./flow.yaml", "a task"]);
    far.wait("flow");
    assert_contains(&near.ok(&["diff", "box:flow"]), "+done");
}

#[test]
fn a_far_run_names_its_request_with_its_host() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    far.commit(
        "flow.yaml",
        "version: 1\nname: ask\nworkflow: [{ step: a, gate: { type: approval } }]",
    );
    far.ok(&["run", "-d", "-n", "flow", "./flow.yaml", "a task"]);
    far.wait("flow");
    let run = &near.json(&["ls"])[0]["run"];
    assert_eq!([&run["name"], &run["pauses"][0]["request"]], ["box:flow", "box:1"]);
}

#[test]
fn what_is_listed_can_only_be_used_on_its_own_host() {
    let (one, two) = (Machine::new("one"), Machine::new("two"));
    let near = user_of(&[&one, &two]);
    for world in [&near, &one, &two] {
        world.start("job", "echo new >new.txt");
        world.wait("job");
    }
    // A host's own list is not followed.
    one.configure(&two.entry());
    let column = |command: &[&str], field: &str| -> Vec<String> {
        near.json(command).as_array().unwrap().iter().map(|row| row[field].to_string()).collect()
    };
    assert_eq!(column(&["ls"], "name"), [r#""job""#, r#""one:job""#, r#""two:job""#]);
    assert_eq!(column(&["ls"], "host"), ["null", r#""one""#, r#""two""#]);
    assert_eq!(column(&["inbox"], "id"), ["1", r#""one:1""#, r#""two:1""#]);
    assert_eq!(column(&["ls", "--local"], "name"), column(&["-H", "one", "ls"], "name"));
    assert_contains(&near.ok(&["ls"]), "review two:1");

    near.ok(&["approve", "two:1"]);
    assert_eq!(
        [&near, &*one, &*two].map(|world| world.repo.join("new.txt").exists()),
        [false, false, true]
    );
    assert_contains(&near.fails(&["approve", "two:1"]), "agentmux -H two inbox");
    assert_contains(&near.fails(&["rm", "one:job", "job"]), "job is not on one");
    assert_contains(&near.fails(&["-H", "two", "rm", "one:job"]), "one:job is not on two");
    assert_contains(&near.fails(&["diff", "three:job"]), "no host named \"three\" is listed");
    assert_eq!(column(&["ls"], "name").len(), 3);
}

#[test]
fn questions_are_asked_at_this_terminal_which_takes_no_orders() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    far.start("job", "echo new >new.txt");
    far.wait("job");
    let mut console = near.console(&["-H", "box", "approve", "job"], 100, 30);
    console.wait_for("Approve this review of job?");
    console.send("y\r");
    console.wait_for("Archive the session?");
    console.send("\x03");
    assert_eq!(console.exit_code(), Some(130));
    assert_eq!(far.read("new.txt"), "new\n");

    let script = r"printf '\033]52;c;?\007\033[31mred\033[21t'";
    let mut console = near.console(&["exec", "box:job", "--", "sh", "-c", script], 100, 30);
    assert_eq!(console.exit_code(), Some(0));
    assert_eq!(String::from_utf8_lossy(&console.shown().raw), "\x1b[31mred");
}

#[test]
fn the_far_editor_gets_a_terminal_that_follows_this_one() {
    let mut far = Machine::new("box");
    let editor =
        "trap 'stty size' WINCH; stty size; until read -r line; do :; done; echo \"$line\" >\"$1\"";
    far.write(far.home.join("editor"), editor);
    far.world.set("EDITOR", "sh ~/editor");
    let near = user_of(&[&far]);
    let mut console = near.console(&["-H", "box", "config", "edit"], 100, 30);
    console.wait_for("30 100");
    console.resize(90, 20);
    console.wait_for("20 90");
    console.send("mouse = false\r");
    assert_eq!(console.exit_code(), Some(0));
    assert_eq!(far.read(far.state.join("config.toml")), "mouse = false\n");
}

#[test]
fn a_far_command_ends_with_the_one_that_stands_for_it() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    let name = format!("job-{}", std::process::id());
    far.start(&name, ECHO);
    let mut waiting =
        near.command(&["-H", "box", "wait", &name]).stdin(Stdio::null()).spawn().unwrap();
    let count = |wanted| {
        eventually(|| (processes_with(&name).len() == wanted).then_some(()).ok_or(name.clone()))
    };
    count(2);
    signal(waiting.id(), Signal::SIGKILL);
    waiting.wait().unwrap();
    count(0);
}

#[test]
fn tab_completes_the_sessions_of_the_host_on_the_line() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    far.start("far-job", ECHO);
    near.start("near-job", ECHO);
    let mut asking = near.command(&["--", "agentmux", "-H", "box", "attach", ""]);
    let offered = Ran::of(asking.env("AGENTMUX_COMPLETE", "fish")).ok();
    assert!(offered.contains("far-job") && !offered.contains("near-job"), "{offered}");
}
