//! Spreads work over the cores, with threads that end when it does.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};

/// Each thread may keep a parser, which can take a lot of memory.
const MAX_THREADS: usize = 8;

/// Asking reads several files.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Maps `items`, in order. A thread takes `batch` at a time, and has a `State` of its own.
pub fn map<Item: Sync, State: Default, Mapped: Send>(
    items: &[Item],
    batch: usize,
    work: impl Fn(&mut State, &Item) -> Result<Mapped> + Sync,
) -> Result<Vec<Mapped>> {
    let (batches, next) = (items.chunks(batch).collect::<Vec<_>>(), AtomicUsize::new(0));
    let take_batches = || -> Result<Vec<(usize, Vec<Mapped>)>> {
        let (mut state, mut done) = (State::default(), Vec::new());
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            let Some(batch) = batches.get(number) else { return Ok(done) };
            done.push((
                number,
                batch.iter().map(|item| work(&mut state, item)).collect::<Result<_>>()?,
            ));
        }
    };
    let mut done = std::thread::scope(|scope| -> Result<_> {
        let others = 1..(*CORES).min(MAX_THREADS).min(batches.len());
        let others: Vec<_> = others.map(|_| scope.spawn(take_batches)).collect();
        let mut done = take_batches()?;
        for other in others {
            done.extend(other.join().map_err(|_| Error::new("the index hit a bug"))??);
        }
        Ok(done)
    })?;
    done.sort_unstable_by_key(|(number, _)| *number);
    Ok(done.into_iter().flat_map(|(_, batch)| batch).collect())
}
