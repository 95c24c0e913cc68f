//! Whether the process is ready, and what Prometheus is told.

use super::App;
use crate::server::model::{Error, ErrorKind, Result};
use crate::server::store;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use std::time::Duration;

const REQUESTS: &str = "spirv_review_requests_total";
const REQUEST_SECONDS: &str = "spirv_review_request_duration_seconds";
const JOBS: &str = "spirv_review_jobs_total";
const JOB_SECONDS: &str = "spirv_review_job_duration_seconds";
const QUEUED: &str = "spirv_review_queued_jobs";
const QUEUE_WAIT: &str = "spirv_review_queue_wait_seconds";
const DATABASE_UP: &str = "spirv_review_database_up";
const DATABASE_BYTES: &str = "spirv_review_database_bytes";

pub fn install() -> anyhow::Result<PrometheusHandle> {
    let buckets = [0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];
    let handle = PrometheusBuilder::new().set_buckets(&buckets)?.install_recorder()?;
    describe_counter!(REQUESTS, "Requests that this process has answered.");
    describe_histogram!(REQUEST_SECONDS, "How long requests took.");
    describe_counter!(JOBS, "Attempts at jobs in this process.");
    describe_histogram!(JOB_SECONDS, "How long attempts at jobs took.");
    describe_gauge!(QUEUED, "Jobs that wait or run, in all processes.");
    describe_gauge!(QUEUE_WAIT, "How long the oldest job that is due has waited.");
    describe_gauge!(DATABASE_UP, "Whether the database answers.");
    describe_gauge!(DATABASE_BYTES, "The database's size on disk.");
    // Samples pile up unless they are folded into their buckets, scraped or not.
    let folder = handle.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            folder.run_upkeep();
        }
    });
    Ok(handle)
}

pub fn count_request(method: &str, route: &str, status: u16, time: Duration) {
    let (method, route) = (("method", method.to_owned()), ("route", route.to_owned()));
    histogram!(REQUEST_SECONDS, &[method.clone(), route.clone()]).record(time);
    counter!(REQUESTS, &[method, route, ("status", status.to_string())]).increment(1);
}

pub fn count_job(task: &'static str, is_done: bool, time: Duration) {
    histogram!(JOB_SECONDS, "task" => task).record(time);
    counter!(JOBS, "task" => task, "outcome" => if is_done { "ok" } else { "error" }).increment(1);
}

pub async fn render(app: &App) -> String {
    let measure = async { tokio::try_join!(store::jobs::backlog(&app.db), store::size(&app.db)) };
    let measured = promptly(measure).await;
    gauge!(DATABASE_UP).set(u8::from(measured.is_ok()));
    if let Ok((backlog, bytes)) = measured {
        gauge!(DATABASE_BYTES).set(bytes as f64);
        for store::jobs::Backlog { queue, jobs, wait_seconds } in backlog {
            gauge!(QUEUED, "queue" => queue.clone()).set(jobs as f64);
            gauge!(QUEUE_WAIT, "queue" => queue).set(wait_seconds);
        }
    }
    app.metrics.render()
}

pub async fn check_ready(app: &App) -> Result<()> {
    if app.stop.is_cancelled() {
        return Err(Error::new(ErrorKind::Outage, "the service is shutting down"));
    }
    if app.is_disk_full() {
        return Err(Error::disk_full());
    }
    promptly(store::ping(&app.db)).await
}

/// A database that has dropped off the network does not refuse, but stays silent.
async fn promptly<T>(query: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(Duration::from_secs(3), query).await.map_err(Error::no_database)?
}
