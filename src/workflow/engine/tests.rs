//! The engine under scripted events, and under random workflows and orders of events.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::config::Source;
use crate::model::SnapshotId;
use crate::workflow::{
    Block, Briefing, Budget, Finalize, Gate, Integrate, Join, Ruling, Step, StepStatus, Verdict,
    Work, Workflow,
};

struct Bench {
    plan: Plan,
    run: Run,
    edits: u32,
}

fn ruled(result: Ruling) -> Ending {
    Ending::Finished(Ok(Verdict { result, summary: None, detail: None }))
}

fn no_verdict() -> Ending {
    Ending::Finished(Err("no verdict".to_owned()))
}

impl Bench {
    fn of(workflow: Workflow) -> Self {
        let plan = Plan::new(workflow, false);
        Self { run: Run::new(&plan), plan, edits: 0 }
    }

    /// A run of these blocks, whose agent is called `a`.
    fn new(blocks: &str) -> Self {
        let text = format!("version: 1\nname: test\nagents: {{ a: {{}} }}\nworkflow:\n{blocks}");
        let source = Source { origin: String::new(), text, folder: None };
        let mut bench = Self::of(crate::workflow::parse(&source, &mut |_, _| Ok(())).unwrap());
        bench.chores();
        bench
    }

    fn send(&mut self, event: Event) {
        self.run.handle(&self.plan, event, Duration::ZERO).unwrap();
    }

    fn tree(&mut self, lane: usize, edited: bool) -> Tree {
        self.edits += 1;
        let fresh =
            Tree { snapshot: SnapshotId(self.edits.to_string()), files: self.edits.to_string() };
        if edited { fresh } else { self.run.lanes[lane].tree.clone() }
    }

    /// The outcome of a job that goes well.
    fn success(&mut self, lane: usize, job: &Job) -> Outcome {
        match job {
            Job::Open { .. } => Outcome::Opened(self.tree(lane, lane == MAIN_LANE)),
            Job::Check { .. } => Outcome::Checked(Ok("fine".to_owned())),
            Job::Merge(Merge { as_patch, .. }) => {
                Outcome::Merged { tree: self.tree(lane, !as_patch), conflicts: Vec::new() }
            }
            Job::Finalize { .. } => Outcome::Published("pushed".to_owned()),
            _ => Outcome::Worked { tree: self.tree(lane, false), ending: ruled(Ruling::Done) },
        }
    }

    fn jobs(&self) -> Vec<(Ticket, usize, Job)> {
        self.run.jobs().map(|(ticket, lane, job)| (ticket, lane, job.clone())).collect()
    }

    /// Does every job but agents' turns and the checks of a `command` gate.
    fn chores(&mut self) {
        let is_chore = |bench: &Self, job: &Job| match job {
            Job::Check { step, .. } => {
                !matches!(bench.plan.step(*step).gate, Some(Gate::Command(_)))
            }
            job => !matches!(job, Job::Turn(_)),
        };
        while let Some((ticket, lane, job)) =
            self.jobs().into_iter().find(|(.., job)| is_chore(self, job))
        {
            let outcome = self.success(lane, &job);
            self.send(Event::Finished(ticket, outcome));
        }
    }

    #[track_caller]
    fn turn_of(&self, id: &str) -> (Ticket, usize, Turn) {
        let found = self.jobs().into_iter().find_map(|(ticket, lane, job)| match job {
            Job::Turn(turn) if self.plan.step(turn.step).id == id => Some((ticket, lane, turn)),
            _ => None,
        });
        found.unwrap_or_else(|| panic!("{id} has no turn: {:?} {:?}", self.jobs(), self.cause()))
    }

    #[track_caller]
    fn turn(&mut self, id: &str, edited: bool, ending: Ending) -> Turn {
        let (ticket, lane, turn) = self.turn_of(id);
        let tree = self.tree(lane, edited);
        self.send(Event::Finished(ticket, Outcome::Worked { tree, ending }));
        self.chores();
        turn
    }

    fn fail_check(&mut self) {
        self.send(Event::Finished(
            self.jobs()[0].0,
            Outcome::Checked(Err(Failure::new("exit 1", "boom"))),
        ));
    }

    fn choose(&mut self, choice: Choice) {
        let ticket = self.run.pauses().next().unwrap().0;
        self.send(Event::Decided(ticket, Decision::new(choice, Some("a note".to_owned()))));
        self.chores();
    }

