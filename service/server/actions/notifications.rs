//! What the forge has not taken, and sending it again.

use super::{App, events};
use crate::server::model::{Access, Error, Result};
use crate::server::store;
use crate::wire::{ProjectId, Run, Undelivered};
use sqlx::{PgConnection, PgTransaction};

/// What the forge has not taken of a run's status and comment.
pub async fn undelivered_of_run(app: &App, run: &Run) -> Result<Vec<Undelivered>> {
    if run.commit.is_none() && run.pull_request.is_none() {
        return Ok(Vec::new());
    }
    store::posts::undelivered(&app.reads, run.project_id, Some(run.id)).await
}

/// Newest first.
pub async fn undelivered(app: &App, access: &Access) -> Result<Vec<Undelivered>> {
    store::posts::undelivered(&app.db, access.project.id, None).await
}

/// Sends a run's status and comment again, whatever the forge is thought to show.
pub async fn resend_run(app: &App, run: &Run) -> Result<()> {
    let mut db = begin_resending(app, run.project_id).await?;
    store::posts::doubt(&mut *db, run.project_id, run.id).await?;
    store::forges::end_pause(&mut *db, run.project_id).await?;
    events::tell_forge(&mut db, run.project_id, &[run.id]).await?;
    events::commit(app, db, run.project_id).await
}

pub async fn resend_undelivered(app: &App, access: &Access) -> Result<()> {
    let mut db = begin_resending(app, access.project.id).await?;
    send_all_now(&mut db, access.project.id).await?;
    events::commit(app, db, access.project.id).await
}

async fn begin_resending(app: &App, project_id: ProjectId) -> Result<PgTransaction<'static>> {
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project_id).await?;
    store::forges::get(&mut *db, project_id).await?.ok_or_else(|| Error::not_found("forge"))?;
    Ok(db)
}

/// Someone has mended the cause, so no backoff is waited out. The caller holds the project's lock.
pub(super) async fn send_all_now(db: &mut PgConnection, project_id: ProjectId) -> Result<()> {
    store::posts::try_refused_again(&mut *db, project_id).await?;
    store::forges::end_pause(&mut *db, project_id).await?;
    events::wake_forge(db, project_id).await
}
