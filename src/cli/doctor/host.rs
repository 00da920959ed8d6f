//! What agentmux needs of the machine, apart from a sandbox.

use std::fs;
use std::process::Command;

use super::{Finding, Status};
use crate::cli::connection::Connection;
use crate::client::Start;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::os::Paths;

const SECTION: &str = "host";

pub async fn findings(paths: &Paths) -> Vec<Finding> {
    let config =
        crate::cli::config::check(paths).map(|()| paths.config_file().display().to_string());
    vec![
        Finding::of(SECTION, "git", Status::Failed, git()),
        Finding::of(SECTION, "git identity", Status::Warning, identity()),
        Finding::of(SECTION, "configuration", Status::Failed, config),
        Finding::of(SECTION, "server", Status::Warning, server(paths).await),
        Finding::of(SECTION, "logout", Status::Warning, logout(&logind_settings())),
    ]
}

fn git() -> Result<String> {
    let output = Command::new("git").arg("--version").output().context("cannot run git");
    let output = output.map_err(|error| error.hint("install git, and put it on PATH"))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn identity() -> Result<String> {
    let output = Command::new("git").args(["var", "GIT_COMMITTER_IDENT"]).output();
    let output = output.context("cannot run git")?;
    let known = String::from_utf8_lossy(&output.stdout);
    known.find('>').map(|end| known[..=end].to_owned()).ok_or_else(|| {
        Error::new("git does not know who you are, so nothing can land")
            .hint("set user.name and user.email with: git config --global")
    })
}

async fn server(paths: &Paths) -> Result<String> {
    let state = paths.state.display();
    match Connection::with(Start::Never).await.map(|connection| connection.client.server) {
        Ok(server) if server.version == crate::VERSION => {
            Ok(format!("running, with its state in {state}"))
        }
        Ok(server) => Err(Error::new(format!(
            "it is version {}, and this is {}",
            server.version,
            crate::VERSION
        ))
        .hint("agents keep running through: agentmux server restart")),
        Err(error) if error.kind == ErrorKind::Disconnected => {
            Ok(format!("starts when needed, with its state in {state}"))
        }
        Err(error) => Err(error),
    }
}

/// systemd's login settings, in the order in which later ones win.
fn logind_settings() -> String {
    let folders = ["/usr/lib/systemd/logind.conf.d", "/etc/systemd/logind.conf.d"];
    let mut files: Vec<_> = folders
        .iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    files.sort_by_key(|file| file.file_name().map(ToOwned::to_owned));
    files.insert(0, "/etc/systemd/logind.conf".into());
    files.iter().flat_map(fs::read_to_string).collect::<Vec<_>>().join("\n")
}

fn logout(logind_settings: &str) -> Result<String> {
    let mut settings = logind_settings.lines().filter_map(|line| line.split_once('='));
    let kills = settings.rfind(|(key, _)| key.trim() == "KillUserProcesses");
    if !kills.is_some_and(|(_, value)| matches!(value.trim(), "yes" | "true" | "on" | "1")) {
        return Ok("agents keep running after you log out".to_owned());
    }
    Err(Error::new("systemd ends a login's processes when it logs out, and agents with them")
        .hint("once: loginctl enable-linger")
        .hint("then, with no session running: systemd-run --user --scope agentmux server restart"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logout_that_kills_processes_gets_its_cure() {
        assert!(logout("[Login]\n#KillUserProcesses=yes\n").is_ok());
        assert!(logout("KillUserProcesses=yes\nKillUserProcesses = no\n").is_ok());
        let error = logout("[Login]\nKillUserProcesses=yes\n").unwrap_err();
        assert!(error.hints[0].contains("enable-linger"));
    }
}
