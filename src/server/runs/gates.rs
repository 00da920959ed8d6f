//! Checks gates, always on snapshots and never in a folder that an agent can write.

use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::jobs::Work;
use super::members;
use crate::error::Result;
use crate::git::Snapshots;
use crate::model::SnapshotId;
use crate::model::diff::{Change, FileChange, Stat};
use crate::model::text::{counted, headline};
use crate::server::{blocking, review};
use crate::workflow::{Budget, Failure, Gate, MAIN_LANE};

const MAX_FILES_NAMED: usize = 20;

/// Files that decide which tests run, and how.
const TEST_SETUP: &str = ".agentmux package.json Makefile GNUmakefile justfile Taskfile.* Rakefile Cargo.toml \
    pyproject.toml setup.cfg tox.ini noxfile.py pytest.ini conftest.py .rspec go.mod jest.config.* vitest.config.* \
    vite.config.* playwright.config.* .mocharc* karma.conf.* phpunit.xml* pom.xml build.gradle* test*.sh **/.cargo/config* nextest.toml";
const TESTS: &str = "test tests spec __tests__ __snapshots__ test_* *_test.* *_spec.* *.test.* *.spec.* tests.* *.snap";

static MATCHERS: LazyLock<[Gitignore; 2]> = LazyLock::new(|| {
    [TEST_SETUP, TESTS].map(|patterns| {
        let mut builder = GitignoreBuilder::new("");
        patterns.split_whitespace().for_each(|pattern| drop(builder.add_line(None, pattern)));
        builder.build().expect("the patterns are valid")
    })
});

type Checked = Result<String, Failure>;

impl Work {
    pub async fn check(
        &self,
        step: usize,
        before: SnapshotId,
        after: SnapshotId,
        conflicts: Vec<String>,
    ) -> Result<Checked> {
        let snapshots = self.holder()?.workspace()?.snapshots().clone();
        match self.live.plan.step(step).gate.clone() {
            Some(Gate::Commit) => blocking(move || committed(&snapshots, &before, &after)).await,
            Some(Gate::Artifact(path)) => {
                blocking(move || written(&snapshots, [&before, &after], &path)).await
            }
            Some(Gate::Resolved) => blocking(move || resolved(&snapshots, &after, conflicts)).await,
            Some(Gate::Tests) => self.tests(step, after).await,
            Some(Gate::Command(command)) => self.passes(step, after, &command).await,
            Some(Gate::Approval { tests }) => self.findings(step, after, tests).await,
            Some(Gate::Verdict) | None => Ok(Ok(String::new())),
        }
    }

    async fn tests(&self, step: usize, snapshot: SnapshotId) -> Result<Checked> {
        let Some(command) = &self.live.session.launch.commands.test else {
            let advice = "Set `test` in .agentmux/config.toml, and start the run again: the command is fixed when a run starts.";
            return Ok(Err(Failure {
                needs_person: true,
                ..Failure::new("this project has no test command", advice)
            }));
        };
        self.passes(step, snapshot, command).await
    }

    async fn passes(&self, step: usize, snapshot: SnapshotId, command: &str) -> Result<Checked> {
        let (limit, env) = (
            self.live.plan.timeout(step, Budget::TestsTimeoutSecs),
            members::variables(&self.live),
        );
        let checked = review::checks::on_snapshot(
            &self.server,
            &*self.holder()?,
            snapshot,
            command,
            env,
            limit,
        )
        .await?;
        Ok(match checked.failure {
            Some(reason) => Err(Failure::new(reason, checked.output)),
            None => Ok(format!("`{}` passed", headline(command, 80))),
        })
    }

