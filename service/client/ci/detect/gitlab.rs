//! GitLab CI.

use super::{Before, Origin, number, variable};
use crate::wire::Pipeline;

pub fn origin() -> Origin {
    let pull_request = number("CI_MERGE_REQUEST_IID").or(number("CI_EXTERNAL_PULL_REQUEST_IID"));
    let projects = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID").zip(variable("CI_MERGE_REQUEST_PROJECT_ID"));
    let pipeline = number("CI_PIPELINE_ID").zip(variable("CI_COMMIT_SHA")).map(|(id, commit)| Pipeline { id, commit });
    let source = variable("CI_PIPELINE_SOURCE");
    let is_child = source.as_deref() == Some("parent_pipeline");
    Origin {
        // The first is set only where the second is a merged result.
        commit: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or(variable("CI_COMMIT_SHA")),
        branch: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME").or(variable("CI_COMMIT_BRANCH")),
        pull_request,
        target_branch: variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
            .or(variable("CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME")),
        merge_queue: variable("CI_MERGE_REQUEST_EVENT_TYPE").is_some_and(|event| event == "merge_train"),
        // A child pipeline cannot hold a status.
        pipeline: pipeline.filter(|_| !is_child),
        from_fork: projects.is_some_and(|(source, target)| source != target),
        // It is zeros for every pipeline that no push has started, and then says nothing of a new branch.
        before: Before::new(
            variable("CI_COMMIT_BEFORE_SHA").filter(|_| source.as_deref().is_none_or(|source| source == "push")),
        ),
        sequence: number("CI_PIPELINE_ID"),
        build: variable("CI_PIPELINE_ID").map(|id| format!("gitlab-{id}")),
        is_checked_out: true,
        is_pull_request: pull_request.is_some(),
        ..Origin::default()
    }
}
