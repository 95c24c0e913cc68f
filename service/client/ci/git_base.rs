//! Finds the commit whose expectations are a run's baseline. A commit's own would always pass, so they are taken only
//! where there is no other, or where they have passed already.

use super::built::Built;
use super::detect::{Before, Origin};
use super::repository::{DEEPEN, Repository};
use crate::wire::{JudgedAncestor, Project};
use anyhow::{Context, bail, ensure};

pub struct Base {
    pub commit: String,
    pub why: String,
}

/// What is to be compared.
pub struct Question<'a> {
    /// What `--git-base` says.
    pub reference: &'a str,
    pub built: &'a Built,
    pub origin: &'a Origin,
    pub project: &'a Project,
    /// Asks the service what a protected branch has seen of the built commit's history.
    pub judged_on: &'a dyn Fn(&str) -> anyhow::Result<JudgedAncestor>,
}

/// A branch, as `main` or `origin/main` names it.
struct Branch {
    remote: Option<String>,
    name: String,
}

pub fn find(repository: &Repository, question: &Question) -> anyhow::Result<Base> {
    let Question { reference, origin, project, .. } = *question;
    let (built, named) = (&question.built.commit, branch(repository, reference));
    if origin.pull_request.is_some() {
        return of_pull_request(repository, question, named);
    }
    let is_first_commit = || !repository.is_shallow && repository.resolve(&format!("{built}^")).is_none();
    ensure!(
        reference != "HEAD" || is_first_commit(),
        "--git-base HEAD would compare this commit with itself, which always passes; name its branch, as in origin/main"
    );
    let release_branch = origin.branch.as_ref().filter(|branch| project.is_release_branch(branch));
    let protected_branch = release_branch.or(origin.branch.as_ref().filter(|own| **own == project.baseline_branch));
    if let Some(own) = protected_branch
        && let Some(judged) = judged_on(repository, question, own)?.commit
    {
        // A commit that is asked for by name is taken if that shows more.
        let asked_for = Some(reference).filter(|_| named.is_none()).map(|commit| merge_base(repository, built, commit));
        let further_back = asked_for.transpose()?.filter(|base| repository.is_ancestor(&base.commit, &judged));
        return Ok(further_back.unwrap_or_else(|| nearest_judged(judged, own)));
    }
    // Otherwise a release branch is compared with the branch that it was cut from.
    if release_branch.is_some() && matches!(origin.before, Before::At(_)) {
        return before_the_push(repository, question);
    }
    let base = merge_base(repository, built, reference)?;
    if base.commit != *built {
        return Ok(base);
    }
    // The commit is on the branch that it is compared with, as a tag's is, or that of a branch which has just been cut.
    let shared = named.map(|named| named.name).filter(|name| project.is_release_branch(name));
    let shared = shared.as_ref().unwrap_or(&project.baseline_branch);
    match judged_on(repository, question, shared)? {
        JudgedAncestor { has_passed: true, .. } if origin.branch.as_ref() != Some(shared) => {
            Ok(Base { why: format!("this very commit, which has passed on {shared:.100}"), ..base })
        }
        JudgedAncestor { commit: Some(judged), .. } => Ok(nearest_judged(judged, shared)),
        _ => before_the_push(repository, question),
    }
}

fn judged_on(repository: &Repository, question: &Question, branch: &str) -> anyhow::Result<JudgedAncestor> {
    let judged = (question.judged_on)(branch)?;
    let may_lie_behind_the_cut =
        repository.is_shallow && judged.has_other_runs && judged.commit.is_none() && !judged.has_passed;
    ensure!(!may_lie_behind_the_cut, "this shallow clone has no commit that has had a run on {branch}; {DEEPEN}");
    Ok(judged)
}

fn nearest_judged(commit: String, branch: &str) -> Base {
    Base { commit, why: format!("where the runs on {branch:.100} left off") }
}

