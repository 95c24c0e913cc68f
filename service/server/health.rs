//! Liveness, readiness and metrics.

use super::error::DISK_FULL;
use super::{App, Error, Result, metrics};
use crate::auth::Caller;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use std::time::Duration;

/// For the public address, where only a site admin reads the metrics.
pub fn router() -> Router<App> {
    let guarded = async |State(app): State<App>, caller: Caller| {
        caller.require_site_admin()?;
        Ok::<_, Error>(metrics::render(&app).await)
    };
    checks().route("/metrics", get(guarded))
}

/// For the address that only monitoring can reach.
pub fn private_router(app: App) -> Router {
    checks().route("/metrics", get(async |State(app): State<App>| metrics::render(&app).await)).with_state(app)
}

pub fn is_monitoring(path: &str) -> bool {
    matches!(path, "/livez" | "/readyz" | "/healthz" | "/metrics")
}

fn checks() -> Router<App> {
    Router::new().route("/livez", get("ok\n")).route("/readyz", get(ready)).route("/healthz", get(ready))
}

async fn ready(State(app): State<App>) -> Result<&'static str> {
    let unready = |cause| Err(Error::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", cause));
    if app.stop.is_cancelled() {
        return unready("the service is shutting down");
    }
    if app.is_disk_full() {
        return unready(DISK_FULL);
    }
    promptly(crate::store::ping(&app.db)).await.map(|()| "ok\n")
}

/// A database that has dropped off the network does not refuse, but stays silent.
pub(super) async fn promptly<T>(query: impl Future<Output = Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(Duration::from_secs(3), query).await;
    answer.map_err(|cause| Error::unavailable("the database is not available", cause))?
}
