//! The server dies at every moment of a command in turn. The person repeats it, and has lost nothing.
//!
//! `CRASH_MOMENT` tries just one.

mod runs;
mod sessions;
mod tracer;

use crate::support::World;

/// A world, and the moment at which its server is to die.
struct Trial {
    world: World,
    moment: usize,
    died_before: Option<String>,
}

impl std::ops::Deref for Trial {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("CRASH_MOMENT={}, before {:?}", self.moment, self.died_before);
        }
    }
}

/// Tells a story once for each moment, the last of which is just after the command's answer.
fn at_every_moment(story: impl Fn(&mut Trial)) {
    let only = std::env::var("CRASH_MOMENT").ok().map(|moment| moment.parse().unwrap());
    for moment in only.unwrap_or(0).. {
        let mut trial = Trial { world: World::new(), moment, died_before: None };
        story(&mut trial);
        if only.is_some() || trial.died_before.is_none() {
            return assert!(only.is_some() || moment > 0, "the tracer saw no effect");
        }
    }
}

impl Trial {
    /// Has the server die while `work` is done, or else just after.
    fn crash_during<T>(&mut self, work: impl FnOnce(&World) -> T) -> T {
        self.ok(&["ls"]);
        let server = self.server_pid().unwrap();
        let (outcome, effect) = tracer::kill_after(self.moment, server, || work(self));
        self.died_before = effect;
        outcome
    }

    /// Runs a command during which the server dies, and repeats it if it failed. `done` is how the
    /// repeat may refuse.
    #[track_caller]
    fn crash(&mut self, command: &[&str], done: Option<&str>) {
        if self.crash_during(|world| world.run(command).code) != 0 {
            let again = self.run(command);
            let is_done = done.is_some_and(|done| again.stderr.contains(done));
            assert!(again.code == 0 || is_done, "{again:?}");
        }
    }

    /// Has the server die during a command or the work that it starts. Says whether it succeeded.
    fn crash_until_rest(&mut self, command: &[&str], name: &str) -> bool {
        self.crash_during(|world| {
            let succeeded = world.run(command).code == 0;
            if succeeded {
                world.wait(name);
            }
            succeeded
        })
    }
}
