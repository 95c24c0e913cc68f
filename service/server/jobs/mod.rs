//! Workers, which take jobs from the queue in Postgres.

mod examinations;
mod runs;
pub mod upkeep;

use crate::server::actions::{App, monitoring};
use crate::server::actions::{deliveries, reconciling};
use crate::server::model::{ErrorKind, Result};
use crate::server::store::jobs::{self, Except, Job, Next, Queue, Task};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

/// A dead worker's job comes due again after this long.
const LEASE_SECONDS: f64 = 20.0;
/// How often an idle worker looks for jobs that other processes have queued.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How many forges and webhooks a process can be waiting for at once.
const CALLERS: usize = 4;

/// Starts the workers. When the process stops, each finishes the job at hand.
pub fn spawn(tasks: &TaskTracker, app: &App, workers: usize) {
    let callers = std::iter::repeat_n(Queue::Calls, if workers > 0 { CALLERS } else { 0 });
    let of_runs = [Queue::Runs, Queue::Proofs].into_iter().flat_map(|queue| std::iter::repeat_n(queue, workers));
    for queue in of_runs.chain(callers) {
        tasks.spawn(work(app.clone(), queue));
    }
    if workers > 0 {
        tasks.spawn(examinations::dispatch(app.clone(), workers));
    }
}

async fn work(app: App, queue: Queue) {
    while !app.stop.is_cancelled() {
        let woken = app.new_jobs.notified();
        let except = Except { jobs: app.handovers.on_offer(Instant::now()), ..Except::default() };
        match jobs::take(&app.db, queue, &except, LEASE_SECONDS).await {
            // In a task of its own, a panic costs the job an attempt and leaves the worker standing.
            Ok(Some(job)) => drop(tokio::spawn(run_logged(app.clone(), job)).await),
            _ => tokio::select! {
                () = woken => {}
                () = app.stop.cancelled() => {}
                () = tokio::time::sleep(POLL_INTERVAL) => {}
            },
        }
    }
}

async fn run_logged(app: App, job: Job) {
    let span = tracing::error_span!("job", job_id = job.id, run_id = job.run_id.map(|id| id.0), task = job.task.name());
    run_with_lease(&app, &job).instrument(span).await
}

async fn run_with_lease(app: &App, job: &Job) {
    let done = CancellationToken::new();
    let keep_lease = async {
        while done.run_until_cancelled(tokio::time::sleep(Duration::from_secs_f64(LEASE_SECONDS / 4.0))).await.is_some()
        {
            let _ = jobs::renew_lease(&app.db, job, LEASE_SECONDS).await;
        }
    };
    let work = async {
        let _guard = done.drop_guard_ref();
        run(app, job).await
    };
    let start = Instant::now();
    let outcome = tokio::join!(work, keep_lease).0;
    monitoring::count_job(job.task.name(), outcome.is_ok(), start.elapsed());
    let next = outcome.unwrap_or_else(|error| {
        tracing::warn!("a job failed and will be tried again: {error}");
        if error.kind == ErrorKind::Outage { Next::Wait(2.0) } else { Next::Retry(2.0) }
    });
    // If this fails too, the lease runs out.
    let _ = match next {
        Next::Settled => Ok(()),
        Next::Remove => jobs::complete(&app.db, job).await.map(drop),
        Next::Retry(seconds) => jobs::back_off(&app.db, job, seconds).await,
        Next::Wait(seconds) => release(app, job, seconds).await,
    };
}

/// After an outage the database may still be away. The attempt would then count, as if the job had crashed its worker.
async fn release(app: &App, job: &Job, seconds: f64) -> Result<()> {
    loop {
        match jobs::release(&app.db, job, seconds).await {
            Err(error) if error.kind == ErrorKind::Outage && !app.stop.is_cancelled() => {
                tokio::time::sleep(POLL_INTERVAL).await
            }
            outcome => return outcome,
        }
    }
}

async fn run(app: &App, job: &Job) -> Result<Next> {
    match job.task {
        Task::Reconcile => reconciling::reconcile(app, job).await,
        Task::Deliver(delivery_id) => deliveries::deliver(app, job, delivery_id).await,
        _ => runs::work_on(app, job).await,
    }
}
