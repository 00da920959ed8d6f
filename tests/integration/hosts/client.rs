//! Several hosts in one full-screen client.

use super::{DOWN, ECHO, Machine, WORKFLOW, go_to, user_of, wait_gone};
use crate::support::{assert_contains, containing, eventually};

#[test]
fn attaching_is_local_and_takes_one_connection() {
    let mut far = Machine::new("box");
    far.world.set("KEY", "far-secret");
    let mut near = user_of(&[&far]);
    near.set("KEY", "near-secret");
    near.configure(&format!("keys.prefix = 'C-a'\n{}", far.entry()));
    let mut console =
        near.console(&["-H", "box", "new", "-n", "job", "--", "sh", "-c", ECHO], 120, 30);
    assert_contains(&console.wait_for("ready"), "box:job");
    console.send("hello\r");
    console.wait_for("got 1 hello");

    console.send("\x01C");
    console.wait_for("unconfined");
    console.send("echo \"${KEY%-secret} in $PWD\"\r");
    console.wait_for(&format!("far in {}", far.repo.display()));
    console.send("\x01l\x01d");
    assert_eq!(console.exit_code(), Some(0));
    console.wait_for("return with: agentmux -H box attach job");

    assert_eq!(far.read(far.home.join("dials")), "\n");
    let traffic = far.traffic("up") + &far.traffic("down");
    for secret in ["near-secret", "far-secret", &far.read(far.state.join("control/token"))] {
        assert!(!traffic.contains(secret), "{secret} crossed the link");
    }
    assert_eq!(near.server_pid(), None);
}

#[test]
fn keys_and_approvals_go_to_the_host_that_is_shown() {
    let (one, two) = (Machine::new("one"), Machine::new("two"));
    let near = user_of(&[&one, &two]);
    // Sessions, panes and requests have the same numbers on all three.
    for (world, name) in [(&near, "near"), (&one, "one"), (&two, "two")] {
        world.start("job", &format!("echo I am {name}; {ECHO}"));
        world.start("edit", &format!("echo by {name} >new.txt"));
        world.wait("edit");
    }
    let console = near.console(&["attach", "job"], 140, 30);
    let screen = console.wait_for("3 need you");
    assert!(screen.contains("one:shop") && screen.contains("two:shop"), "{screen}");
    console.prefixed("e");
    for text in ["I am near", "I am one", "I am two"] {
        console.wait_for(text);
    }
    console.send("q");

    go_to(&console, "one:job");
    console.send("hello\r");
    console.wait_for("got 1 hello");
    assert!([&near, &*two].iter().all(|world| !world.ok(&["capture", "job"]).contains("hello")));

    console.prefixed("ijj");
    console.wait_for("review #1 · two:edit");
    console.send("a");
    console.wait_for("two:edit on main");
    console.wait_for("by two");
    eventually(|| {
        console.send("\r");
        containing(two.git(&["ls-files"]), "new.txt")
    });
    // The files land before the request closes.
    eventually(|| {
        let open = [&near, &*one, &*two]
            .map(|world| world.json(&["inbox", "--local"]).as_array().unwrap().len());
        (open == [1, 1, 0]).then_some(()).ok_or(format!("{open:?}"))
    });
}

#[test]
fn sessions_and_runs_start_on_the_host_that_is_chosen() {
    let far = Machine::new("box");
    far.write(
        far.state.join("profiles/far-only.toml"),
        &format!("program = 'sh'\n[[launch]]\nargs = ['-c', '{ECHO}']\n"),
    );
    far.configure("profile = 'far-only'");
    far.commit(".agentmux/workflows/feature.yaml", WORKFLOW);
    let near = user_of(&[&far]);
    let console = near.console(&[], 120, 30);
    console.wait_for("box · connected");
    console.send("\r\x12");
    console.wait_for("repository box:~/shop");
    console.wait_for("profile    far-only");
    console.send("\r");
    console.wait_for("ready");

    // This machine's repository has no session yet, so it is still offered first.
    console.prefixed("F\x12");
    console.wait_for("repository box:~/shop");
    console.send("the task\r");
    console.wait_for("box:task");
    assert_eq!(far.json(&["ls"]).as_array().unwrap().len(), 2);
    assert_eq!(near.ok(&["ls", "--local", "--json"]), "[]\n");
}

#[test]
fn the_list_of_hosts_is_followed_and_a_stopped_server_stays_stopped() {
    let far = Machine::new("box");
    let near = user_of(&[]);
    near.start("here", ECHO);
    far.start("job", ECHO);
    let console = near.console(&[], 120, 30);
    console.wait_for("ready");
    near.configure(&far.entry());
    console.wait_for("box:shop");
    go_to(&console, "box:job");

    far.ok(&["kill-server"]);
    assert_contains(&console.wait_for("box: no server is running"), DOWN);
    assert_eq!(far.server_pid(), None);
    console.prefixed("H\r");
    wait_gone(&console, DOWN);
    assert!(far.server_pid().is_some());

    near.configure("");
    wait_gone(&console, "box:");
    console.send("hello\r");
    console.wait_for("got 1 hello");
}

#[test]
fn a_read_only_client_stays_so_on_another_host() {
    let far = Machine::new("box");
    let near = user_of(&[&far]);
    near.start("here", ECHO);
    far.start("job", ECHO);
    let console = near.console(&["attach", "box:job", "--read-only"], 120, 30);
    assert_contains(&console.wait_for("box:job"), "here");
    console.send("x");
    console.wait_for("this client is read-only");
    assert_contains(&far.traffic("up"), r#""read_only":true"#);
}
