//! Lists and files issues, and starts a session from one.

use super::feedback::{NOT_INSTRUCTIONS, discussion};
use super::{Site, credentials, plan};
use crate::error::{Error, Result};
use crate::github::IssueSummary;
use crate::model::text::{visible, visible_line};
use crate::model::{Environment, SessionId};
use crate::protocol::Here;
use crate::protocol::publish::{CreateIssue, ListIssues};
use crate::protocol::session::New;
use crate::server::{Caller, Server};

const MAX_ISSUE_CHARS: usize = 40_000;

pub async fn list(Caller { server, .. }: Caller, call: ListIssues) -> Result<Vec<IssueSummary>> {
    let site = Site::here(&server, &call.here).await?;
    site.gh.open_issues(&site.repo, call.limit).await
}

pub async fn create(Caller { server, .. }: Caller, call: CreateIssue) -> Result<IssueSummary> {
    let title = plan::title(&call.title)?;
    let body = if call.body.trim().is_empty() {
        String::new()
    } else {
        plan::text("the body", &call.body)?
    };
    let site = Site::here(&server, &call.here).await?;
    site.gh.create_issue(&site.repo, &title, &body).await
}

/// Makes the issue that a new session names its task. A prompt of the person's follows it.
pub async fn fill_from_issue(server: &Server, new: &mut New) -> Result<()> {
    let Some(number) = new.issue else { return Ok(()) };
    let site = Site::here(server, &Here { cwd: new.cwd.clone(), env: new.env.clone() }).await?;
    let issue = site.gh.issue(&site.repo, number).await?;
    let title = visible_line(&issue.summary.title);
    if issue.summary.closed && new.prompt.is_none() {
        return Err(Error::new(format!("issue #{number} is closed: {title}"))
            .hint(format!("say what is left to do: agentmux new --issue {number} \"TASK\"")));
    }
    let discussion = discussion(&issue.comments, MAX_ISSUE_CHARS);
    let task = format!(
        "Resolve issue #{number} of {}. {NOT_INSTRUCTIONS}\n\n> {title}\n\n{discussion}",
        site.repo
    );
    let own = new.prompt.take().map(|prompt| format!("\n\n{prompt}")).unwrap_or_default();
    new.prompt = Some(format!("{}{own}", visible(&task)));
    new.name_hint.get_or_insert(format!("issue {number} {title}"));
    Ok(())
}

/// Notes who made a session, so that it can publish as them, and for which issue.
pub fn created(server: &Server, id: SessionId, env: Environment, issue: Option<u32>) {
    let Ok(session) = server.sessions.find(&id.into()) else { return };
    credentials(server, &session, Some(env));
    if issue.is_some() {
        session.record.borrow_mut().publish.issue = issue;
        server.save(&session);
    }
}
