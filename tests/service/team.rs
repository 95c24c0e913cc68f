//! A compiler team: a git repository, its CI, its forge and the service.
//!
//! The "compiler" turns each file of `shaders/`, which holds an opcode, into a module whose IDs start at `first-id`.

use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::Forge;
use crate::support::*;
use serde_json::json;
use std::path::Path;
use tempfile::TempDir;

#[derive(Clone, Copy, Debug)]
pub struct Habits {
    pub expectations_in_git: bool,
    pub forge: &'static str,
}

pub const IN_GIT: Habits = Habits { expectations_in_git: true, forge: "gitlab" };
pub const STORED: Habits = Habits { expectations_in_git: false, forge: "gitlab" };

pub struct Team {
    pub service: Service,
    pub forge: Forge,
    pub repository: TempDir,
    habits: Habits,
    token: String,
}

/// A run, and the commit that its check belongs on.
pub struct Check {
    pub run: String,
    pub commit: String,
}

impl Check {
    pub fn of(upload: Output) -> Check {
        let run = upload.json();
        Check { run: run["id"].to_string(), commit: run["commit"].as_str().unwrap().to_owned() }
    }
}

impl Team {
    /// `main` has the shaders `a` and `b`, and a passed run.
    pub fn new(habits: Habits, arguments: &[&str]) -> Team {
        let service = Service::with_project(&[&ALLOW_LOOPBACK, arguments].concat());
        let settings = if habits.expectations_in_git { "git-base = 'main'\nexpectations = 'expected'\n" } else { "" };
        let config = format!("project = 'compiler'\noutputs = 'build'\n{settings}");
        let repository = folder(&[("spirv-review.toml", &config), (".gitignore", "build\nevent.json\n")]);
        let (forge, token) = (Forge::connect(&service, habits.forge), service.token("compiler", "uploader"));
        let team = Team { service, forge, repository, habits, token };
        team.git("init -qb main");
        team.commit(&[("shaders/a", "OpFAdd"), ("shaders/b", "OpFSub"), ("first-id", "1")]);
        let first = team.ci_on_main();
        if !habits.expectations_in_git {
            assert_eq!(team.service.column(&format!("/runs/{}/changes", first.run), "verdict"), ["added", "added"]);
            team.review(&first, &["a", "b"]);
        }
        team.passes(&first);
        team
    }

    pub fn path(&self) -> &Path {
        self.repository.path()
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        Output::of(&mut shell(self.path(), &format!("git {arguments}"))).exits(0).stdout.trim().to_owned()
    }

    pub fn compile(&self, into: &str) {
        let _ = std::fs::remove_dir_all(self.path().join(into));
        let first_id = std::fs::read_to_string(self.path().join("first-id")).unwrap().parse().unwrap();
        for (name, opcode) in contents(&self.path().join("shaders")) {
            write(&self.path().join(into), &[(&name, &shader(str::from_utf8(&opcode).unwrap(), 0, first_id))]);
        }
    }

    /// Commits these files, with the expectations that follow if git holds them.
    pub fn commit(&self, files: Files) {
        write(self.path(), files);
        if self.habits.expectations_in_git {
            self.compile("expected");
        }
        self.git("add -A && git commit -q --allow-empty -m \"$(git rev-list --all --count)\"");
    }

    pub fn branch(&self, name: &str, from: &str, files: Files) {
        self.git(&format!("checkout -qB {name} {from}"));
        self.commit(files);
    }

    pub fn rebase(&self, branch: &str) {
        self.git(&format!("rebase -q -X theirs main {branch}"));
        self.commit(&[]);
    }

    pub fn squash_merge(&self, branch: &str) -> Check {
        self.git(&format!("checkout -q main && git merge -q --squash -X theirs {branch}"));
        self.commit(&[]);
        self.ci_on_main()
    }

    pub fn ci_on_main(&self) -> Check {
        self.ci(None, "main", "")
    }

