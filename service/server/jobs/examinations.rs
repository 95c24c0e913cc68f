//! Hands out the jobs that wait for a validator. One may hang, so each project gets only its share of the places.

use super::{LEASE_SECONDS, POLL_INTERVAL, run_logged};
use crate::server::actions::App;
use crate::server::store::jobs::{self, Except, Queue};
use crate::wire::ProjectId;
use std::collections::HashMap;
use tokio::task::{Id, JoinSet};

/// So many projects can use up their shares before another has to wait.
const SHARES: usize = 3;

/// `share` is the number of jobs that one project can have at once.
pub async fn dispatch(app: App, share: usize) {
    let (mut running, mut project_of) = (JoinSet::new(), HashMap::<Id, ProjectId>::new());
    while !app.stop.is_cancelled() {
        let woken = app.new_jobs.notified();
        let has_its_share =
            |project: &ProjectId| project_of.values().filter(|other| *other == project).count() >= share;
        let except =
            Except { projects: project_of.values().copied().filter(has_its_share).collect(), ..Except::default() };
        if running.len() < SHARES * share
            && let Ok(Some(job)) = jobs::take(&app.db, Queue::Examinations, &except, LEASE_SECONDS).await
        {
            let project = job.project_id;
            project_of.insert(running.spawn(run_logged(app.clone(), job)).id(), project);
            continue;
        }
        tokio::select! {
            Some(ended) = running.join_next_with_id() => {
                project_of.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
            }
            () = woken => {}
            () = app.stop.cancelled() => {}
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
    }
    while running.join_next().await.is_some() {}
}
