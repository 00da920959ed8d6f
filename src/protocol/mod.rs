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

/// What a call does to the server's state.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// A read-only client may make it.
    Reads,
    /// Its reply waits for the store, so that no crash takes back what the caller was told.
    Writes,
    /// Its reply goes at once, since an agent or a person's keys are held up until it comes.
    Steers,
}

/// Something that a client asks of the server.
pub trait Call: Serialize + DeserializeOwned + 'static {
    const METHOD: &'static str;
    const ACCESS: Access;
    type Reply: Serialize + DeserializeOwned;
}

/// Declares calls: their [`Access`], the name on the wire, the type and its reply.
macro_rules! calls {
    (@reads) => { $crate::protocol::Access::Reads };
    (@writes) => { $crate::protocol::Access::Writes };
    (@steers) => { $crate::protocol::Access::Steers };
    ($($access:ident $method:literal: $call:ty => $reply:ty;)+) => {
        $(impl $crate::protocol::Call for $call {
            const METHOD: &'static str = $method;
            const ACCESS: $crate::protocol::Access = $crate::protocol::calls!(@$access);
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
