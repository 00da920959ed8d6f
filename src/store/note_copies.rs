//! A copy of the approved notes, a file for each repository, from which a lost database is rebuilt.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, Transaction};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::model::memory::MemoryNote;
use crate::model::text::hex;
use crate::os::files;

const ENDING: &str = "jsonl";

/// Commits a change to the notes of these repositories, unless their copies cannot be written.
pub fn commit(
    change: Transaction,
    repositories: impl IntoIterator<Item = String>,
    folder: &Path,
) -> Result<()> {
    files::create_private_dir(folder)?;
    for repository in repositories {
        let name = hex(&Sha256::digest(&repository)[..8]);
        let file = folder.join(name).with_extension(ENDING);
        let query = "SELECT group_concat(record || char(10), '') FROM notes WHERE repository = ?";
        match change.query_row(query, [repository], |row| row.get::<_, Option<String>>(0))? {
            Some(lines) => files::replace(&file, lines.as_bytes())?,
            None => files::remove_tree(&file)?,
        }
    }
    Ok(change.commit()?)
}

/// Fills a database that has never had a note. A line that is damaged costs only itself.
pub fn restore(connection: &Connection, folder: &Path) -> Result<()> {
    if connection.prepare("SELECT 1 FROM sqlite_sequence WHERE name = 'notes'")?.exists([])? {
        return Ok(());
    }
    let transaction = connection.unchecked_transaction()?;
    let copies = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for copy in copies.filter(|path| path.extension() == Some(ENDING.as_ref())) {
        for line in fs::read(copy)?.split(|byte| *byte == b'\n') {
            if let Ok(note) = serde_json::from_slice::<MemoryNote>(line) {
                super::memory::insert(&transaction, &note)?;
            }
        }
    }
    Ok(transaction.commit()?)
}
