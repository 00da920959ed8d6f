//! A stand-in for the Telegram Bot API, which refuses what its documentation rules out.

use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use super::phone::{Act, Deed, Service, State, gateway_error, json_reply};
use crate::support::Visit;

pub const BOT: u64 = 700_000_001;
pub const TOKEN: &str = "700000001:made-up-token-of-the-stand-in";

fn success(result: Value) -> Vec<u8> {
    json_reply(200, &json!({ "ok": true, "result": result }))
}

fn failure(status: u16, description: &str) -> Vec<u8> {
    json_reply(status, &json!({ "ok": false, "error_code": status, "description": description }))
}

pub fn answer(service: &Service, visit: &Visit) -> Vec<u8> {
    let Some(method) = visit.target.strip_prefix(&format!("/bot{TOKEN}/")) else {
        return failure(401, "Unauthorized");
    };
    let call: Value = serde_json::from_str(&visit.body).unwrap();
    let answered = match method {
        "getMe" => Ok(success(json!({ "id": BOT, "is_bot": true, "username": "shop_bot" }))),
        "getUpdates" => Ok(poll(service, &call)),
        "sendMessage" => send(&mut service.state(), &call),
        "answerCallbackQuery" if call["callback_query_id"].is_string() => Ok(success(true.into())),
        "setMyCommands" => set_commands(&call),
        _ => Err("Not Found"),
    };
    answered.unwrap_or_else(|rule| {
        service.state().violations.push(format!("{rule}: {method} {call}"));
        failure(400, &format!("Bad Request: {rule}"))
    })
}

fn set_commands(call: &Value) -> Result<Vec<u8>, &'static str> {
    let name = Regex::new("^[a-z0-9_]{1,32}$").unwrap();
    let is_valid = |entry: &Value| {
        name.is_match(entry["command"].as_str().unwrap())
            && (1..=256).contains(&entry["description"].as_str().unwrap().len())
    };
    let is_valid = call["commands"].as_array().unwrap().iter().all(is_valid);
    is_valid.then(|| success(true.into())).ok_or("BOT_COMMAND_INVALID")
}

/// An update stays until a poll's offset is past it, and a new poll ends the one before.
fn poll(service: &Service, call: &Value) -> Vec<u8> {
    let mut state = service.state();
    if state.is_deaf {
        return gateway_error(503);
    }
    state.poll += 1;
    service.changed.notify_all();
    let (poll, offset) = (state.poll, call["offset"].as_u64());
    state.updates.retain(|update| update["update_id"].as_u64() >= offset);
    let patience = Duration::from_secs(call["timeout"].as_u64().unwrap_or_default());
    let waits = |state: &mut State| state.poll == poll && state.updates.is_empty();
    let state = service.changed.wait_timeout_while(state, patience, waits).unwrap().0;
    if state.poll != poll {
        return failure(409, "Conflict: terminated by other getUpdates request");
    }
    success(
        state
            .updates
            .iter()
            .take(call["limit"].as_u64().unwrap_or(100) as usize)
            .cloned()
            .collect(),
    )
}

/// The text of HTML in which every `<`, `>` and `&` belongs to a known tag or entity.
fn parse_html(html: &str) -> Option<String> {
    let pair = Regex::new("<b>([^<>]*)</b>|<pre>([^<>]*)</pre>").unwrap();
    let text = pair.replace_all(html, "$1$2");
    let bare = Regex::new("&(lt|gt|amp|quot);").unwrap().replace_all(&text, "").into_owned();
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
    let decode = |text: String, (entity, letter): (&str, &str)| text.replace(entity, letter);
    (!bare.contains(['<', '>', '&'])).then(|| entities.into_iter().fold(text.into_owned(), decode))
}

fn send(state: &mut State, call: &Value) -> Result<Vec<u8>, &'static str> {
    match state.fault() {
        Some(429) => {
            let parameters = json!({ "retry_after": state.retry_after });
            let body = json!({ "ok": false, "description": "Too Many Requests", "parameters": parameters });
            return Ok(json_reply(429, &body));
        }
        Some(400) => return Ok(failure(400, "Bad Request: as the test asked")),
        Some(status) => return Ok(gateway_error(status)),
        None => {}
    }
    let to = call["chat_id"].as_u64().ok_or("chat_id is empty")?;
    if !state.heard.contains_key(&to) {
        return Ok(failure(403, "Forbidden: bot can't initiate conversation with a user"));
    }
    assert_eq!(
        (&call["parse_mode"], &call["link_preview_options"]["is_disabled"]),
        (&"HTML".into(), &true.into())
    );
    let text = parse_html(call["text"].as_str().unwrap()).ok_or("can't parse entities")?;
    if text.trim().is_empty() || text.encode_utf16().count() > 4096 {
        return Err("message is empty or too long");
    }
    let keys = call["reply_markup"]["inline_keyboard"][0].as_array().into_iter().flatten();
    let field = |key: &Value, name: &str| key[name].as_str().unwrap().to_owned();
    let buttons: Vec<_> =
        keys.map(|key| (field(key, "text"), field(key, "callback_data"))).collect();
    if buttons.iter().any(|(_, data)| !(1..=64).contains(&data.len())) {
        return Err("BUTTON_DATA_INVALID");
    }
    Ok(success(json!({ "message_id": state.show(to, text, buttons) })))
}

pub fn update(Deed { id, from, time, act }: &Deed) -> Value {
    let chat = json!({ "id": from, "type": "private" });
    let from = json!({ "id": from, "is_bot": false, "first_name": "Test" });
    match act {
        Act::Write { text, reply_to } => {
            let mut message =
                json!({ "message_id": id, "from": from, "chat": chat, "date": time, "text": text });
            if let Some(id) = reply_to {
                message["reply_to_message"] = json!({ "message_id": id, "chat": chat });
            }
            json!({ "update_id": id, "message": message })
        }
        Act::Press { data, on } => {
            let message = json!({ "message_id": on, "from": { "id": BOT, "is_bot": true }, "chat": chat, "date": time });
            let press =
                json!({ "id": id.to_string(), "from": from, "message": message, "data": data });
            json!({ "update_id": id, "callback_query": press })
        }
    }
}
