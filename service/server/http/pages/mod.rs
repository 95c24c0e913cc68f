//! The HTML pages. They work without JavaScript, which adds keys and updates in place.

mod accounts;
mod admin;
mod change;
mod compare;
mod examples;
mod form_guard;
mod forms;
mod headings;
mod history;
mod integrations;
mod next;
mod pattern;
mod projects;
mod providers;
mod reference;
mod run;
mod run_bar;
mod search;
mod settings;
mod size;
mod tokens;

use super::refusal::Refusal;
use crate::common::report::export::{DIFF_SCRIPT, KEYS_SCRIPT, STYLES};
use crate::server::actions::App;
use crate::server::model::Caller;
use crate::server::model::{Error, Result};
use askama::Template;
use axum::Router;
use axum::extract::{FromRequestParts, Path};
use axum::http::{Method, StatusCode, header, request::Parts};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use std::sync::LazyLock;

/// `api` is the OpenAPI document.
pub fn router(app: &App, api: serde_json::Value) -> Router<App> {
    Router::new()
        .route("/", get(projects::list))
        .route("/runs/{run}/dismissal", post(projects::dismiss))
        .route("/sign-in", get(accounts::sign_in_page).post(accounts::sign_in))
        .route("/sign-in/{provider}", get(providers::leave))
        .route("/sign-in/{provider}/callback", get(providers::come_back))
        .route("/admin", get(admin::accounts).post(admin::invite))
        .route("/admin/log", get(admin::log))
        .route("/admin/users/{user}", post(admin::update))
        .route("/admin/users/{user}/reset", post(admin::reset))
        .route("/sign-out", post(accounts::sign_out))
        .route("/welcome/{secret}", get(accounts::welcome_page).post(accounts::welcome))
        .route("/account", get(accounts::account_page).post(accounts::change_password))
        .route("/compare", get(compare::form).post(compare::compare).layer(super::upload_limit(app)))
        .route("/reference", get(reference::page).layer(axum::Extension(std::sync::Arc::new(api))))
        .route("/projects", post(projects::create))
        .route("/projects/{project}", get(projects::runs))
        .route("/projects/{project}/decisions", get(projects::decisions))
        .route("/projects/{project}/history", get(history::page))
        .route("/projects/{project}/blame", get(history::blame))
        .route("/projects/{project}/size", get(size::page))
        .route("/projects/{project}/integrations", get(integrations::page))
        .route("/projects/{project}/forge", post(integrations::set_forge))
        .route("/projects/{project}/forge/remove", post(integrations::remove_forge))
        .route("/projects/{project}/forge/resend", post(integrations::resend_undelivered))
        .route("/projects/{project}/trusted-repository", post(integrations::trust))
        .route("/projects/{project}/trusted-repository/remove", post(integrations::distrust))
        .route("/projects/{project}/deliveries/{delivery}/resend", post(integrations::resend_delivery))
        .route("/projects/{project}/webhooks", post(integrations::add_webhook))
        .route("/projects/{project}/webhooks/{webhook}/remove", post(integrations::remove_webhook))
        .route("/projects/{project}/settings", get(settings::page).post(settings::update))
        .route("/projects/{project}/delete", post(settings::delete))
        .route("/projects/{project}/members", post(settings::set_member))
        .route("/projects/{project}/members/{user}/remove", post(settings::remove_member))
        .route("/projects/{project}/tokens", get(tokens::page).post(tokens::create))
        .route("/projects/{project}/tokens/{token}/revoke", post(tokens::revoke))
        .route("/runs/{run}", get(run::summary))
        .route("/runs/{run}/next", get(next::redirect))
        .route("/runs/{run}/resend", post(integrations::resend_run))
        .route("/runs/{run}/files", get(run::files))
        .route("/runs/{run}/search", get(search::page))
        .route("/runs/{run}/output", get(search::output))
        .route("/runs/{run}/changes/{change}", get(change::page))
        .route("/runs/{run}/patterns/{pattern}", get(pattern::page))
        .route("/runs/{run}/decisions", post(forms::decide))
        .route("/runs/{run}/decisions/{decision}/undo", post(forms::undo))
        .route("/runs/{run}/comments", post(forms::comment))
        .route("/runs/{run}/comments/{comment}", post(forms::resolve))
        .route("/projects/{project}/members/{user}/invitation", post(settings::invite_again))
        .route_layer(axum::middleware::from_fn_with_state(app.clone(), form_guard::guard))
        .route("/static/{version}/{name}", get(asset))
}

/// What the frame of every page needs.
pub struct Chrome {
    caller: Caller,
    /// This page's path and query.
    here: String,
    /// What to say of the last step.
    notice: Option<form_guard::Notice>,
}

impl FromRequestParts<App> for Chrome {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Chrome> {
        let caller = Caller::from_request_parts(parts, app).await?;
        Ok(Chrome {
            notice: form_guard::notice(&parts.headers, &caller.base_url).filter(|_| parts.method == Method::GET),
            here: parts.uri.path_and_query().map_or("/", |path| path.as_str()).to_owned(),
            caller,
        })
    }
}

impl Chrome {
    /// This page with one parameter set, or without it if the value is empty.
    fn with(&self, name: &str, value: impl ToString) -> String {
        with_parameters(&self.here, &[(name, &value.to_string())])
    }

