//! Reading changes in the diff view.

use alacritty_terminal::index::{Column, Line};

use super::*;
use crate::support::assert_contains;

fn diff_of(world: &World, script: &str, text: &str) -> Console {
    world.start("one", &format!("{script}; echo edited; cat"));
    let console = attach(world, "one", "edited");
    console.prefixed("v");
    console.wait_for(text);
    console
}

#[test]
fn every_kind_of_change_is_shown_unified_side_by_side_and_narrow() {
    let world = World::new();
    world.commit(
        "cart.rs",
        "fn total(items: &[Item]) -> u32 {\n    items.iter().map(|item| item.price).sum()\n}\n",
    );
    world.commit("old name", "a file that moves\n");
    world.commit("run.sh", "true\n");
    let script = r"sed -i.bak 's/item.price/item.price * item.count/' cart.rs; rm cart.rs.bak README.md
        mv 'old name' 'new name'; chmod +x run.sh; printf '\0\1' >logo.png
        printf 'a\033[2J\342\200\256b' >.envrc";
    let console = diff_of(&world, script, "item.count");
    console.resize(120, 36);
    let check = |name: &str, is_ready: fn(&str) -> bool| {
        let screen = console.wait_until(name, |shown| {
            is_ready(&shown.text()) && shown.text().ends_with("q close\n")
        });
        insta::assert_snapshot!(name, screen);
    };
    check("unified", |screen| screen.contains("→ executable"));
    console.send("s");
    check("side_by_side", |screen| screen.matches("fn total").count() == 2);
    console.send("s");
    console.resize(50, 36);
    check("narrow", |screen| !screen.contains('│'));
}

#[test]
fn syntax_and_changed_words_stand_out() {
    let world = World::new();
    world.commit("a.rs", "fn keep() {}\nlet value = before;\n");
    let console = diff_of(&world, "sed -i.bak s/before/after/ a.rs; rm a.rs.bak", "after");
    let look = |text| {
        let (column, row) = place_of(&console, text);
        move |shown: &alacritty_terminal::Term<_>| {
            let cell = &shown.grid()[Line(row as i32)][Column(column)];
            (cell.fg, cell.flags)
        }
    };
    let [keyword, name, kept, changed] = ["fn ", "keep", "value = after", "after"].map(look);
    console.wait_until("colours", |shown| {
        keyword(&shown.term) != name(&shown.term) && kept(&shown.term) != changed(&shown.term)
    });
}

#[test]
fn it_follows_the_file_being_edited_until_the_person_moves() {
    let world = World::new();
    let console = diff_of(&world, "seq 100 >a; seq 100 >z", "+ 10");
    world.exec("one", "echo latest >>z").ok();
    console.wait_for("+ latest");
    console.send("g");
    wait_gone(&console, "following");
    world.exec("one", "echo later >>z").ok();
    assert!(!console.wait_for("+202").contains("+ late"));
}

#[test]
fn jumps_and_searches_cross_a_huge_diff() {
    let world = World::new();
    let script = "seq 50000 >big; for n in $(seq 100 400); do echo \"body $n\" >file$n; done";
    let console = diff_of(&world, script, "302 files");
    console.send("\t");
    console.wait_for("+ body 101");
    console.send("/body 390\r");
    console.wait_for("+ body 391");
    console.send("/49990\r");
    console.wait_for("+ 49991");
    console.send("/body 250\r");
    console.wait_for("+ body 251");
    console.send("/body 3\r");
    console.wait_for("+ body 301");
    console.send("N");
    console.wait_for("+ body 400");
    console.send("/unwritten\r");
    console.wait_for("not found");
    console.send("g");
    click(&console, "file110");
    console.wait_for("+ body 111");
}

#[test]
fn changes_that_no_request_offers_can_be_landed() {
    let world = World::new();
    let console = diff_of(&world, "echo draft >plan", "+ draft");
    console.send("a");
    assert_contains(&console.wait_for("Enter land"), "held at");
    console.send("Add the plan\r");
    console.wait_for("archive one?");
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Add the plan");
}

#[test]
fn a_hunk_and_a_file_are_reverted() {
    let world = World::new();
    let lines: String = (1..=20).map(|number| format!("{number}\n")).collect();
    world.commit("a", &lines);
    let console = diff_of(&world, "(echo top; seq 20; echo end) >a; echo stray >b", "+ end");
    console.send("]]xy");
    assert_contains(&wait_gone(&console, "+ end"), "+ top");
    console.send("GXy");
    wait_gone(&console, "stray");
    assert_eq!(world.exec("one", "cat a; ls b").stdout, format!("top\n{lines}"));
}

#[test]
fn one_range_holds_only_what_came_since_the_diff_was_closed() {
    let world = World::new();
    let console = diff_of(&world, "echo early >a", "+ early");
    console.send("q");
    console.wait_for("edited");
    world.exec("one", "echo late >b").ok();
    console.prefixed("vtt");
    console.wait_until("only the new change", |shown| {
        let screen = shown.text();
        screen.contains("since you last looked")
            && screen.contains("+ late")
            && !screen.contains("early")
    });
}

#[test]
fn a_search_fetches_the_files_on_its_way_and_reaches_into_a_long_line() {
    let world = World::new();
    let script =
        r"for n in $(seq 100 400); do echo $n >file$n; done; seq 200000 | tr '\n' ' ' >file200";
    let console = diff_of(&world, script, "301 files");
    console.send("/199999 200000\r");
    console.wait_for("+ 201");
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_diff_never_takes_much_more_memory_than_its_text() {
    let world = World::new();
    let console = diff_of(&world, r"seq 500000 | tr '\n' ' ' >bundle", "+ 1 2 3");
    let status = world.read(format!("/proc/{}/status", console.pid()));
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kilobytes: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    assert!(kilobytes < 200_000, "{peak}");
}
