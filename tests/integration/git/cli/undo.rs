//! Checkpoints, forks, rivals, and freeing what was removed.

use serde_json::json;

use super::{OBEDIENT, finished, sh, turn, wrap_git};
use crate::support::{World, assert_contains};

fn three_turns() -> World {
    let world = World::new();
    world.start("task", OBEDIENT);
    turn(&world, "task", "echo 1 >one");
    turn(&world, "task", "echo 2 >two; git add -A; git commit -qm Two");
    turn(&world, "task", "echo 3 >three");
    world
}

fn files(world: &World, name: &str) -> String {
    world.exec(name, "ls | grep -v README | xargs").ok().trim().to_owned()
}

#[test]
fn undo_goes_back_by_turns_and_can_itself_be_undone() {
    let world = three_turns();
    let last_turn = world.ok(&["diff", "task", "--last-turn", "--stat"]);
    assert_contains(&last_turn, "three");
    assert_contains(&last_turn, "1 file changed");
    let undo = |way: &[&str]| {
        world.ok(&[&["undo", "task"], way].concat());
        files(&world, "task")
    };
    assert_eq!(undo(&[]), "one two");
    assert_eq!(undo(&[]), "one");
    assert_eq!(undo(&["--redo"]), "one two");
    world.exec("task", "touch by-hand").ok();
    assert_eq!(undo(&["--all"]), "");
    assert!(world.inbox().is_empty());
    assert_contains(&world.fails(&["undo", "task"]), "nothing to undo");
    assert_contains(&world.fails(&["undo", "task", "--to", "9"]), "agentmux undo task --list");

    world.crash_server();
    let listed = world.json(&["undo", "task", "--list"]);
    let labels: Vec<_> = listed.as_array().unwrap().iter().map(|mark| &mark["label"]).collect();
    assert_eq!(labels, ["the start", "turn 1", "turn 2", "turn 3", "edits"]);
    assert_eq!(undo(&["--to", "4"]), "by-hand one two");
    assert_eq!(undo(&["--to", "3"]), "one three two");
    world.ok(&["approve", "task"]);
    assert_eq!(sh(&world, "cat one two three"), "1\n2\n3\n");
}

#[test]
fn a_fork_starts_from_any_checkpoint_and_goes_its_own_way() {
    let world = three_turns();
    assert_eq!(world.ok(&["fork", "task", "-d", "--at", "2"]), "task-2\n");
    turn(&world, "task-2", "touch other");
    assert_eq!(files(&world, "task-2"), "one other two");
    assert_eq!(files(&world, "task"), "one three two");
    world.ok(&["rm", "task"]);
    world.ok(&["gc", "--unlanded"]);
    world.ok(&["approve", "task-2"]);
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Two");
}

#[test]
fn one_task_can_go_to_several_profiles() {
    let world = World::new();
    for name in ["red", "blue"] {
        world.write(world.state.join(format!("profiles/{name}.toml")), "extends = 'command'\n");
    }
    let rivals = ["new", "-d", "-n", "try", "-p", "red", "-p", "blue", "--", "touch", "a.txt"];
    assert_eq!(world.ok(&rivals), "try-red\ntry-blue\n");
    assert_eq!(world.session("try-blue")["profile"], "blue");
}

#[test]
fn gc_says_what_it_frees_and_keeps_unlanded_work_unless_told() {
    let world = World::new();
    finished(&world, "landed", "touch a.txt");
    finished(&world, "draft", "touch b.txt");
    world.ok(&["approve", "landed"]);
    world.ok(&["rm", "landed", "draft"]);
    world.ok(&["kill-server"]);
    world.write(world.state.join("sessions/90/work/half-made"), "x");

    let plan = world.ok(&["gc", "--dry-run"]);
    assert!(plan.contains("keep: unlanded work") && plan.contains("delete"), "{plan}");
    assert_eq!(world.json(&["ls", "--archived"]).as_array().unwrap().len(), 2);
    world.ok(&["gc"]);
    assert_contains(&world.fails(&["restore", "landed"]), "no removed session");
    world.ok(&["restore", "draft"]);
    assert_eq!(files(&world, "draft"), "b.txt");

    world.ok(&["rm", "draft"]);
    world.ok(&["gc", "draft", "--unlanded"]);
    assert_eq!(world.json(&["gc"]), json!([]));
    let left = "git for-each-ref refs/agentmux; cd \"$AGENTMUX_HOME\"; find sessions/ repositories/ -mindepth 1";
    assert_eq!(sh(&world, left), "");
}

