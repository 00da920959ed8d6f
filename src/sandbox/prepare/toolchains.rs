//! Makes the programs on the user's PATH work inside, wherever they are installed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use std::path::{Path, PathBuf};

use super::Draft;
use crate::os::files::is_program;
use crate::sandbox::policy::{Engine, Rights};
use crate::sandbox::system;

/// The most entries of one folder whose links and interpreters are looked at.
const MAX_PROGRAMS: usize = 4096;

/// What the programs in a `bin` folder look for beside it.
const SIBLINGS: &[&str] = &["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];

/// Files by which the root of Go or of a JDK is known. All of such a folder is the toolchain.
const ROOT_MARKS: &[&str] = &["pkg/tool", "lib/jrt-fs.jar"];

/// A version manager: the variable that moves its folder, its place in HOME, and the parts of it
/// that hold programs. No parts means all of it.
const MANAGERS: &[(&str, &str, &[&str])] = &[
    ("RUSTUP_HOME", ".rustup", &[]),
    ("PYENV_ROOT", ".pyenv", &[]),
    ("RBENV_ROOT", ".rbenv", &[]),
    ("NODENV_ROOT", ".nodenv", &[]),
    ("GOENV_ROOT", ".goenv", &[]),
    ("NVM_DIR", ".nvm", &["versions", "alias", "nvm.sh", "nvm-exec"]),
    ("FNM_DIR", ".local/share/fnm", &["node-versions", "aliases"]),
    ("VOLTA_HOME", ".volta", &[]),
    ("ASDF_DATA_DIR", ".asdf", &[]),
    ("MISE_DATA_DIR", ".local/share/mise", &["installs", "plugins", "shims", "migrations"]),
    ("SDKMAN_DIR", ".sdkman", &["candidates"]),
];

/// The parts of a Homebrew prefix that hold programs. Its `var` and `etc` hold services' data.
const HOMEBREW: &[&str] =
    &["Cellar", "opt", "Frameworks", "etc/ca-certificates", "etc/openssl@3", "etc/ld.so.conf.d"];

/// Grants the toolchains and the plan's own paths, and sets PATH to what is left of the user's.
pub(super) fn grant(draft: &mut Draft) {
    let plan = draft.plan;
    let path = if let Engine::Container(container) = &mut draft.policy.engine {
        let data: Vec<PathBuf>;
        (container.replaced, data) = plan.read.iter().cloned().partition(|path| is_program(path));
        draft.policy.grants.extend(data.iter().map(|path| Rights::READ.on(path)));
        std::env::split_paths(&container.path).collect()
    } else {
        grant_those_of_the_host(draft)
    };
    let home = plan.paths.home();
    let installed_inside = [".local/bin", ".cargo/bin", "go/bin"].map(|folder| home.join(folder));
    draft.set("PATH", plan.search_path(path.into_iter().chain(installed_inside)));
}

/// Returns the folders of the user's PATH that could be granted.
fn grant_those_of_the_host(draft: &mut Draft) -> Vec<PathBuf> {
    let plan = draft.plan;
    let mut path: Vec<PathBuf> = Vec::new();
    for folder in plan.host_path() {
        if !path.contains(&folder) && draft.grant_if_harmless(&folder) {
            path.push(folder);
        }
    }
    let mut needs: Vec<PathBuf> = path.iter().flat_map(|folder| needs_of_folder(folder)).collect();
    for path in &plan.read {
        draft.policy.grants.push(Rights::READ.on(path));
        needs.extend(needs_of(path));
    }
    for (variable, usual, parts) in MANAGERS {
        let Some(root) = plan.host_folder(variable, usual) else { continue };
        draft.set(variable, &root);
        needs.extend(parts.iter().map(|part| root.join(part)));
        needs.extend(parts.is_empty().then_some(root));
    }
    needs.sort();
    needs.dedup();
    for need in needs {
        draft.grant_if_harmless(&need);
    }
    path
}

fn needs_of_folder(folder: &Path) -> Vec<PathBuf> {
    let Ok(real) = fs::canonicalize(folder) else { return Vec::new() };
    let mut needs = installation(&real);
    // The distribution's programs need nothing but its own folders.
    if system::holds_programs(&real) && !real.starts_with("/usr/local") {
        return needs;
    }
    // A version manager's shims all lead to one program.
    let programs: BTreeSet<PathBuf> = (fs::read_dir(&real).into_iter().flatten().flatten())
        .take(MAX_PROGRAMS)
        .filter_map(|entry| match fs::read_link(entry.path()) {
            Ok(target) => Some(real.join(target)),
            Err(_) => interpreter(&entry.path()),
        })
        .collect();
    needs.extend(programs.iter().flat_map(|program| needs_of(program)));
    needs
}

/// What must be readable for `program` to run: itself, its package and its interpreter's.
pub(in crate::sandbox) fn needs_of(program: &Path) -> Vec<PathBuf> {
    let programs = [program.to_owned()].into_iter().chain(interpreter(program));
    programs.flat_map(|program| package(&program)).collect()
}

fn package(program: &Path) -> Vec<PathBuf> {
    let Some(real) = fs::canonicalize(program).ok().filter(|real| is_program(real)) else {
        return Vec::new();
    };
    let mut needs = vec![program.to_owned()];
    // A virtual environment is where the link to its Python is, not where that leads.
    let named = program.parent().filter(|folder| folder.with_file_name("pyvenv.cfg").exists());
    needs.extend(named.into_iter().flat_map(installation));
    match real.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        Some(modules) => needs.push(modules.to_owned()),
        None => needs.extend(real.parent().into_iter().flat_map(installation)),
    }
    needs
}

/// The parts of the installation that `folder` holds the programs of.
fn installation(folder: &Path) -> Vec<PathBuf> {
    let is_bin = folder.ends_with("bin") || folder.ends_with("sbin");
    let Some(prefix) = folder.parent().filter(|_| is_bin && !system::holds_programs(folder)) else {
        return Vec::new();
    };
    if ROOT_MARKS.iter().any(|mark| prefix.join(mark).exists()) {
        return vec![prefix.to_owned()];
    }
    let mut parts: Vec<PathBuf> = SIBLINGS.iter().map(|part| prefix.join(part)).collect();
    if prefix.join("Cellar").is_dir() {
        parts.extend(HOMEBREW.iter().map(|part| prefix.join(part)));
    }
    if prefix.join("conda-meta").is_dir() {
        parts.push(prefix.join("ssl"));
        parts.push(prefix.join(format!("{}-conda-linux-gnu", std::env::consts::ARCH)));
    }
    // This one is every application's data, and only shares its name with an installation's.
    parts.retain(|part| !part.ends_with(".local/share") && part.exists());
    parts.push(folder.to_owned());
    parts
}

/// The program on a script's `#!` line.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = [0; 256];
    let length = is_program(script).then(|| File::open(script)?.read(&mut start))?.ok()?;
    let line = start[..length].strip_prefix(b"#!")?.trim_ascii_start();
    let program = Path::new(OsStr::from_bytes(line.split(u8::is_ascii_whitespace).next()?));
    program.is_absolute().then(|| program.to_owned())
}
