//! Landing, and everything that must stop one without changing anything.

use agentmux::error::ErrorKind;
use agentmux::git::{Landing, LandingRequest, Workspace};
use agentmux::model::diff::Strategy;

use super::fixture::{User, changes, sed};

const STRATEGIES: [Strategy; 3] = [Strategy::Squash, Strategy::Merge, Strategy::Rebase];

/// Two commits and an uncommitted file, while `main` has moved on.
fn diverged(user: &User) -> Workspace {
    let workspace = user.workspace();
    let edit = sed("1s/.*/first/", "lines.txt");
    user.agent(&workspace, &format!("{edit}; git commit -qam One; echo two >a.txt; git commit -qam Two --author='Bot <bot@example.com>'; echo new >b.txt"));
    user.does("echo last >>lines.txt; git commit -qam Mine");
    workspace
}

#[test]
fn each_strategy_lands_the_same_files_with_its_own_history() {
    let histories = [
        "Ada Do it\nAda Mine\nAda Start",
        "Ada Do it\nAda Do it\nBot Two\nAda One\nAda Mine\nAda Start",
        "Ada Do it\nBot Two\nAda One\nAda Mine\nAda Start",
    ];
    for (strategy, history) in STRATEGIES.into_iter().zip(histories) {
        let user = User::new();
        user.land(&mut diverged(&user), strategy).unwrap();
        assert_eq!(user.does("git log --topo-order --format='%an %s'"), history, "{strategy}");
        let files = "sed -n '1p;$p' lines.txt; cat a.txt b.txt; git status -s; git fsck";
        assert_eq!(user.does(files), "first\nlast\ntwo\nnew", "{strategy}");
    }
}

#[test]
fn a_session_can_edit_the_same_line_and_land_again() {
    for strategy in STRATEGIES {
        let user = User::new();
        let mut workspace = diverged(&user);
        user.land(&mut workspace, strategy).unwrap();
        assert_eq!(changes(&workspace), [""; 0]);
        user.agent(
            &workspace,
            "echo three >a.txt; echo newer >b.txt; git add -A; git commit -qm Three",
        );
        user.land(&mut workspace, strategy).unwrap();
        assert_eq!(user.does("cat a.txt b.txt; tail -n1 lines.txt"), "three\nnewer\nlast");
    }
}

#[test]
fn the_approved_snapshot_lands_once_whatever_came_later() {
    let user = User::new();
    let workspace = user.workspace();
    user.agent(&workspace, "echo approved >a.txt");
    let before = user.state();
    let stored =
        serde_json::to_string(&user.prepare(&workspace, Strategy::Squash).unwrap()).unwrap();
    assert_eq!(user.state(), before);
    user.agent(&workspace, "echo later >a.txt");
    let landing: Landing = serde_json::from_str(&stored).unwrap();
    landing.finish(&user.env).unwrap();
    user.does("git commit -qm After --allow-empty");
    landing.finish(&user.env).unwrap();
    assert_eq!(user.does("cat a.txt; git log --format=%s"), "approved\nAfter\nDo it\nStart");
}

#[test]
fn a_conflict_names_its_files_and_changes_nothing() {
    let user = User::new();
    let mut workspace = user.workspace();
    user.agent(&workspace, "echo theirs >a.txt; rm lines.txt");
    user.does("echo mine | tee a.txt >>lines.txt; git commit -qam Mine");
    let before = user.state();
    let error = user.land(&mut workspace, Strategy::Squash).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Conflict);
    assert_eq!(error.message, "the changes conflict with main in a.txt, lines.txt");
    assert_eq!(user.state(), before);
}

#[test]
fn no_file_of_the_users_is_overwritten() {
    for (local, named) in [
        ("echo mine >a.txt", "a.txt"),
        ("echo mine >a.txt; git add a.txt; echo two >a.txt", "a.txt"),
        ("echo mine >>lines.txt", "lines.txt"),
        ("echo mine >new.txt", "new.txt"),
        ("mkdir new.txt; echo mine >new.txt/x", "new.txt/x"),
        ("mkdir build; echo mine >build/out", "build/out"),
        ("echo mine >build", "build"),
    ] {
        let user = User::new();
        let mut workspace = user.workspace();
        user.agent(&workspace, "echo two >a.txt; rm lines.txt; mkdir build; echo x >build/out; echo y >new.txt; git add -f build");
        user.does(local);
        let before = user.state();
        let error = user.land(&mut workspace, Strategy::Squash).unwrap_err();
        assert!(error.message.contains(&format!("your own {named} in")), "{local}: {error}");
        assert_eq!(user.state(), before, "{local}");
    }
}

