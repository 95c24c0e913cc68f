//! GitLab.

use super::comments::{self, Routes};
use super::{Call, Comment, CommitStatus, Forge, Rest};
use crate::server::outside::guard::Outbound;
use crate::server::store::forges::Account;
use crate::wire::Status;
use reqwest::Method;
use serde_json::json;
use std::ops::RangeInclusive;

/// What GitLab says to a pending status for a commit that has one.
const ALREADY_PENDING: &str = "Cannot transition status via :enqueue from :pending";

pub struct Gitlab;

impl Forge for Gitlab {
    fn usual_api_url(&self) -> &'static str {
        "https://gitlab.com/api/v4"
    }

    fn repository_parts(&self) -> RangeInclusive<usize> {
        1..=20
    }

    fn connect<'a>(&self, outbound: &'a Outbound, account: &'a Account) -> Rest<'a> {
        Rest::new(outbound, account, ["projects", &account.forge.repository])
    }

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a CommitStatus) -> Call<'a, ()> {
        let (state, description) = match status.run.status {
            Status::Passed => ("success", status.run.headline()),
            Status::Rejected | Status::Failed => ("failed", status.run.headline()),
            // GitLab has no way back from `running` to `pending`, and keeps a pending status's first description.
            Status::Uploading | Status::Processing | Status::Pending => ("pending", "Not decided yet".to_owned()),
        };
        let body =
            json!({ "state": state, "name": status.name(), "target_url": status.url, "description": description });
        Box::pin(async move {
            match rest.send(Method::POST, &["statuses", status.commit], &body).await {
                Err(failure) if failure.message.contains(ALREADY_PENDING) => Ok(()),
                outcome => outcome.map(drop),
            }
        })
    }

    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, i64> {
        Box::pin(async move {
            let notes = ["merge_requests", &comment.pull_request.to_string(), "notes"];
            comments::put(rest, &Routes { list: &notes, edit: (Method::PUT, &notes) }, comment).await
        })
    }
}
