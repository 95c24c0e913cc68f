//! GitHub and its Enterprise Server.

use super::comments::{self, Routes};
use super::{Call, Comment, CommitStatus, Forge, Rest};
use crate::server::outside::guard::Outbound;
use crate::server::store::forges::Account;
use crate::wire::Status;
use reqwest::Method;
use serde_json::json;
use std::ops::RangeInclusive;
use std::time::Duration;

pub struct Github;

impl Forge for Github {
    fn usual_api_url(&self) -> &'static str {
        "https://api.github.com"
    }

    fn repository_parts(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn connect<'a>(&self, outbound: &'a Outbound, account: &'a Account) -> Rest<'a> {
        let mut rest = Rest::new(outbound, account, ["repos"].into_iter().chain(account.forge.repository.split('/')));
        rest.headers = &[("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")];
        // GitHub asks for this.
        rest.pause_after_writing = Duration::from_secs(1);
        rest
    }

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a CommitStatus) -> Call<'a, ()> {
        let state = match status.run.status {
            Status::Passed => "success",
            Status::Rejected => "failure",
            Status::Failed => "error",
            Status::Uploading | Status::Processing | Status::Pending => "pending",
        };
        let body = json!({ "state": state, "context": status.name(), "target_url": status.url, "description": status.run.headline() });
        Box::pin(async move { rest.send(Method::POST, &["statuses", status.commit], &body).await.map(drop) })
    }

    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, i64> {
        Box::pin(async move {
            let number = comment.pull_request.to_string();
            let routes =
                Routes { list: &["issues", &number, "comments"], edit: (Method::PATCH, &["issues", "comments"]) };
            comments::put(rest, &routes, comment).await
        })
    }
}
