//! Fetches a diff: its files at once, and their lines as they come near the screen.
//!
//! A newer snapshot replaces the one on screen only when the lines in sight have come with it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tokio::task::spawn_blocking;

use super::body::Body;
use super::marks;
use crate::error::{Error, Result};
use crate::model::diff::FileChange;
use crate::model::{SessionId, SnapshotId};
use crate::protocol::review::{ChangeSet, Changes, Hunks, Since};
use crate::tui::link::{Link, Pending, arrived};

/// One call brings about so many changed lines, from at most so many files.
const BATCH_LINES: usize = 4000;
const BATCH_FILES: usize = 100;

pub struct Document {
    pub since: Since,
    pub changes: ChangeSet,
    pub bodies: Vec<Option<Arc<Body>>>,
}

impl Document {
    pub fn file(&self, path: &str) -> Option<usize> {
        self.changes.files.iter().position(|file| file.path == path)
    }

    /// The first of `wanted` that are not here yet, as many as make one call.
    fn batch(&self, wanted: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut lines = 0;
        let fits = |index: &usize| {
            let (file, is_first) = (&self.changes.files[*index], lines == 0);
            lines += file.added + file.removed + 1;
            is_first || lines <= BATCH_LINES
        };
        wanted
            .filter(|index| self.bodies[*index].is_none())
            .take(BATCH_FILES)
            .take_while(fits)
            .collect()
    }
}

/// Where the agent last wrote: a path, and a line of the new file.
pub type Edit = (String, u32);

/// What has changed since the last look at a [`Source`].
pub enum News {
    Nothing,
    /// These files, in order, have their lines now.
    MoreLines(Vec<usize>),
    Replaced(Option<Edit>),
}

pub struct Source {
    session: SessionId,
    link: Link,
    pub document: Option<Document>,
    pub failure: Option<Error>,
    /// When a document last took the place of one of another snapshot.
    pub changed_at: Option<Instant>,
    loading: Option<Pending<(Document, Option<Edit>)>>,
    filling: Option<Pending<Vec<(usize, Body)>>>,
    marking: Option<Pending<()>>,
}

impl Source {
    pub fn new(session: SessionId, link: Link) -> Self {
        let (loading, filling, marking) = (None, None, None);
        Self {
            session,
            link,
            document: None,
            failure: None,
            changed_at: None,
            loading,
            filling,
            marking,
        }
    }

    pub fn is_loading(&self) -> bool {
        self.loading.is_some()
    }

    pub fn stop_loading(&mut self) {
        self.loading = None;
    }

    /// Starts to fetch a snapshot's changes, with the lines around `near`, or else around the edit.
    pub fn load(
        &mut self,
        since: Since,
        snapshot: Option<SnapshotId>,
        near: Option<String>,
        follow: bool,
    ) {
        let (link, session) = (self.link.clone(), self.session);
        let earlier = self.document.as_ref().filter(|old| follow && old.since == since);
        let earlier = earlier.map(|old| old.changes.clone());
        self.loading = Some(self.link.spawn(async move {
            let changes = link.call(Changes { session: session.into(), since, snapshot }).await?;
            let edit = match earlier {
                Some(earlier) => latest_edit(&link, session, &earlier, &changes).await,
                None => None,
            };
            let mut document = Document { since, bodies: vec![None; changes.files.len()], changes };
            let near = edit.as_ref().map(|(path, _)| path).or(near.as_ref());
            let middle = near.and_then(|path| document.file(path)).unwrap_or(0);
            let batch = document.batch(outwards(middle, 0..document.bodies.len()));
            for (index, body) in fetch(&link, session, &document.changes, batch).await? {
                document.bodies[index] = Some(Arc::new(body));
            }
            Ok((document, edit))
        }));
    }

    /// Fetches some of these files' lines, nearest to `middle` first, unless a call is under way.
    pub fn fill(&mut self, middle: usize, files: std::ops::Range<usize>) {
        let (Some(document), None, None) = (&self.document, &self.filling, &self.failure) else {
            return;
        };
        let batch = document.batch(outwards(middle, files));
        if !batch.is_empty() {
            self.filling =
                Some(self.link.spawn(fetch(&self.link, self.session, &document.changes, batch)));
        }
    }

