use crate::auth::Caller;
use crate::review::diffs;
use crate::server::{App, Error, Result};
use crate::store::{self, Window, changes::Filter};
use crate::wire::{Change, Hint, Page, Pattern, Role};
use axum::Json;
use axum::extract::{Path, Query, State};
use spirv_review_engine::{FileDiff, Line};

/// List the files of a run that differ, by path
#[utoipa::path(get, path = "/runs/{run}/changes", params(("run" = i64, Path), Filter, Window), responses((status = OK, body = Page<Change>)))]
pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Query(filter): Query<Filter>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Change>>> {
    caller.run(&app, id, Role::Viewer).await?;
    store::changes::list(&app.db, id, &filter, window).await.map(Json)
}

/// Read a change
#[utoipa::path(get, path = "/runs/{run}/changes/{change}", params(("run" = i64, Path), ("change" = i64, Path)), responses((status = OK, body = Change)))]
pub async fn get(State(app): State<App>, caller: Caller, Path((id, change)): Path<(i64, i64)>) -> Result<Json<Change>> {
    caller.run(&app, id, Role::Viewer).await?;
    store::changes::get(&app.db, id, change).await.map(Json)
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
    Path((id, change)): Path<(i64, i64)>,
    Query(view): Query<DiffView>,
) -> Result<Json<crate::report::FileReport>> {
    let (access, _) = caller.run(&app, id, Role::Viewer).await?;
    let change = store::changes::get(&app.db, id, change).await?;
    let mut diff: FileDiff = match view.raw {
        Some(true) => diffs::as_text(&app, access.project.id, &change).await?,
        _ => store::diffs::of_change(&app.db, change.id)
            .await?
            .ok_or_else(|| Error::conflict("run_not_ready", "this diff is not computed"))?,
    };
    diff.sections
        .iter_mut()
        .for_each(|section| section.keep_around(view.context.unwrap_or(3) as usize, Line::is_changed));
    diff.sections.iter_mut().flat_map(|section| &mut section.lines).for_each(|line| line.tokens.clear());
    Ok(Json(crate::report::FileReport::new(change.path, change.old_path, diff)))
}

/// List the decisions on a change's path that do not carry over to it
#[utoipa::path(get, path = "/runs/{run}/changes/{change}/hints", params(("run" = i64, Path), ("change" = i64, Path), Window),
    responses((status = OK, body = Page<Hint>)))]
pub async fn hints(
    State(app): State<App>,
    caller: Caller,
    Path((id, change)): Path<(i64, i64)>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Hint>>> {
    caller.run(&app, id, Role::Viewer).await?;
    let change = store::changes::get(&app.db, id, change).await?;
    Ok(Json(window.page_of(store::decisions::hints(&app.db, change.id).await?)))
}

/// List a run's patterns, those in the most files first
#[utoipa::path(get, path = "/runs/{run}/patterns", params(("run" = i64, Path), Window), responses((status = OK, body = Page<Pattern>)))]
pub async fn patterns(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<i64>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Pattern>>> {
    caller.run(&app, id, Role::Viewer).await?;
    store::patterns::list(&app.db, id, (1, i64::MAX), window).await.map(Json)
}

/// List a pattern's variants, rare ones first
#[utoipa::path(get, path = "/runs/{run}/patterns/{pattern}/variants", params(("run" = i64, Path), ("pattern" = String, Path), Window),
    responses((status = OK, body = Page<Pattern>)))]
pub async fn variants(
    State(app): State<App>,
    caller: Caller,
    Path((id, pattern)): Path<(i64, String)>,
    Query(window): Query<Window>,
) -> Result<Json<Page<Pattern>>> {
    caller.run(&app, id, Role::Viewer).await?;
    store::patterns::get(&app.db, id, &pattern).await?;
    store::patterns::variants(&app.db, id, &pattern, window).await.map(Json)
}
