//! The client between a user's terminal and a pane.

use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{Color, NamedColor};
use nix::sys::signal::Signal;

use super::*;
use crate::support::{assert_contains, eventually, signal};

const GREEDY: &str = "printf '\\033[>3u\\033[?1003h\\033[?1006h\\033[?2004h\\033[5 q'";

#[track_caller]
fn assert_restored(console: &mut Console) {
    console.exit_code();
    let shown = console.shown();
    assert_eq!(*shown.term.mode(), TermMode::default(), "{}", shown.text());
    assert_eq!(shown.term.cursor_style(), Default::default());
}

#[test]
fn shift_enter_reaches_each_pane_in_its_own_dialect() {
    let world = World::new();
    world.start("kitty", &format!("printf '\\033[>1u'; {SHOW_INPUT}"));
    world.start("plain", SHOW_INPUT);
    for (name, expected) in [("kitty", "^[[13;2u^[[13;2u."), ("plain", "^M^M.")] {
        let console = attach(&world, name, "ready");
        console.send("\x1b[13;2u\x1b[27;2;13~.");
        console.wait_for(expected);
    }
}

#[test]
fn a_paste_with_the_prefix_in_it_is_one_paste_and_the_prefix_twice_is_one() {
    let world = World::new();
    world.start("one", &format!("printf '\\033[?2004h'; {SHOW_INPUT}"));
    let console = attach(&world, "one", "ready");
    console.send("\x1b[200~a");
    "\x02db\x1b[201~".bytes().for_each(|byte| console.send([byte]));
    console.send("\x02\x02\x1b");
    console.wait_for("^[[200~a^Bdb^[[201~^B^[");
}

#[test]
fn every_mode_is_undone_however_the_client_ends() {
    let world = World::new();
    world.start("one", &format!("{GREEDY}; {SHOW_INPUT}"));
    let greedy = || {
        let console = attach(&world, "one", "ready");
        let wanted = TermMode::MOUSE_MOTION | TermMode::REPORT_EVENT_TYPES | TermMode::ALT_SCREEN;
        console.wait_until("the pane's modes", |shown| shown.term.mode().contains(wanted));
        console
    };
    let mut detached = greedy();
    detached.prefixed("d");
    assert_restored(&mut detached);
    assert_contains(&detached.shown().text(), "agentmux attach one");

    let mut signalled = greedy();
    signal(signalled.pid(), Signal::SIGTERM);
    assert_restored(&mut signalled);

    let mut abandoned = greedy();
    world.ok(&["kill-server"]);
    assert_restored(&mut abandoned);
    assert_contains(&abandoned.shown().text(), "the server was stopped");
}

#[test]
fn no_view_resizes_the_pane() {
    let world = World::new();
    start_fitted(&world, "one", SHOW_SIZE);
    let console = attach(&world, "one", "27 95");
    for (key, text) in [
        ("v", "No changes"),
        ("i", "Nobody needs"),
        ("e", "go there"),
        ("?", "After the prefix"),
        ("[", "copy mode"),
        (":", "commands"),
    ] {
        console.prefixed(key);
        console.wait_for(text);
        console.send(ESCAPE);
        wait_gone(&console, text);
    }
    console.send("end\r");
    console.wait_for("got end");
    assert_eq!(world.ok(&["capture", "one"]), "27 95\nend\ngot end\n");
}

#[test]
fn a_pane_follows_the_client_that_types_and_never_a_read_only_one() {
    let world = World::new();
    start_fitted(&world, "one", SHOW_SIZE);
    let wide = attach(&world, "one", "27 95");
    let watcher = world.console(&["attach", "--read-only"], 80, 20);
    watcher.wait_for("read-only");
    watcher.send("x\r");
    watcher.wait_for("this client is read-only");
    let phone = world.console(&["attach"], 65, 35);
    phone.wait_for("27 95");
    wide.send("a\r");
    watcher.wait_for("got a");
    assert_eq!(world.ok(&["capture", "one"]), "27 95\na\ngot a\n");
    phone.send("b");
    phone.wait_for("33 65");
}

#[test]
fn a_pane_s_links_colours_and_clipboard_reach_the_terminal_and_its_defaults_stay_inside() {
    let world = World::new();
    let script = "read -r go; printf '\\033]11;#102030\\a\\033]8;;https://example.com\\aa link\\033]8;;\\a\\033]52;c;aGk=\\a'; cat";
    world.start("one", script);
    let console = attach(&world, "one", "sandboxed");
    console.send("\r");
    let (column, row) = place_of(&console, "a link");
    wait_for_clipboard(&console, "hi");
    let shown = console.shown();
    let cell = |column| &shown.term.grid()[Line(row as i32)][Column(column)];
    assert_eq!(cell(column).hyperlink().unwrap().uri(), "https://example.com");
    assert!(matches!(cell(column + 20).bg, Color::Spec(rgb) if rgb.b == 0x30));
    assert_eq!(cell(1).bg, Color::Named(NamedColor::Background));
    assert!(!String::from_utf8_lossy(&shown.raw).contains("]11;#"));
}

