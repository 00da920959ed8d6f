//! What reaches the phone, and what its buttons and commands do.

use super::{Kind, OWNER, Phone, connected, install_agent, on_both_channels};
use crate::agent::real::lab::{Lab, isolated};
use crate::git::cli::OBEDIENT;
use crate::publish::bare_origin;
use crate::support::{assert_contains, containing, eventually};

on_both_channels! {
    a_button_lands_the_snapshot_that_was_shown_once,
    a_button_of_a_replaced_request_approves_nothing,
    a_reply_answers_a_question,
    an_agents_text_is_redacted_escaped_and_sized,
}

fn a_button_lands_the_snapshot_that_was_shown_once(kind: Kind) {
    let (world, phone) = connected(kind, "");
    world.commit(".agentmux/config.toml", "test = 'test -f cart'");
    world.start("job", "echo shown >cart; git add .; git commit -qm 'Add a cart'");
    let card = phone.expect("job: review 1");
    for part in ["Add a cart", "1 file, +1 -0", "added cart", "on main", "test -f cart must pass"] {
        assert_contains(&card.text, part);
    }
    world.write(world.workspace("job").join("cart"), "never shown\n");
    phone.press(&card, "Diff");
    phone.expect("+shown");

    let press = phone.press(&card, "Approve");
    phone.expect("✓ landed job on main");
    assert_eq!(world.read("cart"), "shown\n");
    phone.expect("job: review 2");
    phone.deliver(&press);
    phone.press(&card, "Approve");
    phone.expect("request 1 has already been approved");
    assert!(phone.settle().iter().all(|shown| shown.text.starts_with("Working on")));
    assert_eq!((world.read("cart"), world.inbox().len()), ("shown\n".to_owned(), 1));
}

fn a_button_of_a_replaced_request_approves_nothing(kind: Kind) {
    let (world, phone) = connected(kind, "");
    world.start("job", "echo more >>cart");
    let first = phone.expect("job: review 1");
    world.ok(&["resume", "job"]);
    let mut second = phone.expect("job: review 2");
    phone.press(&first, "Approve");
    phone.expect("request 1 was withdrawn");

    // As if a rebuilt database had given the first one's id to the second.
    second.buttons[0].1 = first.buttons[0].1.replace(":1:", ":2:");
    phone.press(&second, "Approve");
    phone.expect("request 2 is not what that message showed");
    assert!(!world.repo.join("cart").exists());

    phone.reply(&second, "looks fine");
    phone.expect("a reply does not settle a review");
    phone.press(&second, "Reject");
    phone.reply(&phone.expect("with a note"), "use a basket");
    phone.expect("✓ rejected");
    assert_eq!((world.inbox().len(), &world.session("job")["queued"]), (0, &1.into()));
}

fn a_reply_answers_a_question(kind: Kind) {
    let (world, phone) = connected(kind, "");
    world.start("job", "for q in colour size; do echo \"got $(agentmux agent ask \"Which $q?\")\"; done; read -r _");
    let colour = phone.expect("Which colour?");
    phone.reply(&colour, "$(blue) & <green>");
    world.wait_for_screen("job", "got $(blue) & <green>");
    let size = phone.expect("Which size?");
    phone.reply(&colour, "red");
    phone.expect("request 1 has already been approved");
    phone.press(&size, "Reject");
    world.wait_for_screen("job", "got no");
}

fn an_agents_text_is_redacted_escaped_and_sized(kind: Kind) {
    let (world, phone) = connected(kind, "");
    let key = format!("ghp_{}", "k".repeat(36));
    let markup = "</pre><a href='x'>&amp; ``` *bold*";
    let question = format!("{markup}\x1b[2J\u{202e} {key}\n{}\nthe end", "😀 é\n".repeat(600));
    world.commit("question", &question);
    world.commit("endless", &"word ".repeat(3000));
    world.start("job", "agentmux agent ask - <question; agentmux agent ask - <endless");
    let start = phone.expect("</pre><a href='x'>&amp; ");
    assert_contains(&start.text, "*bold*^[[2J<U+202E> [redacted]");
    assert!(start.buttons.is_empty(), "buttons come only after all of the text");
    let end = phone.expect("the end");
    assert_contains(&end.text, "a secret is hidden");
    // WhatsApp takes less text beside buttons.
    let last = if kind == Kind::WhatsApp { phone.expect("job: question 1") } else { end };
    phone.press(&last, "Approve");

    phone.expect("only be approved at a terminal");
    phone.ask("/approve 2", "only be approved at a terminal");
    assert_eq!(world.inbox().len(), 1);
    phone.ask(&format!("/status {key}"), "no session named \"[redacted]\"");
    assert!(phone.site.visits().iter().all(|visit| !visit.body.contains(&key)));
    assert!(!world.ok(&["logs"]).contains(&key));
}

