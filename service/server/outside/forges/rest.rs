//! Requests to one repository on a forge, and what their failures mean.

use crate::server::outside::guard::{Failure, Outbound, number_header};
use crate::server::store::forges::Account;
use reqwest::{Method, Response, Url};
use serde_json::Value;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How many seconds to wait after a rate limit that names no time.
const LIMIT_SECONDS: f64 = 60.0;
const LARGEST_REPLY: usize = 16 << 20;

type Result<T> = std::result::Result<T, Failure>;

pub struct Rest<'a> {
    outbound: &'a Outbound,
    account: &'a Account,
    /// The parts of the repository's path in the API.
    repository: Vec<&'a str>,
    pub(super) headers: &'static [(&'static str, &'static str)],
    pub(super) pause_after_writing: Duration,
    has_called: AtomicBool,
}

impl<'a> Rest<'a> {
    pub(super) fn new(
        outbound: &'a Outbound,
        account: &'a Account,
        repository: impl IntoIterator<Item = &'a str>,
    ) -> Rest<'a> {
        let (repository, has_called) = (repository.into_iter().collect(), AtomicBool::new(false));
        Rest { outbound, account, repository, headers: &[], pause_after_writing: Duration::ZERO, has_called }
    }

    pub fn has_called(&self) -> bool {
        self.has_called.load(Ordering::Relaxed)
    }

    pub(super) async fn get(&self, path: &[&str], query: Option<&str>) -> Result<Value> {
        let mut url = self.url(path)?;
        url.set_query(query);
        self.call(Method::GET, url, None).await
    }

    pub(super) async fn send(&self, method: Method, path: &[&str], body: &Value) -> Result<Value> {
        self.call(method, self.url(path)?, Some(body)).await
    }

    /// Each of `parts` stays one part of the path, whatever is in it.
    fn url(&self, parts: &[&str]) -> Result<Url> {
        let mut url = self.outbound.check(&self.account.forge.api_url)?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.repository).extend(parts);
        }
        Ok(url)
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Value> {
        self.has_called.store(true, Ordering::Relaxed);
        let request = self.outbound.request(method, url.as_str())?.bearer_auth(&self.account.token);
        let request = self.headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let response = body.into_iter().fold(request, |request, body| request.json(body)).send().await;
        if body.is_some() {
            tokio::time::sleep(self.pause_after_writing).await;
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
        failure.message = format!("the forge {} {:.200}", failure.message, crate::tool::report::printable(&said))
            .trim_end()
            .to_owned();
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
