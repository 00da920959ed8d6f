//! What MCP asks of a server. Whatever a client sends, it gets an answer and the server goes on.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use serde_json::json;

use super::client::Mcp;
use crate::support::{Site, World, assert_contains, eventually};

const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMETERS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

#[test]
fn malformed_requests_are_refused_and_the_next_is_served() {
    let world = World::new();
    world.start("job", "cat");
    let mut mcp = Mcp::of(&world, "job");
    let offered = mcp.tools();
    let (deep, huge) = ("[".repeat(100_000), "x".repeat(20 << 20));
    for line in [
        b"not json".as_slice(),
        b"\xff\xfe\0",
        b"{\"id\":",
        b"[]",
        b"42",
        deep.as_bytes(),
        huge.as_bytes(),
    ] {
        mcp.write(line);
        assert_eq!(mcp.tools(), offered);
    }
    for (method, params, code) in [
        ("no/such", json!({}), NO_SUCH_METHOD),
        ("tools/list", json!({ "cursor": "next" }), INVALID_PARAMETERS),
        ("tools/call", json!({ "name": "approve", "arguments": {} }), INVALID_PARAMETERS),
        ("tools/call", json!({ "name": 7 }), INVALID_PARAMETERS),
        ("tools/call", json!({ "name": "ask", "arguments": "why" }), INVALID_PARAMETERS),
        (
            "tools/call",
            json!({ "name": "ask", "arguments": { "question": huge } }),
            INVALID_REQUEST,
        ),
    ] {
        let response = mcp.request(method, params);
        assert_eq!(response["error"]["code"], code, "{method}: {response}");
    }
    for (tool, arguments, cause) in [
        ("ask", json!({}), "`question` is missing"),
        ("ask", json!({ "question": ["a"] }), "must be of type string"),
        ("ask", json!({ "question": "a".repeat(1 << 20) }), "from 1 to 16384 bytes"),
        ("recall", json!({ "query": "a".repeat(5 << 20) }), "over the limit of 4 MiB"),
        ("definition", json!({ "name": "a".repeat(201) }), "at most 200 bytes"),
        ("symbols", json!({ "words": "a".repeat(201) }), "at most 200 bytes"),
        ("outline", json!({ "file": "a.rs", "from": 2.0 }), "there is no such file"),
        ("push", json!({ "branch": "main" }), "the arguments are: message, force"),
        ("push", json!({ "force": "yes" }), "must be of type boolean"),
        ("reply", json!({ "thread": -1, "text": "a" }), "invalid value '-1'"),
        ("verdict", json!({ "result": "done" }), "not given verdict"),
    ] {
        assert_contains(&mcp.call(tool, arguments).unwrap_err(), cause);
    }
    assert!(world.inbox().is_empty());
}

#[test]
fn the_server_needs_a_session_and_ends_with_its_input() {
    let world = World::new();
    assert_contains(&world.fails(&["mcp"]), "only inside an agentmux session");
    world.start("job", "cat");
    assert_eq!(world.exec("job", "agentmux mcp </dev/null").ok(), "");
}

#[test]
fn a_version_is_agreed_by_handshake_or_stated_in_each_request() {
    let world = World::new();
    world.start("job", "cat");
    let start = || Mcp::ungreeted(&world, "job", &["agentmux", "mcp"]);
    for (asked, agreed) in
        [("2024-11-05", "2024-11-05"), ("2025-11-25", "2025-11-25"), ("1999-01-01", "2025-11-25")]
    {
        let mut mcp = start();
        assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
        let answer = mcp.greet(asked);
        assert_eq!(answer["protocolVersion"], agreed);
        assert_eq!(answer["capabilities"], json!({ "tools": {} }));
        assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
    }

    let mut mcp = start();
    let stating = |version: &str| {
        json!({ "_meta": {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        } })
    };
    let refused = mcp.request("tools/list", stating("2999-01-01"));
    assert_eq!(refused["error"]["code"], UNSUPPORTED_VERSION, "{refused}");
    let found = mcp.request("server/discover", stating("2026-07-28"));
    assert_contains(&found["result"]["supportedVersions"].to_string(), "2026-07-28");
    let listed = mcp.request("tools/list", stating("2026-07-28"))["result"].take();
    assert_eq!([&listed["resultType"], &listed["cacheScope"]], ["complete", "private"]);
    let outline = listed["tools"].as_array().unwrap().iter().find(|it| it["name"] == "outline");
    let from = json!({ "type": "integer", "minimum": 0, "description": "Start at this line" });
    assert_eq!(
        outline.unwrap()["inputSchema"],
        json!({
            "type": "object", "properties": { "file": { "type": "string" }, "from": from },
            "required": ["file"], "additionalProperties": false,
        })
    );
}

#[test]
fn calls_beyond_the_queue_are_refused_and_cancelled_ones_get_no_answer() {
    let world = World::new();
    world.start("job", "cat");
    let (gate, reached) = (Arc::new(RwLock::new(())), Arc::new(AtomicUsize::new(0)));
    let (closed, held, count) = (gate.write().unwrap(), gate.clone(), reached.clone());
    let site = Site::on(world.port("job"), move |_| {
        count.fetch_add(1, SeqCst);
        drop(held.read());
        Site::reply(200, &[], "page")
    });
    let mut mcp = Mcp::of(&world, "job");
    let fetch = json!({ "name": "web_fetch", "arguments": { "url": site.url("/") } });
    let running: Vec<_> = (0..8).map(|_| mcp.begin("tools/call", fetch.clone())).collect();
    eventually(|| (reached.load(SeqCst) == 8).then_some(()).ok_or("too few began".to_owned()));
    let waiting: Vec<_> = (0..64).map(|_| mcp.begin("tools/call", fetch.clone())).collect();
    assert_contains(
        &mcp.call("recall", json!({ "query": "a" })).unwrap_err(),
        "64 calls are waiting",
    );

    for id in waiting {
        mcp.notify("notifications/cancelled", json!({ "requestId": id }));
    }
    mcp.request("ping", json!({}));
    drop(closed);
    for _ in &running {
        assert!(running.contains(&mcp.next_message()["id"].as_u64().unwrap()));
    }
    mcp.tools();
    assert_eq!((mcp.hang_up().len(), reached.load(SeqCst)), (0, 8));
}
