//! The client at ten times the usual size: the time from a key to what it shows.

use std::fs;
use std::time::Duration;

use crate::inputs::Random;
use crate::peer::{Bench, Peer, Running};
use crate::report::{Target, milliseconds, row};
use crate::terminal::Terminal;

const READY: char = 'Ѫ';
/// What a view shows first.
const OPENED: char = 'Ѭ';
/// What stands beside the word that is searched for.
const FOUND: char = 'Ѯ';

pub fn large_inputs(bench: &Bench) {
    many_sessions(bench);
    large_diffs(bench);
    long_history(bench);
    long_transcript(bench);
}

fn time(name: &str, terminal: &mut Terminal, keys: &str, signal: char) {
    terminal.drain(Duration::from_millis(500));
    let time = milliseconds(|| {
        terminal.send(keys);
        terminal.until(signal);
    });
    row(&format!("{name}, ms"), [None, None, None, Some(time)], Target::None);
}

/// A session whose script has run, and whose snapshot has been taken.
fn finished<'a>(bench: &'a Bench, script: &str) -> Running<'a> {
    let running = bench.start(Peer::Agentmux, &[format!("{script}; printf {READY}")]);
    running.run("agentmux", &["wait", "p0"]);
    running
}

fn many_sessions(bench: &Bench) {
    let script = |number| {
        let signal = [READY, OPENED].get(number).unwrap_or(&FOUND);
        format!("seq 1000; echo >{number}; printf {signal}; exec cat")
    };
    let running = bench.start(Peer::Agentmux, &(0..200).map(script).collect::<Vec<_>>());
    running.run("agentmux", &["ls"]);
    let mut terminal = running.attach_settled(READY);
    time("200 sessions: the next one", &mut terminal, "\x02n", OPENED);
    time("the same: pick one by name", &mut terminal, "\x02sp0\r", READY);
    time("the same: the overview", &mut terminal, "\x02e", FOUND);
}

fn large_diffs(bench: &Bench) {
    let changes = [
        (
            "5,000 files",
            "for n in $(seq 5000); do seq -f \"def f${n}_%g(): pass\" 40 >m$n.py; done",
        ),
        ("a file of 400,000 lines", "seq -f 'let value_%g = compute();' 400000 >m1.py"),
    ];
    for (name, change) in changes {
        let script = format!("{change}; sed -i 1i{OPENED} m1.py; echo NEEDLE {FOUND} >z.py");
        let running = finished(bench, &script);
        let mut terminal = running.attach_settled(READY);
        time(&format!("a diff of {name}: open it"), &mut terminal, "\x02v", OPENED);
        time("the same: search to its end", &mut terminal, "/NEEDLE\r", FOUND);
    }
}

fn long_history(bench: &Bench) {
    let mut random = Random(bench.seed);
    let file = bench.input("lines", (0..49_000).map(|_| random.log_line()).collect::<String>());
    let running = finished(bench, &format!("echo NEEDLE {FOUND}; cat {file}"));
    let mut terminal = running.attach_settled(READY);
    terminal.send("\x02[");
    time("49,000 lines of history: search to the start", &mut terminal, "?NEEDLE\r", FOUND);
}

fn long_transcript(bench: &Bench) {
    let message = |number| {
        let text = format!("{}{OPENED}", "word ".repeat(182));
        let message = serde_json::json!({ "id": format!("{number}"), "content": text });
        format!("{}\n", serde_json::json!({ "type": "assistant", "message": message }))
    };
    let file = bench.input("chat.jsonl", (0..100_000).map(message).collect::<String>());
    let running = bench.start(Peer::Agentmux, &[]);
    let profiles = running.home.path().join(".config/agentmux/profiles");
    fs::create_dir_all(&profiles).unwrap();
    let profile = "program = 'cat'\ntranscript = { format = 'claude', folder = 'chats' }";
    fs::write(profiles.join("long.toml"), profile).unwrap();
    let agentmux = |arguments: &[&str]| running.run("agentmux", arguments);
    agentmux(&["new", "-d", "-n", "p0", "-p", "long"]);
    agentmux(&["exec", "p0", "--", "sh", "-c", &format!("mkdir ~/chats; cp {file} ~/chats")]);
    agentmux(&["send-keys", "p0", &READY.to_string()]);
    time("100 MB of transcript: open it", &mut running.attach_settled(READY), "\x02t", OPENED);
}
