//! Keeps the user and all their sessions on one login.
//!
//! Refresh tokens are single-use, so when one copy of a login is renewed, every other copy must
//! follow. The user's file is the truth. A session can change it in one way only: by offering the
//! same login with newer tokens. Then those fields are taken, never the file, because a login
//! file can name a command to run.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Profile;
use super::document::Syntax;
use super::keychain::{KeychainItem, KeychainRule};
use super::profile::host_path;
use crate::error::Result;
use crate::model::Environment;
use crate::os::files::{read_regular, replace, write_untrusted};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A later expiry is not believed, since it would outrank every real renewal.
const MAX_LIFETIME: SignedDuration = SignedDuration::from_hours(24 * 400);

/// The `[login]` table of a profile.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoginFile {
    /// The user's JSON file.
    from: String,
    /// Where macOS has the same JSON instead.
    keychain: Option<KeychainRule>,
    /// The session's copy, below its HOME.
    to: PathBuf,
    /// The only top-level keys that a session gets.
    keys: Option<Vec<String>>,
    /// Whether each top-level key holds a login of its own, to which the pointers below apply.
    #[serde(default)]
    by_provider: bool,
    /// JSON pointers to the tokens that a renewal changes.
    #[serde(default)]
    tokens: Vec<String>,
    /// Points to the time that a renewal advances: milliseconds since 1970, or RFC 3339.
    time: Option<String>,
    /// Points to fields that a renewal may also change, and that are not taken.
    #[serde(default)]
    ignore: Vec<String>,
}

/// One user's login to one harness.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Login {
    path: PathBuf,
    keychain: Option<KeychainItem>,
    file: LoginFile,
}

impl Login {
    pub fn of(profile: &Profile, host_env: &Environment) -> Option<Self> {
        let file = profile.login.clone()?;
        let keychain = file.keychain.as_ref().and_then(|rule| rule.item(host_env));
        Some(Self { path: host_path(&file.from, host_env)?, keychain, file })
    }

    /// The user's file, whether or not it exists.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The keychain that may hold it instead.
    pub fn keychain_file(&self) -> Option<PathBuf> {
        self.keychain.as_ref().map(|item| item.file.clone())
    }

    /// The copy in a session's HOME.
    pub fn copy_in(&self, home: &Path) -> PathBuf {
        home.join(&self.file.to)
    }

    /// The user's file, if it holds a login.
    pub fn existing(&self) -> Option<&Path> {
        self.read().map(|(_, item)| item.map_or(&self.path, |item| &item.file).as_path())
    }

    /// Takes a renewal from any of these sessions, then gives them all the user's login.
    pub fn share(&self, homes: &[PathBuf]) -> Result<()> {
        // Without a login outside, a session keeps the one that was made inside it.
        let Some((before, item)) = self.read() else { return Ok(()) };
        let read_copy =
            |home: &PathBuf| Syntax::Json.read_untrusted(home, &self.file.to, MAX_FILE_BYTES);
        let copies: Vec<Option<Value>> = homes.iter().map(read_copy).collect();
        let mut own = before.clone();
        for copy in copies.iter().flatten() {
            self.take_renewals(&mut own, copy);
        }
        if own != before {
            match item {
                // On one line, or `security` would give it back in hexadecimal.
                Some(item) => item.write(&serde_json::to_vec(&own)?)?,
                // Written where a link leads, so that a dotfile manager's link survives.
                None => replace(&self.path.canonicalize()?, Syntax::Json.print(&own)?.as_bytes())?,
            }
        }
        let shared = self.shared_part(&own);
        let mut outcome = Ok(());
        for (home, copy) in homes.iter().zip(copies) {
            let current = copy.as_ref().map(|copy| self.shared_part(copy));
            // A copy that is being rewritten in place may be about to hold the only good token.
            if current.as_ref() == Some(&shared) || read_copy(home) != copy {
                continue;
            }
            let mut fields = copy.and_then(|copy| copy.as_object().cloned()).unwrap_or_default();
            fields.retain(|key, _| !self.is_shared(key));
            fields.extend(shared.as_object().cloned().unwrap_or_default());
            let text = Syntax::Json.print(&fields.into())?;
            outcome = outcome.and(write_untrusted(home, &self.file.to, text.as_bytes()));
        }
        outcome
    }

    /// Whether a session's copy is there but cannot be read, as when it is half written.
    pub fn is_torn(&self, home: &Path) -> bool {
        self.copy_in(home).exists()
            && Syntax::Json.read_untrusted(home, &self.file.to, MAX_FILE_BYTES).is_none()
    }

    /// The user's login, and the keychain item if it came from one.
    fn read(&self) -> Option<(Value, Option<&KeychainItem>)> {
        let parse = |bytes: Vec<u8>| {
            let own = Syntax::Json.parse(&bytes).ok()?;
            own.as_object()?.keys().any(|key| self.is_shared(key)).then_some(own)
        };
        let item = self.keychain.as_ref();
        match item.and_then(KeychainItem::read).and_then(parse) {
            Some(own) => Some((own, item)),
            None => Some((parse(read_regular(&self.path, MAX_FILE_BYTES).ok()?)?, None)),
        }
    }

