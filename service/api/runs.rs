use crate::auth::Caller;
use crate::review::uploads;
use crate::server::{App, Error, Result};
use crate::store::{self, Window, runs::Filter};
use crate::wire::{NewRun, Page, Role, Run, StartedRun, Until};
use axum::Json;
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::StatusCode;
use std::time::{Duration, Instant};

const LONGEST_WAIT_SECONDS: u32 = 25;
/// A held reply looks at its run ever less often.
const LOOK_INTERVALS: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(400));

/// List a project's runs, newest first
#[utoipa::path(get, path = "/projects/{project}/runs", params(("project" = String, Path), Filter, Window), responses((status = OK, body = Page<Run>)))]
pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(filter): Query<Filter>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Run>>> {
    let access = caller.project(&app, &name, Role::Viewer).await?;
    let Page { items, next } = store::runs::list(&app.db, access.project.id, &filter, window).await?;
    Ok(Json(Page { items: items.into_iter().map(|run| access.caller.linked(run)).collect(), next }))
}

/// Start a run by sending its manifests (uploader)
#[utoipa::path(post, path = "/projects/{project}/runs", params(("project" = String, Path)), request_body = NewRun,
    responses((status = CREATED, body = StartedRun)))]
pub async fn start(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    request: Request,
) -> Result<(StatusCode, Json<StartedRun>)> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    let Json(run) = Json::<NewRun>::from_request(request, &())
        .await
        .map_err(|rejection| Error::from_status(rejection.status(), &rejection.body_text()))?;
    Ok((StatusCode::CREATED, Json(uploads::start(&app, &access, run).await?)))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Part {
    /// Which shard is finished, from 1.
    shard: Option<u16>,
}

/// Finish a run's upload, or one shard's. The last queues the diffs (uploader)
#[utoipa::path(post, path = "/runs/{run}/finish", params(("run" = i64, Path), Part), responses((status = OK, body = Run)))]
pub async fn finish(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Query(part): Query<Part>,
) -> Result<Json<Run>> {
    let (access, run) = caller.run(&app, id, Role::Uploader).await?;
    uploads::finish(&app, &access, run, part.shard.unwrap_or(1)).await.map(Json)
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Hold the reply back until the run is as `until` says, for this many seconds and 25 at most.
    wait: Option<u32>,
    /// `processed` if left out.
    #[param(inline)]
    until: Option<Until>,
}

/// Read a run
#[utoipa::path(get, path = "/runs/{run}", params(("run" = i64, Path), Wait), responses((status = OK, body = Run)))]
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Query(Wait { wait, until }): Query<Wait>,
) -> Result<Json<Run>> {
    let (access, mut run) = caller.run(&app, id, Role::Viewer).await?;
    let (start, patience) = (Instant::now(), Duration::from_secs(wait.unwrap_or(0).min(LONGEST_WAIT_SECONDS).into()));
    while !until.unwrap_or(Until::Processed).is_met_by(run.status)
        && start.elapsed() < patience
        && !app.stop.is_cancelled()
    {
        tokio::time::sleep((start.elapsed() / 10).clamp(LOOK_INTERVALS.0, LOOK_INTERVALS.1)).await;
        run = store::runs::reload(&app.db, id).await?;
    }
    Ok(Json(access.caller.linked(run)))
}
