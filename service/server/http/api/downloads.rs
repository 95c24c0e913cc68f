//! Routes that give a run as one file.

use crate::server::actions::App;
use crate::server::actions::downloads::{self, Form};
use crate::server::actions::overview;
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::wire::{Role, RunId};
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::Response;

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Prefix {
    /// A folder to put before each path, such as that of the expectations in the repository.
    folder: Option<String>,
}

/// Read the summary that a pull request's comment has
#[utoipa::path(get, path = "/runs/{run}/summary.md", params(("run" = i64, Path)), responses((status = OK, content_type = "text/markdown")))]
pub async fn summary(State(app): State<App>, caller: Caller, Path(id): Path<RunId>) -> Result<Response> {
    let (access, run) = caller.run(&app, id, Role::Viewer).await?;
    Ok(super::attachment(
        "text/markdown; charset=utf-8",
        overview::markdown(&app, &run, &access.caller.base_url).await?,
    ))
}

/// Download the approved and equivalent outputs as a tar archive
#[utoipa::path(get, path = "/runs/{run}/approved.tar", params(("run" = i64, Path), Prefix), responses((status = OK, content_type = "application/x-tar")))]
pub async fn archive(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(place): Query<Prefix>,
) -> Result<Response> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    Ok(super::attachment(
        "application/x-tar",
        Body::from_stream(downloads::accepted(app, &run, Form::Tar, place.folder.as_deref()).await?),
    ))
}

/// Download the approved and equivalent changes as a patch for `git apply`, with removals and renames
#[utoipa::path(get, path = "/runs/{run}/approved.patch", params(("run" = i64, Path), Prefix), responses((status = OK, content_type = "text/x-patch")))]
pub async fn patch(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(place): Query<Prefix>,
) -> Result<Response> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    Ok(super::attachment(
        "text/x-patch",
        Body::from_stream(downloads::accepted(app, &run, Form::Patch, place.folder.as_deref()).await?),
    ))
}