#[test]
fn a_typed_approval_first_shows_what_has_not_been_seen() {
    let (world, phone) = connected(Kind::Telegram, "remote.notifications_per_hour = 1");
    world.start("first", "echo 1 >one");
    phone.expect("first: review 1");
    world.start("second", "echo 2 >two");
    world.wait("second");
    for command in ["/approve first", "/approve 2"] {
        phone.ask(command, "Nothing is approved yet");
    }
    assert_eq!(world.inbox().len(), 2);
    phone.ask("/approve 2 Add the second", "landed second");
    assert_eq!(world.git(&["log", "-1", "--format=%s"]), "Add the second");
    phone.ask("/reject first not now", "✓ rejected");
    phone.ask("/inbox", "Nothing needs you");
}

#[test]
fn a_button_pushes_the_snapshot_that_the_agent_asked_about() {
    let (world, phone) = connected(Kind::Telegram, "");
    let origin = bare_origin(&world);
    world.start("job", "echo seen >a; agentmux agent push -m 'Add a'; echo unseen >a; exec cat");
    let card = phone.expect("job: publish 1");
    assert_contains(&card.text, "push 1 file to origin");
    eventually(|| containing(world.read(world.workspace("job").join("a")), "unseen"));
    phone.press(&card, "Approve");
    phone.expect("✓ pushed");
    assert_eq!(origin.git(&["show", "agentmux/job:a"]), "seen");
}

#[test]
#[ignore = "needs the real harnesses, python3, unshare and ip"]
fn a_real_harness_is_permitted_and_its_work_landed_from_the_phone() {
    let test = "::a_real_harness_is_permitted_and_its_work_landed_from_the_phone";
    isolated(&format!("{}{test}", module_path!()), || {
        let lab = Lab::new("claude");
        lab.world.configure("profile = 'claude'\nautonomy = 'supervised'");
        let phone = Phone::set_up(Kind::WhatsApp, &lab.world);
        phone.ask("/new write hello.txt", "started write-hello-txt");
        let permission = phone.expect("permission 1");
        assert_contains(&permission.text, "echo hello >> hello.txt");
        phone.press(&permission, "Approve");
        phone.press(&phone.expect("review 2"), "Approve");
        phone.expect("✓ landed");
        assert_eq!(lab.world.read("hello.txt"), "hello\n");
        phone.ask("/send write what now MOCK_TEXT", "write-hello-txt");
        assert_contains(&phone.expect("write-hello-txt is done").text, "turn is complete");
    });
}

#[test]
fn an_approval_admits_the_notes_that_were_shown_and_no_other() {
    let (world, phone) = connected(Kind::WhatsApp, "");
    let long = format!("{}to the end", "Tabs ".repeat(110));
    let hidden = format!("Sign with {}", super::whatsapp::APP_SECRET);
    let remember = format!("agentmux agent remember '{long}'; agentmux agent remember '{hidden}'");
    world.start("job", &format!("{remember}; echo 1 >one"));
    let card = phone.expect("job: review 1");
    for part in [long.as_str(), "summary: job", "Left out, for what looks like a secret: 1 note"] {
        assert_contains(&card.text, part);
    }
    phone.press(&card, "Approve");
    phone.expect("landed job");
    assert_eq!(crate::memory::approved(&world), [long.as_str(), "job"]);

    world.start("other", "agentmux agent remember 'Carts expire'");
    phone.press(&phone.expect("Carts expire"), "Approve");
    phone.expect("added 1 note to memory");
}

#[test]
fn a_large_diff_is_cut_and_says_so() {
    let (world, phone) = connected(Kind::WhatsApp, "");
    world.start(
        "job",
        "seq 4000 >a-long; seq 9000 >b-huge; echo small >c-small; printf '\\0' >d-binary",
    );
    assert_contains(&phone.expect("job: review 1").text, "d-binary binary");
    phone.ask("/diff 1", "That is not all");
    assert!(phone.settle().len() < 4);
    assert!(!phone.ask("/diff 1 c-small", "+small").text.contains("That is not all"));
}

#[test]
fn a_failed_check_comes_back_with_its_output() {
    let (world, phone) = connected(Kind::Telegram, "");
    world.commit(".agentmux/config.toml", "test = 'seq 900; echo BROKEN_$((6 * 7)); exit 1'");
    world.start("job", "echo 1 >one");
    phone.press(&phone.expect("job: review 1"), "Approve");
    assert_contains(&phone.expect("BROKEN_42").text, "/reject 1 NOTE");
    assert!(!world.repo.join("one").exists());
}

