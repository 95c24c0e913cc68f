//! Routes for decisions and comments.

use crate::server::actions;
use crate::server::actions::App;
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::server::model::{CommentFilter, Window};
use crate::wire::{
    Comment, Decision, DecisionId, DecisionItem, DecisionOutcome, NewComment, NewDecision, Page, Resolution, Role,
    RunId,
};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;

/// Approve or reject the whole run, some files, a pattern or a variant (reviewer)
#[utoipa::path(post, path = "/runs/{run}/decisions", params(("run" = i64, Path)), request_body = NewDecision,
    responses((status = OK, body = DecisionOutcome)))]
pub async fn decide(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(decision): Json<NewDecision>,
) -> Result<Json<DecisionOutcome>> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    actions::decisions::decide(&app, &access, &run, &decision).await.map(Json)
}

/// Undo a decision, in every run that it applies to (reviewer)
#[utoipa::path(post, path = "/runs/{run}/decisions/{decision}/undo", params(("run" = i64, Path), ("decision" = i64, Path)),
    responses((status = OK, body = DecisionOutcome)))]
pub async fn undo(
    State(app): State<App>,
    caller: Caller,
    Path((id, decision)): Path<(RunId, DecisionId)>,
) -> Result<Json<DecisionOutcome>> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    actions::decisions::undo(&app, &access, &run, decision).await.map(Json)
}

/// List the decisions made in a run or carried over to it, newest first
#[utoipa::path(get, path = "/runs/{run}/decisions", params(("run" = i64, Path), Window), responses((status = OK, body = Page<Decision>)))]
pub async fn of_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Decision>>> {
    let (access, run) = caller.run(&app, id, Role::Viewer).await?;
    actions::decisions::list(&app, &access, Some(&run), window).await.map(Json)
}

/// List a project's decisions, newest first
#[utoipa::path(get, path = "/projects/{project}/decisions", params(("project" = String, Path), Window), responses((status = OK, body = Page<Decision>)))]
pub async fn of_project(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Decision>>> {
    actions::decisions::list(&app, &caller.project(&app, &name, Role::Viewer).await?, None, window).await.map(Json)
}

/// List exactly what a decision covered
#[utoipa::path(get, path = "/projects/{project}/decisions/{decision}/items", params(("project" = String, Path), ("decision" = i64, Path), Window),
    responses((status = OK, body = Page<DecisionItem>)))]
pub async fn items(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, DecisionId)>,
    Query(window): Query<Window>,
) -> Result<Json<Page<DecisionItem>>> {
    actions::decisions::items(&app, &caller.project(&app, &name, Role::Viewer).await?, id, window).await.map(Json)
}

/// List a run's comments, oldest first
#[utoipa::path(get, path = "/runs/{run}/comments", params(("run" = i64, Path), CommentFilter, Window), responses((status = OK, body = Page<Comment>)))]
pub async fn comments(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(filter): Query<CommentFilter>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Comment>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    actions::comments::list(&app, &run, &filter, window).await.map(Json)
}

/// Comment on a run, a pattern, a file or a line (reviewer)
#[utoipa::path(post, path = "/runs/{run}/comments", params(("run" = i64, Path)), request_body = NewComment, responses((status = CREATED, body = Comment)))]
pub async fn comment(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(comment): Json<NewComment>,
) -> Result<(StatusCode, Json<Comment>)> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    Ok((StatusCode::CREATED, Json(actions::comments::add(&app, &access, &run, &comment).await?)))
}

/// Resolve a comment, or open it again (reviewer)
#[utoipa::path(patch, path = "/runs/{run}/comments/{comment}", params(("run" = i64, Path), ("comment" = i64, Path)),
    request_body = Resolution, responses((status = OK, body = Comment)))]
pub async fn resolve(
    State(app): State<App>,
    caller: Caller,
    Path((id, comment)): Path<(RunId, i64)>,
    Json(resolution): Json<Resolution>,
) -> Result<Json<Comment>> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    actions::comments::resolve(&app, &access, &run, comment, resolution.resolved).await.map(Json)
}