    fn is_shared(&self, key: &String) -> bool {
        self.file.keys.as_ref().is_none_or(|keys| keys.contains(key))
    }

    fn shared_part(&self, document: &Value) -> Value {
        let fields = document.as_object().into_iter().flatten();
        let shared = fields.filter(|(key, _)| self.is_shared(key));
        shared.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn take_renewals(&self, own: &mut Value, copy: &Value) {
        if !self.file.by_provider {
            if self.file.is_renewal(&self.shared_part(own), &self.shared_part(copy)) {
                self.file.renew(own, copy);
            }
            return;
        }
        for (provider, own) in own.as_object_mut().into_iter().flatten() {
            if self.file.is_renewal(own, &copy[provider]) {
                self.file.renew(own, &copy[provider]);
            }
        }
    }
}

impl LoginFile {
    fn is_renewal(&self, own: &Value, offer: &Value) -> bool {
        let time = |login: &Value| match login.pointer(self.time.as_ref()?)? {
            Value::String(text) => text.parse().ok(),
            number => Timestamp::from_millisecond(number.as_f64()? as i64).ok(),
        };
        let newer = time(own).zip(time(offer)).is_some_and(|(own, offered)| {
            offered > own && offered.duration_since(Timestamp::now()) < MAX_LIFETIME
        });
        let well_formed = self.tokens.iter().all(|pointer| {
            match (own.pointer(pointer).and_then(Value::as_str), offer.pointer(pointer)) {
                (Some(old), Some(Value::String(new))) => {
                    is_token(new) && subject(old) == subject(new)
                }
                (_, new) => own.pointer(pointer) == new,
            }
        });
        newer && well_formed && self.identity(own) == self.identity(offer)
    }

    fn renewed_fields(&self) -> impl Iterator<Item = &String> {
        self.tokens.iter().chain(&self.time)
    }

    /// All of a login that a renewal leaves alone.
    fn identity(&self, login: &Value) -> Value {
        let mut identity = login.clone();
        for pointer in self.renewed_fields().chain(&self.ignore) {
            if let Some((parent, key)) = pointer.rsplit_once('/')
                && let Some(Value::Object(fields)) = identity.pointer_mut(parent)
            {
                fields.remove(key);
            }
        }
        identity
    }

    fn renew(&self, own: &mut Value, offer: &Value) {
        for pointer in self.renewed_fields() {
            if let (Some(field), Some(new)) = (own.pointer_mut(pointer), offer.pointer(pointer)) {
                *field = new.clone();
            }
        }
    }
}

/// Some harnesses run a value that starts with `!`, or expand a `$` or `{` in it.
fn is_token(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-._~+/=:;,".contains(letter))
}

/// The account that a JSON web token names. An opaque token names none.
fn subject(token: &str) -> Option<Value> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?.get("sub").cloned()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    /// Keeps one item in the file beside it, and the last line that it was sent.
    const SECURITY: &str = r#"#!/bin/sh
        if [ "$1" = -i ]; then cat >"$0.sent"; exit; fi
        [ "$*" = "find-generic-password -a user -s Some Service -w" ] && cat "$0.item""#;

    #[test]
    fn a_login_comes_from_the_keychain_and_its_renewal_goes_back() {
        let folder = tempfile::tempdir().unwrap();
        let (home, program) = (folder.path().to_owned(), folder.path().join("security"));
        // A script that this process wrote could not be run while a fork of it holds the file.
        let install = ["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#];
        std::process::Command::new("sh")
            .args(install)
            .arg(&program)
            .arg(SECURITY)
            .status()
            .unwrap();
        let stored = json!({"oauth": {"token": "old", "expires": 1}, "other": "private"});
        fs::write(program.with_extension("item"), stored.to_string()).unwrap();
        let rules = "from = ''\nto = 'login.json'\nkeys = ['oauth']\ntokens = ['/oauth/token']\ntime = '/oauth/expires'";
        let (service, account) = ("Some Service".to_owned(), "user".to_owned());
        let item = KeychainItem {
            program: program.clone(),
            service,
            account,
            file: home.join("keychain"),
        };
        let login = Login {
            path: home.join("absent"),
            keychain: Some(item),
            file: toml::from_str(rules).unwrap(),
        };

        let homes = [home.clone()];
        login.share(&homes).unwrap();
        let copy: Value = serde_json::from_slice(&fs::read(login.copy_in(&home)).unwrap()).unwrap();
        assert_eq!(copy, json!({"oauth": stored["oauth"]}));
        assert!(!program.with_extension("sent").exists());

        fs::write(login.copy_in(&home), r#"{"oauth": {"token": "new", "expires": 2}}"#).unwrap();
        login.share(&homes).unwrap();
        let renewed = json!({"oauth": {"token": "new", "expires": 2}, "other": "private"});
        let hex = crate::model::text::hex(renewed.to_string().as_bytes());
        assert_eq!(
            fs::read_to_string(program.with_extension("sent")).unwrap(),
            format!("add-generic-password -U -a \"user\" -s \"Some Service\" -X {hex}\n")
        );
        assert!(!home.join("absent").exists());
    }
}
