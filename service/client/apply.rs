//! Writes a run's accepted outputs, or a baseline, into a folder.

use super::Client;
use crate::paths::path_of;
use crate::tool::copies::Copies;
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
pub fn apply(
    client: &Client,
    run: &Run,
    folder: &Path,
    keep_equivalent: bool,
    copies: &Copies,
) -> anyhow::Result<Applied> {
    ensure!(run.status.is_processed(), "run {} is still {}", run.id, run.status);
    // Until then, a file that is accepted may yet prove invalid.
    let run = &client.wait(run.clone(), Until::Validated)?;
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let mut changes: Vec<Change> = client.list(&["runs", &run.id.to_string(), "changes"])?;
    changes.retain(|change| change.kind == ChangeKind::Output);
    check_folder(folder, &changes, run)?;
    let (accepted, others): (Vec<Change>, Vec<Change>) =
        changes.into_iter().partition(|change| matches!(change.state, State::Approved | State::NoReview));
    let is_kept =
        |change: &Change| keep_equivalent && change.verdict == Some(Verdict::Equivalent) && change.old_path.is_none();
    let (kept, accepted): (Vec<Change>, Vec<Change>) = accepted.into_iter().partition(is_kept);
    let update = |Change { path, old_path, old_hash, new_hash, .. }| Update { path, old_path, old_hash, new_hash };
    let updates: Vec<Update> = accepted.into_par_iter().map(update).map(|it| as_checked_out(folder, it)).collect();
    let paths = |changes: Vec<Change>| changes.into_iter().map(|change| change.path).collect();
    let files = tree::write(folder, &updates, copies, |_, hash| client.content(&run.project, hash));
    Ok(Applied { files, not_approved: paths(others), kept: paths(kept) })
}

/// A folder that has files, but nothing where the run's changes are, is not the one that the run is about.
fn check_folder(folder: &Path, changes: &[Change], run: &Run) -> anyhow::Result<()> {
    let is_placed_in = |top: &Path, change: &Change| {
        let file = top.join(path_of(&change.path));
        let has_old_name = change.old_path.as_ref().is_some_and(|path| top.join(path_of(path)).exists());
        let has_its_folder = change.old_hash.is_none() && change.path.contains('/') && file.with_file_name("").is_dir();
        file.exists() || has_old_name || has_its_folder
    };
    let fits = |top: &Path| changes.iter().any(|change| is_placed_in(top, change));
    let Some(example) = changes.first().filter(|_| !fits(folder)) else { return Ok(()) };
    let is_empty = std::fs::read_dir(folder)?.next().is_none();
    let lacks_files = changes.iter().any(|change| change.old_hash.is_some() && change.new_hash.is_some());
    let absolute = std::path::absolute(folder)?;
    let repeats_path = |top: &&Path| {
        fits(top) && absolute.strip_prefix(top).is_ok_and(|rest| path_of(&example.path).starts_with(rest))
    };
    let is_too_deep = absolute.ancestors().skip(1).any(|top| repeats_path(&top));
    ensure!(
        !is_too_deep && (is_empty || !lacks_files),
        "{} has none of the files that run {} changes, such as {}; give the folder that those paths start at",
        folder.display(),
        run.id,
        example.path
    );
    Ok(())
}

/// git may have given a text file other line ends than the run has. It is then still the baseline, or the output.
fn as_checked_out(folder: &Path, mut update: Update) -> Update {
    for path in [update.old_path.clone(), Some(update.path.clone())].into_iter().flatten() {
        let Ok(Some(present)) = tree::hash_at(folder, &path) else { continue };
        if [&update.old_hash, &update.new_hash].contains(&&Some(present.clone())) {
            continue;
        }
        let Ok(text) = std::fs::read_to_string(folder.join(path_of(&path))) else { continue };
        let with_line_feeds = text.replace("\r\n", "\n");
        let forms =
            [with_line_feeds.replace('\n', "\r\n"), with_line_feeds].map(|form| Some(ContentHash::of(form.as_bytes())));
        if path == update.path && forms.contains(&update.new_hash) {
            update.new_hash = Some(present);
        } else if forms.contains(&update.old_hash) {
            update.old_hash = Some(present);
        }
    }
    update
}

/// Overwrites what differs from the baseline. With `delete`, files that it does not have go.
pub fn pull(
    client: &Client,
    project: &str,
    baseline: Manifest,
    folder: &Path,
    delete: bool,
    copies: &Copies,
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
    Ok(Applied {
        files: tree::write(folder, &updates, copies, |_, hash| client.content(project, hash)),
        ..Applied::default()
    })
}
