//! The container engine: one Docker or Podman container for each session, with the same init.
//!
//! Everything is mounted at its path on the host, so that a workspace's borrowed objects resolve.
//! The container carries a label, by which it is removed even after its client was killed.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nix::unistd::{Pid, getegid, geteuid};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::descriptors;
use super::layout::Layout;
use super::policy::{Policy, Purpose};
use super::warden::{Init, Watch};
use crate::config::sandbox::{ContainerConfig, Network};
use crate::error::{Context, Error, Result};
use crate::model::Environment;
use crate::os::files::create_private_dir;
use crate::os::process::find_program;
use crate::os::{SessionPaths, socket};

/// Where the container sees the folder with the socket that hands the init its link.
const DOOR: &str = "/run/agentmux";
const SOCKET: &str = "socket";
const DEFAULT_PROCESSES: u32 = 4096;
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The starts of the names of the variables that an engine's client needs.
const CLIENT_VARIABLES: [&str; 7] =
    ["HOME", "PATH", "XDG_", "DBUS_", "DOCKER_", "CONTAINER_", "CONTAINERS_"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Container {
    client: PathBuf,
    client_env: Environment,
    image: String,
    /// The options that map the user into the container, and then the user's own.
    options: Vec<String>,
    /// The image's PATH.
    pub path: String,
    /// Programs of the host's, for which the image has its own of the same name.
    #[serde(default)]
    pub replaced: Vec<PathBuf>,
    door: PathBuf,
    label: String,
}

pub(super) fn check_host(executable: &Path) -> Result<()> {
    if cfg!(target_os = "linux") {
        // The git that takes a session's snapshots runs outside its container.
        return super::native::kernel_for(Purpose::OneShot, executable).map(drop);
    }
    Err(Error::new("the container sandbox needs Linux").hint("use `--sandbox native`"))
}

impl Container {
    /// Finds the engine and its image, or says how to get them.
    pub fn find(config: &ContainerConfig, env: &Environment, paths: &SessionPaths) -> Result<Self> {
        let names =
            config.engine.clone().map_or(vec!["podman".into(), "docker".into()], |name| vec![name]);
        let client = names.iter().find_map(|name| find_program(name, env.get("PATH")));
        let client = client.ok_or_else(|| {
            let names: Vec<_> = names.iter().map(|name| name.display().to_string()).collect();
            Error::new(format!("cannot find {} on PATH", names.join(" or ")))
                .hint("install one, or use `--sandbox native`")
        })?;
        let mut client_env = env.clone();
        client_env.retain(|name, _| CLIENT_VARIABLES.iter().any(|start| name.starts_with(start)));
        let mut container = Self {
            client,
            client_env,
            image: config.image.clone(),
            options: Vec::new(),
            path: String::new(),
            replaced: Vec::new(),
            door: paths.keeper().join("door"),
            label: label_of(paths),
        };
        container.path = container.image_path()?;
        container.options = [container.identity()?, config.options.clone()].concat();
        Ok(container)
    }

    fn image_path(&self) -> Result<String> {
        let (client, image) = (self.client.display(), &self.image);
        let format = "{{range .Config.Env}}{{println .}}{{end}}";
        let env =
            self.ask(&["image", "inspect", "--format", format, "--", image]).map_err(|error| {
                error.during(format!("cannot use the image {image}")).hint(format!(
                    "build it with `{client} build -t {image} -f docs/Containerfile docs` in \
                 agentmux's source, or name another as `image` under [sandbox.container]"
                ))
            })?;
        Ok(env
            .lines()
            .find_map(|line| line.strip_prefix("PATH="))
            .unwrap_or(DEFAULT_PATH)
            .to_owned())
    }

    /// The options under which the container's files belong to this user on the host.
    fn identity(&self) -> Result<Vec<String>> {
        let user = format!("--user={}:{}", geteuid(), getegid());
        Ok(if geteuid().is_root() {
            vec![user]
        } else if self.ask(&["--version"])?.starts_with("podman") {
            vec![user, "--userns=keep-id".to_owned()]
        } else if self.ask(&["info", "--format", "{{.SecurityOptions}}"])?.contains("rootless") {
            vec!["--user=0:0".to_owned()]
        } else {
            vec![user]
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.client);
        command.env_clear().envs(&self.client_env).current_dir("/").stdin(Stdio::null());
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command().args(arguments).output();
        let output = output.with_context(|| format!("cannot run {}", self.client.display()))?;
        if !output.status.success() {
            return Err(Error::new(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs the session's container until it ends.
    ///
    /// The engine's helpers may serve other containers too, so they are not killed as a tree.
    pub fn host(&self, policy: &Policy, init: Init, link: UnixStream, watch: &Watch) -> Result<()> {
        self.remove()?;
        create_private_dir(&self.door)?;
        let door = self.door.join(SOCKET);
        let listener = socket::listen(&door)?;
        // Docker passes no descriptors. The init is the first to knock, since it starts the rest.
        std::thread::Builder::new().spawn(move || {
            descriptors::send(&listener.accept()?.0, &[0], &[link.into()])?;
            fs::remove_file(door)
        })?;
        let mut command = self.command();
        command.args(self.run_options(policy)).arg("--entrypoint").arg(&policy.executable);
        command.args(["--", &self.image, init.verb]).arg(Path::new(DOOR).join(SOCKET));
        let client = command.stdout(Stdio::null()).spawn();
        let client = client.with_context(|| format!("cannot run {}", self.client.display()))?;
        watch.until_end_of(Pid::from_raw(client.id().cast_signed())).and(self.remove())
    }

    fn run_options(&self, policy: &Policy) -> Vec<String> {
        let processes = policy.limits.processes.map_or(DEFAULT_PROCESSES, Into::into);
        let fixed = [
            "run",
            "--rm",
            "--pull=never",
            "--stop-timeout=0",
            "--workdir=/",
            "--cap-drop=all",
            "--security-opt=no-new-privileges",
            // Relabelling for SELinux would change the user's own files.
            "--security-opt=label=disable",
        ];
        let mut options: Vec<String> = fixed.map(String::from).into();
        options.extend([format!("--label={}", self.label), format!("--pids-limit={processes}")]);
        options.extend(policy.limits.memory.map(|memory| format!("--memory={}", memory.bytes())));
        options.extend(policy.limits.cpus.map(|count| format!("--cpus={count}")));
        options.push(mount(&self.door, Path::new(DOOR), false));

        let layout = Layout::of(policy);
        options.extend(layout.places.iter().map(|(path, rights)| mount(path, path, rights.write)));
        // The links that lead to a place cannot be made in an image, so it is mounted twice.
        for grant in &policy.grants {
            let through_link = layout.links.keys().any(|link| grant.path.starts_with(link));
            if let Some(real) = fs::canonicalize(&grant.path).ok().filter(|_| through_link)
                && let Some(rights) = layout.places.get(&real)
            {
                options.push(mount(&real, &grant.path, rights.write));
            }
        }
        options.extend_from_slice(&self.options);
        options.extend((policy.network == Network::None).then(|| "--network=none".to_owned()));
        options
    }

    /// Removes the session's container, and any that an earlier warden could not.
    fn remove(&self) -> Result<()> {
        let listed =
            self.ask(&["ps", "--all", "--quiet", "--filter", &format!("label={}", self.label)])?;
        for id in listed.split_whitespace() {
            // The engine may be removing it already.
            let _ = self.ask(&["rm", "--force", id]);
        }
        Ok(())
    }
}

/// A digest, because a filter cannot hold every character that a path can.
fn label_of(paths: &SessionPaths) -> String {
    let digest = Sha256::digest(paths.root.as_os_str().as_encoded_bytes());
    format!("agentmux.session={}", BASE64_URL_SAFE_NO_PAD.encode(digest))
}

/// Both engines read a mount as a line of CSV.
fn mount(source: &Path, target: &Path, writable: bool) -> String {
    let [source, target] =
        [source, target].map(|path| path.display().to_string().replace('"', "\"\""));
    let access = if writable { "" } else { ",readonly" };
    format!("--mount=type=bind,\"source={source}\",\"target={target}\"{access}")
}

/// The init's side of the door.
pub(super) fn fetch_link(door: &Path) -> Result<UnixStream> {
    let link = descriptors::receive(&socket::connect(door)?, &mut [0])?.1.pop();
    link.map(UnixStream::from).context("the warden sent no link")
}
