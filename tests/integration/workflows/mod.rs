//! Workflows through the real binary, with shell scripts as their agents.

mod budgets;
mod commands;
mod finalize;
mod gates;
mod memory;
mod parallel;
mod past;
mod real;
mod recovery;
mod schedules;
mod steering;
mod view;

use serde_json::Value;

use crate::support::{Ran, World, assert_contains};

/// The name of each test's run.
const RUN: &str = "job";

/// What every agent's script can use. `$turn` counts the step's turns from 1.
const PRELUDE: &str = r#"
prompt=$(cat)
notes=$WF_BLACKBOARD/$AGENTMUX_STEP
echo >>"$notes/turns"
turn=$(($(wc -l <"$notes/turns")))
printf '%s\n' "$prompt" >"$notes/prompt-$turn"
verdict() { agentmux agent verdict "$@"; }
commit() { git add . && git commit --quiet --message "$1"; }
"#;

/// A world with a workflow named `flow`, whose one agent is named `a`.
struct Flow(World);

impl std::ops::Deref for Flow {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Flow {
    /// `cases` are the arms of a shell `case` on `STEP:TURN`. Any other turn says `done`.
    fn new(blocks: &str, cases: &str) -> Self {
        Self::within(World::new(), blocks, cases)
    }

    fn within(world: World, blocks: &str, cases: &str) -> Self {
        world.commit(
            "agent.sh",
            &format!("{PRELUDE}case $AGENTMUX_STEP:$turn in\n{cases}\n*) verdict done ;;\nesac\n"),
        );
        let text = format!(
            "version: 1\nname: flow\nagents: {{ a: {{ command: [sh, agent.sh] }} }}\nworkflow:\n{blocks}\n"
        );
        world.write(world.state.join("workflows/flow.yaml"), &text);
        Self(world)
    }

    fn with_tests(self, command: &str) -> Self {
        self.commit(".agentmux/config.toml", &format!("test = '{command}'\n"));
        self
    }

    fn begin(&self) -> &Self {
        self.ok(&["run", "-d", "-n", RUN, "flow", "the task"]);
        self
    }

    /// Runs it in a pipe, which returns at its end or at its first pause.
    fn follow(&self) -> Ran {
        self.run(&["run", "-n", RUN, "flow", "the task"])
    }

    fn info(&self) -> Value {
        self.json(&["runs"])[0].clone()
    }

    /// Waits for the run to rest, and checks that it has this state, or this cause of a pause.
    #[track_caller]
    fn expect(&self, wanted: &str) -> Value {
        self.wait(RUN);
        let run = self.info();
        let found = if run["state"] == "paused" { &run["cause"] } else { &run["state"] };
        assert_eq!(
            found,
            wanted,
            "{}\n{:#?}",
            self.ok(&["capture", RUN, "--history"]),
            self.inbox()
        );
        run
    }

    /// The only open request, which must say this.
    #[track_caller]
    fn request(&self, text: &str) -> Value {
        let inbox = self.inbox();
        assert_eq!(inbox.len(), 1, "{inbox:#?}");
        assert_contains(
            &format!(
                "{}\n{}",
                inbox[0]["summary"].as_str().unwrap(),
                inbox[0]["detail"].as_str().unwrap()
            ),
            text,
        );
        inbox[0].clone()
    }

    fn notes(&self) -> std::path::PathBuf {
        self.state.join(format!("sessions/{}/notes", self.session(RUN)["id"]))
    }

    #[track_caller]
    fn prompt(&self, step: &str, turn: u32) -> String {
        self.read(self.notes().join(format!("{step}/prompt-{turn}")))
    }

    fn turns(&self, step: &str) -> usize {
        std::fs::read_to_string(self.notes().join(step).join("turns")).map_or(0, |text| text.len())
    }
}
