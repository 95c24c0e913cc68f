use crate::auth::Caller;
use crate::review::uploads;
use crate::server::{App, Error, Result};
use crate::store::{self, Window, runs::Filter};
use crate::wire::{NewRun, Page, Role, Run, StartedRun};
use axum::Json;
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::StatusCode;
use std::time::Duration;

const LONGEST_WAIT_SECONDS: u32 = 25;
const LOOKS_PER_SECOND: u32 = 10;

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

/// Finish a run's upload, which queues its diffs (uploader)
#[utoipa::path(post, path = "/runs/{run}/finish", params(("run" = i64, Path)), responses((status = OK, body = Run)))]
pub async fn finish(State(app): State<App>, caller: Caller, Path(id): Path<i64>) -> Result<Json<Run>> {
    let (access, run) = caller.run(&app, id, Role::Uploader).await?;
    uploads::finish(&app, &access, run).await.map(Json)
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Hold the reply back until the run's diffs are computed, for this many seconds and 25 at most.
    wait: Option<u32>,
}

/// Read a run
#[utoipa::path(get, path = "/runs/{run}", params(("run" = i64, Path), Wait), responses((status = OK, body = Run)))]
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Query(Wait { wait }): Query<Wait>,
) -> Result<Json<Run>> {
    let (access, mut run) = caller.run(&app, id, Role::Viewer).await?;
    for _ in 0..wait.unwrap_or(0).min(LONGEST_WAIT_SECONDS) * LOOKS_PER_SECOND {
        if run.status.is_processed() {
            break;
        }
        tokio::time::sleep(Duration::from_secs(1) / LOOKS_PER_SECOND).await;
        run = store::runs::reload(&app.db, id).await?;
    }
    Ok(Json(access.caller.linked(run)))
}
