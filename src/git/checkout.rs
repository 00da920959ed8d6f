//! The last step of a landing, and the only one that changes the user's branch or files.
//!
//! Everything that could stop it is checked first. The step itself is a process that outlives the
//! server and holds a lock, so a repeat waits for it and then finds the work done.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use git2::Repository;

use super::changes::{self, Changed, Entry, as_path, as_text, entry_at, name_some};
use super::command::{Git, records, terminated};
use super::history::is_ancestor;
use super::obstacles::{has_file, obstacles};
use super::snapshots::{allow_missing, parse_oid, tree_of};
use super::{Landing, Source};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SnapshotId};

/// Room for a landing's refs, logs, trees and new folders.
const SPARE_BYTES: u64 = 256 << 10;

/// Fast-forwards to `$1`, first replacing the local files that the file `$2` lists. The other
/// arguments are git's options. A true merge would overwrite ignored files whatever it is told.
const FAST_FORWARD: &str = r#"
set -e
commit=$1 superseded=$2
shift 2
if [ -s "$superseded" ]; then
    git "$@" --literal-pathspecs restore --source="$commit" --staged --worktree \
        --pathspec-from-file="$superseded" --pathspec-file-nul
fi
git "$@" merge --quiet --ff-only --no-overwrite-ignore --no-autostash --no-verify-signatures "$commit"
"#;

impl Landing {
    /// Moves the branch, and its checkout if it has one. Safe to repeat.
    pub fn finish(&self, env: &Environment) -> Result<()> {
        let lock = crate::os::files::lock(&self.snapshots.path.join("landing.lock"))?;
        let repository = self.snapshots.open()?;
        let tip = self.source.tip(&self.branch, env)?;
        if let Some(tip) = &tip
            && is_ancestor(&repository, parse_oid(&self.commit.0)?, parse_oid(&tip.0)?)?
        {
            return Ok(());
        } else if tip.as_ref() != Some(&self.previous) {
            return Err(Error::new(format!(
                "{} moved while the landing was prepared",
                self.branch
            ))
            .hint("nothing was changed, so land again"));
        }
        let step = match self.checkout(env)? {
            Some(checkout) => self.fast_forward(&repository, &checkout, env)?,
            None => self
                .source
                .git(env)?
                .args([
                    "update-ref",
                    "-m",
                    "agentmux: land",
                    &format!("refs/heads/{}", self.branch),
                ])
                .args([&self.commit.0, &self.previous.0]),
        };
        let deliver = |source, commit: &SnapshotId, known: &SnapshotId| {
            self.snapshots.deliver(source, parse_oid(&commit.0)?, parse_oid(&known.0)?, env)
        };
        deliver(&self.source, &self.commit, &self.previous)?;
        for moved in &self.submodules {
            deliver(&moved.source, &moved.commit, &moved.start)?;
            let branch = format!("refs/heads/{}", moved.branch);
            moved.source.git(env)?.args(["update-ref", &branch, &moved.commit.0]).run()?;
        }
        // As its input, the lock stays held for as long as the step runs.
        step.stdin(lock).run().with_context(|| format!("cannot update {}", self.branch))
    }

    /// The worktree that has the branch checked out, if one has.
    fn checkout(&self, env: &Environment) -> Result<Option<Source>> {
        let name = format!("refs/heads/{}", self.branch);
        let linked = fs::read_dir(self.source.git_dir.join("worktrees")).into_iter().flatten();
        let git_dirs =
            linked.flatten().map(|entry| entry.path()).chain([self.source.git_dir.clone()]);
        let mut rebases = git_dirs.flat_map(|git_dir| {
            ["rebase-merge", "rebase-apply"].map(|state| git_dir.join(state).join("head-name"))
        });
        if rebases.any(|file| fs::read_to_string(file).is_ok_and(|branch| branch.trim() == name)) {
            return Err(Error::new(format!("{} is being rebased", self.branch))
                .hint("finish that with git rebase --continue or --abort, then land again"));
        }
        let here =
            self.source.query(env).args(["symbolic-ref", "--quiet", "HEAD"]).text_answer()?;
        if here.as_ref() == Some(&name) {
            return Ok(Some(self.source.clone()));
        }
        let query = ["for-each-ref", "--count=1", "--format=%(worktreepath)", &name];
        let root = PathBuf::from(self.source.query(env).args(query).text()?);
        Ok(root.is_dir().then(|| Source { root, ..self.source.clone() }))
    }

    /// The command that updates a checkout, unless a file of the user's is in the way.
    fn fast_forward(
        &self,
        repository: &Repository,
        checkout: &Source,
        env: &Environment,
    ) -> Result<Git> {
        let (from, to) = (tree_of(repository, &self.previous)?, tree_of(repository, &self.commit)?);
        let changed = changes::between(repository, Some(from), to)?;
        let superseded = self.superseded(repository, checkout, &changed, env)?;
        check_room(repository, checkout, &changed)?;
        let list = self.snapshots.path.join("superseded");
        fs::write(&list, terminated(superseded))?;
        let own_options = format!("branch.{}.mergeOptions=", self.branch);
        let settings = ["submodule.recurse=false", "maintenance.auto=false", &own_options];
        Ok(Git::program("/bin/sh", &checkout.root, env)
            .args(["-c", FAST_FORWARD, "git", &self.commit.0])
            .arg(list)
            .without_hooks(&checkout.root, env)?
            .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
            .env("GIT_REFLOG_ACTION", "agentmux: land"))
    }

