//! Routes that let CI jobs upload with no stored secret.

use crate::server::actions::{App, ci_jobs};
use crate::server::model::{Caller, Error, Result};
use crate::wire::{IdToken, JobToken, NewTrustedRepository, Role, TrustedRepository};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;

/// Read which repository's CI jobs may upload to a project by their ID tokens (admin)
#[utoipa::path(get, path = "/projects/{project}/trusted-repository", params(("project" = String, Path)),
    responses((status = OK, body = TrustedRepository)))]
pub async fn trusted(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<TrustedRepository>> {
    let repository = ci_jobs::trusted(&app, &caller.project(&app, &name, Role::Admin).await?).await?;
    repository.map(Json).ok_or_else(|| Error::not_found("trusted repository"))
}

/// Let a repository's CI jobs upload by their ID tokens (admin)
#[utoipa::path(put, path = "/projects/{project}/trusted-repository", params(("project" = String, Path)),
    request_body = NewTrustedRepository, responses((status = OK, body = TrustedRepository)))]
pub async fn trust(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(repository): Json<NewTrustedRepository>,
) -> Result<Json<TrustedRepository>> {
    ci_jobs::trust(&app, &caller.project(&app, &name, Role::Admin).await?, &repository).await.map(Json)
}

/// Stop trusting that repository's CI jobs (admin)
#[utoipa::path(delete, path = "/projects/{project}/trusted-repository", params(("project" = String, Path)),
    responses((status = NO_CONTENT)))]
pub async fn distrust(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<StatusCode> {
    ci_jobs::distrust(&app, &caller.project(&app, &name, Role::Admin).await?).await.map(|()| StatusCode::NO_CONTENT)
}

/// Exchange a CI job's ID token for an uploader's token that lasts six hours
#[utoipa::path(post, path = "/job-tokens", request_body = IdToken, responses((status = CREATED, body = JobToken)))]
pub async fn exchange(State(app): State<App>, Json(given): Json<IdToken>) -> Result<(StatusCode, Json<JobToken>)> {
    Ok((StatusCode::CREATED, Json(ci_jobs::exchange(&app, given.id_token.trim()).await?)))
}
