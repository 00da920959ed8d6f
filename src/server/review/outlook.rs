//! Warns early: of sessions that change the same files, and of conflicts with the target branch.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::compare;
use crate::error::Result;
use crate::git::name_some;
use crate::model::text::headline;
use crate::server::{Server, blocking};
use crate::session::Session;
use crate::session::review::{Basis, Outlook};

const MAX_WARNING_CHARS: usize = 160;
/// With a lock file that everyone changes, more would say nothing new.
const MAX_OVERLAPS: usize = 5;

/// Looks again, if the latest snapshot or the target branch has moved. Otherwise this is cheap.
pub(super) async fn assess(server: &Server, session: &Session) {
    let Some(basis) = basis(session) else { return };
    if session.review.outlook.borrow().basis.as_ref() == Some(&basis) {
        return;
    }
    let outlook = work_out(session, &basis).await.unwrap_or_default();
    let before = session.review.outlook.replace(Outlook { basis: Some(basis), ..outlook });
    let now = session.review.outlook.borrow();
    if (&now.paths, &now.conflicts, &now.unresolved)
        != (&before.paths, &before.conflicts, &before.unresolved)
    {
        let moved: BTreeSet<_> = now.paths.symmetric_difference(&before.paths).cloned().collect();
        reword(server, |other| {
            other.id == session.id || !other.review.outlook.borrow().paths.is_disjoint(&moved)
        });
    }
}

pub(super) async fn assess_all(server: Rc<Server>) {
    for session in server.sessions.all() {
        assess(&server, &session).await;
    }
}

fn basis(session: &Session) -> Option<Basis> {
    let record = session.record.borrow();
    let workspace = record.workspace.as_ref()?;
    let target = workspace.target.as_ref().filter(|_| record.review.stat.files > 0);
    Some(Basis {
        base: workspace.base.clone(),
        snapshot: record.review.latest.clone()?,
        branch_stamp: target.and_then(|branch| workspace.source.branch_stamp(branch)),
    })
}

async fn work_out(session: &Session, basis: &Basis) -> Result<Outlook> {
    let mut outlook = match with_same_changes(session, basis) {
        Some(known) => Outlook { conflicts: Vec::new(), ..known },
        None => read_changes(session, basis).await?,
    };
    if basis.branch_stamp.is_some() {
        let (workspace, snapshot) = (session.workspace()?, basis.snapshot.clone());
        let env = session.launch.host_env.clone();
        // A branch that is gone conflicts with nothing. Landing will say what to do about it.
        outlook.conflicts =
            blocking(move || Ok(workspace.conflicts(&snapshot, &env).unwrap_or_default())).await?;
    }
    Ok(outlook)
}

/// The last outlook, if only the target has moved since. One without paths may be from a failure.
fn with_same_changes(session: &Session, now: &Basis) -> Option<Outlook> {
    let known = session.review.outlook.borrow();
    let then = known.basis.as_ref()?;
    let is_same = then.base == now.base && then.snapshot == now.snapshot;
    (is_same && !known.paths.is_empty()).then(|| known.clone())
}

async fn read_changes(session: &Session, basis: &Basis) -> Result<Outlook> {
    let changes = compare(session, &basis.base, &basis.snapshot).await?;
    let paths = changes.files.iter().flat_map(|file| [Some(&file.path), file.old_path.as_ref()]);
    let (workspace, snapshot) = (session.workspace()?, basis.snapshot.clone());
    let refusal = blocking(move || Ok(workspace.unresolved(&snapshot))).await?;
    Ok(Outlook {
        paths: paths.flatten().cloned().collect(),
        unresolved: refusal.map(|refusal| refusal.message),
        ..Outlook::default()
    })
}

/// Words every session's warnings anew, from what is already known.
pub fn update_warnings(server: &Server) {
    reword(server, |_| true);
}

fn reword(server: &Server, is_affected: impl Fn(&Session) -> bool) {
    let mut sessions = server.sessions.all();
    sessions.retain(|session| session.role().member_of().is_none());
    let has_changes = |session: &&Rc<Session>| !session.review.outlook.borrow().paths.is_empty();
    let changing: Vec<_> = sessions.iter().filter(has_changes).collect();
    for session in sessions.iter().filter(|session| is_affected(session)) {
        let others = if has_changes(&session) { &changing[..] } else { &[] };
        let others = others.iter().filter(|other| other.id != session.id);
        let overlaps = others.filter_map(|other| overlap(session, other)).take(MAX_OVERLAPS);
        let warnings = own_warnings(session).into_iter().flatten().chain(overlaps);
        let warnings: Vec<_> = warnings.map(|line| headline(&line, MAX_WARNING_CHARS)).collect();
        if session.review.warnings.replace(warnings.clone()) != warnings {
            server.touch();
        }
    }
}

fn own_warnings(session: &Session) -> [Option<String>; 2] {
    let (record, outlook) = (session.record.borrow(), session.review.outlook.borrow());
    let target = record.workspace.as_ref().and_then(|workspace| workspace.target.as_ref());
    let conflict = target
        .filter(|_| !outlook.conflicts.is_empty())
        .map(|branch| format!("would conflict with {branch} in {}", name_some(&outlook.conflicts)));
    let setback = record.review.setback.as_ref().map(|error| format!("did not land: {error}"));
    [session.review.failure.borrow().clone(), outlook.unresolved.clone().or(conflict).or(setback)]
}

fn overlap(session: &Session, other: &Session) -> Option<String> {
    let (own, others) = (session.record.borrow(), other.record.borrow());
    if own.workspace.as_ref()?.source.repository() != others.workspace.as_ref()?.source.repository()
    {
        return None;
    }
    let (own, theirs) = (session.review.outlook.borrow(), other.review.outlook.borrow());
    let shared: Vec<_> = own.paths.intersection(&theirs.paths).collect();
    (!shared.is_empty()).then(|| format!("{} also changes {}", others.name, name_some(&shared)))
}
