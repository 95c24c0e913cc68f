//! Uploading a run: manifests, then the content that the project lacks, then finishing. Each step can be repeated.

use super::{baselines, events, names};
use crate::auth::Access;
use crate::paths::{PathFilter, check_relative};
use crate::server::{App, Error, Result};
use crate::store::contents::Packed;
use crate::store::jobs::Task;
use crate::store::parts::Part;
use crate::store::{self, runs::Origin};
use crate::wire::{Limits, Manifest, NewRun, Run, Shard, StartedRun, Status};
use sqlx::PgConnection;
use std::time::Duration;
use tokio::task::spawn_blocking;

const MOST_SHARDS: u16 = 1000;
const MOST_ANCESTORS: usize = 10_000;
const MOST_GLOBS: usize = 1000;

pub async fn start(app: &App, access: &Access, new: NewRun) -> Result<StartedRun> {
    let limits = app.limits;
    let (new, manifests) = spawn_blocking(move || {
        check(&new, &limits)?;
        let manifests =
            [&new.outputs].into_iter().chain(&new.baseline).map(Packed::manifest).collect::<Result<Vec<_>>>()?;
        Ok::<_, Error>((new, manifests))
    })
    .await??;
    let project = &access.project;
    baselines::check_history(app, project.id, &new).await?;
    let part = Part {
        shard: new.shard.map_or(1, |shard| shard.index.into()),
        baseline_manifest: manifests.get(1).map(|manifest| manifest.hash.clone()),
        output_manifest: manifests[0].hash.clone(),
    };
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project.id).await?;
    store::contents::put(&mut *db, project.id, &manifests).await?;
    let id = join(&mut db, access, &new, &part).await?;
    events::commit(app, db, project.id).await?;
    Ok(StartedRun {
        missing: missing(app, project.id, [&new.outputs].into_iter().chain(&new.baseline)).await?,
        run: access.caller.linked(store::runs::reload(&app.db, id).await?),
    })
}

/// Puts a part into the run that has its key, or into a new one.
///
/// What a reviewer may have seen never changes, so a shard that is retried too late makes a new run with the other shards.
async fn join(db: &mut PgConnection, access: &Access, new: &NewRun, part: &Part) -> Result<i64> {
    let project = &access.project;
    let earlier = store::runs::by_key(&mut *db, project.id, new).await?;
    if let Some(run) = &earlier {
        let parts = store::parts::of_run(&mut *db, run.id).await?;
        let is_same_kind = parts.iter().all(|other| other.baseline_manifest.is_some() == new.baseline.is_some());
        let is_same_origin = (&run.commit, &run.branch, run.pull_request, run.from_fork, run.partial, run.shards)
            == (
                &new.commit,
                &new.branch,
                new.pull_request.map(i64::from),
                new.from_fork,
                new.partial,
                new.shard.map_or(1, |shard| shard.count.into()),
            );
        let reused = |what| Err(Error::conflict("key_reused", format!("run {} has this key and {what}", run.id)));
        match run.status {
            _ if !(is_same_kind && is_same_origin) => {
                return reused("another commit, branch, pull request, number of shards or kind of baseline");
            }
            Status::Failed => {}
            _ if parts.contains(part) => return Ok(run.id),
            _ if new.shard.is_none() => return reused("other files"),
            Status::Uploading => return store::parts::put(db, run.id, part).await.map(|()| run.id),
            _ => {}
        }
    }
    let origin = Origin {
        project_id: project.id,
        on_baseline_branch: new.pull_request.is_none() && new.branch.as_ref() == Some(&project.baseline_branch),
        uploader: access.caller.name(),
        uploader_key: access.caller.key(),
    };
    let id = store::runs::create(db, new, &origin).await?;
    if let Some(run) = earlier {
        store::parts::copy(db, run.id, id).await?;
    }
    store::parts::put(db, id, part).await.map(|()| id)
}

fn check(new: &NewRun, limits: &Limits) -> Result<()> {
    let invalid = |message: String| Err(Error::invalid("invalid_request", message));
    new.suite.as_deref().map(|suite| names::check("a suite", suite)).transpose()?;
    names::check_line("the key", new.key.as_deref())?;
    names::check_line("the commit", new.commit.as_deref())?;
    names::check_line("the branch", new.branch.as_deref())?;
    names::check_line("the baseline's reason", new.baseline_reason.as_deref())?;
    new.ancestors.iter().try_for_each(|ancestor| names::check_line("an ancestor", Some(ancestor)))?;
    new.ignore.iter().try_for_each(|glob| names::check_line("a glob", Some(glob)))?;
    if new.ancestors.len() > MOST_ANCESTORS || new.ignore.len() > MOST_GLOBS {
        return invalid(format!("a run may have {MOST_ANCESTORS} ancestors and {MOST_GLOBS} globs at most"));
    }
    if let Err(error) = PathFilter::new(&[], &new.ignore) {
        return invalid(error.to_string());
    }
    // A fork names its branches as it likes, and only the number keeps its run off the baseline branch.
    if new.from_fork && new.pull_request.is_none() {
        return invalid("a fork's run needs the number of its pull request".to_owned());
    }
    if let Some(Shard { index, count }) = new.shard
        && (new.key.is_none() || !(1..=count).contains(&index) || count > MOST_SHARDS)
    {
        return invalid(format!(
            "a shard needs a key, and an index from 1 to its count, which is {MOST_SHARDS} at most"
        ));
    }
    if new.outputs.is_empty() {
        let message = "a run needs at least one output; with none, the compiler has probably not run";
        return Err(Error::invalid("no_outputs", message));
    }
    [&new.outputs].into_iter().chain(&new.baseline).try_for_each(|manifest| check_manifest(manifest, limits))
}

fn check_manifest(manifest: &Manifest, limits: &Limits) -> Result<()> {
    limits.check_run(manifest.len())?;
    for (path, hash) in manifest {
        check_relative(path).map_err(|cause| Error::invalid("invalid_path", cause))?;
        if hash.len() != 64 || !hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
            let message = format!("the hash of {path:?} is not a SHA-256 in lower-case hexadecimal");
            return Err(Error::invalid("invalid_hash", message));
        }
    }
    Ok(())
}

async fn missing(app: &App, project_id: i64, manifests: impl IntoIterator<Item = &Manifest>) -> Result<Vec<String>> {
    let mut hashes: Vec<&str> = manifests.into_iter().flat_map(Manifest::values).map(String::as_str).collect();
    hashes.sort_unstable();
    hashes.dedup();
    store::contents::missing(&mut *app.db.acquire().await?, project_id, &hashes).await
}

/// Stores the files that have the hash they claim, and then fails if any has not.
pub async fn store_contents(app: &App, access: &Access, files: Vec<(String, Vec<u8>)>) -> Result<u64> {
    let limits = app.limits;
    let pack = move |(claimed, bytes): (String, Vec<u8>)| {
        limits.check_file(bytes.len())?;
        let packed = Packed::new(&bytes)?;
        if packed.hash == claimed {
            return Ok(packed);
        }
        let claimed: String = claimed.chars().take(64).collect();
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
    for hash in [&part.output_manifest].into_iter().chain(&part.baseline_manifest) {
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
