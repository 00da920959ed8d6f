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
    let changes = compare(session, &basis.base, &basis.snapshot).await?;
    let paths = changes.files.iter().flat_map(|file| [Some(&file.path), file.old_path.as_ref()]);
    let mut outlook = Outlook { paths: paths.flatten().cloned().collect(), ..Outlook::default() };
    if basis.branch_stamp.is_some() {
        let (workspace, snapshot) = (session.workspace()?, basis.snapshot.clone());
        let env = session.launch.host_env.clone();
        // A branch that is gone conflicts with nothing. Landing will say what to do about it.
        (outlook.conflicts, outlook.unresolved) = blocking(move || {
            let unresolved = workspace.unresolved(&snapshot).map(|refusal| refusal.message);
            Ok((workspace.conflicts(&snapshot, &env).unwrap_or_default(), unresolved))
        })
        .await?;
    }
    Ok(outlook)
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
