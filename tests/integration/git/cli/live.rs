//! What a client with a diff open does: follow edits, compare with its last look, and revert.

use agentmux::client::{self, Client, Incoming, Start};
use agentmux::os::Paths;
use agentmux::protocol::Target;
use agentmux::protocol::message::Push;
use agentmux::protocol::review::{ChangeSet, Changes, Follow, Hunks, Looked, Revert, Since};
use agentmux::protocol::server::Attach;

use super::finished;
use crate::support::{PATIENCE, World};

fn task() -> Target {
    Target::Name("task".to_owned())
}

async fn changes(client: &Client, since: Since) -> ChangeSet {
    client.call(Changes { session: task(), since, snapshot: None }).await.unwrap()
}

#[test]
fn a_followed_workspace_reports_edits_that_no_pane_saw() {
    let world = World::new();
    finished(&world, "task", "true");
    let workspace = world.workspace("task");
    agentmux::os::process::runtime().unwrap().block_on(async {
        let (client, mut inbound) =
            client::connect(&Paths::under(&world.state), Start::Never).await.unwrap();
        client.call(Attach { read_only: true, env: world.env.clone() }).await.unwrap();
        client.call(Follow { session: Some(task()) }).await.unwrap();
        for (count, file) in [(1, "a.txt"), (2, "new/deep/b.txt"), (3, "new/deep/c.txt")] {
            world.write(workspace.join(file), "x\n");
            let reported = async {
                while !matches!(inbound.recv().await.unwrap(),
                    Incoming::Push(Push::Overview(now)) if now.sessions[0].stat.files == count)
                {
                }
            };
            tokio::time::timeout(PATIENCE, reported).await.expect(file);
        }
    });
}

#[test]
fn a_hunk_can_be_reverted_and_that_shows_since_the_last_look() {
    let world = World::new();
    world.commit("lines", &"same\n".repeat(20));
    finished(
        &world,
        "task",
        "{ echo top; cat lines; echo bottom; } >new; mv new lines; touch other",
    );
    agentmux::os::process::runtime().unwrap().block_on(async {
        let (client, _inbound) =
            client::connect(&Paths::under(&world.state), Start::Never).await.unwrap();
        let ChangeSet { from, to, .. } = changes(&client, Since::Base).await;
        let path = "lines".to_owned();
        let hunks = Hunks {
            session: task(),
            from: from.clone(),
            to: to.clone(),
            paths: vec![path.clone()],
        };
        assert_eq!(client.call(hunks).await.unwrap()[0].len(), 2);
        client.call(Looked { session: task(), snapshot: to.clone() }).await.unwrap();
        client.call(Revert { session: task(), from, to, path, hunk: Some(0) }).await.unwrap();
        let since = changes(&client, Since::LastLook).await.files;
        assert_eq!((since.len(), since[0].added, since[0].removed), (1, 0, 1));
    });
    world.ok(&["approve", "task"]);
    assert_eq!(world.read("lines"), "same\n".repeat(20) + "bottom\n");
    world.ok(&["undo", "task"]);
    assert!(world.ok(&["diff", "task"]).contains("+top"));
}

#[test]
fn a_refresh_from_before_a_removal_does_not_archive_the_restored_session() {
    let world = World::new();
    ["shown", "task", "clock"].iter().for_each(|name| finished(&world, name, "true"));
    let console = world.console(&["attach", "shown"], 120, 30);
    console.wait_for("clock");
    world.exec("task", "echo 1 >edited").ok();
    world.ok(&["rm", "task"]);
    world.ok(&["restore", "task"]);
    // Its refresh is put off for as long as the other, and so follows that.
    world.exec("clock", "seq 77 >edited").ok();
    console.wait_for("+77");
    assert_eq!(world.json(&["ls", "--archived"]), serde_json::json!([]));
}
