//! Puts the service together: its state, its routes and what every request passes through.

mod error;
pub mod health;
pub mod limits;
pub mod metrics;
mod visit;

pub use error::{Error, Result};
pub use visit::Visit;

use crate::auth::Caller;
use crate::wire::Limits;
use crate::{api, pages};
use axum::Router;
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use spirv_review_engine::Grammar;
use sqlx::PgPool;
use std::sync::Arc;
use tokio::sync::Notify;
use tower_http::{
    catch_panic::CatchPanicLayer, compression::CompressionLayer, csrf::CsrfLayer,
    decompression::RequestDecompressionLayer,
};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// All that a process knows beyond what is in the database.
#[derive(Clone)]
pub struct App {
    pub db: PgPool,
    /// The same database, for a run's pages and for access checks. Uploads and jobs cannot take these connections.
    pub reads: PgPool,
    pub grammar: &'static Grammar,
    /// Where users reach the service, if that is not the address that they ask for.
    pub public_url: Option<Arc<str>>,
    pub admin_token_hash: Option<Arc<str>>,
    pub outbound: crate::outbound::Outbound,
    pub limits: Limits,
    pub trusted_proxies: Arc<[ipnet::IpNet]>,
    pub providers: Arc<[crate::auth::providers::Provider]>,
    /// Where the private cluster is, if that is the database.
    pub data_folder: Option<Arc<std::path::Path>>,
    pub metrics: metrics_exporter_prometheus::PrometheusHandle,
    /// Cancelled when the process is to finish what it is doing and exit.
    pub stop: tokio_util::sync::CancellationToken,
    /// Wakes this process's workers. Those of others find the job at their next look.
    pub new_jobs: Arc<Notify>,
}

impl App {
    /// Lets a route take a request as large as an upload.
    pub fn upload_limit(&self) -> DefaultBodyLimit {
        DefaultBodyLimit::max(self.limits.upload_bytes)
    }

    /// Postgres stops when it has no room for its log, and then cannot say why.
    fn is_disk_full(&self) -> bool {
        #[cfg(unix)]
        return self.data_folder.as_deref().is_some_and(crate::database::is_full);
        #[cfg(not(unix))]
        false
    }

    /// Adds what the place of an error does not know.
    fn explain(&self, error: Error, visit: Option<&Visit>) -> Error {
        let message = match (error.code, visit) {
            ("too_large", _) if error.message == error::REQUEST_TOO_LARGE => return self.limits.request_refusal(),
            ("unavailable", _) if self.is_disk_full() => error::DISK_FULL.to_owned(),
            ("internal", Some(visit)) => format!("{} under the request ID {}", error.message, visit.id),
            _ => return error,
        };
        Error { message, ..error }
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
        .layer(RequestDecompressionLayer::new())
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
                .unwrap_or_else(|| Error::from_status(parts.status, &String::from_utf8_lossy(&text)));
            let (error, path) = (app.explain(error, original.extensions.get()), original.uri.path());
            response = match (path.starts_with("/api/") || health::is_monitoring(path), error.code) {
                (true, _) => error.into_response(),
                (false, "unavailable") => pages::error(None, &original, &error),
                (false, _) => pages::error(Caller::identify(&mut original, &app).await.ok(), &original, &error),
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
