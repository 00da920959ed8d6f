//! Branches: their own workspaces, their merging, and their conflicts.

use super::{Flow, RUN};
use crate::support::{assert_contains, eventually, processes_with};

const TWO_BRANCHES: &str = "
- parallel:
    steps:
      - { step: left, agent: a, goal: g, gate: commit }
      - { step: right, agent: a, goal: g, gate: commit }";

#[test]
fn branches_start_from_one_snapshot_and_are_merged() {
    let flow = Flow::new(
        "
- { step: first, run: echo base >shared }
- parallel:
    max_concurrent: 1
    steps:
      - { step: left, agent: a, goal: g, gate: commit }
      - - { step: right, run: 'test -f shared && test ! -e left && echo right >right' }
        - parallel: { steps: [{ step: inner, run: cp right inner }] }
- { step: last, run: cat shared left right inner >all }",
        "left:1) echo left >left; commit 'Add left' ;;",
    );
    assert_contains(&flow.follow().ok(), "merged right");
    flow.request("Add left");
    flow.ok(&["approve", RUN]);
    assert_eq!(flow.read("all"), "base\nleft\nright\nright\n");
}

#[test]
fn a_conflict_waits_for_a_person_and_leftover_markers_block() {
    let flow = Flow::new(
        TWO_BRANCHES,
        r#"
left:1 | right:1) echo "$AGENTMUX_STEP" >README.md; commit "$AGENTMUX_STEP" ;;
*merge*) verdict done ;;"#,
    );
    flow.begin().expect("conflict");
    assert_eq!(flow.request("right conflicts in README.md")["kind"], "conflict");
    assert_contains(&flow.fails(&["decide", RUN, "skip"]), "choose one of: agent, shell, stop");

    flow.ok(&["decide", RUN, "agent"]);
    flow.expect("conflict");
    flow.request("conflict markers are left in README.md");
    assert_contains(&flow.prompt("(merge-1)", 1), "README.md");

    assert_contains(&flow.run(&["decide", RUN, "shell"]).stderr, "agentmux attach job.merge-1");
    flow.ok(&["send-keys", "job.merge-1", "echo both >README.md; exit", "Enter"]);
    flow.expect("done");
    flow.ok(&["approve", RUN]);
    assert_eq!(flow.read("README.md"), "both\n");
}

#[test]
fn a_conflict_shows_the_branches_before_it_and_those_after_it_follow() {
    let flow = Flow::new(
        "
- parallel:
    steps:
      - { step: one, run: echo one >one }
      - { step: two, run: echo two >README.md }
      - { step: three, run: echo three >README.md }
      - { step: four, run: echo four >four }
      - { step: five, run: echo five >five }",
        "",
    );
    flow.begin().expect("conflict");
    assert_eq!(flow.exec(RUN, "ls one four; grep -c ^t README.md").stdout, "one\n2\n");

    flow.run(&["decide", RUN, "shell"]).ok();
    flow.ok(&["send-keys", "job.merge-1", "echo both >README.md; rm one; exit", "Enter"]);
    flow.expect("done");
    assert_eq!(flow.exec(RUN, "cat one README.md four five").stdout, "both\nfour\nfive\n");
}

#[test]
fn the_first_branch_to_pass_wins_and_the_others_stop() {
    let marker = format!("86400.{}", std::process::id());
    let flow = Flow::new(
        &TWO_BRANCHES.replace("steps:", "join: any\n    steps:"),
        &format!(
            r#"
left:1) echo left >slow; touch "$notes/started"; sleep {marker} ;;
right:1) until [ -e "$WF_BLACKBOARD/left/started" ]; do sleep 0.05; done; echo right >quick; commit Quick ;;"#
        ),
    );
    flow.begin().expect("done");
    assert_eq!(processes_with(&marker), [0u32; 0]);
    let diff = flow.ok(&["diff", RUN]);
    assert!(diff.contains("quick") && !diff.contains("slow"), "{diff}");
    assert_contains(&flow.ok(&["diff", "job.left-fork"]), "slow");
}

#[test]
fn work_that_is_not_merged_is_left_as_a_patch() {
    let blocks = TWO_BRANCHES.replace("steps:", "integrate: none\n    steps:");
    let flow = Flow::new(
        &format!(
            "{blocks}\n- {{ step: pick, run: 'git apply \"$WF_BLACKBOARD/right/changes.patch\"' }}"
        ),
        r#"left:1 | right:1) echo "$AGENTMUX_STEP" >README.md; commit Change ;;"#,
    );
    flow.begin().expect("done");
    assert_eq!(flow.exec(RUN, "cat README.md").ok(), "right\n");
}

#[test]
fn agents_past_the_limit_are_queued_and_a_merge_keeps_edits_made_meanwhile() {
    let flow = Flow::new(
        TWO_BRANCHES,
        r#"*:1) until [ -e "$WF_BLACKBOARD/go" ]; do sleep 0.05; done; touch "$AGENTMUX_STEP"; commit Touch ;;"#,
    );
    flow.configure("max_agents = 1");
    flow.begin().wait_for_screen(RUN, "queued: max_agents is 1");
    eventually(|| {
        (flow.turns("left") + flow.turns("right") == 1).then_some(()).ok_or("no turn".to_owned())
    });
    assert_contains(&flow.info()["pipeline"].to_string(), r#""status":"queued""#);
    flow.exec(RUN, "echo mine >edited-meanwhile").ok();
    flow.write(flow.notes().join("go"), "");
    flow.expect("done");
    assert_eq!(flow.exec(RUN, "cat left right edited-meanwhile").ok(), "mine\n");
}

#[test]
fn a_queued_step_has_not_ended_and_stays_queued_after_a_restart() {
    let flow = Flow::new("- { step: s, agent: a, goal: g }", "*) echo begun; sleep 600 ;;");
    flow.configure("max_agents = 1");
    // The run that queues is the older, so a new server comes to it first.
    flow.begin().wait_for_screen("job.s", "begun");
    flow.ok(&["run", "-d", "-n", "later", "flow", "another task"]);
    flow.wait_for_screen("later", "queued");
    assert_contains(&flow.fails(&["wait", "later.s", "--timeout", "10ms"]), "is starting");
    flow.ok(&["stop", RUN]);
    flow.wait_for_screen("later.s", "begun");
    flow.ok(&["resume", RUN]);
    flow.wait_for_screen(RUN, "queued");

    flow.slow_down("run_states");
    flow.ok(&["server", "restart"]);
    assert_contains(&flow.fails(&["wait", "job.s", "--timeout", "10ms"]), "is starting");
    assert_contains(&flow.fails(&["wait", "later.s", "--timeout", "10ms"]), "is working");
    flow.ok(&["stop", RUN]);
    assert_eq!(flow.ok(&["wait", "job.s"]), "exited\n");
    assert_eq!(flow.turns("s"), 1);
}
