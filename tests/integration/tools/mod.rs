//! The tools of a session, over MCP and as commands.

pub mod client;
mod coordination;
pub mod index;
mod listing;
mod protocol;
mod sdk;
mod sharing;
