//! Routes that start, finish and show runs.

use crate::server::actions::App;
use crate::server::actions::{browse, uploads};
use crate::server::http::refusal::Refusal;
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::server::model::{RunFilter, Window};
use crate::wire::{NewRun, Page, Role, Run, RunId, StartedRun, Until};
use axum::Json;
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::StatusCode;
use std::time::Duration;

const LONGEST_WAIT_SECONDS: u32 = 25;

/// List a project's runs, newest first
#[utoipa::path(get, path = "/projects/{project}/runs", params(("project" = String, Path), RunFilter, Window), responses((status = OK, body = Page<Run>)))]
pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(filter): Query<RunFilter>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Run>>> {
    let access = caller.project(&app, &name, Role::Viewer).await?;
    browse::runs(&app, &access, &filter, window).await.map(Json)
}

/// Start a run by sending its manifests (uploader)
#[utoipa::path(post, path = "/projects/{project}/runs", params(("project" = String, Path)), request_body = NewRun,
    responses((status = CREATED, body = StartedRun)))]
pub async fn start(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    request: Request,
) -> std::result::Result<(StatusCode, Json<StartedRun>), Refusal> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    let Json(run) = Json::<NewRun>::from_request(request, &())
        .await
        .map_err(|rejection| Refusal::from_status(rejection.status(), &rejection.body_text()))?;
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
    Path(id): Path<RunId>,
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
    Path(id): Path<RunId>,
    Query(Wait { wait, until }): Query<Wait>,
) -> Result<Json<Run>> {
    let (access, run) = caller.run(&app, id, Role::Viewer).await?;
    let patience = Duration::from_secs(wait.unwrap_or(0).min(LONGEST_WAIT_SECONDS).into());
    browse::wait_for(&app, &access, run, until.unwrap_or(Until::Processed), patience).await.map(Json)
}