    fn cause(&self) -> Option<Cause> {
        self.run.progress(&self.plan, &|_| false).cause
    }
}

const REVIEW_LOOP: &str = "
- loop:
    max: 2
    until: { step: review }
    body: [{ step: review, agent: a, goal: g }, { step: fix, agent: a, goal: g, gate: commit }]
- { step: ship, gate: approval }";

#[test]
fn a_loop_that_reaches_its_max_pauses() {
    let mut bench = Bench::new(REVIEW_LOOP);
    for _ in 0..2 {
        bench.turn("review", false, ruled(Ruling::Revise));
        bench.turn("fix", true, no_verdict());
    }
    assert_eq!(bench.cause(), Some(Cause::LoopExhausted));
    bench.choose(Choice::Retry);
    bench.turn("review", false, ruled(Ruling::Done));
    assert_eq!(bench.cause(), Some(Cause::Approval));
}

#[test]
fn a_rejection_goes_to_the_last_author_and_the_review_runs_again() {
    let mut bench = Bench::new(REVIEW_LOOP);
    bench.turn("review", false, ruled(Ruling::Revise));
    let first = bench.turn("fix", true, no_verdict());
    bench.turn("review", false, ruled(Ruling::Done));
    bench.choose(Choice::Reject);
    let second = bench.turn("fix", true, no_verdict());
    assert_eq!(second.cue, Cue::Note { note: Some("a note".to_owned()), failure: None });
    assert_eq!(second.conversation, first.conversation);
    bench.turn("review", false, ruled(Ruling::Done));
    bench.choose(Choice::Approve);
    assert_eq!(bench.run.state(), RunState::Done);
}

#[test]
fn a_rejection_reaches_into_the_branch_that_made_the_change() {
    let mut bench = Bench::new(
        "
- parallel: { steps: [{ step: x, agent: a, goal: g }, { step: y, agent: a, goal: g }] }
- { step: ship, gate: approval }",
    );
    bench.turn("y", true, ruled(Ruling::Done));
    bench.turn("x", true, ruled(Ruling::Done));
    bench.choose(Choice::Reject);
    assert_eq!(bench.jobs().len(), 1);
    bench.turn("y", true, ruled(Ruling::Done));
    assert_eq!(bench.cause(), Some(Cause::Approval));
}

#[test]
fn a_rejected_approval_is_asked_again_even_if_its_loop_ends_first() {
    let mut bench = Bench::new(
        "
- loop:
    max: 3
    until: { step: review }
    body: [{ step: fix, agent: a, goal: g }, { step: review, agent: a, goal: g }, { step: ok, gate: approval }]",
    );
    bench.turn("fix", true, ruled(Ruling::Done));
    bench.turn("review", false, ruled(Ruling::Revise));
    bench.choose(Choice::Reject);
    bench.turn("fix", true, ruled(Ruling::Done));
    bench.turn("review", false, ruled(Ruling::Done));
    assert_eq!(bench.cause(), Some(Cause::Approval));
}

#[test]
fn a_failed_gate_stops_early_when_nothing_changes() {
    let mut bench = Bench::new("- { step: s, agent: a, goal: g, gate: { type: command, run: x } }");
    for edited in [true, true, false] {
        assert_eq!(bench.cause(), None);
        bench.turn("s", edited, no_verdict());
        bench.fail_check();
    }
    assert_eq!(bench.cause(), Some(Cause::BlockedGate));
}

#[test]
fn crashes_back_off_and_silence_gets_one_nudge() {
    let mut bench = Bench::new("- { step: s, agent: a, goal: g }");
    let crash = || Ending::Failed(Failure::new("exit 9", ""));
    let (first, second) = (bench.turn("s", true, crash()), bench.turn("s", true, crash()));
    assert!(second.back_off > first.back_off && second.conversation != first.conversation);
    assert_eq!(bench.cause(), Some(Cause::Stalled));
    bench.choose(Choice::Retry);
    bench.turn("s", false, Ending::Silent);
    assert_eq!(bench.turn("s", false, Ending::Silent).patience(), Budget::NudgeTimeoutSecs);
    assert_eq!(bench.cause(), Some(Cause::Stalled));
}

#[test]
fn a_finishing_turn_counts_though_it_ends_the_budget() {
    let mut bench =
        Bench::new("- { step: s, agent: a, goal: g }\nbudgets: { turns: 1, tokens: 5 }");
    bench.send(Event::Spent { step: 0, tokens: 9 });
    bench.turn("s", true, ruled(Ruling::Done));
    assert_eq!(bench.run.state(), RunState::Done);
}