#[test]
fn a_pane_learns_the_terminal_s_colours_and_its_focus() {
    let world = World::new();
    let script = "stty raw -echo; printf '\\033[?1004h\\033[?2031hready\\r\\n'; cat -v";
    world.start("one", script);
    let console = attach(&world, "one", "ready");
    console.send("\x1b[O");
    console.wait_for("^[[O");
    console.send("\x1b[?997;2n\x1b]11;rgb:ffff/ffff/ffff\x1b\\");
    console.wait_for("^[[?997;2n");
}

#[test]
fn text_of_disputed_width_moves_no_border() {
    let world = World::new();
    let text = "➡\u{fe0f} 🇯🇵 👨\u{200d}👩\u{200d}👧 漢 ｶﾞ e\u{301} ";
    world.start("one", &format!("while read -r n; do for i in $(seq 300); do printf '{text}'; done; echo; echo \"end $n\"; done"));
    let console = attach(&world, "one", "sandboxed");
    console.prefixed("%");
    console.send("echo beside$((1+1))\r");
    console.wait_for("beside2");
    console.prefixed("o");
    for (round, cols) in [(1, 101), (2, 120)] {
        console.resize(cols, 30);
        console.send(format!("{round}\r"));
        console.wait_for(&format!("end {round}"));
    }
    console.wait_until("straight borders", |shown| {
        let is_border = |row, column| shown.term.grid()[Line(row)][Column(column)].c == '│';
        (1..28).all(|row| is_border(row, 24) && is_border(row, 72))
            && shown.text().contains("beside2")
    });
    let squeezed = |line: &str| line.replace(' ', "");
    // The last keys can reach the pane before its new size does.
    eventually(|| {
        let screen = console.shown().text();
        let drawn = screen.lines().filter_map(|line| line.split('│').nth(1)).map(squeezed);
        let held = world.ok(&["capture", "one"]);
        let is_same = drawn.filter(|line| !line.is_empty()).eq(held.lines().map(squeezed));
        is_same.then_some(()).ok_or(format!("{screen}\nis drawn for\n{held}"))
    });
}

#[test]
fn keys_typed_while_the_server_is_away_are_never_repeated() {
    let world = World::new();
    world.start("one", SHOW_INPUT);
    let console = attach(&world, "one", "ready");
    console.send("before.");
    console.wait_for("before.");
    let server = world.server_pid().unwrap();
    signal(server, Signal::SIGSTOP);
    console.send("lost");
    console.prefixed("?");
    console.wait_for("After the prefix");
    console.send("q");
    signal(server, Signal::SIGKILL);
    eventually(|| world.server_pid().filter(|pid| *pid != server).ok_or(String::new()));
    world.ok(&["send-keys", "one", "-l", "back."]);
    console.wait_for("back.");
    console.send("after");
    console.wait_for("before.back.after");
}

#[test]
fn no_size_is_too_small_for_any_view() {
    let world = World::new();
    world.start("one", "echo 漢字 > a; echo written");
    world.wait("one");
    let mut console = attach(&world, "one", "written");
    for keys in ["%", "[", "v", "a", "i", "e", "t", "?", ":", "c", "&"] {
        console.prefixed(keys);
        for (cols, rows) in [(2, 1), (3, 5), (9, 3), (70, 2), (120, 30)] {
            let before = console.shown().raw.len();
            console.resize(cols, rows);
            console.wait_until("a frame of that size", |shown| {
                shown.raw[before..].windows(4).any(|bytes| bytes == b"\x1b[2J")
            });
        }
    }
    console.prefixed("d");
    assert_eq!(console.exit_code(), Some(0), "{}", console.shown().text());
}

#[test]
#[ignore = "needs tmux"]
fn it_works_inside_tmux() {
    let world = World::new();
    world.start("one", SHOW_INPUT);
    let mut tmux = world.program(which::which("tmux").unwrap());
    tmux.arg("-S").arg(world.root.join("tmux")).args(["-f", "/dev/null", "new", "agentmux attach"]);
    let mut console = Console::spawn(tmux, 120, 30);
    console.wait_for("ready");
    console.send("x\x1b[A");
    console.wait_for("x^[[A");
    console.prefixed("\x02d");
    assert_eq!(console.exit_code(), Some(0));
    assert_eq!(world.session("one")["state"], "working");
}
