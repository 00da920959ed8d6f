//! Tools that ask the code index.

use std::path::{Component, Path, PathBuf};

use clap::Args;

use super::Context;
use crate::error::{Context as _, Error, Result};
use crate::git::Naming;
use crate::index::{Index, Scope, Site};
use crate::protocol::tools::{OpenIndex, OpenedIndex};

#[derive(Args)]
pub struct Subject {
    /// Such as total or Cart.total
    name: String,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub struct Place {
    /// Rank by nearness to this file or folder
    #[arg(long, value_name = "PATH")]
    near: Option<PathBuf>,
}

/// Show where a function, type or constant is defined, with its source. Matches by name, nearest first
#[derive(Args)]
pub struct Definition {
    #[command(flatten)]
    subject: Subject,
}

impl Definition {
    pub async fn run(self, context: &Context) -> Result<String> {
        self.subject.ask(context, Index::definition).await
    }
}

/// List the calls of a function. Matches by name, nearest first
#[derive(Args)]
pub struct Callers {
    #[command(flatten)]
    subject: Subject,
}

impl Callers {
    pub async fn run(self, context: &Context) -> Result<String> {
        self.subject.ask(context, Index::callers).await
    }
}

/// List what a function calls, each with the nearest definition of that name
#[derive(Args)]
pub struct Callees {
    #[command(flatten)]
    subject: Subject,
}

impl Callees {
    pub async fn run(self, context: &Context) -> Result<String> {
        self.subject.ask(context, Index::callees).await
    }
}

/// List what a source file defines, with line ranges
#[derive(Args)]
pub struct Outline {
    file: PathBuf,
    /// Start at this line
    #[arg(long, value_name = "LINE")]
    from: Option<u32>,
}

impl Outline {
    pub async fn run(self, context: &Context) -> Result<String> {
        let from = self.from.unwrap_or_default();
        let question =
            move |site, file: &Path| Index::open(site, &Scope::File(file))?.outline(file, from);
        ask(context, self.file, question).await
    }
}

/// Search the names of functions, types and constants
#[derive(Args)]
pub struct Symbols {
    /// Parts of a name, in any case
    words: String,
    #[command(flatten)]
    place: Place,
}

impl Symbols {
    pub async fn run(self, context: &Context) -> Result<String> {
        Subject { name: self.words, place: self.place }.ask(context, Index::search).await
    }
}

impl Subject {
    async fn ask(
        self,
        context: &Context,
        question: fn(&Index, &str, &Path) -> Result<String>,
    ) -> Result<String> {
        let near = self.place.near.unwrap_or_default();
        let answer = move |site, near: &Path| {
            question(&Index::open(site, &Scope::Workspace)?, &self.name, near)
        };
        ask(context, near, answer).await
    }
}

/// Puts a question about `path`, which it is given from the top of the workspace.
async fn ask(
    context: &Context,
    path: PathBuf,
    question: impl FnOnce(Site, &Path) -> Result<String> + Send + 'static,
) -> Result<String> {
    let OpenedIndex { root, shared, own, commit } = context.insist(OpenIndex).await?;
    let answer = move || {
        let path = inside(&root, &path)?;
        question(Site { root, shared, own, naming: Naming::of(&commit) }, &path)
    };
    tokio::task::spawn_blocking(answer).await.context("the index hit a bug")?
}

/// Takes a path from the current folder or, as answers write them, from the top of the workspace.
fn inside(root: &Path, path: &Path) -> Result<PathBuf> {
    let root = root.canonicalize().context("cannot find the workspace")?;
    let starts = std::env::current_dir().into_iter().chain([root.clone()]);
    let mut real = starts.filter_map(|start| start.join(path).canonicalize().ok());
    let found = real.find_map(|real| Some(real.strip_prefix(&root).ok()?.to_owned()));
    // A file that is about to be written is a place to be near.
    let unwritten = || {
        let relative = path.strip_prefix(&root).unwrap_or(path);
        relative
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
            .then(|| relative.to_owned())
    };
    found
        .or_else(unwritten)
        .ok_or_else(|| Error::usage(format!("{} is not in the workspace", path.display())))
}
