//! Each tool through `agentmux mcp`, on a small input and on ten times the usual one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::Mcp;
use crate::corpus::Corpus;
use crate::phone::{Kind, OWNER, Phone};
use crate::speed::{spread, timed, until_indexed};
use crate::support::{Ran, Site, World, containing, eventually};

/// A session can ask for only ten pushes at a time, and a concierge's turn starts only five things.
const RUNS: usize = 5;
const FLOW: &str = "version: 1\nname: flow
agents: { a: { command: [sh, -c, 'echo $AGENTMUX_SESSION >$WF_BLACKBOARD/s/name; sleep 600'] } }
workflow: [{ step: s, agent: a, goal: g, comms: [report] }]";

struct Size {
    files: usize,
    sessions: usize,
    notes: usize,
    page_bytes: usize,
}

const SMALL: Size = Size { files: 200, sessions: 2, notes: 20, page_bytes: 50_000 };
const LARGE: Size = Size { files: 200_000, sessions: 200, notes: 1_990, page_bytes: 2_000_000 };

#[derive(Default)]
struct Rows(Vec<(String, String)>);

impl Rows {
    fn add(&mut self, label: &str, times: impl Iterator<Item = Duration>) {
        self.0.push((label.to_owned(), spread(times.collect())));
    }

    /// The label's first word is the tool.
    fn call(
        &mut self,
        mcp: &mut Mcp,
        label: &str,
        runs: usize,
        arguments: impl Fn(usize) -> Value,
    ) {
        let tool = label.split([' ', ',']).next().unwrap();
        let once = |run| {
            let arguments = arguments(run);
            timed(|| mcp.call(tool, arguments).unwrap())
        };
        self.add(label, (0..runs).map(once));
    }
}

pub fn report(corpus: &Corpus) {
    let [small, large] = [SMALL, LARGE].map(|size| {
        let mut rows = Rows::default();
        index(&mut rows, corpus, &size);
        let world = World::new();
        let mut mcp = among_sessions(&mut rows, &world, &size);
        memory(&mut rows, &world, &mut mcp, &size);
        web(&mut rows, &world, &mut mcp, &size);
        step(&mut rows, &world);
        concierge(&mut rows, &world);
        rows.0
    });
    println!("\n| median / slowest | small | large |\n| --- | --- | --- |");
    for ((label, small), (_, large)) in small.iter().zip(large) {
        println!("| {label} | {small} | {large} |");
    }
}

fn index(rows: &mut Rows, corpus: &Corpus, size: &Size) {
    let mut world = World::new();
    corpus.lend_programs(&mut world);
    let path = |number| format!("area{}/part{}/f{number}.py", number / 2500, number / 50);
    for number in 0..size.files {
        let file = world.repo.join(path(number));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("def step_{number}():\n    log(step_{}())\n", number + 1)).unwrap();
    }
    // Straight into a pack, where as many loose objects would take minutes.
    world.git(&["-c", "core.bigFileThreshold=1", "add", "."]);
    world.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message", "Fill"]);
    world.start("job", "cat");
    rows.add("the first answer", [timed(|| until_indexed(&world, "job"))].into_iter());

    let (mut mcp, workspace) = (Mcp::of(&world, "job"), world.workspace("job"));
    let name = |run| format!("step_{}", run * size.files / RUNS);
    for tool in ["definition", "callers", "callees"] {
        rows.call(&mut mcp, tool, RUNS, |run| json!({ "name": name(run) }));
    }
    rows.call(&mut mcp, "callers, with a match in every file", RUNS, |_| json!({ "name": "log" }));
    rows.call(&mut mcp, "symbols", RUNS, |run| json!({ "words": name(run) }));
    rows.call(
        &mut mcp,
        "symbols, with a match in every file",
        RUNS,
        |_| json!({ "words": "step" }),
    );
    rows.call(&mut mcp, "outline", RUNS, |run| json!({ "file": path(run) }));
    rows.call(&mut mcp, "definition, after a new file", RUNS, |run| {
        fs::write(
            workspace.join(path(size.files - 1) + &format!("{run}.py")),
            format!("new_{run} = 1"),
        )
        .unwrap();
        json!({ "name": format!("new_{run}") })
    });
    for command in ["git status --short", "rg -nwF step_7 ."] {
        let once =
            || Ran::of(world.program("sh").args(["-c", command]).current_dir(&workspace)).ok();
        rows.add(&format!("({command})"), (0..RUNS).map(|_| timed(once)));
    }
}

