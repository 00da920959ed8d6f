//! Loads a workflow together with the profiles of its agents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::{COMMAND_PROFILE, Profile, Profiles};
use crate::config::Source;
use crate::error::Result;
use crate::git;
use crate::model::Environment;
use crate::os::Paths;
use crate::protocol::workflow::WorkflowInfo;
use crate::workflow::{self, Agent, Library, Workflow};

/// The workflows in reach of a folder, which need not be in a repository.
pub struct Workflows<'a> {
    paths: &'a Paths,
    cwd: &'a Path,
    env: &'a Environment,
    pub checkout: Option<PathBuf>,
}

impl<'a> Workflows<'a> {
    pub fn new(paths: &'a Paths, cwd: &'a Path, env: &'a Environment) -> Self {
        Self::within(
            paths,
            cwd,
            env,
            git::Source::discover(cwd, env).ok().map(|source| source.root),
        )
    }

    /// For a caller that has asked git for the checkout already.
    pub fn within(
        paths: &'a Paths,
        cwd: &'a Path,
        env: &'a Environment,
        checkout: Option<PathBuf>,
    ) -> Self {
        Self { paths, cwd, env, checkout }
    }

    fn library(&self) -> Library {
        Library::new(self.paths, self.checkout.as_deref())
    }

    fn profiles(&self) -> Profiles {
        Profiles::new(self.paths, self.checkout.as_deref())
    }

    /// A workflow that is about to run, with a profile for each of its agents.
    pub fn load(&self, name_or_path: &str) -> Result<(Workflow, BTreeMap<String, Profile>)> {
        let source = self.library().find(name_or_path, self.cwd)?;
        let workflow = self.read(&source)?;
        let resolve = |(name, agent): (&String, &Agent)| {
            Ok((name.clone(), self.resolve(&source, name, agent)?))
        };
        let profiles = workflow.agents.iter().map(resolve).collect::<Result<_>>()?;
        Ok((workflow, profiles))
    }

    /// Needs no harness to be installed, so that it can run in CI.
    pub fn check(&self, name_or_path: &str) -> Result<Workflow> {
        self.read(&self.library().find(name_or_path, self.cwd)?)
    }

    pub fn list(&self) -> Vec<WorkflowInfo> {
        let describe = |name: String| {
            let source = self.library().find(&name, self.cwd);
            let origin = source.as_ref().map(|source| source.origin.clone()).unwrap_or_default();
            match source.and_then(|source| self.read(&source)) {
                Ok(workflow) => {
                    WorkflowInfo { name, description: workflow.description, origin, error: None }
                }
                Err(error) => {
                    WorkflowInfo { name, description: String::new(), origin, error: Some(error) }
                }
            }
        };
        self.library().names().into_iter().map(describe).collect()
    }

    fn read(&self, source: &Source) -> Result<Workflow> {
        let profiles = self.profiles();
        workflow::parse(source, &mut |name, agent| {
            let Agent::Harness { base, keys } = agent else { return Ok(()) };
            base.as_deref().map(|base| profiles.sources(base)).transpose()?;
            if keys.contains_key("skills") && profiles.default_for(self.env).is_ok() {
                self.resolve(source, name, agent)?;
            }
            Ok(())
        })
    }

    fn resolve(&self, file: &Source, name: &str, agent: &Agent) -> Result<Profile> {
        let Agent::Harness { base, keys } = agent else {
            return self.profiles().load(COMMAND_PROFILE, self.env);
        };
        let mut keys = keys.clone();
        keys.insert("extends".to_owned(), base.as_deref().unwrap_or("default").into());
        // A file that is not in the user's own folder is trusted no more than the repository is.
        let is_own = file
            .folder
            .as_deref()
            .is_some_and(|folder| folder == self.paths.config.join("workflows"));
        let top =
            self.checkout.as_ref().filter(|_| !is_own).map(|checkout| checkout.join(".agentmux"));
        let folder = Some(top.unwrap_or_else(|| self.paths.config.clone()).join("skills"));
        let source =
            Source { origin: format!("agent {name}"), text: toml::to_string(&keys)?, folder };
        self.profiles().specialise(name, source, self.env)
    }
}
