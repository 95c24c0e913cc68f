//! Validates a run's changes, and compares them after optimisation.

use super::{App, carrying, diffs, events};
use crate::server::model::Result;
use crate::server::model::changes::Sides;
use crate::server::store::{self, jobs::Job, jobs::Task};
use crate::tool::evidence::{Answers, Examiner};
use crate::wire::{ChangeId, Complaint, ContentHash, Evidence, NotableFile, Run, Validation};
use spirv_review_engine::{Options, compare};
use sqlx::PgConnection;
use std::collections::BTreeMap;

/// A run with no more files to examine has its evidence as soon as its diffs. A larger one's follows in jobs of this size.
const BATCH: usize = 64;

/// What is left of a run's examination when it is concluded.
pub enum Rest {
    Jobs(Vec<Task>),
    /// There is no validator for these files, for this reason.
    NotValidated(Vec<Sides>, String),
}

pub async fn begin(app: &App, run: &Run) -> Result<Rest> {
    let changes = store::evidence::to_examine(&app.db, run.id).await?;
    match &app.tools.validator {
        Err(reason) if !run.checks.optimise => Ok(Rest::NotValidated(changes, format!("on the service, {reason}"))),
        _ if changes.len() <= BATCH => {
            store::evidence::set(&app.db, &examine(app, run, changes).await?).await?;
            Ok(Rest::Jobs(Vec::new()))
        }
        _ => Ok(Rest::Jobs(
            changes.chunks(BATCH).map(|batch| Task::Examine(batch.iter().map(|each| each.id).collect())).collect(),
        )),
    }
}

/// Queues the rest and stores the summary so far, in the transaction that concludes the run.
pub async fn hand_over(db: &mut PgConnection, run: &Run, rest: Rest) -> Result<()> {
    let mut summary = store::evidence::sum_up(&mut *db, run.id).await?;
    match rest {
        Rest::Jobs(jobs) if jobs.is_empty() => {}
        Rest::Jobs(jobs) => store::jobs::enqueue(db, run, &jobs).await?,
        Rest::NotValidated(changes, message) => {
            let (validation, marked) = (Validation::NotValidated, summary.validation.values().sum());
            if let Some(first) = changes.first().filter(|_| changes.len() as u64 > marked) {
                summary.validation.insert(validation, changes.len() as u64 - marked);
                summary.notable.push(NotableFile { path: first.path.clone(), validation, message });
            }
        }
    }
    store::evidence::set_summary(db, run.id, &summary).await
}

/// Does one job of a concluded run. Without `may_try`, it has failed too often, and its files are not validated.
pub async fn examine_later(app: &App, run: &Run, job: &Job, ids: &[ChangeId], may_try: bool) -> Result<()> {
    let found = match may_try {
        true => examine(app, run, store::changes::sides(&app.db, ids).await?).await?,
        false => ids.iter().map(|&id| (id, not_validated("its validation broke off each time it was tried"))).collect(),
    };
    let invalid: Vec<ChangeId> =
        found.iter().filter(|(_, evidence)| evidence.is_newly_invalid()).map(|&(id, _)| id).collect();
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, run.project_id).await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::evidence::set(&mut *db, &found).await?;
        let is_last = !store::jobs::has_examinations(&mut *db, run.id).await?;
        if is_last || !invalid.is_empty() {
            let summary = store::evidence::sum_up(&mut *db, run.id).await?;
            store::evidence::set_summary(&mut db, run.id, &summary).await?;
            // An approval in bulk that came first no longer applies to these.
            carrying::refresh(&mut db, &invalid, run.id).await?;
        }
        if is_last {
            events::tell_forge(&mut db, run.project_id, &[run.id]).await?;
        }
    }
    events::commit(app, db, run.project_id).await
}

fn not_validated(reason: &str) -> Evidence {
    let validation_messages = vec![Complaint { message: reason.to_owned(), ..Complaint::default() }];
    Evidence { validation: Some(Validation::NotValidated), validation_messages, optimised: None }
}

async fn examine(app: &App, run: &Run, changes: Vec<Sides>) -> Result<Vec<(ChangeId, Evidence)>> {
    let (mut found, mut learnt) = (Vec::new(), BTreeMap::<ContentHash, Answers>::new());
    for batch in diffs::batches_of(app, changes).await? {
        let hashes: Vec<&ContentHash> =
            batch.iter().flat_map(|change| [&change.old_hash, &change.new_hash]).flatten().collect();
        let known = store::evidence::answers(&app.db, &hashes).await?;
        let (tools, checks, grammar) = (app.tools.clone(), run.checks.clone(), app.grammar);
        let work = move |change: &Sides, old: Option<&[u8]>, new: Option<&[u8]>| {
            let mut options = Options::default();
            (options.grammar, options.lines) = (grammar, false);
            let hashes = [&change.old_hash, &change.new_hash];
            let mut answers =
                hashes.map(|hash| hash.as_ref().and_then(|hash| known.get(hash)).cloned().unwrap_or_default());
            let examiner = Examiner { tools: &tools, checks: &checks, validates: true, grammar };
            let evidence = examiner.examine([old, new], &compare(old, new, &options).modules, &mut answers);
            let sides = hashes.into_iter().zip(answers).filter_map(|(hash, answers)| Some((hash.clone()?, answers)));
            Ok((
                evidence,
                Vec::from_iter(sides.filter(|(hash, answers)| answers.len() > known.get(hash).map_or(0, Answers::len))),
            ))
        };
        for (id, outcome) in diffs::for_each(app, run.project_id, batch, work).await? {
            let (evidence, answers) = outcome.unwrap_or_else(|error| (not_validated(&error.message), Vec::new()));
            answers.into_iter().for_each(|(hash, answers)| learnt.entry(hash).or_default().extend(answers));
            found.push((id, evidence));
        }
    }
    if !learnt.is_empty() {
        store::evidence::add_answers(&app.db, &learnt).await?;
    }
    Ok(found)
}
