//! Uploading a run: manifests, then the content that the project lacks, then finishing. Each step can be repeated.

use super::{baselines, events, order};
use crate::server::actions::App;
use crate::server::model::branches::{self, Named, Placement};
use crate::server::model::uploads::{self, Joining, Part};
use crate::server::model::{Access, Error, Identity, Result};
use crate::server::store::contents::Packed;
use crate::server::store::jobs::Task;
use crate::server::store::{self, runs::Origin};
use crate::wire::{ContentHash, Manifest, NewRun, Project, ProjectId, QueueEntry, Run, RunId, StartedRun, Status};
use sqlx::PgConnection;
use std::time::Duration;
use tokio::task::spawn_blocking;

pub async fn start(app: &App, access: &Access, mut new: NewRun) -> Result<StartedRun> {
    // Clients from before there were queues name only the branch.
    if let Some(entry) = new.branch.as_deref().and_then(QueueEntry::of_branch)
        && new.pull_request == Some(entry.pull_request)
        && new.target_branch.is_none()
        && !new.from_fork
    {
        (new.merge_queue, new.target_branch) = (true, Some(entry.target_branch));
    }
    if let Identity::Job(job) = &access.caller.identity {
        job.bind(&mut new)?;
    }
    let limits = app.limits;
    let (new, committed, manifests) = spawn_blocking(move || {
        uploads::check(&new, &limits)?;
        let committed = uploads::committed(&new);
        let [outputs, baseline, output_sources, baseline_sources] =
            uploads::manifests(&new).map(|manifest| manifest.map(Packed::manifest).transpose());
        let packed_committed = committed.as_ref().map(Packed::manifest).transpose();
        let manifests = [outputs?, baseline?, output_sources?, baseline_sources?, packed_committed?];
        Ok::<_, Error>((new, committed, manifests))
    })
    .await??;
    let project = &access.project;
    baselines::check_history(app, project, &new, &placement(project, &new)).await?;
    let [outputs, baseline_manifest, output_sources, baseline_sources, committed_manifest] =
        manifests.each_ref().map(|manifest| Some(manifest.as_ref()?.hash.clone()));
    let manifests: Vec<Packed> = manifests.into_iter().flatten().collect();
    let part = Part {
        shard: new.shard.map_or(1, |shard| shard.index.into()),
        output_manifest: outputs.ok_or_else(|| Error::internal("a run has no outputs"))?,
        baseline_manifest,
        output_sources,
        baseline_sources,
        committed_manifest,
        settings: new.settings(),
        baseline_settings: new.baseline_settings.clone(),
    };
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project.id).await?;
    store::contents::put(&mut *db, project.id, &manifests).await?;
    let id = join(&mut db, access, &new, &part).await?;
    events::commit(app, db, project.id).await?;
    Ok(StartedRun {
        missing: missing(app, project.id, uploads::manifests(&new).into_iter().flatten().chain(&committed)).await?,
        run: access.caller.linked(store::runs::reload(&app.db, id).await?),
    })
}

fn placement(project: &Project, new: &NewRun) -> Placement {
    let (branch, target_branch) = (new.branch.clone(), new.target_branch.clone());
    branches::place(project, &Named { is_pull_request: new.pull_request.is_some(), branch, target_branch })
}

/// Puts a part into the run that has its key, or into a new one.
async fn join(db: &mut PgConnection, access: &Access, new: &NewRun, part: &Part) -> Result<RunId> {
    let project = &access.project;
    let earlier = store::runs::by_key(&mut *db, project.id, new).await?;
    if let Some(run) = &earlier {
        let parts = store::parts::of_run(&mut *db, run.id).await?;
        match uploads::joining(run, &parts, new, part)? {
            Joining::Repeat => return Ok(run.id),
            Joining::Add => return store::parts::put(db, run.id, part).await.map(|()| run.id),
            Joining::Succeed => {}
        }
    }
    let origin = Origin {
        project_id: project.id,
        placement: placement(project, new),
        uploader: access.caller.name(),
        uploader_key: access.caller.key(),
    };
    let id = store::runs::create(db, new, &origin).await?;
    order::place(db, project.id, id, new, &origin.placement).await?;
    if let Some(run) = earlier {
        store::parts::copy(db, run.id, id).await?;
    }
    store::parts::put(db, id, part).await.map(|()| id)
}