#[test]
fn unrelated_local_changes_stay_and_no_hook_runs() {
    let user = User::new();
    user.does("git config core.hooksPath hooks; git config merge.autoStash true; git config branch.main.mergeOptions --squash");
    let mut workspace = user.workspace();
    user.agent(
        &workspace,
        r#"mkdir hooks; cd hooks; printf '#!/bin/sh\ntouch "$HOME/ran"' >post-merge; chmod +x *
        cp post-merge reference-transaction; cp post-merge post-index-change"#,
    );
    user.does("echo staged >a.txt; git add a.txt; echo edited >>lines.txt");
    user.land(&mut workspace, Strategy::Squash).unwrap();
    assert!(!user.home.join("ran").exists());
    assert_eq!(user.does("git status -s; git log -1 --format=%s"), "M  a.txt\n M lines.txt\nDo it");
    user.does("git branch other; test -e ../ran");
}

#[test]
fn a_branch_that_moved_or_is_being_rebased_is_left_alone() {
    let user = User::new();
    let workspace = diverged(&user);
    let landing = user.prepare(&workspace, Strategy::Squash).unwrap();
    user.does("GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD~");
    assert!(landing.finish(&user.env).unwrap_err().message.contains("being rebased"));
    user.does("git rebase --abort; git reset -q --hard HEAD~");
    assert!(landing.finish(&user.env).unwrap_err().message.contains("moved"));
    assert_eq!(user.does("git log --format=%s"), "Start");
}

#[test]
fn a_landing_follows_the_branch_to_wherever_it_is_checked_out() {
    let user = User::new();
    let mut workspace = user.workspace();
    user.agent(&workspace, "echo two >a.txt");
    user.does("git checkout -qb elsewhere");
    user.land(&mut workspace, Strategy::Squash).unwrap();
    assert_eq!(
        user.does("cat a.txt; git show main:a.txt; git worktree add -q ../linked main"),
        "one\ntwo"
    );
    user.agent(&workspace, "echo three >a.txt");
    user.land(&mut workspace, Strategy::Squash).unwrap();
    assert_eq!(user.does("cat a.txt ../linked/a.txt; git -C ../linked status -s"), "one\nthree");
}

#[test]
fn another_branch_gets_only_the_sessions_own_changes() {
    let user = User::new();
    user.does("git branch release; echo unreleased >u.txt; git add -A; git commit -qm Unreleased");
    let workspace = user.workspace();
    user.agent(&workspace, "echo fix >a.txt; git commit -qam Fix");
    let prepare = |strategy| {
        let (snapshot, onto) = (workspace.snapshot().unwrap().id, Some("release".to_owned()));
        user.prepare_for(
            &workspace,
            &LandingRequest { snapshot, strategy, message: "Fix".into(), onto },
        )
    };
    assert!(prepare(Strategy::Merge).unwrap_err().message.contains("lacks commits"));
    prepare(Strategy::Rebase).unwrap().finish(&user.env).unwrap();
    assert_eq!(user.does("git diff --name-only main~ release"), "a.txt");
}

#[test]
fn carried_changes_land_unless_the_user_has_changed_them_since() {
    let user = User::new();
    user.does("echo mine >a.txt; git add a.txt; echo new >b.txt; echo kept >c.txt; rm lines.txt; echo key >.env");
    let before = user.state();
    let mut workspace = user.create(None, true).unwrap();
    assert_eq!(user.state(), before);
    assert_eq!(
        changes(&workspace),
        ["modified a.txt", "added b.txt", "added c.txt", "deleted lines.txt"]
    );
    user.agent(&workspace, "test ! -e .env; echo more | tee -a a.txt >>b.txt");

    user.does("echo newer >b.txt");
    assert!(user.land(&mut workspace, Strategy::Squash).unwrap_err().message.contains("own b.txt"));
    user.does("echo new >b.txt");
    user.land(&mut workspace, Strategy::Squash).unwrap();
    assert_eq!(user.does("git status -s; cat a.txt b.txt c.txt"), "mine\nmore\nnew\nmore\nkept");
}

