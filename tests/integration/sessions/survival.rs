//! Agents outlive the server, and sessions outlive the machine.

use std::fs;
use std::path::Path;

use nix::sys::signal::{SIGKILL, SIGSTOP};

use super::NOTE_TAKER;
use crate::git::cli::{OBEDIENT, turn};
use crate::support::{Ran, World, assert_contains, eventually, processes_with, signal};

/// Starts a full-screen agent with history, which prints its next input as bytes and exits with 7.
fn start_full_screen(world: &World) -> String {
    let marker = world.root.join("agent").display().to_string();
    let script = r"seq 8000; stty raw -echo; printf '\033[?1049h\033[?1003h\033[?2004h\033[>1u\033[Hfull screen'
        keys=$(head -c 7 | od -An -c | tr -d ' \n'); printf '\033[?1049l%s' $keys; exit 7";
    world.ok(&["new", "-d", "-n", "job", "--", "sh", "-c", script, &marker]);
    world.wait_for_screen("job", "full screen");
    marker
}

fn assert_intact_after(replace_server: impl Fn(&World)) {
    let world = World::new();
    let marker = start_full_screen(&world);
    let (agent, server) = (processes_with(&marker)[0], world.server_pid());
    let before = world.ok(&["capture", "job", "--history", "--ansi"]);
    replace_server(&world);

    assert_ne!(world.server_pid(), server);
    assert!(processes_with(&marker).contains(&agent));
    assert!(world.ok(&["capture", "job", "--history", "--ansi"]) == before);
    world.ok(&["send-keys", "job", "S-Enter"]);
    assert_eq!(world.wait("job"), "exited");
    assert_eq!(world.session("job")["exit_code"], 7);
    let history = world.ok(&["capture", "job", "--history"]);
    assert!(history.starts_with("1\n2\n") && history.contains("\n8000\n033[13;2u"), "{history}");
}

#[test]
fn an_agent_outlives_a_killed_server() {
    assert_intact_after(World::crash_server);
}

#[test]
fn an_agent_outlives_an_upgrade() {
    assert_intact_after(|world| {
        let script = r#"cp "$0" "$0.new" && mv "$0.new" "$0""#;
        Ran::of(world.program("sh").args(["-c", script]).arg(world.bin.join("agentmux"))).ok();
        world.ok(&["server", "restart"]);
        assert_contains(&world.exec("job", "agentmux --version").ok(), agentmux::VERSION);
    });
}

#[test]
fn output_and_an_exit_while_no_server_runs_are_not_lost() {
    let world = World::new();
    world.start("job", "until [ -e go ]; do sleep 0.05; done; touch gone; seq 30000; exit 4");
    let (workspace, server) = (world.workspace("job"), world.server_pid().unwrap());
    signal(server, SIGSTOP);
    fs::write(workspace.join("go"), "").unwrap();
    eventually(|| {
        workspace.join("gone").exists().then_some(()).ok_or("it has not begun".to_owned())
    });
    signal(server, SIGKILL);

    assert_eq!(world.wait("job"), "exited");
    assert_eq!(world.session("job")["exit_code"], 4);
    let expected: String = (1..=30000).map(|number| format!("{number}\n")).collect();
    assert!(world.ok(&["capture", "job", "--history"]).trim_end() == expected.trim_end());
    assert_eq!(world.inbox().len(), 1);
}

#[test]
fn a_client_reconnects_and_a_request_keeps_its_id() {
    let world = World::new();
    world.start("notes", NOTE_TAKER);
    world.wait("notes");
    let requests = world.inbox();
    let client = world.console(&["attach"], 100, 30);
    client.wait_for("notes");
    world.crash_server();
    assert_eq!(world.inbox(), requests);
    world.ok(&["send", "notes", "after the crash"]);
    client.wait_for("after the crash");
}

