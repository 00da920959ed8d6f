//! WhatsApp's webhook, and its 24-hour window.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::phone::{Act, Phone};
use super::whatsapp::{self, APP_SECRET, NUMBER_ID, TEMPLATE, TOKEN, post, sign};
use super::{Kind, OWNER, connected, status, wait_for_unsent};
use crate::support::{World, assert_contains, eventually};

/// The whole answer to these bytes.
fn exchange(phone: &Phone, request: &str) -> String {
    let mut stream = eventually(|| TcpStream::connect(&phone.webhook).map_err(|it| it.to_string()));
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok();
    answer
}

#[test]
fn only_a_delivery_with_the_apps_signature_is_read() {
    let (world, phone) = connected(Kind::WhatsApp, "");
    world.start("job", "echo 1 >one");
    let card = phone.expect("job: review 1");
    let press = Act::Press { data: card.buttons[0].1.clone(), on: card.id };
    let body = whatsapp::delivery(&phone.deed(OWNER, press));
    let signatures =
        ["", "sha256=", &sign("", &body), &sign(TOKEN, &body), &sign(APP_SECRET, "{}")];
    for signature in signatures {
        assert_eq!(post(&phone.webhook, &body, signature), Ok(401), "{signature}");
    }
    whatsapp::deliver(&phone.webhook, &body.replace(NUMBER_ID, "2"));
    whatsapp::deliver(&phone.webhook, "not JSON");
    phone.assert_silent();
    assert_eq!(world.inbox().len(), 1);

    whatsapp::deliver(&phone.webhook, &body);
    phone.expect("landed job");
}

#[test]
fn the_signature_is_the_hmac_of_rfc_4231() {
    let expected = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    assert_eq!(sign("Jefe", "what do ya want for nothing?"), expected);
}

#[test]
fn registration_needs_the_verify_token_and_visits_are_bounded() {
    let (world, phone) = (World::new(), Phone::new(Kind::WhatsApp));
    let advice = phone.run_setup(&world, &["--owner", "+1 (555) 010-0001"]).ok();
    let token = advice.split_once("verify token ").unwrap().1.lines().next().unwrap();
    let register = |token: &str| {
        let query = format!("hub.mode=subscribe&hub.challenge=1158&hub.verify_token={token}");
        exchange(&phone, &format!("GET /hook?{query} HTTP/1.1\r\n\r\n"))
    };
    assert!(register(token).ends_with("\r\n\r\n1158"));
    for (answer, status) in [
        (register(""), 403),
        (exchange(&phone, "POST / HTTP/1.1\r\ncontent-length: 99999999\r\n\r\n"), 413),
        (exchange(&phone, "POST / HTTP/1.1\r\ncontent-length: -1\r\n\r\n"), 400),
        (exchange(&phone, "POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n"), 411),
        (exchange(&phone, &format!("{:a<16384}", "GET /")), 431),
        (exchange(&phone, "PUT / HTTP/1.1\r\n\r\n"), 405),
        (exchange(&phone, "\0\r\n\r\n"), 400),
    ] {
        assert_contains(&answer, &format!("HTTP/1.1 {status}"));
    }

    let mut idle: Vec<_> = (0..60).map(|_| TcpStream::connect(&phone.webhook).unwrap()).collect();
    assert!(register(token).ends_with("1158"));
    idle[0].set_nonblocking(true).unwrap();
    assert_eq!(idle[0].read(&mut [0]).ok(), Some(0), "the oldest has made way");
    assert_eq!(idle[59].read(&mut [0]).ok(), Some(0), "the last runs out of time");
}

#[test]
fn outside_the_window_a_template_knocks_once_and_messages_wait() {
    let (world, phone) = (World::new(), Phone::new(Kind::WhatsApp));
    phone.run_setup(&world, &["--owner", &OWNER.to_string(), "--template", TEMPLATE]).ok();
    world.start("first", "echo 1 >one");
    phone.expect("template in \"en_US\"");
    world.start("second", "echo 2 >two");
    wait_for_unsent(&world, 2);
    assert_contains(&status(&world)["notes"].to_string(), "until the owner writes");
    let waiting: Vec<String> = phone.settle().into_iter().map(|shown| shown.text).collect();
    assert!(waiting.len() == 2 && waiting[0].contains("first") && waiting[1].contains("second"));
    assert!(phone.state().doomed.is_empty());

    // The service can disagree about the window, and says so only afterwards.
    phone.state().heard.clear();
    world.start("third", "echo 3 >three");
    let doomed = eventually(|| phone.state().doomed.pop().ok_or("nothing was sent".to_owned()));
    whatsapp::deliver(&phone.webhook, &whatsapp::outside_the_window(doomed));
    phone.expect("template in");
    phone.settle();
    phone.press(&phone.expect("third: review 3"), "Approve");
    phone.expect("landed third");
}

#[test]
fn a_button_whose_text_bounced_shows_the_request_before_it_approves() {
    let (world, phone) = connected(Kind::WhatsApp, "");
    // It is too long to share a message with the buttons.
    world.start("job", &format!("agentmux agent ask '{}'; read -r _", "Explain it. ".repeat(100)));
    let buttons = phone.expect_one("buttons", |shown| !shown.buttons.is_empty());
    let text = phone.expect("Explain it.");
    wait_for_unsent(&world, 0);
    whatsapp::deliver(&phone.webhook, &whatsapp::bounce(text.id, 131_026, "Message undeliverable"));
    phone.press(&buttons, "Approve");
    phone.expect("Explain it.");
    assert_eq!(world.inbox().len(), 1);

    phone.press(&phone.expect_one("buttons", |shown| !shown.buttons.is_empty()), "Approve");
    phone.expect("answered job");
}
