//! GitLab. A status belongs to a pipeline there, and holds a merge only if that is the merge request's own.

use super::comments::{self, Routes};
use super::{Call, Comment, Failure, Forge, Manners, Rest, RunStatus};
use crate::wire::{Pipeline, Status};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use std::ops::RangeInclusive;
use std::time::Duration;

/// What GitLab says to a pending status for a commit that has one.
const ALREADY_PENDING: &str = "Cannot transition status via :enqueue from :pending";
/// The lowest access level that may set a status.
const DEVELOPER: u64 = 30;
const PROTECTED_BRANCH: &str =
    "On a protected branch a status needs a role that may merge or push there, which is Maintainer by default.";

pub struct Gitlab;

impl Forge for Gitlab {
    fn usual_api_url(&self) -> Option<&'static str> {
        Some("https://gitlab.com/api/v4")
    }

    fn repository_parts(&self) -> RangeInclusive<usize> {
        1..=20
    }

    fn manners(&self) -> &'static Manners {
        &Manners {
            introduce: |request: RequestBuilder, token| request.bearer_auth(token),
            reply_prefix: "",
            pause_after_writing: Duration::ZERO,
        }
    }

    fn root(&self, repository: &str) -> Vec<String> {
        vec!["projects".to_owned(), repository.to_owned()]
    }

    fn test<'a>(&self, rest: &'a Rest) -> Call<'a, ()> {
        Box::pin(async move {
            let project = rest.get(&[], None).await?;
            let level = |through: &str| project["permissions"][through]["access_level"].as_u64();
            match level("project_access").max(level("group_access")) {
                _ if project["id"].is_null() => Err(Failure::lasting("the address does not answer like GitLab's API")),
                Some(..DEVELOPER) => Err(Failure::lasting("the token's role is below Developer, which a status needs")),
                Some(DEVELOPER) if is_closed_to_developers(rest, &project["default_branch"]).await => {
                    Err(Failure::lasting(format!("the token's role is Developer. {PROTECTED_BRANCH}")))
                }
                _ => Ok(()),
            }
        })
    }

    fn is_closed<'a>(&self, rest: &'a Rest, pull_request: i64) -> Call<'a, bool> {
        Box::pin(async move {
            let found = rest.get(&["merge_requests", &pull_request.to_string()], None).await?;
            Ok(matches!(found["state"].as_str(), Some("merged" | "closed")))
        })
    }

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a RunStatus) -> Call<'a, ()> {
        let (state, description) = match status.run.status {
            Status::Passed => ("success", status.run.headline()),
            Status::Rejected | Status::Failed => ("failed", status.run.headline()),
            // GitLab has no way back from `running` to `pending`, and keeps a pending status's first description.
            Status::Uploading | Status::Processing | Status::Pending => ("pending", "Not decided yet".to_owned()),
        };
        let mut body =
            json!({ "state": state, "name": status.name(), "target_url": status.url, "description": description });
        Box::pin(async move {
            let Some(place) = place(rest, status).await? else { return Ok(()) };
            // A pipeline's own ref is not its branch, and a wrong one makes GitLab start another pipeline.
            match (place.pipeline, place.branch) {
                (Some(id), _) => body["pipeline_id"] = id.into(),
                (None, Some(branch)) => body["ref"] = branch.into(),
                (None, None) => {}
            }
            let other_project = place.project.map(|id| rest.below(&["projects", &id.to_string()]));
            let project = other_project.as_ref().unwrap_or(rest);
            match project.send(Method::POST, &["statuses", &place.commit], &body).await {
                Err(failure) if failure.message.contains(ALREADY_PENDING) => Ok(()),
                // Another status of the commit is being written.
                Err(failure) if failure.status == Some(409) => Err(Failure { retry_after: Some(1.0), ..failure }),
                Err(failure) if failure.status == Some(403) => {
                    Err(Failure { message: format!("{}. {PROTECTED_BRANCH}", failure.message), ..failure })
                }
                outcome => outcome.map(drop),
            }
        })
    }

    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, Option<i64>> {
        Box::pin(async move {
            let notes = ["merge_requests", &comment.pull_request.to_string(), "notes"];
            comments::put(rest, &Routes { list: &notes, edit: (Method::PUT, &notes) }, comment).await.map(Some)
        })
    }
}

async fn is_closed_to_developers(rest: &Rest<'_>, branch: &Value) -> bool {
    let Some(name) = branch.as_str() else { return false };
    let is_closed = |branch: Value| {
        branch["protected"] == true && branch["can_push"] == false && branch["developers_can_merge"] == false
    };
    rest.get(&["repository", "branches", name], None).await.is_ok_and(is_closed)
}

/// Where a status goes.
#[derive(Default)]
struct StatusTarget {
    /// Left out for the connected project. A fork's commits and pipelines are in the fork.
    project: Option<u64>,
    commit: String,
    pipeline: Option<u64>,
    branch: Option<String>,
}

async fn place(rest: &Rest<'_>, status: &RunStatus<'_>) -> Result<Option<StatusTarget>, Failure> {
    let run = status.place;
    let Some(commit) = run.commit.clone() else { return Ok(None) };
    let as_uploaded = match status.pipeline.cloned() {
        Some(Pipeline { id, commit }) => StatusTarget { commit, pipeline: Some(id), ..StatusTarget::default() },
        None => StatusTarget { commit: commit.clone(), branch: run.branch.clone(), ..StatusTarget::default() },
    };
    let Some(number) = run.pull_request.filter(|_| run.from_fork || status.pipeline.is_none()) else {
        return Ok(Some(as_uploaded));
    };
    let request = match rest.get(&["merge_requests", &number.to_string()], None).await {
        // The number is that of a pull request on a forge that GitLab mirrors.
        Err(failure) if failure.status == Some(404) => return Ok(Some(as_uploaded)),
        reply => reply?,
    };
    let (head, source) = (&request["head_pipeline"], request["source_project_id"].as_u64());
    let is_for_this_run = match as_uploaded.pipeline {
        Some(id) => head["id"] == id,
        None => request["sha"] == commit,
    };
    Ok(Some(match head["id"].as_u64().zip(head["sha"].as_str()).filter(|_| is_for_this_run) {
        Some((id, built)) => StatusTarget {
            project: head["project_id"].as_u64(),
            commit: built.to_owned(),
            pipeline: Some(id),
            branch: None,
        },
        None => StatusTarget {
            project: source,
            commit,
            pipeline: None,
            branch: request["source_branch"].as_str().map(str::to_owned),
        },
    }))
}
