//! Passes a change that is no longer accepted on to the later runs of its protected branch, or takes it back from them.

use crate::server::model::{Result, withdrawals};
use crate::server::store::{self, inherited::Descendant};
use crate::wire::RunId;
use sqlx::PgConnection;
use std::collections::VecDeque;

/// Works out what these runs and their descendants inherit, and returns those whose status may follow.
pub async fn pass_on(db: &mut PgConnection, runs: &[RunId]) -> Result<Vec<RunId>> {
    let mut waiting = VecDeque::from(store::inherited::descendants(&mut *db, runs, runs).await?);
    let mut affected = Vec::new();
    while let Some(run) = waiting.pop_front() {
        if inherit(db, &run).await? {
            affected.push(run.id);
            let children = store::inherited::descendants(&mut *db, &[], &[run.id]).await?;
            // Each must come after its parent, and needs no turn before that.
            waiting.retain(|other| other.parent != run.id);
            waiting.extend(children);
        }
    }
    Ok(affected)
}

/// Returns whether the run inherits anything, or did until now.
async fn inherit(db: &mut PgConnection, run: &Descendant) -> Result<bool> {
    let mut inherited = store::inherited::withdrawn(&mut *db, run.parent, true).await?;
    if !inherited.is_empty() {
        let baseline = store::contents::manifest(&mut *db, run.project_id, &run.baseline_manifest).await?;
        inherited.retain(|withdrawn| withdrawn.is_in(&baseline));
        let paths = Vec::from_iter(inherited.iter().map(|withdrawn| withdrawn.path().clone()));
        inherited = withdrawals::outlasting(inherited, &store::inherited::accepted_at(&mut *db, run.id, &paths).await?);
    }
    let has_any = !inherited.is_empty();
    let rows = inherited.iter().map(|withdrawn| (withdrawn.change.id, withdrawn.path().clone())).collect();
    Ok(store::inherited::replace(db, run.id, rows).await? || has_any)
}
