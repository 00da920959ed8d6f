//! What clients and the server say to each other.
//!
//! A connection is one byte stream of [`frame`]s, so it can run over anything that carries bytes.
//! Every feature is a [`Call`], and each file here holds the calls about one noun. Readers ignore
//! fields, and pushes, that they do not know, so [`REVISION`] changes only when a meaning does.

pub mod agent;
pub mod bridge;
pub mod frame;
pub mod inbox;
pub mod memory;
pub mod message;
pub mod pane;
pub mod publish;
pub mod remote;
pub mod review;
pub mod sandbox;
pub mod server;
pub mod session;
pub mod tools;
pub mod workflow;

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{Environment, SessionId};

/// Clients and servers of the same revision work together, whatever their versions.
pub const REVISION: u32 = 1;

/// Something that a client asks of the server.
pub trait Call: Serialize + DeserializeOwned + 'static {
    const METHOD: &'static str;
    /// Whether a read-only client may make it.
    const READS_ONLY: bool;
    type Reply: Serialize + DeserializeOwned;
}

/// Declares calls: `reads` or `writes`, the name on the wire, the type and its reply.
macro_rules! calls {
    (@reads) => { true };
    (@writes) => { false };
    ($($access:ident $method:literal: $call:ty => $reply:ty;)+) => {
        $(impl $crate::protocol::Call for $call {
            const METHOD: &'static str = $method;
            const READS_ONLY: bool = $crate::protocol::calls!(@$access);
            type Reply = $reply;
        })+
    };
}
pub(crate) use calls;

/// A folder in one of the user's repositories.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Here {
    pub cwd: PathBuf,
    pub env: Environment,
}

/// A session, by its id or by its name or an unambiguous prefix of that.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Target {
    Id(SessionId),
    Name(String),
}

impl From<SessionId> for Target {
    fn from(id: SessionId) -> Self {
        Self::Id(id)
    }
}

impl From<String> for Target {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}
