//! State from ranked signals, and dialogs.

use agentmux::agent::{Action, Answer, Event, TurnEnd};
use agentmux::model::RequestKind;
use agentmux::model::State::{Blocked, Idle, Starting, Unknown, Working};
use serde_json::json;

use super::pane::{Pane, composer, permission};
use super::user::User;

const HOOKS_ONLY: &str = "hooks = [{ event = 'start', means = 'working' }]";
const TITLES_ONLY: &str = "title = { working = '^[◐◑]', idle = '^✳' }";

fn ask(pane: &mut Pane, command: &str) {
    pane.hook(
        "PermissionRequest",
        json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
    );
}

fn asking(command: &str) -> Pane {
    let mut pane = Pane::idle();
    pane.status("working").draw(&permission(command)).status("blocked:permission");
    ask(&mut pane, command);
    pane
}

#[test]
fn a_turn_is_reported_once_and_then_nothing_is_pending() {
    let mut pane = Pane::idle();
    pane.hook("UserPromptSubmit", json!({ "session_id": "abc" })).status("working").wait(500);
    assert_eq!(pane.draw("streaming").driver.deadline(), None);
    pane.hook("Stop", json!({ "last_assistant_message": "All done." }));
    pane.draw(&composer("")).status("done").status("idle").wait(1000);
    assert_eq!(
        pane.actions,
        [
            Action::Conversation("abc".into()),
            Action::TurnStarted,
            Action::State(Working),
            Action::TurnEnded(TurnEnd { message: Some("All done.".into()), ..TurnEnd::default() }),
            Action::State(Idle),
        ]
    );
    assert_eq!(pane.driver.deadline(), None);
}

#[test]
fn an_agent_with_a_first_prompt_is_not_idle_before_its_turn() {
    let mut pane = Pane::start(User::with(&[]).load("claude").unwrap(), true);
    assert_eq!(pane.draw(&composer("")).status("idle").wait(5000).state(), Starting);
    assert_eq!(pane.status("working").status("done").state(), Idle);
}

#[test]
fn escape_with_no_hook_after_it_is_idle_within_two_seconds() {
    let mut pane = Pane::with_signals(HOOKS_ONLY);
    assert_eq!(pane.hook("start", json!({})).draw("thinking").wait(60_000).state(), Working);
    assert_eq!(pane.press("Escape").draw("interrupted").wait(2000).state(), Idle);
    assert!(
        pane.actions
            .contains(&Action::TurnEnded(TurnEnd { interrupted: true, ..TurnEnd::default() }))
    );
}

#[test]
fn an_escape_that_was_ignored_ends_nothing() {
    let mut pane = Pane::with_signals(HOOKS_ONLY);
    pane.hook("start", json!({})).press("Escape");
    for tick in 0..40 {
        pane.draw(&format!("thinking {tick}")).wait(250);
    }
    assert_eq!(pane.wait(10_000).state(), Working);
}

#[test]
fn a_new_spinner_under_a_fixed_title_is_not_idle() {
    for title in ["✳ agent", "agent"] {
        let mut pane = Pane::with_signals(TITLES_ONLY);
        pane.title(title).wait(70_000);
        let rows = "a status row that fills all of the 47 columns.\n".repeat(9);
        for glyph in "▖▘▝▗".chars().cycle().take(20) {
            pane.draw(&format!("{glyph} Pondering\n{rows}")).wait(120);
        }
        assert_eq!(pane.state(), Unknown, "{title}");
    }
}

#[test]
fn a_menu_that_no_rule_knows_needs_attention_and_is_never_answered_blindly() {
    for menu in
        ["❯ Accept\n  Decline", "  [Accept]  [Decline]", "  1. Keep\n› 2. Drop", "Go on? [y/N]"]
    {
        let mut pane = Pane::with_signals(&format!("{TITLES_ONLY}\nkeys.approve = ['1']"));
        assert_eq!(pane.title("✳ agent").draw("ready").wait(1000).state(), Idle);
        assert_eq!(
            pane.draw(&format!("Share your data?\n{menu}")).wait(1000).state(),
            Blocked,
            "{menu}"
        );
        let dialog = pane.driver.dialog().unwrap().clone();
        assert_eq!(
            (dialog.kind, dialog.summary.as_str()),
            (RequestKind::Question, "Share your data?")
        );
        assert!(pane.driver.explain(std::time::Instant::now()).to_string().contains("> menu"));

        assert!(pane.answer(dialog.id, Answer::Approve).is_err());
        assert!(pane.answer(dialog.id, Answer::Text("yes".into())).is_err());
        assert_eq!(pane.wait(5000).written(), "");
        assert_eq!(pane.draw("ready").wait(1000).state(), Idle);
    }
}

#[test]
fn a_list_in_the_history_is_not_a_menu() {
    let mut pane = Pane::idle();
    assert_eq!(pane.draw(&format!("❯ 1. Yes\n  2. No\n{}", composer(""))).wait(5000).state(), Idle);
}

