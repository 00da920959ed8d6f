//! Lets a session reuse what the host has downloaded, without being able to alter it.
//!
//! A cache that an agent could write would run its code in the user's next build. With mounts,
//! the session's cache is an overlay on the host's. Without, it is seeded with links to the
//! host's read-only files. Hard links would let writes through.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use walkdir::WalkDir;

use super::Draft;
use super::settings::GO_SETTINGS;
use crate::error::Result;
use crate::model::text::hex;
use crate::os::files::read_project_file;
use crate::sandbox::policy::{Engine, Overlay};

/// The most links made for one cache, which keeps a new session quick.
const MAX_SEEDS: usize = 8192;
/// Files by which a repository is known to need Python's caches.
const PYTHON_PROJECT: [&str; 3] = ["pyproject.toml", "requirements.txt", "setup.py"];

struct Cache {
    /// The variable that moves the tool's folder.
    variable: &'static str,
    /// Where that folder is in HOME otherwise, and inside the sandbox always.
    usual: &'static str,
    /// The part of the folder that holds downloads and no credentials.
    part: &'static str,
    /// What to seed without mounts, given the repository and the host's cache.
    seeds: fn(&Path, &Path) -> Vec<Seed>,
}

/// A path within a cache.
enum Seed {
    Link(PathBuf),
    /// For a file that its tool rewrites in place.
    Copy(PathBuf),
}

const PNPM_STORE: &str = ".local/share/pnpm/store";
const PIP: &str = if cfg!(target_os = "macos") { "Library/Caches/pip" } else { ".cache/pip" };

const CACHES: &[Cache] = &[
    Cache { variable: "CARGO_HOME", usual: ".cargo", part: "registry", seeds: locked_crates },
    Cache { variable: "CARGO_HOME", usual: ".cargo", part: "git", seeds: nothing },
    Cache { variable: "npm_config_cache", usual: ".npm", part: "_cacache", seeds: locked_tarballs },
    Cache { variable: "", usual: PNPM_STORE, part: "", seeds: nothing },
    Cache { variable: "", usual: ".cache/pnpm", part: "", seeds: nothing },
    Cache { variable: "YARN_CACHE_FOLDER", usual: ".cache/yarn", part: "", seeds: nothing },
    Cache { variable: "COREPACK_HOME", usual: ".cache/node/corepack", part: "", seeds: nothing },
    Cache { variable: "PIP_CACHE_DIR", usual: PIP, part: "", seeds: python_downloads },
    Cache { variable: "UV_CACHE_DIR", usual: ".cache/uv", part: "", seeds: python_downloads },
    Cache { variable: "", usual: ".cache/ms-playwright", part: "", seeds: installations },
    Cache {
        variable: "UV_PYTHON_INSTALL_DIR",
        usual: ".local/share/uv/python",
        part: "",
        seeds: installations,
    },
];

pub(super) fn share(draft: &mut Draft) -> Result<()> {
    let plan = draft.plan;
    let overlays = matches!(draft.policy.engine, Engine::Native(kernel) if kernel.namespaces);
    for (number, cache) in CACHES.iter().enumerate() {
        let host = plan.host_folder(cache.variable, cache.usual).map(|tool| tool.join(cache.part));
        let Some(host) = host.filter(|host| draft.private.spares(host)) else { continue };
        let inside = Path::new(cache.usual).join(cache.part);
        if !overlays {
            seed(draft, &host, &inside, (cache.seeds)(&plan.repository, &host));
        } else if let Some(inside) = plan.place_in_home(&inside) {
            fs::create_dir_all(&inside)?;
            let root = fs::canonicalize(&plan.paths.root)?;
            draft.policy.overlays.push(Overlay {
                host: fs::canonicalize(host)?,
                inside: root.join(inside.strip_prefix(&plan.paths.root)?),
                changes: root.join("caches").join(number.to_string()),
            });
        }
    }
    go_modules(draft);

    // pnpm would otherwise put its store in the workspace, which it cannot hard-link to from HOME.
    let store = serde_json::to_string(&plan.paths.home().join(PNPM_STORE))?;
    draft.write(".config/pnpm/rc", &format!("store-dir={store}\n"))?;
    draft.write(".config/pnpm/config.yaml", &format!("storeDir: {store}\n"))?;
    draft.set("UV_LINK_MODE", "copy");
    Ok(())
}

fn seed(draft: &mut Draft, host: &Path, inside: &Path, seeds: Vec<Seed>) {
    if seeds.is_empty() || !draft.grant_if_harmless(host) {
        return;
    }
    for seed in seeds.into_iter().take(MAX_SEEDS) {
        let (Seed::Link(path) | Seed::Copy(path)) = &seed;
        let original = Some(host.join(path)).filter(|original| original.exists());
        let Some(original) = original else { continue };
        let Some(place) = draft.plan.place_in_home(&inside.join(path)) else { continue };
        // Whatever is not seeded is simply downloaded again.
        let _ = match seed {
            Seed::Link(_) => symlink(original, place),
            Seed::Copy(_) => fs::File::create_new(place).and_then(|mut copy| {
                std::io::copy(&mut fs::File::open(original)?, &mut copy).map(drop)
            }),
        };
    }
}

