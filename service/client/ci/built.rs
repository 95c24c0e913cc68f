//! Finds what a run's outputs were built from.
//!
//! For a pull request that is seldom its own commit. CI merges it into its target, rebases or squashes it, or only stages
//! its changes. The outputs then have all of the target in them, and the pull request's own merge base would be stale.

use super::detect::Origin;
use super::repository::Repository;
use anyhow::bail;

pub struct Built {
    pub commit: String,
    /// Whether the pull request's changes are in the index, on top of `commit`.
    pub is_staged: bool,
}

impl Built {
    /// What git can list the built files from.
    pub fn tree(&self, repository: &Repository) -> anyhow::Result<String> {
        if self.is_staged { repository.text(&["write-tree"]) } else { Ok(self.commit.clone()) }
    }
}

/// `None` if the repository knows nothing of the run's commit. `targets` name the branch that a pull request is for.
pub fn find(repository: &Repository, origin: &Origin, targets: &[String]) -> anyhow::Result<Option<Built>> {
    let named = origin.commit.as_ref().and_then(|commit| repository.resolve(commit));
    let Some(head) = repository.resolve("HEAD") else { return Ok(None) };
    let is_pull_request = origin.pull_request.is_some();
    let is_on_target = || targets.iter().any(|target| repository.is_ancestor(&head, target));
    let lacks_changes = || named.as_ref().map_or_else(is_on_target, |commit| !repository.is_ancestor(commit, &head));
    let has_staged = || repository.text(&["diff", "--cached", "--quiet"]).is_err();
    if is_pull_request && !origin.from_fork && lacks_changes() && has_staged() {
        return Ok(Some(Built { commit: head, is_staged: true }));
    }
    let is_its_checkout = origin.is_pull_request && origin.is_checked_out;
    let commit = match (&origin.commit, named) {
        (None, _) => head,
        (_, Some(commit)) if !is_pull_request || commit == head => commit,
        (_, Some(commit)) if is_made_from(repository, &commit) => head,
        // The job has only added commits of its own.
        (_, Some(commit)) if repository.resolve("HEAD^2").is_none() && repository.is_ancestor(&commit, &head) => commit,
        (_, Some(_)) if is_its_checkout && !is_on_target() => head,
        (_, Some(commit)) => commit,
        (_, None) if origin.is_checked_out => head,
        (Some(commit), None) if origin.from_fork || origin.is_pull_request => {
            bail!("this repository does not have the commit {commit}; get it with `git fetch origin {commit}`")
        }
        (_, None) => return Ok(None),
    };
    Ok(Some(Built { commit, is_staged: false }))
}

/// Whether HEAD is a merge of the commit, or a rebased copy of it.
fn is_made_from(repository: &Repository, commit: &str) -> bool {
    let authorship = |commit| repository.describe(commit, "%an %ae %at %B");
    repository.resolve("HEAD^2").as_deref() == Some(commit) || authorship("HEAD") == authorship(commit)
}
