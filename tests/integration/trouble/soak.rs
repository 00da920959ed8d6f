//! A hundred sessions under random use and random kills. Afterwards, what the server uses levels off.
//!
//! `SOAK_SEED` and `SOAK_ROUNDS` choose the run, and `--nocapture` shows its figures.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use nix::sys::signal::SIGKILL;

use crate::git::cli::{OBEDIENT, sh};
use crate::support::{World, assert_contains, eventually, processes_with, signal};

const SESSIONS: u64 = 100;
const LINES_PER_TURN: u64 = 500;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// A number below `bound` that depends only on the seed, the round and what it is for.
fn pick(round: u64, purpose: &str, bound: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (setting("SOAK_SEED", 1), round, purpose).hash(&mut hasher);
    hasher.finish() % bound
}

struct Agent<'a> {
    world: &'a World,
    name: String,
    /// The rounds in which it was given work. Each leaves a file and some lines.
    turns: Vec<u64>,
    starts: usize,
}

impl<'a> Agent<'a> {
    fn start(world: &'a World, name: String) -> Self {
        let script = format!("echo STARTED; {OBEDIENT}");
        world.ok(&["new", "-d", "-n", &name, "--", "sh", "-c", &script, &marker(world)]);
        Self { world, name, turns: Vec::new(), starts: 1 }
    }

    /// Repeats a command that a kill cut short, as a person would. `done` is how a repeat refuses.
    #[track_caller]
    fn insist(&self, command: &str, arguments: &[&str], done: Option<&str>) {
        let mut failures = Vec::new();
        loop {
            let ran = self.world.run(&[&[command, &self.name], arguments].concat());
            if ran.code == 0 || done.is_some_and(|done| ran.stderr.contains(done)) {
                return;
            }
            failures.push(ran.stderr);
            assert!(failures.len() < 3, "{command} {}: {failures:#?}", self.name);
        }
    }

    fn work(&mut self, round: u64) {
        let prompt = format!("echo {round} >work-{round}; seq -f {round}:%g {LINES_PER_TURN};");
        self.insist("send", &[&prompt], None);
        self.insist("wait", &["--timeout", "90s"], None);
        self.turns.push(round);
    }

    fn land(&self) {
        self.insist("wait", &["--timeout", "90s"], None);
        self.insist("land", &[], Some("no changes"));
    }

    fn remove_and_bring_back(&mut self) {
        self.insist("rm", &[], Some("no session named"));
        self.insist("restore", &[], Some("no removed session named"));
        self.insist("resume", &[], Some("is still running"));
        self.insist("wait", &["--timeout", "90s"], None);
        self.starts += 1;
    }

    /// The client is killed when its console is dropped.
    fn watch(&self, round: u64) {
        let console = eventually(|| {
            let console = self.world.console(&["attach", &self.name], 100, 30);
            let shown = console.wait_until("a screen", |shown| {
                ["error", &self.name].iter().any(|word| shown.text().contains(word))
            });
            if shown.contains("error") { Err(shown) } else { Ok(console) }
        });
        console.resize(60 + pick(round, "cols", 100) as u16, 10 + pick(round, "rows", 40) as u16);
        self.insist("wait", &["--timeout", "90s"], None);
    }

    fn assert_nothing_lost(&self) {
        let history = self.world.ok(&["capture", &self.name, "--history"]);
        assert_eq!(history.matches("STARTED").count(), self.starts, "{}", self.name);
        for round in &self.turns {
            let lines: String =
                (1..=LINES_PER_TURN).map(|line| format!("{round}:{line}\n")).collect();
            assert_contains(&history, &lines);
            assert_eq!(self.world.read(format!("work-{round}")), format!("{round}\n"));
        }
    }
}

fn marker(world: &World) -> String {
    world.root.join("agent").display().to_string()
}

/// What the server holds. The log and SQLite's own have fixed bounds, and are left out of the disk.
#[derive(Debug)]
struct Usage {
    memory_kib: u64,
    descriptors: usize,
    disk_kib: u64,
    processes: usize,
}