    /// Works out colours for blocks of lines, unless that is under way.
    pub fn mark(&mut self, blocks: Vec<(Arc<Body>, usize)>) {
        if self.marking.is_none() && !blocks.is_empty() {
            let work =
                move || blocks.iter().for_each(|(body, block)| marks::work_out(body, *block));
            self.marking = Some(self.link.spawn(async { Ok(spawn_blocking(work).await?) }));
        }
    }

    pub fn update(&mut self) -> News {
        arrived(&mut self.marking);
        self.receive().unwrap_or_else(|error| {
            self.failure = Some(error);
            News::Nothing
        })
    }

    fn receive(&mut self) -> Result<News> {
        if let Some((mut document, edit)) = arrived(&mut self.loading).transpose()? {
            if let Some(old) = self.document.take() {
                if old.changes.to != document.changes.to {
                    self.changed_at = Some(Instant::now());
                }
                keep_colors(&old, &mut document);
            }
            (self.document, self.filling, self.failure) = (Some(document), None, None);
            return Ok(News::Replaced(edit));
        }
        let (Some(bodies), Some(document)) =
            (arrived(&mut self.filling).transpose()?, &mut self.document)
        else {
            return Ok(News::Nothing);
        };
        let mut files: Vec<usize> = bodies.iter().map(|(index, _)| *index).collect();
        files.sort_unstable();
        for (index, body) in bodies {
            document.bodies[index] = Some(Arc::new(body));
        }
        Ok(News::MoreLines(files))
    }
}

fn outwards(middle: usize, files: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
    let mut files: Vec<usize> = files.collect();
    files.sort_by_key(|file| (file.abs_diff(middle), *file < middle));
    files.into_iter()
}

fn fetch(
    link: &Link,
    session: SessionId,
    changes: &ChangeSet,
    batch: Vec<usize>,
) -> impl Future<Output = Result<Vec<(usize, Body)>>> + use<> {
    let paths: Vec<String> = batch.iter().map(|index| changes.files[*index].path.clone()).collect();
    let (from, to) = (changes.from.clone(), changes.to.clone());
    let reply = link.call(Hunks { session: session.into(), from, to, paths: paths.clone() });
    async move {
        let bodies =
            paths.into_iter().zip(reply.await?).map(|(path, hunks)| Body::new(path, hunks));
        Ok(spawn_blocking(|| batch.into_iter().zip(bodies).collect()).await?)
    }
}

/// Following is a convenience, so a failure here only means that the view stays where it is.
async fn latest_edit(
    link: &Link,
    session: SessionId,
    earlier: &ChangeSet,
    now: &ChangeSet,
) -> Option<Edit> {
    let before: HashMap<&str, &FileChange> =
        earlier.files.iter().map(|file| (&*file.path, file)).collect();
    let resized = now.files.iter().find(|file| before.get(&*file.path) != Some(file));
    let suspects = resized.map_or(&now.files[..], std::slice::from_ref).iter().take(BATCH_FILES);
    let paths: Vec<String> = suspects.map(|file| file.path.clone()).collect();
    let (from, to) = (earlier.to.clone(), now.to.clone());
    let hunks =
        link.call(Hunks { session: session.into(), from, to, paths: paths.clone() }).await.ok()?;
    paths.into_iter().zip(hunks).find_map(|(path, hunks)| Some((path, hunks.first()?.new_start)))
}

/// A file that has not changed keeps its body, so that its colours do not flicker.
fn keep_colors(old: &Document, new: &mut Document) {
    let old: HashMap<&str, &Arc<Body>> =
        old.bodies.iter().flatten().map(|body| (&*body.path, body)).collect();
    for body in new.bodies.iter_mut().flatten() {
        if let Some(same) = old.get(&*body.path).filter(|same| same.lines == body.lines) {
            *body = Arc::clone(same);
        }
    }
}
