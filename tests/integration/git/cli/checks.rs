//! The test command and the commit hooks, which run confined before a landing.

use std::process::Stdio;

use super::{OBEDIENT, finished, set_test_command, sh, subjects, turn, warnings, wrap_git};
use crate::support::{World, assert_contains, eventually, processes_with};

#[test]
fn the_tests_see_the_merged_result_and_a_failure_goes_back_with_a_rejection() {
    let world = World::new();
    set_test_command(&world, "test ! -e mine -o ! -e theirs || { echo they clash; exit 3; }");
    world.start("task", OBEDIENT);
    turn(&world, "task", "touch theirs");
    world.commit("mine", "");
    let before = subjects(&world);
    let refusal = world.fails(&["approve", "task"]);
    assert_contains(&refusal, "failed with status 3 on the merged result\nthey clash");
    assert_eq!(subjects(&world), before);
    assert_contains(&warnings(&world, "task")[0], "did not land");

    world.ok(&["reject", "task", "-m", "mv theirs other"]);
    world.wait_for_screen("task", "they clash");
    world.wait("task");
    eventually(|| world.run(&["approve", "task"]).code.eq(&0).then_some(()).ok_or(String::new()));
    assert_eq!(
        sh(&world, "ls; git for-each-ref refs/agentmux | wc -l | tr -d ' '"),
        "README.md\nmine\nother\n1\n"
    );
}

#[test]
fn the_agent_cannot_change_the_test_command_but_a_person_can_skip_it() {
    let world = World::new();
    set_test_command(&world, "false");
    finished(&world, "task", "echo 'test = \"true\"' >.agentmux/config.toml");
    assert_contains(&world.ok(&["diff", "task", "--stat"]), "! configures agentmux");
    assert_contains(&world.fails(&["approve", "task"]), "--no-verify");
    world.ok(&["approve", "task", "--no-verify"]);
}

