//! What a comparison of outputs alone would not show: looser settings, edited expectations, and what an earlier run of
//! the commit found where this one does not look.

use super::{App, diffs};
use crate::server::model::changes::{Sides, committed_path, differences};
use crate::server::model::uploads::Part;
use crate::server::model::{Result, baselines, settings};
use crate::server::store::{self, contents::Packed, runs::Terms};
use crate::wire::{ChangeKind, ContentHash, Manifest, Run, RunId, RunSettings};
use std::collections::HashSet;

/// How a run's settings compare with its baseline's.
#[derive(Default)]
pub struct SettingsReview {
    pub losses: Vec<String>,
    /// If there are losses: the settings that it was compared with, and the texts of those and of its own.
    pub stricter: Option<(Vec<RunSettings>, [Packed; 2])>,
    pub loosened_in: Option<RunId>,
}

impl SettingsReview {
    pub fn change(&self) -> Option<Sides<ChangeKind>> {
        let [old_hash, new_hash] = self.stricter.as_ref()?.1.each_ref().map(|text| Some(text.hash.clone()));
        Some(Sides { id: ChangeKind::Settings, path: settings::PATH.to_owned(), old_path: None, old_hash, new_hash })
    }
}

/// The settings that count are the last accepted ones of the nearest run on the protected branch.
pub async fn settings(app: &App, run: &Run, terms: &Terms, parts: &[Part]) -> Result<SettingsReview> {
    let (before, loosened_in) = match nearest_on_branch(app, run, terms).await? {
        None => (parts.iter().filter_map(|part| part.baseline_settings.clone()).collect(), None),
        Some(id) => match store::runs::loosening(&app.db, id).await? {
            Some(loosening) if !loosening.is_approved => (loosening.stricter_settings, None),
            loosening => (settings_of(&store::parts::of_run(&app.db, id).await?), loosening.map(|found| found.run)),
        },
    };
    let own = settings_of(parts);
    let losses = settings::losses(&before, &own);
    if losses.is_empty() {
        return Ok(SettingsReview { loosened_in, ..SettingsReview::default() });
    }
    let [old_text, new_text] = [&before, &own].map(|shards| Packed::new(settings::text(shards).as_bytes()));
    Ok(SettingsReview { losses, stricter: Some((before, [old_text?, new_text?])), loosened_in: Some(run.id) })
}

fn settings_of(parts: &[Part]) -> Vec<RunSettings> {
    let mut all = Vec::from_iter(parts.iter().map(|part| part.settings.clone()));
    all.dedup();
    all
}

async fn nearest_on_branch(app: &App, run: &Run, terms: &Terms) -> Result<Option<RunId>> {
    let (project_id, release_branch) = (run.project_id, run.release_branch.as_deref());
    let mut runs = store::baselines::of_commits(&app.db, project_id, &run.suite, &terms.ancestors, None).await?;
    runs.retain(|landmark| landmark.is_planned);
    if let Some((_, id)) = baselines::nearest(&terms.ancestors, release_branch, &runs) {
        return Ok(Some(id));
    }
    match store::baselines::newest(&app.db, project_id, &run.suite, release_branch).await? {
        None if release_branch.is_some() => store::baselines::newest(&app.db, project_id, &run.suite, None).await,
        newest => Ok(newest),
    }
}

/// The files of a run whose commit has edited its expectations.
pub struct Edited<'a> {
    /// The expectations that the commit started from, and those that it has.
    pub before: &'a Manifest,
    pub committed: &'a Manifest,
    pub baseline: &'a Manifest,
    pub outputs: &'a Manifest,
}

/// The edits that make an expectation mean something else than both its baseline and its output. Such a one would be the
/// baseline of later commits, which could then produce it with no review. Without `may_read`, bytes count as meanings.
pub async fn edited_expectations(
    app: &App,
    run: &Run,
    files: &Edited<'_>,
    may_read: bool,
) -> Result<Vec<Sides<ChangeKind>>> {
    let (mut edits, _) = differences(files.before, files.committed, |_| true, false);
    // An output that a partial run lacks stays as the baseline has it.
    let output_at = |path: &str| files.outputs.get(path).or(files.baseline.get(path).filter(|_| run.partial));
    let rivals_of = |path: &str| [files.baseline.get(path), output_at(path)];
    edits.retain(|edit| !rivals_of(&edit.path).contains(&edit.new_hash.as_ref()));
    if may_read {
        let against =
            |edit: &Sides<usize>, rival: Option<&ContentHash>| Sides { old_hash: rival.cloned(), ..edit.clone() };
        let pairs = edits.iter().flat_map(|edit| rivals_of(&edit.path).map(|rival| against(edit, rival)));
        let meanings = diffs::meanings(app, run.project_id, pairs.collect()).await?;
        let same: HashSet<usize> =
            meanings.iter().filter(|(_, both)| both.sides().0 == both.sides().1).map(|(id, _)| *id).collect();
        edits.retain(|edit| !same.contains(&edit.id));
    }
    let listed = |edit: Sides<usize>| Sides {
        path: committed_path(&edit.path),
        old_hash: files.baseline.get(&edit.path).cloned(),
        ..edit.with_id(ChangeKind::Expectation)
    };
    Ok(edits.into_iter().map(listed).collect())
}

/// The changes that an earlier run of the commit had at paths that this one leaves out. `None` while that run is
/// still processing.
pub async fn left_out(app: &App, run: &Run, is_left_out: impl Fn(&str) -> bool) -> Result<Option<Vec<Sides>>> {
    match store::runs::earlier_of_commit(&app.db, run.id).await? {
        Some(earlier) if !earlier.status.is_processed() => Ok(None),
        Some(earlier) => {
            let changes = store::changes::to_review(&app.db, earlier.id).await?;
            Ok(Some(changes.into_iter().filter(|change| is_left_out(&change.path)).collect()))
        }
        None => Ok(Some(Vec::new())),
    }
}
