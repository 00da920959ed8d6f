//! The confined git that reads and writes one repository of a workspace.
//!
//! It uses a git folder of ours, so the agent's configuration, hooks and index play no part, and
//! its index is kept between runs, so only files that changed are read. It has no network, and
//! sees only the workspace and the objects that the workspace borrows.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::Workspace;
use super::command::Git;
use super::snapshots::{allow_missing, init_repository, parse_oid};
use crate::error::{Context, Result};
use crate::os::files;
use crate::os::process::find_program;
use crate::sandbox::{self, Policy};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const SHELL: &str = "/bin/sh";

/// Added to the configuration that the workspace began with. Git's untracked cache stays off: it
/// can miss a file that is created between one command and the next.
const SETTINGS: &str = "\
[core]
hooksPath = /dev/null
safecrlf = false
fsync = none
looseCompression = 1
[status]
showUntrackedFiles = all
[index]
skipHash = true
[pack]
window = 0
useBitmaps = false
";

/// Runs git on the agent's own `.git`. That may run the agent's code, though never a hook.
const AGENTS_GIT: &str = "agents_git() (
    unset GIT_DIR GIT_WORK_TREE
    exec git --git-dir=.git --work-tree=. -c core.hooksPath=/dev/null -c core.fsmonitor= \"$@\"
)";

/// What a script may change. One that may run the agent's code never gets our git folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writes {
    Nothing,
    Scratch,
    ScratchAndWorkspace,
    Workspace,
}

pub(super) struct Scratch<'a> {
    pub workspace: &'a Workspace,
    /// Which of the workspace's parts this is for.
    pub number: usize,
    pub git_dir: PathBuf,
}

impl<'a> Scratch<'a> {
    pub fn new(workspace: &'a Workspace, number: usize) -> Self {
        Self { workspace, number, git_dir: workspace.scratch.join(format!("{number}.git")) }
    }

    /// The part's folder, from the top of the workspace.
    pub fn folder(&self) -> &'a Path {
        &self.workspace.parts[self.number].path
    }

    /// Starts from the `.git` of a part that has just been checked out.
    pub fn create(&self, fresh: &Path) -> Result<()> {
        let start = &self.workspace.parts[self.number].start;
        init_repository(&self.git_dir, parse_oid(&start.0)?.object_format(), true)?;
        let config = fs::read_to_string(fresh.join("config"))?;
        fs::write(self.git_dir.join("config"), config + SETTINGS)?;
        fs::write(self.git_dir.join("HEAD"), format!("{start}\n"))?;
        fs::create_dir_all(self.git_dir.join("info"))?;
        for name in ["info/exclude", "shallow"] {
            allow_missing(fs::copy(fresh.join(name), self.git_dir.join(name)))?;
        }
        copy_index(&fresh.join("index"), &self.git_dir.join("index"))?;
        self.empty()
    }

    /// Drops the objects made here, once the snapshot repository has them.
    pub fn empty(&self) -> Result<()> {
        for name in ["objects", "lfs"] {
            files::remove_tree(&self.git_dir.join(name))?;
        }
        let source = &self.workspace.parts[self.number].source;
        let lenders = [source.objects(), self.workspace.snapshots.objects()];
        let list: String = lenders.iter().map(|folder| format!("{}\n", folder.display())).collect();
        self.write("objects/info/alternates", list.as_bytes())
    }

    /// Writes a file that scripts find in `$GIT_DIR`.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        files::write_untrusted(&self.git_dir, Path::new(name), contents)
    }

    /// A shell script that runs in the part's folder. Further arguments are its `$1` and so on.
    pub fn script(&self, writes: Writes, script: &str) -> Result<Git> {
        // The workspace's lock is held, so this can only have been left by a git that was killed.
        allow_missing(fs::remove_file(self.git_dir.join("index.lock")))?;
        let workspace = self.workspace;
        let mut command = self.shell(writes)?;
        command.env_clear().envs(workspace.snapshots.sealed_env()).current_dir(&workspace.path);
        let prelude = format!("set -e\n{AGENTS_GIT}\ncd \"$GIT_WORK_TREE\"");
        Ok(Git::new(command)
            .args(["-c", &format!("{prelude}\n{script}"), "git"])
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", workspace.path.join(self.folder()))
            .env("TMPDIR", &self.git_dir)
            .time_limit(TIME_LIMIT))
    }

    fn shell(&self, writes: Writes) -> Result<Command> {
        let workspace = self.workspace;
        let Some(confiner) = &workspace.confiner else {
            let mut command = Command::new(SHELL);
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            return Ok(command);
        };
        let (mut read, mut write) = (workspace.borrowed.clone(), Vec::new());
        if matches!(writes, Writes::Scratch | Writes::ScratchAndWorkspace) {
            write.push(self.git_dir.clone());
        }
        let only_reads = matches!(writes, Writes::Nothing | Writes::Scratch);
        if only_reads { &mut read } else { &mut write }.push(workspace.path.clone());
        let names = if workspace.uses_lfs { &["git", "git-lfs"][..] } else { &["git"] };
        let find = |name: &&str| {
            find_program(name, Some(&workspace.snapshots.search_path)).with_context(|| {
                format!("{name} is no longer on the PATH that this session began with")
            })
        };
        let programs = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        Ok(sandbox::command(&Policy::one_shot(confiner, read, write, &programs)?, SHELL))
    }
}

/// Copies an index with its time, by which git knows the entries that it must not yet trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let copy = || -> std::io::Result<()> {
        let written = fs::metadata(from)?.modified()?;
        fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(written)
    };
    allow_missing(copy()).with_context(|| format!("cannot copy {}", from.display()))
}
