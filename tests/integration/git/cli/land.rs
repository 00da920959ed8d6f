//! What lands, and what happens when it cannot.

use super::{OBEDIENT, finished, sh, subjects, turn, warnings};
use crate::support::{Ran, World, assert_contains};

#[test]
fn a_file_changed_after_the_review_does_not_land_with_it() {
    let world = World::new();
    finished(&world, "task", "echo reviewed >a.txt");
    world.exec("task", "echo sneaked >a.txt; echo sneaked >b.txt").ok();
    assert_contains(&world.ok(&["diff", "task"]), "+sneaked");
    world.ok(&["approve", "task"]);
    assert_eq!(sh(&world, "cat a.txt; ls"), "reviewed\nREADME.md\na.txt\n");

    // What came later is offered by itself.
    assert_contains(&world.ok(&["diff", "task"]), "-reviewed\n+sneaked");
    assert_contains(world.inbox()[0]["summary"].as_str().unwrap(), "2 files");
    world.ok(&["approve", "task"]);
    assert_contains(&world.fails(&["land", "task"]), "no changes");
}

#[test]
fn kept_commits_are_listed_and_an_included_file_stays_out_of_them() {
    let world = World::new();
    world.commit(".gitignore", ".env\n.secret\n");
    sh(&world, "echo .env >.worktreeinclude; echo hunter2 >.env; echo x >.secret");
    finished(
        &world,
        "task",
        "cat .env; test ! -e .secret && rm .gitignore && git add -A && git commit -qm Tidy",
    );
    assert_contains(&world.ok(&["capture", "task"]), "hunter2");
    assert_eq!(world.exec("task", &format!("cat '{}/.secret'", world.repo.display())).code, 1);
    assert!(!world.ok(&["diff", "task"]).contains("hunter2"));
    assert_contains(&world.ok(&["land", "task", "--merge", "-m", "Merge it"]), " Tidy\n");
    assert_eq!(subjects(&world).len(), 4);
    assert!(!world.git(&["log", "--patch"]).contains("hunter2"));
}

#[test]
fn carried_work_lands_and_a_file_in_the_way_stops_nothing_for_good() {
    let world = World::new();
    world.write("README.md", "mine\n");
    world.ok(&[
        "new",
        "-d",
        "-n",
        "task",
        "--carry",
        "--",
        "sh",
        "-c",
        "echo more | tee b.txt >>README.md",
    ]);
    world.wait("task");
    world.write("b.txt", "precious\n");
    assert_contains(&world.fails(&["approve", "task"]), "would overwrite your own b.txt");
    assert_eq!(sh(&world, "cat README.md b.txt; rm b.txt"), "mine\nprecious\n");
    world.ok(&["approve", "task"]);
    assert_eq!(sh(&world, "cat README.md; git status -s"), "mine\nmore\n");
}

#[test]
fn conflict_markers_and_a_failed_turn_are_warned_of_until_they_are_put_right() {
    let world = World::new();
    world.start("task", OBEDIENT);
    turn(&world, "task", "echo ours >README.md");
    world.commit("README.md", "theirs\n");
    world.ok(&["stop", "task"]);
    world.ok(&["sync", "task"]);
    assert_eq!(warnings(&world, "task"), ["conflict markers remain in README.md"]);
    world.commit("other", "the target moves on\n");
    assert_eq!(warnings(&world, "task"), ["conflict markers remain in README.md"]);

    world.ok(&["resume", "task"]);
    assert_eq!((world.wait("task").as_str(), world.inbox().len()), ("idle", 1));
    let overloaded = "b3ZlcmxvYWRlZA==";
    turn(&world, "task", &format!("echo both >README.md; report error:msg={overloaded}"));
    assert_eq!(warnings(&world, "task"), ["its last turn failed: overloaded"]);
    turn(&world, "task", "true");
    assert_eq!(warnings(&world, "task"), [""; 0]);
}

#[test]
fn overlaps_and_conflicts_are_warned_of_and_a_conflict_goes_back_to_the_agent() {
    let world = World::new();
    finished(&world, "one", "echo one >README.md");
    let resolver = r#"
        report() { printf '\033]7501;state=%s\033\\' "$1"; }
        report working; echo two >README.md; report done
        while read -r prompt; do
            report working; grep -q '^<<<<<<<' README.md && echo both >README.md; report done
        done
    "#;
    world.start("two", resolver);
    world.wait("two");
    assert_eq!(warnings(&world, "one"), ["two also changes README.md"]);
    world.ok(&["approve", "one"]);
    assert_eq!(warnings(&world, "one"), [""; 0]);
    assert_eq!(warnings(&world, "two"), ["would conflict with main in README.md"]);
    assert_contains(&world.fails(&["approve", "two"]), "agentmux sync two");

    let mut console = world.console(&["approve", "two"], 100, 30);
    console.wait_for("[y/N]");
    console.send("y\r");
    console.wait_for("Send this back to the agent?");
    console.send("y\r");
    assert_eq!(console.exit_code(), Some(1));
    world.wait("two");
    assert_contains(&world.ok(&["capture", "two"]), "they conflict");
    assert_eq!(warnings(&world, "two"), [""; 0]);
    world.ok(&["approve", "two"]);
    assert_eq!(world.read("README.md"), "both\n");
}

