//! Files that a person hands to a session, such as a pasted image.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Caller, blocking};
use crate::error::{Context, Error, Result};
use crate::os::files;
use crate::protocol::session::Upload;

/// The oldest files of a session make room for new ones.
const KEPT_BYTES: u64 = 100 << 20;
const KEPT_FILES: usize = 200;

pub async fn upload(caller: Caller, upload: Upload) -> Result<PathBuf> {
    let folder = caller.server.sessions.find(&upload.session)?.paths.given().join("uploads");
    blocking(move || store(&folder, &upload).context("cannot keep the upload")).await
}

fn store(folder: &Path, Upload { name, offset, base64, .. }: &Upload) -> Result<PathBuf> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.is_empty() || name.starts_with('.') || !name.chars().all(allowed) {
        return Err(Error::new(format!("{name:?} is not a plain file name")));
    }
    let (path, bytes) = (folder.join(name), BASE64_STANDARD.decode(base64)?);
    if offset.saturating_add(bytes.len() as u64) > Upload::MAX_FILE_BYTES {
        return Err(Error::new(format!("it is over {} MB", Upload::MAX_FILE_BYTES >> 20)));
    }
    if *offset == 0 {
        files::create_private_dir(folder)?;
        make_room(folder)?;
    }
    let mut file = File::options().append(true).create_new(*offset == 0).open(&path)?;
    if file.metadata()?.len() != *offset {
        return Err(Error::new("a part of it is missing"));
    }
    file.write_all(&bytes)?;
    Ok(path)
}

fn make_room(folder: &Path) -> Result<()> {
    let mut kept = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        kept.push((metadata.modified()?, metadata.len(), entry.path()));
    }
    kept.sort();
    let mut bytes = Upload::MAX_FILE_BYTES;
    for (newer, (_, length, path)) in kept.iter().rev().enumerate() {
        bytes += length;
        if bytes > KEPT_BYTES || newer + 1 >= KEPT_FILES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(name: &str, offset: u64) -> Upload {
        let (session, base64) = (String::new().into(), BASE64_STANDARD.encode("part"));
        Upload { session, name: name.to_owned(), offset, base64 }
    }

    #[test]
    fn an_upload_stays_in_its_folder_and_within_its_bounds() {
        let folder = tempfile::tempdir().unwrap();
        let store = |name, offset| store(folder.path(), &part(name, offset));
        assert!(["../a.png", "/a.png", "..", ""].iter().all(|name| store(name, 0).is_err()));
        let path = store("a.png", 0).and_then(|_| store("a.png", 4)).unwrap();
        assert!([0, 4, 9].iter().all(|offset| store("a.png", *offset).is_err()));
        assert_eq!(fs::read(&path).unwrap(), b"partpart");

        File::options().write(true).open(&path).unwrap().set_len(KEPT_BYTES).unwrap();
        assert!(store("a.png", KEPT_BYTES).unwrap_err().message.contains("over 20 MB"));
        assert!(store("b.png", 0).unwrap().exists() && !path.exists());
    }

    #[test]
    fn only_so_many_uploads_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..KEPT_FILES + 2 {
            assert!(store(folder.path(), &part(&format!("{number}.png"), 0)).unwrap().exists());
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), KEPT_FILES);
    }
}
