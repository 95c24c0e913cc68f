//! Puts the service together: its state, its routes and what every request passes through.

mod error;

pub use error::{Error, Result};

use crate::auth::Caller;
use crate::wire::LARGEST_FILE;
use crate::{api, pages};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use spirv_review_engine::Grammar;
use sqlx::PgPool;
use std::sync::Arc;
use tokio::sync::Notify;
use tower_http::{
    catch_panic::CatchPanicLayer, compression::CompressionLayer, csrf::CsrfLayer,
    decompression::RequestDecompressionLayer,
};

pub const MOST_FILES: usize = 200_000;
/// Room for the largest file in a batch, or for two manifests of the most files. It counts after decompression.
const LARGEST_UPLOAD: usize = LARGEST_FILE + (16 << 20);
const LARGEST_OTHER_REQUEST: usize = 4 << 20;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// All that a process knows beyond what is in the database.
#[derive(Clone)]
pub struct App {
    pub db: PgPool,
    pub grammar: &'static Grammar,
    /// Where users reach the service, if that is not the address that they ask for.
    pub public_url: Option<Arc<str>>,
    pub admin_token_hash: Option<Arc<str>>,
    pub outbound: crate::outbound::Outbound,
    /// Cancelled when the process is to finish what it is doing and exit.
    pub stop: tokio_util::sync::CancellationToken,
    /// Wakes this process's workers. Those of others find the job at their next look.
    pub new_jobs: Arc<Notify>,
}

/// Lets a route take a request as large as an upload.
pub fn upload_limit() -> DefaultBodyLimit {
    DefaultBodyLimit::max(LARGEST_UPLOAD)
}

pub fn router(app: App) -> anyhow::Result<Router> {
    let mut csrf = CsrfLayer::new();
    if let Some(url) = &app.public_url {
        csrf = csrf.add_trusted_origin(reqwest::Url::parse(url)?.origin().ascii_serialization())?;
    }
    let (api, document) = api::router();
    Ok(Router::new()
        .merge(api)
        .merge(pages::router(serde_json::to_value(document)?))
        .route("/healthz", get(health))
        .layer(DefaultBodyLimit::max(LARGEST_OTHER_REQUEST))
        .layer(RequestDecompressionLayer::new())
        .layer(csrf)
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), finish))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
        .with_state(app))
}

async fn health(State(app): State<App>) -> Result<&'static str> {
    crate::store::ping(&app.db).await?;
    Ok("ok\n")
}

/// Gives every error its one shape, as JSON or as a page, and every response its protective headers.
async fn finish(State(app): State<App>, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let mut original = parts.clone();
    let mut response = next.run(Request::from_parts(parts, body)).await;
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
                .unwrap_or_else(|| Error::from_status(parts.status, &String::from_utf8_lossy(&text)));
            response = match original.uri.path().starts_with("/api/") || original.uri.path() == "/healthz" {
                true => error.into_response(),
                false => pages::error(Caller::identify(&mut original, &app).await.ok(), &original, &error),
            };
            response.headers_mut().extend(parts.headers.remove(header::ALLOW).map(|allow| (header::ALLOW, allow)));
        }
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
