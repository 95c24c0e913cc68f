//! `init`: writes a checkout's settings and its CI job.

use crate::client::ci::config;
use crate::client::ci::repository::Repository;
use crate::client::ci::survey::{Find, INFIX, Members, survey};
use crate::common::report::{Count, printable};
use crate::tool::copies::Copies;
use crate::tool::tree::{self, Update};
use crate::wire::ContentHash;
use anyhow::{Context, ensure};

const GITHUB: &str = include_str!("../../docs/examples/github.yml");
const GITHUB_FORKS: &str = include_str!("../../docs/examples/github-forks.yml");
const GITLAB: &str = include_str!("../../docs/examples/gitlab.yml");
const GITLAB_FILE: &str = ".gitlab/spirv-review.yml";
const GITHUB_FILES: [&str; 2] = [".github/workflows/spirv-review.yml", ".github/workflows/spirv-review-forks.yml"];
/// The first line of each file, by which it is known to be ours.
const SIGNATURE: &str = "# Written by `spirv-review init`.";

/// What the examples have in the places that differ between projects.
const SAMPLE_COMMAND: &str = "./update-expectations";
const SAMPLE_ACTION: &str = "OWNER/spirv-review";
const SAMPLE_FOLDER: &str = "tests/expected";

/// Find a checkout's expectations, and write spirv-review.toml and a CI job for them
#[derive(clap::Args)]
pub struct Arguments {
    /// The service's address
    #[arg(long, env = "SPIRV_REVIEW_URL")]
    url: String,
    /// [default: the name of the repository's folder]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The CI system to write a job for [default: the one that the checkout shows]
    #[arg(long, value_enum)]
    ci: Option<System>,
    /// The command that builds the compiler and rewrites the expectations in place
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// The repository on GitHub that has the Action
    #[arg(long, value_name = "OWNER/NAME")]
    action: Option<String>,
    /// Replace the files that an earlier `init` wrote
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum System {
    Github,
    Gitlab,
    None,
}

/// What the files are filled in from.
struct Plan<'a> {
    arguments: &'a Arguments,
    project: String,
    branch: String,
    system: System,
    /// Whether a job on GitLab needs rules to be in the pipeline that decides on a merge.
    needs_rules: bool,
    expectations: &'a Find,
    others: &'a [Find],
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let repository = Repository::open().context("this needs to run in a git repository")?;
    let finds = survey(&repository)?;
    let (expectations, others) = finds.split_first().context(
        "git has no expectations here; to keep the expectations in the service, set only url, project and outputs in \
         spirv-review.toml",
    )?;
    let folder_name = repository.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let plan = Plan {
        arguments,
        project: arguments.project.clone().unwrap_or(folder_name),
        branch: repository.default_branch().unwrap_or_else(|| "main".to_owned()),
        system: arguments.ci.unwrap_or_else(|| system_of(&repository)),
        needs_rules: has_merge_request_jobs(&repository),
        expectations,
        others,
    };
    let files = plan.files();
    let updates: Vec<Update> =
        files.iter().map(|(name, text)| update(&repository, name, text, arguments.force)).collect::<Result<_, _>>()?;
    let copies = Copies::new("init");
    let done = tree::write(&repository.root, &updates, &copies, |update, _| {
        let (_, text) = files.iter().find(|(name, _)| *name == update.path).context("it has no content")?;
        Ok(text.clone().into_bytes())
    });
    super::tell_of(&copies);
    if super::complain_of(&done.refused) {
        return Ok(super::ERROR);
    }
    let mut lines = vec![format!("Found {}", describe(expectations))];
    lines.extend(others.iter().map(|other| format!("Left out {}", describe(other))));
    lines.extend(files.iter().map(|(name, _)| format!("Wrote {name}")));
    lines.extend([String::new(), "Next:".to_owned()]);
    lines.extend((1..).zip(plan.next_steps()).map(|(number, step)| format!("{number}. {step}")));
    super::print(&String::from_iter(lines.iter().map(|line| format!("{}\n", printable(line)))))?;
    Ok(0)
}

fn update(repository: &Repository, name: &str, text: &str, may_replace: bool) -> anyhow::Result<Update> {
    let old_hash = tree::hash_at(&repository.root, name).with_context(|| format!("cannot write {name}"))?;
    if old_hash.is_some() {
        let is_ours = encoding_rs::UTF_8.decode(&std::fs::read(repository.root.join(name))?).0.starts_with(SIGNATURE);
        ensure!(is_ours, "{name} is there already, and init did not write it; move it away to start afresh");
        ensure!(may_replace, "{name} is there already; --force replaces it");
    }
    Ok(Update { path: name.to_owned(), old_path: None, old_hash, new_hash: Some(ContentHash::of(text.as_bytes())) })
}