#[test]
fn kill_server_ends_everything_and_resume_starts_the_same_launch() {
    let world = World::new();
    let marker = world.root.join("agent").display().to_string();
    let script = r#"echo run >>runs; echo "A=$A in $AGENTMUX_SANDBOX $(wc -l <runs | tr -d ' ')"; ls "$1" || echo confined; read -r _"#;
    world.ok(&[
        "new",
        "-d",
        "-n",
        "job",
        "-e",
        "A=1",
        "--",
        "sh",
        "-c",
        script,
        &marker,
        world.repo.join("README.md").to_str().unwrap(),
    ]);
    world.wait_for_screen("job", "confined");
    world.ok(&["kill-server"]);
    assert_eq!((processes_with(&marker), world.server_pid()), (vec![], None));

    world.configure("[sandbox]\nkind = \"none\"\n");
    assert_eq!(world.session("job")["state"], "exited");
    assert_contains(&world.ok(&["capture", "job"]), "A=1 in native 1");
    world.ok(&["resume", "job"]);
    world.wait_for_screen("job", "A=1 in native 2");
    world.wait_for_screen("job", "confined");
    assert_contains(&world.ok(&["capture", "job", "--history"]), "A=1 in native 1");
}

#[test]
fn after_a_reboot_a_session_has_its_screen_and_resumes() {
    let world = World::new();
    let marker = start_full_screen(&world);
    // A reboot: the server, the keeper and the agent all go at once, with no chance to tidy up.
    let server = world.server_pid().unwrap();
    let mut system = sysinfo::System::new().unwrap();
    system.refresh_processes(sysinfo::ProcessesToUpdate::All, true);
    let lineage = processes_with(&marker).into_iter().flat_map(|pid| {
        std::iter::successors(system.process(sysinfo::Pid::from_u32(pid)), |process| {
            system.process(process.parent()?).filter(|parent| parent.name() == "agentmux")
        })
    });
    let pids: Vec<u32> = lineage.map(|process| process.pid().as_u32()).chain([server]).collect();
    for stop_then_kill in [SIGSTOP, SIGKILL] {
        for &pid in &pids {
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), stop_then_kill).ok();
        }
    }

    assert_eq!(world.wait("job"), "exited");
    assert_contains(&world.ok(&["capture", "job"]), "full screen");
    assert_contains(&world.ok(&["capture", "job", "--history"]), "\n7900\n");
    world.ok(&["resume", "job"]);
    assert_eq!(world.session("job")["state"], "working");
}

#[test]
fn a_prompt_runs_once_though_the_disk_is_slow_and_the_server_dies() {
    let world = World::new();
    // Its signals wake the server between the paste and its Enter.
    let restless =
        r#"while sleep 0.05; do [ -e runs ] || printf '\033]7501;state=idle\033\\'; done &"#;
    world.start("job", &format!("{restless}{OBEDIENT}"));
    world.wait("job");
    let runs = Path::new(world.session("job")["workspace"].as_str().unwrap()).join("runs");
    world.slow_down("sessions");
    std::thread::scope(|scope| {
        scope.spawn(|| world.run(&["send", "job", "echo ran >>runs"]));
        eventually(|| fs::metadata(&runs).map_err(|error| error.to_string()));
        world.crash_server();
    });
    world.wait("job");
    assert_eq!(world.read(runs), "ran\n");
}

#[test]
fn an_agents_hooks_and_answers_do_not_wait_for_the_store() {
    let world = World::new();
    // Closing a request outlasts the test.
    let numbers =
        "SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE NEW.resolution IS NOT NULL LIMIT 1e9";
    let count = format!("SELECT (WITH RECURSIVE n (i) AS ({numbers}) SELECT count(*) FROM n)");
    world.before_storing("requests", &count);
    world.start(
        "job",
        r#"answer=$(agentmux agent ask Why); agentmux agent hook x {}; echo "got $answer"; cat"#,
    );
    eventually(|| world.inbox().pop().ok_or("no question".to_owned()));
    let _answer = world.console(&["send", "job", "because"], 80, 24);
    world.wait_for_screen("job", "got because");

    world.crash_server();
    let database = rusqlite::Connection::open(world.state.join("state.db")).unwrap();
    database.execute_batch("DROP TRIGGER hinder").unwrap();
}

