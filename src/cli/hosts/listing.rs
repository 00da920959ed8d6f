//! Lists what this machine and every listed host has. All are asked at once.
//!
//! What is another host's is written as `HOST:NAME` or `HOST:ID`, so that a value copied into a
//! command can only reach the host that it came from.

use std::fmt::Display;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::bridged;
use crate::cli::table::{self, Cell};
use crate::cli::{connection, output};
use crate::client::{Client, Far, Host, Prompts, Start};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::model::HostId;
use crate::protocol::session::Overview;

/// A table is printed without the hosts that take longer. Theirs follows.
const GRACE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(10);
/// Where the listings' JSON holds something that a command takes for a session or a request.
const REFERENCES: [&[&str]; 7] = [
    &["id"],
    &["name"],
    &["session"],
    &["session_id"],
    &["run", "name"],
    &["run", "pauses", "*", "request"],
    &["run", "sessions", "*"],
];

#[derive(Args)]
pub struct Reach {
    /// Leave out the other hosts of your configuration
    #[arg(long)]
    local: bool,
}

/// What one machine has.
pub struct Part {
    host: Option<String>,
    pub overview: Overview,
}

impl Part {
    /// A name or an id, as commands take it on this machine.
    pub fn qualified(&self, name: impl Display) -> String {
        self.host.as_ref().map_or_else(|| name.to_string(), |host| format!("{host}:{name}"))
    }

    /// An item with its `host`, and with its names and ids qualified.
    fn json(&self, item: &impl Serialize) -> Result<Value> {
        let mut item = serde_json::to_value(item)?;
        if self.host.is_some() {
            for path in REFERENCES {
                self.qualify_at(&mut item, path);
            }
        }
        item["host"] = self.host.clone().into();
        Ok(item)
    }

    fn qualify_at(&self, value: &mut Value, path: &[&str]) {
        match (value, path) {
            (Value::Array(items), ["*", rest @ ..]) => {
                items.iter_mut().for_each(|item| self.qualify_at(item, rest));
            }
            (Value::Object(fields), [wanted, rest @ ..]) => {
                let fields = fields.iter_mut().filter(|(name, _)| [name, "*"].contains(wanted));
                fields.for_each(|(_, field)| self.qualify_at(field, rest));
            }
            (Value::String(name), []) => *name = self.qualified(&name),
            (id @ Value::Number(_), []) => *id = self.qualified(&id).into(),
            _ => {}
        }
    }
}

pub fn print_json(items: &[(&Part, &impl Serialize)]) -> Result<()> {
    output::json(&items.iter().map(|(part, item)| part.json(item)).collect::<Result<Vec<_>>>()?)
}

pub fn print_table<T, const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    items: &[(&Part, &T)],
    row: fn(&Part, &T) -> [Cell; COLUMNS],
) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    table::print(headings, items.iter().map(|(part, item)| row(part, item)))
}

impl Reach {
    /// Gives `show` the parts that come soon, and then any that come late. With `at_once`, it
    /// waits for all.
    pub async fn list(
        &self,
        ask: impl AsyncFn(&Client) -> Result<Overview> + Copy + 'static,
        at_once: bool,
        mut show: impl FnMut(Vec<Part>) -> Result<()>,
    ) -> Result<()> {
        let (mut asked, grace) = (JoinSet::new(), Instant::now() + GRACE);
        for host in self.hosts()? {
            asked.spawn_local(ask_host(host, Start::IfNeeded, ask));
        }
        let overview = ask(&connection::Connection::open().await?.client).await?;
        let mut parts = vec![Part { host: None, overview }];
        for deadline in [grace, grace + PATIENCE].into_iter().skip(usize::from(at_once)) {
            while let Ok(Some(answer)) = timeout_at(deadline, asked.join_next()).await {
                match answer? {
                    Ok(part) => parts.push(part),
                    Err(error) => output::warn(&error),
                }
            }
            parts.sort_by(|left, right| left.host.cmp(&right.host));
            show(std::mem::take(&mut parts))?;
            if asked.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn hosts(&self) -> Result<Vec<Host>> {
        if self.local || bridged::host().is_some() {
            return Ok(Vec::new());
        }
        // A mistake in the file must not hide this machine's sessions.
        let config = Config::load(&connection::paths()?).context("other hosts are left out");
        Ok(Host::listed(&config.inspect_err(output::warn).unwrap_or_default()))
    }
}

pub async fn ask_host(
    host: Host,
    start: Start,
    ask: impl AsyncFn(&Client) -> Result<Overview>,
) -> Result<Part> {
    let name = host.name();
    let asking = async {
        // Its ids are only printed, so they need no host of their own.
        let far = Far::dial(&host, Prompts::Forbidden).await?;
        let joined = far.join(HostId::LOCAL, start).await?;
        ask(&joined.client).await.context(name)
    };
    let overview = timeout(PATIENCE, asking).await.map_err(|_| {
        Error::new(format!("{name} is left out: no answer in {} s", PATIENCE.as_secs()))
            .hint(format!("wait longer with -H {name}, or ask no other host with --local"))
    })??;
    Ok(Part { host: Some(name.to_owned()), overview })
}
