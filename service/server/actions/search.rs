//! Searches all of a run's outputs, the unchanged ones too.

use super::{App, diffs};
use crate::server::model::counts::Level;
use crate::server::model::{Error, Result};
use crate::server::store;
use crate::wire::{Found, Run};
use spirv_review_engine::{Query, search};
use std::collections::HashSet;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// How many lines are kept for one file.
const LISTED_LINES: usize = 3;
const MOST_WORDS: usize = 10;

/// A search reads every file, so only so many run at once.
static TURNS: Semaphore = Semaphore::const_new(2);

#[derive(Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Sought {
    /// What one instruction has, such as `OpImageGather` or `BuiltIn FragCoord`.
    pub words: Option<String>,
    /// In place of words: the code that this pattern replaces, in the files whose meaning is unchanged.
    pub pattern: Option<String>,
}

pub async fn in_run(app: &App, run: &Run, sought: &Sought) -> Result<Vec<Found>> {
    let invalid = |message| Error::invalid("invalid_request", message);
    let (query, left_out) = match (&sought.words, &sought.pattern) {
        (Some(words), None) if words.split_whitespace().count() <= MOST_WORDS => (Query::words(words), HashSet::new()),
        (None, Some(pattern)) => {
            store::patterns::get(&app.reads, run.id, Level::Pattern, pattern).await?;
            let rule = store::patterns::typed_rule(&app.reads, run.id, pattern).await?;
            let rule = rule.ok_or_else(|| {
                invalid("an earlier release found this pattern; upload the run again to look for its code")
            })?;
            let query = Query::before(&rule)
                .ok_or_else(|| invalid("this pattern replaces no code that could be looked for"))?;
            (query, store::changes::changed_paths(&app.reads, run.id).await?.into_iter().collect())
        }
        _ => return Err(invalid("give either up to ten words or a pattern")),
    };
    let manifest = run
        .output_manifest
        .as_ref()
        .ok_or_else(|| Error::conflict("run_not_ready", "the outputs have not all arrived"))?;
    let _turn = TURNS.acquire().await.map_err(Error::internal)?;
    let mut outputs = store::contents::manifest(&app.db, run.project_id, manifest).await?;
    outputs.retain(|path, _| !left_out.contains(path));
    let (queries, grammar) = (Arc::new([query]), app.grammar);
    let in_file = move |file: &[u8]| Found::of("", &search(file, &*queries, grammar).concat(), LISTED_LINES);
    let found = diffs::read_each(app, run.project_id, &Vec::from_iter(outputs.values()), in_file).await?;
    Ok(outputs.into_keys().zip(found).filter_map(|(path, found)| Some(Found { path, ..found? })).collect())
}

/// One output as text, numbered as a search numbers it.
pub async fn lines_of_output(app: &App, run: &Run, path: &str) -> Result<Vec<String>> {
    let manifest = run.output_manifest.as_ref().ok_or_else(|| Error::not_found("file"))?;
    let hash = store::contents::manifest(&app.db, run.project_id, manifest).await?.remove(path);
    let file = store::contents::read(&app.db, run.project_id, &hash.ok_or_else(|| Error::not_found("file"))?).await?;
    let grammar = app.grammar;
    Ok(tokio::task::spawn_blocking(move || spirv_review_engine::lines_of(&file, grammar)).await?)
}
