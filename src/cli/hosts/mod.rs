//! `-H HOST`, and `HOST:NAME` for a session or a request: commands that are meant for another host.
//!
//! Such a command runs there, whole, so its files, folder and environment are that host's. Only
//! attaching is handed back, to happen here.

pub mod bridged;
pub mod listing;
mod stdio;

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches};
use clap_complete::ArgValueCandidates;

use super::{attach, commands, connection, output};
use crate::client::{Far, Host, Prompts};
use crate::config::Config;
use crate::error::{Error, Result};

pub fn flag() -> Arg {
    Arg::new("host")
        .short('H')
        .long("host")
        .global(true)
        .value_name("HOST[:FOLDER]")
        .help("Run the command on another machine: a listed host, or any that ssh knows")
}

/// The arguments of `-H HOST --version`, which only that host can answer.
pub fn version_question(answer: &clap::Error) -> Option<ArgMatches> {
    if answer.kind() != clap::error::ErrorKind::DisplayVersion || bridged::host().is_some() {
        return None;
    }
    let version = Arg::new("version").short('V').long("version").action(ArgAction::SetTrue);
    let definition = commands::definition().disable_version_flag(true).arg(version);
    definition.try_get_matches().ok().filter(|matches| matches.contains_id("host"))
}

/// A command line, and the host that it is for.
pub struct Errand {
    host: Host,
    /// The host and any folder as they were typed, for the commands that it suggests.
    typed: String,
    arguments: Vec<String>,
    /// `-H` named the host, so a client shows no other.
    is_alone: bool,
    /// It is one that may end by attaching. For any other, a host cannot ask for that.
    attaches: bool,
    read_only: bool,
    /// It reads its input even from a terminal, while its output goes elsewhere.
    reads_input: bool,
}

impl Errand {
    /// Nothing if the command is for this machine.
    pub fn of(definition: &clap::Command, matches: &ArgMatches) -> Result<Option<Self>> {
        let (flag, names) = (matches.get_one::<String>("host"), names_in(definition, matches));
        let prefix = names.iter().find_map(|name| Some(name.split_once(':')?.0));
        let Some(text) = flag.map(String::as_str).or(prefix).filter(|_| bridged::host().is_none())
        else {
            return Ok(None);
        };
        let config = Config::load(&connection::paths()?)?;
        if flag.is_none() && !Host::listed(&config).iter().any(|host| host.name() == text) {
            return Err(Error::new(format!("no host named {text:?} is listed"))
                .hint(format!("add [hosts.{text}] with: agentmux config edit"))
                .hint(format!("or reach it by ssh alone: agentmux -H {text} COMMAND")));
        }
        let host = Host::parse(text, &config)?;

        let words = std::env::args_os().skip(1).map(|word| word.into_string().ok());
        let words: Option<Vec<String>> = words.collect();
        let mut arguments = words.ok_or_else(|| Error::usage("an argument is not UTF-8"))?;
        for name in &names {
            let bare = match name.split_once(':') {
                Some((prefix, bare)) if prefix == host.name() && !bare.starts_with('-') => bare,
                None if flag.is_some() => continue,
                _ => {
                    return Err(Error::usage(format!("{name} is not on {}", host.name()))
                        .hint("run one command for each host"));
                }
            };
            let place = arguments.iter_mut().find(|word| *word == name);
            place.into_iter().for_each(|word| bare.clone_into(word));
        }
        let attach = matches.subcommand().filter(|(name, _)| *name == "attach");
        let command = matches.subcommand_name().and_then(|name| definition.find_subcommand(name));
        let can_detach =
            |command: &clap::Command| command.get_arguments().any(|arg| arg.get_id() == "detach");
        Ok(Some(Self {
            attaches: attach.is_some() || command.is_none_or(can_detach),
            host,
            typed: shlex::try_quote(text)?.into_owned(),
            is_alone: flag.is_some(),
            read_only: attach.is_some_and(|(_, attach)| attach.get_flag("read_only")),
            reads_input: matches.subcommand_name() == Some("exec")
                || arguments.iter().any(|word| word == "-"),
            arguments,
        }))
    }

    pub async fn run(self) -> Result<ExitCode> {
        let mut far = Far::dial(&self.host, Prompts::Allowed(|line| output::say(line))).await?;
        let (code, handover) =
            stdio::run(&mut far, self.typed, self.arguments, self.reads_input).await?;
        if let Some(handover) = handover.filter(|_| self.attaches && output::is_interactive()) {
            attach::show_far(far, handover.session, self.is_alone, self.read_only).await?;
        }
        Ok(code.into())
    }
}

/// The arguments that name a session or a request, which are those that complete to sessions.
fn names_in(command: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let inner = matches.subcommand();
    if let Some((command, matches)) =
        inner.and_then(|(name, matches)| Some((command.find_subcommand(name)?, matches)))
    {
        return names_in(command, matches);
    }
    let naming = command.get_positionals().filter(|arg| arg.get::<ArgValueCandidates>().is_some());
    let values = naming.filter_map(|arg| matches.get_raw(arg.get_id().as_str())).flatten();
    values.map(|value| value.to_string_lossy().into_owned()).collect()
}