    /// The user's files that may be replaced, since they were carried or equal what lands. Fails
    /// if any other would be.
    fn superseded<'a>(
        &self,
        repository: &Repository,
        checkout: &Source,
        changed: &'a [Changed],
        env: &Environment,
    ) -> Result<Vec<&'a [u8]>> {
        let carried =
            self.carried.as_ref().map(|carried| tree_of(repository, carried)).transpose()?;
        let status = checkout
            .status(env)
            .args(["--untracked-files=no", "--ignore-submodules=all"])
            .bytes()?;
        // Each file's status in the index and on disk.
        let edited: HashMap<_, _> = records(&status)
            .filter_map(|line| Some((line.get(3..)?, [line[0], line[1]])))
            .collect();
        refuse_unfinished_merge(checkout, edited.values(), env)?;
        let mut in_the_way = obstacles(&checkout.root, changed);
        let mut local = Vec::new();
        for file in changed {
            let is_edited = edited.contains_key(&file.path[..]);
            let is_there = (is_edited || file.old.is_none()) && has_file(&checkout.root, file);
            if is_edited || is_there {
                local.push((file, is_there));
            }
        }
        let present = local.iter().filter(|(_, is_there)| *is_there).map(|(file, _)| &file.path);
        let contents = self.hash_files(checkout, terminated(present), env)?;
        let mut superseded = Vec::new();
        for (file, is_there) in local {
            let now = contents.get(&file.path).copied();
            let was_carried = match carried {
                Some(tree) => {
                    entry_at(repository, tree, as_path(&file.path))? == now && now != file.old
                }
                None => false,
            };
            let [is_staged, is_unstaged] = edited
                .get(&file.path[..])
                .map_or([false; 2], |status| status.map(|letter| letter != b' '));
            // With both, the index holds a version that was never carried.
            if is_staged && is_unstaged || !was_carried && (now != file.new || is_staged) {
                in_the_way.insert(as_text(&file.path));
            } else if is_there || file.new.is_some() {
                superseded.push(&file.path[..]);
            }
        }
        if !in_the_way.is_empty() {
            let files = name_some(&Vec::from_iter(in_the_way));
            return Err(Error::new(format!(
                "landing would overwrite your own {files} in {}",
                checkout.root.display()
            ))
            .hint("nothing was changed: commit, stash or move what is named, then land again"));
        }
        Ok(superseded)
    }

    /// What git would store for some files of a checkout.
    fn hash_files(
        &self,
        checkout: &Source,
        paths: Vec<u8>,
        env: &Environment,
    ) -> Result<HashMap<Vec<u8>, Entry>> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let index = self.snapshots.path.join("landing-index");
        allow_missing(fs::remove_file(&index))?;
        let apart =
            |git: Git| git.env("GIT_INDEX_FILE", &index).args(["-c", "core.splitIndex=false"]);
        let stage = ["update-index", "--add", "--info-only", "-z", "--stdin"];
        apart(checkout.git(env)?).args(stage).input(paths).run()?;
        let listed = apart(checkout.query(env)).args(["ls-files", "--stage", "-z"]).bytes()?;
        records(&listed)
            .map(|record| parse_staged(record).context("cannot read git's list of files"))
            .collect()
    }
}

/// Git would refuse too, but only after the superseded files had been replaced.
fn refuse_unfinished_merge<'a>(
    checkout: &Source,
    mut statuses: impl Iterator<Item = &'a [u8; 2]>,
    env: &Environment,
) -> Result<()> {
    let is_unmerged = |status: &[u8; 2]| status.contains(&b'U') || [b"AA", b"DD"].contains(&status);
    if statuses.any(is_unmerged)
        || checkout.commit("MERGE_HEAD", env)?.is_some()
        || checkout.commit("CHERRY_PICK_HEAD", env)?.is_some()
    {
        return Err(Error::new(format!("a merge is unfinished in {}", checkout.root.display()))
            .hint("nothing was changed: commit or abort it, then land again"));
    }
    Ok(())
}

/// Git would fill the disk, and then leave the user's files half written.
fn check_room(repository: &Repository, checkout: &Source, changed: &[Changed]) -> Result<()> {
    let (objects, disk) = (repository.odb()?, nix::sys::statvfs::statvfs(&checkout.root)?);
    let block = (disk.fragment_size() as usize).max(1);
    let mut needed = fs::metadata(checkout.git_dir.join("index")).map_or(0, |file| file.len());
    for entry in changed.iter().filter_map(|file| file.new).filter(Entry::is_file) {
        // Half is for its copy among the repository's objects, which is compressed.
        needed += 2 * objects.read_header(entry.id)?.0.next_multiple_of(block) as u64;
    }
    let free = disk.blocks_available() as u128 * block as u128;
    // Some file systems report no size at all.
    if disk.blocks() > 0 && free < u128::from(needed + SPARE_BYTES) {
        let (root, needed) = (checkout.root.display(), (needed + SPARE_BYTES) >> 10);
        return Err(Error::new(format!(
            "the disk of {root} is too full: landing needs {needed} KiB"
        ))
        .hint("nothing was changed: make room, then land again"));
    }
    Ok(())
}

/// Reads `MODE ID STAGE<tab>PATH`.
fn parse_staged(record: &[u8]) -> Option<(Vec<u8>, Entry)> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let mut fields = str::from_utf8(&record[..tab]).ok()?.split(' ');
    let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
    let id = parse_oid(fields.next()?).ok()?;
    Some((record[tab + 1..].to_vec(), Entry { id, mode }))
}
