//! The commit that each line of a file came with on the baseline branch, and who decided on that line.

use super::App;
use super::history::{self, Step};
use crate::common::blame::{Origin, Revision};
use crate::server::model::{Result, Window};
use crate::server::store;
use crate::wire::{ContentHash, HistoryEntry, ProjectId, Revert};
use spirv_review_engine::{Grammar, meaning_hash};
use std::collections::{HashMap, HashSet};

/// Blame looks no further back.
const MOST_CHANGES: u32 = 200;

/// Lines that follow each other and have one origin.
pub struct Credit {
    pub source: Source,
    /// Each with its number.
    pub lines: Vec<(usize, String)>,
}

pub enum Source {
    /// With only the decisions that cover these lines.
    Change(Box<HistoryEntry>),
    Revert(Revert),
    /// It is older than the history that is known, or came with a commit that had no run.
    Unknown,
}

/// What made a version of the file, by its index among the steps.
#[derive(Clone, Copy, PartialEq)]
enum Maker {
    Change(usize),
    Revert(usize),
    Unknown,
}

/// The file as the newest run on the baseline branch has it.
pub async fn of_file(app: &App, project_id: ProjectId, suite: &str, path: &str) -> Result<Option<Vec<Credit>>> {
    let Some(newest) = store::baselines::newest(&app.db, project_id, suite, None).await? else { return Ok(None) };
    let run = store::runs::reload(&app.db, newest).await?;
    let mut present = None;
    for manifest in run.output_manifest.iter().chain(run.baseline_manifest.iter().filter(|_| run.partial)) {
        present = present.or(store::contents::manifest(&app.db, project_id, manifest).await?.remove(path));
    }
    let Some(present) = present else { return Ok(None) };

    let steps = history::steps(app, project_id, suite, path, Window::new(None, MOST_CHANGES)).await?.items;
    let sides = Vec::from_iter(
        steps.iter().map(|step| (step.old_hash.clone(), step.new_hash.clone(), step.entry.revert.is_some())),
    );
    let hashes = Vec::from_iter(sides.iter().flat_map(|(old, new, _)| old.iter().chain(new)).chain([&present]));
    let (contents, grammar) = (store::contents::get_many(&app.db, project_id, &hashes).await?, app.grammar);
    let trace = move || -> Result<Vec<(Maker, Origin)>> {
        let read = |hash: Option<&ContentHash>| -> Result<Vec<u8>> {
            Ok(hash.and_then(|hash| contents.get(hash)).map(|packed| packed.unpack()).transpose()?.unwrap_or_default())
        };
        let unpack = |(old, new, is_reverted): &(Option<ContentHash>, Option<ContentHash>, bool)| {
            Ok(Files { old: read(old.as_ref())?, new: read(new.as_ref())?, is_reverted: *is_reverted })
        };
        let versions = versions(sides.iter().map(unpack).collect::<Result<_>>()?, read(Some(&present))?, grammar);
        let origins = crate::common::blame::blame(&versions, grammar).into_iter();
        Ok(origins.map(|origin| (versions[origin.revision].about, origin)).collect())
    };
    let origins = tokio::task::spawn_blocking(trace).await??;
    credits(app, &steps, origins).await.map(Some)
}

struct Files {
    old: Vec<u8>,
    new: Vec<u8>,
    is_reverted: bool,
}

/// What the branch had, newest first, each version with the one before as its parent. A change's baseline is not always
/// that one: it lacks an earlier change that still waited for its decision, or whose run came later.
fn versions(steps: Vec<Files>, present: Vec<u8>, grammar: &Grammar) -> Vec<Revision<Maker>> {
    let (mut oldest_first, mut known) = (Vec::new(), HashSet::new());
    for (index, Files { old, new, is_reverted }) in steps.into_iter().enumerate().rev() {
        if known.insert(meaning_hash(&old, grammar)) {
            oldest_first.push((Maker::Unknown, old.clone()));
        }
        known.insert(meaning_hash(&new, grammar));
        oldest_first.push((Maker::Change(index), new));
        oldest_first.extend(is_reverted.then_some((Maker::Revert(index), old)));
    }
    oldest_first.push((Maker::Unknown, present));
    let count = oldest_first.len();
    let revision = |(place, (about, file)): (usize, (Maker, Vec<u8>))| Revision {
        about,
        file,
        parents: (place + 1..count).take(1).collect(),
    };
    oldest_first.into_iter().rev().enumerate().map(revision).collect()
}

/// The variant of each changed line, by its number in the change's new file. Only a decision on a part needs them.
async fn variants_by_line(app: &App, step: &Step) -> Result<HashMap<usize, String>> {
    if step.decisions.iter().all(|decision| decision.variants.is_none()) {
        return Ok(HashMap::new());
    }
    let Some(diff) = store::diffs::of_change(&app.reads, step.entry.run_id, step.entry.change_id).await? else {
        return Ok(HashMap::new());
    };
    Ok(diff
        .lines()
        .filter_map(|line| Some((line.new? as usize, diff.edits.get(line.edit? as usize)?.variant.clone())))
        .collect())
}

async fn credits(app: &App, steps: &[Step], origins: Vec<(Maker, Origin)>) -> Result<Vec<Credit>> {
    let mut variants = Vec::new();
    for step in steps {
        variants.push(variants_by_line(app, step).await?);
    }
    // The indices of the decisions that cover a line.
    let deciding = |origin: &Origin, maker: Maker| -> Vec<usize> {
        let Maker::Change(step) = maker else { return Vec::new() };
        let (variant, decisions) = (variants[step].get(&(origin.line + 1)), &steps[step].decisions);
        let covers = |&index: &usize| {
            decisions[index].variants.as_ref().is_none_or(|covered| variant.is_some_and(|it| covered.contains(it)))
        };
        (0..decisions.len()).filter(covers).collect()
    };
    let lines = Vec::from_iter(
        (1..).zip(origins).map(|(number, (maker, origin))| ((maker, deciding(&origin, maker)), (number, origin.text))),
    );
    let source = |(maker, decisions): &(Maker, Vec<usize>)| match *maker {
        Maker::Change(step) => {
            let deciders = decisions.iter().map(|&index| steps[step].decisions[index].decider.clone()).collect();
            Source::Change(Box::new(HistoryEntry { deciders, ..steps[step].entry.clone() }))
        }
        Maker::Revert(step) => steps[step].entry.revert.clone().map_or(Source::Unknown, Source::Revert),
        Maker::Unknown => Source::Unknown,
    };
    let stretches = lines.chunk_by(|a, b| a.0 == b.0);
    Ok(stretches
        .map(|lines| Credit { source: source(&lines[0].0), lines: lines.iter().map(|line| line.1.clone()).collect() })
        .collect())
}