#[test]
fn a_damaged_database_is_kept_aside_and_its_sessions_come_back() {
    for kept_bytes in [0, 5000] {
        let world = World::new();
        world.start("job", "echo 1 >one.txt");
        world.wait("job");
        world.ok(&["kill-server"]);
        let database = world.state.join("state.db");
        fs::remove_file(world.state.join("state.db-wal")).ok();
        fs::File::options().write(true).open(&database).unwrap().set_len(kept_bytes).unwrap();

        let ran = world.run(&["ls"]);
        let kept = ran.stderr.split([' ', ';']).find(|word| word.contains("state.db.damaged"));
        assert_eq!(fs::metadata(kept.expect(&ran.stderr)).unwrap().len(), kept_bytes);
        assert_contains(&ran.stdout, "job");
        assert_contains(&world.ok(&["diff", "job"]), "one.txt");
    }
}

#[test]
fn running_agents_outlive_damaged_records_and_are_not_started_again() {
    let world = World::new();
    world.commit(".agentmux/config.toml", "setup = 'true'");
    let marker = world.root.join("agent").display().to_string();
    for name in ["copied", "lost"] {
        let script = format!("echo >>starts; {OBEDIENT}");
        world.ok(&["new", "echo >>prompts", "-d", "-n", name, "--", "sh", "-c", &script, &marker]);
        world.wait(name);
    }
    // Whatever the server still writes is damaged too.
    let damage = "UPDATE sessions SET record = '{}';
        CREATE TRIGGER damage AFTER INSERT ON sessions BEGIN UPDATE sessions SET record = '{}'; END";
    let database = rusqlite::Connection::open(world.state.join("state.db")).unwrap();
    database.execute_batch(damage).unwrap();
    fs::write(world.state.join("sessions/2/session.json"), "").unwrap();
    world.crash_server();

    turn(&world, "copied", "echo >>prompts");
    world.ok(&["send", "copied", "exit"]);
    world.ok(&["wait", "copied", "--for", "exited", "--timeout", "90s"]);
    assert_eq!(
        world.exec("copied", "wc -l <starts; wc -l <prompts").ok().replace(' ', ""),
        "1\n2\n"
    );
    assert_eq!(processes_with(&marker).len(), 1);
    world.ok(&["kill-server"]);
    assert!(processes_with(&marker).is_empty());
}

#[test]
fn an_unreadable_record_gives_way_to_its_copy_or_costs_only_itself() {
    let world = World::new();
    for name in ["copied", "lost", "removed", "whole"] {
        world.start(name, &format!("echo 1 >{name}.txt"));
        world.wait(name);
    }
    world.ok(&["rm", "removed"]);
    world.ok(&["kill-server"]);
    let damage = "UPDATE sessions SET record = json_remove(record, '$.launch') WHERE id < 4;
        UPDATE requests SET record = 'rubbish' WHERE id = 1";
    rusqlite::Connection::open(world.state.join("state.db"))
        .unwrap()
        .execute_batch(damage)
        .unwrap();
    let lost = world.state.join("sessions/2");
    fs::write(lost.join("session.json"), "").unwrap();

    let listed = world.run(&["ls"]);
    assert_contains(&listed.stderr, &format!("whose files are in {}: missing", lost.display()));
    assert!(world.inbox().iter().all(|request| request["session"] != "lost"));
    world.ok(&["restore", "removed"]);
    for name in ["copied", "removed", "whole"] {
        assert_contains(&world.ok(&["diff", name]), &format!("{name}.txt"));
    }
    world.ok(&["approve", "whole"]);
    world.ok(&["gc", "--yes", "--unlanded"]);
    assert_eq!(world.read(lost.join("work/shop/lost.txt")), "1\n");
}

#[test]
fn a_database_from_a_later_version_is_left_alone() {
    let world = World::new();
    world.ok(&["ls"]);
    world.ok(&["kill-server"]);
    rusqlite::Connection::open(world.state.join("state.db"))
        .unwrap()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    assert_contains(&world.fails(&["ls"]), "a newer agentmux wrote it");
}