fn describe(find: &Find) -> String {
    let names = match &find.members {
        Members::All => String::new(),
        Members::WithInfix => format!(", named *{INFIX}*"),
        Members::WithSuffix(suffix) => format!(", named *{suffix}"),
    };
    format!("{} in {}/{names}", (find.files as u64).of("file"), find.folder)
}

fn system_of(repository: &Repository) -> System {
    let (has, remote) = (|name| repository.root.join(name).exists(), repository.text(&["remote", "get-url", "origin"]));
    match remote.unwrap_or_default() {
        remote if has(".gitlab-ci.yml") || remote.contains("gitlab") => System::Gitlab,
        remote if has(".github") || remote.contains("github") => System::Github,
        _ => System::None,
    }
}

/// Whether jobs ask for merge request pipelines one by one. A workflow's rules would speak for ours too.
fn has_merge_request_jobs(repository: &Repository) -> bool {
    let has_line = |pattern| {
        let files = [".gitlab-ci.yml", ".gitlab", &format!(":!{GITLAB_FILE}")];
        repository.text(&[&["grep", "--untracked", "-qE", pattern, "--"], &files[..]].concat()).is_ok()
    };
    has_line("^[^#]*(merge_request_event|merge_requests|CI_MERGE_REQUEST_I?ID)") && !has_line("^workflow:")
}

/// A string that is valid in TOML and in YAML, whatever is in it.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Plan<'_> {
    fn url(&self) -> &str {
        self.arguments.url.trim().trim_end_matches('/')
    }

    fn files(&self) -> Vec<(&'static str, String)> {
        let jobs: &[_] = match self.system {
            System::Github => &[(GITHUB_FILES[0], GITHUB), (GITHUB_FILES[1], GITHUB_FORKS)],
            System::Gitlab => &[(GITLAB_FILE, GITLAB)],
            System::None => &[],
        };
        let jobs = jobs.iter().map(|&(name, sample)| (name, self.job(sample)));
        let files = [(config::NAME, self.settings())].into_iter().chain(jobs);
        files.map(|(name, text)| (name, format!("{SIGNATURE}\n{text}"))).collect()
    }

    fn settings(&self) -> String {
        let (Find { folder, members, .. }, git_base) = (self.expectations, format!("origin/{}", self.branch));
        let values = [
            ("url", self.url()),
            ("project", &self.project),
            ("git-base", &git_base),
            ("outputs", folder),
            // A fork's outputs are uploaded from another folder.
            ("expectations", folder),
        ];
        let choice = match members {
            Members::All => String::new(),
            Members::WithInfix => format!("ignore = [\"*\", \"!*{INFIX}*\"]\n"),
            Members::WithSuffix(suffix) => format!("expected-suffix = {}\n", quoted(suffix)),
        };
        values.iter().map(|(name, value)| format!("{name} = {}\n", quoted(value))).chain([choice]).collect()
    }

    fn job(&self, sample: &str) -> String {
        let with_rules = sample.replace("  # rules:", "  rules:").replace("  #   - if:", "    - if:");
        (if self.needs_rules { &with_rules } else { sample })
            .replace("[main,", &format!("[{},", quoted(&self.branch)))
            .replace(SAMPLE_FOLDER, &quoted(&self.expectations.folder))
            .replace("https://review.example.org", &quoted(self.url()))
            .replace(SAMPLE_ACTION, self.arguments.action.as_deref().unwrap_or(SAMPLE_ACTION))
            .replace(SAMPLE_COMMAND, &self.arguments.run.as_deref().map_or(SAMPLE_COMMAND.to_owned(), quoted))
    }

    fn next_steps(&self) -> Vec<String> {
        let (project, has_job) = (&self.project, self.system != System::None);
        let steps = [
            (
                true,
                format!("Create the project: spirv-review project create {project} --baseline-branch {}", self.branch),
            ),
            (
                true,
                format!(
                    "Connect the forge, and trust the repository or create a token: {}/projects/{project}/integrations",
                    self.url()
                ),
            ),
            (
                has_job && self.arguments.run.is_none(),
                format!("In the job, replace {SAMPLE_COMMAND} with the command that rewrites the expectations."),
            ),
            (
                self.system == System::Github && self.arguments.action.is_none(),
                format!("In both workflows, replace {SAMPLE_ACTION} with the repository that has the Action."),
            ),
            (self.system == System::Gitlab, "Add `include: .gitlab/spirv-review.yml` to .gitlab-ci.yml.".to_owned()),
            (!has_job, "In CI, rewrite the expectations and then run `spirv-review upload --wait`.".to_owned()),
            (
                !self.others.is_empty(),
                format!("If what was left out needs review too, give it a suite in {}.", config::NAME),
            ),
            (true, "Check it all with `spirv-review doctor`, and make spirv-review a required check.".to_owned()),
        ];
        steps.into_iter().filter_map(|(applies, step)| applies.then_some(step)).collect()
    }
}
