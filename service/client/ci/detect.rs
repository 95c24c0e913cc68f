//! Reads the commit, branch and pull request from GitHub Actions and GitLab CI.

use anyhow::Context;
use serde_json::Value;

#[derive(Default)]
pub struct Origin {
    /// The real head, and not the merge commit that CI made from it.
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<u32>,
    pub from_fork: bool,
    /// Where the branch was before this push.
    pub before: Option<String>,
    /// The same for all jobs of a pipeline, and for their retries.
    pub pipeline: Option<String>,
    /// Whether the job has checked out `commit`, or a merge of it. A trusted job that acts for a pull request has not.
    pub is_checked_out: bool,
    /// Whether it is a pull request's, even if the number is not known.
    pub is_pull_request: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Both systems give zeros for a branch that is new.
fn real(commit: Option<String>) -> Option<String> {
    commit.filter(|commit| commit.bytes().any(|digit| digit != b'0'))
}

pub fn origin() -> anyhow::Result<Origin> {
    match (variable("GITHUB_ACTIONS"), variable("GITLAB_CI")) {
        (Some(_), _) => github(),
        (_, Some(_)) => Ok(gitlab()),
        _ => Ok(Origin::default()),
    }
}

fn github() -> anyhow::Result<Origin> {
    let read = |path: &String| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(path)?)?);
    let event = variable("GITHUB_EVENT_PATH")
        .map(|path| read(&path).with_context(|| format!("cannot read GitHub's event in {path}")));
    let (event, name) = (event.transpose()?.unwrap_or_default(), variable("GITHUB_EVENT_NAME").unwrap_or_default());
    let text = |pointer: &str| Some(event.pointer(pointer)?.as_str()?.to_owned());
    let number = |pointer: &str| u32::try_from(event.pointer(pointer)?.as_u64()?).ok();
    let reference = variable("GITHUB_REF").unwrap_or_default();
    let mut origin = Origin {
        commit: variable("GITHUB_SHA"),
        branch: reference.strip_prefix("refs/heads/").map(str::to_owned),
        before: real(text("/before")),
        pipeline: variable("GITHUB_RUN_ID").map(|id| format!("github-{id}")),
        is_checked_out: !matches!(name.as_str(), "workflow_run" | "pull_request_target"),
        ..Origin::default()
    };
    if name == "workflow_run" {
        (origin.commit, origin.branch) = (text("/workflow_run/head_sha"), text("/workflow_run/head_branch"));
        origin.from_fork =
            text("/workflow_run/head_repository/full_name") != text("/workflow_run/repository/full_name");
        origin.is_pull_request = text("/workflow_run/event").is_some_and(|event| event.starts_with("pull_request"));
        // For a fork this list has the pull requests of others, if any.
        origin.pull_request =
            number("/workflow_run/pull_requests/0/number").filter(|_| origin.is_pull_request && !origin.from_fork);
    } else if event["pull_request"].is_object() || reference.starts_with("refs/pull/") {
        origin.commit =
            Some(text("/pull_request/head/sha").context("GitHub's event does not name the pull request's head")?);
        origin.branch = text("/pull_request/head/ref").or(variable("GITHUB_HEAD_REF"));
        origin.pull_request = number("/pull_request/number")
            .or(number("/number"))
            .or(reference.split('/').nth(2).and_then(|n| n.parse().ok()));
        origin.from_fork = text("/pull_request/head/repo/full_name") != text("/pull_request/base/repo/full_name");
        origin.is_pull_request = true;
    } else if name == "merge_group" {
        // The queue's branch is named gh-readonly-queue/BASE/pr-NUMBER-COMMIT.
        origin.pull_request = reference.rsplit_once("/pr-").and_then(|(_, rest)| rest.split('-').next()?.parse().ok());
    }
    Ok(origin)
}

fn gitlab() -> Origin {
    let pull_request = variable("CI_MERGE_REQUEST_IID")
        .or(variable("CI_EXTERNAL_PULL_REQUEST_IID"))
        .and_then(|number| number.parse().ok());
    let projects = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").zip(variable("CI_MERGE_REQUEST_PROJECT_ID"));
    Origin {
        // The first is set only where the second is a merged result.
        commit: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(variable("CI_COMMIT_SHA")),
        branch: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME").or(variable("CI_COMMIT_BRANCH")),
        pull_request,
        from_fork: projects.is_some_and(|(source, target)| source != target),
        before: real(variable("CI_COMMIT_BEFORE_SHA")),
        pipeline: variable("CI_PIPELINE_ID").map(|id| format!("gitlab-{id}")),
        is_checked_out: true,
        is_pull_request: pull_request.is_some(),
    }
}
