//! Routes for a project's forge and webhooks.

use crate::server::actions::App;
use crate::server::actions::{deliveries, integrations, notifications};
use crate::server::model::Caller;
use crate::server::model::Window;
use crate::server::model::{Error, Result};
use crate::wire::{
    Checkup, CreatedWebhook, Delivery, DeliveryId, Forge, NewForge, NewWebhook, Page, Role, RunId, Undelivered,
    Webhook, WebhookId,
};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;

/// Read a project's forge, without its token (admin)
#[utoipa::path(get, path = "/projects/{project}/forge", params(("project" = String, Path)), responses((status = OK, body = Forge)))]
pub async fn forge(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Json<Forge>> {
    let forge = integrations::forge(&app, &caller.project(&app, &name, Role::Admin).await?).await?;
    forge.map(Json).ok_or_else(|| Error::not_found("forge"))
}

/// Connect a project to its forge, which then gets statuses and comments. `last_error` says if its test failed (admin)
#[utoipa::path(put, path = "/projects/{project}/forge", params(("project" = String, Path)), request_body = NewForge, responses((status = OK, body = Forge)))]
pub async fn set_forge(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(forge): Json<NewForge>,
) -> Result<Json<Forge>> {
    integrations::set_forge(&app, &caller.project(&app, &name, Role::Admin).await?, &forge).await.map(Json)
}

/// Disconnect a project from its forge (admin)
#[utoipa::path(delete, path = "/projects/{project}/forge", params(("project" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn remove_forge(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<StatusCode> {
    integrations::remove_forge(&app, &caller.project(&app, &name, Role::Admin).await?)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// List a project's webhooks (admin)
#[utoipa::path(get, path = "/projects/{project}/webhooks", params(("project" = String, Path), Window), responses((status = OK, body = Page<Webhook>)))]
pub async fn webhooks(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Webhook>>> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    Ok(Json(window.page_of(integrations::webhooks(&app, &access).await?)))
}

/// Add a webhook (admin)
#[utoipa::path(post, path = "/projects/{project}/webhooks", params(("project" = String, Path)), request_body = NewWebhook,
    responses((status = CREATED, body = CreatedWebhook)))]
pub async fn add_webhook(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(webhook): Json<NewWebhook>,
) -> Result<(StatusCode, Json<CreatedWebhook>)> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    Ok((StatusCode::CREATED, Json(integrations::add_webhook(&app, &access, &webhook).await?)))
}

/// Remove a webhook, with its deliveries (admin)
#[utoipa::path(delete, path = "/projects/{project}/webhooks/{webhook}", params(("project" = String, Path), ("webhook" = i64, Path)),
    responses((status = NO_CONTENT)))]
pub async fn remove_webhook(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, WebhookId)>,
) -> Result<StatusCode> {
    integrations::remove_webhook(&app, &caller.project(&app, &name, Role::Admin).await?, id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// List the deliveries of a project's webhooks, newest first (admin)
#[utoipa::path(get, path = "/projects/{project}/deliveries", params(("project" = String, Path), Window), responses((status = OK, body = Page<Delivery>)))]
pub async fn deliveries(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Delivery>>> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    integrations::deliveries(&app, &access, window).await.map(Json)
}

/// Send a delivery again, and enable its webhook (admin)
#[utoipa::path(post, path = "/projects/{project}/deliveries/{delivery}/resend",
    params(("project" = String, Path), ("delivery" = i64, Path)), responses((status = ACCEPTED)))]
pub async fn resend_delivery(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, DeliveryId)>,
) -> Result<StatusCode> {
    deliveries::resend(&app, &caller.project(&app, &name, Role::Admin).await?, id).await.map(|()| StatusCode::ACCEPTED)
}

/// List the statuses and comments that the forge has not taken, newest first (admin)
#[utoipa::path(get, path = "/projects/{project}/forge/undelivered", params(("project" = String, Path), Window),
    responses((status = OK, body = Page<Undelivered>)))]
pub async fn undelivered(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Undelivered>>> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    Ok(Json(window.page_of(notifications::undelivered(&app, &access).await?)))
}

/// Send all of those again (admin)
#[utoipa::path(post, path = "/projects/{project}/forge/resend", params(("project" = String, Path)), responses((status = ACCEPTED)))]
pub async fn resend_undelivered(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    notifications::resend_undelivered(&app, &access).await.map(|()| StatusCode::ACCEPTED)
}

/// Send a run's status and comment to the forge again (reviewer)
#[utoipa::path(post, path = "/runs/{run}/resend", params(("run" = i64, Path)), responses((status = ACCEPTED)))]
pub async fn resend_run(State(app): State<App>, caller: Caller, Path(id): Path<RunId>) -> Result<StatusCode> {
    let (_, run) = caller.run(&app, id, Role::Reviewer).await?;
    notifications::resend_run(&app, &run).await.map(|()| StatusCode::ACCEPTED)
}

/// Say who the caller is, and test the connection to the forge (uploader)
#[utoipa::path(get, path = "/projects/{project}/checkup", params(("project" = String, Path)), responses((status = OK, body = Checkup)))]
pub async fn checkup(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Json<Checkup>> {
    integrations::checkup(&app, &caller.project(&app, &name, Role::Uploader).await?).await.map(Json)
}
