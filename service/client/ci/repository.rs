//! What the working directory's git repository knows about a run's commit. Nothing is checked out or fetched.

use super::detect::Origin;
use crate::tool::inputs::git;
use anyhow::bail;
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

    /// The commit whose tree the outputs come from. For a pull request that is often a merge which CI made, and then the
    /// outputs have all of the target branch in them.
    pub fn built(&self, origin: &Origin) -> anyhow::Result<Option<String>> {
        let Some(commit) = &origin.commit else { return Ok(self.resolve("HEAD")) };
        match self.resolve(commit) {
            Some(commit) if origin.pull_request.is_some() && self.resolve("HEAD^2").as_ref() == Some(&commit) => {
                Ok(self.resolve("HEAD"))
            }
            Some(commit) => Ok(Some(commit)),
            None if origin.is_checked_out => Ok(self.resolve("HEAD")),
            None if origin.from_fork || origin.is_pull_request => {
                bail!("this repository does not have the commit {commit}; get it with `git fetch origin {commit}`")
            }
            None => Ok(None),
        }
    }

    /// A commit and its ancestors, children first, and whether there are more.
    pub fn ancestors(&self, commit: &str) -> anyhow::Result<(Vec<String>, bool)> {
        let listed =
            git::text(&self.root, &["rev-list", "--date-order", "-n", &MOST_ANCESTORS.to_string(), commit, "--"])?;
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
