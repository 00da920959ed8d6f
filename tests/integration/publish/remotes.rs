//! Remotes that are missing, refuse, lie or are slow, and the credentials that reach them.

use super::{Bare, bare_origin, crash_during, executable, publish_request, said, work};
use crate::support::{Ran, World, assert_contains, eventually};

#[test]
fn without_a_remote_or_gh_everything_local_works() {
    let world = World::new();
    world.start("fix", super::IDLE);
    assert_eq!(world.json(&["pr", "status", "fix"])["next"], "work");
    world.exec("fix", "echo one >a.txt").ok();
    assert_contains(&world.fails(&["push", "fix"]), "shop has no remote");
    assert_contains(&world.ok(&["pr", "status", "fix"]), "agentmux land fix");

    let origin = bare_origin(&world);
    assert_eq!(world.json(&["pr", "status", "fix"])["next"], "push");
    assert_contains(&world.fails(&["pr", "create", "fix"]), "is not on GitHub");
    assert_eq!(origin.refs(), "main");
    world.ok(&["push", "fix"]);
    world.ok(&["land", "fix"]);
    assert_eq!(world.read("a.txt"), "one\n");
}

#[test]
fn a_push_that_the_remote_did_not_take_has_failed() {
    let world = World::new();
    let origin = bare_origin(&world);
    work(&world, "fix", "echo one >a.txt");
    origin.hook("pre-receive", "printf 'not \\033[2Jtoday\\n'; exit 1");
    let complaint = world.fails(&["push", "fix"]);
    assert_contains(&complaint, "origin did not take the push");
    assert_contains(&complaint, "not ^[[2Jtoday");

    // This one says yes, and keeps nothing.
    origin.hook("pre-receive", "exit 0");
    origin.hook("post-receive", "git update-ref -d refs/heads/agentmux/fix");
    assert_contains(&world.fails(&["push", "fix"]), "its agentmux/fix is not at");
    assert!(world.json(&["pr", "status", "fix"])["pushed"].is_null());

    origin.hook("post-receive", "exit 0");
    world.ok(&["push", "fix"]);
    assert_eq!(origin.subjects("agentmux/fix"), "fix");
}

#[test]
fn a_push_is_checked_where_it_went() {
    let world = World::new();
    let origin = bare_origin(&world);
    let fork = Bare::create(&world, world.root.join("fork.git"));
    world.git(&["remote", "set-url", "--push", "origin", fork.path.to_str().unwrap()]);
    work(&world, "fix", "echo one >a.txt");
    world.ok(&["push", "fix"]);
    assert_eq!((origin.refs(), fork.refs()), ("main".to_owned(), "agentmux/fix".to_owned()));
}

#[test]
fn a_crash_in_the_middle_of_a_push_leads_to_no_second_one() {
    let world = World::new();
    let origin = bare_origin(&world);
    let [pushes, gate] = ["pushes", "gate"].map(|name| world.root.join(name));
    nix::unistd::mkfifo(&gate, nix::sys::stat::Mode::S_IRWXU).unwrap();
    origin.hook("pre-receive", &format!("echo one >>{}; cat {}", pushes.display(), gate.display()));
    work(&world, "fix", "echo one >a.txt && agentmux agent push");
    let id = publish_request(&world)["id"].to_string();

    crash_during(&world, &["approve", &id], || pushes.exists());
    std::fs::write(&gate, "").unwrap();
    assert_contains(&said(world.run(&["approve", &id])), "agentmux/fix on origin is up to date");
    assert_eq!(world.read(&pushes), "one\n");
    assert_eq!(origin.refs(), "agentmux/fix main");
    assert_contains(&world.fails(&["approve", &id]), "already been approved");
}

#[test]
fn removal_neither_waits_for_an_approved_push_nor_calls_it_withdrawn() {
    let world = World::new();
    let origin = bare_origin(&world);
    let [pushing, gate] = ["pushing", "gate"].map(|name| world.root.join(name));
    nix::unistd::mkfifo(&gate, nix::sys::stat::Mode::S_IRWXU).unwrap();
    origin.hook("pre-receive", &format!("touch {}; cat {}", pushing.display(), gate.display()));
    work(&world, "fix", "echo one >a.txt && agentmux agent push");
    let id = publish_request(&world)["id"].to_string();

    std::thread::scope(|scope| {
        scope.spawn(|| world.ok(&["approve", &id]));
        eventually(|| std::fs::metadata(&pushing).map_err(|error| error.to_string()));
        let removal = world.run(&["rm", "fix"]);
        std::fs::write(&gate, "").unwrap();
        removal.ok();
    });
    assert_eq!(origin.refs(), "agentmux/fix main");
    assert_contains(&world.fails(&["approve", &id]), "already been approved");
    world.ok(&["restore", "fix"]);
    assert_contains(&said(world.run(&["push", "fix"])), "is up to date");
}

#[test]
fn a_push_uses_the_newest_logins_ssh_agent_and_the_sandbox_sees_none() {
    let mut world = World::new();
    let path = bare_origin(&world).path;
    let [ssh, used] = ["ssh", "used"].map(|name| world.root.join(name));
    executable(
        &world,
        &ssh,
        &format!("echo \"$SSH_AUTH_SOCK\" >{}; exec sh -c \"$2\"", used.display()),
    );
    world.git(&["config", "core.sshCommand", ssh.to_str().unwrap()]);
    world.git(&["config", "ssh.variant", "simple"]);
    world.git(&["remote", "set-url", "origin", &format!("remote.test:{}", path.display())]);
    let [first, second] = ["first-agent", "second-agent"].map(|name| world.root.join(name));
    [&first, &second].into_iter().for_each(|agent| world.write(agent, ""));
    world.set("SSH_AUTH_SOCK", &first);
    super::autonomous(&world, "fix");
    world.exec("fix", "test -z \"$SSH_AUTH_SOCK\" && echo one >a.txt && agentmux agent push").ok();
    assert_eq!(world.read(&used).trim(), first.to_str().unwrap());

    Ran::of(world.command(&["shell", "-d"]).env("SSH_AUTH_SOCK", &second)).ok();
    world.exec("fix", "echo two >a.txt && agentmux agent push").ok();
    assert_eq!(world.read(&used).trim(), second.to_str().unwrap());
}

#[test]
fn a_token_in_a_remotes_address_is_never_shown_or_stored() {
    let world = World::new();
    executable(
        &world,
        &world.bin.join("git-remote-mock"),
        "echo \"cannot log in to $2\" >&2; exit 1",
    );
    world.git(&["remote", "add", "origin", "mock://hunter2@remote.test/deep/acme/shop"]);
    assert_contains(&Ran::of(world.program("git").arg("ls-remote")).stderr, "hunter2");
    work(&world, "fix", "echo one >a.txt && agentmux agent push");
    let request = publish_request(&world);
    let complaint = world.fails(&["approve", "fix"]);
    assert_contains(&complaint, "cannot log in to mock://remote.test/");
    let shown = [complaint, request.to_string(), world.ok(&["pr", "status", "fix"])].concat();
    assert!(!shown.contains("hunter2"), "{shown}");
    assert_eq!(
        Ran::of(world.program("grep").args(["-rlD", "skip", "hunter2"]).arg(&world.state)).stdout,
        ""
    );
}
