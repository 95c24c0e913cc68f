//! Requests to a forge's API, and what their failures mean.

use super::Login;
use crate::common::report::printable;
use crate::server::outside::guard::{Failure, Outbound, number_header, read_body};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde_json::Value;
use std::time::Duration;

/// How many seconds to wait after a rate limit that names no time.
const LIMIT_SECONDS: f64 = 60.0;

type Result<T> = std::result::Result<T, Failure>;

/// How one kind of forge likes to be called.
pub struct Manners {
    /// Adds the token, and any other headers.
    pub introduce: fn(RequestBuilder, &str) -> RequestBuilder,
    /// What a reply has before its JSON.
    pub reply_prefix: &'static str,
    pub pause_after_writing: Duration,
}

pub struct Rest<'a> {
    pub(super) outbound: &'a Outbound,
    pub(super) login: &'a Login,
    pub(super) manners: &'static Manners,
    /// The parts that every path starts with.
    pub(super) root: Vec<String>,
}

impl Rest<'_> {
    /// The same API, below another root.
    pub(super) fn below(&self, root: &[&str]) -> Rest<'_> {
        Rest { root: root.iter().map(|&part| part.to_owned()).collect(), ..*self }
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
        let mut url = self.outbound.check(&self.login.forge.api_url)?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.root).extend(parts);
        }
        Ok(url)
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Value> {
        let token = self.login.token.as_ref().map_err(Failure::clone)?;
        let request = (self.manners.introduce)(self.outbound.request(method, url.as_str())?, token);
        let response = body.into_iter().fold(request, |request, body| request.json(body)).send().await;
        if body.is_some() {
            tokio::time::sleep(self.manners.pause_after_writing).await;
        }
        let mut response = response?;
        let bytes = read_body(&mut response).await?;
        let json = bytes.strip_prefix(self.manners.reply_prefix.as_bytes()).unwrap_or(&bytes);
        let reply: Value = serde_json::from_slice(json).unwrap_or_default();
        if response.status().is_success() {
            return Ok(reply);
        }
        let is_plain =
            response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
        let said = match reply["message"].as_str() {
            _ if response.status().is_redirection() => {
                "If the repository was renamed, connect it by its new name.".into()
            }
            None if is_plain => String::from_utf8_lossy(&bytes),
            message => message.unwrap_or_default().into(),
        };
        let said = said.trim().replace(token, "…");
        let failure = Failure::of(&response);
        Err(Failure {
            message: format!("the forge {}. {:.200}", failure.message, printable(&said)).trim_end().to_owned(),
            retry_after: failure.retry_after.or_else(|| rate_limit(&response, &said)),
            ..failure
        })
    }
}

/// The seconds until a rate limit ends, if the reply is about one.
fn rate_limit(response: &Response, said: &str) -> Option<f64> {
    let header = |name: &str| number_header(response, &format!("x-{name}")).or_else(|| number_header(response, name));
    let reset = header("ratelimit-reset").filter(|_| header("ratelimit-remaining") == Some(0.0));
    let is_limited = response.status() == 429 || said.to_lowercase().contains("rate limit");
    reset.map(|reset| reset - chrono::Utc::now().timestamp() as f64).or(is_limited.then_some(LIMIT_SECONDS))
}
