//! Each rate and count that chat bounds, up to its limit and one past it.

use super::phone::FRIEND;
use super::{Kind, OWNER, connected, status};

#[test]
fn the_default_rate_of_messages_holds_for_each_sender_alone() {
    let (_world, phone) = connected(Kind::Telegram, "");
    phone.ask(&format!("/trust add {FRIEND}"), "but not approve");
    (0..240).for_each(|_| drop(phone.ask_as(FRIEND, "/version", "agentmux")));
    phone.ask_as(FRIEND, "/version", "The limit is 240 messages an hour");
    phone.assert_silent();
}

#[test]
fn notifications_over_the_rate_wait_even_across_a_restart() {
    let (world, phone) = connected(Kind::Telegram, "remote.notifications_per_hour = 2");
    for name in ["first", "second"] {
        world.start(name, "echo 1 >one");
        phone.expect(&format!("{name}: review"));
    }
    super::wait_for_unsent(&world, 0);
    world.ok(&["server", "restart"]);
    world.start("third", "echo 1 >one");
    world.start("fourth", "echo 1 >one");
    world.wait("third");
    world.wait("fourth");
    phone.ask("/inbox", "of fourth");
    phone.assert_silent();

    let config = world.read(world.state.join("config.toml"));
    world.configure(&config.replace("per_hour = 2", "per_hour = 3"));
    phone.expect("review 3");
    phone.assert_silent();
}

#[test]
fn twenty_senders_can_be_trusted() {
    let (world, phone) = connected(Kind::Telegram, "");
    (1..=20).for_each(|id| drop(phone.ask(&format!("/trust add {id}"), "but not approve")));
    phone.ask("/trust add 21", "20 senders are trusted already");
    assert_eq!(status(&world)["trusted"].as_array().unwrap().len(), 20);
}

#[test]
fn a_friend_with_much_under_way_leaves_room_for_the_owner() {
    let (world, phone) = connected(Kind::Telegram, "profile = 'scripted'");
    super::install_agent(&world, "sleep 1000");
    phone.ask(&format!("/trust add {FRIEND}"), "but not approve");
    (0..8).for_each(|_| drop(phone.write_as(FRIEND, "think it over")));
    phone.ask_as(FRIEND, "one too many", "Too much is under way");
    (0..8).for_each(|_| drop(phone.write_as(OWNER, "think it over")));
    phone.ask("the seventeenth", "so nothing was done:\n\nthe seventeenth");
    assert_eq!(phone.state().shown.iter().filter(|it| it.text.contains("Too much")).count(), 2);
}
