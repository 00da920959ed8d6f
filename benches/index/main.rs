//! The code index on real source, against universal-ctags and ripgrep, and every tool at scale.
//!
//! ```sh
//! bash benches/index/fetch.sh CORPUS && cargo bench --bench index -- CORPUS [recall | speed | scale]
//! ```

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed benchmark")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/integration/tools/client.rs"]
mod client;
mod corpus;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/integration/chat/phone.rs"]
mod phone;
mod recall;
mod scale;
mod speed;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/integration/support/mod.rs"]
mod support;
#[path = "../../tests/integration/chat/telegram.rs"]
mod telegram;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/integration/chat/whatsapp.rs"]
mod whatsapp;

use corpus::Corpus;

fn main() {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (folder, parts) = match arguments.split_first() {
        Some((verb, command)) if verb == speed::TIMER => return speed::time(command),
        Some(split) => split,
        None => return println!("name the folder that benches/index/fetch.sh has filled"),
    };
    let corpus = Corpus::in_folder(folder.as_ref());
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    if wants("recall") {
        recall::report(&corpus);
    }
    if wants("speed") {
        speed::report(&corpus, 1_000_000);
        speed::report(&corpus, usize::MAX);
    }
    if wants("scale") {
        scale::report(&corpus);
    }
}
