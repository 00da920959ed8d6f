//! Typing a prompt safely.

use agentmux::agent::{Action, Event};

use super::pane::{Pane, composer, permission};

fn delivered(pane: &Pane) -> usize {
    pane.actions.iter().filter(|action| **action == Action::Delivered(7)).count()
}

#[test]
fn a_prompt_waits_for_the_turn_and_is_confirmed_by_the_next() {
    let mut pane = Pane::idle();
    assert_eq!(pane.status("working").send("def").wait(60_000).written(), "");
    assert_eq!(pane.driver.deadline(), None);
    assert_eq!(pane.status("done").wait(300).written(), "[def]");
    assert_eq!(pane.draw(&composer("def")).wait(300).written(), "[def] Enter");
    assert_eq!(delivered(&pane), 0);
    assert_eq!(delivered(pane.status("working")), 1);
}

#[test]
fn an_open_dialog_reads_no_byte() {
    let mut pane = Pane::idle();
    // Nothing but the screen has said so yet.
    assert_eq!(pane.draw("Delete it? [y/n]").send("yes").wait(60_000).written(), "");
    assert_eq!(pane.draw(&composer("")).wait(1000).written(), "[yes]");
}

#[test]
fn a_dialog_that_opens_after_the_paste_does_not_get_the_enter() {
    let mut pane = Pane::idle();
    pane.send("def").wait(190).draw(&permission("ls"));
    assert_eq!(pane.wait(60_000).written(), "[def]");
    assert_eq!(pane.press("1").draw(&composer("def")).wait(1200).written(), "[def] Enter");
}

#[test]
fn a_prompt_never_joins_a_draft() {
    // The harness may be slow to draw what was typed, or draw a draft that nobody typed.
    for (keys, drawn) in [("a b c", "abc"), ("a b c", ""), ("Up", "abc")] {
        let mut pane = Pane::idle();
        pane.press(keys).wait(100).draw(&composer(drawn)).send("def");
        assert_eq!(pane.wait(60_000).restart().wait(60_000).written(), "", "{keys} {drawn}");
        assert_eq!(pane.press("C-u").wait(100).draw(&composer("")).wait(1100).written(), "[def]");
    }
}

#[test]
fn a_dim_suggestion_is_not_a_draft() {
    let mut pane = Pane::idle();
    assert_eq!(pane.draw(&composer("‹Try \"fix the tests\"»")).send("def").written(), "[def]");
}

#[test]
fn a_person_who_types_after_the_paste_keeps_the_composer() {
    let mut pane = Pane::idle();
    pane.send("def").press("x").draw(&composer("defx")).wait(60_000);
    assert_eq!(pane.written(), "[def]");
    assert!(matches!(pane.actions.last(), Some(Action::Undelivered { id: 7, .. })));
}

#[test]
fn a_paste_that_a_crash_kept_from_being_stored_is_not_taken_for_a_draft() {
    let mut pane = Pane::idle();
    pane.draw(&composer("fix the\n  tests")).restart().send("fix the tests").wait(300);
    assert_eq!(pane.written(), "Enter");

    let mut pane = Pane::idle();
    pane.draw(&composer("do not fix the tests")).restart().send("fix the tests").wait(60_000);
    assert_eq!(pane.written(), "");
}

#[test]
fn an_enter_that_a_crash_kept_from_being_stored_delivers_the_prompt_once() {
    let mut pane = Pane::idle();
    pane.send("def").restart().status("working").status("done").wait(60_000);
    assert_eq!((pane.written().as_str(), delivered(&pane)), ("[def]", 1));

    let mut pane = Pane::idle();
    assert_eq!(pane.send("!make").restart().wait(60_000).written(), "[!make]");
}

#[test]
fn an_enter_that_was_ignored_is_pressed_again_and_the_prompt_is_pasted_once() {
    let mut pane = Pane::idle();
    assert_eq!(pane.send("def").draw(&composer("def")).wait(150).written(), "[def]");
    assert_eq!(pane.restart().wait(2000).written(), "[def] Enter Enter");
    pane.draw(&composer("")).status("working").status("done").wait(60_000);
    assert_eq!((pane.written().as_str(), delivered(&pane)), ("[def] Enter Enter", 1));
}

#[test]
fn a_paste_that_never_appeared_is_made_once_more() {
    let mut pane = Pane::idle();
    assert_eq!(pane.send("def").wait(21_000).written(), "[def] [def]");
    assert_eq!(pane.draw(&composer("def")).wait(300).written(), "[def] [def] Enter");
}

#[test]
fn a_slash_command_does_not_hold_up_the_queue() {
    let mut pane = Pane::idle();
    pane.send("/clear").draw(&composer("/clear")).wait(300).draw(&composer("")).wait(2000);
    assert!(pane.driver.wants_prompt());
    assert_eq!(pane.written(), "[/clear] Enter");
}

#[test]
fn a_prompt_that_our_interrupt_put_back_is_cleared_first() {
    let mut pane = Pane::idle();
    pane.status("working").event(Event::Interrupt).status("idle").send("def");
    assert_eq!(pane.wait(100).draw(&composer("old prompt")).wait(1000).written(), "Escape C-c");
    assert_eq!(pane.draw(&composer("")).wait(1000).written(), "Escape C-c [def]");
}

#[test]
fn a_prompt_cannot_end_its_own_paste() {
    assert_eq!(Pane::idle().send("a\x1b[201~\r\nb\n").written(), "[a^[[201~\nb]");
}
