//! Reads the commit, branch and pull request from the variables of the CI system.

mod gerrit;
mod github;
mod gitlab;

use crate::wire::Pipeline;

#[derive(Default)]
pub struct Origin {
    /// The real head, and not the merge commit that CI made from it.
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<u32>,
    /// The branch that the pull request is to be merged into.
    pub target_branch: Option<String>,
    pub merge_queue: bool,
    pub patch_set: Option<u32>,
    pub pipeline: Option<Pipeline>,
    pub from_fork: bool,
    pub before: Before,
    /// The same for all jobs of a build, and for their retries.
    pub build: Option<String>,
    /// Whether a build of other sources can have that name too.
    pub is_build_ambiguous: bool,
    /// A number that grows with each push, and that a retried job keeps.
    pub sequence: Option<u64>,
    /// Whether the job has checked out `commit`, or a merge of it. A trusted job that acts for a pull request has not.
    pub is_checked_out: bool,
    /// Whether it is a pull request's, even if the number is not known.
    pub is_pull_request: bool,
}

/// Where the branch was before this push.
#[derive(Default, PartialEq)]
pub enum Before {
    #[default]
    Unknown,
    Nowhere,
    At(String),
}

impl Before {
    pub fn commit(&self) -> Option<&String> {
        if let Before::At(commit) = self { Some(commit) } else { None }
    }

    /// Every system gives zeros for a branch that is new.
    fn new(commit: Option<String>) -> Before {
        match commit {
            Some(commit) if commit.bytes().any(|digit| digit != b'0') => Before::At(commit),
            Some(_) => Before::Nowhere,
            None => Before::Unknown,
        }
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn number<T: std::str::FromStr>(name: &str) -> Option<T> {
    variable(name)?.parse().ok()
}

pub fn origin() -> anyhow::Result<Origin> {
    let has = |name| variable(name).is_some();
    match () {
        () if has("GITHUB_ACTIONS") => github::origin(),
        () if has("GITLAB_CI") => Ok(gitlab::origin()),
        () if has("ZUUL_PIPELINE") => Ok(gerrit::on_zuul()),
        () if has("GERRIT_PROJECT") => Ok(gerrit::on_jenkins()),
        () => Ok(Origin::default()),
    }
}
