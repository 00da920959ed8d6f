//! A request needs a session, so a scheduled run that could not start leaves one that only says why.

use std::rc::Rc;

use super::decisions;
use crate::error::{Error, Result};
use crate::model::text::headline;
use crate::model::{Environment, RequestKind, SessionId, SessionName};
use crate::protocol::inbox::Settled;
use crate::protocol::session::Shell;
use crate::server::inbox::{self, Draft};
use crate::server::sessions::create;
use crate::server::sessions::make::{self, Made, Site};
use crate::server::{Server, alert, background, sessions};
use crate::session::Session;
use crate::store::Subject;
use crate::store::agent::AgentRecord;
use crate::store::run::Role;

pub async fn post(
    server: &Rc<Server>,
    schedule: &SessionName,
    env: Environment,
    error: &Error,
) -> Result<SessionId> {
    let name = server.sessions.reserve_like(schedule.clone())?;
    let make = |site: &Site| {
        let shell = make::make_shell(site, Shell { cwd: "/".into(), env, name: None, size: None })?;
        Ok(Made { role: Role::Notice, label: "schedule".to_owned(), ..shell })
    };
    let made = create::create(server, name.get(), None, AgentRecord::default(), make).await?;
    let session = server.sessions.find(&made.session.id.into())?;
    session.record.borrow_mut().panes[0].exit_code = Some(1);
    server.save(&session);

    let summary = format!("its scheduled run could not start: {}", headline(&error.message, 160));
    let advice = "Approve or reject to dismiss this. Try again with: agentmux schedule run";
    let detail = format!("{}\n{advice} {schedule}", error.with_hints("\n"));
    detail.lines().for_each(|line| session.agent_pane().print(line, false));
    alert::raise(server, &session, "failed", &summary);
    let (kind, subject) = (RequestKind::Gate, Subject::Notice);
    inbox::open(server, &session, Draft { kind, subject, summary, detail, snapshot: None });
    Ok(session.id)
}

pub fn dismiss_notice(server: &Rc<Server>, session: &Rc<Session>) -> Settled {
    let (server, notice) = (Rc::clone(server), Rc::clone(session));
    background("cannot dismiss a notice", async move {
        sessions::put_away(&server, &notice).await.map(drop)
    });
    decisions::settled(session.id, "dismissed".to_owned())
}
