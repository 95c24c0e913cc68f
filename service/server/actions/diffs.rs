//! Runs the engine on stored content.

use crate::common::evidence::without_tools;
use crate::common::renames::changed_share;
use crate::common::report::patterns::{EditGroup, edit_groups};
use crate::common::report::printable;
use crate::server::actions::App;
use crate::server::model::changes::Sides;
use crate::server::model::{Error, Result};
use crate::server::store::diffs::{Digest, NewDiff};
use crate::server::store::{self, contents::Packed};
use crate::wire::{self, ChangeId, ContentHash, Findings, Meaning, ProjectId, Run};
use spirv_review_engine::{FileDiff, Grammar, Options, TokenKind, compare, compare_as_text, meaning_hash};
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tokio::task::spawn_blocking;

/// How many of a file's interface changes are kept with its row.
const LISTED_INTERFACE_CHANGES: usize = 20;
/// This many files are in memory at once, or fewer if they have this many bytes.
const BATCH_FILES: usize = 100;
const BATCH_BYTES: i64 = 4 << 20;

/// Splits items, each with its size in bytes, into batches.
pub fn batches<T>(items: impl IntoIterator<Item = (T, i64)>) -> Vec<Vec<T>> {
    let (mut batches, mut bytes) = (Vec::<Vec<T>>::new(), 0);
    for (item, size) in items {
        match batches.last_mut().filter(|batch| batch.len() < BATCH_FILES && bytes + size <= BATCH_BYTES) {
            Some(batch) => batch.push(item),
            None => {
                batches.push(vec![item]);
                bytes = 0;
            }
        }
        bytes += size;
    }
    batches
}

pub async fn batches_of<Id>(app: &App, changes: Vec<Sides<Id>>) -> Result<Vec<Vec<Sides<Id>>>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let hashes: Vec<_> = changes.iter().flat_map(|change| [change.old_hash.clone(), change.new_hash.clone()]).collect();
    let sizes = store::contents::sizes(&app.db, &hashes).await?;
    Ok(batches(changes.into_iter().zip(sizes.chunks(2).map(|both| both.iter().sum()))))
}

/// Calls `work` on the two files of each change, off the async threads. A panic fails only its own change.
pub async fn for_each<Id: Copy + Send + 'static, T: Send + 'static>(
    app: &App,
    project_id: ProjectId,
    changes: Vec<Sides<Id>>,
    work: impl Fn(&Sides<Id>, Option<&[u8]>, Option<&[u8]>) -> Result<T> + Send + 'static,
) -> Result<Vec<(Id, Result<T>)>> {
    let hashes: Vec<&ContentHash> =
        changes.iter().flat_map(|change| [&change.old_hash, &change.new_hash]).flatten().collect();
    let contents: HashMap<ContentHash, Packed> = store::contents::get_many(&app.db, project_id, &hashes).await?;
    let run = move |change: &Sides<Id>| {
        let read = |hash: &Option<ContentHash>| {
            hash.as_ref()
                .map(|hash| contents.get(hash).ok_or_else(|| Error::not_found("content"))?.unpack())
                .transpose()
        };
        let (old, new) = (read(&change.old_hash)?, read(&change.new_hash)?);
        let outcome = catch_unwind(AssertUnwindSafe(|| work(change, old.as_deref(), new.as_deref())));
        outcome.unwrap_or_else(|_| Err(Error::internal(format!("the engine panicked on {:?}", change.path))))
    };
    Ok(spawn_blocking(move || changes.iter().map(|change| (change.id, run(change))).collect()).await?)
}

/// What a run's diffs are stored under: the engine's version, and the settings that change its results.
pub fn version_of(app: &App, run: &Run) -> String {
    app.grammar.engine_version() + if run.checks.rename_temporaries { "+temporaries" } else { "" }
}

/// Computes and stores the diffs that these changes lack.
pub async fn compute(app: &App, run: &Run, change_ids: &[ChangeId]) -> Result<()> {
    let (version, grammar) = (version_of(app, run), app.grammar);
    let changes = store::changes::without_diff(&app.db, change_ids, &version).await?;
    let mut options = Options::default();
    (options.grammar, options.edits, options.tokens) = (grammar, true, true);
    options.rename_temporaries = run.checks.rename_temporaries;
    let work = move |change: &Sides, old: Option<&[u8]>, new: Option<&[u8]>| {
        let diff = compare(old, new, &options);
        let meaning = (!diff.verdict.is_same()).then(|| meaning(old, new, grammar));
        let edits = edit_groups(&diff).into_iter().map(storable).collect();
        let (edits, rules) = without_nul((edits, diff.rules.clone()))?;
        let marked = Some(without_tools([old, new], &diff, grammar)).filter(|found| found.validation.is_some());
        let digest = Digest { verdict: diff.verdict, findings: findings(&diff), edits, rules, marked, meaning };
        Ok(NewDiff {
            old_hash: change.old_hash.clone(),
            new_hash: change.new_hash.clone(),
            digest,
            data: store::diffs::pack(diff)?,
        })
    };
    let mut diffs = Vec::new();
    for (id, outcome) in for_each(app, run.project_id, changes, work).await? {
        match outcome {
            Ok(diff) => diffs.push(diff),
            Err(error) => store::changes::fail(&app.db, id, &error.message).await?,
        }
    }
    store::diffs::put(&app.db, &version, &diffs).await
}

