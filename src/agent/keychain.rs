//! A login that a harness keeps in the macOS keychain, which no sandbox can reach.
//!
//! It goes through the `security` program, as the harness does, so the keychain asks nothing new.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::model::Environment;
use crate::model::text::hex;

/// `security -i` cuts a longer line in two, and would store half a login.
const MAX_COMMAND_BYTES: usize = 4000;
/// A longer item is not handed over: its renewal could not be written back, which would log the
/// user out.
const MAX_ITEM_BYTES: usize = 1800;

/// The `login.keychain` table of a profile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeychainRule {
    service: String,
    /// A variable with which the harness uses another item, and so perhaps another account.
    unless: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeychainItem {
    pub(super) program: PathBuf,
    pub(super) service: String,
    pub(super) account: String,
    /// The keychain's own file, which changes when an item does.
    pub file: PathBuf,
}

impl KeychainRule {
    pub fn item(&self, host_env: &Environment) -> Option<KeychainItem> {
        let moved = self.unless.as_ref().is_some_and(|variable| host_env.contains_key(variable));
        let item = KeychainItem {
            program: "/usr/bin/security".into(),
            service: self.service.clone(),
            account: host_env.get("USER")?.clone(),
            file: PathBuf::from(host_env.get("HOME")?).join("Library/Keychains/login.keychain-db"),
        };
        (cfg!(target_os = "macos") && !moved).then_some(item)
    }
}

impl KeychainItem {
    pub fn read(&self) -> Option<Vec<u8>> {
        let query = ["find-generic-password", "-a", &self.account, "-s", &self.service, "-w"];
        let output = Command::new(&self.program).args(query).stdin(Stdio::null()).output().ok()?;
        (output.status.success() && output.stdout.len() <= MAX_ITEM_BYTES).then_some(output.stdout)
    }

    /// The secret travels on stdin, since arguments are visible to other processes.
    pub fn write(&self, secret: &[u8]) -> Result<()> {
        let Self { account, service, .. } = self;
        let hex = hex(secret);
        let command = format!("add-generic-password -U -a {account:?} -s {service:?} -X {hex}\n");
        if command.len() > MAX_COMMAND_BYTES {
            return Err(Error::new(format!("the keychain item {service:?} is too long to renew")));
        }
        let mut security = Command::new(&self.program);
        let mut security =
            security.arg("-i").stdin(Stdio::piped()).spawn().context("cannot run security")?;
        security.stdin.take().context("security has no input")?.write_all(command.as_bytes())?;
        if security.wait()?.success() {
            Ok(())
        } else {
            Err(Error::new(format!("cannot renew the keychain item {service:?}")))
        }
    }
}