#[test]
fn commands_start_steer_and_stop_work() {
    let (world, phone) = connected(Kind::Telegram, "profile = 'scripted'");
    install_agent(
        &world,
        "printf '%s\\n' \"$2\" >task; echo ready; while read -r line; do echo \"got $line\"; done",
    );
    world.start("plain", "while read -r line; do echo \"got $line\"; done");
    phone.ask("/new paint --sandbox none $(touch x)", "started paint-sandbox-none in shop");
    world.wait_for_screen("paint", "ready");
    assert_eq!(world.session("paint-sandbox-none")["sandbox"], "native");
    phone.ask("/diff paint", "+paint --sandbox none $(touch x)");
    phone.ask("/diff paint cart", "no file with \"cart\"");
    phone.ask("/status", "paint-sandbox-none: ");
    phone.ask("/send plain hello\nthere", "plain");
    world.wait_for_screen("plain", "got there");
    phone.ask("/stop paint", "stopped paint-sandbox-none");
    phone.expect("paint-sandbox-none: review 1");
    phone.ask("/undo paint", "is at checkpoint 0");
    assert!(!world.workspace("paint-sandbox-none").join("task").exists());

    phone.ask("/new @elsewhere a task", "no repository named \"elsewhere\"");
    phone.ask("/run ../flow.yaml a task", "by its name");
    phone.ask("/usage", "Nothing to count");
    phone.ask("/help", "/trust list|add ID|remove ID");
    phone.ask("/stauts", "did you mean /status?");
    world.console(&["shell", "-n", "terminal"], 80, 24).wait_for("terminal");
    phone.ask("/send terminal touch x", "chat types into none");
}

#[test]
fn runs_that_finish_or_stall_are_told() {
    let (world, phone) = connected(Kind::WhatsApp, "");
    let flow = "version: 1\nname: flow\nworkflow: [{ step: check, run: 'test \"$AGENTMUX_TASK\" = pass' }]";
    world.write(world.state.join("workflows/flow.yaml"), flow);
    phone.ask("/run flow pass", "started pass in shop, with flow");
    assert_contains(&phone.expect("pass is done").text, "✓ check");
    phone.ask("/run @shop flow break", "started break");
    let card = phone.expect("break: gate 1");
    assert_contains(&card.text, "exited with 1");
    phone.press(&card, "Retry");
    phone.expect("break: gate 2");
    phone.ask("/stop break", "stopped break");
    world.start("crash", "exit 3");
    phone.expect("crash exited with status 3");
}

#[test]
fn a_run_that_fails_is_told() {
    let (world, phone) = connected(Kind::Telegram, "");
    let flow = "version: 1\nname: flow\nworkflow: [{ step: edit, run: 'echo 1 >one' }]\nfinalize: { push: true }";
    world.write(world.state.join("workflows/flow.yaml"), flow);
    world.git(&["remote", "add", "origin", world.root.join("absent.git").to_str().unwrap()]);
    world.run(&["run", "-n", "job", "--autonomy", "autonomous", "flow", "a task"]);
    assert_eq!(phone.expect("job failed").to, OWNER);
}

#[test]
fn the_phone_is_quiet_while_someone_is_at_a_terminal() {
    let (world, phone) = connected(Kind::Telegram, "remote.away_after = '1h'");
    world.start("first", "read -r _");
    let mut console = world.console(&["attach", "first"], 120, 30);
    console.wait_for("first");
    for name in ["settled", "left"] {
        world.start(name, "echo 1 >one");
        world.wait(name);
    }
    console.wait_for("2 need you");
    phone.ask("/status", "waits for review 2");
    world.ok(&["reject", "settled", "-m", "no"]);
    phone.assert_silent();

    console.prefixed("d");
    assert_eq!(console.exit_code(), Some(0));
    phone.expect("left: review 2");
    assert!(phone.settle().iter().all(|shown| !shown.text.contains("review 1")));

    // A terminal that is left attached does not keep it quiet for ever.
    let console = world.console(&["attach", "first"], 120, 30);
    console.wait_for("first");
    world.start("late", "echo 1 >one");
    world.wait("late");
    let config = world.state.join("config.toml");
    world.configure(&world.read(config).replace("'1h'", "'1s'"));
    phone.expect("late: review 3");
    eventually(|| containing(world.ok(&["remote", "status"]), "ok"));
}

#[test]
fn an_agent_with_a_prompt_in_its_queue_is_not_done() {
    let (world, phone) = connected(Kind::Telegram, "");
    world.start("job", OBEDIENT);
    world.ok(&["send", "job", "echo in''side; read -r _"]);
    world.wait_for_screen("job", "inside");
    world.ok(&["send", "job", "true"]);
    // Typing holds the next prompt back for a while.
    world.ok(&["send-keys", "job", "Enter"]);
    phone.expect("job is done");
    assert_eq!(world.session("job")["turns"], 2);
}

#[test]
fn a_turn_that_begins_and_ends_between_two_looks_is_told() {
    let (world, phone) = connected(Kind::Telegram, "");
    let turn = r"printf '\033]7501;state=working\033\\\033]7501;state=done\033\\'";
    world.start("job", &format!("{turn}; while read -r _; do {turn}; done"));
    for _ in 0..3 {
        phone.expect("job is done");
        world.ok(&["send", "job", "again"]);
    }
    phone.expect("job is done");
    phone.assert_silent();
}
