//! Transcripts and event streams that the real harnesses wrote for one scripted turn.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use agentmux::agent::{HeadlessStream, Ledger, Profile, read_transcript};
use agentmux::model::transcript::EntryKind::{Answer, Prompt, ToolCall, ToolResult, Unknown};
use agentmux::model::transcript::Usage;
use agentmux::os::SessionPaths;

use super::user::{HARNESSES, User, fixture, write};

const FOLDERS: [&str; 6] = [
    ".claude/projects",
    ".codex/sessions",
    ".local/share/opencode/agentmux",
    ".gemini/tmp",
    ".copilot/session-state",
    ".pi/agent/sessions",
];
const FINAL: &str = "Done: the scripted turn is complete.";

fn recorded(name: &str) -> String {
    fs::read_to_string(fixture(&format!("transcripts/{name}.jsonl"))).unwrap()
}

fn tokens(usage: Usage) -> [u64; 4] {
    [usage.input, usage.output, usage.cache_read, usage.cache_write]
}

fn claude_session(user: &User) -> (Profile, SessionPaths, PathBuf) {
    let paths = user.paths().session(1);
    let file = paths.home().join(".claude/projects/shop/id.jsonl");
    write(&file, &recorded("claude.session"));
    (user.load("claude").unwrap(), paths, file)
}

#[test]
fn every_harness_reads_as_the_same_turn_with_the_same_tokens() {
    let user = User::with(&[]);
    for (name, folder) in HARNESSES.into_iter().zip(FOLDERS) {
        let (profile, paths) = (user.load(name).unwrap(), user.paths().session(name));
        write(&paths.home().join(folder).join("a/id.jsonl"), &recorded(&format!("{name}.session")));

        let entries = read_transcript(&profile, &paths, Some("id")).unwrap();
        let kinds: Vec<_> = entries.iter().map(|entry| entry.kind).collect();
        assert_eq!(kinds, [Prompt, ToolCall, ToolResult, Answer], "{name}: {entries:#?}");
        assert!(entries[1].text.starts_with("echo hello >> hello.txt && git add"), "{entries:?}");
        assert!(entries[1].tool.is_some() && entries[1].tool == entries[2].tool, "{entries:?}");
        assert_eq!(entries[3].text, FINAL);

        let spending = Ledger::new(&profile, &paths).refresh();
        assert_eq!(tokens(spending.total), [2000, 100, 400, 0], "{name}");
        assert_eq!(spending.days.into_values().collect::<Vec<_>>(), [spending.total], "{name}");
        assert_eq!(spending.context.unwrap().used, 1250, "{name}");
    }
}

#[test]
fn every_headless_stream_gives_its_conversation_and_its_answer() {
    let user = User::with(&[]);
    for name in HARNESSES {
        let mut stream = HeadlessStream::new(&user.load(name).unwrap());
        assert!(stream.outcome(0).failure.is_some(), "{name} has not finished");
        let progress: Vec<_> = recorded(&format!("{name}.headless"))
            .lines()
            .flat_map(|line| stream.feed(line))
            .collect();
        assert!(progress.iter().any(|entry| entry.kind == ToolCall), "{name}");

        let outcome = stream.outcome(0);
        assert_eq!((outcome.text.as_str(), outcome.failure), (FINAL, None), "{name}");
        assert!(outcome.conversation.is_some(), "{name}");
        if name != "copilot" {
            assert_eq!(tokens(outcome.usage), [2000, 100, 400, 0], "{name}");
        }
        assert!(stream.outcome(1).failure.is_some(), "{name}");
    }
}

#[test]
fn a_subagents_result_does_not_end_the_turn() {
    let mut stream = HeadlessStream::new(&User::with(&[]).load("claude").unwrap());
    stream.feed(
        r#"{"type":"result","is_error":false,"result":"done","parent_tool_use_id":"toolu_1"}"#,
    );
    assert_eq!(
        stream.outcome(0).failure.as_deref(),
        Some("the agent exited before its turn ended")
    );
}

#[test]
fn the_ledger_reads_only_what_was_appended_and_waits_for_whole_lines() {
    let user = User::with(&[]);
    let (profile, paths, file) = claude_session(&user);
    let mut ledger = Ledger::new(&profile, &paths);
    assert_eq!(ledger.refresh().total.output, 100);

    // If these bytes were read again, their other ids would count as new replies.
    let mut handle = OpenOptions::new().write(true).open(&file).unwrap();
    handle.write_all(recorded("claude.session").replace("msg_", "MSG_").as_bytes()).unwrap();
    let reply = r#"{"type":"assistant","timestamp":"2030-06-15T12:00:00Z","message":{"id":"new","usage":{"output_tokens":7}}}"#;
    write!(handle, "{}", &reply[..50]).unwrap();
    assert_eq!(ledger.refresh().total.output, 100);
    writeln!(handle, "{}\n{reply}", &reply[50..]).unwrap();
    let spending = ledger.refresh();
    assert_eq!((spending.total.output, spending.days.len()), (107, 2));

    fs::remove_file(file).unwrap();
    assert_eq!(ledger.refresh(), spending);
}

#[test]
fn many_huge_transcripts_are_read_a_part_at_a_time() {
    let user = User::with(&[]);
    let (profile, paths, file) = claude_session(&user);
    let sparse = fs::File::create(file.with_file_name("sparse.jsonl")).unwrap();
    sparse.set_len(2 << 30).unwrap();
    sparse.set_modified(std::time::UNIX_EPOCH).unwrap();

    let mut ledger = Ledger::new(&profile, &paths);
    assert_eq!(ledger.refresh().total.output, 0);
    assert_eq!(ledger.refresh().total.output, 100);
}

#[test]
fn a_record_that_is_not_understood_says_so_and_hides_nothing_else() {
    let user = User::with(&[]);
    let (profile, paths, file) = claude_session(&user);
    let strange = r#"{"type":"assistant","message":{"content":[{"type":"hologram"}]}}"#;
    fs::write(file, format!("not json\n{strange}\n{}", recorded("claude.session"))).unwrap();
    let entries = read_transcript(&profile, &paths, None).unwrap();
    assert_eq!((entries.len(), entries[0].kind), (6, Unknown));
    assert_eq!(entries[1].text, "agentmux does not understand this record: hologram");
}

#[test]
fn a_link_or_a_pipe_among_the_transcripts_is_not_read() {
    let user = User::with(&[]);
    let (profile, paths, file) = claude_session(&user);
    let outside = user.write("other.jsonl", &recorded("claude.session").replace("msg_", "MSG_"));
    symlink(outside, file.with_file_name("link.jsonl")).unwrap();
    nix::unistd::mkfifo(&file.with_file_name("pipe.jsonl"), nix::sys::stat::Mode::S_IRWXU).unwrap();

    assert_eq!(Ledger::new(&profile, &paths).refresh().total.output, 100);
    assert!(read_transcript(&profile, &paths, Some("link")).is_err());
    assert!(read_transcript(&profile, &paths, Some("pipe")).is_err());
}
