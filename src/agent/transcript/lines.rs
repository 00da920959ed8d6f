//! Reads the whole lines that have been added to an untrusted file since the last time.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Context, Result};
use crate::os::files::open_untrusted;

/// A record with images in it takes several megabytes. The rest of a longer line is skipped.
const MAX_LINE_BYTES: u64 = 32 << 20;

/// Nothing past this is read, so that a huge sparse file cannot keep a thread busy.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

#[derive(Default)]
pub struct Lines {
    inode: u64,
    offset: u64,
}

impl Lines {
    /// Says how many bytes were new. A file that was replaced or cut short is read from its start.
    pub fn read(
        &mut self,
        root: &Path,
        relative: &Path,
        mut each: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<u64> {
        let mut read = || -> std::io::Result<u64> {
            let mut file = open_untrusted(root, relative)?;
            let metadata = file.metadata()?;
            if metadata.ino() != self.inode || metadata.len() < self.offset {
                *self = Self { inode: metadata.ino(), offset: 0 };
            }
            file.seek(SeekFrom::Start(self.offset))?;
            let unread = metadata.len().min(MAX_FILE_BYTES).saturating_sub(self.offset);
            let mut reader = BufReader::with_capacity(64 << 10, file.take(unread));
            let mut line = Vec::new();
            loop {
                line.clear();
                let mut length =
                    reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
                if !line.ends_with(b"\n") {
                    if (length as u64) < MAX_LINE_BYTES {
                        return Ok(unread);
                    }
                    length += reader.skip_until(b'\n')?;
                }
                self.offset += length as u64;
                if each(&line).is_break() {
                    return Ok(unread);
                }
            }
        };
        read().with_context(|| format!("cannot read the transcript {}", relative.display()))
    }
}