/// A pull request is compared with the branch that it is for, in place of the one that `--git-base` names.
fn of_pull_request(repository: &Repository, question: &Question, named: Option<Branch>) -> anyhow::Result<Base> {
    let (built, origin, is_named_commit) = (question.built, question.origin, named.is_none());
    let reference = match named.zip(origin.target_branch.as_ref()) {
        Some((Branch { remote: Some(remote), .. }, target)) => format!("{remote}/{target}"),
        Some((_, target)) if repository.resolve(&format!("refs/heads/{target}")).is_some() => target.clone(),
        Some((_, target)) => format!("origin/{target}"),
        None => question.reference.to_owned(),
    };
    let base = merge_base(repository, &built.commit, &reference)?;
    let head = origin.commit.as_ref().and_then(|commit| repository.resolve(commit));
    let head = head.as_deref().unwrap_or(&built.commit);
    ensure!(
        built.is_staged || !repository.is_ancestor(head, &reference),
        "the pull request's commit {head:.10} is in {reference} already, so its own expectations would be the baseline; \
         give --git-base a commit from before it, or commit or stage the pull request's changes"
    );
    // One of the pull request's own commits would hide what the earlier ones changed.
    let target =
        repository.branch_reference(origin.target_branch.as_ref().unwrap_or(&question.project.baseline_branch));
    let beyond_target = target.filter(|target| is_named_commit && !repository.is_ancestor(&base.commit, target));
    Ok(beyond_target.and_then(|target| merge_base(repository, &base.commit, &target).ok()).unwrap_or(base))
}

pub fn branch_name(repository: &Repository, reference: &str) -> Option<String> {
    branch(repository, reference).map(|branch| branch.name)
}

/// `None` for a commit, a tag or an expression.
fn branch(repository: &Repository, reference: &str) -> Option<Branch> {
    let full =
        repository.text(&["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", reference]);
    // A job may have fetched only the branch that its pull request is for.
    let full = full.unwrap_or_else(|_| format!("refs/remotes/{reference}"));
    if let Some(name) = full.strip_prefix("refs/heads/").filter(|_| reference != "HEAD") {
        return Some(Branch { remote: None, name: name.to_owned() });
    }
    let (remote, name) = full.strip_prefix("refs/remotes/")?.split_once('/')?;
    Some(Branch { remote: Some(remote.to_owned()), name: name.to_owned() })
}

fn merge_base(repository: &Repository, built: &str, reference: &str) -> anyhow::Result<Base> {
    let target = repository.resolve(reference).with_context(|| match repository.is_shallow {
        true => format!("this shallow clone does not have {reference}; {DEEPEN}, with that branch"),
        false => format!("git does not know {reference}; fetch it, or name it with its remote, as in origin/main"),
    })?;
    let base = repository.text(&["merge-base", built, &target]).ok();
    // Where the history is cut off, a nearer merge base may lie behind the cut.
    let is_cut_off = |base: &String| {
        let ends = repository.text(&["rev-list", "--max-parents=0", built, &target, &format!("^{base}"), "--"]);
        *base != target && base != built && !ends.is_ok_and(|ends| ends.is_empty())
    };
    if repository.is_shallow && base.as_ref().is_none_or(is_cut_off) {
        bail!("this clone is too shallow to find the merge base with {reference}; {DEEPEN}");
    }
    let commit = base.with_context(|| format!("this commit and {reference} have no history in common"))?;
    Ok(Base { commit, why: format!("the merge base with {reference:.100}") })
}

fn before_the_push(repository: &Repository, question: &Question) -> anyhow::Result<Base> {
    let built = &question.built.commit;
    // A forced push starts where it leaves the earlier history, and one that only goes back brings nothing.
    let start = |before: String| repository.text(&["merge-base", &before, built]).unwrap_or(before);
    let before = question.origin.before.commit().map(|commit| repository.resolve(commit).map(start));
    let before = before.filter(|before| before.as_ref() != Some(built));
    let (commit, why) = match (before, repository.resolve(&format!("{built}^"))) {
        (Some(Some(before)), _) => (before, "where the branch was before this push"),
        (Some(None), _) | (_, None) if repository.is_shallow => {
            bail!("this shallow clone lacks the branch's previous commit; {DEEPEN}")
        }
        (Some(None), _) => {
            bail!(
                "this clone lacks the commit that the branch had before this push; fetch it, or give another --git-base"
            )
        }
        (None, Some(parent)) => (parent, "this commit's parent"),
        (None, None) => (built.clone(), "this very commit, which is the branch's first"),
    };
    Ok(Base { commit, why: why.to_owned() })
}