    fn sign_in(&self) -> String {
        with_parameters("/sign-in", &[("next", &self.here)])
    }

    fn asset(&self, name: &str) -> String {
        static VERSION: LazyLock<String> =
            LazyLock::new(|| crate::wire::ContentHash::of(ASSETS.map(|asset| asset.2).concat().as_bytes()).to_string());
        format!("/static/{}/{name}", &VERSION[..12])
    }
}

/// Parameters that tell of the last step, and that no link from the page should repeat.
const PASSING: [&str; 4] = ["done", "skipped", "from", "reason"];

/// `url` with these parameters set, or removed where the value is empty.
fn with_parameters(url: &str, changes: &[(&str, &str)]) -> String {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let present: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let is_kept = |name: &str| !PASSING.contains(&name) && changes.iter().all(|change| change.0 != name);
    let kept = present.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|(name, _)| is_kept(name));
    let parameters: Vec<(&str, &str)> =
        kept.chain(changes.iter().copied()).filter(|(_, value)| !value.is_empty()).collect();
    let query = serde_urlencoded::to_string(parameters).unwrap_or_default();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// `url`, ready for one more parameter.
fn open_ended(url: String) -> String {
    let separator = if url.contains('?') { "&" } else { "?" };
    url + separator
}

/// A form's destination, if it is on this site.
fn local(destination: &str) -> &str {
    let is_local = destination.starts_with('/')
        && !destination.starts_with("//")
        && destination.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_local { destination } else { "/" }
}

/// `url`, scrolled to the line that it selects.
fn at_line(url: String) -> String {
    let line = url.split(['?', '&']).find_map(|parameter| parameter.strip_prefix("line="));
    match line.filter(|line| line.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
        Some(line) => format!("{url}#{line}"),
        None => url,
    }
}

/// Signing in never leads to signing in, or to the link that was just used for it.
fn after_sign_in(destination: &str) -> String {
    let is_way_in = ["/sign-in", "/welcome/"].iter().any(|start| destination.starts_with(start));
    at_line(if is_way_in { "/" } else { local(destination) }.to_owned())
}

/// A query whose values are trimmed, and in which a form's empty fields count as not given.
pub struct Parameters<T>(T);

impl<T: DeserializeOwned> FromRequestParts<App> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> std::result::Result<Self, Refusal> {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default()).unwrap_or_default();
        let given: Vec<_> =
            pairs.iter().map(|(name, value)| (name, value.trim())).filter(|(_, value)| !value.is_empty()).collect();
        let parameters = serde_urlencoded::from_str(&serde_urlencoded::to_string(given).unwrap_or_default());
        parameters.map(Parameters).map_err(|error| {
            Refusal::from_status(StatusCode::BAD_REQUEST, &format!("the address is not understood: {error}"))
        })
    }
}

fn render(page: &impl Template) -> Result<Response> {
    Ok(Html(page.render().map_err(Error::internal)?).into_response())
}

trait Moment {
    fn ago(&self) -> String;
}

impl Moment for DateTime<Utc> {
    fn ago(&self) -> String {
        match (Utc::now() - self).num_minutes() {
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..1440 => format!("{} h ago", minutes / 60),
            _ => self.format("%Y-%m-%d").to_string(),
        }
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    chrome: Chrome,
    error: &'a Refusal,
}

pub fn error(caller: Option<Caller>, request: &Parts, error: &Refusal) -> Response {
    let is_read = request.method == Method::GET;
    let here = request.uri.path_and_query().filter(|_| is_read).map_or("/", |path| path.as_str()).to_owned();
    if error.status == StatusCode::UNAUTHORIZED && is_read && !request.headers.contains_key(header::AUTHORIZATION) {
        return Redirect::to(&with_parameters("/sign-in", &[("next", &here)])).into_response();
    }
    let caller = caller.unwrap_or_default();
    (error.status, render(&ErrorPage { chrome: Chrome { caller, here, notice: None }, error })).into_response()
}

const ASSETS: [(&str, &str, &str); 9] = [
    ("page.css", "text/css; charset=utf-8", STYLES[0]),
    ("diff.css", "text/css; charset=utf-8", STYLES[1]),
    ("diff.js", "text/javascript; charset=utf-8", DIFF_SCRIPT),
    ("page.js", "text/javascript; charset=utf-8", include_str!("../static/page.js")),
    ("keys.js", "text/javascript; charset=utf-8", KEYS_SCRIPT),
    ("drafts.js", "text/javascript; charset=utf-8", include_str!("../static/drafts.js")),
    ("unsaved.js", "text/javascript; charset=utf-8", include_str!("../static/unsaved.js")),
    ("compare.js", "text/javascript; charset=utf-8", include_str!("../static/compare.js")),
    ("icon.svg", "image/svg+xml", include_str!("../static/icon.svg")),
];

async fn asset(Path((_version, name)): Path<(String, String)>) -> Result<impl IntoResponse> {
    let (_, kind, text) = ASSETS.into_iter().find(|asset| asset.0 == name).ok_or_else(|| Error::not_found("file"))?;
    Ok(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "public, max-age=31536000, immutable")], text))
}
