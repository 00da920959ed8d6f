//! The one HTTP client. It blocks, so call it beside the event loop.
//!
//! Every request is bounded in time and size. Any status is an answer, and no redirect is followed,
//! so a key goes only where it was addressed. An error names the host and nothing else of the URL,
//! whose path or query may hold a token.

use std::io::Read;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::config::Config;
use ureq::http::{HeaderMap, Method, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body, Proxy};
use url::Host;
pub use url::Url;

use crate::error::{Context, Error, ErrorKind, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: u64 = 4 << 20;

/// Reads an `http` or `https` URL. The error does not quote it.
pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).context("not a URL")?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(Error::new("the URL must begin with http:// or https://")),
    }
}

/// A URL with more of a path after its own. Each segment is escaped.
pub fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The part of a URL that is safe to show: its scheme, host and port.
pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

/// The proxy that the usual variables name for a URL. This machine is always reached directly.
pub fn proxy_for(url: &Url) -> Option<Proxy> {
    let is_local = match url.host()? {
        Host::Domain(name) => is_localhost(name),
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
    };
    let uri: Uri = origin(url).parse().ok()?;
    Proxy::try_from_env().filter(|proxy| !is_local && !proxy.is_no_proxy(&uri))
}

#[must_use]
pub struct Request {
    method: Method,
    url: Url,
    headers: Vec<(&'static str, String)>,
    body: Option<Vec<u8>>,
    timeout: Duration,
    addresses: Option<Vec<SocketAddr>>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        let (method, headers) = (Method::GET, Vec::new());
        Self { method, url, headers, body: None, timeout: TIMEOUT, addresses: None }
    }

    pub fn post(url: Url, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { method: Method::POST, body: Some(body.into()), ..Self::get(url) }
            .header("content-type", content_type)
    }

    pub fn post_json(url: Url, body: &impl Serialize) -> Result<Self> {
        Ok(Self::post(url, "application/json", serde_json::to_vec(body)?))
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn bearer(self, token: Option<&str>) -> Self {
        match token {
            Some(token) => self.header("authorization", format!("Bearer {token}")),
            None => self,
        }
    }

    /// For all of it, from the look-up to the last byte of the answer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Connects to one of these, with no proxy and no second look-up of the name.
    pub fn connect_to(self, addresses: Vec<SocketAddr>) -> Self {
        Self { addresses: Some(addresses), ..self }
    }

    /// Returns once the headers have come.
    pub fn send(self) -> Result<Response> {
        let origin = origin(&self.url);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(self.timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(format!("agentmux/{}", env!("CARGO_PKG_VERSION")))
            .tls_config(tls(&self.url)?);
        let agent = match self.addresses {
            Some(addresses) => {
                let config = config.proxy(None).build();
                Agent::with_parts(config, DefaultConnector::new(), Chosen(addresses))
            }
            None => config.proxy(proxy_for(&self.url)).build().new_agent(),
        };
        let mut request = ureq::http::Request::builder().method(self.method).uri(self.url.as_str());
        for (name, value) in self.headers {
            request = request.header(name, value);
        }
        let sent = match self.body {
            Some(body) => request.body(body).map(|request| agent.run(request)),
            None => request.body(()).map(|request| agent.run(request)),
        };
        let answer = sent.unwrap_or_else(|cause| Err(cause.into()));
        let (head, body) = answer.map_err(|cause| failure(&origin, cause))?.into_parts();
        Ok(Response { status: head.status.as_u16(), origin, headers: head.headers, body })
    }
}

pub struct Response {
    pub status: u16,
    origin: String,
    headers: HeaderMap,
    body: Body,
}

impl Response {
    /// Makes any status but success an error.
    pub fn successful(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        Err(Error::new(format!("{} answered with status {}", self.origin, self.status)))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// In lower case, without parameters.
    pub fn media_type(&self) -> Option<String> {
        self.body.mime_type().map(str::to_ascii_lowercase)
    }

    /// The character set that the headers name. A `text/*` body is read as UTF-8 converted from it.
    pub fn charset(&self) -> Option<&str> {
        self.body.charset()
    }

    /// The body, decompressed. One of more than `max_bytes` is an error.
    pub fn bytes(self, max_bytes: u64) -> Result<Vec<u8>> {
        let (origin, mut bytes) = (self.origin, Vec::new());
        let read = self.body.into_reader().take(max_bytes + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| failure(&origin, cause.into()))? as u64 > max_bytes {
            return Err(Error::new(format!("{origin} sent more than {max_bytes} bytes")));
        }
        Ok(bytes)
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        let attempt = format!("{} sent an unexpected answer, status {}", self.origin, self.status);
        serde_json::from_slice(&self.bytes(MAX_BODY_BYTES)?).context(attempt)
    }
}

fn failure(origin: &str, cause: ureq::Error) -> Error {
    let cause = match cause {
        ureq::Error::Timeout(_) => {
            return Error::of(ErrorKind::Timeout, format!("{origin} did not answer in time"));
        }
        ureq::Error::BadUri(_) => "the URL is not valid".to_owned(),
        ureq::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    };
    Error::new(format!("cannot reach {origin}: {cause}"))
}

/// Trusts the built-in authorities, or those in `SSL_CERT_FILE`, as a company's proxy requires.
fn tls(url: &Url) -> Result<TlsConfig> {
    #[expect(deprecated, reason = "the post-quantum alternative is many times the size to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    let file = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty());
    let Some(file) = file.filter(|_| url.scheme() == "https") else { return Ok(config.build()) };
    let bundle = std::fs::read(file).context("cannot read SSL_CERT_FILE")?;
    let roots = parse_pem(&bundle).filter_map(|item| match item {
        Ok(PemItem::Certificate(root)) => Some(root),
        _ => None,
    });
    Ok(config.root_certs(RootCerts::Specific(Arc::new(roots.collect()))).build())
}

/// Answers every look-up with the addresses that the caller has vetted.
#[derive(Debug)]
struct Chosen(Vec<SocketAddr>);

impl Resolver for Chosen {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        const CAPACITY: usize = 16;
        let mut resolved = self.empty();
        self.0.iter().take(CAPACITY).for_each(|address| resolved.push(*address));
        Ok(resolved)
    }
}
