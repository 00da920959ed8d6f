//! Keeps files that the user's git must filter out of commits that are made without filters.
//!
//! A filter such as git-crypt holds a key, so it cannot run in a sandbox. Committing the agent's
//! file as it is would put in clear text what the repository promises to encrypt.

use git2::Repository;

use super::Workspace;
use super::changes::{as_text, name_some};
use super::command::terminated;
use super::diff::changed_files;
use crate::error::{Error, Result};
use crate::model::{Environment, SnapshotId};

impl Workspace {
    pub(super) fn check_unfiltered(
        &self,
        repository: &Repository,
        snapshot: &SnapshotId,
        env: &Environment,
    ) -> Result<()> {
        let settings = self.source.settings(env)?;
        let required: Vec<&[u8]> = settings
            .names()
            .filter(|name| settings.is_on(name))
            .filter_map(|name| name.strip_prefix("filter.")?.strip_suffix(".required"))
            .filter(|filter| *filter != "lfs")
            .map(str::as_bytes)
            .collect();
        if required.is_empty() {
            return Ok(());
        }
        let changed = changed_files(repository, &self.base, snapshot)?;
        let written = changed.iter().filter(|file| file.new.is_some()).map(|file| &file.path);
        // A sparse checkout may have to download a `.gitattributes` for this.
        let query = self.source.git(env)?.args(["check-attr", "-z", "--stdin", "filter"]);
        let answer = query.input(terminated(written)).bytes()?;
        let fields: Vec<&[u8]> = answer.split(|&byte| byte == 0).collect();
        let filtered: Vec<String> = (fields.as_chunks().0.iter())
            .filter(|[_, _, filter]| required.contains(filter))
            .map(|[path, ..]| as_text(path))
            .collect();
        if filtered.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("your repository requires a filter for {}, and agentmux runs none", name_some(&filtered)))
            .hint("take the changes into your checkout, and commit them there: agentmux diff NAME | git apply"))
    }
}
