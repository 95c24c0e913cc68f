//! The router, and what every request passes through. Handlers parse a request, call one action, and render.

mod api;
mod body;
mod caller;
pub mod connections;
mod cookies;
pub mod health;
mod pages;
mod refusal;
mod visit;

use crate::server::actions::App;
use crate::server::model::{Caller, Error, ErrorKind};
use axum::Router;
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use refusal::Refusal;
use tower_http::{catch_panic::CatchPanicLayer, compression::CompressionLayer, csrf::CsrfLayer};
use visit::Visit;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Lets a route take a request as large as an upload.
fn upload_limit(app: &App) -> DefaultBodyLimit {
    DefaultBodyLimit::max(app.limits.upload_bytes)
}

/// Adds what the place of an error does not know.
fn explain(app: &App, refusal: Refusal, visit: Option<&Visit>) -> Refusal {
    match (refusal.kind, visit) {
        (None, _) if refusal.status == StatusCode::PAYLOAD_TOO_LARGE => app.limits.request_refusal().into(),
        (Some(ErrorKind::Busy | ErrorKind::Outage), _) if app.is_disk_full() => Error::disk_full().into(),
        (Some(ErrorKind::Internal), Some(visit)) => {
            Refusal { message: format!("{} under the request ID {}", refusal.message, visit.id), ..refusal }
        }
        _ => refusal,
    }
}

pub fn router(app: App) -> anyhow::Result<Router> {
    let mut csrf = CsrfLayer::new();
    if let Some(url) = &app.public_url {
        csrf = csrf.add_trusted_origin(reqwest::Url::parse(url)?.origin().ascii_serialization())?;
    }
    let (api, document) = api::router(&app);
    Ok(Router::new()
        .merge(api)
        .merge(pages::router(&app, serde_json::to_value(document)?))
        .merge(health::router())
        .layer(DefaultBodyLimit::max(app.limits.request_bytes))
        .layer(middleware::from_fn_with_state(app.clone(), body::receive))
        .layer(csrf)
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), finish))
        .layer(middleware::from_fn_with_state(app.clone(), visit::observe))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
        .with_state(app))
}

/// Gives every error its one shape, as JSON or as a page, and every response its protective headers.
async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let mut original = parts.clone();
    let is_too_large = body.size_hint().lower() > app.limits.upload_bytes.max(app.limits.request_bytes) as u64;
    let mut response = match is_too_large {
        true => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
        false => next.run(Request::from_parts(parts, body)).await,
    };
    if response.status().is_client_error() || response.status().is_server_error() {
        let is_page = response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
        if !is_page {
            let (mut parts, body) = response.into_parts();
            let text = axum::body::to_bytes(body, 4096).await.unwrap_or_default();
            let error = parts
                .extensions
                .remove()
                .unwrap_or_else(|| Refusal::from_status(parts.status, &String::from_utf8_lossy(&text)));
            let (error, path) = (explain(&app, error, original.extensions.get()), original.uri.path());
            response = match (path.starts_with("/api/") || health::is_monitoring(path), error.status) {
                (true, _) => error.into_response(),
                (false, StatusCode::SERVICE_UNAVAILABLE) => pages::error(None, &original, &error),
                (false, _) => {
                    pages::error(Caller::from_request_parts(&mut original, &app).await.ok(), &original, &error)
                }
            };
            response.headers_mut().extend(parts.headers.remove(header::ALLOW).map(|allow| (header::ALLOW, allow)));
        }
    }
    if response.status() == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("5"));
    }
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
