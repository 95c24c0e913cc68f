//! The shaders that a run's changes were compiled from.

use super::App;
use crate::common::report::SourceReport;
use crate::common::source_rules::SourceRules;
use crate::server::model::changes::Sides;
use crate::server::model::uploads::Part;
use crate::server::model::{Error, Result};
use crate::server::store;
use crate::wire::{ChangeKind, ContentHash, Manifest, ProjectId, Run, RunId, Source};
use std::collections::BTreeMap;

/// Each change's shader, by the change's path. With a stored baseline, the old shaders are those of the run that left it.
pub async fn of_changes<'a>(
    app: &App,
    run: &Run,
    rules: &[String],
    parts: &[Part],
    baseline_run: Option<RunId>,
    changes: &'a [Sides<ChangeKind>],
) -> Result<BTreeMap<&'a str, Source>> {
    if rules.is_empty() {
        return Ok(BTreeMap::new());
    }
    let rules = SourceRules::new(rules).map_err(Error::internal)?;
    let old_hashes: Vec<ContentHash> = match baseline_run {
        Some(id) => {
            store::parts::of_run(&app.db, id).await?.into_iter().filter_map(|part| part.output_sources).collect()
        }
        None => parts.iter().filter_map(|part| part.baseline_sources.clone()).collect(),
    };
    let new_hashes: Vec<ContentHash> = parts.iter().filter_map(|part| part.output_sources.clone()).collect();
    let (old, new) = (merged(app, run, &old_hashes).await?, merged(app, run, &new_hashes).await?);
    let source_of = |change: &'a Sides<ChangeKind>| {
        let find = |shaders: &Manifest, path: &str| {
            rules.candidates(path).find_map(|path| Some((shaders.get(&path)?.clone(), path)))
        };
        let (before, after) = (find(&old, change.old_path.as_ref().unwrap_or(&change.path)), find(&new, &change.path));
        let path = after.as_ref().or(before.as_ref())?.1.clone();
        let [old_hash, new_hash] = [before, after].map(|found| found.map(|(hash, _)| hash));
        Some((
            change.path.as_str(),
            Source { path, changed: !old_hashes.is_empty() && old_hash != new_hash, old_hash, new_hash },
        ))
    };
    Ok(changes.iter().filter_map(source_of).collect())
}

async fn merged(app: &App, run: &Run, hashes: &[ContentHash]) -> Result<Manifest> {
    let mut merged = Manifest::new();
    for hash in hashes {
        merged.append(&mut store::contents::manifest(&app.db, run.project_id, hash).await?);
    }
    Ok(merged)
}

pub async fn read(app: &App, project_id: ProjectId, source: Option<&Source>) -> Result<Option<SourceReport>> {
    let Some(source) = source.cloned() else { return Ok(None) };
    let hashes = [if source.changed { source.old_hash } else { source.new_hash.clone() }, source.new_hash];
    let contents = store::contents::get_many(&app.reads, project_id, &Vec::from_iter(hashes.iter().flatten())).await?;
    let report = move || {
        let [old, new] = hashes.map(|hash| contents.get(&hash?)?.intact());
        SourceReport::new(source.path, old.as_deref(), new.as_deref())
    };
    Ok(Some(tokio::task::spawn_blocking(report).await?))
}