#[test]
fn gc_spares_a_session_that_is_being_made() {
    let world = World::new();
    // Git on the host runs it once the session has a folder, and no record yet.
    let state = world.state.display();
    let collect = format!(
        r#"if [ -d '{state}/sessions/1/scratch' ] && mkdir '{state}/collected' 2>/dev/null; then
            AGENTMUX_HOME='{state}' agentmux gc --yes </dev/null >&2 && mkdir '{state}/collected/well'
            [ -e '{state}/sessions/1/session.json' ] || mkdir '{state}/collected/early'
        fi"#
    );
    wrap_git(&world, &collect);
    world.write(world.state.join("indexes/garbage"), "x");
    finished(&world, "young", "touch a.txt");
    assert_eq!(sh(&world, "ls \"$AGENTMUX_HOME\"/collected"), "early\nwell\n");
    assert!(!world.state.join("indexes/garbage").exists());
    assert_eq!(files(&world, "young"), "a.txt");
}

#[test]
fn gc_all_leaves_only_the_configuration_and_what_has_landed() {
    let world = World::new();
    world.configure("mouse = false\n");
    world.commit(".agentmux/config.toml", "test = 'true'\n");
    let repository = || {
        let all = walkdir::WalkDir::new(&world.repo).sort_by_file_name().into_iter();
        let paths = all.map(|entry| entry.unwrap().path().display().to_string());
        // A landing adds objects, and git notes where the branch was.
        paths
            .filter(|path| !path.contains("/objects/") && !path.ends_with("ORIG_HEAD"))
            .collect::<Vec<_>>()
    };
    let before = repository();
    world.start("landed", "echo more >>README.md");
    world.start("draft", "echo 1 >draft.txt");
    world.ok(&["demo", "-d"]);
    world.ok(&["memory", "add", "Use pnpm"]);
    for name in ["landed", "draft", "demo"] {
        world.wait(name);
    }
    world.ok(&["approve", "landed"]);

    assert_contains(&world.fails(&["gc", "--all", "--yes"]), "agentmux rm landed draft demo");
    world.ok(&["rm", "landed", "draft", "demo"]);
    assert_contains(&world.fails(&["gc", "--all", "--yes"]), "--unlanded");
    assert_contains(&world.fails(&["gc", "--all", "--unlanded"]), "--yes");
    world.ok(&["gc", "--all", "--unlanded", "--dry-run"]);
    assert_eq!(world.json(&["ls", "--archived"]).as_array().unwrap().len(), 3);

    world.ok(&["gc", "--all", "--unlanded", "--yes"]);
    let left = std::fs::read_dir(&world.state).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["config.toml"]);
    assert_eq!((world.server_pid(), repository()), (None, before));
    assert_eq!(world.read("README.md"), "# shop\nmore\n");
}

#[test]
fn sync_and_undo_never_overwrite_an_ignored_file() {
    let world = World::new();
    world.commit(".gitignore", "local.json\n");
    world.commit("settings", "old\n");
    let script = "echo precious | tee local.json >settings; git rm -q --cached settings; echo settings >>.gitignore";
    finished(&world, "task", script);
    sh(&world, "echo theirs >local.json; git add -f local.json; git commit -qm Track");
    assert_contains(&world.fails(&["sync", "task"]), "would overwrite the ignored local.json");
    assert_contains(&world.fails(&["undo", "task"]), "would overwrite the ignored settings");
    assert_eq!(world.exec("task", "cat local.json settings").ok(), "precious\nprecious\n");

    world.exec("task", "echo old >settings").ok();
    world.ok(&["undo", "task"]);
}
