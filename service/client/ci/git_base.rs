//! Finds the commit whose expectations are a run's baseline. A commit's own would always pass, so they are never taken
//! without a word.

use super::detect::{Before, Origin};
use super::repository::{DEEPEN, Repository};
use anyhow::{Context, bail, ensure};

pub struct Base {
    pub commit: String,
    pub why: String,
}

/// What is to be compared.
pub struct Question<'a> {
    /// What `--git-base` says.
    pub reference: &'a str,
    /// The commit that the outputs were built from.
    pub built: &'a str,
    pub origin: &'a Origin,
    pub on_release_branch: bool,
}

/// A branch, as `main` or `origin/main` names it.
struct Branch {
    remote: Option<String>,
    name: String,
}

pub fn find(repository: &Repository, question: &Question) -> anyhow::Result<Base> {
    let Question { reference, built, origin, .. } = *question;
    let named = branch(repository, reference);
    if origin.pull_request.is_some() {
        return of_pull_request(repository, question, named);
    }
    // A new release branch is compared with the branch that it was cut from.
    if question.on_release_branch && origin.before != Before::Nowhere {
        return before_the_push(repository, question);
    }
    let base = merge_base(repository, built, reference)?;
    let is_other_branch = named
        .zip(origin.branch.as_ref())
        .is_some_and(|(named, own)| *own != named.name && !own.ends_with(&format!("/{}", named.name)));
    match base.commit == built {
        false => Ok(base),
        true if reference == "HEAD" => Ok(Base { why: "this very commit, as --git-base HEAD asks".to_owned(), ..base }),
        true if is_other_branch => {
            Ok(Base { why: format!("this very commit, which {reference:.100} has already"), ..base })
        }
        true => before_the_push(repository, question),
    }
}

/// A pull request is compared with the branch that it is for, in place of the one that `--git-base` names.
fn of_pull_request(repository: &Repository, question: &Question, named: Option<Branch>) -> anyhow::Result<Base> {
    let reference = match named.zip(question.origin.target_branch.as_ref()) {
        Some((Branch { remote: Some(remote), .. }, target)) => format!("{remote}/{target}"),
        Some((_, target)) if repository.resolve(&format!("refs/heads/{target}")).is_some() => target.clone(),
        Some((_, target)) => format!("origin/{target}"),
        None => question.reference.to_owned(),
    };
    let base = merge_base(repository, question.built, &reference)?;
    let head = question.origin.commit.as_ref().and_then(|commit| repository.resolve(commit));
    let head = head.as_deref().unwrap_or(question.built);
    ensure!(
        repository.text(&["merge-base", "--is-ancestor", "--end-of-options", head, &reference]).is_err(),
        "the pull request's commit {head:.10} is in {reference} already, so its own expectations would be the baseline; \
         give --git-base a commit from before it"
    );
    Ok(base)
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
    let before = match &question.origin.before {
        // GitLab says this for a pipeline that no push started.
        Before::At(commit) if commit == question.built => None,
        Before::At(commit) => Some(repository.resolve(commit)),
        Before::Nowhere | Before::Unknown => None,
    };
    let (commit, why) = match (before, repository.resolve(&format!("{}^", question.built))) {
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
        (None, None) => (question.built.to_owned(), "this very commit, which is the branch's first"),
    };
    Ok(Base { commit, why: why.to_owned() })
}