async fn missing(
    app: &App,
    project_id: ProjectId,
    manifests: impl IntoIterator<Item = &Manifest>,
) -> Result<Vec<ContentHash>> {
    let mut hashes: Vec<&ContentHash> = manifests.into_iter().flat_map(Manifest::values).collect();
    hashes.sort_unstable();
    hashes.dedup();
    store::contents::missing(&mut *app.db.acquire().await?, project_id, &hashes).await
}

/// Stores the files that have the hash they claim, and then fails if any has not.
pub async fn store_contents(app: &App, access: &Access, files: Vec<(ContentHash, Vec<u8>)>) -> Result<u64> {
    let limits = app.limits;
    let pack = move |(claimed, bytes): (ContentHash, Vec<u8>)| {
        limits.check_file(bytes.len())?;
        let packed = Packed::new(&bytes)?;
        if packed.hash == claimed {
            return Ok(packed);
        }
        let claimed: String = claimed.as_str().chars().take(64).collect();
        Err(Error::invalid("hash_mismatch", format!("the content sent as {claimed:?} has the hash {}", packed.hash)))
    };
    let (good, bad): (Vec<_>, Vec<_>) =
        spawn_blocking(move || files.into_iter().map(pack).partition(Result::is_ok)).await?;
    let good: Vec<Packed> = good.into_iter().flatten().collect();
    store::contents::put(&app.db, access.project.id, &good).await?;
    bad.into_iter().find_map(Result::err).map_or(Ok(good.len() as u64), Err)
}

/// Finishes one part of a run. The last one queues the run's work.
pub async fn finish(app: &App, access: &Access, run: Run, shard: u16) -> Result<Run> {
    if run.status != Status::Uploading {
        return Ok(run);
    }
    let part = store::parts::of_run(&app.db, run.id).await?.into_iter().find(|part| part.shard == i32::from(shard));
    let part =
        part.ok_or_else(|| Error::conflict("missing_contents", format!("shard {shard} has not been started")))?;
    let mut manifests = Vec::new();
    for hash in part.manifests() {
        manifests.push(store::contents::manifest(&app.db, run.project_id, hash).await?);
    }
    if let [first, rest @ ..] = &missing(app, run.project_id, &manifests).await?[..] {
        let message = format!("the content {first} and {} more are not uploaded yet", rest.len());
        return Err(Error::conflict("missing_contents", message));
    }
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, run.project_id).await?;
    store::parts::finish(&mut db, run.id, &part).await?;
    if store::runs::start_processing(&mut db, run.id, &app.grammar.engine_version()).await? {
        store::jobs::enqueue(&mut db, &run, &[Task::Plan]).await?;
    }
    events::commit(app, db, run.project_id).await?;
    Ok(access.caller.linked(store::runs::reload(&app.db, run.id).await?))
}

/// Fails the runs of which nothing has arrived for `patience`.
pub async fn fail_abandoned(app: &App, patience: Duration) -> Result<()> {
    for found in store::runs::abandoned(&app.db, None, patience.as_secs_f64()).await? {
        let mut db = app.db.begin().await?;
        store::projects::lock(&mut db, found.project_id).await?;
        for run in store::runs::abandoned(&mut *db, Some(found.project_id), patience.as_secs_f64()).await? {
            let what = match run.shards {
                1 => "its upload was not finished".to_owned(),
                count => format!("shard {} of {count} did not arrive", run.missing_shard_list()),
            };
            store::runs::fail(&mut db, run.id, &format!("{what} within {}", humantime::format_duration(patience)))
                .await?;
        }
        events::commit(app, db, found.project_id).await?;
    }
    Ok(())
}
