//! `web_fetch`

use super::*;
use crate::support::{Site, assert_contains};

const HTML: &str = "content-type: text/html";

/// A session, and a server on the last of its ports that answers by path.
fn serving(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> (World, Site) {
    let world = World::new();
    world.start(NAME, "cat");
    let site = Site::on(world.port(NAME) + 9, move |visit| answer(&visit.target));
    (world, site)
}

fn fetch(world: &World, url: &str) -> Ran {
    tool(world, &["web-fetch", url])
}

fn redirect(to: &str) -> Vec<u8> {
    Site::reply(302, &[&format!("location: {to}")], "")
}

#[test]
fn a_page_comes_as_markdown_after_its_redirects() {
    let (world, site) = serving(|path| match path {
        "/old" => redirect("docs/new"),
        "/docs/new" => {
            Site::reply(200, &[HTML], "<h1>Shop</h1><script>x()</script><a href=cart>Cart</a>")
        }
        "/loop" => redirect("/loop"),
        "/file" => redirect("file:///README.md"),
        _ => Site::reply(404, &[HTML], "<p>No <b>such</b> page"),
    });
    let (new, cart) = (site.url("/docs/new"), site.url("/docs/cart"));
    let expected = format!("[redirected to {new}]\n# Shop\n\n[Cart]({cart})\n");
    assert_eq!(fetch(&world, &site.url("/old")).ok(), expected);
    assert_contains(&failure(fetch(&world, &site.url("/gone"))), "status 404\nNo **such** page");
    assert_contains(&failure(fetch(&world, &site.url("/loop"))), "after 5 redirects");
    assert_contains(&failure(fetch(&world, &site.url("/file"))), "must begin with http");
    assert_contains(&failure(fetch(&world, "the docs")), "not a URL");
}

#[test]
fn another_local_port_is_refused_in_every_spelling_and_after_a_redirect() {
    let other = Site::start(|_| Site::reply(200, &[], "private"));
    let target = other.url("/");
    let (world, own) = serving(move |path| match path {
        "/hop" => redirect("/away"),
        "/away" => redirect(&target),
        _ => Site::reply(200, &[], "own"),
    });
    for host in
        ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a.localhost"]
    {
        assert_eq!(fetch(&world, &format!("http://{host}:{}/", own.port)).ok(), "own\n");
        let refusal = failure(fetch(&world, &format!("http://{host}:{}/", other.port)));
        assert_contains(&refusal, "is not a public address");
    }
    assert_contains(&failure(fetch(&world, &own.url("/hop"))), "is not a public address");
    assert!(other.visits().is_empty());
}

#[test]
fn character_sets_and_other_kinds_of_content() {
    let (world, site) = serving(|path| match path {
        "/header" => Site::reply(
            200,
            &["content-type: text/html; charset=ISO-8859-1"],
            b"<meta charset=latin1>caf\xe9",
        ),
        "/meta" => Site::reply(200, &[HTML], b"<meta charset='shift_jis'>\x93\xfa\x96\x7b"),
        "/unnamed" => Site::reply(200, &[HTML], b"caf\xe9"),
        "/bom" => Site::reply(200, &["content-type: text/plain"], b"\xff\xfeh\0\xe9\0"),
        "/untyped" => Site::reply(200, &[], "<!DOCTYPE html><b>é</b>"),
        "/json" => Site::reply(200, &["content-type: application/json"], r#"{"a":"<b>é"}"#),
        "/empty" => Site::reply(200, &[HTML], "<div id=app></div>"),
        _ => Site::reply(200, &["content-type: image/png"], b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    });
    for (path, expected) in [
        ("/header", "café"),
        ("/meta", "日本"),
        ("/unnamed", "café"),
        ("/bom", "hé"),
        ("/untyped", "**é**"),
        ("/json", r#"{"a":"<b>é"}"#),
        ("/empty", "[the page has no text; it may need a browser]"),
    ] {
        assert_eq!(fetch(&world, &site.url(path)).ok().trim_end(), expected, "{path}");
    }
    assert_contains(
        &failure(fetch(&world, &site.url("/picture"))),
        "16 bytes of image/png, not text",
    );
}

#[test]
fn a_long_page_comes_in_parts_and_a_huge_one_is_refused() {
    let long: String = (0..3000).map(|number| format!("línea {number}\n")).collect();
    let body = long.clone();
    let (world, site) = serving(move |path| match path {
        "/long" => Site::reply(200, &[], &body),
        _ => Site::reply(200, &[], vec![b'x'; 6 << 20]),
    });
    let part = |number: &str| tool(&world, &["web-fetch", &site.url("/long"), "--part", number]);
    let read = |number| part(number).ok().replace(&format!("[part {number} of 3]\n"), "");
    assert_eq!(["1", "2", "3"].map(read).concat(), long);
    assert_contains(&failure(part("4")), "the last is 3");
    assert_contains(&failure(fetch(&world, &site.url("/huge"))), "more than 5242880 bytes");
}

#[test]
#[ignore = "waits out the 30 seconds"]
fn a_page_that_never_comes_is_given_up() {
    let (world, site) = serving(|_| {
        loop {
            std::thread::park()
        }
    });
    assert_contains(&failure(fetch(&world, &site.url("/"))), "did not answer in time");
}

#[test]
fn deeply_nested_html_still_gives_its_words() {
    let (world, site) = serving(|path| {
        let (tag, depth) = path[1..].split_once('/').unwrap();
        Site::reply(200, &[HTML], format!("<{tag}>").repeat(depth.parse().unwrap()) + "bottom")
    });
    for path in ["/div/190", "/span/100000", "/div/500000"] {
        assert_eq!(fetch(&world, &site.url(path)).ok(), "bottom\n", "{path}");
    }
}

#[test]
fn a_proxy_is_never_used_for_this_machine() {
    let (mut world, proxy) = (World::new(), Site::start(|_| Site::reply(200, &[], "proxied")));
    world.set("HTTP_PROXY", proxy.url(""));
    world.start(NAME, "cat");
    let own = Site::on(world.port(NAME), |_| Site::reply(200, &[], "direct"));
    assert_eq!(fetch(&world, &own.url("/")).ok(), "direct\n");
    assert_contains(&failure(fetch(&world, &proxy.url("/"))), "is not a public address");
    assert!(proxy.visits().is_empty());
}
