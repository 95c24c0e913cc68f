//! GitHub and its Enterprise Server.

use super::comments::{self, Routes};
use super::{Call, Comment, Failure, Forge, Manners, Rest, RunStatus};
use crate::wire::Status;
use reqwest::Method;
use serde_json::json;
use std::ops::RangeInclusive;
use std::time::Duration;

pub struct Github;

impl Forge for Github {
    fn usual_api_url(&self) -> Option<&'static str> {
        Some("https://api.github.com")
    }

    fn repository_parts(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn manners(&self) -> &'static Manners {
        const MANNERS: Manners = Manners {
            introduce: |request, token| {
                let request = request.bearer_auth(token).header("accept", "application/vnd.github+json");
                request.header("x-github-api-version", "2022-11-28")
            },
            reply_prefix: "",
            // GitHub asks for this.
            pause_after_writing: Duration::from_secs(1),
        };
        &MANNERS
    }

    fn root(&self, repository: &str) -> Vec<String> {
        ["repos"].into_iter().chain(repository.split('/')).map(str::to_owned).collect()
    }

    fn test<'a>(&self, rest: &'a Rest) -> Call<'a, ()> {
        Box::pin(async move {
            let repository = rest.get(&[], None).await?;
            // An app's token is told no permission at all.
            match (&repository["permissions"], &repository["id"]) {
                (_, id) if id.is_null() => Err(Failure::lasting("the address does not answer like GitHub's API")),
                (may, _) if may["pull"] == true && may["push"] == false => {
                    Err(Failure::lasting("the token's owner may not write to the repository, as a status needs"))
                }
                _ => Ok(()),
            }
        })
    }

    fn is_closed<'a>(&self, rest: &'a Rest, pull_request: i64) -> Call<'a, bool> {
        Box::pin(async move { Ok(rest.get(&["pulls", &pull_request.to_string()], None).await?["state"] == "closed") })
    }

    fn set_status<'a>(&self, rest: &'a Rest, status: &'a RunStatus) -> Call<'a, ()> {
        let state = match status.run.status {
            Status::Passed => "success",
            Status::Rejected => "failure",
            Status::Failed => "error",
            Status::Uploading | Status::Processing | Status::Pending => "pending",
        };
        let body = json!({ "state": state, "context": status.name(), "target_url": status.url, "description": status.run.headline() });
        Box::pin(async move {
            let Some(commit) = &status.place.commit else { return Ok(()) };
            rest.send(Method::POST, &["statuses", commit], &body).await.map(drop)
        })
    }

    fn put_comment<'a>(&self, rest: &'a Rest, comment: &'a Comment) -> Call<'a, Option<i64>> {
        Box::pin(async move {
            let number = comment.pull_request.to_string();
            let routes =
                Routes { list: &["issues", &number, "comments"], edit: (Method::PATCH, &["issues", "comments"]) };
            comments::put(rest, &routes, comment).await.map(Some)
        })
    }
}
