//! The ID token with which a CI job can prove whose it is, in place of a stored secret.

use super::detect::variable;
use anyhow::Context;

/// `None` if the job has no way to get one.
pub fn fetch(audience: &str) -> anyhow::Result<Option<String>> {
    #[derive(serde::Deserialize)]
    struct Issued {
        value: String,
    }
    if let Some(token) = variable("SPIRV_REVIEW_ID_TOKEN") {
        return Ok(Some(token));
    }
    // GitHub sets these for a job that has the permission `id-token: write`.
    let Some((url, bearer)) = variable("ACTIONS_ID_TOKEN_REQUEST_URL").zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
    else {
        return Ok(None);
    };
    let ask = || -> reqwest::Result<Issued> {
        let request = reqwest::blocking::Client::builder().user_agent(crate::wire::USER_AGENT).build()?.get(&url);
        request.query(&[("audience", audience)]).bearer_auth(&bearer).send()?.error_for_status()?.json()
    };
    let issued = backon::BlockingRetryable::retry(ask, backon::ExponentialBuilder::new()).call();
    Ok(Some(issued.context("GitHub gave the job no ID token")?.value))
}
