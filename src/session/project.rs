//! Works out a project's setup, test and dev commands from the files in the user's checkout.
//!
//! A detected setup runs unasked, so it only installs from a lock file into an ignored folder.

use std::path::Path;

use crate::config::RepositoryConfig;
use crate::error::Result;
use crate::os::files::read_project_file;

/// The repository's own commands, with detected ones where it names none.
pub fn commands(checkout: &Path) -> Result<RepositoryConfig> {
    let configured = RepositoryConfig::load(checkout)?;
    let project = Project(checkout);
    let detected = [Project::rust, Project::go, Project::node, Project::python, Project::ruby]
        .iter()
        .find_map(|detect| detect(&project))
        .unwrap_or_default();
    let choose = |own: Option<String>, detected: Option<String>| {
        own.or(detected).filter(|command| !command.trim().is_empty())
    };
    Ok(RepositoryConfig {
        setup: choose(configured.setup, detected.setup),
        test: choose(configured.test, detected.test),
        dev: choose(configured.dev, detected.dev),
    })
}

struct Project<'a>(&'a Path);

fn when(condition: bool, command: impl Into<String>) -> Option<String> {
    condition.then(|| command.into())
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        self.0.join(path).exists()
    }

    fn read(&self, path: &str) -> String {
        read_project_file(&self.0.join(path))
    }

    fn ignores(&self, folder: &str) -> bool {
        let (rules, _) = ignore::gitignore::Gitignore::new(self.0.join(".gitignore"));
        rules.matched(folder, true).is_ignore()
    }

    fn rust(&self) -> Option<RepositoryConfig> {
        self.has("Cargo.toml").then(|| RepositoryConfig {
            setup: None,
            test: Some("cargo test".to_owned()),
            dev: when(self.has("src/main.rs"), "cargo run"),
        })
    }

    fn go(&self) -> Option<RepositoryConfig> {
        self.has("go.mod").then(|| RepositoryConfig {
            setup: None,
            test: Some("go test ./...".to_owned()),
            dev: when(self.has("main.go"), "go run ."),
        })
    }

    fn node(&self) -> Option<RepositoryConfig> {
        const MANAGERS: [(&str, &str, &str); 4] = [
            ("pnpm-lock.yaml", "pnpm", "install --frozen-lockfile"),
            ("yarn.lock", "yarn", "install --frozen-lockfile"),
            ("bun.lock", "bun", "install --frozen-lockfile"),
            ("package-lock.json", "npm", "ci"),
        ];
        let manifest = self.read("package.json");
        let manifest: serde_json::Value =
            serde_json::from_str(manifest.trim_start_matches('\u{feff}')).ok()?;
        let locked = MANAGERS.into_iter().find(|(lock, ..)| self.has(lock));
        let manager = locked.map_or("npm", |(_, manager, _)| manager);
        let run = |script: &str| {
            // `npm init` writes a test script that only fails.
            let real = !manifest["scripts"][script].as_str()?.contains("no test specified");
            when(real, format!("{manager} run {script}"))
        };
        Some(RepositoryConfig {
            setup: locked.and_then(|(.., install)| {
                when(self.ignores("node_modules"), format!("{manager} {install}"))
            }),
            test: run("test"),
            dev: run("dev").or_else(|| run("start")),
        })
    }

    fn python(&self) -> Option<RepositoryConfig> {
        let manifests = ["pyproject.toml", "requirements.txt", "setup.py", "setup.cfg"];
        manifests.iter().any(|manifest| self.has(manifest)).then(|| {
            let (uv, django) = (self.has("uv.lock"), self.has("manage.py"));
            let python = if uv { "uv run python" } else { "python3" };
            let pytest = self.has("pytest.ini")
                || manifests.iter().any(|file| self.read(file).contains("pytest"));
            RepositoryConfig {
                // uv makes its own folder ignored.
                setup: when(uv, "uv sync --frozen"),
                test: when(pytest, format!("{python} -m pytest"))
                    .or(when(django, format!("{python} manage.py test"))),
                dev: when(django, format!("{python} manage.py runserver \"$PORT\"")),
            }
        })
    }

    fn ruby(&self) -> Option<RepositoryConfig> {
        self.has("Gemfile").then(|| RepositoryConfig {
            setup: when(self.has("Gemfile.lock"), "bundle install"),
            test: when(self.has("spec"), "bundle exec rspec")
                .or(when(self.has("bin/rails"), "bin/rails test"))
                .or(when(self.has("Rakefile") && self.has("test"), "bundle exec rake test")),
            dev: when(self.has("bin/rails"), "bin/rails server --port \"$PORT\""),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn detect(files: &[(&str, &str)]) -> [String; 3] {
        let checkout = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = checkout.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let found = commands(checkout.path()).unwrap();
        [found.setup, found.test, found.dev].map(Option::unwrap_or_default)
    }

    #[test]
    fn each_kind_of_project_is_recognised() {
        assert_eq!(
            detect(&[("Cargo.toml", ""), ("src/main.rs", "")]),
            ["", "cargo test", "cargo run"]
        );
        assert_eq!(detect(&[("go.mod", "")]), ["", "go test ./...", ""]);
        assert_eq!(
            detect(&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")]),
            ["uv sync --frozen", "uv run python -m pytest", ""]
        );
        assert_eq!(
            detect(&[("Gemfile", ""), ("spec/a_spec.rb", "")]),
            ["", "bundle exec rspec", ""]
        );
        assert_eq!(detect(&[("README.md", "")]), ["", "", ""]);
    }

    #[test]
    fn node_packages_are_installed_only_where_they_stay_out_of_the_diff() {
        let manifest = ("package.json", r#"{"scripts": {"test": "vitest", "dev": "vite"}}"#);
        let lock = ("pnpm-lock.yaml", "");
        assert_eq!(detect(&[manifest, lock]), ["", "pnpm run test", "pnpm run dev"]);
        let ignored = (".gitignore", "dist\r\n/node_modules/\r\n");
        assert_eq!(detect(&[manifest, lock, ignored])[0], "pnpm install --frozen-lockfile");
    }

    #[test]
    fn the_repository_overrides_or_turns_off_what_is_detected() {
        let config = (".agentmux/config.toml", "test = ''\ndev = 'make serve'");
        assert_eq!(detect(&[("Cargo.toml", ""), config]), ["", "", "make serve"]);
    }
}
