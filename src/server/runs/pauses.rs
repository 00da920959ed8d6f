//! A run's pauses as requests in the inbox.

use super::Live;
use crate::model::RequestKind;
use crate::protocol::workflow::PauseInfo;
use crate::server::inbox::{self, Draft};
use crate::server::{Server, alert, memory};
use crate::store::Subject;
use crate::workflow::{Cause, Pause, Run, RunState, Ticket};

pub fn is_pause(subject: &Subject) -> bool {
    matches!(subject, Subject::Pause(_))
}

/// Opens a request for each pause that lacks one, and withdraws those whose pause is over.
pub fn match_requests(server: &Server, live: &Live, run: &Run) {
    let is_over = |subject: &Subject| matches!(subject, Subject::Pause(ticket) if run.pause(*ticket).is_none());
    inbox::withdraw(server, &live.session, "the run has moved on", is_over);
    let open = server.inbox.of(&live.session);
    for (ticket, _, pause) in run.pauses() {
        if open.iter().all(|open| open.subject != Subject::Pause(ticket)) {
            ask(server, live, ticket, pause, summary(live, run, pause));
        }
    }
}

fn summary(live: &Live, run: &Run, Pause { cause, step, summary, .. }: &Pause) -> String {
    match step.map(|step| &live.plan.step(step).id) {
        _ if run.state() == RunState::Failed => summary.clone(),
        Some(step) if *cause == Cause::Approval => format!("{step}: {summary}"),
        Some(step) => format!("{cause} at {step}: {summary}"),
        None => format!("{cause}: {summary}"),
    }
}

fn ask(server: &Server, live: &Live, ticket: Ticket, pause: &Pause, summary: String) {
    let session = &live.session;
    alert::raise(server, session, "needs you", &summary);
    let kind = match pause.cause {
        Cause::Question => RequestKind::Question,
        Cause::Conflict => RequestKind::Conflict,
        Cause::BudgetExceeded => RequestKind::Budget,
        Cause::Approval | Cause::BlockedGate | Cause::Stalled | Cause::LoopExhausted => {
            RequestKind::Gate
        }
    };
    let detail = if pause.detail.is_empty() { &pause.summary } else { &pause.detail }.clone();
    let has_changes = session.record.borrow().review.stat.files > 0;
    let task = has_changes.then_some(live.terms.task.as_str());
    let notes = if lands(live, pause) { memory::show(server, session, task) } else { Vec::new() };
    let (subject, snapshot) = (Subject::Pause(ticket), pause.snapshot.clone());
    inbox::open_with(server, session, Draft { kind, subject, summary, detail, snapshot }, notes);
}

pub fn describe(server: &Server, live: &Live, run: &Run) -> Vec<PauseInfo> {
    let open = server.inbox.of(&live.session);
    let describe = |(ticket, _, pause): (Ticket, usize, &Pause)| {
        Some(PauseInfo {
            request: open.iter().find(|open| open.subject == Subject::Pause(ticket))?.request.id,
            cause: pause.cause,
            step: pause.step.map(|step| live.plan.step(step).id.clone()),
            choices: pause.choices.clone(),
            on_rejection: pause.on_rejection(),
            lands: lands(live, pause),
        })
    };
    run.pauses().filter_map(describe).collect()
}

/// Whether approving this pause puts the run's work on its target branch.
pub fn lands(live: &Live, pause: &Pause) -> bool {
    pause.cause == Cause::Approval
        && pause.step == live.plan.final_approval()
        && live.plan.workflow.finalize.is_none()
}
