//! What every form passes through, so that no handler has to remember it.
//!
//! Its values are trimmed, and if it is refused, it comes back with them and the cause. The hidden fields of the `guard`
//! macro add more: `_once` makes it safe to repeat, `_ask` has it confirmed first, and `_say` is shown when it has worked.

use super::{Chrome, local, render};
use crate::server::actions::{App, forms};
use crate::server::http::cookies;
use crate::server::http::refusal::Refusal;
use crate::server::model::{Error, ErrorKind};
use askama::Template;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

/// A handler refuses with this what it will do only once the form says `confirmed`.
pub const UNCONFIRMED: ErrorKind = ErrorKind::Conflict("unconfirmed");
const SENT_BEFORE: &str =
    "That was done already, so it was not done again. A secret or link is shown only the first time.";

/// The fields that people type into, with their labels.
const TYPED: [(&str, &str); 14] = [
    ("api_url", "API address"),
    ("audience", "Address that jobs use"),
    ("baseline_branch", "Baseline branch"),
    ("comment", "Why"),
    ("issuer", "Issuer"),
    ("label", "Gerrit's label"),
    ("line_text", "Comment on the line"),
    ("name", "Name"),
    ("release_branches", "Release branches"),
    ("repository", "Repository"),
    ("repository_id", "Repository's number"),
    ("text", "Comment"),
    ("token", "Token"),
    ("url", "Address"),
];

/// A form as it was sent, to be confirmed or corrected.
#[derive(Template)]
#[template(path = "form_again.html")]
struct Again<'a> {
    chrome: Chrome,
    action: String,
    fields: &'a [(String, String)],
    message: &'a str,
    is_question: bool,
}

impl Again<'_> {
    fn label(&self, name: &str) -> Option<&'static str> {
        TYPED.iter().find(|typed| typed.0 == name && !self.is_question).map(|typed| typed.1)
    }
}

pub async fn guard(State(app): State<App>, request: Request, next: Next) -> Result<Response, Refusal> {
    let kind = request.headers().get(header::CONTENT_TYPE);
    let is_form = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"));
    // The forms with a password come back by themselves, and without it.
    let has_password =
        ["/sign-in", "/welcome/", "/account"].iter().any(|start| request.uri().path().starts_with(start));
    if request.method() != Method::POST || !is_form || has_password {
        return Ok(forget_notice(request, next).await);
    }
    let (mut parts, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(parts.clone(), body), &app).await;
    let body = body.map_err(|rejection| Refusal::from_status(rejection.status(), &rejection.body_text()))?;
    let mut fields: Vec<(String, String)> = serde_urlencoded::from_bytes(&body).unwrap_or_default();
    fields.iter_mut().for_each(|(_, value)| *value = value.trim().to_owned());
    let field = |name: &str| fields.iter().find(|field| field.0 == name).map(|field| field.1.as_str());
    let back = local(field("_back").or(field("here")).unwrap_or("/")).to_owned();
    let (chrome, action) = (Chrome::from_request_parts(&mut parts, &app).await?, parts.uri.to_string());
    let caller = chrome.caller.clone();
    let again = |message, is_question| {
        render(&Again {
            chrome: Chrome { here: back.clone(), ..chrome },
            action,
            fields: &fields,
            message,
            is_question,
        })
    };
    if let Some(question) = field("_ask") {
        caller.require_signed_in()?;
        return Ok(again(question, true)?);
    }
    if let Some(once) = field("_once")
        && !forms::claim(&app, &caller, once).await?
    {
        return Ok(with_notice(Redirect::to(&back), Some(Notice::good(SENT_BEFORE)), &caller.base_url));
    }

    let own: Vec<_> = fields.iter().filter(|(name, _)| !name.starts_with('_')).collect();
    let body = Body::from(serde_urlencoded::to_string(own).map_err(Error::internal)?);
    parts.headers.remove(header::CONTENT_LENGTH);
    let response = next.run(Request::from_parts(parts, body)).await;
    if response.status().is_success() || response.status().is_redirection() {
        return Ok(match field("_say").filter(|_| response.status().is_redirection()) {
            Some(notice) => with_notice(response, Some(Notice::good(notice)), &caller.base_url),
            None => response,
        });
    }
    if let Some(once) = field("_once") {
        forms::release(&app, &caller, once).await?;
    }
    let has_typed_text =
        fields.iter().any(|(name, value)| !value.is_empty() && TYPED.iter().any(|typed| typed.0 == name));
    Ok(match response.extensions().get::<Refusal>().cloned() {
        Some(refusal) if refusal.kind == Some(UNCONFIRMED) => again(&refusal.message, true)?,
        Some(refusal)
            if has_typed_text && (refusal.status.is_client_error() || refusal.kind == Some(ErrorKind::Busy)) =>
        {
            (refusal.status, again(&refusal.message, false)?).into_response()
        }
        _ => response,
    })
}

/// What the next page says of the last step.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Notice {
    pub text: String,
    pub is_warning: bool,
}

impl Notice {
    pub fn good(text: &str) -> Notice {
        Notice { text: format!("{text:.300}"), is_warning: false }
    }

    pub fn warning(text: &str) -> Notice {
        Notice { is_warning: true, ..Notice::good(text) }
    }
}

/// `None` takes away the one that there is.
pub fn with_notice(response: impl IntoResponse, notice: Option<Notice>, base_url: &str) -> Response {
    let json = notice.and_then(|notice| serde_json::to_vec(&notice).ok()).unwrap_or_default();
    let cookie = cookies::NOTICE.set(&BASE64_URL_SAFE_NO_PAD.encode(json), base_url);
    (axum::response::AppendHeaders([cookie]), response).into_response()
}

pub fn notice(headers: &header::HeaderMap, base_url: &str) -> Option<Notice> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cookies::NOTICE.read(headers, base_url)?).ok()?).ok()
}

/// A notice goes once a page has shown it.
async fn forget_notice(request: Request, next: Next) -> Response {
    let visit = request.extensions().get::<crate::server::http::visit::Visit>().cloned().unwrap_or_default();
    let has_notice = request.method() == Method::GET && notice(request.headers(), &visit.base_url).is_some();
    let response = next.run(request).await;
    if has_notice && response.status() == StatusCode::OK {
        with_notice(response, None, &visit.base_url)
    } else {
        response
    }
}
