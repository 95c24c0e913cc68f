//! The jobs that work out how a run's changes behave, and what follows from their answers.

use super::{App, carrying, decisions, diffs, events, evidence};
use crate::common::evidence::behaviour;
use crate::server::model::changes::Sides;
use crate::server::model::{Result, counts};
use crate::server::store::{self, jobs::Job, jobs::Task, targets::Choice};
use crate::wire::{Behaviour, ChangeId, Outcome, Project, Run, RunId};
use sqlx::PgConnection;

const BATCH: usize = 16;
/// A run with no more work than this has its answers as soon as its diffs.
const SMALL_RUN_INSTRUCTIONS: i64 = 30_000;
/// What each file counts for besides its instructions, and what one that has to be compiled counts for.
const FILE_INSTRUCTIONS: [i64; 2] = [200, 3_000];
/// The run's summary follows each time that so many more files have an answer.
const FILES_PER_SUMMARY: i64 = 512;
/// Larger buffers are left out of a stored example, whose inputs say the same.
const LARGEST_BUFFERS: usize = 16 << 10;

/// What the answers depend on besides the diff's two files.
async fn revision(app: &App) -> Result<String> {
    let tools = app.tools.clone();
    let compilers =
        move || Vec::from_iter(tools.compilers.all().iter().map(|compiler| compiler.program.name.clone())).join(", ");
    Ok(format!("{} with {}", spirv_review_behaviour::REVISION, tokio::task::spawn_blocking(compilers).await?))
}

fn tasks(ids: &[ChangeId]) -> Vec<Task> {
    ids.chunks(BATCH).map(|ids| Task::Prove(ids.to_vec())).collect()
}

/// Marks the changes of a run that has its diffs. Returns whether jobs are queued that its conclusion is to wait for.
pub async fn begin(app: &App, run: &Run) -> Result<bool> {
    let (revision, mut db) = (revision(app).await?, app.db.begin().await?);
    let awaited = store::behaviours::begin(&mut db, run.id, &revision).await?;
    let work: i64 = awaited
        .iter()
        .map(|change| change.instructions + FILE_INSTRUCTIONS[usize::from(change.instructions == 0)])
        .sum();
    let is_small = (1..=SMALL_RUN_INSTRUCTIONS).contains(&work);
    if is_small {
        store::jobs::enqueue(&mut db, run, &tasks(&Vec::from_iter(awaited.iter().map(|change| change.id)))).await?;
    }
    db.commit().await?;
    app.new_jobs.notify_waiters();
    Ok(is_small)
}

/// Queues the rest, in the transaction that concludes the run and has saved its patterns.
pub async fn hand_over(db: &mut PgConnection, run: &Run) -> Result<()> {
    let awaited = store::behaviours::awaited(&mut *db, run.id).await?;
    store::jobs::enqueue(db, run, &tasks(&awaited)).await?;
    store::behaviours::count_awaited(db, run.id).await?;
    mark_exceptions(db, run.id).await.map(drop)
}

/// Returns the changes that have become exceptions, or have ceased to be.
async fn mark_exceptions(db: &mut PgConnection, run_id: RunId) -> Result<Vec<ChangeId>> {
    let targets = store::targets::load(&mut *db, run_id, &Choice::everything()).await?;
    store::behaviours::set_exceptions(db, run_id, &counts::exceptions(&targets)).await
}

fn unknown(reason: &str) -> Option<Behaviour> {
    Some(Behaviour {
        found: spirv_review_behaviour::Behaviour::unknown(reason),
        compiler: None,
        beyond_proof: Vec::new(),
    })
}

/// The answers, and apart from them those that another try may better.
async fn find(app: &App, run: &Run, ids: &[ChangeId]) -> Result<[Vec<(ChangeId, Option<Behaviour>)>; 2]> {
    let [mut answers, mut failures] = [Vec::new(), Vec::new()];
    for batch in diffs::batches_of(app, store::changes::sides(&app.db, ids).await?).await? {
        let (tools, grammar) = (app.tools.clone(), app.grammar);
        let work = move |_: &Sides, old: Option<&[u8]>, new: Option<&[u8]>| {
            let mut found = behaviour::find([old, new].map(Option::unwrap_or_default), &tools.compilers, grammar);
            for example in found.iter_mut().filter_map(|behaviour| behaviour.found.example.as_mut()) {
                let size: usize = example.buffers.iter().map(|buffer| buffer.bytes.len()).sum();
                example.buffers.retain(|_| size <= LARGEST_BUFFERS);
            }
            diffs::without_nul(found)
        };
        for (id, outcome) in diffs::for_each(app, run.project_id, batch, work).await? {
            match outcome {
                // A compiler may have failed for want of time or memory.
                Ok(Some(found)) if found.compiler.is_some() && found.result() == Outcome::Unknown => {
                    failures.push((id, Some(found)))
                }
                Ok(found) => answers.push((id, found)),
                Err(error) => failures.push((id, unknown(&error.message))),
            }
        }
    }
    Ok([answers, failures])
}

/// Does one job. Without `may_try`, it has broken off too often, and nothing is known of its files.
pub async fn prove(app: &App, project: &Project, run: &Run, job: &Job, ids: &[ChangeId], may_try: bool) -> Result<()> {
    // A batch that was not finished may hold a file that crashes its worker, so each is tried alone.
    let is_split = job.attempts > 1 && ids.len() > 1;
    let [answers, failures] = match () {
        () if is_split => Default::default(),
        () if may_try => find(app, run, ids).await?,
        () => [
            Vec::new(),
            ids.iter().map(|&id| (id, unknown("working it out broke off each time it was tried"))).collect(),
        ],
    };
    let (revision, mut db) = (revision(app).await?, app.db.begin().await?);
    store::projects::lock(&mut db, project.id).await?;
    if !store::jobs::complete(&mut *db, job).await? {
        return Ok(());
    }
    if is_split {
        store::jobs::enqueue(&mut db, run, &Vec::from_iter(ids.iter().map(|&id| Task::Prove(vec![id])))).await?;
    }
    store::behaviours::set(&mut db, &answers, Some(&revision)).await?;
    store::behaviours::set(&mut db, &failures, None).await?;
    if run.status.is_processed() && !is_split {
        let left = store::behaviours::count_awaited(&mut db, run.id).await?;
        let has_difference =
            answers.iter().any(|(_, found)| found.as_ref().is_some_and(|it| it.result() == Outcome::Differs));
        let is_first_difference = has_difference && run.summary.evidence.behaviour.differing() == 0;
        if left == 0 || is_first_difference || left % FILES_PER_SUMMARY < ids.len() as i64 {
            sum_up(app, &mut db, project, run, left).await?;
        }
    }
    events::commit(app, db, project.id).await
}

async fn sum_up(app: &App, db: &mut PgConnection, project: &Project, run: &Run, left: i64) -> Result<()> {
    evidence::sum_up(app, db, run).await?;
    let affected = mark_exceptions(db, run.id).await?;
    carrying::from_evidence(db, &affected, run.id).await?;
    if left == 0 {
        decisions::pass_proved(db, project, run.id).await?;
        events::tell_forge(db, project.id, &[run.id]).await?;
    }
    Ok(())
}
