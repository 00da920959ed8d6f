//! State folders that released versions wrote open whole. `tests/fixtures/state/make.sh` makes one.

use std::fs;
use std::path::Path;

use crate::support::{Ran, World, assert_contains};

/// Where the fixtures were made. Stored paths are absolute.
const ORIGIN: &str = "/tmp/agentmux-fixture";

fn unpack(archive: &Path) -> World {
    let world = World::new();
    fs::remove_dir_all(&world.repo).unwrap();
    Ran::of(world.program("tar").current_dir(&world.root).args(["-xzof"]).arg(archive)).ok();
    let root = world.root.to_str().unwrap();
    for folder in [&world.state, &world.home] {
        for file in
            walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path())
        {
            if let Some(text) = fs::read_to_string(&file).ok().filter(|text| text.contains(ORIGIN))
            {
                fs::write(file, text.replace(ORIGIN, root)).unwrap();
            }
        }
    }
    let database = rusqlite::Connection::open(world.state.join("state.db")).unwrap();
    let list = "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
                WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type IN ('TEXT', 'BLOB')";
    let mut list = database.prepare(list).unwrap();
    let columns = list.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    for (table, column) in columns.collect::<Result<Vec<(String, String)>, _>>().unwrap() {
        let update = format!(
            "UPDATE {table} SET {column} = replace({column}, ?1, ?2)
             WHERE typeof({column}) = 'text' AND instr({column}, ?1)"
        );
        database.execute(&update, [ORIGIN, root]).unwrap();
    }
    world
}

#[test]
fn every_stored_format_opens_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/state");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let archives: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|end| end == "gz")).collect();
    assert!(!archives.is_empty());
    archives.iter().map(|archive| unpack(archive)).for_each(|world| check(&world));
}

fn check(world: &World) {
    let listing = world.run(&["ls"]);
    assert_eq!(listing.stderr, "");
    for name in ["landed", "review", "confined", "paused", "listed"] {
        assert_contains(&listing.stdout, name);
    }
    for harness in ["claude", "codex", "copilot", "gemini", "opencode", "pi"] {
        assert_eq!(world.session(harness)["profile"], harness);
    }
    assert_eq!(world.session("confined")["sandbox"], "native");
    assert_contains(&world.ok(&["capture", "confined"]), "in a sandbox");
    assert_contains(&world.ok(&["diff", "confined"]), "+confined");
    let history = world.ok(&["capture", "review", "--history", "--ansi"]);
    assert!(history.starts_with("1\n2\n") && history.contains("300\n\x1b[0;31mred"), "{history}");
    assert_contains(&world.ok(&["undo", "review", "--list"]), "turn 1");
    assert_contains(&world.ok(&["schedule", "list"]), "leap");
    assert_contains(&world.ok(&["capture", "paused", "--history"]), "write");

    let past: serde_json::Value =
        serde_json::from_str(&world.ok(&["runs", "--past", "--json"])).unwrap();
    assert_eq!([&past[0]["name"], &past[1]["name"]], ["noted", "shelved"]);
    assert!(fs::read_dir(past[0]["notes"].as_str().unwrap()).unwrap().next().is_some());

    world.ok(&["approve", "review"]);
    world.ok(&["approve", "paused"]);
    world.ok(&["restore", "archived"]);
    world.ok(&["land", "archived"]);
    let landed = world.git(&["ls-tree", "--name-only", "main"]);
    assert_eq!(landed, "README.md\narchived.txt\nlanded.txt\nreview.txt\nrun.txt");
    for note in ["Use pnpm", "Tabs are four wide"] {
        assert_contains(&world.ok(&["memory", "search", note]), note);
    }

    world.ok(&["resume", "review"]);
    world.wait("review");
    assert_contains(&world.ok(&["diff", "review"]), " again\n+again");
}
