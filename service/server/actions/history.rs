//! Each change of one file's meaning on the baseline branch.

use super::{App, diffs};
use crate::server::model::changes::Sides;
use crate::server::model::history::{self, Decided, Landing, Order};
use crate::server::model::{Error, Result, Window};
use crate::server::store;
use crate::wire::{ContentHash, HistoryEntry, Page, ProjectId, Revert, RunId};
use spirv_review_engine::meaning_hash;

pub async fn order(app: &App, project_id: ProjectId, suite: &str) -> Result<Order> {
    Ok(Order::new(&store::baselines::stops(&app.db, project_id, suite).await?))
}

/// An entry of a file's history, with what blame needs to know of it.
pub struct Step {
    pub entry: HistoryEntry,
    pub decisions: Vec<Decided>,
    pub old_hash: Option<ContentHash>,
    /// `None` if it took the file away from its path.
    pub new_hash: Option<ContentHash>,
}

/// Newest first, and through renames.
pub async fn of_file(
    app: &App,
    project_id: ProjectId,
    suite: &str,
    path: &str,
    window: Window,
) -> Result<Page<HistoryEntry>> {
    let Page { items, next } = steps(app, project_id, suite, path, window).await?;
    Ok(Page { items: items.into_iter().map(|step| step.entry).collect(), next })
}

/// A landing as the history of one path sees it.
struct Listed {
    landing: Landing,
    is_renamed_away: bool,
    /// The place of the next one.
    until: usize,
}

pub async fn steps(app: &App, project_id: ProjectId, suite: &str, path: &str, window: Window) -> Result<Page<Step>> {
    let order = order(app, project_id, suite).await?;
    let (mut all, mut next) = (Vec::<Listed>::new(), Some((path.to_owned(), usize::MAX)));
    while let Some((path, before)) = next.take() {
        let mut appearances = store::baselines::appearances(&app.db, project_id, suite, &path).await?;
        appearances.retain(|each| order.place(each.entry.run_id) < before);
        for landing in history::landings(appearances, &order).into_iter().rev() {
            let is_renamed_away = landing.entry.path != path;
            if let Some(old_path) = landing.entry.old_path.clone().filter(|_| !is_renamed_away) {
                next = Some((old_path, landing.place));
            }
            let until = all.last().map_or(usize::MAX, |later| later.landing.place);
            all.push(Listed { landing, is_renamed_away, until });
        }
    }
    let (Page { items: listed, next }, mut items) = (window.page_of(all), Vec::new());
    for Listed { landing, is_renamed_away, until } in listed {
        let sides = store::changes::sides(&app.db, &[landing.entry.change_id]).await?.pop();
        let sides = sides.ok_or_else(|| Error::not_found("change"))?;
        let decisions = store::baselines::decisions(&app.db, &landing.changes).await?;
        let mut entry =
            HistoryEntry { deciders: decisions.iter().map(|it| it.decider.clone()).collect(), ..landing.entry };
        if let Some(following) = order.complete_run_between(landing.last_place, until) {
            entry.revert = revert_in(app, following, &sides).await?;
        }
        items.push(Step {
            entry,
            decisions,
            old_hash: sides.old_hash,
            new_hash: sides.new_hash.filter(|_| !is_renamed_away),
        });
    }
    Ok(Page { items, next })
}

/// A run that follows a change and shows none either still has it, or has gone back to what its baseline has.
async fn revert_in(app: &App, following: RunId, change: &Sides) -> Result<Option<Revert>> {
    let run = store::runs::reload(&app.db, following).await?;
    let Some(manifest) = &run.output_manifest else { return Ok(None) };
    let outputs = store::contents::manifest(&app.db, run.project_id, manifest).await?;
    let output = outputs.get(change.old_path.as_ref().unwrap_or(&change.path));
    let is_reverted = match (output, &change.old_hash) {
        (Some(_), _) if change.old_path.is_none() && output == change.new_hash.as_ref() => false,
        (Some(output), Some(old)) if output != old => {
            let grammar = app.grammar;
            let meanings =
                diffs::read_each(app, run.project_id, &[output, old], move |file| meaning_hash(file, grammar)).await?;
            meanings[0] == meanings[1]
        }
        (output, old) => output == old.as_ref(),
    };
    Ok(is_reverted.then_some(Revert { run_id: run.id, commit: run.commit, created_at: run.created_at }))
}

/// Why a file may have no history.
#[derive(PartialEq)]
pub enum Absence {
    UnknownSuite,
    UnknownPath,
    NeverChanged,
}

pub async fn absence(app: &App, project_id: ProjectId, suite: &str, path: &str) -> Result<Absence> {
    let Some(newest) = store::baselines::newest(&app.db, project_id, suite, None).await? else {
        return Ok(Absence::UnknownSuite);
    };
    let run = store::runs::reload(&app.db, newest).await?;
    for hash in run.output_manifest.iter().chain(&run.baseline_manifest) {
        if store::contents::manifest(&app.db, project_id, hash).await?.contains_key(path) {
            return Ok(Absence::NeverChanged);
        }
    }
    Ok(Absence::UnknownPath)
}