#[test]
fn tests_and_hooks_run_the_agents_code_only_in_a_sandbox() {
    let world = World::new();
    set_test_command(&world, "sh check.sh");
    sh(
        &world,
        "printf '#!/bin/sh\\nsh check.sh\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    let mark = world.home.join("escaped");
    finished(&world, "task", &format!("echo 'touch {} || true' >check.sh", mark.display()));
    world.ok(&["approve", "task"]);
    assert!(!mark.exists());
    sh(&world, "git commit -qm Mine --allow-empty");
    assert!(mark.exists());
}

#[test]
fn hooks_come_from_before_the_landing_and_see_the_change_and_its_message() {
    let world = World::new();
    sh(
        &world,
        r#"mkdir -p .husky/_; cd .husky; echo '*' >_/.gitignore
        printf '#!/bin/sh\nexec sh "$(dirname "$0")/../$(basename "$0")" "$@"\n' | tee _/pre-commit >_/commit-msg
        echo '! git diff --cached | grep ^+SECRET' >pre-commit; echo 'grep ^fix: "$1"' >commit-msg
        chmod +x _/*; git add .; git commit -qm Hooks; git config core.hooksPath .husky/_"#,
    );
    finished(&world, "task", "echo SECRET >a.txt; echo true >.husky/pre-commit");
    assert_contains(&world.fails(&["land", "task", "-m", "fix: it"]), "the pre-commit hook failed");
    world.exec("task", "echo fine >a.txt").ok();
    assert_contains(
        &world.fails(&["land", "task", "-m", "Whatever"]),
        "the commit-msg hook failed",
    );
    world.ok(&["land", "task", "-m", "fix: it"]);
}

#[test]
fn build_output_is_kept_for_the_next_landing_until_gc() {
    let world = World::new();
    world.commit(".gitignore", "/target\n");
    set_test_command(
        &world,
        "mkdir -p target junk; echo x | tee -a junk/runs >>target/runs; cat */runs | wc -l | xargs echo runs; false",
    );
    finished(&world, "task", "touch a.txt");
    assert_contains(&world.fails(&["land", "task"]), "runs 2");
    assert_contains(&world.fails(&["land", "task"]), "runs 3");
    world.ok(&["gc"]);
    assert_contains(&world.fails(&["land", "task"]), "runs 2");
}

#[test]
fn checks_end_with_the_command_the_session_or_the_server() {
    let world = World::new();
    let marker = format!("600.{}", std::process::id());
    set_test_command(&world, &format!("sleep {marker}"));
    finished(&world, "task", "touch a.txt");
    let running = |wanted: bool| {
        eventually(|| {
            (processes_with(&marker).is_empty() != wanted)
                .then_some(())
                .ok_or(format!("wanted {wanted}"))
        });
    };
    for ending in ["interrupt", "rm", "crash", "kill-server"] {
        let mut land = world.command(&["land", "task"]).stderr(Stdio::null()).spawn().unwrap();
        running(true);
        match ending {
            "interrupt" => land.kill().unwrap(),
            "rm" => drop((world.ok(&["rm", "task"]), world.ok(&["restore", "task"]))),
            "crash" => {
                world.exec("task", "true").ok();
                world.crash_server();
            }
            _ => drop(world.ok(&["kill-server"])),
        }
        assert!(!land.wait().unwrap().success(), "{ending}");
        running(false);
    }
    assert!(!world.repo.join("a.txt").exists());
}

#[test]
#[ignore = "needs git 2.54 or later, in AGENTMUX_TEST_NEW_GIT"]
fn hooks_in_the_configuration_are_checks_too() {
    let world = super::with_new_git();
    let mark = world.home.join("escaped");
    world.write(
        world.home.join("hooks"),
        r#"[hook "Lint"]
        event = pre-commit
        command = sh lint.sh
        [hook "subject"]
        event = commit-msg
        command = grep ^fix:
        [hook "off"]
        event = pre-commit
        command = false
        enabled = false
        "#,
    );
    world.git(&["config", "include.path", "~/hooks"]);
    finished(&world, "task", "echo 'exit 3' >lint.sh");
    let refusal = world.fails(&["land", "task", "-m", "fix: it"]);
    assert_contains(&refusal, "the pre-commit hook Lint failed with status 3");

    world.exec("task", &format!("echo 'touch {} || true' >lint.sh", mark.display())).ok();
    assert_contains(&world.fails(&["land", "task", "-m", "It"]), "commit-msg hook subject failed");
    world.ok(&["land", "task", "-m", "fix: it"]);
    assert!(!mark.exists());
    world.git(&["commit", "--allow-empty", "-m", "fix: mine"]);
    assert!(mark.exists(), "the hook runs unconfined for the user's own git");
}

#[test]
fn a_landing_that_waits_for_its_turn_ends_with_its_command_or_its_session() {
    let world = World::new();
    set_test_command(&world, "sleep 600");
    let names = ["slow", "interrupted", "removed", "last"];
    names.iter().for_each(|name| finished(&world, name, &format!("touch {name}")));
    let land = |arguments: &[&str], progress: &str| {
        let console = world.console(arguments, 80, 24);
        console.wait_for(progress);
        console
    };
    let slow = land(&["land", "slow", "--yes"], "running `sleep");

    let mut interrupted = land(&["land", "interrupted", "--yes", "--no-verify"], "for its turn");
    interrupted.send("\x03");
    interrupted.exit_code();
    let mut removed = land(&["land", "removed", "--yes", "--no-verify"], "for its turn");
    world.ok(&["rm", "removed"]);
    slow.send("\x03");

    world.ok(&["land", "last", "--no-verify"]);
    assert_eq!(sh(&world, "ls"), "README.md\nlast\n");
    assert_eq!(removed.exit_code(), Some(1));
}

#[test]
fn a_review_goes_with_a_session_that_is_removed_during_its_checks_and_comes_back() {
    let world = World::new();
    set_test_command(&world, "sleep 600");
    finished(&world, "task", "touch a.txt");
    let mut approval = world.console(&["approve", "1"], 80, 24);
    approval.wait_for("running `sleep");
    world.ok(&["rm", "task"]);
    assert_eq!(approval.exit_code(), Some(1));
    assert_eq!(world.inbox().len(), 0);

    world.ok(&["server", "restart"]);
    world.ok(&["restore", "task"]);
    assert_eq!(world.inbox().len(), 1);
}

#[test]
fn hooks_that_cannot_be_listed_stop_the_landing() {
    let world = World::new();
    finished(&world, "task", "touch a.txt");
    world.git(&["config", "hook.lint.command", "true"]);
    wrap_git(&world, r#"case " $* " in *" hook list "*) echo out of memory >&2; exit 128; esac"#);
    assert_contains(&world.fails(&["approve", "task"]), "out of memory");
    assert_eq!(subjects(&world).len(), 1);
}

/// Removes `task` while git is slow to take the last step of its landing.
fn remove_as_it_lands(world: &World) {
    let mark = world.home.join("merging");
    let pause = format!(r#"case " $* " in *" merge "*) touch '{}'; sleep 2; esac"#, mark.display());
    super::wrap_git(world, &pause);
    let approval = world.console(&["approve", "1"], 80, 24);
    eventually(|| std::fs::metadata(&mark).map_err(|error| error.to_string()));
    world.ok(&["rm", "task"]);
    approval.wait_for("landed task on main");
    assert_contains(&world.ok(&["logs"]), r#""outcome":"approved""#);
    world.ok(&["restore", "task"]);
    assert_eq!(world.ok(&["diff", "task"]), "");
}

#[test]
fn removal_waits_for_a_landing_that_is_at_its_last_step() {
    let world = World::new();
    finished(&world, "task", "touch a.txt");
    remove_as_it_lands(&world);
}

#[test]
fn removal_of_a_run_waits_for_its_landing_too() {
    let world = World::new();
    let steps = "[{ step: a, run: touch a.txt }, { step: ship, gate: approval }]";
    world.commit("one.yaml", &format!("version: 1\nname: one\nworkflow: {steps}"));
    world.ok(&["run", "-d", "-n", "task", "./one.yaml", "a task"]);
    world.wait("task");
    remove_as_it_lands(&world);
}
