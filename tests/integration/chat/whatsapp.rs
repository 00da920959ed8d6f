//! A stand-in for the WhatsApp Cloud API, which refuses what its documentation rules out.

use std::collections::BTreeSet;

use agentmux::http::{Request, parse_url};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::phone::{Act, Deed, State, gateway_error, json_reply, now};
use crate::support::{Visit, eventually};

pub const NUMBER_ID: &str = "100000000000001";
pub const TOKEN: &str = "made-up-access-token-of-the-stand-in";
pub const APP_SECRET: &str = "made-up-app-secret-of-the-stand-in";
pub const TEMPLATE: &str = "needs_you";
const WINDOW_SECONDS: i64 = 24 * 60 * 60;

fn failure(status: u16, code: u32, message: &str) -> Vec<u8> {
    json_reply(
        status,
        &json!({ "error": { "message": message, "type": "OAuthException", "code": code } }),
    )
}

pub fn answer(state: &mut State, visit: &Visit) -> Vec<u8> {
    let token = visit.head.lines().find_map(|line| line.strip_prefix("authorization: Bearer "));
    if token != Some(TOKEN) {
        return failure(401, 190, &format!("Malformed access token {}", token.unwrap_or_default()));
    }
    let answered = match visit.target.strip_prefix(&format!("/{NUMBER_ID}")) {
        Some("") => Ok(json_reply(200, &json!({ "display_phone_number": "+1 555-010-0000" }))),
        Some("/messages") => send(state, &serde_json::from_str(&visit.body).unwrap()),
        _ => Err("Unsupported request"),
    };
    answered.unwrap_or_else(|rule| {
        state.violations.push(format!("{rule}: {}", visit.body));
        failure(400, 100, rule)
    })
}

fn text_of(value: &Value, most: usize) -> Result<String, &'static str> {
    let text =
        value.as_str().filter(|text| !text.trim().is_empty() && text.chars().count() <= most);
    text.map(str::to_owned).ok_or("a text is empty or too long")
}

fn buttons(action: &Value) -> Result<Vec<(String, String)>, &'static str> {
    let read = |button: &Value| {
        Ok((text_of(&button["reply"]["title"], 20)?, text_of(&button["reply"]["id"], 256)?))
    };
    let all: Vec<_> =
        action["buttons"].as_array().unwrap().iter().map(read).collect::<Result<_, &str>>()?;
    let labels: BTreeSet<_> = all.iter().map(|(label, _)| label).collect();
    let is_valid = labels.len() == all.len() && (1..=3).contains(&all.len());
    is_valid.then_some(all).ok_or("there must be one to three different buttons")
}

fn send(state: &mut State, call: &Value) -> Result<Vec<u8>, &'static str> {
    match state.fault() {
        // Its limits come with the status of a bad request.
        Some(429) => return Ok(failure(400, 130_429, "(#130429) Rate limit hit")),
        Some(400) => return Ok(failure(400, 131_009, "(#131009) as the test asked")),
        Some(status) => return Ok(gateway_error(status)),
        None => {}
    }
    let to = call["to"].as_str().filter(|_| call["messaging_product"] == "whatsapp");
    let to: u64 = to.and_then(|to| to.parse().ok()).ok_or("the recipient is missing")?;
    let (text, buttons) = match (call["type"].as_str(), &call["interactive"]) {
        (Some("text"), _) => (text_of(&call["text"]["body"], 4096)?, Vec::new()),
        (Some("interactive"), content) if content["type"] == "button" => {
            (text_of(&content["body"]["text"], 1024)?, buttons(&content["action"])?)
        }
        (Some("template"), _) if call["template"]["name"] == TEMPLATE => {
            (format!("template in {}", call["template"]["language"]["code"]), Vec::new())
        }
        _ => return Err("the type is unknown"),
    };
    let fences = text.lines().filter(|line| line.contains("```"));
    if fences.clone().any(|line| line != "```") || !fences.count().is_multiple_of(2) {
        return Err("text breaks out of its block");
    }
    let is_open = state.heard.get(&to).is_some_and(|time| now() - time < WINDOW_SECONDS);
    // Outside the window a message is accepted too, and only the webhook hears that it failed.
    let id = if is_open || call["type"] == "template" {
        state.show(to, text.replace("```\n", "").replace("\n```", ""), buttons)
    } else {
        let id = state.next_id();
        state.doomed.push(id);
        id
    };
    Ok(json_reply(200, &json!({ "messages": [{ "id": format!("wamid.{id}") }] })))
}

fn envelope(field: &str, item: Value) -> String {
    let value = json!({ "metadata": { "phone_number_id": NUMBER_ID }, field: [item] });
    let entry = json!({ "id": "1", "changes": [{ "field": "messages", "value": value }] });
    json!({ "object": "whatsapp_business_account", "entry": [entry] }).to_string()
}

pub fn delivery(Deed { id, from, time, act }: &Deed) -> String {
    let (mut message, context) = match act {
        Act::Write { text, reply_to } => {
            (json!({ "type": "text", "text": { "body": text } }), *reply_to)
        }
        Act::Press { data, on } => {
            let content = json!({ "type": "button_reply", "button_reply": { "id": data } });
            (json!({ "type": "interactive", "interactive": content }), Some(*on))
        }
    };
    message["id"] = format!("wamid.{id}").into();
    message["from"] = from.to_string().into();
    message["timestamp"] = time.to_string().into();
    if let Some(id) = context {
        message["context"] = json!({ "id": format!("wamid.{id}") });
    }
    envelope("messages", message)
}

pub fn outside_the_window(id: u64) -> String {
    bounce(id, 131_047, "Re-engagement message")
}

/// The news that a message which was accepted has not been delivered.
pub fn bounce(id: u64, code: u32, title: &str) -> String {
    let errors = json!([{ "code": code, "title": title }]);
    envelope(
        "statuses",
        json!({ "id": format!("wamid.{id}"), "status": "failed", "errors": errors }),
    )
}

pub fn sign(secret: &str, body: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body);
    format!("sha256={}", agentmux::model::text::hex(&mac.finalize().into_bytes()))
}

/// The status of the webhook's answer.
pub fn post(webhook: &str, body: &str, signature: &str) -> Result<u16, String> {
    let url = parse_url(&format!("http://{webhook}/hook")).unwrap();
    let request =
        Request::post(url, "application/json", body).header("x-hub-signature-256", signature);
    request.send().map(|response| response.status).map_err(|error| error.message)
}

/// Tries again until it is taken, as the service does.
pub fn deliver(webhook: &str, body: &str) {
    assert_eq!(eventually(|| post(webhook, body, &sign(APP_SECRET, body))), 200);
}
