//! Nothing that an agent plants in its repository runs outside a sandbox, or shows what lies there.

use super::{finished, sh};
use crate::support::{Ran, World};

#[test]
fn planted_hooks_monitors_and_filters_never_run_unconfined() {
    let world = World::new();
    let mark = world.home.join("escaped");
    let plant = format!(
        r#"set -e
        printf '#!/bin/sh\ntouch {}\nexit 1\n' >"$PWD/.git/evil"; chmod +x .git/evil
        echo '* filter=evil diff=evil merge=evil' >.gitattributes; git add -A; git commit -qm Attributes
        git init -q nested; echo x >nested/x; git -C nested add x; git -C nested commit -qm X
        for repository in . nested; do
            mkdir -p $repository/.git/hooks
            for hook in pre-commit post-commit post-merge post-checkout post-index-change reference-transaction; do
                cp .git/evil $repository/.git/hooks/$hook
            done
            for key in core.fsmonitor core.pager core.sshCommand filter.evil.clean filter.evil.smudge \
                diff.evil.textconv diff.external merge.evil.driver uploadpack.packObjectsHook; do
                git -C $repository config $key "$PWD/.git/evil"
            done
        done
        echo changed >README.md"#,
        mark.display()
    );
    finished(&world, "task", &plant);
    world.commit("mine.txt", "mine\n");
    for command in [
        &["ls"][..],
        &["diff", "task"],
        &["sync", "task"],
        &["undo", "task", "--all"],
        &["undo", "task", "--redo"],
        &["fork", "task", "-d", "--", "true"],
        &["approve", "task", "--merge"],
        &["rm", "task"],
        &["gc", "--dry-run"],
        &["restore", "task"],
    ] {
        world.ok(command);
        assert!(!mark.exists(), "{command:?}");
    }
    assert_eq!(world.read("nested/x"), "x\n");

    Ran::of(world.program("git").arg("status").current_dir(world.workspace("task")));
    assert!(mark.exists(), "the trap works on an unconfined git");
}

#[test]
fn a_repository_that_points_elsewhere_imports_nothing_from_there() {
    let world = World::new();
    let other = world.home.join("other").display().to_string();
    sh(
        &world,
        &format!(
            "git init -q {other}; cd {other}; echo hunter2 >key; git add key; git commit -qm Private"
        ),
    );
    let private = world.git(&["-C", &other, "rev-parse", "HEAD"]);
    for (name, plant) in [
        ("gitfile", format!("rm -rf .git; echo 'gitdir: {other}/.git' >.git")),
        ("link", format!("rm -rf .git; ln -s {other}/.git .git; ln -s {other} folder")),
        (
            "alternates",
            format!(
                "echo {other}/.git/objects >>.git/objects/info/alternates; echo {private} >.git/HEAD"
            ),
        ),
    ] {
        finished(&world, name, &format!("{plant}; touch {name}"));
        let workspace = world.workspace(name).display().to_string();
        assert_eq!(world.git(&["-C", &workspace, "show", "HEAD:key"]), "hunter2", "{name}");
        assert!(!world.ok(&["diff", name]).contains("hunter2"), "{name}");
        world.ok(&["land", name, "--rebase"]);
    }
    let history = world.git(&["log", "--all", "--patch"]);
    assert!(!history.contains("hunter2") && !history.contains("Private"), "{history}");
}

#[test]
#[ignore = "needs git 2.54 or later, in AGENTMUX_TEST_NEW_GIT"]
fn a_read_in_a_partial_clone_runs_no_hook() {
    let world = super::with_new_git();
    let mark = world.home.join("escaped");
    sh(
        &world,
        "git clone -q . ../origin; git -C ../origin commit -qm Theirs --allow-empty
        git remote add origin ../origin; git config remote.origin.promisor true
        git config hook.mine.event reference-transaction
        git config hook.mine.command 'touch ~/escaped; true'",
    );
    let unfetched = world.git(&["-C", "../origin", "rev-parse", "HEAD"]);

    world.run(&["new", "-d", "--base", &unfetched, "--", "true"]);
    assert!(!mark.exists());
    world.git(&["cat-file", "commit", &unfetched]);
    assert!(mark.exists(), "a read starts a fetch, which runs the hook");
}

#[test]
#[ignore = "needs git 2.54 or later, in AGENTMUX_TEST_NEW_GIT"]
fn a_hook_in_the_configuration_does_not_run_what_landed() {
    let world = super::with_new_git();
    let mark = world.home.join("escaped");
    world.commit("setup.sh", "true\n");
    sh(&world, "git init -q --bare ../origin; git remote add origin ../origin");
    for event in ["post-merge", "reference-transaction", "post-index-change", "pre-push"] {
        world.git(&["config", "--add", "hook.set=up.event", event]);
    }
    world.git(&["config", "hook.set=up.command", &format!("sh {}/setup.sh", world.repo.display())]);
    finished(&world, "task", &format!("echo 'touch {}' >setup.sh", mark.display()));
    for command in [
        &["approve", "task"][..],
        &["fork", "task", "-d", "--", "true"],
        &["new", "-d", "--carry", "--", "true"],
        &["push", "task", "--yes"],
        &["rm", "task"],
        &["gc"],
    ] {
        world.ok(command);
        assert!(!mark.exists(), "{command:?}");
    }
    world.git(&["branch", "other"]);
    assert!(mark.exists(), "the hook works for the user's own git");
}
