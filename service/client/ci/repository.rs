//! What the working directory's git repository knows about a run's commit. Nothing is checked out or fetched.

use crate::tool::inputs::git;
use chrono::{DateTime, Utc};
use std::path::{Path, PathBuf};

const MOST_ANCESTORS: usize = 2000;
pub const DEEPEN: &str = "deepen it with `git fetch --unshallow` (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab)";

pub struct Repository {
    pub root: PathBuf,
    pub is_shallow: bool,
}

impl Repository {
    pub fn open() -> anyhow::Result<Repository> {
        let root = PathBuf::from(git::text(Path::new("."), &["rev-parse", "--show-toplevel"])?);
        Ok(Repository { is_shallow: git::text(&root, &["rev-parse", "--is-shallow-repository"])? == "true", root })
    }

    pub fn resolve(&self, revision: &str) -> Option<String> {
        git::text(
            &self.root,
            &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")],
        )
        .ok()
    }

    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant]).is_ok()
    }

    /// The name under which the repository has a branch, as `origin` last showed it if it can.
    pub fn branch_reference(&self, branch: &str) -> Option<String> {
        let references = [format!("refs/remotes/origin/{branch}"), format!("refs/heads/{branch}")];
        references.into_iter().find(|reference| self.resolve(reference).is_some())
    }

    /// Where a branch was before it came to `commit`, if it is there now and this repository saw it move.
    pub fn previous_tip(&self, branch: &str, commit: &str) -> Option<String> {
        let reference =
            self.branch_reference(branch).filter(|reference| self.resolve(reference).as_deref() == Some(commit))?;
        self.resolve(&format!("{reference}@{{1}}"))
    }

    pub fn committed_at(&self, commit: &str) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp(self.describe(commit, "%ct")?.parse().ok()?, 0)
    }

    /// What git's `--format` says of a commit.
    pub fn describe(&self, commit: &str, format: &str) -> Option<String> {
        self.text(&[
            "log",
            "-1",
            "--no-show-signature",
            &format!("--format={format}"),
            "--end-of-options",
            commit,
            "--",
        ])
        .ok()
    }

    /// A commit and its ancestors, and whether there are more. What a merge brings in comes right after the merge.
    pub fn ancestors(&self, commit: &str) -> anyhow::Result<(Vec<String>, bool)> {
        let listed =
            git::text(&self.root, &["rev-list", "--topo-order", "-n", &MOST_ANCESTORS.to_string(), commit, "--"])?;
        let commits: Vec<String> = listed.lines().map(str::to_owned).collect();
        let has_more = self.is_shallow || commits.len() == MOST_ANCESTORS;
        Ok((commits, has_more))
    }

    pub fn text(&self, arguments: &[&str]) -> anyhow::Result<String> {
        git::text(&self.root, arguments)
    }

    /// The branch that the repository's `origin` starts with, or else the one that is checked out.
    pub fn default_branch(&self) -> Option<String> {
        let of_origin = self.text(&["symbolic-ref", "refs/remotes/origin/HEAD"]).ok();
        let of_origin = of_origin.and_then(|name| Some(name.strip_prefix("refs/remotes/origin/")?.to_owned()));
        of_origin.or_else(|| self.text(&["symbolic-ref", "--short", "HEAD"]).ok())
    }
}
