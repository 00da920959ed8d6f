//! Approving and rejecting changes with the keys.

use super::*;
use crate::support::{assert_contains, containing, eventually};

/// An agent that commits each line which it is sent, and then ends its turn.
const SCRIBE: &str = r#"
    report() { printf '\033]7501;state=%s\033\134' "$1"; }
    line=first
    while :; do
        report working
        echo "$line" >>notes && git add . && git commit -qm "Note $line"
        echo "wrote $line"
        report done
        read -r line || exit
    done"#;

fn in_review() -> (World, Console) {
    let world = World::new();
    world.start("one", SCRIBE);
    world.wait("one");
    let console = attach(&world, "one", "1 needs you");
    (world, console)
}

#[test]
fn an_approval_lands_the_snapshot_on_screen_with_the_edited_message_and_offers_to_archive() {
    let (world, console) = in_review();
    console.prefixed("a");
    assert_contains(&console.wait_for("Enter land"), "+ first");
    world.exec("one", "echo late >>notes").ok();
    assert!(!console.wait_for("the workspace has changed since").contains("+ late"));
    console.send(" of all\r");
    console.wait_for("archive one?");
    assert_eq!(world.read("notes"), "first\n");
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Note first of all");
    console.send("y");
    console.wait_for("No sessions yet");
}

#[test]
fn an_enter_typed_before_the_diff_was_shown_approves_nothing() {
    let (world, console) = in_review();
    console.prefixed("a\r!");
    console.wait_for("Note first!");
    assert_eq!(world.inbox().len(), 1);
}

#[test]
fn a_request_that_is_replaced_on_screen_is_not_approved_by_the_key_meant_for_it() {
    let (world, console) = in_review();
    console.prefixed("a");
    console.wait_for("Enter land");
    world.ok(&["send", "one", "second"]);
    world.wait("one");
    console.wait_for("no longer open");
    console.send("\r!");
    assert!(!console.wait_for("Note first!").contains("second"));
    assert_eq!(world.inbox().len(), 1);
    assert!(!world.repo.join("notes").exists());
}

#[test]
fn a_rejection_carries_its_note_and_the_notes_on_lines() {
    let world = World::new();
    let script = r"printf 'alpha\nbeta\n' >words; printf '\033[?2004h\033]7501;state=%s\033\134' working done; cat";
    world.start("one", script);
    world.wait("one");
    let console = attach(&world, "one", "1 needs you");
    console.prefixed("v");
    console.wait_for("+ beta");
    console.send("Gcuse gamma\rq");
    eventually(|| containing(world.session("one").to_string(), "use gamma"));
    drop(console);
    let console = attach(&world, "one", "1 needs you");
    console.prefixed("r");
    assert_contains(&console.wait_for("with 1 line note"), "┃ use gamma");
    console.send("nearly there\r");
    eventually(|| {
        containing(world.ok(&["capture", "one"]), "nearly there\n\nwords:2\n> beta\nuse gamma")
    });
    assert!(!world.repo.join("words").exists());
    eventually(|| containing(world.session("one")["notes"].to_string(), "null"));
}

#[test]
fn a_failed_landing_says_why_and_keeps_the_message() {
    let (world, console) = in_review();
    world.write("notes", "mine\n");
    console.prefixed("a");
    console.wait_for("Enter land");
    console.send(" again\r");
    assert_contains(&console.wait_for("hint:"), "Note first again");
    std::fs::remove_file(world.repo.join("notes")).unwrap();
    console.send("\r");
    console.wait_for("archive one?");
}

#[test]
fn a_read_only_client_cannot_approve() {
    let (world, _) = in_review();
    let console = world.console(&["attach", "--read-only"], 120, 30);
    console.wait_for("1 needs you");
    console.prefixed("v");
    console.wait_for("+ first");
    console.send("a\r");
    console.prefixed("a");
    console.wait_for("this client is read-only");
    assert_eq!(world.inbox().len(), 1);
}

#[test]
fn a_merge_lists_the_commits_that_it_keeps() {
    let (world, console) = in_review();
    console.prefixed("a");
    console.wait_for("Enter land");
    console.send("\t");
    assert_contains(&console.wait_for("It keeps 1 commit"), "· merge");
    console.send("\r");
    console.wait_for("archive one?");
    assert_contains(&world.git(&["log", "--format=%s"]), "Note first");
}

#[test]
fn a_failed_check_goes_back_to_the_agent_or_is_waived_with_one_key() {
    let world = World::new();
    world.commit(".agentmux/config.toml", "test = \"echo two are red; false\"\n");
    for (name, key, outcome) in
        [("one", "\x13", "wrote Your work did not land"), ("two", "\x18", "archive two?")]
    {
        world.start(name, SCRIBE);
        world.wait(name);
        let console = attach(&world, name, "^b a approve");
        console.prefixed("a");
        console.wait_for("Enter land");
        console.send("\x18\r");
        let screen = console.wait_for("^s send to the agent");
        assert_contains(&screen, "two are red");
        assert_contains(&screen, "hint: ^s to send to the agent, or ^x to land anyway");
        assert!(!world.repo.join("notes").exists());
        console.send(key);
        console.wait_for(outcome);
    }
    assert_eq!(world.read("notes"), "first\n");
}

#[test]
fn a_turn_is_undone_and_redone_and_a_session_synced_and_forked() {
    let (world, console) = in_review();
    let notes = world.workspace("one").join("notes");
    console.prefixed("u");
    console.wait_for("^b U");
    console.send("y");
    console.wait_for("is at checkpoint 0");
    assert!(!notes.exists());
    console.prefixed("U");
    console.wait_for("is at checkpoint 1");
    assert!(notes.exists());
    console.prefixed("h");
    assert_contains(&console.wait_for("1 file +1"), "here");
    console.send(ESCAPE);

    world.commit("news", "from the base\n");
    console.prefixed("S");
    eventually(|| containing(world.exec("one", "cat news").stdout, "from the base"));
    console.prefixed("B\r");
    console.wait_for("one-2 · command");
    assert_contains(&world.exec("one-2", "cat notes").ok(), "first");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_signing_key_s_passphrase_is_asked_for_and_never_shown() {
    let (world, console) = in_review();
    let key = world.home.join("key");
    let mut keygen = world.program("ssh-keygen");
    crate::support::Ran::of(keygen.args(["-q", "-t", "ed25519", "-N", "sesame", "-f"]).arg(&key))
        .ok();
    for (name, value) in [
        ("gpg.format", "ssh"),
        ("commit.gpgsign", "true"),
        ("user.signingkey", key.to_str().unwrap()),
    ] {
        world.git(&["config", name, value]);
    }
    console.prefixed("a");
    console.wait_for("Enter land");
    console.send("\r");
    console.wait_for("the passphrase, which is not shown");
    console.send("sesame\r");
    console.wait_for("archive one?");
    assert_contains(&world.git(&["cat-file", "commit", "HEAD"]), "SSH SIGNATURE");
    assert!(!String::from_utf8_lossy(&console.shown().raw).contains("sesame"));
}
