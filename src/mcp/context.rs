//! What a tool has at hand during one call.

use std::cell::RefCell;
use std::pin::Pin;
use std::time::Duration;

use tokio::sync::watch;

use crate::client::{self, Client};
use crate::error::{Error, ErrorKind, Result};
use crate::protocol::Call;
use crate::protocol::tools::{Grant, ListGrants};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

type Receipt = Pin<Box<dyn Future<Output = Result<()>>>>;

/// How long a caller can be trusted to wait.
#[derive(Clone)]
pub(super) struct Patience {
    pub longest: Duration,
    /// It closes when the caller hangs up.
    pub presence: watch::Receiver<()>,
}

#[derive(Default)]
pub struct Context {
    /// A command has none, and waits for ever.
    patience: Option<Patience>,
    receipt: RefCell<Option<Receipt>>,
}

impl Context {
    pub(super) fn within(patience: Patience) -> Self {
        Self { patience: Some(patience), ..Self::default() }
    }

    /// Returns when the caller can wait no longer.
    pub(super) async fn given_up(&self) {
        match self.patience.clone() {
            Some(Patience { longest, mut presence }) => {
                tokio::time::timeout(longest, presence.changed()).await.ok();
            }
            None => std::future::pending().await,
        }
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        Ok(client::connect_to_session().await?.0)
    }

    /// Makes a call on the session's socket. The server checks the grant itself.
    pub(super) async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        self.connect().await?.call(call).await
    }

    /// Makes a call that is safe to repeat. The keeper holds the socket until there is a new server.
    pub(super) async fn insist<C: Call + Clone>(&self, call: C) -> Result<C::Reply> {
        loop {
            match self.call(call.clone()).await {
                Err(error) if error.kind == ErrorKind::Disconnected => {
                    tokio::time::sleep(RETRY_PAUSE).await
                }
                outcome => return outcome,
            }
        }
    }

    pub(super) async fn require(&self, grant: Grant) -> Result<()> {
        let granted = self.insist(ListGrants).await?.contains(&grant);
        granted
            .then_some(())
            .ok_or_else(|| Error::new(format!("this session is not given {grant}")))
    }

    /// Leaves something to be done only if the answer reaches the caller.
    pub(super) fn on_delivery(&self, receipt: impl Future<Output = Result<()>> + 'static) {
        self.receipt.replace(Some(Box::pin(receipt)));
    }

    /// Says that the answer has been handed over.
    pub async fn delivered(self) -> Result<()> {
        match self.receipt.into_inner() {
            Some(receipt) => receipt.await,
            None => Ok(()),
        }
    }
}
