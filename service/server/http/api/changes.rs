//! Routes for a run's changes, patterns and diffs.

use crate::common::report::FileReport;
use crate::server::actions::App;
use crate::server::actions::browse;
use crate::server::actions::search::{self, Sought};
use crate::server::model::Caller;
use crate::server::model::Result;
use crate::server::model::{ChangeFilter, Window};
use crate::wire::{Change, ChangeId, Found, Hint, Page, Pattern, PatternEvidence, Role, RunId};
use axum::Json;
use axum::extract::{Path, Query, State};
use spirv_review_engine::Line;

/// List the files of a run that differ, by path
#[utoipa::path(get, path = "/runs/{run}/changes", params(("run" = i64, Path), ChangeFilter, Window), responses((status = OK, body = Page<Change>)))]
pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(filter): Query<ChangeFilter>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Change>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    browse::changes(&app, &run, &filter, window).await.map(Json)
}

/// Read a change
#[utoipa::path(get, path = "/runs/{run}/changes/{change}", params(("run" = i64, Path), ("change" = i64, Path)), responses((status = OK, body = Change)))]
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path((id, change)): Path<(RunId, ChangeId)>,
) -> Result<Json<Change>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    browse::change(&app, &run, change).await.map(Json)
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DiffView {
    /// Unchanged lines to keep around each change: 3 by default.
    context: Option<u32>,
    /// Send the plain text diff in place of the semantic one.
    raw: Option<bool>,
}

/// Read a change's diff, in the form of one file of `diff --format json`
#[utoipa::path(get, path = "/runs/{run}/changes/{change}/diff", params(("run" = i64, Path), ("change" = i64, Path), DiffView),
    responses((status = OK, body = Object)))]
pub async fn diff(
    State(app): State<App>,
    caller: Caller,
    Path((id, change)): Path<(RunId, ChangeId)>,
    Query(view): Query<DiffView>,
) -> Result<Json<FileReport>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    let (change, mut diff) = browse::diff(&app, &run, change, view.raw == Some(true)).await?;
    diff.sections
        .iter_mut()
        .for_each(|section| section.keep_around(view.context.unwrap_or(3) as usize, Line::is_changed));
    diff.sections.iter_mut().flat_map(|section| &mut section.lines).for_each(|line| line.tokens.clear());
    Ok(Json(FileReport { evidence: change.evidence, ..FileReport::new(change.path, change.old_path, diff) }))
}

/// List the decisions on a change's path that do not carry over to it
#[utoipa::path(get, path = "/runs/{run}/changes/{change}/hints", params(("run" = i64, Path), ("change" = i64, Path), Window),
    responses((status = OK, body = Page<Hint>)))]
pub async fn hints(
    State(app): State<App>,
    caller: Caller,
    Path((id, change)): Path<(RunId, ChangeId)>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Hint>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    let change = browse::change(&app, &run, change).await?;
    Ok(Json(window.page_of(browse::hints(&app, &run, &change).await?)))
}

/// List a run's patterns, those in the most files first
#[utoipa::path(get, path = "/runs/{run}/patterns", params(("run" = i64, Path), Window), responses((status = OK, body = Page<Pattern>)))]
pub async fn patterns(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Pattern>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    browse::patterns(&app, &run, window).await.map(Json)
}

/// List a pattern's variants, rare ones first
#[utoipa::path(get, path = "/runs/{run}/patterns/{pattern}/variants", params(("run" = i64, Path), ("pattern" = String, Path), Window),
    responses((status = OK, body = Page<Pattern>)))]
pub async fn variants(
    State(app): State<App>,
    caller: Caller,
    Path((id, pattern)): Path<(RunId, String)>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Pattern>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    browse::variants(&app, &run, &pattern, window).await.map(Json)
}

/// Read what a pattern's edits cost, and the evidence on its files
#[utoipa::path(get, path = "/runs/{run}/patterns/{pattern}/evidence", params(("run" = i64, Path), ("pattern" = String, Path)),
    responses((status = OK, body = PatternEvidence)))]
pub async fn evidence(
    State(app): State<App>,
    caller: Caller,
    Path((id, pattern)): Path<(RunId, String)>,
) -> Result<Json<PatternEvidence>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    browse::pattern_evidence(&app, &run, &pattern).await.map(Json)
}

/// Find the outputs that use a word, or the unchanged ones that still have the code that a pattern replaces
#[utoipa::path(get, path = "/runs/{run}/search", params(("run" = i64, Path), Sought, Window), responses((status = OK, body = Page<Found>)))]
pub async fn find(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(sought): Query<Sought>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Found>>> {
    let (_, run) = caller.run(&app, id, Role::Viewer).await?;
    Ok(Json(window.page_of(search::in_run(&app, &run, &sought).await?)))
}
