//! The jobs that take a run from its upload to its verdict.

use crate::server::actions::App;
use crate::server::actions::{conclusion, diffs, evidence, planning, proofs, sizes};
use crate::server::model::{Error, Result, changes};
use crate::server::store;
use crate::server::store::jobs::{Job, Next, Task};
use crate::wire::{ChangeId, Project, Run};

/// A job that has been started this often takes its worker down with it.
const MOST_ATTEMPTS: i32 = 4;
/// The job that a whole run rests on gets more, as it lasts longer and so meets more faults that are not its own.
const MOST_RUN_ATTEMPTS: i32 = 16;
/// How long to wait before looking again whether a baseline's run is processed.
const BASELINE_WAIT_SECONDS: f64 = 0.2;

pub async fn work_on(app: &App, job: &Job) -> Result<Next> {
    let run = store::runs::reload(&app.db, job.run_id.unwrap_or_default()).await?;
    let project = store::projects::by_name(&app.db, &run.project).await?.ok_or_else(|| Error::not_found("project"))?;
    match &job.task {
        Task::Diff(ids) => diff(app, &project, &run, job, ids).await?,
        Task::Examine(ids) => evidence::examine(app, &project, &run, job, ids, job.attempts <= MOST_ATTEMPTS).await?,
        Task::Reexamine(..) if run.replaced_by.is_some() => return Ok(Next::Remove),
        Task::Reexamine(id, _) => {
            evidence::examine(app, &project, &run, job, &[*id], job.attempts <= MOST_ATTEMPTS).await?
        }
        Task::Prove(ids) => proofs::prove(app, &project, &run, job, ids, job.attempts <= MOST_ATTEMPTS).await?,
        Task::Measure if job.attempts > MOST_ATTEMPTS => return Ok(Next::Remove),
        Task::Measure => return sizes::measure_suite(app, &run).await.map(|()| Next::Remove),
        _ if job.attempts > MOST_RUN_ATTEMPTS => {
            planning::give_up(app, &run, job, "its processing broke off each time it was tried").await?
        }
        Task::Plan => match planning::plan(app, &project, &run, job).await {
            Ok(false) => return Ok(Next::Wait(BASELINE_WAIT_SECONDS)),
            Err(error) if error.is_refusal() => planning::give_up(app, &run, job, &error.message).await?,
            outcome => drop(outcome?),
        },
        // A small run has its evidence before its conclusion. Both kinds are begun at once.
        _ if evidence::begin(app, &run).await? | proofs::begin(app, &run).await? => return Ok(Next::Wait(0.0)),
        _ => conclusion::conclude(app, &project, &run, job).await?,
    }
    Ok(Next::Settled)
}

async fn diff(app: &App, project: &Project, run: &Run, job: &Job, ids: &[ChangeId]) -> Result<()> {
    let version = diffs::version_of(app, run);
    // A batch that was not finished may hold a file that crashes its worker, so each is tried alone.
    let is_suspect = job.attempts > 1 && ids.len() > 1;
    match ids {
        _ if is_suspect => {}
        &[id] if job.attempts > MOST_ATTEMPTS => {
            store::changes::fail(&app.db, id, "computing its diff failed each time it was tried").await?
        }
        _ => diffs::compute(app, run, ids).await?,
    }
    let mut db = app.db.begin().await?;
    match store::jobs::complete(&mut *db, job).await? {
        true if is_suspect => {
            store::jobs::enqueue(&mut db, run, &Vec::from_iter(ids.iter().map(|&id| Task::Diff(vec![id])))).await?
        }
        true => store::changes::adopt_diffs(&mut db, ids, &version, &changes::verdicts_to_review(project)).await?,
        false => {}
    }
    Ok(db.commit().await?)
}
