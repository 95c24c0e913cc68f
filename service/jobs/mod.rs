//! Workers, which take jobs from the queue in Postgres.

use crate::review::{conclusion, diffs};
use crate::server::{App, Error, Result};
use crate::store::{
    self,
    jobs::{Job, Task},
};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A dead worker's job comes due again after this long.
const LEASE_SECONDS: f64 = 20.0;
/// How often an idle worker looks for jobs that other processes have queued.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A file whose diff has been started this often takes its worker down with it.
const MOST_ATTEMPTS: i32 = 4;

/// Works until `stop`, and finishes the job at hand.
pub async fn work(app: App, stop: CancellationToken) {
    while !stop.is_cancelled() {
        let woken = app.new_jobs.notified();
        match store::jobs::take(&app.db, LEASE_SECONDS).await {
            Ok(Some(job)) => run_with_lease(&app, &job).await,
            _ => tokio::select! {
                () = woken => {}
                () = stop.cancelled() => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            },
        }
    }
}

async fn run_with_lease(app: &App, job: &Job) {
    let keep_lease = async {
        loop {
            tokio::time::sleep(Duration::from_secs_f64(LEASE_SECONDS / 4.0)).await;
            let _ = store::jobs::renew(&app.db, job, LEASE_SECONDS).await;
        }
    };
    let outcome = tokio::select! {
        outcome = run(app, job) => outcome,
        never = keep_lease => never,
    };
    if let Err(error) = outcome {
        tracing::warn!(job.id, job.run_id, "a job failed and will be tried again: {error}");
        if error.code == "unavailable" {
            let _ = store::jobs::release(&app.db, job, 2.0).await;
        }
    }
}

async fn run(app: &App, job: &Job) -> Result<()> {
    let run = store::runs::reload(&app.db, job.run_id).await?;
    let project = store::projects::by_name(&app.db, &run.project).await?.ok_or_else(|| Error::not_found("project"))?;
    let Task::Diff(ids) = &job.task else { return conclusion::conclude(app, &project, &run, job).await };
    let engine_version = app.grammar.engine_version();
    // A batch that was not finished may hold a file that crashes its worker, so each is tried alone.
    let is_suspect = job.attempts > 1 && ids.len() > 1;
    match ids[..] {
        _ if is_suspect => {}
        [id] if job.attempts > MOST_ATTEMPTS => {
            store::changes::fail(&app.db, id, "computing its diff failed each time it was tried").await?
        }
        _ => diffs::compute(app, project.id, ids, &engine_version).await?,
    }
    let mut db = app.db.begin().await?;
    match store::jobs::complete(&mut db, job).await? {
        true if is_suspect => {
            store::jobs::enqueue(&mut db, run.id, &Vec::from_iter(ids.iter().map(|&id| Task::Diff(vec![id])))).await?
        }
        true => store::changes::adopt_diffs(&mut db, ids, &engine_version, &project).await?,
        false => {}
    }
    Ok(db.commit().await?)
}
