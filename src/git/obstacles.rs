//! Finds what lies on disk in the way of some changes. No link is followed.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::changes::{Changed, as_path};

/// What is met on the way down a path.
#[derive(PartialEq)]
enum Met<'a> {
    Nothing,
    /// Anything but a folder, at the path or above it.
    File(&'a Path),
    Folder,
}

fn walk_down<'a>(root: &Path, path: &'a Path) -> Met<'a> {
    let steps = Vec::from_iter(path.ancestors().take(path.iter().count()));
    for step in steps.into_iter().rev() {
        match fs::symlink_metadata(root.join(step)) {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Met::File(step),
            Err(_) => return Met::Nothing,
        }
    }
    Met::Folder
}

/// Whether a file or a link lies at the very path of a change.
pub(super) fn has_file(root: &Path, change: &Changed) -> bool {
    let path = as_path(&change.path);
    walk_down(root, path) == Met::File(path)
}

/// The files that stand in place of a changed file's folder, or in a folder that an added file
/// replaces, unless the same changes delete them.
pub(super) fn obstacles(root: &Path, changed: &[Changed]) -> BTreeSet<String> {
    let mut found = Vec::new();
    for file in changed {
        let path = as_path(&file.path);
        let adds_file = file.old.is_none() && !file.new.is_some_and(|entry| entry.is_submodule());
        match walk_down(root, path) {
            Met::File(above) if above != path => found.push(above.to_owned()),
            Met::Folder if adds_file => {
                let below = WalkDir::new(root.join(path)).into_iter().flatten();
                let files = below.filter(|entry| !entry.file_type().is_dir());
                found.extend(
                    files.flat_map(|file| file.path().strip_prefix(root).map(Path::to_owned)),
                );
            }
            _ => {}
        }
    }
    let deleted = changed.iter().filter(|file| file.new.is_none());
    let deleted: HashSet<_> = deleted.map(|file| as_path(&file.path)).collect();
    found.retain(|file| !deleted.contains(file.as_path()));
    found.iter().map(|file| file.display().to_string()).collect()
}
