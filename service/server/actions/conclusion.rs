//! What happens once a run has all its diffs: it is summed up, and earlier decisions are carried over to it.

use super::{carrying, counting, decisions, diffs, events, evidence, proofs};
use crate::common::report::patterns::by_reach;
use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::store::{self, jobs::Job, jobs::Task};
use crate::wire::{Project, Run};

/// With this many changes, a run is slow under plans that were made without it.
const MANY_CHANGES: u64 = 1000;
/// How many values of one hole are kept with a pattern. Its variants have them all.
const STORED_HOLE_VALUES: usize = 40;

pub async fn conclude(app: &App, project: &Project, run: &Run, job: &Job) -> Result<()> {
    let meanings = diffs::meanings(app, project.id, store::changes::without_meaning(&app.db, run.id).await?).await?;
    store::changes::set_meanings(&app.db, meanings).await?;
    refresh_meanings(app, project, run).await?;

    let mut summary = run.summary.clone();
    let failed = store::changes::sum_up(&app.db, run.id, &mut summary).await?;
    // Until now, the run's summary has counted only the files that are not changes.
    if summary.files() - run.summary.files() >= MANY_CHANGES {
        store::changes::analyze(&app.db).await?;
    }
    let error =
        failed.first().map(|path| format!("no diff could be computed for {path:?} and {} more", failed.len() - 1));

    let mut patterns = by_reach(store::patterns::gather(&app.db, run.id).await?.families());
    patterns
        .iter_mut()
        .flat_map(|pattern| pattern.holes.iter_mut().chain(&mut pattern.sheet.lists))
        .for_each(|hole| hole.truncate(STORED_HOLE_VALUES));

    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project.id).await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::runs::set_findings(&mut db, run.id, &summary, error.as_deref()).await?;
        store::patterns::save(&mut *db, run.id, &patterns).await?;
        evidence::hand_over(app, &mut db, run).await?;
        proofs::hand_over(&mut db, run).await?;
        carrying::into_new_run(&mut db, run).await?;
        counting::recount(&mut db, run.id).await?;
        decisions::pass_proved(&mut db, project, run.id).await?;
        if run.on_baseline_branch && run.release_branch.is_none() && !run.partial {
            store::jobs::enqueue(&mut db, run, &[Task::Measure]).await?;
        }
    }
    events::commit(app, db, project.id).await
}

/// Meaning hashes are only an index. Those of decisions on the run's paths are computed again if the engine has changed.
pub async fn refresh_meanings(app: &App, project: &Project, run: &Run) -> Result<()> {
    let engine_version = app.grammar.engine_version();
    let stale = store::decisions::with_stale_meaning(&app.db, run.id, &engine_version).await?;
    let meanings = diffs::meanings(app, project.id, stale).await?;
    store::decisions::set_meanings(&app.db, meanings, &engine_version).await
}
