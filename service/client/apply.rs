//! Writes a run's accepted outputs, or a baseline, into a folder.

use super::Client;
use crate::tool::inputs::folders;
use crate::tool::tree::{self, Update, Written};
use crate::wire::{Change, ChangeKind, ContentHash, Manifest, Run, State, Until, Verdict};
use anyhow::{Context, ensure};
use rayon::prelude::*;
use std::path::Path;

/// Paths, by what happened to them.
#[derive(Default, serde::Serialize)]
pub struct Applied {
    #[serde(flatten)]
    pub files: Written,
    /// They are pending or rejected.
    pub not_approved: Vec<String>,
    /// They are equivalent, and were to be left alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
}

/// A file that is refused does not hold up the others.
pub fn apply(client: &Client, run: &Run, folder: &Path, keep_equivalent: bool) -> anyhow::Result<Applied> {
    ensure!(run.status.is_processed(), "run {} is still {}", run.id, run.status);
    // Until then, a file that is accepted may yet prove invalid.
    let run = &client.wait(run.clone(), Until::Validated)?;
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let mut changes: Vec<Change> = client.list(&["runs", &run.id.to_string(), "changes"])?;
    changes.retain(|change| change.kind == ChangeKind::Output);
    let (accepted, others): (Vec<Change>, Vec<Change>) =
        changes.into_iter().partition(|change| matches!(change.state, State::Approved | State::NoReview));
    let is_kept =
        |change: &Change| keep_equivalent && change.verdict == Some(Verdict::Equivalent) && change.old_path.is_none();
    let (kept, accepted): (Vec<Change>, Vec<Change>) = accepted.into_iter().partition(is_kept);
    let update = |Change { path, old_path, old_hash, new_hash, .. }| Update { path, old_path, old_hash, new_hash };
    let updates = Vec::from_iter(accepted.into_iter().map(update));
    let paths = |changes: Vec<Change>| changes.into_iter().map(|change| change.path).collect();
    let files = tree::write(folder, &updates, |_, hash| client.content(&run.project, hash));
    Ok(Applied { files, not_approved: paths(others), kept: paths(kept) })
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
    let update = |(path, new_hash): (String, Option<ContentHash>)| Update {
        old_hash: tree::hash_at(folder, &path).ok().flatten(),
        old_path: None,
        path,
        new_hash,
    };
    let updates: Vec<Update> =
        baseline.into_par_iter().map(|(path, hash)| (path, Some(hash))).chain(extra).map(update).collect();
    Ok(Applied { files: tree::write(folder, &updates, |_, hash| client.content(project, hash)), ..Applied::default() })
}
