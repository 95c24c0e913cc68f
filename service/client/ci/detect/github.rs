//! GitHub Actions.

use super::{Before, Origin, variable};
use crate::wire::QueueEntry;
use anyhow::Context;
use serde_json::Value;

pub fn origin() -> anyhow::Result<Origin> {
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
        before: Before::new(text("/before")),
        build: variable("GITHUB_RUN_ID").map(|id| format!("github-{id}")),
        sequence: super::number("GITHUB_RUN_ID"),
        is_checked_out: !matches!(name.as_str(), "workflow_run" | "pull_request_target"),
        ..Origin::default()
    };
    if name == "workflow_run" {
        (origin.commit, origin.branch) = (text("/workflow_run/head_sha"), text("/workflow_run/head_branch"));
        origin.sequence = event["workflow_run"]["id"].as_u64();
        origin.from_fork =
            text("/workflow_run/head_repository/full_name") != text("/workflow_run/repository/full_name");
        origin.is_pull_request = text("/workflow_run/event").is_some_and(|event| event.starts_with("pull_request"));
        // For a fork this list has the pull requests of others, if any.
        origin.pull_request =
            number("/workflow_run/pull_requests/0/number").filter(|_| origin.is_pull_request && !origin.from_fork);
        origin.target_branch = text("/workflow_run/pull_requests/0/base/ref").filter(|_| origin.pull_request.is_some());
    } else if event["pull_request"].is_object() || reference.starts_with("refs/pull/") {
        origin.commit =
            Some(text("/pull_request/head/sha").context("GitHub's event does not name the pull request's head")?);
        origin.branch = text("/pull_request/head/ref").or(variable("GITHUB_HEAD_REF"));
        origin.pull_request = number("/pull_request/number")
            .or(number("/number"))
            .or(reference.split('/').nth(2).and_then(|n| n.parse().ok()));
        origin.from_fork = text("/pull_request/head/repo/full_name") != text("/pull_request/base/repo/full_name");
        origin.target_branch = text("/pull_request/base/ref").or(variable("GITHUB_BASE_REF"));
        origin.is_pull_request = true;
    } else if let Some(entry) = origin.branch.as_deref().and_then(QueueEntry::of_branch) {
        (origin.pull_request, origin.target_branch) = (Some(entry.pull_request), Some(entry.target_branch));
        origin.merge_queue = true;
    }
    Ok(origin)
}
