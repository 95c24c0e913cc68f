//! The REST client that the commands use. Every request that it retries is one that can be repeated safely.

pub mod apply;
pub mod ci;
pub mod upload;

use crate::common::report::printable;
use crate::wire::{ContentHash, ErrorReply, IdToken, JobToken, Page, Run, Until};
use anyhow::{Context, anyhow};
use backon::{BlockingRetryable, ExponentialBuilder};
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

pub struct Client {
    http: reqwest::blocking::Client,
    base: Url,
    token: Option<String>,
    /// Why there is no token.
    no_token: String,
    retries: usize,
}

struct Failure {
    error: anyhow::Error,
    is_temporary: bool,
}

/// reqwest leaves the choice of cryptography to the program.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative is a much longer C build")]
pub fn choose_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Client {
    pub fn new(url: &str, token: Option<&str>, retries: usize) -> anyhow::Result<Client> {
        choose_tls_provider();
        let base = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.with_context(|| format!("{url:?} is not an address like http://127.0.0.1:8080"))?;
        let http = reqwest::blocking::Client::builder()
            .user_agent(crate::wire::USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(15))
            .timeout(Duration::from_secs(300));
        // Loading the system's certificates takes longer than most requests.
        let http = if base.scheme() == "http" { http.tls_certs_only([]) } else { http };
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let no_token = "set SPIRV_REVIEW_TOKEN".to_owned();
        let mut client = Client { http: http.build()?, base, token, no_token, retries };
        if client.token.is_none() {
            // A public project can be read without one, so this may not matter.
            match client.job_token() {
                Ok(token) => client.token = token,
                Err(cause) => client.no_token = format!("{cause:#}"),
            }
        }
        Ok(client)
    }

    pub fn address(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// What the service gives for the CI job's ID token, if the job has one.
    fn job_token(&self) -> anyhow::Result<Option<String>> {
        let Some(id_token) = ci::id_token::fetch(self.address())? else { return Ok(None) };
        let body = IdToken { id_token };
        Ok(Some(self.post::<JobToken>(&["job-tokens"], &body)?.token))
    }

    /// `route` holds the parts after `/api/v1`, each of which stays one part whatever is in it.
    fn send(
        &self,
        method: Method,
        route: &[&str],
        prepare: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> anyhow::Result<Vec<u8>> {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("the service's address has no path"))?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(route);
        let attempt = || {
            let request = prepare(self.http.request(method.clone(), url.clone()));
            let request = self.token.iter().fold(request, RequestBuilder::bearer_auth);
            request.send().map_err(|error| self.unreachable(error)).and_then(|response| self.read(response))
        };
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_delay(Duration::from_secs(8));
        let outcome = attempt.retry(backoff.with_max_times(self.retries)).when(|failure| failure.is_temporary);
        let warn = |failure: &Failure, delay: Duration| {
            eprintln!("{}; trying again in {:.1} s", printable(&failure.error.to_string()), delay.as_secs_f32())
        };
        outcome.notify(warn).call().map_err(|failure| failure.error)
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let is_temporary = !error.is_builder();
        let cause = anyhow::Error::from(error).root_cause().to_string();
        Failure { error: anyhow!("cannot reach {}: {cause}", self.base), is_temporary }
    }

    fn read(&self, response: Response) -> Result<Vec<u8>, Failure> {
        let (status, is_exchange) = (response.status(), response.url().path().ends_with("/job-tokens"));
        let body = response.bytes().map_err(|error| self.unreachable(error))?;
        if status.is_success() {
            return Ok(body.into());
        }
        let error = match serde_json::from_slice::<ErrorReply>(&body) {
            Ok(_) if status == StatusCode::UNAUTHORIZED && self.token.is_none() && !is_exchange => {
                anyhow!("this needs a token; {}", self.no_token)
            }
            Ok(reply) => anyhow!("{} ({})", reply.error.message, reply.error.code),
            Err(_) => anyhow!("{} answered {status}", self.base),
        };
        Err(Failure { error, is_temporary: matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504) })
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> anyhow::Result<T> {
        serde_json::from_slice(body)
            .with_context(|| format!("{} does not answer like a spirv-review service", self.base))
    }

    pub fn get<T: DeserializeOwned>(&self, route: &[&str], query: &impl Serialize) -> anyhow::Result<T> {
        self.parse(&self.send(Method::GET, route, |request| request.query(query))?)
    }

    pub fn post<T: DeserializeOwned>(&self, route: &[&str], body: &impl Serialize) -> anyhow::Result<T> {
        self.parse(&self.send(Method::POST, route, |request| request.json(body))?)
    }

    /// A client for requests that must not be sent twice.
    pub fn without_retries(self) -> Client {
        Client { retries: 0, ..self }
    }

    /// Every item of a paged list.
    pub fn list<T: DeserializeOwned>(&self, route: &[&str]) -> anyhow::Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let page: Page<T> = self.get(route, &[("limit", Some(1000)), ("cursor", cursor)])?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    pub fn run(&self, id: i64) -> anyhow::Result<Run> {
        self.get(&["runs", &id.to_string()], &())
    }

    /// The service holds each reply back until the run is that far, for a while.
    pub fn wait(&self, mut run: Run, until: Until) -> anyhow::Result<Run> {
        while !until.is_met_by(&run) {
            run = self.get(&["runs", &run.id.to_string()], &[("wait", "25"), ("until", &until.to_string())])?;
        }
        Ok(run)
    }

    pub fn markdown(&self, run: &Run) -> anyhow::Result<String> {
        Ok(String::from_utf8(self.send(Method::GET, &["runs", &run.id.to_string(), "summary.md"], |request| request)?)?)
    }

    pub fn content(&self, project: &str, hash: &ContentHash) -> anyhow::Result<Vec<u8>> {
        let bytes = self.send(Method::GET, &["projects", project, "contents", hash.as_str()], |request| request)?;
        anyhow::ensure!(
            ContentHash::of(&bytes) == *hash,
            "the service sent content that does not have the hash {hash}"
        );
        Ok(bytes)
    }
}
