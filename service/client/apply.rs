//! Writes a run's accepted outputs, or a baseline, into a folder.

use super::Client;
use crate::paths::check_relative;
use crate::tool::inputs::folders;
use crate::wire::{Change, ContentHash, Manifest, Run, State};
use anyhow::{Context, anyhow, bail, ensure};
use rayon::prelude::*;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Paths, by what happened to them.
#[derive(Default, serde::Serialize)]
pub struct Applied {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// They already were as the run has them.
    pub unchanged: Vec<String>,
    /// They are pending or rejected.
    pub not_approved: Vec<String>,
    pub refused: Vec<Refusal>,
}

#[derive(serde::Serialize)]
pub struct Refusal {
    pub path: String,
    pub reason: String,
}

enum Done {
    Written,
    Deleted,
    Nothing,
}

/// A file that is refused does not hold up the others.
pub fn apply(client: &Client, run: &Run, folder: &Path) -> anyhow::Result<Applied> {
    ensure!(run.status.is_processed(), "run {} is still {}", run.id, run.status);
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let changes: Vec<Change> = client.list(&["runs", &run.id.to_string(), "changes"])?;
    let (accepted, others): (Vec<Change>, Vec<Change>) =
        changes.into_iter().partition(|change| matches!(change.state, State::Approved | State::NoReview));
    let mut applied =
        Applied { not_approved: others.into_iter().map(|change| change.path).collect(), ..Applied::default() };
    let mut steps = Vec::new();
    for Change { path, old_path, old_hash, new_hash, .. } in accepted {
        // Half a rename would leave both files or neither, so someone's edit to either holds up both.
        let is_foreign = |path: &str, hash: &Option<ContentHash>| {
            !inspect(folder, path).is_ok_and(|(_, present)| present.is_none() || present == *hash)
        };
        match old_path {
            Some(old_path) if is_foreign(&old_path, &old_hash) || is_foreign(&path, &new_hash) => {
                let reason = format!(
                    "it is renamed from {old_path}, and one of the two is neither the run's baseline nor its output"
                );
                applied.refused.push(Refusal { path, reason });
            }
            Some(old_path) => steps
                .extend([Step { path: old_path, old_hash, new_hash: None }, Step { path, old_hash: None, new_hash }]),
            None => steps.push(Step { path, old_hash, new_hash }),
        }
    }
    Ok(take_steps(client, &run.project, folder, steps, applied))
}

/// Overwrites what differs from the baseline. With `delete`, files that it does not have go.
pub fn pull(
    client: &Client,
    project: &str,
    baseline: Manifest,
    folder: &Path,
    delete: bool,
) -> anyhow::Result<Applied> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let present = if delete { folders::list(folder)? } else { Default::default() };
    let extra: Vec<(String, Option<ContentHash>)> =
        present.into_keys().filter(|path| !baseline.contains_key(path)).map(|path| (path, None)).collect();
    let step = |(path, new_hash): (String, Option<ContentHash>)| Step {
        old_hash: inspect(folder, &path).ok().and_then(|(_, hash)| hash),
        path,
        new_hash,
    };
    let steps = baseline.into_par_iter().map(|(path, hash)| (path, Some(hash))).chain(extra).map(step).collect();
    Ok(take_steps(client, project, folder, steps, Applied::default()))
}

/// One file to write or delete, with the hash that it may have until then.
struct Step {
    path: String,
    old_hash: Option<ContentHash>,
    new_hash: Option<ContentHash>,
}

fn take_steps(client: &Client, project: &str, folder: &Path, steps: Vec<Step>, mut applied: Applied) -> Applied {
    // Removals go first, as an output may take the place of a removed file's folder.
    let (removals, outputs): (Vec<Step>, Vec<Step>) = steps.into_iter().partition(|step| step.new_hash.is_none());
    let take = |step: Step| (take_step(client, project, folder, &step), step.path);
    let mut outcomes: Vec<_> = removals.into_iter().map(take).collect();
    outcomes.par_extend(outputs.into_par_iter().map(take));
    for (outcome, path) in outcomes {
        match outcome {
            Ok(Done::Written) => applied.written.push(path),
            Ok(Done::Deleted) => applied.deleted.push(path),
            Ok(Done::Nothing) => applied.unchanged.push(path),
            Err(error) => applied.refused.push(Refusal { path, reason: format!("{error:#}") }),
        }
    }
    applied
}

fn take_step(client: &Client, project: &str, folder: &Path, change: &Step) -> anyhow::Result<Done> {
    let (file, present) = inspect(folder, &change.path)?;
    if present == change.new_hash {
        return Ok(Done::Nothing);
    }
    ensure!(present.is_none() || present == change.old_hash, "it is neither the run's baseline nor its output");
    let Some(hash) = &change.new_hash else {
        std::fs::remove_file(&file)?;
        file.ancestors()
            .skip(1)
            .take_while(|parent| *parent != folder)
            .take_while(|parent| std::fs::remove_dir(parent).is_ok())
            .for_each(drop);
        return Ok(Done::Deleted);
    };
    replace(&file, &client.content(project, hash)?).context("cannot write it")?;
    Ok(Done::Written)
}

/// Where `path` is inside `folder`, and the hash of the file there. No part of the path may be a link.
fn inspect(folder: &Path, path: &str) -> anyhow::Result<(PathBuf, Option<ContentHash>)> {
    check_relative(path).map_err(|cause| anyhow!(cause))?;
    let mut file = folder.to_owned();
    for part in Path::new(path).components() {
        ensure!(matches!(part, std::path::Component::Normal(_)), "its path leads out of the folder");
        file.push(part);
        match file.symlink_metadata() {
            Ok(about) if about.is_symlink() => {
                bail!("{} is a link, which could lead out of the folder", file.display())
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok((folder.join(path), None));
            }
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
    }
    ensure!(file.is_file(), "it is not a plain file");
    let hash = ContentHash::of(&std::fs::read(&file)?);
    Ok((file, Some(hash)))
}

/// Puts a new file in place, so that neither a crash nor a hard link can damage anything.
fn replace(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let parent = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(parent)?;
    let mut fresh = tempfile::Builder::new().make_in(parent, |path| std::fs::File::create_new(path))?;
    fresh.write_all(bytes)?;
    if let Ok(about) = file.metadata() {
        fresh.as_file().set_permissions(about.permissions())?;
    }
    fresh.persist(file).map(drop).map_err(|error| error.error)
}
