//! File operations that hold up against crashes, and against files that an agent prepared.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, renameat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, unlinkat};

use crate::error::{Context, Result};

/// Creates a folder and its parents, for this user alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Replaces a file in one step, readable by this user alone.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.as_file_mut().write_all(contents)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Waits for a lock, which is held until the file is closed.
pub fn lock(path: &Path) -> Result<File> {
    let lock = || -> std::io::Result<File> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        file.lock()?;
        Ok(file)
    };
    lock().with_context(|| format!("cannot lock {}", path.display()))
}

/// Removes a folder even if it holds read-only folders, as Go's module cache does.
pub fn remove_tree(path: &Path) -> Result<()> {
    fn unlock(folder: &Path) -> io::Result<()> {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                unlock(&entry.path())?;
            }
        }
        Ok(())
    }
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::NotADirectory => fs::remove_file(path),
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            unlock(path).and_then(|()| fs::remove_dir_all(path))
        }
        outcome => outcome,
    }
    .with_context(|| format!("cannot remove {}", path.display()))
}

/// The size of each file below a folder, following no link.
pub fn sizes_below(folder: &Path) -> impl Iterator<Item = u64> + use<> {
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|entry| entry.metadata().ok()).map(|file| file.len())
}

/// Opens the folder that holds `relative`, following no link below `root`.
fn parent_beneath<'a>(
    root: &Path,
    relative: &'a Path,
    create: bool,
) -> io::Result<(OwnedFd, &'a Path)> {
    let plain = relative.components().all(|part| matches!(part, Component::Normal(_)));
    let (true, Some(parent), Some(name)) = (plain, relative.parent(), relative.file_name()) else {
        return Err(io::Error::other("the path leaves its folder"));
    };
    let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    let mut folder = OwnedFd::from(File::open(root)?);
    for part in parent {
        if create {
            match mkdirat(&folder, part, Mode::S_IRWXU) {
                Ok(()) | Err(Errno::EEXIST) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    Ok((folder, Path::new(name)))
}

/// Opens a regular file in a folder that an agent can write: no link is followed, no FIFO awaited.
pub fn open_untrusted(root: &Path, relative: &Path) -> io::Result<File> {
    let (folder, name) = parent_beneath(root, relative, false)?;
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    regular(openat(&folder, name, flags, Mode::empty())?.into())
}

fn regular(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Reads a file of the user's, or what their link leads to. A FIFO or a device is refused.
pub fn read_regular(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    read_bounded(
        regular(File::options().read(true).custom_flags(flags.bits()).open(path)?)?,
        max_bytes,
    )
}

/// The text of a project's manifest or lock file. One that cannot be read is empty.
pub fn read_project_file(path: &Path) -> String {
    const MAX_BYTES: u64 = 64 << 20;
    String::from_utf8(read_regular(path, MAX_BYTES).unwrap_or_default()).unwrap_or_default()
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Reads all of `source`, unless it holds more than `max_bytes`.
pub fn read_bounded(source: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    source.take(max_bytes + 1).read_to_end(&mut contents)?;
    if contents.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {max_bytes} bytes")));
    }
    Ok(contents)
}

/// Replaces a file in a folder that an agent can write, without following its links.
pub fn write_untrusted(root: &Path, relative: &Path, contents: &[u8]) -> Result<()> {
    let draft = format!(".agentmux-{}", super::random_hex(8)?);
    let write = || -> io::Result<()> {
        let (folder, name) = parent_beneath(root, relative, true)?;
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let file = openat(&folder, draft.as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let written = File::from(file).write_all(contents);
        written.and_then(|()| Ok(renameat(&folder, draft.as_str(), &folder, name)?)).inspect_err(
            |_| {
                unlinkat(&folder, draft.as_str(), UnlinkatFlags::NoRemoveDir).ok();
            },
        )
    };
    write().with_context(|| format!("cannot write {}", root.join(relative).display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn planted_links_and_fifos_are_not_followed() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, outside) = (root.path(), outside.path());
        fs::write(outside.join("key"), "secret").unwrap();
        symlink(outside, root.join("folder")).unwrap();
        symlink(outside.join("key"), root.join("file")).unwrap();
        nix::unistd::mkfifo(&root.join("fifo"), Mode::S_IRWXU).unwrap();

        for path in ["folder/key", "file", "fifo", "../key"] {
            assert!(open_untrusted(root, Path::new(path)).is_err(), "{path}");
        }
        assert!(write_untrusted(root, Path::new("folder/key"), b"x").is_err());
        write_untrusted(root, Path::new("file"), b"x").unwrap();
        assert_eq!(fs::read(outside.join("key")).unwrap(), b"secret");

        write_untrusted(root, Path::new("a/b/c"), b"plain").unwrap();
        let file = || open_untrusted(root, Path::new("a/b/c")).unwrap();
        assert_eq!(read_bounded(file(), 5).unwrap(), b"plain");
        assert!(read_bounded(file(), 4).is_err());
    }

    #[test]
    fn a_write_that_fails_leaves_nothing_behind() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("folder")).unwrap();
        assert!(write_untrusted(root.path(), Path::new("folder"), b"x").is_err());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
