//! What the last query saw of the workspace, by which the next one knows what to look at again.

use std::ffi::OsStr;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::fcntl::AtFlags;
use nix::sys::stat::{FileStat, fstat, fstatat};

use super::facts::Skip;
use super::pack::{Key, Stamped};
use crate::error::Result;

/// Changes whenever a file or a folder does.
#[derive(Clone, Copy, PartialEq)]
pub struct Mark(u64);

impl Mark {
    /// Equal to no mark that a later look gives.
    pub const UNSETTLED: Self = Self(0);
    const ABSENT: Self = Self(1);

    pub fn of(root: &File, path: &Path) -> Self {
        Self::unless(root, path, |_| false)
    }

    fn unless(root: &File, path: &Path, is_unsettled: impl Fn(&FileStat) -> bool) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        let Ok(stat) = fstatat(root, path, AtFlags::AT_SYMLINK_NOFOLLOW) else {
            return Self::ABSENT;
        };
        if is_unsettled(&stat) {
            return Self::UNSETTLED;
        }
        let mut hasher = DefaultHasher::new();
        (changed(&stat), stat.st_mtime, stat.st_mtime_nsec, stat.st_size, stat.st_ino)
            .hash(&mut hasher);
        Self(hasher.finish().max(2))
    }
}

fn changed(stat: &FileStat) -> (i64, i64) {
    (stat.st_ctime, stat.st_ctime_nsec)
}

/// A moment by the file system's own clock, before anything has been read.
pub struct Moment((i64, i64));

impl Moment {
    pub fn now_in(folder: &Path) -> Result<Self> {
        Ok(Self(changed(&fstat(tempfile::tempfile_in(folder)?)?)))
    }

    /// A mark to keep. What changed within this tick of the clock could change again unseen.
    pub fn mark(&self, root: &File, path: &Path) -> Mark {
        Mark::unless(root, path, |stat| changed(stat) >= self.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// The entries for all that is below it come next.
    Folder,
    /// A file of git's that says what is ignored or tracked.
    Setting,
    Source(Key),
    Skipped(Skip),
    /// Source that has changed, or that there has been no time for yet.
    Pending,
    /// Ignored and not tracked. It is here so that the next listing need not find that out again.
    LeftOutFile,
    LeftOutFolder,
    /// Stands for the rest of its folder, which is past a limit.
    Overflow,
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    /// From the top of the workspace, unless it lies outside.
    pub path: PathBuf,
    pub mark: Mark,
    pub content: Content,
    /// An ignore file covers it or a folder above it, whether or not it is tracked.
    pub is_ignored: bool,
}

impl Entry {
    /// Of something that has not been looked at.
    pub fn new(path: PathBuf, content: Content) -> Self {
        Self { path, mark: Mark::UNSETTLED, content, is_ignored: false }
    }

    /// Whether other files may be listed now.
    pub fn unsettles_the_listing(&self) -> bool {
        matches!(self.content, Content::Folder | Content::Setting) && self.mark == Mark::UNSETTLED
    }
}

/// Each kind of content that has no key, in the order of the numbers that stand for them.
const KEYLESS: [Content; 8] = [
    Content::Folder,
    Content::Setting,
    Content::Skipped(Skip::Large),
    Content::Skipped(Skip::Unreadable),
    Content::Pending,
    Content::LeftOutFile,
    Content::LeftOutFolder,
    Content::Overflow,
];

/// Gives nothing unless the file is whole.
pub fn read(path: &Path) -> Option<Vec<Entry>> {
    let file = Stamped::open(path);
    let (count, mut rest) = file.body().split_first_chunk()?;
    let count = u32::from_le_bytes(*count) as usize;
    let mut entries = Vec::with_capacity(count.min(rest.len() / size_of::<Mark>()));
    for _ in 0..count {
        let (mark, after) = rest.split_first_chunk()?;
        let (&[number, is_ignored, low, high], after) = after.split_first_chunk()?;
        let (path, after) = after.split_at_checked(u16::from_le_bytes([low, high]).into())?;
        let (content, after) = match KEYLESS.get(usize::from(number)) {
            Some(content) => (*content, after),
            None => after.split_first_chunk().map(|(key, after)| (Content::Source(*key), after))?,
        };
        rest = after;
        entries.push(Entry {
            path: OsStr::from_bytes(path).into(),
            mark: Mark(u64::from_le_bytes(*mark)),
            content,
            is_ignored: is_ignored != 0,
        });
    }
    Some(entries)
}

pub fn write(path: &Path, entries: &[Entry]) -> Result<()> {
    let mut bytes = (entries.len() as u32).to_le_bytes().to_vec();
    for Entry { path, mark, content, is_ignored } in entries {
        let path = path.as_os_str().as_bytes();
        let number = KEYLESS.iter().position(|known| known == content).unwrap_or(KEYLESS.len());
        bytes.extend(mark.0.to_le_bytes());
        bytes.extend([number as u8, u8::from(*is_ignored)]);
        bytes.extend(u16::try_from(path.len())?.to_le_bytes());
        bytes.extend(path);
        if let Content::Source(key) = content {
            bytes.extend(key);
        }
    }
    Stamped::write(path, [bytes.as_slice()])
}
