//! Removes old runs, and the content that no run or decision needs.

use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::store::{self, retention};
use crate::wire::{ContentHash, ProjectId};
use sqlx::{PgConnection, PgPool};
use std::collections::HashSet;
use std::time::Duration;

pub async fn apply(app: &App, age: Duration) -> Result<()> {
    for project_id in store::projects::ids(&app.db).await? {
        // One project's damaged manifest stops the removal of its content, and of no other's.
        if let Err(error) = thin_out(&app.db, project_id, age.as_secs_f64()).await {
            tracing::warn!(project_id = project_id.0, "retention is left for the next round: {error}");
        }
    }
    retention::remove_deliveries(&app.db, age.as_secs_f64()).await
}

async fn thin_out(pool: &PgPool, project_id: ProjectId, seconds: f64) -> Result<()> {
    let mut runs = 0;
    loop {
        let mut db = pool.begin().await?;
        store::projects::lock(&mut db, project_id).await?;
        let removed = retention::remove_runs(&mut db, project_id, seconds).await?;
        db.commit().await?;
        runs += removed;
        if removed == 0 {
            break;
        }
    }

    let mut search = Search {
        project_id,
        unneeded: retention::old_contents(pool, project_id, seconds).await?.into_iter().collect(),
        read: HashSet::new(),
    };
    search.strike_needed(&mut *pool.acquire().await?).await?;
    // An upload takes this lock before it asks what is missing. So either it is seen here, or it sees what went.
    let mut db = pool.begin().await?;
    store::projects::lock(&mut db, project_id).await?;
    search.strike_needed(&mut db).await?;
    let contents = retention::release(&mut db, project_id, &Vec::from_iter(search.unneeded), seconds).await?;
    db.commit().await?;
    if runs + contents > 0 {
        tracing::info!(project_id = project_id.0, runs, contents, "retention has removed what was old");
    }
    Ok(())
}

struct Search {
    project_id: ProjectId,
    unneeded: HashSet<ContentHash>,
    /// The manifests whose files are struck off already.
    read: HashSet<ContentHash>,
}

impl Search {
    async fn strike_needed(&mut self, db: &mut PgConnection) -> Result<()> {
        for hash in retention::decided_contents(&mut *db, self.project_id).await? {
            self.unneeded.remove(&hash);
        }
        for hash in retention::manifests(&mut *db, self.project_id, true).await? {
            self.unneeded.remove(&hash);
            if !self.unneeded.is_empty() && self.read.insert(hash.clone()) {
                for file in store::contents::manifest(&mut *db, self.project_id, &hash).await?.values() {
                    self.unneeded.remove(file);
                }
            }
        }
        Ok(())
    }
}

/// Removes the content that retention or a project's deletion has left to no project.
pub async fn remove_orphans(db: &PgPool) -> Result<()> {
    while retention::remove_orphans(db).await? > 0 {}
    Ok(())
}
