//! Chat through the real binary. Every channel points at a service on loopback that the test made.

pub mod concierge;
mod limits;
mod ntfy;
mod outages;
mod phone;
mod requests;
mod senders;
mod setup;
mod telegram;
mod webhook;
mod whatsapp;

use self::phone::{Kind, OWNER, Phone};
use crate::support::World;

/// A harness whose turns are the script `agent`, on PATH.
const PROFILE: &str = "program = 'agent'
launch = [
  { when = ['headless'], args = ['headless', '{{conversation}}'] },
  { when = ['!headless'], args = ['pane', '{{prompt}}'] },
  { when = ['instructions'], env = { INSTRUCTIONS = '{{instructions}}' } },
]";

/// A world whose owner has set a channel up, with these lines in the configuration.
fn connected(kind: Kind, config: &str) -> (World, Phone) {
    let world = World::new();
    world.configure(config);
    let phone = Phone::set_up(kind, &world);
    (world, phone)
}

/// Makes a shell script the harness of the profile `scripted`.
fn install_agent(world: &World, script: &str) {
    world.write(world.state.join("profiles/scripted.toml"), PROFILE);
    world.write(world.bin.join("agent"), &format!("#!/bin/sh\n{script}\n"));
    crate::support::Ran::of(world.program("chmod").arg("+x").arg(world.bin.join("agent"))).ok();
}

/// Runs each of these scenarios on both channels that can be written to.
macro_rules! on_both_channels {
    ($($scenario:ident),+ $(,)?) => {
        mod by_telegram {
            $(#[test] fn $scenario() { super::$scenario(super::Kind::Telegram) })+
        }
        mod by_whatsapp {
            $(#[test] fn $scenario() { super::$scenario(super::Kind::WhatsApp) })+
        }
    };
}
use on_both_channels;

fn status(world: &World) -> serde_json::Value {
    let listing = world.run(&["remote", "status", "--json"]).stdout;
    serde_json::from_str::<serde_json::Value>(&listing).unwrap()[0].take()
}

/// Waits until the outbox holds this many messages.
#[track_caller]
fn wait_for_unsent(world: &World, count: u64) {
    crate::support::eventually(|| {
        let status = status(world);
        (status["queued"] == count).then_some(()).ok_or(status.to_string())
    });
}
