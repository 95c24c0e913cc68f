//! Liveness, readiness and metrics.

use crate::server::actions::{App, monitoring};
use crate::server::model::{Caller, Error, Result};
use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;

/// For the public address, where only a site admin reads the metrics.
pub fn router() -> Router<App> {
    let guarded = async |State(app): State<App>, caller: Caller| {
        caller.require_site_admin()?;
        Ok::<_, Error>(metrics(app).await)
    };
    checks().route("/metrics", get(guarded))
}

/// For the address that only monitoring can reach.
pub fn private_router(app: App) -> Router {
    checks().route("/metrics", get(async |State(app): State<App>| metrics(app).await)).with_state(app)
}

pub fn is_monitoring(path: &str) -> bool {
    matches!(path, "/livez" | "/readyz" | "/healthz" | "/metrics")
}

fn checks() -> Router<App> {
    Router::new().route("/livez", get("ok\n")).route("/readyz", get(ready)).route("/healthz", get(ready))
}

async fn ready(State(app): State<App>) -> Result<&'static str> {
    monitoring::check_ready(&app).await.map(|()| "ok\n")
}

async fn metrics(app: App) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], monitoring::render(&app).await)
}
