//! Services that fail, and servers that crash.

use super::phone::{Act, FRIEND};
use super::{Kind, OWNER, connected, on_both_channels, status, telegram, wait_for_unsent};
use crate::support::{assert_contains, containing, eventually};

on_both_channels! {
    messages_wait_out_limits_errors_and_a_crash,
    a_command_that_a_crash_cuts_off_is_not_repeated,
    a_message_that_the_service_rejects_holds_up_no_other,
}

fn messages_wait_out_limits_errors_and_a_crash(kind: Kind) {
    let (world, phone) = connected(kind, "");
    phone.state().faults.extend([429, 500, 503]);
    phone.ask("/inbox", "Nothing needs you");

    phone.state().is_down = true;
    for name in ["first", "gone", "last"] {
        world.start(name, "agentmux agent ask 'May I?'; read -r _");
        world.wait(name);
    }
    wait_for_unsent(&world, 3);
    eventually(|| containing(world.run(&["remote", "status"]).stderr, "status 502"));
    world.ok(&["approve", "2"]);
    wait_for_unsent(&world, 2);
    world.crash_server();
    assert_eq!(status(&world)["queued"], 2);
    phone.state().is_down = false;
    assert!(phone.expect("first: question 1").id < phone.expect("last: question 3").id);
    phone.assert_silent();
    world.ok(&["remote", "status"]);
}

fn a_command_that_a_crash_cuts_off_is_not_repeated(kind: Kind) {
    let (world, phone) = connected(kind, "");
    world.commit(".agentmux/config.toml", "test = 'sleep 1000'");
    world.start("keeps-the-server", "read -r _");
    world.start("job", "echo 1 >one");
    let press = phone.press(&phone.expect("job: review 1"), "Approve");
    phone.expect("Working on review 1");
    wait_for_unsent(&world, 0);
    // From here on, another attempt would land.
    world.commit(".agentmux/config.toml", "test = ''");
    world.crash_server();
    assert_contains(&phone.expect("it is not tried again").text, "approve 1");
    phone.deliver(&press);
    phone.assert_silent();
    assert_eq!((world.inbox().len(), world.repo.join("one").exists()), (1, false));
}

fn a_message_that_the_service_rejects_holds_up_no_other(kind: Kind) {
    let (world, phone) = connected(kind, "");
    phone.state().faults.push_back(400);
    phone.write_as(OWNER, "/inbox");
    phone.assert_silent();
    assert_contains(&world.ok(&["logs"]), "as the test asked");
}

#[test]
fn a_pause_that_the_service_asked_for_survives_a_restart() {
    let (world, phone) = connected(Kind::Telegram, "");
    phone.state().retry_after = 3600;
    phone.state().faults.push_back(429);
    phone.write_as(OWNER, "/inbox");
    eventually(|| containing(world.run(&["remote", "status"]).stderr, "Too Many Requests"));
    let attempts = phone.state().attempts;
    world.ok(&["kill-server"]);
    phone.write_as(OWNER, "/inbox");
    wait_for_unsent(&world, 2);
    assert_eq!(phone.state().attempts, attempts);
}

#[test]
fn polling_that_fails_is_reported_and_loses_no_message() {
    let (world, phone) = connected(Kind::Telegram, "");
    world.ok(&["kill-server"]);
    phone.state().is_deaf = true;
    phone.write_as(OWNER, "/inbox");
    eventually(|| containing(world.run(&["remote", "status"]).stderr, "status 503"));
    phone.state().is_deaf = false;
    phone.expect("Nothing needs you");
    eventually(|| containing(world.run(&["remote", "status"]).stdout, "telegram  ok"));
}

#[test]
fn a_backlog_of_long_messages_does_not_stop_the_polling() {
    let (world, phone) = connected(Kind::Telegram, "");
    world.ok(&["kill-server"]);
    for _ in 0..100 {
        let act = Act::Write { text: "\u{1}".repeat(4096), reply_to: Some(1) };
        let mut update = telegram::update(&phone.deed(FRIEND, act));
        // Escaped, and with the message that each one quotes, they come to 4.9 MB.
        update["message"]["reply_to_message"]["text"] = update["message"]["text"].clone();
        phone.push_update(update);
    }
    world.ok(&["ls"]);
    phone.ask("/trust list", &format!("{FRIEND}: wrote, and was ignored"));
}