#[test]
fn the_users_signing_applies() {
    let user = User::new();
    user.does(
        r#"cat >../sign <<'END'
#!/bin/sh
cat >/dev/null
printf '\n[GNUPG:] SIG_CREATED \n' >&2
printf '%s\n' '-----BEGIN PGP SIGNATURE-----' made-up '-----END PGP SIGNATURE-----'
END
        chmod +x ../sign; git config gpg.program "$HOME/sign""#,
    );
    let mut workspace = diverged(&user);
    user.does("git config commit.gpgSign true");
    user.land(&mut workspace, Strategy::Rebase).unwrap();
    assert_eq!(user.does("git log --format=raw | grep -c made-up"), "3");

    user.does("git config gpg.program false");
    user.agent(&workspace, "echo more >a.txt");
    assert!(
        user.land(&mut workspace, Strategy::Squash).unwrap_err().message.contains("cannot sign")
    );
}

#[test]
fn files_links_and_folders_can_take_each_others_places() {
    let shapes = [
        "echo file >it",
        "mkdir -p it/deep; echo inner | tee it/same >it/deep/er",
        "ln -s real it",
    ];
    for (before, after) in [(0, 1), (1, 0), (2, 1), (1, 2)].map(|(a, b)| (shapes[a], shapes[b])) {
        for carry in [false, true] {
            let user = User::new();
            user.does("mkdir real; echo real | tee real/same >real/deep");
            user.does(&format!("{before}; git add -A; git commit -qm Before"));
            let change = format!("rm -r it; {after}");
            user.does(if carry { &change } else { "" });
            let mut workspace = user.create(None, carry).unwrap();
            user.agent(&workspace, &change);

            if carry && before.starts_with("mkdir") {
                // Git will not delete a folder's files while a file stands in its place.
                let state = user.state();
                let error = user.land(&mut workspace, Strategy::Squash).unwrap_err();
                assert!(error.message.contains("your own it in"), "{error}");
                assert_eq!(user.state(), state);
                user.does("rm it");
            }
            let landed = user.land(&mut workspace, Strategy::Squash);
            assert_eq!(landed.err(), None, "{before}; {change}; carried: {carry}");
            assert_eq!(user.does("git status -s; cat real/*"), "real\nreal");
            assert_eq!(
                user.does("git ls-files"),
                user.agent(&workspace, "git add -A; git ls-files")
            );
        }
    }
}

#[test]
fn a_folder_of_the_users_in_place_of_a_deleted_file_is_in_the_way() {
    let user = User::new();
    let mut workspace = user.workspace();
    user.agent(&workspace, "rm a.txt; mkdir a.txt; echo theirs >a.txt/.env; git add -f a.txt");
    user.does("rm a.txt; mkdir a.txt; echo mine >a.txt/.env");

    let error = user.land(&mut workspace, Strategy::Squash).unwrap_err();
    assert!(error.message.contains("your own a.txt/.env in"), "{error}");
    assert_eq!(user.does("cat a.txt/.env"), "mine");
}

#[test]
fn changes_to_different_paths_can_still_meet() {
    let user = User::new();
    let mut workspace = user.workspace();
    user.agent(&workspace, "echo last >>lines.txt; echo file >it");
    user.does("git mv lines.txt moved.txt; mkdir it; touch it/x; git add it; git commit -qm Mine");
    assert_eq!(user.land(&mut workspace, Strategy::Squash).unwrap_err().kind, ErrorKind::Conflict);

    user.agent(&workspace, "rm it");
    user.land(&mut workspace, Strategy::Squash).unwrap();
    assert_eq!(user.does("tail -n1 moved.txt; ls"), "last\na.txt\nit\nmoved.txt");
}