#[test]
fn a_greedy_branch_cannot_use_its_siblings_share() {
    let mut bench = Bench::new(
        "
- parallel: { max_concurrent: 1, steps: [{ step: x, agent: a, goal: g }, { step: y, agent: a, goal: g }] }
budgets: { turns: 4 }",
    );
    bench.turn("x", true, no_verdict());
    bench.turn("x", true, no_verdict());
    bench.turn("y", true, ruled(Ruling::Done));
    bench.turn("x", true, no_verdict());
    assert_eq!(bench.cause(), Some(Cause::BudgetExceeded));
}

#[test]
fn a_branch_that_starves_deep_down_makes_way_for_the_one_that_holds_the_budget() {
    let mut bench = Bench::new(
        "
- parallel:
    max_concurrent: 1
    steps:
      - parallel: { steps: [{ parallel: { steps: [{ step: deep, agent: a, goal: g }] } }] }
      - { step: other, run: x }
budgets: { turns: 2 }",
    );
    bench.turn("deep", true, no_verdict());
    bench.turn("deep", true, ruled(Ruling::Done));
    assert_eq!(bench.run.state(), RunState::Done);
}

#[test]
fn the_clock_stands_still_in_a_pause() {
    let mut bench = Bench::new("- { step: s, agent: a, goal: g }\nbudgets: { wall_clock_mins: 1 }");
    let wait = |bench: &mut Bench| {
        bench.run.handle(&bench.plan, Event::Tick, Duration::from_secs(61)).unwrap()
    };
    bench.send(Event::Asked { step: 0, question: "which?".to_owned() });
    wait(&mut bench);
    bench.turn("s", false, no_verdict());
    wait(&mut bench);
    bench.choose(Choice::Answer);
    assert_eq!(bench.run.time_left(), Some(Duration::from_secs(60)));
    wait(&mut bench);
    assert_eq!(bench.cause(), Some(Cause::BudgetExceeded));
    bench.choose(Choice::AddBudget);
    assert!(matches!(bench.turn_of("s").2.cue, Cue::Answer { .. }));
}

#[test]
fn handoffs_are_cut_newest_first_with_a_pointer_to_the_rest() {
    let ids = ["old", "middle", "new", "last"];
    let mut bench =
        Bench::new(&ids.map(|id| format!("- {{ step: {id}, agent: a, goal: g }}\n")).concat());
    ids[..3].iter().for_each(|id| drop(bench.turn(id, true, ruled(Ruling::Done))));
    let handoff_of = &|id: &str| format!("from {id} {}", "é".repeat(10_000));
    let (plan, run) = (&bench.plan, &bench.run);
    let briefing =
        Briefing { plan, run, task: "the task", notes: "/notes", test_command: None, handoff_of };
    let prompt = briefing.prompt(&bench.turn_of("last").2, false);
    assert!(prompt.find("from new").unwrap() < prompt.find("from middle").unwrap());
    assert!(!prompt.contains("from old") && prompt.chars().count() < 18_000);
    assert!(prompt.contains("The rest is in /notes/middle/") && prompt.contains("1 more steps"));
    assert!(!briefing.prompt(&bench.turn_of("last").2, true).contains("the task"));
}

fn any_step() -> impl Strategy<Value = Block> {
    (0..8u8, prop::option::weighted(0.2, 1..4u64)).prop_map(|(kind, turns)| {
        let agent = Work::Agent { agent: "a".to_owned(), goal: String::new() };
        let (work, gate) = match kind {
            0 => (Work::Run("x".to_owned()), None),
            1 | 2 => (Work::Nothing, Some(Gate::Approval { tests: kind == 1 })),
            3 => (agent, Some(Gate::Approval { tests: false })),
            4 | 5 => (agent, Some(Gate::Tests)),
            _ => (agent, Some(Gate::Verdict)),
        };
        let mut step = Step::new(String::new(), work, gate);
        step.budgets.extend(turns.map(|turns| (Budget::Turns, turns)));
        Block::Step(step)
    })
}

