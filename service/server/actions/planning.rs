//! What happens once a run has arrived: its parts are put together, its baseline is found, and its changes are listed.

use super::baselines::{self, Choice};
use super::{diffs, events, evidence, renames, sources};
use crate::paths::PathFilter;
use crate::server::actions::App;
use crate::server::model::changes::differences;
use crate::server::model::{Error, Result};
use crate::server::store::contents::Packed;
use crate::server::store::jobs::{Job, Task};
use crate::server::store::{self, changes::Excuse, runs::Comparison};
use crate::wire::{ContentHash, Manifest, Project, Run, Summary, Verdict};
use std::collections::BTreeSet;
use tokio::task::spawn_blocking;

/// Returns false if it has to wait for the run that leaves its baseline.
pub async fn plan(app: &App, project: &Project, run: &Run, job: &Job) -> Result<bool> {
    let (terms, parts) = tokio::try_join!(store::runs::terms(&app.db, run.id), store::parts::of_run(&app.db, run.id))?;
    let Choice { files: baseline, reason, run_id } = match terms.stored_baseline {
        true => match baselines::choose(app, project, run, &terms).await? {
            Some(choice) => choice,
            None => return Ok(false),
        },
        false => {
            let files =
                merge(app, run, "baseline", parts.iter().filter_map(|part| part.baseline_manifest.as_ref()).collect())
                    .await?;
            Choice { files, reason: run.baseline_reason.clone(), run_id: None }
        }
    };
    let outputs = merge(app, run, "output", parts.iter().map(|part| &part.output_manifest).collect()).await?;
    let (filter, partial) = (PathFilter::new(&[], &terms.ignore).map_err(Error::internal)?, run.partial);
    let (manifests, (mut changes, identical)) = spawn_blocking(move || {
        Ok::<_, Error>((
            [Packed::manifest(&baseline)?, Packed::manifest(&outputs)?],
            differences(baseline, outputs, &filter, partial),
        ))
    })
    .await??;
    // A file that crashes its worker is to fail alone, in its own diff, so a repeated attempt reads none.
    renames::join(app, project.id, &mut changes, job.attempts <= 2).await?;
    let sources = sources::of_changes(app, run, &terms.source_rules, &parts, run_id, &changes).await?;
    let verdicts = (identical > 0).then_some((Verdict::Identical, identical)).into_iter().collect();
    let comparison = Comparison {
        baseline_manifest: &manifests[0].hash,
        output_manifest: &manifests[1].hash,
        baseline_reason: &reason,
        baseline_run_id: run_id,
        summary: &Summary { verdicts, ..Summary::default() },
    };
    let mut db = app.db.begin().await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::contents::put(&mut *db, project.id, &manifests).await?;
        store::runs::set_comparison(&mut db, run.id, &comparison).await?;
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

/// Ends a run whose job cannot be done.
pub async fn give_up(app: &App, run: &Run, job: &Job, error: &str) -> Result<()> {
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, run.project_id).await?;
    if store::jobs::complete(&mut *db, job).await? {
        store::runs::fail(&mut db, run.id, error).await?;
    }
    events::commit(app, db, run.project_id).await
}

/// Shards may overlap only where they agree, or one would hide the other's file.
async fn merge(app: &App, run: &Run, side: &str, hashes: BTreeSet<&ContentHash>) -> Result<Manifest> {
    let mut merged = Manifest::new();
    for hash in hashes {
        let mut part = store::contents::manifest(&app.db, run.project_id, hash).await?;
        if let Some((path, _)) = part.iter().find(|(path, hash)| merged.get(*path).is_some_and(|other| other != *hash))
        {
            return Err(Error::conflict("shards_differ", format!("two shards have a different {side} at {path:?}")));
        }
        merged.append(&mut part);
        app.limits.check_run(merged.len())?;
    }
    Ok(merged)
}
