//! What the tests share: a throwaway user with a repository, and a terminal to sit at.

mod console;
mod site;
mod world;

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use console::Console;
pub use site::{Site, Visit};
pub use world::{Ran, World};

/// Long enough for a loaded machine. Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls for something that raises no event. The last error is the failure's message.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(5);
    loop {
        match attempt() {
            Ok(found) => return found,
            Err(last) => assert!(Instant::now() < deadline, "gave up waiting: {last}"),
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// For [`eventually`]: passes once `text` contains `wanted`.
pub fn containing(text: String, wanted: &str) -> Result<String, String> {
    if text.contains(wanted) { Ok(text) } else { Err(format!("no {wanted:?} in:\n{text}")) }
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

/// A port for another program to listen on. It lies below those that sessions and the kernel hand
/// out, so no other test takes it meanwhile.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    // Another run of the tests begins elsewhere.
    let first = std::process::id() % 80 * 100;
    let next = || 12_000 + ((first + TAKEN.fetch_add(1, Ordering::Relaxed)) % 8000) as u16;
    std::iter::repeat_with(next)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// The processes on this machine that have `marker` among their arguments.
pub fn processes_with(marker: &str) -> Vec<u32> {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let marked = system
        .processes()
        .values()
        .filter(|process| process.cmd().iter().any(|word| word == marker));
    let mut pids: Vec<u32> = marked.map(|process| process.pid().as_u32()).collect();
    pids.sort_unstable();
    pids
}

/// Signals a process that the test started.
pub fn signal(pid: u32, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.try_into().unwrap()), signal).unwrap();
}

/// Compares a file of the project with what it is generated from. `UPDATE_DOCS=1` rewrites it.
#[track_caller]
pub fn assert_generated(path: &str, expected: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, expected).unwrap();
    }
    let current = std::fs::read_to_string(file).is_ok_and(|text| text == expected);
    assert!(current, "{path} is stale; run: UPDATE_DOCS=1 cargo test is_current");
}
