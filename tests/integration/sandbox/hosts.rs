//! The kinds of host that the sandbox must hold on, made by holding this kernel's features back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{guards, tools};
use crate::support::{Ran, World, assert_contains};

static ATTEMPT: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/integration/sandbox/attempt.c");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("attempt");
    // Another run of the tests may be building it too.
    let draft = program.with_extension(std::process::id().to_string());
    Ran::of(Command::new("cc").arg(source).args(["-pthread", "-lutil", "-o"]).arg(&draft)).ok();
    fs::rename(draft, &program).unwrap();
    program
});

/// Puts `attempt`, from attempt.c, in `folder`.
pub fn install_attempt(folder: &Path) {
    Ran::of(Command::new("cp").arg(&*ATTEMPT).arg(folder)).ok();
}

pub fn without_namespaces(mut world: World) -> World {
    world.set("AGENTMUX_NAMESPACES", "0");
    world
}

/// What `doctor` found out about the sandbox.
pub fn findings(world: &World) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&world.run(&["doctor", "--json"]).stdout).unwrap();
    all.into_iter().filter(|finding| finding["section"] == "sandbox").collect()
}

/// Runs both suites, or sees the refusal of a host that cannot keep the promises.
fn holds_or_is_refused(mut world: World, abi: Option<u8>) {
    if let Some(abi) = abi {
        world.set("AGENTMUX_LANDLOCK_ABI", abi.to_string());
    }
    let findings = findings(&world);
    let engine = findings[0]["detail"].as_str().unwrap();
    if findings[0]["status"] == "failed" {
        assert!(abi.is_some_and(|abi| abi < 2), "{engine}");
        let refusal = world.fails(&["new", "-d", "--", "true"]);
        assert_contains(&refusal, "neither user namespaces nor Landlock ABI 2");
        assert_eq!(world.ok(&["ls", "--json"]).trim(), "[]");
        assert_contains(&refusal, "--sandbox none");
        world.ok(&["new", "-d", "-n", "free", "--sandbox", "none", "--", "touch", "file"]);
        world.wait("free");
        assert_contains(&world.ok(&["diff", "free"]), "file");
        return;
    }
    let namespaces = engine.contains("namespaces");
    assert!(!(namespaces && world.env.contains_key("AGENTMUX_NAMESPACES")), "{engine}");
    assert!(findings.len() > 7, "{findings:?}");
    for finding in &findings {
        assert!(
            finding["status"] == "ok" || (finding["status"] == "warning" && !namespaces),
            "{finding}"
        );
    }
    install_attempt(&world.bin);
    guards::hold(&mut world, "");
    tools::work(&world, namespaces);
}

#[test]
fn as_the_tester_in_paths_with_spaces_and_accents() {
    holds_or_is_refused(World::named("my café", None), None);
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    macro_rules! hosts {
        ($($name:ident: $world:expr, $abi:expr;)+) => {
            $(mod $name {
                use super::*;

                #[test]
                fn with_namespaces() {
                    holds_or_is_refused($world, $abi);
                }

                #[test]
                fn with_no_namespaces() {
                    holds_or_is_refused(without_namespaces($world), $abi);
                }
            })+
        };
    }

    /// Where they are refused, each test `with_namespaces` only repeats its twin.
    #[test]
    #[ignore = "needs user namespaces"]
    fn namespaces_are_used_where_they_are_allowed() {
        for world in [World::new(), World::of_ordinary_user()] {
            assert_contains(findings(&world)[0]["detail"].as_str().unwrap(), "namespaces");
        }
    }

    hosts! {
        no_landlock: World::of_ordinary_user(), Some(0);
        abi_1: World::of_ordinary_user(), Some(1);
        abi_2: World::of_ordinary_user(), Some(2);
        abi_4: World::of_ordinary_user(), Some(4);
        abi_6: World::of_ordinary_user(), Some(6);
        newest_abi: World::of_ordinary_user(), None;
        the_tester_at_abi_1: World::new(), Some(1);
        the_tester_at_abi_4: World::new(), Some(4);
    }
}
