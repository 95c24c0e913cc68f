//! Reading runs, their changes and their patterns. The caller has been found to have access to the run.

mod change;
mod family;
mod next;
mod parts;
mod summary;

pub use change::{ChangeView, FileList, change_view};
pub use family::{FamilyView, family_view, variants_behind};
pub use next::{Next, next_to_review};
pub use parts::comments;
pub use store::patterns::Listed;
pub use summary::{RunView, SummaryCursors, run_view};

use super::{App, diffs};
use crate::server::model::changes::Folder;
use crate::server::model::counts::{GroupCounts, Level};
use crate::server::model::names::KnownNames;
use crate::server::model::{Access, ChangeFilter, Error, Result, RunFilter, Window, hints};
use crate::server::store;
use crate::wire::{Change, ChangeId, ContentHash, Hint, Page, Pattern, PatternEvidence, Run, RunId, Until};
use spirv_review_engine::FileDiff;
use std::time::{Duration, Instant};

/// A wait looks at its run ever less often.
const LOOK_INTERVALS: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(400));

/// Newest first.
pub async fn runs(app: &App, access: &Access, filter: &RunFilter, window: Window) -> Result<Page<Run>> {
    let Page { items, next } = store::runs::list(&app.db, access.project.id, filter, window).await?;
    Ok(Page { items: items.into_iter().map(|run| access.caller.linked(run)).collect(), next })
}

pub async fn known_names(app: &App, access: &Access) -> Result<KnownNames> {
    store::runs::known_names(&app.reads, access.project.id).await
}

/// The run once it is as `until` says, or as it is when `patience` is used up.
pub async fn wait_for(app: &App, access: &Access, mut run: Run, until: Until, patience: Duration) -> Result<Run> {
    let start = Instant::now();
    while !until.is_met_by(&run) && start.elapsed() < patience && !app.stop.is_cancelled() {
        tokio::time::sleep((start.elapsed() / 10).clamp(LOOK_INTERVALS.0, LOOK_INTERVALS.1)).await;
        run = store::runs::reload(&app.db, run.id).await?;
    }
    Ok(access.caller.linked(run))
}

pub async fn content(app: &App, access: &Access, hash: &ContentHash) -> Result<Vec<u8>> {
    store::contents::read(&app.db, access.project.id, hash).await
}

pub async fn changes(app: &App, run: &Run, filter: &ChangeFilter, window: Window) -> Result<Page<Change>> {
    store::changes::list(&app.reads, run.id, filter, window).await
}

/// The folders directly inside `parent`, which is empty or ends in a slash.
pub async fn folders(app: &App, run: &Run, filter: &ChangeFilter, parent: &str) -> Result<Vec<Folder>> {
    store::changes::folders(&app.reads, run.id, filter, parent).await
}

pub async fn change(app: &App, run: &Run, id: ChangeId) -> Result<Change> {
    store::changes::get(&app.reads, run.id, id).await
}

/// A change's stored diff, or with `raw`, the one that a text tool would show.
pub async fn diff(app: &App, run: &Run, id: ChangeId, raw: bool) -> Result<(Change, FileDiff)> {
    let change = change(app, run, id).await?;
    let diff = if raw {
        Some(diffs::as_text(app, run.project_id, &change).await?)
    } else {
        stored_diff(app, run.id, id).await?
    };
    Ok((change, diff.ok_or_else(|| Error::conflict("run_not_ready", "this diff is not computed"))?))
}

pub async fn stored_diff(app: &App, run_id: RunId, id: ChangeId) -> Result<Option<FileDiff>> {
    store::diffs::of_change(&app.reads, run_id, id).await
}

/// The decisions on a change's path that do not carry over to it.
pub async fn hints(app: &App, run: &Run, change: &Change) -> Result<Vec<Hint>> {
    let (meaning, candidates) = tokio::try_join!(
        store::changes::meaning(&app.reads, change.id),
        store::decisions::on_same_path(&app.reads, change)
    )?;
    Ok(hints::hints(run, meaning.as_ref(), candidates))
}

/// Those in the most files first.
pub async fn patterns(app: &App, run: &Run, window: Window) -> Result<Page<Pattern>> {
    Ok(without_counts(store::patterns::list(&app.db, run.id, Level::Pattern, 1..=i64::MAX, window).await?))
}

fn without_counts(Page { items, next }: Page<Listed>) -> Page<Pattern> {
    Page { items: items.into_iter().map(|listed| listed.pattern).collect(), next }
}

pub async fn pattern_evidence(app: &App, run: &Run, pattern: &str) -> Result<PatternEvidence> {
    let Listed { counts, measures, .. } = store::patterns::get(&app.db, run.id, Level::Pattern, pattern).await?;
    let GroupCounts { newly_invalid, same_optimised, changed_sources, behaviour, .. } = counts;
    Ok(PatternEvidence { measures, newly_invalid, same_optimised, changed_sources, behaviour })
}

/// Rare ones first.
pub async fn variants(app: &App, run: &Run, pattern: &str, window: Window) -> Result<Page<Pattern>> {
    let family = store::patterns::get(&app.db, run.id, Level::Pattern, pattern).await?.pattern.family;
    Ok(without_counts(store::patterns::variants(&app.db, run.id, &family, Some(pattern), window).await?))
}
