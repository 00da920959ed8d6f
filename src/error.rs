//! The one error type: what failed, why, and what to do next.
//!
//! Errors are plain data, so they cross the protocol unchanged.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller may do differently because of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The command was used wrongly.
    Usage,
    /// A wait ran out of time.
    Timeout,
    /// Whoever was reading our output has gone.
    BrokenPipe,
    /// The connection to the server was lost.
    Disconnected,
    /// Two sets of changes cannot be merged.
    Conflict,
    /// The tests or a commit hook refused a landing.
    CheckFailed,
    /// A signing key is locked.
    NeedsPassphrase,
    #[serde(other)]
    Failure,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    /// What failed and on what, in lower case, followed by its causes.
    pub message: String,
    /// Ways forward, each naming a command or a setting where one exists.
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Failure, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Usage, message)
    }

    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hints: Vec::new() }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Says what was being attempted when this went wrong.
    #[must_use]
    pub fn during(mut self, attempt: impl Display) -> Self {
        self.message = format!("{attempt}: {}", self.message);
        self
    }

    /// The message and then each hint, as one text.
    pub fn with_hints(&self, separator: &str) -> String {
        [std::slice::from_ref(&self.message), &self.hints].concat().join(separator)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

// `Error` does not implement `std::error::Error`, which leaves room for this conversion.
impl<E: std::error::Error> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::new(cause.to_string())
    }
}

/// Turns any failure, or a missing value, into an [`Error`] that names the attempt.
pub trait Context<T>: Sized {
    fn with_context<A: Display>(self, attempt: impl FnOnce() -> A) -> Result<T>;

    fn context(self, attempt: impl Display) -> Result<T> {
        self.with_context(|| attempt)
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<A: Display>(self, attempt: impl FnOnce() -> A) -> Result<T> {
        self.map_err(|cause| cause.into().during(attempt()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<A: Display>(self, attempt: impl FnOnce() -> A) -> Result<T> {
        self.ok_or_else(|| Error::new(attempt().to_string()))
    }
}
