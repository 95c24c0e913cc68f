//! The calls to GitHub's and GitLab's REST APIs.

use crate::outbound::{Failure, Outbound, number_header};
use crate::store::forges::Account;
use crate::wire::{ForgeKind, Run, Status};
use reqwest::{Method, Response, Url};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// GitHub asks for this pause after each request that writes.
const PAUSE: Duration = Duration::from_secs(1);
/// And for this many seconds after a rate limit that names no time.
const LIMIT_SECONDS: f64 = 60.0;
const COMMENTS_PER_PAGE: usize = 100;
const MOST_PAGES: usize = 50;
const LARGEST_REPLY: usize = 16 << 20;

type Result<T> = std::result::Result<T, Failure>;

pub struct Api<'a> {
    outbound: &'a Outbound,
    account: &'a Account,
    is_github: bool,
    has_called: AtomicBool,
}

impl<'a> Api<'a> {
    pub fn new(outbound: &'a Outbound, account: &'a Account) -> Api<'a> {
        Api {
            outbound,
            account,
            is_github: account.forge.kind == ForgeKind::Github,
            has_called: AtomicBool::new(false),
        }
    }

    pub fn has_called(&self) -> bool {
        self.has_called.load(Ordering::Relaxed)
    }

    pub async fn set_status(&self, commit: &str, run: &Run, url: &str) -> Result<()> {
        let name =
            if run.suite == "default" { "spirv-review".to_owned() } else { format!("spirv-review/{}", run.suite) };
        let state = match (run.status, self.is_github) {
            (Status::Passed, _) => "success",
            (Status::Rejected, true) => "failure",
            (Status::Failed, true) => "error",
            (Status::Rejected | Status::Failed, false) => "failed",
            // GitLab has no way back from `running` to `pending`.
            (Status::Uploading | Status::Processing | Status::Pending, _) => "pending",
        };
        let name_field = if self.is_github { "context" } else { "name" };
        // GitLab keeps a pending status's first description.
        let description =
            if state == "pending" && !self.is_github { "Not decided yet".to_owned() } else { run.headline() };
        let body = json!({ "state": state, name_field: name, "target_url": url, "description": description });
        match self.call(Method::POST, self.url(&["statuses", commit])?, Some(body)).await {
            Err(failure) if failure.message.contains("Cannot transition status via :enqueue from :pending") => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Edits our comment, or creates it, and returns its ID. The marker finds one whose creation only seemed to fail.
    pub async fn put_comment(&self, number: i64, known: Option<i64>, marker: &str, text: &str) -> Result<i64> {
        let (number, body) = (number.to_string(), json!({ "body": format!("{marker}{text}") }));
        let comments = self.url(&if self.is_github {
            ["issues", &number, "comments"]
        } else {
            ["merge_requests", &number, "notes"]
        })?;
        if let Some(id) = known {
            match self.edit_comment(&number, id, &body).await {
                Err(failure) if failure.status == Some(404) => {}
                outcome => return outcome,
            }
        }
        if let Some(id) = self.find_comment(&comments, marker.trim_end()).await? {
            return self.edit_comment(&number, id, &body).await;
        }
        let created = self.call(Method::POST, comments, Some(body)).await?;
        created["id"].as_i64().ok_or_else(|| "the reply to a new comment has no ID".to_owned().into())
    }

    async fn edit_comment(&self, number: &str, id: i64, body: &Value) -> Result<i64> {
        let (method, url) = match self.is_github {
            true => (Method::PATCH, self.url(&["issues", "comments", &id.to_string()])?),
            false => (Method::PUT, self.url(&["merge_requests", number, "notes", &id.to_string()])?),
        };
        self.call(method, url, Some(body.clone())).await.map(|_| id)
    }

    async fn find_comment(&self, comments: &Url, marker: &str) -> Result<Option<i64>> {
        for page in 1..=MOST_PAGES {
            let mut url = comments.clone();
            url.set_query(Some(&format!("per_page={COMMENTS_PER_PAGE}&page={page}")));
            let reply = self.call(Method::GET, url, None).await?;
            let listed = reply.as_array().map_or(&[][..], Vec::as_slice);
            let ours =
                listed.iter().find(|comment| comment["body"].as_str().is_some_and(|body| body.starts_with(marker)));
            if ours.is_some() || listed.len() < COMMENTS_PER_PAGE {
                return Ok(ours.and_then(|comment| comment["id"].as_i64()));
            }
        }
        Ok(None)
    }

    /// Each of `parts` stays one part of the path, whatever is in it.
    fn url(&self, parts: &[&str]) -> Result<Url> {
        let (forge, mut url) = (&self.account.forge, self.outbound.check(&self.account.forge.api_url)?);
        if let Ok(mut path) = url.path_segments_mut() {
            match self.is_github {
                true => path.pop_if_empty().push("repos").extend(forge.repository.split('/')),
                false => path.pop_if_empty().extend(["projects", &forge.repository]),
            }
            .extend(parts);
        }
        Ok(url)
    }

    async fn call(&self, method: Method, url: Url, body: Option<Value>) -> Result<Value> {
        self.has_called.store(true, Ordering::Relaxed);
        let mut request = self.outbound.request(method, url.as_str())?.bearer_auth(&self.account.token);
        if self.is_github {
            request =
                request.header("accept", "application/vnd.github+json").header("x-github-api-version", "2022-11-28");
        }
        let response = body.iter().fold(request, |request, body| request.json(body)).send().await;
        if self.is_github && body.is_some() {
            tokio::time::sleep(PAUSE).await;
        }
        let mut response = response?;
        let (mut failure, mut bytes) = (Failure::of(&response), Vec::new());
        while let Some(chunk) = response.chunk().await?.filter(|_| bytes.len() < LARGEST_REPLY) {
            bytes.extend_from_slice(&chunk);
        }
        let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if response.status().is_success() {
            return Ok(reply);
        }
        let said = reply["message"].as_str().unwrap_or_default().replace(&self.account.token, "…");
        failure.message =
            format!("the forge {} {:.200}", failure.message, crate::report::printable(&said)).trim_end().to_owned();
        failure.retry_after = failure.retry_after.or_else(|| rate_limit(&response, &said));
        Err(failure)
    }
}

/// The seconds until a rate limit ends, if the reply is about one.
fn rate_limit(response: &Response, said: &str) -> Option<f64> {
    let header = |name: &str| number_header(response, &format!("x-{name}")).or_else(|| number_header(response, name));
    let reset = header("ratelimit-reset").filter(|_| header("ratelimit-remaining") == Some(0.0));
    let is_limited = response.status() == 429 || said.to_lowercase().contains("rate limit");
    reset.map(|reset| reset - chrono::Utc::now().timestamp() as f64).or(is_limited.then_some(LIMIT_SECONDS))
}
