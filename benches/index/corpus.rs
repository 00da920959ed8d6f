//! The source that `fetch.sh` gathered, and repositories made of it.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::support::World;

/// Each language's folder, the endings of its files, and its name in ctags.
pub const LANGUAGES: [(&str, &[&str], &str); 7] = [
    ("rust", &["rs"], "Rust"),
    ("python", &["py"], "Python"),
    ("javascript", &["js"], "JavaScript"),
    ("typescript", &["ts"], "TypeScript"),
    ("go", &["go"], "Go"),
    ("java", &["java"], "Java"),
    ("c", &["c", "h"], "C"),
];

pub struct File {
    /// Starts with its language's folder.
    pub path: PathBuf,
    pub lines: usize,
}

pub struct Corpus {
    pub folder: PathBuf,
    pub files: Vec<File>,
}

impl Corpus {
    pub fn in_folder(folder: &Path) -> Self {
        let (folder, mut files) = (folder.canonicalize().unwrap(), Vec::new());
        for (language, endings, _) in LANGUAGES {
            for entry in walkdir::WalkDir::new(folder.join(language)).sort_by_file_name() {
                let path = entry.unwrap().into_path();
                if path.is_file()
                    && endings
                        .iter()
                        .any(|ending| path.extension().is_some_and(|own| own == *ending))
                {
                    let lines = memchr::memchr_iter(b'\n', &fs::read(&path).unwrap()).count();
                    files
                        .push(File { path: path.strip_prefix(&folder).unwrap().to_owned(), lines });
                }
            }
        }
        Self { folder, files }
    }

    /// Files from all over the corpus, whatever their size, that come to at least so many lines.
    pub fn sample(&self, lines: usize) -> Vec<&File> {
        let mut files: Vec<&File> = self.files.iter().collect();
        files.sort_by_cached_key(|file| {
            Sha256::digest(file.path.as_os_str().as_encoded_bytes()).to_vec()
        });
        let mut taken = 0;
        files.retain(|file| {
            let is_needed = taken < lines;
            taken += file.lines;
            is_needed
        });
        files.sort_by_key(|file| &file.path);
        files
    }

    pub fn lend_programs(&self, world: &mut World) {
        world.set("PATH", format!("{}:{}", self.folder.join("bin").display(), world.env["PATH"]));
    }

    /// A user who has these files in a packed repository, and the corpus's programs on PATH.
    pub fn world(&self, files: &[&File]) -> World {
        let mut world = World::new();
        self.lend_programs(&mut world);
        for File { path, .. } in files {
            fs::create_dir_all(world.repo.join(path).parent().unwrap()).unwrap();
            fs::copy(self.folder.join(path), world.repo.join(path)).unwrap();
        }
        world.git(&["add", "."]);
        world.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message", "Add the corpus"]);
        world.git(&["repack", "-adq"]);
        world
    }
}
