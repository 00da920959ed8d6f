//! Git LFS objects, which travel beside the commits that point to them.
//!
//! They are always copied and checked against their names, never linked.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use git2::Repository;
use sha2::{Digest, Sha256};

use super::changes::Changed;
use super::snapshots::MAX_SNAPSHOT_BYTES;
use crate::error::{Error, Result};
use crate::model::text::hex;
use crate::os::files;

const STORE: &str = "lfs/objects";
const MAX_POINTER_BYTES: usize = 1024;

/// A file whose object the user never downloaded stays a pointer, as it is in their checkout.
pub(super) const SETTINGS: &[(&str, &str)] = &[
    ("filter.lfs.process", "git-lfs filter-process"),
    ("filter.lfs.clean", "git-lfs clean -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge -- %f"),
    ("filter.lfs.required", "true"),
    ("lfs.skipDownloadErrors", "true"),
];

/// Where the repository at `git_dir` keeps its objects.
pub(super) fn store(git_dir: &Path) -> PathBuf {
    git_dir.join(STORE)
}

/// Copies the objects that some changes point to into the repository at `to`, if the one at
/// `root`/`from` has them. No link below `root` is followed.
pub(super) fn copy(
    repository: &Repository,
    changed: &[Changed],
    (root, from): (&Path, &Path),
    to: &Path,
) -> Result<()> {
    let objects = repository.odb()?;
    for file in changed.iter().filter_map(|file| file.new).filter(|entry| entry.is_file()) {
        if objects.read_header(file.id)?.0 > MAX_POINTER_BYTES {
            continue;
        }
        let Some(name) = pointed_to(objects.read(file.id)?.data()) else { continue };
        let place = Path::new(STORE).join(&name[..2]).join(&name[2..4]).join(&name);
        if !to.join(&place).exists()
            && let Ok(object) = files::open_untrusted(root, &from.join(&place))
        {
            copy_checked(object, &name, &to.join(&place))?;
        }
    }
    Ok(())
}

/// The SHA-256 that a pointer file names.
fn pointed_to(contents: &[u8]) -> Option<String> {
    let pointer = str::from_utf8(contents).ok()?.strip_prefix("version https://")?;
    let name = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| name.to_owned())
}

fn copy_checked(object: fs::File, name: &str, destination: &Path) -> Result<()> {
    let folder = destination.parent().expect("an object lies in a store");
    fs::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    let (mut object, mut hash) = (object.take(MAX_SNAPSHOT_BYTES), Sha256::new());
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = object.read(&mut buffer)? {
        hash.update(&buffer[..length]);
        copy.write_all(&buffer[..length])?;
    }
    if hex(&hash.finalize()) != name {
        return Err(Error::new(format!("the LFS object {name} is damaged or too large")));
    }
    copy.persist(destination)?;
    Ok(())
}
