//! Looks through every source file, on all cores, and keeps only the matches that will be shown.

use crate::error::Result;
use crate::index::refresh::Source;
use crate::index::{Index, parallel};

const FILES_IN_A_BATCH: usize = 256;

pub struct Matches<T> {
    /// In order.
    pub best: Vec<T>,
    pub total: usize,
}

fn keep_least<Rank: Ord, T>(matches: &mut Vec<(Rank, T)>, most: usize) {
    if matches.len() > most {
        matches.select_nth_unstable_by(most, |one, other| one.0.cmp(&other.0));
        matches.truncate(most);
        matches.shrink_to_fit();
    }
}

impl Index {
    /// `find` adds a file's matches, each with its rank. The least is the best.
    pub(super) fn scan<'a, Rank: Ord + Send, T: Send>(
        &'a self,
        most: usize,
        find: impl Fn(Source<'a>, &mut Vec<(Rank, T)>) + Sync,
    ) -> Result<Matches<T>> {
        let batches: Vec<_> = self.entries.chunks(FILES_IN_A_BATCH).collect();
        let batches = parallel::map(&batches, 1, |(): &mut (), &batch| {
            let mut matches = Vec::new();
            for source in batch.iter().filter_map(|entry| self.source(entry)) {
                find(source, &mut matches);
            }
            let total = matches.len();
            keep_least(&mut matches, most);
            Ok((matches, total))
        })?;
        let total = batches.iter().map(|(_, total)| total).sum();
        let mut matches: Vec<_> = batches.into_iter().flat_map(|(matches, _)| matches).collect();
        keep_least(&mut matches, most);
        matches.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(Matches { best: matches.into_iter().map(|(_, found)| found).collect(), total })
    }
}
