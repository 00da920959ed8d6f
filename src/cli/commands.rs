//! The table of commands, and the help page that is made from it.

use std::ffi::OsString;
use std::fmt::Write;
use std::process::ExitCode;

use clap::{ArgMatches, Args, CommandFactory, Parser, Subcommand};

use super::*;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  agentmux new \"fix the login bug\"    start an agent on this repository
  agentmux                            come back to it
  agentmux -H box:shop new \"fix it\"   the same on another machine, through ssh
  agentmux demo                       try it all without an agent or an account

In a session, Ctrl-b ? lists the keys. `agentmux help COMMAND` has more.";

/// tmux for coding agents: sandboxed sessions that you can leave, review and approve
#[derive(Parser)]
#[command(name = "agentmux", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

/// What a command gives back: nothing, or a status of its own.
trait Status {
    fn into_status(self) -> ExitCode;
}

impl Status for () {
    fn into_status(self) -> ExitCode {
        ExitCode::SUCCESS
    }
}

impl Status for ExitCode {
    fn into_status(self) -> ExitCode {
        self
    }
}

/// Declares the commands in groups. Each is the arguments type of its file, which has a `run`.
macro_rules! commands {
    ($($group:literal { $($variant:ident($arguments:ty),)+ })+) => {
        #[derive(Subcommand)]
        enum Command {
            $($($variant($arguments),)+)+
        }

        /// Each heading of the help page, with the number of commands under it.
        const GROUPS: &[(&str, usize)] = &[$(($group, [$(stringify!($variant)),+].len())),+];

        impl Command {
            /// The definition of the one command that is called `name`.
            fn definition(name: &str) -> Option<clap::Command> {
                let variants = [$($((stringify!($variant), <$arguments>::augment_args as fn(_) -> _),)+)+];
                let is_it = |variant: &str| variant.eq_ignore_ascii_case(&name.replace('-', ""));
                let (_, define) = variants.into_iter().find(|(variant, _)| is_it(variant))?;
                Self::has_subcommand(name).then(|| define(clap::Command::new(name.to_owned())))
            }

            async fn run(self) -> Result<ExitCode> {
                match self {
                    $($(Self::$variant(command) => command.run().await.map(Status::into_status),)+)+
                }
            }
        }
    };
}

commands! {
    "Everyday" {
        New(new::New),
        Attach(attach::Attach),
        Ls(ls::Ls),
        Diff(diff::Diff),
        Inbox(inbox::Inbox),
        Approve(approve::Approve),
        Reject(reject::Reject),
        Rm(rm::Rm),
        Restore(restore::Restore),
    }
    "Sessions" {
        Send(send::Send),
        SendKeys(send_keys::SendKeys),
        Capture(capture::Capture),
        Wait(wait::Wait),
        Exec(exec::Exec),
        Shell(shell::Shell),
        Stop(stop::Stop),
        Resume(resume::Resume),
        Rename(rename::Rename),
        Fork(fork::Fork),
        Undo(undo::Undo),
        Transcript(transcript::Transcript),
        Usage(usage::Usage),
        Explain(explain::Explain),
        Denied(denied::Denied),
    }
    "Shipping" {
        Land(land::Land),
        Sync(sync::Sync),
        Push(push::Push),
        Pr(pr::Pr),
        Issue(issue::Issue),
        PublishRepo(publish_repo::PublishRepo),
    }
    "Workflows" {
        Run(run::Run),
        Runs(runs::Runs),
        Decide(runs::Decide),
        TakeOver(runs::TakeOver),
        Workflow(workflow::Workflow),
        Schedule(schedule::Schedule),
    }
    "Setup" {
        Demo(demo::Demo),
        Doctor(doctor::Doctor),
        Config(config::Config),
        Profile(profile::Profile),
        Memory(memory::Memory),
        Remote(remote::Remote),
        Events(events::Events),
        Logs(logs::Logs),
        Gc(gc::Gc),
        Server(server::Server),
        KillServer(server::KillServer),
        Completions(completions::Completions),
    }
    "Inside a session" {
        Agent(agent::Agent),
        Mcp(mcp::Mcp),
    }
}

impl Cli {
    pub async fn run(self) -> Result<ExitCode> {
        self.command.unwrap_or_else(|| Command::Attach(attach::Attach::default())).run().await
    }
}

/// Reads a command line, or prints help or a mistake and exits. Gives what it was read by, too.
pub fn parse(arguments: Vec<OsString>) -> (clap::Command, ArgMatches) {
    // Defining every command takes longer than most of them run, so the one named is tried alone.
    if let Some(named) = arguments.get(1).and_then(|name| Command::definition(name.to_str()?)) {
        let mut alone = clap::Command::new("agentmux").arg(hosts::flag()).subcommand(named);
        if let Ok(matches) = alone.try_get_matches_from_mut(&arguments) {
            return (alone, matches);
        }
    }
    let mut whole = definition();
    let matches = whole
        .try_get_matches_from_mut(arguments)
        .unwrap_or_else(|answer| hosts::version_question(&answer).unwrap_or_else(|| answer.exit()));
    (whole, matches)
}

/// The whole command line, with its commands listed in groups.
pub fn definition() -> clap::Command {
    // Every command takes it, and it is explained once.
    let definition = Cli::command()
        .arg(hosts::flag())
        .mut_subcommands(|command| command.arg(hosts::flag().hide(true)));
    let mut listing = String::new();
    let mut commands = definition.get_subcommands();
    for (heading, count) in GROUPS {
        writeln!(listing, "\n{heading}:").ok();
        for command in commands.by_ref().take(*count) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            writeln!(listing, "  {:<12} {about}", command.get_name()).ok();
        }
    }
    drop(commands);
    definition.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{listing}\nOptions:\n{{options}}\n\n{EXAMPLES}"
    ))
}
