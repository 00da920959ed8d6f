//! Real OpenSSH, between network namespaces.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::network::{Laptop, PASSWORD};
use super::{DOWN, ECHO, go_to, wait_gone};
use crate::support::{Console, Ran, assert_contains, containing, eventually};

#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn a_partition_costs_one_host_and_delivers_nothing_late() {
    let laptop = Laptop::new();
    let servers =
        [("one", 1), ("two", 2), ("three", 3)].map(|(name, number)| laptop.server(name, number));
    let near = &laptop.world;
    near.configure("hosts.one.folder = 'shop'\nhosts.two.folder = 'shop'\nhosts.third = { ssh = 'three', folder = 'shop' }");
    for host in ["one", "two", "third"] {
        let script = format!("echo {host} from $FROM; {ECHO}");
        let new = ["-H", host, "new", "-d", "-n", "job", "-e", "FROM", "--", "sh", "-c", &script];
        assert_eq!(near.ok(&new), "job\n");
    }
    assert_eq!(near.json(&["ls"]).as_array().unwrap().len(), 3);
    let console = near.console(&[], 120, 30);
    for heading in ["one:shop", "two:shop", "third:shop"] {
        console.wait_for(heading);
    }
    go_to(&console, "two:job");
    console.wait_for("two from profile");
    console.send("before\r");
    console.wait_for("got 1 before");

    servers[1].partition();
    // These wait in the kernel, which goes on offering them after ssh has gone.
    console.send("in flight\r");
    assert_contains(&console.wait_for(DOWN), "stale");
    console.send("while stale\r");
    for host in ["one", "third"] {
        go_to(&console, &format!("{host}:job"));
        console.send(format!("to {host}\r"));
        console.wait_for(&format!("got 1 to {host}"));
    }
    eventually(|| {
        console.prefixed("H");
        let hosts = console.wait_for("type to filter");
        console.send("\x03");
        wait_gone(&console, "type to filter");
        containing(hosts, "offline")
    });

    servers[1].heal();
    wait_gone(&console, "stale");
    go_to(&console, "two:job");
    console.send("after\r");
    console.wait_for("got 2 after");
    // The old connection has been heard from again, and has ended.
    eventually(|| match servers[1].connections() {
        1 => Ok(()),
        count => Err(format!("{count} connections")),
    });
    assert!(!servers[1].world.ok(&["capture", "job"]).contains("got 3"));
}

#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn ssh_asks_on_the_way_in_and_never_over_the_client() {
    let laptop = Laptop::new();
    let server = laptop.stranger("box", 1);
    // The ssh that reaches a jump host is given none of the options of the one that starts it.
    laptop.append("ssh_config", "Host inner\nHostName 10.0.1.2\nProxyJump box\n");
    let new = ["-H", "inner:shop", "new", "-n", "job", "--", "sh", "-c", ECHO];
    let console = laptop.world.console(&new, 120, 30);
    console.wait_for("continue connecting");
    console.send("yes\r");
    for hop in 1..=2 {
        console.wait_until("a prompt", |shown| shown.text().matches("password:").count() == hop);
        console.send(format!("{PASSWORD}\r"));
    }
    console.wait_for("ready");
    console.send("hello\r");
    console.wait_for("got 1 hello");

    let drawn = console.shown().raw.len();
    server.world.ok(&["server", "restart"]);
    assert_contains(&console.wait_for("ssh cannot ask you from here"), "got 1 hello");
    assert!(!String::from_utf8_lossy(&console.shown().raw[drawn..]).contains("password:"));
}

