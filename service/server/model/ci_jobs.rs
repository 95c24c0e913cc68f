//! What a CI system's ID token says of a job, and what that job may then upload.
//!
//! A repository is known by its number. The `sub` claim is never read, since its form can be configured and the names in
//! it can change hands.

use super::{Error, Result};
use crate::wire::{NewRun, Pipeline, QueueEntry, TrustedRepository};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MOST_AUDIENCES: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CiJob {
    pub repository: TrustedRepository,
    /// The repository's name, for showing only.
    pub name: String,
    origin: Claimed,
}

/// Where the job's outputs come from, as far as its token says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Claimed {
    commit: Option<String>,
    branch: Option<String>,
    pull_request: PullRequest,
    target_branch: Option<String>,
    pipeline: Option<Pipeline>,
    merge_queue: Option<bool>,
    from_fork: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum PullRequest {
    #[default]
    None,
    Numbered(u32),
    /// The job is a pull request's, and the upload must say which.
    Unnumbered,
    /// The token does not tell.
    Unknown,
}

fn text(claims: &Value, name: &str) -> Option<String> {
    claims[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

impl CiJob {
    /// The job once for each audience of its token. Empty if these are not the claims of a job on GitHub Actions or
    /// GitLab CI.
    pub fn from_claims(claims: &Value) -> Vec<CiJob> {
        let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        let audiences = audiences.iter().take(MOST_AUDIENCES).filter_map(Value::as_str);
        audiences.filter_map(|audience| CiJob::for_audience(claims, audience.to_owned())).collect()
    }

    fn for_audience(claims: &Value, audience: String) -> Option<CiJob> {
        let (repository_id, name, origin) = match text(claims, "repository_id") {
            Some(id) => (id, text(claims, "repository"), on_github(claims)),
            // In a merge request's pipeline, `project_id` is the source project's, wherever the job runs.
            None => {
                let id = text(claims, "job_project_id").or(text(claims, "project_id"))?;
                let origin = on_gitlab(claims, text(claims, "project_id").as_ref() != Some(&id));
                (id, text(claims, "job_project_path").or(text(claims, "project_path")), origin)
            }
        };
        let name = name.unwrap_or_else(|| repository_id.clone());
        Some(CiJob {
            repository: TrustedRepository { issuer: text(claims, "iss")?, repository_id, audience },
            name,
            origin,
        })
    }

    /// Fills in what the token says, and refuses an upload that says otherwise.
    pub fn bind(&self, run: &mut NewRun) -> Result<()> {
        let claimed = self.origin.clone();
        agree("commit", claimed.commit, &mut run.commit)?;
        agree("target branch", claimed.target_branch, &mut run.target_branch)?;
        agree("pipeline", claimed.pipeline, &mut run.pipeline)?;
        match (claimed.pull_request, run.pull_request) {
            (PullRequest::Numbered(number), _) => agree("pull request", Some(number), &mut run.pull_request)?,
            (PullRequest::None, Some(_)) => return Err(Error::forbidden("the job's ID token is not a pull request's")),
            (PullRequest::Unnumbered, None) => {
                return Err(Error::forbidden("the job's ID token is a pull request's, so its number must be given"));
            }
            _ => {}
        }
        if claimed.branch.is_none() && run.pull_request.is_none() && run.branch.is_some() {
            return Err(Error::forbidden("the job's ID token is not a branch's"));
        }
        agree("branch", claimed.branch, &mut run.branch)?;
        run.merge_queue = claimed.merge_queue.unwrap_or(run.merge_queue);
        run.from_fork |= claimed.from_fork;
        Ok(())
    }
}

fn agree<T: PartialEq + std::fmt::Debug>(what: &str, claimed: Option<T>, given: &mut Option<T>) -> Result<()> {
    match (claimed, &given) {
        (Some(claimed), Some(given)) if claimed != *given => {
            Err(Error::forbidden(format!("the job's ID token is for the {what} {claimed:?}, and not for {given:?}")))
        }
        (claimed, _) => {
            *given = claimed.or(given.take());
            Ok(())
        }
    }
}

fn on_github(claims: &Value) -> Claimed {
    let reference = text(claims, "ref").unwrap_or_default();
    let pulled = reference.strip_prefix("refs/pull/").and_then(|rest| rest.split('/').next()?.parse().ok());
    if let Some(number) = pulled {
        // The token's commit is the merge that GitHub made, and not the pull request's head.
        return Claimed {
            pull_request: PullRequest::Numbered(number),
            branch: text(claims, "head_ref"),
            target_branch: text(claims, "base_ref"),
            merge_queue: Some(false),
            ..Claimed::default()
        };
    }
    // These act for a pull request, with the claims of the default branch.
    if matches!(claims["event_name"].as_str(), Some("workflow_run" | "pull_request_target")) {
        return Claimed { pull_request: PullRequest::Unnumbered, merge_queue: Some(false), ..Claimed::default() };
    }
    let branch = reference.strip_prefix("refs/heads/").map(str::to_owned);
    let entry = branch.as_deref().and_then(QueueEntry::of_branch);
    Claimed {
        commit: text(claims, "sha"),
        branch,
        pull_request: entry.as_ref().map_or(PullRequest::None, |entry| PullRequest::Numbered(entry.pull_request)),
        merge_queue: Some(entry.is_some()),
        target_branch: entry.map(|entry| entry.target_branch),
        ..Claimed::default()
    }
}

fn on_gitlab(claims: &Value, from_fork: bool) -> Claimed {
    let pull_request = match claims["pipeline_source"].as_str() {
        Some("merge_request_event" | "external_pull_request_event") => PullRequest::Unnumbered,
        Some("parent_pipeline") => PullRequest::Unknown,
        _ => PullRequest::None,
    };
    let (commit, id) = (text(claims, "sha"), text(claims, "pipeline_id").and_then(|id| id.parse().ok()));
    let pipeline = id.zip(commit.clone()).map(|(id, commit)| Pipeline { id, commit });
    // Where there are only branch pipelines, a topic branch's is that of its merge request.
    let may_be_requested = pull_request == PullRequest::None && claims["ref_protected"] == "false";
    Claimed {
        // A merge request's may be a merge that GitLab made.
        commit: commit.filter(|_| pull_request == PullRequest::None),
        branch: text(claims, "ref").filter(|_| claims["ref_type"] == "branch"),
        // A child pipeline cannot hold a status.
        pipeline: pipeline.filter(|_| pull_request != PullRequest::Unknown),
        pull_request: if may_be_requested { PullRequest::Unknown } else { pull_request },
        from_fork,
        ..Claimed::default()
    }
}
