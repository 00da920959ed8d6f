//! Ranks approved notes. Words always answer, and meaning joins in if the endpoint does in time.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::repository;
use crate::agent::redact;
use crate::error::{Context, Error, Result};
use crate::memory::{self, Embedder, Scores, fuse, search_expression};
use crate::model::memory::{NoteKind, opening};
use crate::protocol::memory::Found;
use crate::server::{Server, background, blocking};

/// A local service may have to load its model first.
pub(super) const PATIENCE: Duration = Duration::from_secs(15);
/// All that a new session waits for the endpoint.
const BRIEFING_PATIENCE: Duration = Duration::from_millis(400);
/// How long new sessions do without an endpoint that let one down.
const GRUDGE: Duration = Duration::from_secs(60);
/// Each holds a thread, which a silent endpoint would keep from other work.
const MAX_QUERIES_AT_ONCE: usize = 16;
const BATCH_SIZE: u32 = 16;
/// Small models read no further.
const MAX_QUERY_CHARS: usize = 1_000;
const MOST_CANDIDATES: usize = 50;

fn embedder(server: &Server) -> Option<Embedder> {
    let config = server.settings.current();
    Some(Embedder::new(config.memory.embeddings.as_ref()?, &server.paths.config))
}

/// The best notes for a query, or the latest for none. Without `patience`, only words count.
pub(super) async fn rank(
    server: &Rc<Server>,
    repository: &Path,
    query: &str,
    limit: usize,
    patience: Option<Duration>,
) -> Result<Found> {
    let latest =
        server.store.notes(Some(repository), None, limit.try_into().unwrap_or(u32::MAX)).await?;
    if latest.is_empty() || query.trim().is_empty() {
        return Ok(Found { notes: latest, fallback: None });
    }
    let by_words = match search_expression(query) {
        Some(expression) => server.store.match_words(repository, expression).await?,
        None => Scores::new(),
    };
    let by_meaning = match embedder(server).zip(patience) {
        Some((embedder, patience)) => {
            by_meaning(server, embedder, repository, query, patience).await
        }
        None => Ok(Scores::new()),
    };
    let fallback = by_meaning.as_ref().err().map(|error| error.message.clone());
    let mut ids = fuse(&by_words, &by_meaning.unwrap_or_default());
    ids.truncate(limit);
    Ok(Found { notes: server.store.notes_by_id(ids).await?, fallback })
}

async fn by_meaning(
    server: &Rc<Server>,
    embedder: Embedder,
    repository: &Path,
    query: &str,
    patience: Duration,
) -> Result<Scores> {
    let turn = Rc::clone(&server.memory.asking);
    if Rc::strong_count(&turn) > MAX_QUERIES_AT_ONCE + 1 {
        return Err(Error::new("the embeddings endpoint is behind with its answers"));
    }
    let query: String = redact(opening(query)).chars().take(MAX_QUERY_CHARS).collect();
    let (worker, repository) = (Rc::clone(server), repository.to_owned());
    // In a task of its own, so that notes go on getting vectors after the caller has given up.
    let scoring = tokio::task::spawn_local(async move {
        let (_turn, asked) = (turn, embedder.clone());
        let wanted = blocking(move || asked.embed(&[query])).await?.remove(0);
        embed_missing(&worker, &embedder, &repository, Some(wanted.byte_count())).await?;
        worker.store.match_meaning(&repository, embedder.model, wanted).await
    });
    let scores = match tokio::time::timeout(patience, scoring).await {
        Ok(scores) => scores.context("the server hit a bug")?,
        Err(_) => Err(Error::new("the embeddings endpoint did not answer in time")),
    };
    server.memory.let_down.set(scores.is_err().then(Instant::now));
    scores.inspect_err(|error| tracing::warn!("matching notes by words alone: {error}"))
}

async fn embed_missing(
    server: &Server,
    embedder: &Embedder,
    repository: &Path,
    byte_count: Option<usize>,
) -> Result<()> {
    let _embedding = server.memory.embedding.lock().await;
    loop {
        let shape = (embedder.model.clone(), byte_count);
        let notes =
            server.store.notes_without_vector(repository.to_owned(), shape, BATCH_SIZE).await?;
        if notes.is_empty() {
            return Ok(());
        }
        let texts: Vec<String> = notes.iter().map(|note| note.text.clone()).collect();
        let asked = embedder.clone();
        let vectors = blocking(move || asked.embed(&texts)).await?;
        if byte_count.is_some_and(|count| vectors.iter().any(|vector| vector.byte_count() != count))
        {
            return Err(Error::new("the embeddings endpoint gave vectors of different sizes"));
        }
        let vectors = notes.into_iter().zip(vectors).collect();
        server.store.save_vectors(embedder.model.clone(), vectors).done().await?;
    }
}

/// Gives new notes their vectors ahead of the next search. What this misses, that search does.
pub(super) fn embed_soon(server: &Rc<Server>, repository: PathBuf) {
    let is_idle = server.memory.embedding.try_lock().is_ok();
    if let Some(embedder) = embedder(server).filter(|_| is_idle) {
        let server = Rc::clone(server);
        background("cannot embed notes", async move {
            embed_missing(&server, &embedder, &repository, None).await
        });
    }
}

/// What a new session with this task is told. It starts whether or not this works.
pub async fn brief(server: &Rc<Server>, git_folder: &Path, task: Option<&str>) -> Option<String> {
    let config = server.settings.current().memory.clone();
    if !config.enabled || config.budget == 0 {
        return None;
    }
    let repository = &repository::with_git_folder(server, git_folder.to_owned()).await.ok()?.path;
    let is_trusted = server.memory.let_down.get().is_none_or(|time| time.elapsed() > GRUDGE);
    let (task, patience) = (task.unwrap_or_default(), is_trusted.then_some(BRIEFING_PATIENCE));
    let relevant = rank(server, repository, task, MOST_CANDIDATES, patience).await.ok()?.notes;
    let kind = Some(NoteKind::Preference);
    let preferences =
        server.store.notes(Some(repository), kind, MOST_CANDIDATES as u32).await.ok()?;
    memory::briefing(&relevant, &preferences, config.budget.into())
}
