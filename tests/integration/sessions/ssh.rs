//! Attaching through a real sshd.

use std::process::{Child, Command, Stdio};

use crate::support::{
    Console, Ran, World, containing, eventually, free_port, processes_with, signal,
};

/// An sshd on loopback that lets one throwaway key in, and only to run `command`.
struct Sshd {
    process: Child,
    port: u16,
}

impl Sshd {
    fn start(world: &World, command: &str) -> Self {
        let root = world.root.display();
        for key in ["host-key", "user-key"] {
            Ran::of(
                world
                    .program("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(world.root.join(key)),
            )
            .ok();
        }
        let port = free_port();
        let variables: Vec<String> =
            world.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host-key\nAuthorizedKeysFile {root}/user-key.pub\n\
             PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n\
             SetEnv HOME={root}/home\nForceCommand env -i {} {command}\n",
            variables.join(" "),
        );
        world.write(world.root.join("sshd_config"), &config);
        let sshd = which::which_in("sshd", Some("/usr/sbin:/usr/local/sbin"), "/")
            .expect("sshd is not installed");
        let mut sshd = Command::new(sshd);
        sshd.env_clear().args([
            "-D",
            "-f",
            &format!("{root}/sshd_config"),
            "-E",
            &format!("{root}/sshd.log"),
        ]);
        let process = sshd.stdin(Stdio::null()).spawn().unwrap();
        eventually(|| {
            containing(
                std::fs::read_to_string(world.root.join("sshd.log")).unwrap_or_default(),
                "listening",
            )
        });
        Self { process, port }
    }

    fn connect(&self, world: &World) -> Console {
        let mut ssh = world.program("ssh");
        ssh.args(["-t", "-F", "none", "-p", &self.port.to_string(), "-i"])
            .arg(world.root.join("user-key"));
        for option in
            ["IdentitiesOnly=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"]
        {
            ssh.args(["-o", option]);
        }
        ssh.arg("127.0.0.1");
        Console::spawn(ssh, 100, 30)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
#[ignore = "needs sshd and ssh"]
fn a_dropped_ssh_connection_loses_nothing() {
    let world = World::new();
    let marker = world.root.join("agent").display().to_string();
    world.write(world.root.join("agent.sh"), &format!(
        "cd {}; agentmux attach job || agentmux new -n job -- sh -c 'echo ready; while read -r line; do echo got $line; done' {marker}",
        world.repo.display(),
    ));
    let sshd = Sshd::start(&world, &format!("sh {}/agent.sh", world.root.display()));

    let mut first = sshd.connect(&world);
    first.wait_for("ready");
    first.send("hello\r");
    let screen = first.wait_for("got hello");
    let agent = processes_with(&marker);
    signal(first.pid(), nix::sys::signal::SIGKILL);
    assert_eq!(first.exit_code(), None);

    let second = sshd.connect(&world);
    second.wait_until("the same screen", |shown| shown.text() == screen);
    second.send("again\r");
    second.wait_for("got again");
    let now = processes_with(&marker);
    assert!(
        !now.is_empty() && now.iter().all(|pid| agent.contains(pid)),
        "{agent:?} became {now:?}"
    );
}