fn any_workflow() -> impl Strategy<Value = Workflow> {
    let block = any_step().prop_recursive(3, 14, 3, |inner| {
        let sequence = prop::collection::vec(inner, 1..3);
        let parallel = (prop::collection::vec(sequence.clone(), 1..4), any::<[bool; 2]>(), 1..4u64);
        prop_oneof![
            (sequence, 1..3u64).prop_map(|(body, max)| Block::Loop {
                max,
                until: String::new(),
                body
            }),
            parallel.prop_map(|(branches, [any, merge], max_concurrent)| Block::Parallel {
                join: if any { Join::Any } else { Join::All },
                integrate: if merge { Integrate::Merge } else { Integrate::None },
                max_concurrent,
                branches,
            }),
        ]
    });
    (prop::collection::vec(block, 1..4), 1..30u64, prop::option::of(1..400u64), any::<bool>())
        .prop_map(|(mut blocks, turns, tokens, publishes)| {
            name_steps(&mut blocks, &mut 0);
            let limits = [
                (Budget::Turns, Some(turns)),
                (Budget::Tokens, tokens),
                (Budget::WallClockMins, Some(3)),
            ];
            Workflow {
                budgets: limits
                    .into_iter()
                    .filter_map(|(budget, limit)| Some((budget, limit?)))
                    .collect(),
                finalize: publishes.then_some(Finalize { open_pr: true, pr_base: None }),
                blocks,
                ..Workflow::default()
            }
        })
}

/// Gives each step an id and each loop a verdict step, and returns the last such step.
fn name_steps(blocks: &mut [Block], count: &mut u32) -> Option<String> {
    let name = |block: &mut Block| match block {
        Block::Step(step) => {
            *count += 1;
            step.id = count.to_string();
            (step.gate == Some(Gate::Verdict)).then(|| step.id.clone())
        }
        Block::Loop { until, body, .. } => {
            *until = name_steps(body, count).unwrap_or_else(|| {
                let work = Work::Agent { agent: "a".to_owned(), goal: String::new() };
                let place = *count as usize % (body.len() + 1);
                body.insert(
                    place,
                    Block::Step(Step::new(String::new(), work, Some(Gate::Verdict))),
                );
                name_steps(body, count).unwrap()
            });
            Some(until.clone())
        }
        Block::Parallel { branches, .. } => {
            branches.iter_mut().fold(None, |last, branch| name_steps(branch, count).or(last))
        }
    };
    blocks.iter_mut().map(name).fold(None, |last, found| found.or(last))
}

impl Bench {
    /// One thing that could happen next, chosen by three dice.
    fn chance(&mut self, [what, which, how]: [u8; 3]) -> Event {
        let (jobs, pauses): (_, Vec<_>) = (
            self.jobs(),
            self.run.pauses().map(|(ticket, _, pause)| (ticket, pause.choices.clone())).collect(),
        );
        let step = which as usize % self.plan.steps.len();
        match what % 32 {
            0 => Event::Stop,
            1 => Event::TakeOver(step),
            2 => Event::SentBack("no".to_owned()),
            3 => Event::Finished(Ticket(which.into()), Outcome::Checked(Ok(String::new()))),
            4..=6 => Event::Spent { step, tokens: self.run.tokens_of(step) + u64::from(how % 64) },
            7 | 8 => Event::Asked { step, question: "which?".to_owned() },
            9 => Event::Heard(step),
            roll if !pauses.is_empty() && (roll < 16 || jobs.is_empty()) => {
                let (ticket, choices) = &pauses[which as usize % pauses.len()];
                let choice = choices[how as usize % choices.len()];
                Event::Decided(*ticket, Decision::new(choice, Some("a note".to_owned())))
            }
            _ if jobs.is_empty() => Event::Resume,
            _ => {
                let (ticket, lane, job) = &jobs[which as usize % jobs.len()];
                Event::Finished(*ticket, self.any_outcome(*lane, job, how))
            }
        }
    }

    fn any_outcome(&mut self, lane: usize, job: &Job, roll: u8) -> Outcome {
        let (failure, tree) = (Failure::new("failed", ""), self.tree(lane, roll >= 100));
        let ending = match (job, roll % 16) {
            _ if roll == 255 => return Outcome::Broke("disk full".to_owned()),
            (Job::Check { .. }, 0..5) => return Outcome::Checked(Err(failure)),
            (Job::Merge(_), 0..5) => {
                return Outcome::Merged { tree, conflicts: vec!["file".to_owned()] };
            }
            (Job::Turn(_) | Job::Command { .. }, 0 | 1) => Ending::Failed(failure),
            (Job::Turn(_), 2) => Ending::Silent,
            (Job::Turn(_), 3) => Ending::Cut,

            (Job::Turn(_) | Job::Attend { .. }, 4 | 5) => no_verdict(),
            (Job::Turn(_) | Job::Attend { .. }, 6) => ruled(Ruling::Blocked),
            (Job::Turn(_), 7..10) => ruled(Ruling::Revise),
            (Job::Turn(_), _) => ruled(Ruling::Done),
            _ => return self.success(lane, job),
        };
        Outcome::Worked { tree, ending }
    }

