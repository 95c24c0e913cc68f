//! The jobs that validate a run's changes and compare them after optimisation, and what follows from their results.

use super::{App, carrying, decisions, diffs, events, examining};
use crate::common::evidence;
use crate::server::model::selection::Suspicion;
use crate::server::model::{Result, changes};
use crate::server::store::{self, jobs::Job, jobs::Task};
use crate::wire::{ChangeId, NotableFile, Project, Run, Validation};
use sqlx::PgConnection;

/// A run with no more files to examine has its evidence as soon as its diffs. A larger one's follows in jobs of this size.
const BATCH: usize = 64;
/// A file on which the validator fails is tried so often, which takes about a day.
const MOST_FAILURES: u8 = 30;
const LONGEST_PAUSE_SECONDS: f64 = 3600.0;

/// Names the validator and the run's flags for it, if there is one.
pub fn question(app: &App, run: &Run) -> Option<String> {
    app.tools.validator.as_ref().ok().map(|validator| evidence::question(validator, &run.checks))
}

/// Marks the changes of a run that has its diffs for examination, unless that has been done. Returns whether a job is
/// queued that the run's conclusion is to wait for.
pub async fn begin(app: &App, run: &Run) -> Result<bool> {
    if run.validating || examining::why_not_examined(app, run).is_some() {
        return Ok(false);
    }
    let ids = Vec::from_iter(store::evidence::examinable(&app.db, run.id).await?.into_iter().map(|change| change.id));
    let is_small = (1..=BATCH).contains(&ids.len());
    let mut db = app.db.begin().await?;
    store::evidence::begin_validating(&mut *db, run.id, &ids).await?;
    if is_small {
        store::jobs::enqueue(&mut db, run, &[Task::Examine(ids)]).await?;
    }
    db.commit().await?;
    app.new_jobs.notify_waiters();
    Ok(is_small)
}

/// Queues the rest and stores the summary so far, in the transaction that concludes the run.
pub async fn hand_over(app: &App, db: &mut PgConnection, run: &Run) -> Result<()> {
    let awaiting = store::evidence::awaiting(&mut *db, run.id).await?;
    store::jobs::enqueue(db, run, &Vec::from_iter(awaiting.chunks(BATCH).map(|ids| Task::Examine(ids.to_vec()))))
        .await?;
    for (id, suspicion) in store::evidence::suspects(&mut *db, run.id).await? {
        if suspicion == Suspicion::ValidatorFailed {
            try_again(db, run, id, 1).await?;
        }
    }
    sum_up(app, db, run).await
}

/// Stores what the run's evidence so far amounts to.
pub async fn sum_up(app: &App, db: &mut PgConnection, run: &Run) -> Result<()> {
    let mut summary = store::evidence::sum_up(&mut *db, run.id).await?;
    if let Some(reason) = examining::why_not_examined(app, run) {
        let mut changes = store::evidence::examinable(&mut *db, run.id).await?;
        changes.retain(|change| change.needs_review);
        let (validation, marked) = (Validation::NotValidated, summary.validation.values().sum());
        if let Some(first) = changes.first().filter(|_| changes.len() as u64 > marked) {
            summary.validation.insert(validation, changes.len() as u64 - marked);
            let message = format!("on the service, {reason}");
            summary.notable.push(NotableFile { path: first.path.clone(), validation, message });
        }
    }
    store::evidence::set_summary(db, run.id, &summary).await
}

async fn try_again(db: &mut PgConnection, run: &Run, id: ChangeId, failures: u8) -> Result<()> {
    if failures < MOST_FAILURES {
        let pause = (3f64.powi(failures.into()) / 2.0).min(LONGEST_PAUSE_SECONDS);
        store::jobs::enqueue_later(db, run, &Task::Reexamine(id, failures), pause).await?;
    }
    Ok(())
}

/// Does one job. Without `may_try`, it has broken off too often, and its files count as the validator's failures.
pub async fn examine(
    app: &App,
    project: &Project,
    run: &Run,
    job: &Job,
    ids: &[ChangeId],
    may_try: bool,
) -> Result<()> {
    let found = match may_try {
        true => examining::examine(app, run, ids).await?,
        false => examining::all_failed(ids, "its validation broke off each time it was tried"),
    };
    // A suspect file is decided on even if it is equivalent, and a decision carries over by meaning.
    let suspects = Vec::from_iter(found.iter().filter(|(_, evidence)| evidence.is_suspect()).map(|&(id, _)| id));
    if !suspects.is_empty() {
        let meanings = diffs::meanings(app, project.id, store::changes::sides(&app.db, &suspects).await?).await?;
        store::changes::set_meanings(&app.db, meanings).await?;
    }

    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project.id).await?;
    if !store::jobs::complete(&mut *db, job).await? {
        return Ok(());
    }
    let to_review = changes::verdicts_to_review(project);
    let affected = store::evidence::set(&mut *db, &found, &to_review, question(app, run).as_deref()).await?;
    if !run.status.is_processed() {
        carrying::refresh(&mut db, &affected, run.id).await?;
        return events::commit(app, db, project.id).await;
    }
    let earlier_failures = if let Task::Reexamine(_, failures) = job.task { failures } else { 0 };
    for (id, _) in found.iter().filter(|(_, evidence)| evidence.validator_failed) {
        try_again(&mut db, run, *id, earlier_failures + 1).await?;
    }
    let put_off = Vec::from_iter(ids.iter().copied().filter(|id| found.iter().all(|(other, _)| other != id)));
    if !put_off.is_empty() {
        store::jobs::enqueue_later(&mut db, run, &Task::Examine(put_off), 0.0).await?;
    }
    if !affected.is_empty() || store::evidence::awaiting(&mut *db, run.id).await?.is_empty() {
        sum_up(app, &mut db, run).await?;
        carrying::from_evidence(&mut db, &affected, run.id).await?;
        decisions::pass_proved(&mut db, project, run.id).await?;
        events::tell_forge(&mut db, project.id, &[run.id]).await?;
    }
    events::commit(app, db, project.id).await
}
