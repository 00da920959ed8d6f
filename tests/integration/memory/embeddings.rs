//! Recall by meaning, and what happens when the endpoint fails.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::*;
use crate::support::{Site, containing, eventually};

const KEY: &str = "made-up-embeddings-key";

fn point_at(world: &World, url: &str, more: &str) {
    world.write(world.state.join("embeddings.key"), &format!("\u{feff}{KEY}\r\n"));
    let table = format!("url = '{url}'\nmodel = 'small'\nkey_file = 'embeddings.key'");
    world.configure(&format!("{more}\n[memory.embeddings]\n{table}"));
}

/// Knows one thing: that a car is an automobile. It lists its vectors backwards.
fn vectors(body: &str) -> Vec<u8> {
    let request: Value = serde_json::from_str(body).unwrap();
    let item = |(index, text): (usize, &Value)| {
        let is_car = ["car", "automobile"].iter().any(|word| text.as_str().unwrap().contains(word));
        json!({ "index": index, "embedding": if is_car { [2, 0] } else { [0, 3] } })
    };
    let data: Vec<_> =
        request["input"].as_array().unwrap().iter().enumerate().rev().map(item).collect();
    Site::reply(200, &[], json!({ "data": data }).to_string())
}

fn add_notes(world: &World) {
    world.ok(&["memory", "add", "The car is red"]);
    world.ok(&["memory", "add", "Lunch is at noon"]);
}

#[test]
fn words_answer_while_the_endpoint_fails_and_its_key_stays_out_of_sight() {
    let (world, status) = (world(), Arc::new(AtomicU16::new(401)));
    let current = Arc::clone(&status);
    let site = Site::start(move |visit| match current.load(Ordering::SeqCst) {
        200 => vectors(&visit.body),
        0 => Vec::new(),
        other => Site::reply(other, &[], json!({ "data": KEY }).to_string()),
    });
    add_notes(&world);
    point_at(&world, &site.url("/v1"), "");
    begin(&world, "one", "echo lunch");
    for (code, cause) in [(401, "status 401"), (201, "no usable vectors"), (0, "cannot reach")] {
        status.store(code, Ordering::SeqCst);
        let ran = world.run(&["memory", "search", "automobile lunch"]);
        assert!(ran.stdout.contains("noon") && !ran.stdout.contains("red"), "{ran:?}");
        assert!(ran.stderr.contains(cause) && !ran.stderr.contains(KEY), "{ran:?}");
        assert_contains(&recall(&world, "one", "lunch"), "noon");
    }
    status.store(200, Ordering::SeqCst);
    assert_contains(&recall(&world, "one", "automobile"), "The car is red");
    world.ok(&["memory", "edit", "1", "The door is red"]);
    world.ok(&["memory", "edit", "2", "The car is blue"]);
    assert_eq!(texts(&world.json(&["memory", "search", "automobile"])), ["The car is blue"]);

    let visit = site.visits().pop().unwrap();
    assert_eq!(visit.target, "/v1/embeddings");
    assert_contains(&visit.head, &format!("Bearer {KEY}\r\n"));
    let search =
        format!("env; cat {}/embeddings.key; grep -r embeddings- ~", world.state.display());
    assert!(!world.exec("one", &search).stdout.contains(KEY));
    let log = world.ok(&["logs"]);
    assert!(log.contains("by words alone") && !log.contains(KEY), "{log}");
}

#[test]
fn a_session_starts_while_the_endpoint_hangs() {
    let (world, gate) = (world(), Arc::new(Mutex::new(())));
    let (_closed, waiting) = (gate.lock().unwrap(), Arc::clone(&gate));
    let site = Site::start(move |_| waiting.lock().map(|_| Vec::new()).unwrap_or_default());
    add_notes(&world);
    point_at(&world, &site.url("/v1"), "");
    begin(&world, "one", "echo lunch");
    assert_contains(&told(&world, "one"), "noon");
    assert_contains(&world.ok(&["logs"]), "the embeddings endpoint did not answer in time");
}

#[test]
fn sixteen_queries_wait_for_the_endpoint_and_words_answer_the_next() {
    let (world, gate) = (world(), Arc::new(Mutex::new(())));
    let (asked, waiting) = (Arc::new(AtomicU16::new(0)), Arc::clone(&gate));
    let count = Arc::clone(&asked);
    let site = Site::start(move |_| {
        count.fetch_add(1, Ordering::SeqCst);
        drop(waiting.lock());
        Site::reply(200, &[], json!({ "data": [{ "embedding": vec![1; 8193] }] }).to_string())
    });
    add_notes(&world);
    point_at(&world, &site.url("/v1"), "");
    let search = || world.run(&["memory", "search", "lunch"]);
    std::thread::scope(|scope| {
        let _closed = gate.lock().unwrap();
        (0..16).for_each(|_| drop(scope.spawn(search)));
        eventually(|| (asked.load(Ordering::SeqCst) == 16).then_some(()).ok_or("too few".into()));
        let ran = search();
        assert!(ran.stdout.contains("noon") && ran.stderr.contains("is behind"), "{ran:?}");
    });
    eventually(|| containing(search().stderr, "no usable vectors"));
}

#[test]
fn a_session_without_a_network_sends_nothing_to_the_endpoint() {
    let (world, site) = (World::new(), Site::start(|visit| vectors(&visit.body)));
    add_notes(&world);
    point_at(&world, &site.url("/v1"), "sandbox.grant.network = 'none'");
    world.start("one", "cat");
    assert_contains(&recall(&world, "one", "lunch"), "noon");
    assert!(site.visits().is_empty());
}

#[test]
#[ignore = "needs all-MiniLM-L6-v2"]
fn a_real_model_finds_paraphrases_that_words_miss_and_keeps_exact_matches() {
    let folder = PathBuf::from(std::env::var_os("AGENTMUX_TEST_EMBEDDINGS").expect("it is set"));
    let fixtures = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/memory");
    let world = world();
    let mut endpoint = world.program(folder.join("bin/python"));
    endpoint.arg(fixtures.join("endpoint.py")).arg(folder.join("model"));
    let mut endpoint = endpoint.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(endpoint.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let cases = std::fs::read_to_string(fixtures.join("cases.tsv")).unwrap();
    let cases: Vec<Vec<&str>> =
        cases.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    for case in &cases {
        world.ok(&["memory", "add", case[0]]);
    }
    // How many queries of a column find their note first, and among the first three.
    let score = |column: usize| {
        let place = |case: &Vec<&str>| {
            let found = texts(&world.json(&["memory", "search", case[column]]));
            found.iter().position(|text| text == case[0])
        };
        let places: Vec<usize> = cases.iter().filter_map(place).collect();
        [1, 3].map(|within| places.iter().filter(|place| **place < within).count())
    };
    let by_words = [score(1), score(2)];
    point_at(&world, &url, "");
    let fused = [score(1), score(2)];
    println!("of {}, [paraphrases, keywords]: words {by_words:?}, fused {fused:?}", cases.len());
    assert_eq!(by_words[0], [0, 0]);
    assert!(fused[0][1] * 4 >= cases.len() * 3);
    assert_eq!(fused[1][1], cases.len());

    drop(endpoint.stdin.take());
    endpoint.wait().unwrap();
    assert_eq!([score(1), score(2)], by_words);
}