/// Go can use the host's downloads as a proxy of its own, ahead of the usual one.
fn go_modules(draft: &mut Draft) {
    let plan = draft.plan;
    let modules = plan.host_folder("GOMODCACHE", "go/pkg/mod");
    let modules = modules.or_else(|| Some(plan.host_folder("GOPATH", "go")?.join("pkg/mod")));
    let downloads = modules.map(|modules| modules.join("cache/download"));
    let Some(downloads) = downloads.filter(|path| draft.grant_if_harmless(path)) else { return };

    let settings = fs::read_to_string(plan.paths.home().join(GO_SETTINGS)).unwrap_or_default();
    let configured = settings.lines().find_map(|line| line.strip_prefix("GOPROXY="));
    let usual = draft.env.get("GOPROXY").map(String::as_str).or(configured);
    let address: String = (downloads.as_os_str().as_encoded_bytes().iter())
        .map(|&byte| match byte {
            b'/' | b'.' | b'-' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).into(),
            _ => format!("%{byte:02X}"),
        })
        .collect::<Vec<String>>()
        .concat();
    let proxies =
        format!("file://{address},{}", usual.unwrap_or("https://proxy.golang.org,direct"));
    draft.set("GOPROXY", proxies);
}

fn nothing(_: &Path, _: &Path) -> Vec<Seed> {
    Vec::new()
}

fn names_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().into())
}

fn installations(_: &Path, cache: &Path) -> Vec<Seed> {
    names_in(cache)
        .filter(|name| !name.to_string_lossy().starts_with('.'))
        .map(Seed::Link)
        .collect()
}

fn locked_crates(repository: &Path, cache: &Path) -> Vec<Seed> {
    #[derive(Default, Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
    }
    let lock = read_project_file(&repository.join("Cargo.lock"));
    let mut packages = crate::config::from_toml::<Lock>(&lock).unwrap_or_default().package;
    // An agent may have written the lock file, and its words become paths.
    let plain = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+".contains(&byte))
    };
    packages.retain(|package| plain(&package.name) && package.version.split('.').all(plain));

    let mut seeds = Vec::new();
    for registry in names_in(&cache.join("cache")) {
        let (archives, index) =
            (Path::new("cache").join(&registry), Path::new("index").join(&registry));
        seeds.extend((!packages.is_empty()).then(|| Seed::Copy(index.join("config.json"))));
        for Package { name, version } in &packages {
            let entry = name.to_lowercase();
            let shelf = match entry.len() {
                length @ 0..=2 => length.to_string(),
                3 => format!("3/{}", &entry[..1]),
                _ => format!("{}/{}", &entry[..2], &entry[2..4]),
            };
            seeds.push(Seed::Link(archives.join(format!("{name}-{version}.crate"))));
            seeds.push(Seed::Copy(index.join(".cache").join(shelf).join(entry)));
        }
    }
    seeds
}

/// npm keeps a tarball under its digest, which the lock file has.
fn locked_tarballs(repository: &Path, _: &Path) -> Vec<Seed> {
    let lock = read_project_file(&repository.join("package-lock.json"));
    let seed = |rest: &str| {
        let digest: [u8; 64] =
            BASE64_STANDARD.decode(rest.split('"').next()?).ok()?.try_into().ok()?;
        let hex = hex(&digest);
        Some(Seed::Link(
            format!("content-v2/sha512/{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]).into(),
        ))
    };
    lock.split("\"sha512-").skip(1).filter_map(seed).collect()
}

/// pip and uv replace a file of their cache by renaming, which a link does not hinder.
fn python_downloads(repository: &Path, cache: &Path) -> Vec<Seed> {
    if !PYTHON_PROJECT.iter().any(|name| repository.join(name).exists()) {
        return Vec::new();
    }
    let downloads = |name: &PathBuf| {
        ["http", "wheels", "simple-", "archive-"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    };
    let seeds: Vec<Seed> = (names_in(cache).filter(downloads))
        .flat_map(|folder| WalkDir::new(cache.join(folder)))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(cache).ok()?.to_owned()))
        .filter(|path| {
            path.to_string_lossy().starts_with("archive-")
                || path.extension().is_none_or(|kind| kind != "lock")
        })
        .map(Seed::Link)
        .take(MAX_SEEDS + 1)
        .collect();
    // uv would install a partly seeded wheel without noticing.
    if seeds.len() > MAX_SEEDS { Vec::new() } else { seeds }
}
