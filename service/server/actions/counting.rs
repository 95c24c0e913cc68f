//! Keeps the counts for a run's pages up to date.

use super::App;
use crate::server::model::Result;
use crate::server::model::counts::{self, Settled};
use crate::server::store::{self, targets::Choice};
use crate::wire::{Run, RunId};
use sqlx::PgConnection;

/// How many interface changes are kept for the summary and the comment.
const INTERFACE_CHANGES: i64 = 9;

/// The caller holds the project's lock, and the run has its diffs.
pub async fn recount(db: &mut PgConnection, run_id: RunId) -> Result<()> {
    let targets = store::targets::load(&mut *db, run_id, &Choice::everything()).await?;
    let groups = counts::groups(&targets);
    let mut counts = counts::of_run(&targets, &groups);
    counts.settled = match store::counts::of_run(&mut *db, run_id).await? {
        Some(earlier) => earlier.settled,
        None => Settled {
            interface: store::changes::interface_changes(&mut *db, run_id, INTERFACE_CHANGES).await?,
            listed: Settled::stretches(&store::counts::listed_ids(&mut *db, run_id).await?),
        },
    };
    (counts.new_files, counts.carried_files) = store::changes::count_since_review(&mut *db, run_id).await?;
    store::counts::save(db, run_id, &counts, &groups).await
}

/// A run of an earlier release is counted when it is first opened.
pub async fn make_sure(app: &App, run: &Run) -> Result<()> {
    if run.is_counted || !run.status.is_processed() {
        return Ok(());
    }
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, run.project_id).await?;
    recount(&mut db, run.id).await?;
    Ok(db.commit().await?)
}
