//! Which of the service's own baselines applies. Each run on a protected branch leaves one: its own, advanced by what
//! was accepted in it.

use super::changes::Sides;
use super::{Error, Result};
use crate::wire::{Manifest, RunId};
use std::collections::HashMap;

/// A run on a protected branch.
#[derive(Clone, Debug, Default)]
pub struct Landmark {
    pub id: RunId,
    pub commit: Option<String>,
    pub release_branch: Option<String>,
    /// Whether its changes are listed yet.
    pub is_planned: bool,
    pub has_passed: bool,
    pub baseline_commit: Option<String>,
}

/// What an upload says of its commit's history.
pub struct Ancestry<'a> {
    /// The commit and its ancestors, nearest first.
    pub commits: &'a [String],
    /// Whether the history goes on beyond them.
    pub is_cut_off: bool,
    /// The release branch that it is on or is meant for.
    pub release_branch: Option<&'a str>,
}

/// Where a baseline comes from, and why.
#[derive(Debug, PartialEq)]
pub enum Source {
    SameCommit(RunId),
    NearestAncestor(RunId),
    /// The upload came with no history.
    Newest(RunId),
    NoRunYet,
    NoAncestorHasOne,
}

/// `of_ancestors` are the runs of any of the commits. Any guess could hide a change, so a history that ends before a
/// baseline is refused.
pub fn source(ancestry: &Ancestry, of_ancestors: &[Landmark], newest: Option<RunId>) -> Result<Source> {
    let nearest = nearest(ancestry.commits, ancestry.release_branch, of_ancestors);
    Ok(match (nearest, newest) {
        (Some((0, id)), _) => Source::SameCommit(id),
        (Some((_, id)), _) => Source::NearestAncestor(id),
        (None, None) => Source::NoRunYet,
        (None, Some(_)) if ancestry.is_cut_off => return Err(history_too_short(ancestry.commits.len())),
        (None, Some(id)) if ancestry.commits.is_empty() => Source::Newest(id),
        (None, Some(_)) => Source::NoAncestorHasOne,
    })
}

/// The latest run of the nearest of the commits that has one, and how far away that commit is.
pub fn nearest(commits: &[String], release_branch: Option<&str>, of_ancestors: &[Landmark]) -> Option<(usize, RunId)> {
    let is_own = |run: &Landmark| run.release_branch.as_deref() == release_branch;
    // A release branch starts with the baseline of the branch that it was cut from.
    let may_inherit = release_branch.is_some() && !of_ancestors.iter().any(is_own);
    let usable = of_ancestors.iter().filter(|run| may_inherit || is_own(run));
    let mut latest_of: HashMap<&str, RunId> = HashMap::new();
    for (commit, id) in usable.filter_map(|run| Some((run.commit.as_deref()?, run.id))) {
        latest_of.entry(commit).and_modify(|latest| *latest = id.max(*latest)).or_insert(id);
    }
    commits.iter().enumerate().find_map(|(distance, commit)| Some((distance, *latest_of.get(commit.as_str())?)))
}

fn history_too_short(commits: usize) -> Error {
    let message = format!(
        "the history that was sent is cut off, and none of its {commits} commits has a baseline; deepen the clone with \
         `git fetch --unshallow` (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab), or rebase on the baseline branch"
    );
    Error::conflict("no_baseline", message)
}

impl Source {
    pub fn run(&self) -> Option<RunId> {
        match *self {
            Source::SameCommit(id) | Source::NearestAncestor(id) | Source::Newest(id) => Some(id),
            Source::NoRunYet | Source::NoAncestorHasOne => None,
        }
    }

    /// `commit` is that of the source's run.
    pub fn reason(&self, branch: &str, commit: Option<&str>) -> String {
        let why = match self {
            Source::SameCommit(_) => format!("the last run of this commit on {branch}"),
            Source::NearestAncestor(_) => format!("the nearest ancestor with a run on {branch}"),
            Source::Newest(_) => format!("the newest on {branch}, since the upload came with no git history"),
            Source::NoRunYet => format!("this suite has had no run on {branch}"),
            Source::NoAncestorHasOne => format!("no ancestor of this commit has had a run on {branch}"),
        };
        let at = commit.map(|commit| format!(" at {commit:.10}")).unwrap_or_default();
        match self.run() {
            Some(id) => format!("What was accepted up to run {id}{at}, {why}"),
            None => format!("Empty, so every output is added: {why}"),
        }
    }
}

/// The baseline that a run leaves.
pub fn advanced(mut baseline: Manifest, accepted: Vec<Sides>) -> Manifest {
    for change in accepted {
        baseline.remove(change.old_path.as_ref().unwrap_or(&change.path));
        baseline.extend(change.new_hash.map(|hash| (change.path, hash)));
    }
    baseline
}

/// Takes into a pull request's baseline what was approved in one that it is stacked on, where that was the same file
/// and the outputs have left it too. Returns the changes that it took.
pub fn stack(baseline: &mut Manifest, outputs: &Manifest, approved: Vec<Sides>) -> Vec<Sides> {
    let fits = |change: &Sides| {
        let old_path = change.old_path.as_ref().unwrap_or(&change.path);
        baseline.get(old_path) == change.old_hash.as_ref() && outputs.get(old_path) != change.old_hash.as_ref()
    };
    let taken = Vec::from_iter(approved.into_iter().filter(fits));
    *baseline = advanced(std::mem::take(baseline), taken.clone());
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(id: i64, commit: &str) -> Landmark {
        Landmark { id: RunId(id), commit: Some(commit.to_owned()), ..Landmark::default() }
    }

    /// `history` has one letter for each commit, the nearest first.
    fn commits(history: &str) -> Vec<String> {
        history.chars().map(String::from).collect()
    }

    #[test]
    fn the_baseline_is_the_latest_run_of_the_nearest_ancestor() {
        let runs = [run(1, "a"), run(4, "b"), run(2, "b"), run(3, "c")];
        let of = |history: &str, is_cut_off, newest: Option<i64>| {
            source(&Ancestry { commits: &commits(history), is_cut_off, release_branch: None }, &runs, newest.map(RunId))
                .ok()
        };
        assert_eq!(of("cba", false, Some(3)), Some(Source::SameCommit(RunId(3))));
        assert_eq!(of("xba", true, Some(3)), Some(Source::NearestAncestor(RunId(4))));
        assert_eq!(of("", false, Some(3)), Some(Source::Newest(RunId(3))));
        assert_eq!(of("xy", false, Some(3)), Some(Source::NoAncestorHasOne));
        assert_eq!(of("xy", true, None), Some(Source::NoRunYet));
        assert_eq!(of("xy", true, Some(3)), None);
    }

    #[test]
    fn a_release_branch_inherits_until_it_has_a_run_and_gives_nothing_back() {
        let runs = [run(1, "a"), Landmark { release_branch: Some("1.0".to_owned()), ..run(2, "r") }, run(3, "m")];
        let of = |history: &str, release_branch| {
            let commits = commits(history);
            let known: Vec<Landmark> =
                runs.iter().filter(|run| commits.contains(run.commit.as_ref().unwrap())).cloned().collect();
            source(&Ancestry { commits: &commits, is_cut_off: false, release_branch }, &known, None).unwrap().run()
        };
        assert_eq!(of("xa", Some("1.0")), Some(RunId(1)));
        assert_eq!(of("xmra", Some("1.0")), Some(RunId(2)));
        assert_eq!(of("xra", None), Some(RunId(1)));
    }
}
