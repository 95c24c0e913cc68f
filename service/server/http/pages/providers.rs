//! The way to a sign-in provider, and back. It starts with a link, since the content security policy keeps forms here.

use super::accounts::enter;
use super::{Parameters, local};
use crate::server::actions::App;
use crate::server::actions::joining;
use crate::server::http::cookies;
use crate::server::http::refusal::Refusal;
use crate::server::model::Caller;
use crate::server::model::{Error, Result};
use crate::server::outside::providers::{Challenge, Provider};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    next: String,
    invitation: Option<String>,
    /// Whether to add the provider to the account that is signed in.
    connect: bool,
}

/// What the browser keeps while it is away: the provider's name, the challenge, and what it is all for.
type Kept = (String, Challenge, Intent);

fn find<'a>(app: &'a App, name: &str) -> Result<&'a Provider> {
    app.providers.iter().find(|provider| provider.kind.name() == name).ok_or_else(|| Error::not_found("provider"))
}

pub async fn leave(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Parameters(intent): Parameters<Intent>,
) -> std::result::Result<Response, Refusal> {
    let is_from_elsewhere = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    if is_from_elsewhere && (intent.connect || intent.invitation.is_some()) {
        return Err(Refusal::from_status(StatusCode::FORBIDDEN, ""));
    }
    let challenge = Challenge::random();
    let address = find(&app, &name)?.address(&caller.base_url, &challenge).await?;
    let kept: Kept = (name, challenge, intent);
    let cookie = cookies::SIGN_IN
        .set(&BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&kept).map_err(Error::internal)?), &caller.base_url);
    Ok(([cookie], Redirect::to(address.as_str())).into_response())
}

#[derive(Deserialize)]
pub struct Answer {
    state: Option<String>,
    code: Option<String>,
}

pub async fn come_back(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Parameters(answer): Parameters<Answer>,
) -> Result<Response> {
    let provider = find(&app, &name)?;
    let kept = cookies::SIGN_IN.read(&headers, &caller.base_url);
    let kept = kept.and_then(|text| serde_json::from_slice::<Kept>(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok());
    let kept = kept.filter(|(asked, challenge, _)| *asked == name && Some(&challenge.state) == answer.state.as_ref());
    let stale =
        || Error::invalid("invalid_request", "this sign-in has expired, or began in another browser; try again");
    let (_, challenge, intent) = kept.ok_or_else(stale)?;
    let code = answer.code.ok_or_else(|| Error::forbidden(format!("{} did not sign you in", provider.label)))?;
    let person = provider.person(&caller.base_url, &challenge, code).await?;
    let (user, destination) = match intent.invitation {
        Some(secret) => joining::accept(&app, &caller, provider, &person, &secret).await?,
        None if intent.connect => (joining::connect(&app, &caller, provider, &person).await?, "/account".to_owned()),
        None => (joining::sign_in(&app, &caller, provider, &person).await?, intent.next),
    };
    let spent = axum::response::AppendHeaders([cookies::SIGN_IN.set("", &caller.base_url)]);
    Ok((spent, enter(&app, &caller, &user, local(&destination)).await?).into_response())
}