#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn a_shared_connection_reconnects_without_a_password() {
    let laptop = Laptop::new();
    let (server, near) = (laptop.stranger("box", 1), &laptop.world);
    let sharing = format!(
        "ControlMaster auto\nControlPath {}/shared\nControlPersist 90\nStrictHostKeyChecking no\n",
        near.root.display()
    );
    laptop.append("ssh_config", &sharing);
    let console =
        near.console(&["-H", "box:shop", "new", "-n", "job", "--", "sh", "-c", ECHO], 120, 30);
    console.wait_for("password:");
    console.send(format!("{PASSWORD}\r"));
    console.wait_for("ready");

    server.world.ok(&["server", "restart"]);
    near.ok(&["-H", "box", "send", "job", "hello"]);
    console.wait_for("got 1 hello");
    drop(console);
    Ran::of(near.program("ssh").args(["-O", "exit", "box"])).ok();
}

#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn a_login_that_starts_no_agentmux_names_a_cure_that_works() {
    let laptop = Laptop::new();
    let (server, near) = (laptop.server("box", 1), &laptop.world);
    let (home, ls) = (&server.world.home, ["-H", "box", "ls"]);
    std::fs::rename(home.join(".cargo"), home.join("elsewhere")).unwrap();
    assert_contains(&near.fails(&ls), "agentmux was not found on box");
    let program = "hosts.box.program = '~/elsewhere/bin/agentmux'\n";
    near.configure(program);
    near.ok(&ls);

    server.world.write(home.join(".profile"), "exec sh\n");
    assert_contains(&near.fails(&ls), r#"command = ["ssh", "-T", "box"]"#);
    near.configure(&format!(
        "{program}hosts.box.command = ['ssh', '-T', '-oRemoteCommand=none', 'box']"
    ));
    near.ok(&["-H", "box", "--version"]);
}

#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn a_forward_that_the_persons_own_login_holds_does_not_keep_the_link_out() {
    let laptop = Laptop::new();
    let (_server, near) = (laptop.server("box", 1), &laptop.world);
    laptop.append(
        "ssh_config",
        "LocalForward 127.0.0.1:8080 127.0.0.1:80\nExitOnForwardFailure yes\n",
    );
    let login = |command: &str| {
        let mut ssh = near.program("ssh");
        ssh.args(["-T", "-oRemoteCommand=none", "box", command]);
        ssh
    };
    let holder = Console::spawn(login("echo logged in; cat"), 80, 24);
    holder.wait_for("logged in");
    assert_contains(&Ran::of(&mut login("true")).stderr, "Address already in use");
    near.ok(&["-H", "box", "ls"]);
}

/// A round trip carries two screens of a flood, so counting them counts round trips without a clock.
#[test]
#[ignore = "needs root, sshd, ssh and ip"]
fn ctrl_c_ends_a_flood_within_two_round_trips() {
    const ROUND_TRIP: Duration = Duration::from_millis(150);
    const SCREEN_BYTES: usize = 95 * 27;
    let laptop = Laptop::new();
    let server = laptop.server("box", 1);
    let received = laptop.delay("slow", &server, ROUND_TRIP / 2);
    let flood = r#"trap : INT; for n in 1 2 3 4 5 6 7 8 9; do
        echo "stopped $((n-1))"; read -r go; base64 -w 90 /dev/urandom; echo; done; echo stopped 9"#;
    server.world.start("flood", flood);
    let console = laptop.world.console(&["-H", "slow"], 120, 30);
    console.wait_for("stopped 0");

    let bytes = || received.load(Ordering::SeqCst);
    let (mut times, mut passed) = (Vec::new(), Vec::new());
    for round in 1..=9 {
        let start = bytes();
        console.send("\r");
        // Each round meets the stream of screens at another point.
        console.wait_until("the flood", |_| bytes() > start + (8 + round) * SCREEN_BYTES);
        console.send("\x03");
        let (sent, before) = (Instant::now(), bytes());
        console.wait_for(&format!("stopped {round}"));
        times.push(sent.elapsed());
        passed.push(bytes() - before);
    }
    times.sort();
    passed.sort_unstable();
    println!("Ctrl-C showed after {times:?}, and after {passed:?} bytes");
    // The median, because a loaded machine may be slow to end one flood.
    assert!(passed[4] < 2 * 2 * SCREEN_BYTES + SCREEN_BYTES / 2, "{passed:?}");
}
