//! The allow-listed environment of a sandbox.

use std::path::Path;

use super::{Draft, Plan};
use crate::model::text::is_named;
use crate::model::{Environment, SandboxKind};

/// Preferences, which say nothing secret.
const PREFERENCES: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "USER",
    "LOGNAME",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "PAGER",
    "LESS",
    "NO_COLOR",
    "DO_NOT_TRACK",
    "RUST_BACKTRACE",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "GOTOOLCHAIN",
    "GOFLAGS",
    "CC",
    "CXX",
    "DEVELOPER_DIR",
    "SDKROOT",
];

/// Where to download from. They are matched in any case, and dropped if they hold a password.
const SOURCES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NPM_CONFIG_REGISTRY",
    "COREPACK_NPM_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_NATIVE_TLS",
    "GOPROXY",
    "GOPRIVATE",
    "GONOPROXY",
    "GOSUMDB",
    "GONOSUMDB",
    "GOINSECURE",
    "CARGO_HTTP_PROXY",
];

/// Variables that name public certificates, locales or libraries, which are then readable too.
const LOCATIONS: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "NIX_SSL_CERT_FILE",
    "AWS_CA_BUNDLE",
    "NPM_CONFIG_CAFILE",
    "LOCALE_ARCHIVE",
    "TZDIR",
    "TERMINFO",
    "JAVA_HOME",
    "GOROOT",
];

/// The host's variables that pass as they are. `granted` are the names that the user added.
pub(super) fn allowed(plan: &Plan, granted: &[String]) -> Environment {
    let asked_for = granted.iter().chain(&plan.allow_env).map(String::as_str);
    let patterns: Vec<&str> = PREFERENCES.iter().copied().chain(asked_for).collect();
    let mut env = plan.host_env.clone();
    env.retain(|name, value| {
        patterns.iter().any(|pattern| is_named(pattern, name))
            || (is_among(SOURCES, name) && !holds_credentials(value))
    });
    env
}

/// Adds the variables that point at the session's own folders, and at what it may read.
pub(super) fn complete(draft: &mut Draft) {
    let plan = draft.plan;
    // An image has its own toolchains and certificates, and may lack the user's shell.
    let locations = if plan.kind == SandboxKind::Container {
        draft.set("SHELL", "/bin/sh");
        &[]
    } else {
        LOCATIONS
    };
    for (name, value) in plan.host_env.iter().filter(|(name, _)| is_among(locations, name)) {
        let granted = std::env::split_paths(value).filter(|path| draft.grant_if_harmless(path));
        if granted.count() > 0 {
            draft.set(name, value);
        }
    }
    let home = plan.paths.home();
    draft.set("HOME", &home);
    draft.set("XDG_CONFIG_HOME", home.join(".config"));
    draft.set("XDG_CACHE_HOME", home.join(".cache"));
    draft.set("XDG_DATA_HOME", home.join(".local/share"));
    draft.set("XDG_STATE_HOME", home.join(".local/state"));
    let tmp = plan.paths.tmp();
    draft.set("TMPDIR", if draft.has_mounts() { Path::new("/tmp") } else { &tmp });
    // zsh writes its here-documents under this, not under TMPDIR.
    draft.set("TMPPREFIX", tmp.join("zsh"));
    if nix::unistd::geteuid().is_root() {
        // As root, tar restores owners, which takes a capability.
        draft.set("TAR_OPTIONS", "--no-same-owner");
    }
}

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

/// Whether a setting's value has a user, a password or a query in an address.
pub(super) fn holds_credentials(value: &str) -> bool {
    value.contains(['@', '?'])
}
