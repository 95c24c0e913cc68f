//! Routes for site admins.

use crate::server::actions::App;
use crate::server::actions::{projects, users};
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::server::model::Window;
use crate::wire::{Account, AccountSettings, Invitation, LogEntry, NewAccount, Page, Role};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;

/// List the accounts (site admin)
#[utoipa::path(get, path = "/users", params(Window), responses((status = OK, body = Page<Account>)))]
pub async fn users(
    State(app): State<App>,
    caller: Caller,
    Query(window): Query<Window>,
) -> Result<Json<Page<Account>>> {
    users::list(&app, &caller, window).await.map(Json)
}

/// Create an account and its invitation (site admin)
#[utoipa::path(post, path = "/users", request_body = NewAccount, responses((status = CREATED, body = Invitation)))]
pub async fn invite(
    State(app): State<App>,
    caller: Caller,
    Json(account): Json<NewAccount>,
) -> Result<(StatusCode, Json<Invitation>)> {
    Ok((StatusCode::CREATED, Json(users::invite(&app, &caller, &account).await?)))
}

/// Disable or enable an account, or change whether it is a site admin's (site admin)
#[utoipa::path(patch, path = "/users/{user}", params(("user" = String, Path)), request_body = AccountSettings,
    responses((status = OK, body = Account)))]
pub async fn update_user(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(settings): Json<AccountSettings>,
) -> Result<Json<Account>> {
    users::update(&app, &caller, &name, &settings).await.map(Json)
}

/// Take away an account's password, providers and sessions, and invite its owner again (site admin)
#[utoipa::path(post, path = "/users/{user}/reset", params(("user" = String, Path)), responses((status = OK, body = Invitation)))]
pub async fn reset_user(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Json<Invitation>> {
    users::reset(&app, &caller, &name).await.map(Json)
}

/// List all administrative actions, newest first (site admin)
#[utoipa::path(get, path = "/log", params(Window), responses((status = OK, body = Page<LogEntry>)))]
pub async fn log(State(app): State<App>, caller: Caller, Query(window): Query<Window>) -> Result<Json<Page<LogEntry>>> {
    users::log(&app, &caller, window).await.map(Json)
}

/// List a project's administrative actions, newest first (admin)
#[utoipa::path(get, path = "/projects/{project}/log", params(("project" = String, Path), Window),
    responses((status = OK, body = Page<LogEntry>)))]
pub async fn project_log(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<LogEntry>>> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    projects::log(&app, &access, window).await.map(Json)
}
