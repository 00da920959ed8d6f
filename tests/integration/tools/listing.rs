//! Which files the code index holds. Each listing starts from the last, and must still be git's.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::client::Mcp;
use super::index::ask;
use crate::support::{Ran, World, assert_contains};

const FOLDERS: [&str; 4] = ["a", "a/b", "a-b", "c.py"];
const FILES: [&str; 6] = ["x.py", "c.py", "a/x.py", "a/y.py", "a/b/x.py", "a-b/y.py"];
const RULES: [&str; 4] = [".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude"];
const PATTERNS: [&str; 8] = ["x.py", "!x.py", "a", "b/", "*.py", "!a", "c.py/", ""];

#[test]
fn after_any_changes_it_holds_what_git_lists() {
    let world = World::new();
    world.start("job", "cat");
    let (workspace, mut mcp) = (world.workspace("job"), Mcp::of(&world, "job"));
    let shell =
        |script: &str| Ran::of(world.program("sh").args(["-c", script]).current_dir(&workspace));
    let mut seed = 1_u32;
    let mut pick = |choices: &[&'static str]| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        choices[(seed >> 16) as usize % choices.len()]
    };
    let (write, mut sizes) = ("mkdir -p $(dirname $F); echo 'def here(): 1' >$F", BTreeSet::new());
    for step in 0..400 {
        let change = pick(&[
            write,
            write,
            write,
            write,
            "rm -r $F",
            "mkdir -p $D",
            "mv -T $D $E",
            "echo \"$P\" >$R",
            "echo \"$P\" >>$R",
            "rm $R",
            "git add -f $F",
            "git rm -rf --cached $F",
        ]);
        let [f, d, e, r, p] = [&FILES[..], &FOLDERS, &FOLDERS, &RULES, &PATTERNS].map(&mut pick);
        let script = format!("F={f} D={d} E={e} R={r} P='{p}'; {change}");
        let listed = shell(&format!("{script}; git ls-files -co --exclude-standard '*.py'")).stdout;
        let expected: BTreeSet<&str> =
            listed.lines().filter(|path| workspace.join(path).is_file()).collect();
        // An outline looks only at the way to its file, and must leave the rest to be found.
        let file = pick(&FILES);
        let outline = mcp.call("outline", json!({ "file": file }));
        assert_eq!(
            outline.is_ok(),
            expected.contains(file),
            "step {step}: {script}: {file}: {outline:?}"
        );
        if pick(&["ask", "change more first"]) != "ask" {
            continue;
        }
        let answer = mcp.call("symbols", json!({ "words": "here" })).unwrap();
        let found = answer.lines().filter_map(|line| line.strip_suffix(":1 function here"));
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "step {step}: {script}");
        sizes.insert(expected.len());
    }
    assert!(sizes.len() > 4, "{sizes:?}");
}

#[test]
fn an_ignore_file_over_its_limit_hides_nothing() {
    let world = World::new();
    world.start("job", "cat");
    let workspace = world.workspace("job");
    world.write(workspace.join("a.py"), "def here(): 1\n");
    for (comment_bytes, answer) in [(1 << 19, "No name"), (1 << 20, "a.py:1")] {
        world.write(workspace.join(".gitignore"), &format!("a.py\n{}", "#".repeat(comment_bytes)));
        assert_contains(&ask(&world, "job", "symbols here"), answer);
    }
}

#[test]
#[ignore = "makes 300,000 files"]
fn a_workspace_past_its_limits_says_that_answers_are_incomplete() {
    let world = World::new();
    world.commit(".gitignore", "many/*.js");
    world.commit("a.py", "def near(): 1\n");
    world.start("job", "cat");
    let workspace = world.workspace("job");
    let is_whole = || !ask(&world, "job", "symbols near").contains("Incomplete");

    let deep = workspace.join("d/".repeat(99));
    world.write(deep.join("a.py"), "def deep(): 1\n");
    assert_contains(&ask(&world, "job", "symbols deep"), "a.py:1 function deep");
    assert!(is_whole());
    world.write(deep.join("d/a.py"), "def deeper(): 1\n");
    assert!(!is_whole());
    fs::remove_dir_all(deep.join("d")).unwrap();
    assert!(is_whole());

    // Links to a few files are quicker to make than files, and one file can have only so many.
    let many = workspace.join("many");
    fs::create_dir(&many).unwrap();
    let file = |number: u32| many.join(format!("{number}.js"));
    for number in 0..300_000 {
        match number % 10_000 {
            0 => fs::write(file(number), "").unwrap(),
            rest => fs::hard_link(file(number - rest), file(number)).unwrap(),
        }
    }
    assert!(!is_whole());
    (0..200).for_each(|number| fs::remove_file(file(number)).unwrap());
    assert!(is_whole());
}