#[test]
fn a_permission_shows_the_whole_command_and_approving_presses_one_key() {
    let command = format!("echo {}\nrm -r build", "long ".repeat(500));
    let mut pane = Pane::idle();
    pane.status("working")
        .draw(&permission(&command[..200]))
        .status("blocked:permission:cut short");
    assert_eq!(pane.wait(300).state(), Working);
    ask(&mut pane, &command);
    let dialog = pane.driver.dialog().unwrap().clone();
    assert_eq!(
        (pane.state(), dialog.kind, dialog.detail),
        (Blocked, RequestKind::Permission, command)
    );

    pane.restart().wait(100).answer(dialog.id, Answer::Approve).unwrap();
    assert!(pane.answer(dialog.id, Answer::Approve).is_err());
    assert_eq!((pane.wait(1000).state(), pane.written().as_str()), (Working, "1"));
}

#[test]
fn an_approval_for_a_dialog_that_has_been_replaced_is_refused() {
    let mut pane = asking("ls");
    let first = pane.driver.dialog().unwrap().id;
    // No timer has fired, and no hook has come.
    assert!(pane.draw(&permission("rm -r src")).answer(first, Answer::Approve).is_err());
    let second = pane.wait(2000).driver.dialog().unwrap().clone();
    assert!(second.id != first && second.detail.contains("rm -r src"), "{second:?}");
    assert!(pane.answer(first, Answer::Approve).is_err());
    assert_eq!(pane.written(), "");
}

#[test]
fn of_several_announced_commands_the_one_on_the_screen_is_shown() {
    let mut pane = Pane::idle();
    pane.status("working");
    for command in ["git status", "git status && make deploy", "ls"] {
        ask(&mut pane, command);
    }
    pane.draw(&permission("git status && make deploy")).status("blocked:permission");
    assert_eq!(pane.driver.dialog().unwrap().detail, "git status && make deploy");
    assert_eq!(pane.draw(&permission("ls")).wait(200).driver.dialog().unwrap().detail, "ls");
}

#[test]
fn a_command_whose_hook_was_lost_is_never_shown_as_another() {
    let mut pane = Pane::idle();
    ask(pane.status("working"), "git status");
    pane.draw(&permission("git status && make deploy")).status("blocked:permission").wait(1000);
    assert!(pane.driver.dialog().unwrap().detail.contains("git status && make deploy"));
}

#[test]
fn a_harness_that_is_still_loading_is_not_idle() {
    let mut pane = Pane::of("gemini");
    assert_eq!(pane.title("◇  Ready").draw("Initializing").wait(10_000).state(), Starting);
    assert_eq!(pane.hook("SessionStart", json!({})).wait(1100).state(), Idle);
}

#[test]
fn a_turn_that_ended_as_the_server_died_does_not_work_for_ever() {
    let mut pane = Pane::idle();
    assert_eq!(pane.status("working").unheard_status("done").restart().wait(0).state(), Idle);
    assert!(pane.actions.contains(&Action::TurnEnded(TurnEnd::default())));
}

#[test]
fn a_hook_about_a_dialog_that_is_gone_does_not_block_for_ever() {
    let mut pane = Pane::of("copilot");
    pane.draw("╻▄▄\n┃\n╹▀▀").hook("userPromptSubmitted", json!({}));
    pane.hook("notification", json!({ "notification_type": "permission_prompt" }));
    assert_eq!(pane.wait(3000).state(), Idle);
}

#[test]
fn progress_ends_an_interrupted_turn_at_once_but_a_prompt_waits_for_the_redrawing() {
    let copilot = |draft: &str| format!("╻▄▄\n┃{draft}\n╹▀▀");
    let mut pane = Pane::of("copilot");
    pane.draw(&copilot("")).wait(2000).event(Event::Progress(true));
    pane.hook("userPromptSubmitted", json!({})).send("next").press("Escape Escape").wait(500);
    assert_eq!(pane.state(), Working);

    pane.draw(&format!("Stopping\n{}", copilot(""))).wait(600);
    pane.draw(&format!("Cancelled\n{}", copilot(""))).event(Event::Progress(false));
    assert_eq!(pane.state(), Idle);
    pane.wait(300).draw(&copilot("the prompt, put back")).wait(5000);
    assert_eq!(pane.written(), "");
}

#[test]
fn a_rejections_note_becomes_the_next_prompt() {
    let mut pane = asking("ls");
    let id = pane.driver.dialog().unwrap().id;
    pane.answer(id, Answer::Reject { note: Some("use git".into()) }).unwrap();
    pane.draw(&composer("")).status("idle");
    assert_eq!(pane.written(), "Escape");
    assert!(pane.actions.contains(&Action::Queue("use git".into())));
    assert!(
        pane.actions
            .contains(&Action::TurnEnded(TurnEnd { interrupted: true, ..TurnEnd::default() }))
    );
}

#[test]
fn an_answer_that_was_not_taken_asks_again() {
    let mut pane = asking("ls");
    let id = pane.driver.dialog().unwrap().id;
    pane.answer(id, Answer::Approve).unwrap();
    assert_eq!(pane.wait(10_000).state(), Blocked);
    assert_ne!(pane.driver.dialog().unwrap().id, id);
}

#[test]
fn a_plain_command_works_unless_it_says_otherwise() {
    let mut pane = Pane::of("command");
    assert_eq!(pane.wait(0).draw("Go on? [y/n]").send("y").wait(60_000).state(), Working);
    assert_eq!(pane.written(), "[y] Enter");
    assert_eq!(pane.draw("").status("working").status("done").state(), Idle);

    assert_eq!(pane.driver.deadline(), None);
}
