//! Transcripts and headless event streams, which an agent can write as it likes.

use std::fs;
use std::sync::LazyLock;

use agentmux::agent::{HeadlessStream, Ledger, Profile, Profiles, read_transcript};
use agentmux::model::Environment;
use agentmux::model::transcript::{Entry, Spending};
use agentmux::os::{Paths, SessionPaths};

/// Each harness's profile, and the folder of its transcripts.
static HARNESSES: LazyLock<[(Profile, String); 6]> = LazyLock::new(|| {
    let empty = tempfile::tempdir().unwrap();
    let profiles = Profiles::new(&Paths::under(empty.path()), None);
    ["claude", "codex", "copilot", "gemini", "opencode", "pi"].map(|name| {
        let profile = profiles.load(name, &Environment::new()).unwrap();
        let tables = serde_json::to_value(&profile).unwrap();
        (profile, tables["transcript"]["folder"].as_str().unwrap().to_owned())
    })
});

/// The first byte chooses the harness. Whatever is read must be fit to send to a client.
pub fn every_format(bytes: &[u8]) {
    let Some((&choice, lines)) = bytes.split_first() else { return };
    let (profile, folder) = &HARNESSES[usize::from(choice) % HARNESSES.len()];
    let root = tempfile::tempdir().unwrap();
    let paths = SessionPaths { root: root.path().to_owned() };
    let folder = paths.home().join(folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("id.jsonl"), [lines, b"\n"].concat()).unwrap();

    let entries = read_transcript(profile, &paths, None).unwrap();
    serde_json::from_str::<Vec<Entry>>(&serde_json::to_string(&entries).unwrap()).unwrap();
    let spending = Ledger::new(profile, &paths).refresh();
    serde_json::from_str::<Spending>(&serde_json::to_string(&spending).unwrap()).unwrap();

    let mut stream = HeadlessStream::new(profile);
    String::from_utf8_lossy(lines).lines().for_each(|line| drop(stream.feed(line)));
    stream.outcome(0);
}
