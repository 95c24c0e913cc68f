//! Uploading a run: manifests, then the content that the project lacks, then finishing. Each step can be repeated.

use super::names;
use crate::auth::Access;
use crate::paths::check_relative;
use crate::report::thousands;
use crate::server::{App, Error, MOST_FILES, Result};
use crate::store::changes::Sides;
use crate::store::contents::Packed;
use crate::store::jobs::Task;
use crate::store::{self, runs::Origin};
use crate::wire::{LARGEST_FILE, Manifest, NewRun, Run, StartedRun, Status, Summary};
use tokio::task::spawn_blocking;

/// A job diffs this many files, or fewer if they have this many bytes.
const BATCH_FILES: usize = 100;
const BATCH_BYTES: i64 = 4 << 20;

pub async fn start(app: &App, access: &Access, new: NewRun) -> Result<StartedRun> {
    let (new, manifests) = spawn_blocking(move || {
        check(&new)?;
        let manifests =
            [Packed::new(&serde_json::to_vec(&new.baseline)?)?, Packed::new(&serde_json::to_vec(&new.outputs)?)?];
        Ok::<_, Error>((new, manifests))
    })
    .await??;
    let project = &access.project;
    store::contents::put(&app.db, project.id, &manifests).await?;
    let origin = Origin {
        project_id: project.id,
        on_baseline_branch: new.pull_request.is_none() && new.branch.as_ref() == Some(&project.baseline_branch),
        baseline_manifest: &manifests[0].hash,
        output_manifest: &manifests[1].hash,
        uploader: access.caller.name(),
        uploader_key: access.caller.key(),
    };
    let run = store::runs::reload(&app.db, store::runs::create(&app.db, &new, &origin).await?).await?;
    if (run.baseline_manifest.as_str(), run.output_manifest.as_str())
        != (origin.baseline_manifest, origin.output_manifest)
    {
        return Err(Error::conflict("key_reused", format!("run {} has this key and other files", run.id)));
    }
    Ok(StartedRun { missing: missing(app, access, &new.baseline, &new.outputs).await?, run: access.caller.linked(run) })
}

fn check(new: &NewRun) -> Result<()> {
    new.suite.as_deref().map(|suite| names::check("a suite", suite)).transpose()?;
    names::check_line("the key", new.key.as_deref())?;
    names::check_line("the commit", new.commit.as_deref())?;
    names::check_line("the branch", new.branch.as_deref())?;
    if new.outputs.is_empty() {
        return Err(Error::invalid(
            "no_outputs",
            "a run needs at least one output; with none, the compiler has probably not run",
        ));
    }
    if new.outputs.len().max(new.baseline.len()) > MOST_FILES {
        return Err(Error::too_large(format!("a run may have {} files at most", thousands(MOST_FILES as u64))));
    }
    for (path, hash) in new.baseline.iter().chain(&new.outputs) {
        check_relative(path).map_err(|cause| Error::invalid("invalid_path", cause))?;
        if hash.len() != 64 || !hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
            return Err(Error::invalid(
                "invalid_hash",
                format!("the hash of {path:?} is not a SHA-256 in lower-case hexadecimal"),
            ));
        }
    }
    Ok(())
}

async fn missing(app: &App, access: &Access, baseline: &Manifest, outputs: &Manifest) -> Result<Vec<String>> {
    let mut hashes: Vec<&str> = baseline.values().chain(outputs.values()).map(String::as_str).collect();
    hashes.sort_unstable();
    hashes.dedup();
    store::contents::missing(&app.db, access.project.id, &hashes).await
}

/// Stores the files that have the hash they claim, and then fails if any has not.
pub async fn store_contents(app: &App, access: &Access, files: Vec<(String, Vec<u8>)>) -> Result<u64> {
    let pack = |(claimed, bytes): (String, Vec<u8>)| {
        if bytes.len() > LARGEST_FILE {
            return Err(Error::too_large(format!("a file may have {} MiB at most", LARGEST_FILE >> 20)));
        }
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

async fn manifest(app: &App, access: &Access, hash: &str) -> Result<Manifest> {
    let json = store::contents::read(&app.db, access.project.id, hash).await?;
    Ok(spawn_blocking(move || serde_json::from_slice(&json)).await??)
}

/// Lists the run's changes and queues their diffs.
pub async fn finish(app: &App, access: &Access, run: Run) -> Result<Run> {
    if run.status != Status::Uploading {
        return Ok(run);
    }
    let (baseline, outputs) =
        tokio::try_join!(manifest(app, access, &run.baseline_manifest), manifest(app, access, &run.output_manifest))?;
    if let [first, rest @ ..] = &missing(app, access, &baseline, &outputs).await?[..] {
        return Err(Error::conflict(
            "missing_contents",
            format!("the content {first} and {} more are not uploaded yet", rest.len()),
        ));
    }
    let (changes, identical) = differences(baseline, outputs);
    let summary = Summary {
        verdicts: (identical > 0).then(|| ("identical".to_owned(), identical)).into_iter().collect(),
        ..Summary::default()
    };
    let mut db = app.db.begin().await?;
    if store::runs::start_processing(&mut db, run.id, &app.grammar.engine_version(), &summary).await? {
        let sizes = store::changes::create(&mut db, run.id, &changes).await?;
        store::jobs::enqueue(&mut db, run.id, &batches(&sizes)).await?;
    }
    db.commit().await?;
    app.new_jobs.notify_waiters();
    Ok(access.caller.linked(store::runs::reload(&app.db, run.id).await?))
}

/// The files that differ, and the number of those that do not.
fn differences(mut baseline: Manifest, outputs: Manifest) -> (Vec<Sides>, u64) {
    let sides = |path, old_hash, new_hash| Sides { id: 0, path, old_path: None, old_hash, new_hash };
    let mut changes: Vec<Sides> =
        outputs.into_iter().map(|(path, hash)| sides(path.clone(), baseline.remove(&path), Some(hash))).collect();
    let identical = changes.extract_if(.., |change| change.old_hash == change.new_hash).count() as u64;
    changes.extend(baseline.into_iter().map(|(path, hash)| sides(path, Some(hash), None)));
    (changes, identical)
}

fn batches(sizes: &[(i64, i64)]) -> Vec<Task> {
    let (mut tasks, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
    for (index, &(id, size)) in sizes.iter().enumerate() {
        batch.push(id);
        bytes += size;
        if batch.len() == BATCH_FILES || bytes >= BATCH_BYTES || index + 1 == sizes.len() {
            tasks.push(Task::Diff(std::mem::take(&mut batch)));
            bytes = 0;
        }
    }
    tasks.push(Task::Conclude);
    tasks
}
