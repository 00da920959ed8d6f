//! `web_search`, and which sessions are offered the web.

use serde_json::json;

use super::*;
use crate::support::{Site, assert_contains};
use crate::tools::client::Mcp;

#[test]
fn a_search_lists_the_first_results_and_explains_a_failure() {
    let site = Site::start(|visit| {
        let hit = |number| json!({ "title": format!("Hit\n{number}"), "url": "https://h.test/", "content": "About it" });
        let answer = match visit.target.as_str() {
            "/searx/search?q=a%26format%3Dcsv+%C3%A9&format=json" => {
                json!({ "results": Vec::from_iter((0..30).map(hit)) })
            }
            "/searx/search?q=nothing&format=json" => json!({ "results": [] }),
            "/searx/search?q=down&format=json" => {
                json!({ "results": [], "unresponsive_engines": [["wiki", "timeout"]] })
            }
            _ => return Site::reply(403, &[], "Forbidden"),
        };
        Site::reply(200, &[], answer.to_string())
    });
    let world = World::new();
    world.configure(&format!("web.searxng = '{}'", site.url("/searx/")));
    world.start(NAME, "cat");
    let long = "a".repeat(1001);
    let search = |query| tool(&world, &["web-search", query]);
    let found = search("a&format=csv é").ok();
    assert!(found.starts_with("Hit 0\nhttps://h.test/\nAbout it\n\nHit 1\n"), "{found}");
    assert_eq!(found.matches("Hit").count(), 8);
    assert_eq!(search("nothing").ok(), "No results.\n");
    assert_contains(&failure(search("down")), "wiki: timeout");
    assert_contains(&failure(search("forbidden")), "search.formats");
    assert_contains(&failure(search(&long)), "1 to 1000 bytes");
}

#[test]
fn search_needs_its_setting_and_both_need_a_network() {
    let (world, site) = (World::new(), Site::start(|_| Vec::new()));
    let offered = |name: &str| -> Vec<String> {
        world.start(name, "cat");
        Mcp::of(&world, name).tools().into_iter().filter(|tool| tool.starts_with("web")).collect()
    };
    assert_eq!(offered("plain"), ["web_fetch"]);
    assert_contains(&world.exec("plain", "agentmux agent web-search x").stderr, "searxng");
    let setting = format!("web.searxng = '{}'", site.url(""));
    world.configure(&setting);
    assert_eq!(offered("searching"), ["web_fetch", "web_search"]);
    world.configure(&format!("{setting}\nsandbox.grant.network = 'none'"));
    assert_eq!(offered(NAME), [""; 0]);
    assert_contains(&failure(tool(&world, &["web-fetch", &site.url("/")])), "no network");
    assert_contains(&failure(tool(&world, &["web-search", "x"])), "no network");
}
