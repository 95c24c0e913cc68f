//! Routes for a suite's stored baseline and a file's history.

use crate::server::actions::App;
use crate::server::actions::baselines;
use crate::server::model::Caller;
use crate::server::model::Window;
use crate::server::model::{DEFAULT_SUITE, Result};
use crate::wire::{AncestorQuery, Baseline, HistoryEntry, JudgedAncestor, Page, Role};
use axum::Json;
use axum::extract::{Path, Query, State};

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// `default` if left out.
    suite: Option<String>,
    /// A release branch. The baseline branch if left out.
    branch: Option<String>,
    /// A commit on a protected branch, or the start of one. The newest if left out.
    commit: Option<String>,
}

/// Read a suite's baseline
#[utoipa::path(get, path = "/projects/{project}/baseline", params(("project" = String, Path), Which), responses((status = OK, body = Baseline)))]
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(which): Query<Which>,
) -> Result<Json<Baseline>> {
    let access = caller.project(&app, &name, Role::Viewer).await?;
    let suite = which.suite.as_deref().unwrap_or(DEFAULT_SUITE);
    baselines::get(&app, &access.project, suite, which.branch.as_deref(), which.commit.as_deref()).await.map(Json)
}

/// Find a commit's nearest ancestor that has had a run on a protected branch (uploader)
#[utoipa::path(post, path = "/projects/{project}/judged-ancestor", params(("project" = String, Path)), request_body = AncestorQuery,
    responses((status = OK, body = JudgedAncestor)))]
pub async fn judged_ancestor(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(query): Json<AncestorQuery>,
) -> Result<Json<JudgedAncestor>> {
    let access = caller.project(&app, &name, Role::Uploader).await?;
    baselines::judged_ancestor(&app, &access.project, &query).await.map(Json)
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct File {
    /// `default` if left out.
    suite: Option<String>,
    path: String,
}

/// List the changes of a file's meaning on the baseline branch, newest first
#[utoipa::path(get, path = "/projects/{project}/history", params(("project" = String, Path), File, Window), responses((status = OK, body = Page<HistoryEntry>)))]
pub async fn history(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(file): Query<File>,
    Query(window): Query<Window>,
) -> Result<Json<Page<HistoryEntry>>> {
    let access = caller.project(&app, &name, Role::Viewer).await?;
    crate::server::actions::history::of_file(
        &app,
        access.project.id,
        file.suite.as_deref().unwrap_or(DEFAULT_SUITE),
        &file.path,
        window,
    )
    .await
    .map(Json)
}