impl Usage {
    fn of(world: &World) -> Self {
        let server = format!("/proc/{}", world.server_pid().unwrap());
        let status = fs::read_to_string(format!("{server}/status")).unwrap();
        let memory = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        let stored = ["sessions", "repositories", "state.db"].map(|name| world.state.join(name));
        let entries = stored.iter().flat_map(walkdir::WalkDir::new).flatten();
        let files = entries.filter_map(|entry| fs::symlink_metadata(entry.path()).ok());
        let program = world.bin.join("agentmux");
        let everyone = fs::read_dir("/proc").unwrap().flatten();
        let programs = everyone.filter_map(|entry| fs::read_link(entry.path().join("exe")).ok());
        Self {
            memory_kib: memory.parse().unwrap(),
            descriptors: fs::read_dir(format!("{server}/fd")).unwrap().count(),
            disk_kib: files.filter(|file| file.nlink() == 1).map(|file| file.len()).sum::<u64>()
                >> 10,
            processes: programs.filter(|exe| *exe == program).count()
                + processes_with(&marker(world)).len(),
        }
    }

    fn is_level_with(&self, earlier: &Self) -> bool {
        self.descriptors <= earlier.descriptors
            && self.processes <= earlier.processes
            && self.memory_kib <= earlier.memory_kib + 4096
            && self.disk_kib <= earlier.disk_kib + 1024
    }
}

#[test]
#[ignore = "takes a minute or two"]
fn a_hundred_sessions_lose_nothing_to_kills_and_then_level_off() {
    let (world, rounds) = (World::new(), setting("SOAK_ROUNDS", 60));
    let mut agents: Vec<_> =
        (0..SESSIONS).map(|number| Agent::start(&world, format!("s{number:03}"))).collect();
    let mut kills = 0;
    for round in 0..rounds {
        let agent = &mut agents[pick(round, "agent", SESSIONS) as usize];
        let victim = eventually(|| world.server_pid().ok_or("no server".to_owned()));
        let is_killed = pick(round, "kill", 4) == 0;
        std::thread::scope(|scope| {
            if is_killed {
                kills += 1;
                scope.spawn(move || {
                    // This waits for nothing: it only moves the kill around within the round.
                    std::thread::sleep(Duration::from_millis(pick(round, "moment", 400)));
                    signal(victim, SIGKILL);
                });
            }
            agent.work(round);
            match pick(round, "action", 4) {
                0 => agent.land(),
                1 => agent.watch(round),
                2 => agent.remove_and_bring_back(),
                _ => {}
            }
        });
        // A killed server can linger for a moment.
        eventually(|| {
            world
                .server_pid()
                .filter(|pid| !is_killed || *pid != victim)
                .ok_or("no new server".to_owned())
        });
    }
    agents.iter().filter(|agent| !agent.turns.is_empty()).for_each(Agent::land);
    agents.iter().for_each(Agent::assert_nothing_lost);
    assert_eq!(processes_with(&marker(&world)).len() as u64, SESSIONS);
    assert_eq!(sh(&world, "git status -s; git fsck --no-dangling"), "");
    println!("{rounds} rounds, {kills} servers killed");

    let mut round = rounds;
    let mut come_and_go = |count: u64| {
        for _ in 0..count {
            round += 1;
            let mut agent = Agent::start(&world, format!("t{round}"));
            agent.work(round);
            agent.watch(round);
            agent.land();
            world.ok(&["rm", &agent.name]);
            world.ok(&["gc", "--yes"]);
        }
    };
    come_and_go(3);
    let level = Usage::of(&world);
    println!("at first: {level:?}");
    for _ in 0..3 {
        come_and_go(rounds / 20);
        let now = eventually(|| {
            let now = Usage::of(&world);
            if now.is_level_with(&level) {
                Ok(now)
            } else {
                Err(format!("{level:?} grew to {now:?}"))
            }
        });
        println!("{} sessions later: {now:?}", rounds / 20);
    }
}