#[test]
fn a_commit_of_the_users_is_warned_of_and_synced_in() {
    let world = World::new();
    world.start("task", OBEDIENT);
    turn(&world, "task", "echo theirs >a.txt");
    let review = world.inbox()[0]["id"].to_string();
    world.commit("a.txt", "mine\n");
    assert_eq!(warnings(&world, "task"), ["would conflict with main in a.txt"]);
    sh(&world, "git mv a.txt b.txt; git commit -qm Move");

    assert_contains(&world.run(&["sync", "task"]).stderr, "brought main into task");
    assert_contains(&world.run(&["sync", "task"]).stderr, "up to date");
    assert_eq!(world.exec("task", "cat a.txt b.txt").ok(), "theirs\nmine\n");
    assert_contains(&world.fails(&["approve", &review]), "withdrawn");
    world.ok(&["approve", "task"]);
    assert_eq!(sh(&world, "cat a.txt b.txt"), "theirs\nmine\n");
}

#[test]
fn changes_shown_before_a_sync_cannot_land_after_it() {
    let world = World::new();
    finished(&world, "task", "echo new >a.txt");
    let mut console = world.console(&["land", "task"], 100, 30);
    console.wait_for("[y/N]");
    world.commit("b.txt", "mine\n");
    world.ok(&["sync", "task"]);
    console.send("y\r");
    console.wait_for("since those changes were shown");
    assert_eq!(console.exit_code(), Some(1));
    assert_eq!(world.read("b.txt"), "mine\n");
}

#[test]
fn landings_on_one_branch_take_turns() {
    let world = World::new();
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| finished(&world, name, &format!("echo x >{name}.txt")));
    std::thread::scope(|scope| {
        for mut approve in names.map(|name| world.command(&["approve", name])) {
            scope.spawn(move || Ran::of(&mut approve).ok());
        }
    });
    assert_eq!(sh(&world, "ls *.txt; git status -s"), "a.txt\nb.txt\nc.txt\n");
}

#[test]
fn a_workspace_too_large_to_review_says_so() {
    let world = World::new();
    finished(&world, "task", "dd if=/dev/null of=dump bs=1048576 seek=3072");
    assert_contains(&warnings(&world, "task")[0], "the largest file being \"dump\"");
    assert_contains(&world.fails(&["diff", "task"]), ".gitignore");
}

#[test]
fn a_file_that_the_repository_encrypts_never_lands_in_clear_text() {
    let world = World::new();
    for (key, value) in
        [("clean", "tr a-z n-za-m"), ("smudge", "tr a-z n-za-m"), ("required", "true")]
    {
        world.git(&["config", &format!("filter.crypt.{key}"), value]);
    }
    world.commit(".gitattributes", "*.key filter=crypt\n");
    world.start("job", "echo secret >api.key; echo open >notes");
    world.wait("job");
    let refusal = world.fails(&["approve", "job"]);
    assert_contains(&refusal, "requires a filter for api.key");
    assert_contains(&refusal, "agentmux diff job | git apply");
    assert_eq!(world.git(&["rev-list", "--count", "HEAD"]), "2");

    world.exec("job", "rm api.key").ok();
    world.ok(&["land", "job"]);
    assert_eq!(world.read("notes"), "open\n");
}

#[test]
fn a_carried_file_is_kept_during_a_merge_and_over_another_staged_version() {
    let world = World::new();
    sh(
        &world,
        "git checkout -qb side; echo z >z; git add z; git commit -qm Z; git checkout -q main",
    );
    sh(&world, "echo staged >README.md; git add README.md; echo mine >README.md");
    world.ok(&["new", "-d", "-n", "task", "--carry", "--", "sh", "-c", "echo agent >README.md"]);
    world.wait("task");
    assert_contains(&world.fails(&["land", "task"]), "would overwrite your own README.md");
    assert_eq!(world.git(&["show", ":README.md"]), "staged");

    sh(&world, "git reset -q; git merge -q --no-ff --no-commit side");
    assert_contains(&world.fails(&["land", "task"]), "a merge is unfinished");
    assert_eq!(world.read("README.md"), "mine\n");

    world.git(&["commit", "--quiet", "--no-edit"]);
    world.ok(&["land", "task"]);
    assert_eq!(world.read("README.md"), "agent\n");
}
