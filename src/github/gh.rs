//! Runs `gh`, within limits of time and output, and not at all while GitHub has asked for a pause.

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::{Output, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::response::Response;
use crate::error::{Context, Error, Result};
use crate::model::Environment;
use crate::model::text::headline;
use crate::os::process::find_program;

const TIME_LIMIT: Duration = Duration::from_secs(90);
const MAX_OUTPUT_BYTES: u64 = 32 << 20;
const MAX_PAGES: usize = 50;
/// What `gh` exits with when it has no login.
const NOT_LOGGED_IN: i32 = 4;
/// Newer versions print no log with colours in it without this, and older ones do not know it.
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";

/// These would make `gh` decorate its output, or add its traffic to it.
const DISTORTING_VARIABLES: &[&str] = &["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];
/// These decide whose login `gh` uses.
pub const LOGIN_VARIABLES: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GH_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "HOME",
];

/// For each host whose rate limit was reached, when it may be asked again. Clones share it.
#[derive(Clone, Default)]
pub struct Pauses(Rc<RefCell<HashMap<String, Instant>>>);

impl Pauses {
    pub fn remaining(&self, host: &str) -> Option<Duration> {
        self.0.borrow().get(host)?.checked_duration_since(Instant::now())
    }
}

/// One user's way to one host.
#[derive(Clone)]
pub struct Gh {
    pub(super) host: String,
    env: Environment,
    pauses: Pauses,
}

impl Gh {
    pub fn new(host: &str, env: &Environment, pauses: &Pauses) -> Self {
        let mut env = env.clone();
        env.retain(|name, _| !DISTORTING_VARIABLES.contains(&name.as_str()));
        for name in ["GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "NO_COLOR"] {
            env.insert(name.to_owned(), "1".to_owned());
        }
        Self { host: host.to_owned(), env, pauses: pauses.clone() }
    }

    /// Whether one request can serve both.
    pub fn shares_login(&self, other: &Self) -> bool {
        self.host == other.host
            && LOGIN_VARIABLES.iter().all(|name| self.env.get(*name) == other.env.get(*name))
    }

    /// One of `gh`'s settings for this host.
    pub(super) async fn setting(&self, name: &str) -> Result<Option<String>> {
        let output = self.run(&["config", "get", "--host", &self.host, name], b"").await?;
        let value = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(Some(value).filter(|value| output.status.success() && !value.is_empty()))
    }

    /// The part of a GraphQL reply's data at `pointer`.
    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let data = self.graphql(query, variables).await?.data()?;
        extract(&data, pointer)
    }

    pub(super) async fn graphql(&self, query: &str, variables: Value) -> Result<Response> {
        let body = json!({ "query": query, "variables": variables }).to_string();
        self.api(&["graphql", "--input", "-"], body.as_bytes()).await
    }

    /// Up to `most` nodes of the connection at `pointer`. The query takes the cursor as `$after`.
    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
        most: usize,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Option<Nodes<T>> = self.query(query, variables.clone(), pointer).await?;
            let Some(mut page) = page else { return Ok(all) };
            let next = page.page_info.take().filter(|info| info.has_next_page);
            all.extend(page);
            match next {
                Some(info) if all.len() < most => variables["after"] = info.end_cursor.into(),
                _ => {
                    all.truncate(most);
                    return Ok(all);
                }
            }
        }
        Err(Error::new(format!("GitHub's reply is longer than the limit of {MAX_PAGES} pages")))
    }

    /// The text at a REST path.
    pub(super) async fn download(&self, path: &str) -> Result<String> {
        let response = match self.api(&[path, ALLOW_ESCAPES], b"").await {
            Err(error) if error.message.contains("unknown flag") => self.api(&[path], b"").await,
            outcome => outcome,
        };
        Ok(response?.body)
    }

    async fn api(&self, arguments: &[&str], input: &[u8]) -> Result<Response> {
        self.check_pause()?;
        let arguments = [&["api", "--include", "--hostname", &self.host], arguments].concat();
        let output = self.run(&arguments, input).await?;
        let log_in = format!("log in: gh auth login --hostname {}", self.host);
        let Some(response) = Response::parse(&output.stdout) else {
            if output.status.code() == Some(NOT_LOGGED_IN) {
                return Err(
                    Error::new(format!("gh is not logged in to {}", self.host)).hint(log_in)
                );
            }
            let complaint = headline(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(Error::new(format!("gh got no answer from {}: {complaint}", self.host)));
        };
        if let Some(pause) = response.pause(jiff::Timestamp::now()) {
            self.pauses.0.borrow_mut().insert(self.host.clone(), Instant::now() + pause);
        }
        if response.is_rate_limited() {
            self.check_pause()?;
        }
        match response.refusal() {
            Some(error) if response.status == 401 => Err(error.hint(log_in)),
            Some(error) => Err(error),
            None => Ok(response),
        }
    }

    fn check_pause(&self) -> Result<()> {
        let Some(pause) = self.pauses.remaining(&self.host) else { return Ok(()) };
        let pause = jiff::SignedDuration::from_secs(pause.as_secs().cast_signed() + 1);
        Err(Error::new(format!("the rate limit of {} has been reached", self.host))
            .hint(format!("try again in {pause:#}")))
    }

    async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let program = find_program("gh", self.env.get("PATH")).ok_or_else(|| {
            Error::new("gh is not on your PATH")
                .hint("install the GitHub CLI from https://cli.github.com, then run: gh auth login")
        })?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(&self.env);
        run(command, input).await.context("cannot run gh")
    }
}

/// Runs a program outside any repository.
pub(super) async fn run(mut command: Command, input: &[u8]) -> Result<Output> {
    command.current_dir("/").kill_on_drop(true);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let streams = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(stderr)) = streams else {
        unreachable!("all three streams are piped");
    };
    // A program that fails early does not read its input, and its own complaint says more.
    let feed = async move { Ok::<_, Error>(stdin.write_all(input).await.ok()) };
    let finish = async {
        let (_, stdout, stderr) = tokio::try_join!(feed, read(stdout), read(stderr))?;
        Ok(Output { status: child.wait().await?, stdout, stderr })
    };
    tokio::time::timeout(TIME_LIMIT, finish).await.unwrap_or_else(|_| {
        Err(Error::new(format!("it did not finish within {} seconds", TIME_LIMIT.as_secs())))
    })
}

async fn read(stream: impl AsyncRead + Unpin) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await? as u64 > MAX_OUTPUT_BYTES {
        return Err(Error::new(format!("it printed more than {} MiB", MAX_OUTPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Reads the part of some data at `pointer`. What is not there reads as null.
pub(super) fn extract<T: DeserializeOwned>(data: &Value, pointer: &str) -> Result<T> {
    T::deserialize(data.pointer(pointer).unwrap_or(&Value::Null))
        .context("cannot understand GitHub's reply")
}

/// One page of a GraphQL connection. The schema lets the list, and each entry, be null.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Nodes<T> {
    nodes: Option<Vec<Option<T>>>,
    page_info: Option<PageInfo>,
    #[serde(default)]
    pub total_count: usize,
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> IntoIterator for Nodes<T> {
    type Item = T;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<Option<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.nodes.unwrap_or_default().into_iter().flatten()
    }
}

#[derive(serde::Deserialize)]
pub(super) struct Actor {
    pub login: String,
}

/// The name of an author, who is "ghost" once their account has been deleted.
pub(super) fn login(author: Option<Actor>) -> String {
    author.map_or_else(|| "ghost".to_owned(), |author| author.login)
}
