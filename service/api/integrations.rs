use crate::auth::Caller;
use crate::review::integrations;
use crate::server::{App, Error, Result};
use crate::store::{self, Window};
use crate::wire::{CreatedWebhook, Delivery, Forge, NewForge, NewWebhook, Page, Role, Webhook};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;

/// Read a project's forge, without its token (admin)
#[utoipa::path(get, path = "/projects/{project}/forge", params(("project" = String, Path)), responses((status = OK, body = Forge)))]
pub async fn forge(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Json<Forge>> {
    let account = store::forges::get(&app.db, caller.project(&app, &name, Role::Admin).await?.project.id).await?;
    Ok(Json(account.ok_or_else(|| Error::not_found("forge"))?.forge))
}

/// Connect a project to its forge, which then gets statuses and comments (admin)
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
    Ok(Json(window.page_of(store::webhooks::list(&app.db, access.project.id).await?)))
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
    Path((name, id)): Path<(String, i64)>,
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
    store::webhooks::deliveries(&app.db, access.project.id, window).await.map(Json)
}
