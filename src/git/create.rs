//! Makes a workspace: a clone that borrows every object, so its only real cost is the checkout.
//!
//! This is the one place where unconfined git works in a workspace. No agent has had it yet.

use std::fs;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

use super::changes::{as_path, entry_at};
use super::command::{Git, records};
use super::scratch::Scratch;
use super::snapshots::{
    FALLBACK_EMAIL, FALLBACK_NAME, allow_missing, borrow_objects, commit_snapshot, find_commit,
    id_of, init_repository, parse_oid, tree_of,
};
use super::source::Settings;
use super::workspace::Part;
use super::{Checkpoint, Snapshots, Source, Start, Workspace, lfs};
use crate::error::{Context, Result};
use crate::model::{Environment, SandboxKind, SessionName};
use crate::os::process::find_program;
use crate::os::{self, Paths, SessionPaths, files};

const MAX_CHECKOUT_WORKERS: usize = 16;

#[derive(Clone, Debug)]
pub struct NewWorkspace {
    pub source: Source,
    pub start: Start,
    pub name: SessionName,
    /// Whether to bring the checkout's uncommitted changes.
    pub carry: bool,
    pub sandbox: SandboxKind,
    /// The agentmux executable, through which git is confined.
    pub executable: PathBuf,
}

impl Workspace {
    /// Makes a workspace, or leaves nothing behind.
    pub fn create(
        new: NewWorkspace,
        paths: &Paths,
        session: &SessionPaths,
        env: &Environment,
    ) -> Result<Self> {
        let carry = new.carry;
        Self::create_then(new, paths, session, env, |workspace| {
            if carry { workspace.carry(env) } else { Ok(()) }
        })
    }

    pub(super) fn create_then(
        new: NewWorkspace,
        paths: &Paths,
        session: &SessionPaths,
        env: &Environment,
        finish: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let NewWorkspace { source, start, name, sandbox, executable, .. } = new;
        let token = os::random_hex(8)?;
        let top =
            Part { path: PathBuf::new(), source: source.clone(), start: start.commit.clone() };
        let mut workspace = Self {
            path: session.work().join(source.name()),
            source,
            branch: name.branch(),
            target: start.target,
            base: start.commit.clone(),
            borrowed: Vec::new(),
            first: Checkpoint {
                snapshot: start.commit.clone(),
                base: start.commit.clone(),
                upstream: start.commit.clone(),
            },
            upstream: start.commit,
            carried: None,
            parts: vec![top],
            snapshots: Snapshots {
                path: paths.repositories().join(format!("{token}.git")),
                search_path: env.get("PATH").cloned().unwrap_or_default(),
            },
            token,
            scratch: session.scratch(),
            confiner: (sandbox != SandboxKind::None).then_some(executable),
            uses_lfs: false,
        };
        files::create_private_dir(&session.work())?;
        // This fails if the folder is in use, and must do so before anything would be discarded.
        fs::create_dir(&workspace.path)
            .with_context(|| format!("cannot create {}", workspace.path.display()))?;
        if let Err(cause) = workspace.fill(env).and_then(|()| finish(&mut workspace)) {
            if let Err(error) = workspace.discard(env) {
                tracing::warn!(%error, "cannot remove a half-made workspace");
            }
            return Err(cause.during("cannot make the workspace"));
        }
        Ok(workspace)
    }

    fn fill(&mut self, env: &Environment) -> Result<()> {
        files::create_private_dir(&self.scratch)?;
        self.snapshots.create(parse_oid(&self.base.0)?.object_format())?;
        let settings = self.source.settings(env)?;
        self.uses_lfs = settings.get("filter.lfs.clean").is_some()
            && find_program("git-lfs", env.get("PATH")).is_some();
        self.borrowed = vec![self.snapshots.objects(), lfs::store(&self.snapshots.path)];
        self.add_part(0, &settings, env)?;
        let mut number = 1;
        while let Some(submodule) = self.parts.get(number) {
            self.add_part(number, &submodule.source.settings(env)?, env)?;
            number += 1;
        }
        let repository = self.snapshots.open()?;
        let start = find_commit(&repository, &self.base)?;
        self.first.snapshot = id_of(commit_snapshot(&repository, start.tree_id(), start.id())?);
        self.copy_included(env)
    }

    /// Clones one repository, and queues its submodules.
    fn add_part(&mut self, number: usize, settings: &Settings, env: &Environment) -> Result<()> {
        self.note_origin()?;
        let part = self.parts[number].clone();
        let (source, commit) = (&part.source, parse_oid(&part.start.0)?);
        let lenders: Vec<_> = self.parts.iter().map(|part| part.source.objects()).collect();
        borrow_objects(&self.snapshots.path, &lenders)?;
        self.copy_history_limits()?;
        self.borrowed.extend([source.objects(), lfs::store(&source.git_dir)]);
        // A source that borrows objects itself lends those too.
        let counts = source.objects().join("info/alternates").exists().then(|| {
            source.query(env).args(["-c", "core.quotePath=false", "count-objects", "-v"]).text()
        });
        let counts = counts.transpose()?.unwrap_or_default();
        let further = counts.lines().filter_map(|line| line.strip_prefix("alternate: "));
        self.borrowed.extend(further.map(PathBuf::from));
        source.complete(commit, settings, env)?;

        let folder = self.path.join(&part.path);
        let git_dir = self.lay_out(number, commit, settings, env)?;
        std::thread::scope(|scope| {
            let refs = scope.spawn(|| {
                source.pin(&self.token, commit, env)?;
                self.copy_tags(source, commit, &git_dir, env)
            });
            let checked_out = self.check_out(source, &folder);
            refs.join().expect("copying refs does not panic").and(checked_out)
        })?;
        Scratch::new(self, number).create(&git_dir)?;
        self.parts.extend(self.find_submodules(&part, env)?);
        Ok(())
    }

