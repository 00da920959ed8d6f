//! What a client says to the bridge, which is agentmux on another host, started for one link.
//!
//! The bridge writes a line that starts with [`MARKER`], and frames follow. It runs commands there,
//! and on [`Order::Connect`] joins the link to its own server for good. Both ends send a [`beat`]
//! every few seconds, which never reaches a server.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::frame::Frame;
use super::message::Welcome;
use crate::error::{Error, Result};
use crate::model::{Environment, SessionId, Size};

/// The argument with which this program becomes a bridge.
pub const BRIDGE_ROLE: &str = "__bridge";
/// The argument with which a bridge runs a command. A host's name and a [`Handover`]'s path follow.
pub const BRIDGED_ROLE: &str = "__bridged";
/// Ends whatever login scripts have printed. The revision and the version follow on its line.
pub const MARKER: &str = "\0agentmux bridge ";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Run(Run),
    /// The running command's terminal has this size now.
    Resize(Size),
    Connect {
        folder: Option<String>,
        /// Start a server if none runs.
        start: bool,
    },
}

/// Runs agentmux there, on the link's stdio frames.
#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    /// What the person types after `-H` to get there.
    pub host: String,
    pub folder: Option<String>,
    pub arguments: Vec<String>,
    /// Which of stdin, stdout and stderr are to be a terminal.
    pub terminals: [bool; 3],
    pub size: Size,
    /// The few variables that describe the terminal.
    pub variables: Environment,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Ended { code: u8, handover: Option<Handover> },
    Connected { welcome: Welcome, place: Place },
    Failed(Error),
}

/// A command has come to where it would attach, which the client does on its own machine.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Handover {
    pub session: Option<SessionId>,
}

/// Folders of a host, which mean nothing on any other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub home: Option<PathBuf>,
    /// Where new sessions start.
    pub folder: PathBuf,
}

/// Says only that its sender is there.
pub fn beat() -> Frame {
    Frame::Message(Vec::new())
}

/// A call's parameters with `env` in every field of that name.
///
/// Such a field holds the caller's environment, which never crosses between machines: the client
/// empties it, and the bridge puts in its own.
pub fn with_environment(params: &RawValue, env: &Environment) -> Result<Box<RawValue>> {
    fn replace(value: &mut Value, env: &Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, env)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match name.as_str() {
                        "env" if field.is_object() => field.clone_from(env),
                        _ => replace(field, env),
                    }
                }
            }
            _ => {}
        }
    }
    let mut params = serde_json::from_str(params.get())?;
    replace(&mut params, &serde_json::to_value(env)?);
    Ok(to_raw_value(&params)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_nested_past_the_limit_are_refused() {
        let crosses = |depth: usize| {
            let params = RawValue::from_string("[".repeat(depth) + &"]".repeat(depth)).unwrap();
            with_environment(&params, &Environment::new()).is_ok()
        };
        assert_eq!([127, 128, 1_000_000].map(crosses), [true, false, false]);
    }
}