    /// One line about the change, and then what its approver should look at.
    async fn findings(
        &self,
        step: usize,
        snapshot: SnapshotId,
        needs_tests: bool,
    ) -> Result<Checked> {
        let mut lines = Vec::new();
        if needs_tests {
            match self.tests(step, snapshot.clone()).await? {
                Ok(passed) => lines.push(format!("{passed} on this snapshot.")),
                failed => return Ok(failed),
            }
        }
        let (run, own, is_branch) =
            (self.live.session.workspace()?, self.holder()?.workspace()?, self.lane != MAIN_LANE);
        let shown = snapshot.clone();
        let files = blocking(move || {
            // The request is the run's, so that is where its diff is looked for.
            if is_branch {
                run.borrow_snapshots(&own)?;
            }
            run.snapshots().files(&run.base, &shown)
        })
        .await?;
        let Stat { files: count, added, removed } = Stat::of(&files);
        let mut summary = format!("{}, +{added} -{removed}", counted(count, "file"));
        let callouts =
            callouts(&files, self.live.session.launch.commands.test.as_deref().unwrap_or_default());
        summary += if needs_tests { ", tests pass" } else { "" };
        summary += if callouts.is_empty() { "" } else { "; look closely" };
        lines.extend(callouts);
        let named: Vec<&str> =
            files.iter().take(MAX_FILES_NAMED).map(|file| file.path.as_str()).collect();
        lines.extend((count > 0).then(|| {
            format!("Changed: {}{}", named.join(", "), if count > named.len() { ", …" } else { "" })
        }));
        if self.live.plan.final_approval() == Some(step) {
            lines.extend(self.describe_publishing(snapshot).await?);
        }
        Ok(Ok(format!("{summary}\n{}", lines.join("\n"))))
    }
}

/// An agent can make tests pass by changing them, so every such change is named.
fn callouts(files: &[FileChange], test_command: &str) -> Vec<String> {
    let [setup, tests] = &*MATCHERS;
    let words: Vec<&str> = test_command
        .split([' ', ';', '&', '|', '"', '\''])
        .map(|word| word.trim_start_matches("./"))
        .collect();
    let concern = |file: &FileChange| {
        let paths = || [Some(&file.path), file.old_path.as_ref()].into_iter().flatten();
        let is_among = |matcher: &Gitignore| {
            paths().any(|path| matcher.matched_path_or_any_parents(path, false).is_ignore())
        };
        let why = if is_among(setup) || paths().any(|path| words.contains(&path.as_str())) {
            "decides how the tests run"
        } else if is_among(tests) && file.change != Change::Added {
            "an existing test"
        } else {
            file.caution.as_deref()?
        };
        Some(format!("Look closely at {} ({}): {why}.", file.path, file.change))
    };
    let mut lines: Vec<String> = files.iter().filter_map(concern).collect();
    if lines.len() > MAX_FILES_NAMED {
        let more = lines.split_off(MAX_FILES_NAMED).len();
        lines.push(format!("And {more} more like these."));
    }
    lines
}

fn committed(snapshots: &Snapshots, before: &SnapshotId, after: &SnapshotId) -> Result<Checked> {
    let failure = || Failure::new("the step has made no commit that changes anything", "");
    Ok(snapshots.has_new_commit(before, after)?.then(|| "committed".to_owned()).ok_or_else(failure))
}

fn written(
    snapshots: &Snapshots,
    [before, after]: [&SnapshotId; 2],
    path: &str,
) -> Result<Checked> {
    let flaw = match snapshots.file(after, path)? {
        None => "is missing, ignored by git, or not a regular file",
        Some(contents) if contents.trim_ascii().is_empty() => "is empty",
        contents if contents == snapshots.file(before, path)? => "is as it was before this step",
        Some(_) => return Ok(Ok(format!("wrote {path}"))),
    };
    Ok(Err(Failure::new(format!("{path} {flaw}"), "")))
}

fn resolved(
    snapshots: &Snapshots,
    snapshot: &SnapshotId,
    conflicts: Vec<String>,
) -> Result<Checked> {
    let mut left = Vec::new();
    for path in conflicts {
        let contents = snapshots.file(snapshot, &path)?.unwrap_or_default();
        let is_marker =
            |line: &[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
        left.extend(contents.split(|byte| *byte == b'\n').any(is_marker).then_some(path));
    }
    if left.is_empty() {
        return Ok(Ok("resolved".to_owned()));
    }
    Ok(Err(Failure::new(format!("conflict markers are left in {}", left.join(", ")), "")))
}