    /// Writes a part's `.git`, and returns where that is.
    fn lay_out(
        &self,
        number: usize,
        commit: Oid,
        settings: &Settings,
        env: &Environment,
    ) -> Result<PathBuf> {
        let Part { path, source, .. } = &self.parts[number];
        let folder = self.path.join(path);
        let git_dir = folder.join(".git");
        let mut config = init_repository(&folder, commit.object_format(), false)?.config()?;
        let identity = [("name", FALLBACK_NAME), ("email", FALLBACK_EMAIL)];
        for (key, fallback) in identity {
            let key = format!("user.{key}");
            config.set_str(&key, settings.get(&key).unwrap_or(fallback))?;
        }
        for key in ["core.autocrlf", "core.eol"] {
            settings.get(key).map(|value| config.set_str(key, value)).transpose()?;
        }
        // Repacking would gain nothing here, and fails where a partial source lacks old files.
        config.set_i32("gc.auto", 0)?;
        if self.uses_lfs {
            lfs::SETTINGS.iter().try_for_each(|(key, value)| config.set_str(key, value))?;
        }
        borrow_objects(&git_dir, &[source.objects(), self.snapshots.objects()])?;
        allow_missing(fs::copy(source.git_dir.join("shallow"), git_dir.join("shallow")))?;
        fs::create_dir_all(git_dir.join("info"))?;
        fs::write(git_dir.join("info/exclude"), personal_excludes(source, settings, env))?;

        let repository = Repository::open(&folder)?;
        if number > 0 {
            repository.set_head_detached(commit)?;
            return Ok(git_dir);
        }
        let own = format!("refs/heads/{}", self.branch);
        repository.reference(&own, commit, true, "start")?;
        repository.set_head(&own)?;
        // With this, `git diff main` works. A target named `agentmux` has no room beside our branch.
        if let Some(target) = self.target.as_ref().filter(|target| *target != "agentmux") {
            repository.reference(&format!("refs/heads/{target}"), commit, true, "start")?;
        }
        Ok(git_dir)
    }

    fn check_out(&self, source: &Source, folder: &Path) -> Result<()> {
        // Given the source's own store, git-lfs reads from it instead of making hard links to it.
        let storage = format!("lfs.storage={}", source.git_dir.join("lfs").display());
        // With only one for each processor, the last is left to finish alone.
        let workers = std::thread::available_parallelism().map_or(2, |count| 2 * count.get());
        Git::host(folder, &self.snapshots.sealed_env())
            .args([
                "-c",
                &format!("checkout.workers={}", workers.min(MAX_CHECKOUT_WORKERS)),
                "-c",
                &storage,
            ])
            .args(["read-tree", "--reset", "-u", "HEAD"])
            .run()
    }

    /// Brings the tags in a commit's history, from which many builds take their version.
    fn copy_tags(
        &self,
        source: &Source,
        commit: Oid,
        git_dir: &Path,
        env: &Environment,
    ) -> Result<()> {
        let list = source.query(env).args(["for-each-ref", "--format=%(objectname) %(refname)"]);
        let tags = list.arg(format!("--merged={commit}")).arg("refs/tags/").text()?;
        if tags.is_empty() {
            return Ok(());
        }
        // An annotated tag is an object that the pin does not keep.
        let objects =
            tags.lines().filter_map(|line| Some(format!("{}\n", line.split_once(' ')?.0)));
        let pack = self.snapshots.git().args(["pack-objects", "--window=0", "objects/pack/pack"]);
        pack.input(objects.collect::<String>()).run()?;
        files::replace(&git_dir.join("packed-refs"), (tags + "\n").as_bytes())
    }

    /// The submodules of a part that the user has checked out and that have the commit it wants.
    fn find_submodules(&self, part: &Part, env: &Environment) -> Result<Vec<Part>> {
        let repository = self.snapshots.open()?;
        let tree = tree_of(&repository, &part.start)?;
        let Some(list) = entry_at(&repository, tree, Path::new(".gitmodules"))? else {
            return Ok(Vec::new());
        };
        let query = ["config", "-z", "--blob", &list.id.to_string(), "--get-regexp", r"\.path$"];
        let listed = self.snapshots.git().args(query).answer()?.unwrap_or_default();
        let mut found: Vec<Part> = Vec::new();
        for record in records(&listed) {
            let Some(path) = record.splitn(2, |&byte| byte == b'\n').nth(1).map(as_path) else {
                continue;
            };
            let entry = entry_at(&repository, tree, path)?.filter(|entry| entry.is_submodule());
            let (checkout, path) = (part.source.root.join(path), part.path.join(path));
            let is_new = found.iter().all(|other| other.path != path);
            let Some(entry) = entry.filter(|_| is_new && checkout.join(".git").exists()) else {
                continue;
            };
            let source = Source::discover(&checkout, env)?;
            if source.commit(&entry.id.to_string(), env)?.is_some() {
                found.push(Part { path, source, start: id_of(entry.id) });
            }
        }
        Ok(found)
    }
}

/// What the user ignores without saying so in a `.gitignore`.
fn personal_excludes(source: &Source, settings: &Settings, env: &Environment) -> Vec<u8> {
    let folder = |name: &str| env.get(name).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let config = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")));
    let usual = config.map(|config| config.join("git/ignore"));
    let global = settings.path("core.excludesfile", source, env).or(usual).unwrap_or_default();
    // Git, too, carries on without a list that it cannot read.
    let lists = [global, source.git_dir.join("info/exclude")].map(fs::read);
    lists.map(Result::unwrap_or_default).join(&b'\n')
}