fn meaning(old: Option<&[u8]>, new: Option<&[u8]>, grammar: &Grammar) -> Meaning {
    let hash = |file: &[u8]| meaning_hash(file, grammar);
    Meaning::new(old.map(hash), new.map(hash))
}

/// What `work` finds for each change, however many there are, leaving out those for which it fails.
async fn measure<Id: Copy + Send + 'static, T: Send + 'static>(
    app: &App,
    project_id: ProjectId,
    changes: Vec<Sides<Id>>,
    work: impl Fn(Option<&[u8]>, Option<&[u8]>) -> T + Copy + Send + 'static,
) -> Result<Vec<(Id, T)>> {
    let mut found = Vec::new();
    for batch in batches_of(app, changes).await? {
        let outcomes = for_each(app, project_id, batch, move |_, old, new| Ok(work(old, new))).await?;
        found.extend(outcomes.into_iter().filter_map(|(id, outcome)| Some((id, outcome.ok()?))));
    }
    Ok(found)
}

/// What `work` finds in each of these files, in the same order.
pub async fn read_each<T: Send + 'static>(
    app: &App,
    project_id: ProjectId,
    hashes: &[&ContentHash],
    work: impl Fn(&[u8]) -> T + Clone + Send + 'static,
) -> Result<Vec<T>> {
    let alone = |hash: &&ContentHash| Sides {
        id: (),
        path: hash.to_string(),
        old_path: None,
        old_hash: None,
        new_hash: Some((*hash).clone()),
    };
    let mut found = Vec::new();
    for batch in batches_of(app, hashes.iter().map(alone).collect()).await? {
        let work = work.clone();
        for ((), outcome) in
            for_each(app, project_id, batch, move |_, _, file| Ok(work(file.unwrap_or_default()))).await?
        {
            found.push(outcome?);
        }
    }
    Ok(found)
}

/// The meaning of each change that has one.
pub async fn meanings<Id: Copy + Send + 'static>(
    app: &App,
    project_id: ProjectId,
    changes: Vec<Sides<Id>>,
) -> Result<Vec<(Id, Meaning)>> {
    let grammar = app.grammar;
    measure(app, project_id, changes, move |old, new| meaning(old, new, grammar)).await
}

/// For each change, the share of its diff's lines that are changed.
pub async fn changed_shares(app: &App, project_id: ProjectId, changes: Vec<Sides<usize>>) -> Result<Vec<(usize, f64)>> {
    let mut options = Options::default();
    options.grammar = app.grammar;
    let share = move |old: Option<&[u8]>, new: Option<&[u8]>| changed_share(&compare(old, new, &options));
    measure(app, project_id, changes, share).await
}

/// A change as a text tool would show it.
pub async fn as_text(app: &App, project_id: ProjectId, change: &wire::Change) -> Result<FileDiff> {
    let sides = Sides {
        id: change.id,
        path: change.path.clone(),
        old_path: None,
        old_hash: change.old_hash.clone(),
        new_hash: change.new_hash.clone(),
    };
    let mut options = Options::default();
    options.grammar = app.grammar;
    let outcome =
        for_each(app, project_id, vec![sides], move |_, old, new| Ok(compare_as_text(old, new, &options))).await?.pop();
    outcome.ok_or_else(|| Error::not_found("change"))?.1
}

fn findings(diff: &FileDiff) -> Findings {
    let changed_opcodes =
        diff.lines().filter(|line| line.is_changed()).flat_map(|line| line.tokens_of(TokenKind::Opcode));
    let with_change = |opcode: &str| (opcode.to_owned(), diff.opcodes.get(opcode).copied().unwrap_or(0));
    let opcodes = BTreeSet::from_iter(changed_opcodes).into_iter().map(with_change).collect();
    Findings {
        reasons: diff
            .reasons
            .iter()
            .filter_map(|reason| Some(serde_json::to_value(reason).ok()?.as_str()?.to_owned()))
            .collect(),
        notes: diff.notes.len() as u64,
        interface: diff.interface.iter().take(LISTED_INTERFACE_CHANGES).map(|change| shortened(change)).collect(),
        removed_lines: diff.size.removed,
        added_lines: diff.size.added,
        text_diff_lines: diff.text_diff_lines,
        opcodes,
        measures: diff.measures,
    }
}

/// Text from a shader as a list can show it, and Postgres can store it.
fn shortened(text: &str) -> String {
    let (text, limit) = (printable(text), 300);
    text.char_indices().nth(limit).map_or_else(|| text.to_string(), |(end, _)| format!("{}…", &text[..end]))
}

fn storable(mut group: EditGroup) -> EditGroup {
    (group.title, group.detail) = (shortened(&group.title), shortened(&group.detail));
    group.holes.iter_mut().for_each(|hole| hole.value = printable(&hole.value).into());
    group
}

/// The same value with `\0` for each NUL in its strings, since Postgres cannot store those.
pub fn without_nul<T: serde::Serialize + serde::de::DeserializeOwned>(value: T) -> Result<T> {
    fn replace(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => *text = text.replace('\0', "\\0"),
            serde_json::Value::Array(items) => items.iter_mut().for_each(replace),
            serde_json::Value::Object(fields) => fields.values_mut().for_each(replace),
            _ => {}
        }
    }
    if !serde_json::to_string(&value)?.contains("\\u0000") {
        return Ok(value);
    }
    let mut json = serde_json::to_value(value)?;
    replace(&mut json);
    Ok(serde_json::from_value(json)?)
}
