//! What an agent can get published, at each autonomy level.

use super::{autonomous, bare_origin, publish_request, refusal, said, work};
use crate::support::{World, assert_contains};

#[test]
fn an_agent_asks_and_the_approval_pushes_the_snapshot_it_asked_for() {
    let world = World::new();
    let origin = bare_origin(&world);
    world.start("fix", super::IDLE);
    assert_contains(&refusal(world.exec("fix", "agentmux agent push")), "no changes");
    let asked = world.exec("fix", "echo seen >a.txt && echo Add a | agentmux agent push -m -").ok();
    assert_contains(&asked, "waits for a person");
    let request = publish_request(&world);
    assert_eq!(request["summary"], "push 1 file to origin");
    assert_contains(request["detail"].as_str().unwrap(), "> Add a");
    assert_eq!(origin.refs(), "main");
    assert_eq!(world.json(&["pr", "status", "fix"])["next"], "approve");

    world.exec("fix", "agentmux agent push -m 'Add a'").ok();
    assert_eq!(publish_request(&world), request);
    world.exec("fix", "echo unseen >a.txt").ok();
    world.ok(&["approve", &request["id"].to_string()]);
    assert_eq!(origin.git(&["show", "agentmux/fix:a.txt"]), "seen");
    assert_eq!(origin.subjects("agentmux/fix"), "Add a");
}

#[test]
fn a_request_that_was_replaced_rejected_or_overtaken_cannot_be_approved() {
    let world = World::new();
    let origin = bare_origin(&world);
    world.start("fix", super::IDLE);
    let ask = |text: &str| {
        world.exec("fix", &format!("echo {text} >a.txt && agentmux agent push")).ok();
        publish_request(&world)["id"].to_string()
    };
    let (first, second) = (ask("one"), ask("two"));
    assert_contains(&world.fails(&["approve", &first]), "the agent asked for something else");
    world.ok(&["reject", &second, "-m", "not yet"]);
    world.wait_for_screen("fix", "rejected: not yet");
    assert_eq!(origin.refs(), "main");

    let third = ask("three");
    world.exec("fix", "echo four >a.txt").ok();
    world.ok(&["push", "fix"]);
    assert_contains(&world.fails(&["approve", &third]), "pushed since");
    assert_eq!(origin.git(&["show", "agentmux/fix:a.txt"]), "four");
}

#[test]
fn a_sync_after_the_request_does_not_turn_it_into_a_revert() {
    let world = World::new();
    let origin = bare_origin(&world);
    work(&world, "fix", "echo one >a.txt && agentmux agent push");
    world.commit("new.txt", "from main\n");
    world.git(&["push", "--quiet"]);
    world.ok(&["sync", "fix"]);
    world.ok(&["approve", &publish_request(&world)["id"].to_string()]);
    assert_eq!(origin.git(&["diff", "--name-only", "main...agentmux/fix"]), "a.txt");
}

#[test]
fn an_autonomous_agent_pushes_its_own_branch_whatever_it_has_checked_out() {
    let world = World::new();
    let origin = bare_origin(&world);
    let main = origin.git(&["rev-parse", "main"]);
    autonomous(&world, "fix");
    let script = "git checkout -qB main && echo one >a.txt && git add -A && git commit -qm One";
    world.exec("fix", script).ok();
    refusal(world.exec("fix", &format!("git push {} main", origin.path.display())));
    refusal(world.exec("fix", "agentmux agent push origin main"));
    assert_contains(&world.exec("fix", "agentmux agent push").ok(), "to agentmux/fix on origin");
    assert_eq!(origin.git(&["rev-parse", "main"]), main);
    assert!(world.inbox().is_empty());
}

#[test]
fn an_agent_forces_only_over_its_own_commits() {
    let world = World::new();
    let origin = bare_origin(&world);
    autonomous(&world, "fix");
    let push = |text: &str, flags: &str| {
        world.exec("fix", &format!("echo {text} >a.txt && agentmux agent push -m {text} {flags}"))
    };
    said(push("one", ""));
    said(push("two", "--force"));
    assert_eq!(origin.subjects("agentmux/fix"), "two");

    origin.colleague_writes("agentmux/fix", "theirs.txt", "theirs");
    assert_contains(&refusal(push("three", "--force")), "has moved on origin");
    said(push("three", ""));
    assert_contains(&refusal(push("four", "--force")), "someone else's commits");
    assert_eq!(origin.subjects("agentmux/fix"), "three\nA colleague's\ntwo");
}

#[test]
fn a_likely_secret_stops_even_an_autonomous_agent() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.commit(".worktreeinclude", ".env\n");
    world.write(".env", "hunter2\n");
    let origin = bare_origin(&world);
    autonomous(&world, "fix");
    world.exec("fix", "cp .env backup && agentmux agent push").ok();
    assert_contains(
        publish_request(&world)["detail"].as_str().unwrap(),
        "backup is a copy of .env",
    );
    world.exec("fix", "echo harmless >backup && agentmux agent push -m 'Set API_KEY=hunter2'").ok();
    assert_contains(publish_request(&world)["detail"].as_str().unwrap(), "seems to hold a secret");
    assert_eq!(origin.refs(), "main");

    world.exec("fix", "agentmux agent push").ok();
    assert_eq!(origin.git(&["show", "agentmux/fix:backup"]), "harmless");
    assert!(world.inbox().is_empty());
}

#[test]
fn an_agent_cannot_ask_without_end() {
    let world = World::new();
    bare_origin(&world);
    work(
        &world,
        "fix",
        "echo one >a.txt; for n in $(seq 10); do agentmux agent push || exit; done",
    );
    let refused = refusal(world.exec("fix", "agentmux agent push"));
    assert_contains(&refused, "a session can ask for 10 pushes in 10m");
    let replies = world.exec("fix", "for n in $(seq 61); do agentmux agent reply 1 Done; done");
    assert_eq!(replies.stderr.matches("can ask for 60 replies in 10m").count(), 1);
    world.ok(&["push", "fix"]);
}
