//! A file of facts by content.
//!
//! ```text
//! header   a stamp, and the number of rows
//! starts   the first row of each bucket, and the end of the last
//! table    a row for each content, sorted by key
//! facts    what the rows point at
//! ```
//!
//! A pack is replaced whole and never changed. One that is missing, damaged or of another format
//! reads as empty, and so is made again.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use memmap2::Mmap;
use sha2::{Digest, Sha256};

use super::language::Language;
use crate::error::{Context, Result};
use crate::git::BlobId;
use crate::os::files::open_untrusted;

/// Raise it when the layout changes, or what is extracted does.
const FORMAT: u32 = 4;
const STAMP_BYTES: usize = 8;
const KEY_BYTES: usize = size_of::<Key>();
/// A key, then an offset and a length as `u32`.
const ROW_BYTES: usize = KEY_BYTES + 8;
const ROWS_IN_A_BUCKET: usize = 4;
const MAX_BYTES: usize = 1 << 30;
/// Facts that nothing needs are kept for a later switch of branch, up to this or as much as is needed.
const SPARE_BYTES: usize = 4 << 20;

/// Git's id of a file's content, and the language that it was read as.
pub type Key = [u8; size_of::<BlobId>() + 1];

pub fn key(content: BlobId, language: Language) -> Key {
    let mut key = [language as u8; KEY_BYTES];
    key[..content.len()].copy_from_slice(&content);
    key
}

/// Tells what this build writes from what any other does.
pub fn stamp() -> [u8; STAMP_BYTES] {
    let digest = Sha256::digest(format!("{} {FORMAT}", crate::VERSION));
    std::array::from_fn(|place| digest[place])
}

/// The bytes of one of the index's files, if it is there and has this build's stamp.
pub struct Stamped(Option<Mmap>);

impl Stamped {
    pub fn open(path: &Path) -> Self {
        let open = || {
            let file = open_untrusted(path.parent()?, path.file_name()?.as_ref()).ok()?;
            // SAFETY: these files are replaced and never changed. An agent that cuts one of its own
            // short can crash only its own query.
            unsafe { Mmap::map(&file) }.ok().filter(|bytes| bytes.starts_with(&stamp()))
        };
        Self(open())
    }

    pub fn body(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |bytes| &bytes[STAMP_BYTES..])
    }

    pub fn write<'a>(path: &Path, parts: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let write = || -> Result<()> {
            let draft =
                tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
            let mut output = BufWriter::with_capacity(1 << 18, draft.as_file());
            output.write_all(&stamp())?;
            parts.into_iter().try_for_each(|part| output.write_all(part))?;
            output.flush()?;
            drop(output);
            draft.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

pub struct Pack(Stamped);

#[derive(Default)]
struct Parts<'a> {
    starts: &'a [[u8; size_of::<u32>()]],
    table: &'a [[u8; ROW_BYTES]],
    facts: &'a [u8],
}

fn buckets(rows: usize) -> usize {
    rows / ROWS_IN_A_BUCKET + 1
}

/// Keys are hashes, so a key's start says where it lies. A binary search would miss the cache at
/// most of its steps, and take longer than the `stat` of the file.
fn bucket(&[a, b, c, d, ..]: &Key, rows: usize) -> usize {
    ((u64::from(u32::from_be_bytes([a, b, c, d])) * buckets(rows) as u64) >> u32::BITS) as usize
}

impl Pack {
    pub fn open(path: &Path) -> Self {
        Self(Stamped::open(path))
    }

    fn parts(&self) -> Option<Parts<'_>> {
        let (count, rest) = self.0.body().split_first_chunk()?;
        let count = u32::from_le_bytes(*count) as usize;
        let (starts, rest) = rest.split_at_checked((buckets(count) + 1) * size_of::<u32>())?;
        let (table, facts) = rest.split_at_checked(count * ROW_BYTES)?;
        Some(Parts { starts: starts.as_chunks().0, table: table.as_chunks().0, facts })
    }

    pub fn get(&self, key: &Key) -> Option<&[u8]> {
        let Parts { starts, table, facts } = self.parts()?;
        let bounds = starts[bucket(key, table.len())..].first_chunk()?;
        let [start, end] = bounds.map(|row| u32::from_le_bytes(row) as usize);
        let row = table.get(start..end)?.iter().find(|row| row.first_chunk() == Some(key))?;
        Some(entry(row, facts)?.1)
    }

    /// Writes what is `needed`, and as much of the rest of `earlier` as is worth its room.
    pub fn write<'a>(
        path: &Path,
        mut needed: BTreeMap<Key, &'a [u8]>,
        earlier: Option<&'a Self>,
    ) -> Result<()> {
        let size: usize = needed.values().map(|facts| facts.len()).sum();
        (size <= MAX_BYTES).then_some(()).context("the index would be larger than 1 GB")?;
        let mut room = size.max(SPARE_BYTES);
        let Parts { table, facts, .. } = earlier.and_then(Self::parts).unwrap_or_default();
        for (key, facts) in table.iter().filter_map(|row| entry(row, facts)) {
            if facts.len() <= room && !needed.contains_key(&key) {
                room -= facts.len();
                needed.insert(key, facts);
            }
        }
        let count = needed.len();
        let (mut starts, mut table, mut offset) = (Vec::new(), Vec::new(), 0);
        for (row, (key, facts)) in (0_u32..).zip(&needed) {
            starts.resize(bucket(key, count) + 1, row.to_le_bytes());
            table.extend(key);
            table.extend([offset, facts.len() as u32].map(u32::to_le_bytes).as_flattened());
            offset += facts.len() as u32;
        }
        let header = (count as u32).to_le_bytes();
        starts.resize(buckets(count) + 1, header);
        let front = [&header, starts.as_flattened(), table.as_slice()];
        Stamped::write(path, front.into_iter().chain(needed.values().copied()))
    }
}

fn entry<'a>(row: &[u8; ROW_BYTES], facts: &'a [u8]) -> Option<(Key, &'a [u8])> {
    let (key, place) = row.split_first_chunk()?;
    let [offset, length] = place.as_chunks().0 else { return None };
    let [offset, length] = [offset, length].map(|number| u32::from_le_bytes(*number) as usize);
    Some((*key, facts.get(offset..offset + length)?))
}
