//! Routes for projects, their members and their tokens.

use crate::server::actions::projects;
use crate::server::actions::tokens;
use crate::server::actions::{App, members};
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::server::model::Window;
use crate::wire::{
    AddedMember, CreatedToken, Member, Membership, NewProject, NewToken, Page, Project, ProjectSettings, Role, Token,
    TokenId,
};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;

/// List the projects that the caller can see
#[utoipa::path(get, path = "/projects", params(Window), responses((status = OK, body = Page<Project>)))]
pub async fn list(State(app): State<App>, caller: Caller, Query(window): Query<Window>) -> Result<Json<Page<Project>>> {
    projects::visible(&app, &caller, window).await.map(Json)
}

/// Create a project (site admin)
#[utoipa::path(post, path = "/projects", request_body = NewProject, responses((status = CREATED, body = Project)))]
pub async fn create(
    State(app): State<App>,
    caller: Caller,
    Json(project): Json<NewProject>,
) -> Result<(StatusCode, Json<Project>)> {
    Ok((StatusCode::CREATED, Json(projects::create(&app, &caller, &project).await?)))
}

/// Read a project
#[utoipa::path(get, path = "/projects/{project}", params(("project" = String, Path)), responses((status = OK, body = Project)))]
pub async fn get(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Json<Project>> {
    Ok(Json(caller.project(&app, &name, Role::Viewer).await?.project))
}

/// Change a project's settings (admin)
#[utoipa::path(patch, path = "/projects/{project}", params(("project" = String, Path)), request_body = ProjectSettings,
    responses((status = OK, body = Project)))]
pub async fn update(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(settings): Json<ProjectSettings>,
) -> Result<Json<Project>> {
    projects::update(&app, &caller.project(&app, &name, Role::Admin).await?, &settings).await.map(Json)
}

/// Delete a project with all its runs, decisions and content (admin)
#[utoipa::path(delete, path = "/projects/{project}", params(("project" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<StatusCode> {
    projects::delete(&app, &caller.project(&app, &name, Role::Admin).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a project's members (admin)
#[utoipa::path(get, path = "/projects/{project}/members", params(("project" = String, Path), Window),
    responses((status = OK, body = Page<Member>)))]
pub async fn members(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Member>>> {
    members::members(&app, &caller.project(&app, &name, Role::Admin).await?, window).await.map(Json)
}

/// Give someone a role, and invite them if they have no account (admin)
#[utoipa::path(put, path = "/projects/{project}/members/{user}", params(("project" = String, Path), ("user" = String, Path)),
    request_body = Membership, responses((status = OK, body = AddedMember)))]
pub async fn set_member(
    State(app): State<App>,
    caller: Caller,
    Path((name, user)): Path<(String, String)>,
    Json(membership): Json<Membership>,
) -> Result<Json<AddedMember>> {
    members::set_member(&app, &caller.project(&app, &name, Role::Admin).await?, &user, membership.role).await.map(Json)
}

/// Remove a member (admin)
#[utoipa::path(delete, path = "/projects/{project}/members/{user}", params(("project" = String, Path), ("user" = String, Path)),
    responses((status = NO_CONTENT)))]
pub async fn remove_member(
    State(app): State<App>,
    caller: Caller,
    Path((name, user)): Path<(String, String)>,
) -> Result<StatusCode> {
    members::remove_member(&app, &caller.project(&app, &name, Role::Admin).await?, &user).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a project's tokens, without their secrets (admin)
#[utoipa::path(get, path = "/projects/{project}/tokens", params(("project" = String, Path), Window),
    responses((status = OK, body = Page<Token>)))]
pub async fn tokens(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Token>>> {
    tokens::list(&app, &caller.project(&app, &name, Role::Admin).await?, window).await.map(Json)
}

/// Create a token (admin)
#[utoipa::path(post, path = "/projects/{project}/tokens", params(("project" = String, Path)), request_body = NewToken,
    responses((status = CREATED, body = CreatedToken)))]
pub async fn create_token(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Json(token): Json<NewToken>,
) -> Result<(StatusCode, Json<CreatedToken>)> {
    Ok((
        StatusCode::CREATED,
        Json(tokens::create(&app, &caller.project(&app, &name, Role::Admin).await?, &token).await?),
    ))
}

/// Revoke a token (admin)
#[utoipa::path(delete, path = "/projects/{project}/tokens/{token}", params(("project" = String, Path), ("token" = i64, Path)),
    responses((status = OK, body = Token)))]
pub async fn revoke_token(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, TokenId)>,
) -> Result<Json<Token>> {
    tokens::revoke(&app, &caller.project(&app, &name, Role::Admin).await?, id).await.map(Json)
}

/// Give an invited member a new link, in place of any earlier one (admin)
#[utoipa::path(post, path = "/projects/{project}/members/{user}/invitation", params(("project" = String, Path), ("user" = String, Path)),
    responses((status = OK, body = AddedMember)))]
pub async fn invite_again(
    State(app): State<App>,
    caller: Caller,
    Path((name, user)): Path<(String, String)>,
) -> Result<Json<AddedMember>> {
    members::invite_again(&app, &caller.project(&app, &name, Role::Admin).await?, &user).await.map(Json)
}
