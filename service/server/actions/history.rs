//! Each change of one file's meaning on the baseline branch.

use super::{App, browse, diffs};
use crate::server::model::changes::Sides;
use crate::server::model::history::{self, Decided, Landing, Order};
use crate::server::model::{Error, Result, Window};
use crate::server::store;
use crate::wire::{ChangeId, ContentHash, HistoryEntry, Page, ProjectId, Revert, RunId, Verdict};
use spirv_review_engine::{FileDiff, Options, compare, meaning_hash};
use std::collections::HashMap;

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
    /// What it changed on the branch, if its run showed more. That run's baseline lacked an earlier change, which still
    /// waited for its decision or whose run came later.
    own_part: Option<Sides<()>>,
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
    sides: Sides,
    is_renamed_away: bool,
    /// The first run that compared all files after it, and before the next landing.
    following_run: Option<RunId>,
}

pub async fn steps(app: &App, project_id: ProjectId, suite: &str, path: &str, window: Window) -> Result<Page<Step>> {
    let all = landings(app, project_id, suite, path).await?;
    let (Page { items: indices, next }, mut items) = (window.page_of(0..all.len()), Vec::new());
    for index in indices {
        items.extend(step(app, &all[index], &all[index + 1..]).await?);
    }
    Ok(Page { items, next })
}

/// Newest first, and through renames.
async fn landings(app: &App, project_id: ProjectId, suite: &str, path: &str) -> Result<Vec<Listed>> {
    let order = order(app, project_id, suite).await?;
    let (mut all, mut next) = (Vec::<Listed>::new(), Some((path.to_owned(), usize::MAX)));
    while let Some((path, before)) = next.take() {
        let mut appearances = store::baselines::appearances(&app.db, project_id, suite, &path).await?;
        appearances.retain(|each| order.place(each.entry.run_id) < before);
        let landings = history::landings(appearances, &order);
        let ids = Vec::from_iter(landings.iter().map(|landing| landing.entry.change_id));
        let mut sides: HashMap<ChangeId, Sides> =
            store::changes::sides(&app.db, &ids).await?.into_iter().map(|sides| (sides.id, sides)).collect();
        for landing in landings.into_iter().rev() {
            let is_renamed_away = landing.entry.path != path;
            if let Some(old_path) = landing.entry.old_path.clone().filter(|_| !is_renamed_away) {
                next = Some((old_path, landing.place));
            }
            let until = all.last().map_or(usize::MAX, |later| later.landing.place);
            all.push(Listed {
                sides: sides.remove(&landing.entry.change_id).ok_or_else(|| Error::not_found("change"))?,
                following_run: order.complete_run_between(landing.last_place, until),
                landing,
                is_renamed_away,
            });
        }
    }
    Ok(all)
}

/// `None` if the branch already had all that it shows.
async fn step(app: &App, listed: &Listed, earlier: &[Listed]) -> Result<Option<Step>> {
    let (own, mut entry, mut own_part) = (&listed.sides, listed.landing.entry.clone(), None);
    let shares_baseline = earlier.iter().any(|other| other.sides.old_hash == own.old_hash);
    if shares_baseline && revert_of(app, &earlier[0]).await?.is_none() {
        let previous = &earlier[0].sides;
        let repeats_rename = previous.path == own.path && own.old_path.is_some();
        entry.old_path.take_if(|_| repeats_rename);
        let had = previous.new_hash.clone().filter(|_| !earlier[0].is_renamed_away);
        if repeats_rename && listed.is_renamed_away || had == own.new_hash && entry.old_path.is_none() {
            return Ok(None);
        }
        if had != own.old_hash {
            entry.verdict = match (&had, entry.verdict) {
                (None, _) => Verdict::Added,
                (_, Verdict::Added) => Verdict::Changed,
                (_, verdict) => verdict,
            };
            let (path, new_hash) = (own.path.clone(), own.new_hash.clone());
            own_part = Some(Sides { id: (), path, old_path: None, old_hash: had, new_hash });
        }
    }
    let decisions = store::baselines::decisions(&app.db, &listed.landing.changes).await?;
    entry.deciders = decisions.iter().map(|it| it.decider.clone()).collect();
    entry.revert = revert_of(app, listed).await?;
    let (old_hash, new_hash) = (own.old_hash.clone(), own.new_hash.clone().filter(|_| !listed.is_renamed_away));
    Ok(Some(Step { entry, decisions, old_hash, new_hash, own_part }))
}

/// What a step changed on the branch.
pub async fn diff_of(app: &App, project_id: ProjectId, step: &Step) -> Result<Option<FileDiff>> {
    let Some(sides) = step.own_part.clone() else {
        return browse::stored_diff(app, step.entry.run_id, step.entry.change_id).await;
    };
    let mut options = Options::default();
    (options.grammar, options.context, options.tokens) = (app.grammar, Some(3), true);
    let outcomes = diffs::for_each(app, project_id, vec![sides], move |_, old, new| Ok(compare(old, new, &options)));
    outcomes.await?.pop().map(|((), diff)| diff).transpose()
}

/// A run that follows a change and shows none either still has it, or has gone back to what its baseline has.
async fn revert_of(app: &App, listed: &Listed) -> Result<Option<Revert>> {
    let (Some(following), change) = (listed.following_run, &listed.sides) else { return Ok(None) };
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
