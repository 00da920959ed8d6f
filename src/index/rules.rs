//! What git's ignore files say of a path. Each is read only when a path needs its verdict.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::os::files::{open_untrusted, read_bounded};

const MAX_BYTES: u64 = 1 << 20;

/// One ignore file.
pub struct Rules {
    file: PathBuf,
    /// The folder that its patterns start from.
    folder: PathBuf,
    patterns: OnceCell<Option<Gitignore>>,
}

impl Rules {
    pub fn new(file: PathBuf, folder: PathBuf) -> Self {
        Self { file, folder, patterns: OnceCell::new() }
    }

    /// Whether it ignores a path or takes it back in, if it speaks of it at all.
    pub fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let matched = self.patterns.get_or_init(|| self.read()).as_ref()?.matched(path, is_folder);
        (!matched.is_none()).then(|| matched.is_ignore())
    }

    fn read(&self) -> Option<Gitignore> {
        let opened = open_untrusted(self.file.parent()?, self.file.file_name()?.as_ref()).ok()?;
        let bytes = read_bounded(opened, MAX_BYTES).ok()?;
        let mut patterns = GitignoreBuilder::new(&self.folder);
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            // Git too passes over a pattern that makes no sense.
            patterns.add_line(None, line).ok();
        }
        patterns.build().ok()
    }
}