    /// Takes in an event, and checks everything that must hold after any event.
    fn check(&mut self, event: Event, elapsed: Duration) {
        let before = self.run.clone();
        let approved = match &event {
            Event::Decided(ticket, Decision { choice: Choice::Approve, .. }) => {
                before.pauses().find(|(out, ..)| out == ticket).and_then(|(.., pause)| pause.step)
            }
            _ => None,
        };
        self.run.handle(&self.plan, event, elapsed).ok();
        let (plan, run) = (&self.plan, &self.run);

        if run.state() == RunState::Paused {
            assert!(self.cause().is_some(), "stuck: {run:#?}");
        }
        let accounts = || run.steps.iter().map(|record| &record.account).chain([&run.account]);
        for account in accounts() {
            assert!(
                account
                    .limits
                    .get(&Budget::Turns)
                    .is_none_or(|limit| account.used(Budget::Turns) <= *limit)
            );
        }
        let old: BTreeSet<Ticket> = before.jobs().map(|(ticket, ..)| ticket).collect();
        for (ticket, _, job) in run.jobs().filter(|(_, lane, _)| !run.is_asking(*lane)) {
            let is_within = |budget| {
                run.account
                    .limits
                    .get(&budget)
                    .is_none_or(|limit| run.account.used(budget) < *limit)
            };
            assert!(
                !matches!(job, Job::Turn(_) | Job::Command { .. })
                    || is_within(Budget::WallClockMins)
            );
            assert!(
                !matches!(job, Job::Turn(_)) || old.contains(&ticket) || is_within(Budget::Tokens)
            );
            assert!(
                !matches!(job, Job::Finalize { .. })
                    || run.status(plan, plan.final_approval().unwrap()) == StepStatus::Passed
            );
        }
        for step in (0..plan.steps.len()).filter(|step| plan.step(*step).needs_approval()) {
            assert!(
                run.steps[step].ended == before.steps[step].ended || approved == Some(step),
                "{step} passed itself"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        cases: 512,
        max_shrink_time: 10_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_run_keeps_its_budgets_and_gates_and_comes_to_rest(
        workflow in any_workflow(),
        dice in prop::collection::vec(any::<[u8; 3]>(), 1..90),
    ) {
        let mut bench = Bench::of(workflow);
        for roll in &dice {
            let event = bench.chance(*roll);
            bench.check(event, Duration::from_secs((roll[0] % 8).into()));
        }
        let saved = serde_json::to_string(&bench.run).unwrap();
        prop_assert_eq!(&serde_json::from_str::<Run>(&saved).unwrap(), &bench.run);
        // With nobody deciding anything, it comes to rest however its jobs turn out.
        for (count, roll) in dice.iter().cycle().enumerate() {
            let Some((ticket, lane, job)) = bench.jobs().pop() else { break };
            prop_assert!(count < 3000);
            let outcome = bench.any_outcome(lane, &job, roll[2]);
            bench.check(Event::Finished(ticket, outcome), Duration::ZERO);
        }
        // From wherever that was, good work and a willing person finish it.
        for count in 0.. {
            // The step that ends a loop may lose a race in every round.
            let way_on = |pause: &Pause| if pause.cause == Cause::LoopExhausted { Choice::Skip } else { pause.choices[0] };
            let first_choice = bench.run.pauses().next().map(|(ticket, _, pause)| (ticket, way_on(pause)));
            let event = match (bench.jobs().pop(), first_choice) {
                _ if bench.run.state() == RunState::Done => break,
                (Some((ticket, lane, job)), _) => Event::Finished(ticket, bench.success(lane, &job)),
                (_, Some((ticket, choice))) => Event::Decided(ticket, Decision::new(choice, Some("go".to_owned()))),
                _ => Event::Resume,
            };
            prop_assert!(count < 3000);
            bench.check(event, Duration::ZERO);
        }
    }
}
