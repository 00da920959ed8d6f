//! How long building and asking take. Commands, ripgrep among them, are timed inside the sandbox.

use std::fs;
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::Mcp;
use crate::corpus::Corpus;
use crate::support::{Ran, World};

/// With this as its first argument, the benchmark prints the microseconds that a command takes.
pub const TIMER: &str = "time";
const RUNS: usize = 5;
/// How many files give the names that are asked for.
const SUBJECTS: usize = 20;
/// Names with very many matches are asked for as well.
const COMMON: [&str; 2] = ["new", "get"];

pub fn time(command: &[String]) {
    for _ in 0..RUNS {
        println!(
            "{}",
            timed(|| Command::new(&command[0]).args(&command[1..]).output().unwrap()).as_micros()
        );
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn in_sandbox(world: &World, command: &[&str]) -> Vec<Duration> {
    world.ok(&[&["exec", "second", "--"], command].concat());
    let printed = world.ok(&[&["exec", "second", "--", "timer", TIMER], command].concat());
    printed.lines().map(|micros| Duration::from_micros(micros.parse().unwrap())).collect()
}

/// The median and the 95th percentile.
pub fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let [median, high] = [50, 95].map(|share| times[times.len() * share / 100].as_secs_f64() * 1e3);
    format!("{median:.1} / {high:.1} ms")
}

/// Asks until the answer is whole.
pub fn until_indexed(world: &World, session: &str) {
    loop {
        let ran = world.exec(session, "agentmux agent definition main");
        if !ran.stderr.contains("ask again") && !ran.ok().contains("Ask again") {
            return;
        }
    }
}

pub fn report(corpus: &Corpus, lines: usize) {
    let files = corpus.sample(lines);
    let world = corpus.world(&files);
    fs::copy(std::env::current_exe().unwrap(), world.bin.join("timer")).unwrap();
    println!(
        "\n{} lines in {} files",
        files.iter().map(|file| file.lines).sum::<usize>(),
        files.len()
    );

    let first_answer = |session: &str| {
        world.start(session, "cat");
        timed(|| until_indexed(&world, session))
    };
    println!("cold, to the first answer: {:.2?}", first_answer("first"));
    let later = ["second", "third", "fourth"].map(first_answer);
    println!("later sessions, to their first answer: {later:.0?}");
    let ctags = timed(|| Ran::of(world.program("ctags").args(["-R", "-f", "../tags", "."])).ok());
    println!("ctags -R: {ctags:.2?}");
    let stored: u64 = agentmux::os::files::sizes_below(&world.state.join("indexes")).sum();
    println!("the shared index: {:.1} MB", stored as f64 / 1e6);

    let mut mcp = Mcp::of(&world, "second");
    let paths =
        files.iter().step_by(files.len() / SUBJECTS).map(|file| file.path.to_str().unwrap());
    let paths: Vec<&str> = paths.collect();
    let function_in = |path: &&str| {
        let outline = mcp.call("outline", json!({ "file": path })).ok()?;
        let line = outline
            .lines()
            .rfind(|line| line.contains(" function ") || line.contains(" method "))?;
        line.rsplit([' ', '.']).next().filter(|name| *name != "_").map(str::to_owned)
    };
    let names: Vec<String> = paths.iter().filter_map(function_in).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).chain(COMMON).collect();

    println!(
        "\n| median / 95th percentile, {} names | MCP | command |\n| --- | --- | --- |",
        names.len()
    );
    for (tool, argument, subjects) in [
        ("definition", "name", &names),
        ("callers", "name", &names),
        ("callees", "name", &names),
        ("symbols", "words", &names),
        ("outline", "file", &paths),
    ] {
        let each = subjects.iter().flat_map(|subject| [subject; RUNS]);
        let served =
            each.map(|subject| timed(|| mcp.call(tool, json!({ argument: subject })).unwrap()));
        let served = spread(served.collect());
        let run = subjects
            .iter()
            .flat_map(|subject| in_sandbox(&world, &["agentmux", "agent", tool, subject]));
        println!("| {tool} | {served} | {} |", spread(run.collect()));
    }
    let searched = names.iter().flat_map(|name| in_sandbox(&world, &["rg", "-nwF", name, "."]));
    println!("| rg -nwF NAME | | {} |", spread(searched.collect()));

    let workspace = world.workspace("second");
    let mut after_writing = |path: &str, number: usize| {
        let file = fs::File::options().append(true).create(true).open(workspace.join(path));
        writeln!(file.unwrap(), "\ndef added_{number}(): pass").unwrap();
        timed(|| {
            let answer = mcp.call("definition", json!({ "name": format!("added_{number}") }));
            assert!(answer.unwrap().starts_with(path));
        })
    };
    let python: Vec<_> = files.iter().filter(|file| file.path.starts_with("python")).collect();
    let edited = python.iter().step_by(python.len() / SUBJECTS).enumerate();
    let edited = edited.map(|(number, file)| after_writing(file.path.to_str().unwrap(), number));
    println!("| definition, after an edit | {} | |", spread(edited.collect()));
    let added = (100..100 + SUBJECTS)
        .map(|number| after_writing(&format!("python/new_{number}.py"), number));
    println!("| definition, after a new file | {} | |", spread(added.collect()));
}
