//! Finds the handler for a call. What a socket can do is exactly what its router holds.

use std::collections::HashMap;
use std::pin::Pin;

use serde_json::value::{RawValue, to_raw_value};

use crate::error::{Context, Error, Result};
use crate::protocol::{Access, Call};

type Answer = Pin<Box<dyn Future<Output = Result<Box<RawValue>>>>>;
type Handler<Caller> = Box<dyn Fn(Caller, &RawValue) -> Result<Answer>>;

struct Route<Caller> {
    access: Access,
    handle: Handler<Caller>,
}

pub struct Router<Caller> {
    routes: HashMap<&'static str, Route<Caller>>,
    /// The way forward for a call that is not here.
    hint: &'static str,
}

impl<Caller> Router<Caller> {
    pub fn new(hint: &'static str) -> Self {
        Self { routes: HashMap::new(), hint }
    }

    pub fn on<C: Call, F: Future<Output = Result<C::Reply>> + 'static>(
        &mut self,
        handler: impl Fn(Caller, C) -> F + 'static,
    ) -> &mut Self {
        let handle = move |caller: Caller, params: &RawValue| -> Result<Answer> {
            let call =
                serde_json::from_str(params.get()).context(format_args!("bad {}", C::METHOD))?;
            let reply = handler(caller, call);
            Ok(Box::pin(async move { Ok(to_raw_value(&reply.await?)?) }))
        };
        self.routes.insert(C::METHOD, Route { access: C::ACCESS, handle: Box::new(handle) });
        self
    }

    pub fn writes(&self, method: &str) -> bool {
        self.routes.get(method).is_some_and(|route| route.access == Access::Writes)
    }

    pub fn dispatch(
        &self,
        caller: Caller,
        read_only: bool,
        method: &str,
        params: &RawValue,
    ) -> Result<Answer> {
        let route = self.routes.get(method).ok_or_else(|| {
            let version = crate::VERSION;
            Error::new(format!("server {version} does not take {method:?} here")).hint(self.hint)
        })?;
        if read_only && route.access != Access::Reads {
            return Err(Error::new("this client is read-only").hint("attach without --read-only"));
        }
        (route.handle)(caller, params)
    }
}
