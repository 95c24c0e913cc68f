//! What happens once a run has arrived: its parts are put together, its baseline is found, and its changes are listed.

use super::baselines::{self, Choice};
use super::unseen::{self, Edited};
use super::uploaded::Uploaded;
use super::{App, diffs, events, evidence, renames, sources};
use crate::server::model::changes::{Sides, differences};
use crate::server::model::{Error, Result};
use crate::server::store::contents::Packed;
use crate::server::store::jobs::{Job, Task};
use crate::server::store::{self, changes::Excuse, runs::Comparison, runs::Terms};
use crate::wire::{ChangeKind, Manifest, Project, Run, Summary, Verdict};
use std::collections::HashSet;
use tokio::task::spawn_blocking;

/// The two sides of a run, and how they differ.
struct Compared {
    baseline: Choice,
    outputs: Manifest,
    changes: Vec<Sides<ChangeKind>>,
    identical: u64,
    /// The changes of other pull requests that the baseline holds.
    stacked: Vec<Sides>,
}

/// Returns false if it has to wait for another run.
pub async fn plan(app: &App, project: &Project, run: &Run, job: &Job) -> Result<bool> {
    let (terms, parts) = tokio::try_join!(store::runs::terms(&app.db, run.id), store::parts::of_run(&app.db, run.id))?;
    // A file that crashes its worker is to fail alone, in its own diff, so a repeated attempt reads none.
    let compared = compare(app, project, run, &terms, &Uploaded::new(app, run, &parts)?, job.attempts <= 2).await?;
    let Some(Compared { baseline, outputs, mut changes, identical, stacked }) = compared else { return Ok(false) };
    let settings = unseen::settings(app, run, &terms, &parts).await?;
    changes.extend(settings.change());
    require_distinct_paths(&changes)?;
    let sources = sources::of_changes(app, run, &terms.source_rules, &parts, baseline.run_id, &changes).await?;
    let Choice { files, reason, run_id } = baseline;
    let manifests =
        spawn_blocking(move || Ok::<_, Error>([Packed::manifest(&files)?, Packed::manifest(&outputs)?])).await??;
    let verdicts = (identical > 0).then_some((Verdict::Identical, identical)).into_iter().collect();
    let comparison = Comparison {
        baseline_manifest: &manifests[0].hash,
        output_manifest: &manifests[1].hash,
        baseline_reason: &reason,
        baseline_run_id: run_id,
        summary: &Summary { verdicts, looks_at_less: settings.losses, ..Summary::default() },
        stricter_settings: settings.stricter.as_ref().map(|(before, _)| &before[..]),
        loosened_in: settings.loosened_in,
    };
    let mut db = app.db.begin().await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::contents::put(&mut *db, project.id, &manifests).await?;
        if let Some((_, texts)) = &settings.stricter {
            store::contents::put(&mut *db, project.id, texts).await?;
        }
        store::runs::set_comparison(&mut db, run.id, &comparison).await?;
        if !stacked.is_empty() {
            let rows = stacked.into_iter().map(|change| (change.id, change.path)).collect();
            store::inherited::replace(&mut db, run.id, rows).await?;
        }
        let excuse = Excuse { engine_version: diffs::version_of(app, run), question: evidence::question(app, run) };
        let excuse = Some(&excuse).filter(|_| !project.review_equivalent);
        let sizes = store::changes::create(&mut db, run.id, &changes, &sources, excuse).await?;
        let commented = store::comments::earlier_paths(&mut *db, run.id).await?;
        store::changes::unpack(&mut db, run.id, &commented).await?;
        store::changes::add_rename_edits(&mut db, run.id).await?;
        let batches = diffs::batches(sizes).into_iter().map(Task::Diff);
        store::jobs::enqueue(&mut db, run, &Vec::from_iter(batches.chain([Task::Conclude]))).await?;
    }
    db.commit().await?;
    app.new_jobs.notify_waiters();
    Ok(true)
}

/// `None` if it has to wait for another run.
async fn compare(
    app: &App,
    project: &Project,
    run: &Run,
    terms: &Terms,
    uploaded: &Uploaded<'_>,
    may_read: bool,
) -> Result<Option<Compared>> {
    let baseline = match terms.stored_baseline {
        true => baselines::choose(app, project, run, terms).await?,
        false => Some(Choice { files: uploaded.baseline().await?, reason: run.baseline_reason.clone(), run_id: None }),
    };
    let Some(mut baseline) = baseline else { return Ok(None) };
    let committed = uploaded.committed().await?.map(|committed| (baseline.files.clone(), committed));
    let untouched = Vec::from_iter(committed.iter().map(|(_, committed)| committed).chain([&baseline.files]));
    let mut outputs = uploaded.outputs(&untouched).await?;
    let stacked = baselines::stack(app, run, &mut baseline, &outputs).await?;

    let (mut changes, identical) = differences(&baseline.files, &outputs, |path| uploaded.looks_at(path), run.partial);
    renames::join(app, project.id, &mut changes, may_read).await?;
    let mut changes = Vec::from_iter(changes.into_iter().map(|change| change.with_id(ChangeKind::Output)));
    if uploaded.may_leave_out() {
        let is_left_out = |path: &str| !outputs.contains_key(path) && (run.partial || !uploaded.looks_at(path));
        let Some(taken_over) = unseen::left_out(app, run, is_left_out).await? else { return Ok(None) };
        for change in taken_over {
            outputs.extend(change.new_hash.clone().map(|hash| (change.path.clone(), hash)));
            let old_path = change.old_path.as_ref().unwrap_or(&change.path);
            baseline.files.extend(change.old_hash.clone().map(|hash| (old_path.clone(), hash)));
            changes.push(change.with_id(ChangeKind::Output));
        }
    }
    if let Some((before, committed)) = &committed {
        let files = Edited { before, committed, baseline: &baseline.files, outputs: &outputs };
        changes.extend(unseen::edited_expectations(app, run, &files, may_read).await?);
    }
    Ok(Some(Compared { baseline, outputs, changes, identical, stacked }))
}

fn require_distinct_paths(changes: &[Sides<ChangeKind>]) -> Result<()> {
    let mut paths = HashSet::new();
    match changes.iter().find(|change| !paths.insert(&change.path)) {
        Some(change) => Err(Error::invalid(
            "invalid_path",
            format!("the service uses the name {:?} itself; rename that file", change.path),
        )),
        None => Ok(()),
    }
}

/// Ends a run whose job cannot be done.
pub async fn give_up(app: &App, run: &Run, job: &Job, error: &str) -> Result<()> {
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, run.project_id).await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::runs::fail(&mut db, run.id, error).await?;
    }
    events::commit(app, db, run.project_id).await
}