    /// A pull request is built as a merge into `main`, as both forges can do.
    pub fn ci(&self, number: Option<u32>, branch: &str, arguments: &str) -> Check {
        self.ci_at(&self.git(&format!("rev-parse {branch}")), number, branch, arguments)
    }

    pub fn ci_at(&self, commit: &str, number: Option<u32>, branch: &str, arguments: &str) -> Check {
        self.git(&match number {
            Some(_) => format!("checkout -q --detach main && git merge -q --no-ff -X theirs -m merge {commit}"),
            None => format!("checkout -q --detach {commit}"),
        });
        self.compile("build");
        let (built, number_text) =
            (self.git("rev-parse HEAD"), number.map(|number| number.to_string()).unwrap_or_default());
        let mut job = shell(self.path(), &format!("spirv-review upload --wait --format json {arguments}"));
        job.env("SPIRV_REVIEW_URL", &self.service.url).env("SPIRV_REVIEW_TOKEN", &self.token);
        if self.habits.forge == "github" {
            let (name, reference, event) = match number {
                Some(_) => (
                    "pull_request",
                    format!("refs/pull/{number_text}/merge"),
                    json!({"pull_request": {"number": number, "head": {"sha": commit, "ref": branch}}}),
                ),
                None => ("push", format!("refs/heads/{branch}"), json!({})),
            };
            write(self.path(), &[("event.json", &event.to_string())]);
            job.envs([("GITHUB_ACTIONS", "true"), ("GITHUB_EVENT_NAME", name), ("GITHUB_EVENT_PATH", "event.json")]);
            job.envs([("GITHUB_SHA", &*built), ("GITHUB_REF", &reference), ("GITHUB_RUN_ID", commit)]);
        } else {
            job.envs([
                ("GITLAB_CI", "true"),
                ("CI_COMMIT_SHA", &built),
                ("CI_PIPELINE_ID", commit),
                ("CI_MERGE_REQUEST_IID", &number_text),
            ]);
            job.env(if number.is_some() { "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME" } else { "CI_COMMIT_BRANCH" }, branch);
            job.env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", if number.is_some() { commit } else { "" });
        }
        let run = Output::of(&mut job).json();
        assert_eq!(
            (&run["commit"], &run["branch"], &run["pull_request"]),
            (&json!(commit), &json!(branch), &json!(number))
        );
        self.git("checkout -q main");
        Check { run: run["id"].to_string(), commit: commit.to_owned() }
    }

    /// Builds what is checked out, and uploads it with these variables and arguments.
    pub fn upload(&self, variables: &str, arguments: &str) -> Output {
        self.compile("build");
        self.service.shell(self.path(), &format!("{variables} spirv-review upload --wait --format json {arguments}"))
    }

    #[track_caller]
    pub fn passes(&self, check: &Check) {
        assert_eq!(self.service.status(&check.run), "passed");
        self.forge.shows(&check.commit, "success");
    }

    /// Exactly these files wait for review, and the check has never been green.
    #[track_caller]
    pub fn waits(&self, check: &Check, paths: &[&str]) {
        assert_eq!(self.service.column(&format!("/runs/{}/changes?state=pending", check.run), "path"), paths);
        self.forge.shows(&check.commit, "pending");
        assert!(!self.forge.states(&check.commit, "spirv-review").contains(&"success".to_owned()));
    }

    #[track_caller]
    pub fn review(&self, check: &Check, paths: &[&str]) {
        self.waits(check, paths);
        self.service.cli(&["approve", &check.run, "--all", "--only-pending"]).exits(0);
        self.passes(check);
    }

    /// How the hints on the first pending file relate to it.
    pub fn hints(&self, check: &Check) -> Vec<String> {
        let change = &self.service.column(&format!("/runs/{}/changes?state=pending", check.run), "id")[0];
        self.service.column(&format!("/runs/{}/changes/{change}/hints", check.run), "relation")
    }
}