fn among_sessions(rows: &mut Rows, world: &World, size: &Size) -> Mcp {
    let hits = json!({ "results": [{ "title": "A hit", "url": "https://h.test/" }] });
    let search = Site::start(move |_| Site::reply(200, &[], hits.to_string()));
    world.configure(&format!("profile = 'idle'\nweb.searxng = '{}'", search.url("/")));
    world.git(&["init", "--quiet", "--bare", "../origin"]);
    world.git(&["remote", "add", "origin", "../origin"]);
    world.git(&["push", "--quiet", "origin", "main"]);
    (1..size.sessions)
        .for_each(|number| world.start(&format!("other{number}"), "echo 1 >file; cat"));
    world.start("job", "cat");
    world.write(world.workspace("job").join("file"), "1");

    let start = || Mcp::of(world, "job").tools();
    rows.add("starting, to the list of tools", (0..RUNS).map(|_| timed(start)));
    let mut mcp = Mcp::of(world, "job");
    let ask = |run| {
        let question = format!("Question {run}?");
        timed(|| {
            let id = mcp.begin(
                "tools/call",
                json!({ "name": "ask", "arguments": { "question": question } }),
            );
            eventually(|| containing(world.ok(&["inbox"]), &question));
            world.ok(&["send", "job", "yes"]);
            mcp.response(id)
        })
    };
    rows.add("ask, with `inbox` and `send`", (0..RUNS).map(ask));
    rows.call(&mut mcp, "push, to its request", RUNS, |_| json!({}));
    mcp
}

fn memory(rows: &mut Rows, world: &World, mcp: &mut Mcp, size: &Size) {
    let text = |number| {
        format!(
            "Service {number} keeps its orders in table {}, since prices are in cents",
            number % 40
        )
    };
    let add = |number| timed(|| world.ok(&["memory", "add", &text(number)]));
    let added: Vec<_> = (0..size.notes).map(add).collect();
    rows.add("(agentmux memory add)", added.into_iter().rev().take(RUNS));
    rows.call(mcp, "remember", RUNS, |run| json!({ "text": text(size.notes + run) }));
    rows.call(
        mcp,
        "recall",
        RUNS,
        |run| json!({ "query": format!("prices of orders in table {run}") }),
    );
}

fn web(rows: &mut Rows, world: &World, mcp: &mut Mcp, size: &Size) {
    let part =
        "<h2>Orders</h2><p>Prices are in <b>cents</b>, as <a href='/guide'>the guide</a> says.</p>";
    let page = part.repeat(size.page_bytes / part.len());
    let site =
        Site::on(world.port("job"), move |_| Site::reply(200, &["content-type: text/html"], &page));
    rows.call(mcp, "web_fetch", RUNS, |_| json!({ "url": site.url("/") }));
    rows.call(mcp, "web_search", RUNS, |_| json!({ "query": "orders" }));
}

fn step(rows: &mut Rows, world: &World) {
    world.write(world.state.join("workflows/flow.yaml"), FLOW);
    world.ok(&["run", "-d", "-n", "flow", "flow", "a task"]);
    let name = world.state.join(format!("sessions/{}/notes/s/name", world.session("flow")["id"]));
    let step = eventually(|| containing(fs::read_to_string(&name).unwrap_or_default(), "\n"));
    let mut mcp = Mcp::of(world, step.trim());
    rows.call(&mut mcp, "report", RUNS, |_| json!({ "text": "Halfway" }));
    rows.call(&mut mcp, "verdict", RUNS, |_| json!({ "result": "done" }));
}

fn concierge(rows: &mut Rows, world: &World) {
    world.write(world.bin.join("idle"), "#!/bin/sh\necho BEGAN; exec sleep 600");
    fs::set_permissions(world.bin.join("idle"), PermissionsExt::from_mode(0o755)).unwrap();
    let profile = "program = 'idle'\nlaunch = [{ when = ['headless'], args = ['headless'] }]";
    world.write(world.state.join("profiles/idle.toml"), profile);
    let phone = Phone::set_up(Kind::Telegram, world);
    phone.write_as(OWNER, "Hello");
    world.wait_for_screen("concierge", "BEGAN");
    let mut mcp = Mcp::of(world, "concierge");
    rows.call(&mut mcp, "status", RUNS, |_| json!({}));
    rows.call(&mut mcp, "start_task", 3, |run| json!({ "task": format!("task {run}") }));
    rows.call(
        &mut mcp,
        "start_workflow",
        2,
        |run| json!({ "workflow": "flow", "task": format!("check {run}") }),
    );
}
