//! Applies decisions to the changes that they reach, and lets states and statuses follow. The caller holds the project's lock.

use super::{counting, withdrawals};
use crate::server::model::Result;
use crate::server::model::carrying::landings::{self, Neighbour, Surroundings};
use crate::server::model::carrying::{self, Arrival, Destination};
use crate::server::model::order::Place;
use crate::server::model::states::{self, Standing};
use crate::server::store::{self, coverage, precedents};
use crate::wire::{ChangeId, Decision, DecisionId, DecisionKind, Run, RunId};
use sqlx::PgConnection;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// A landing is followed through so many runs that do not show it. Beyond them, it counts as another.
const MOST_NEIGHBOURS: usize = 10;

/// Gives a run that has just got its diffs the decisions that carry over to it, and passes them on to the runs that
/// hold its commit and arrived first.
pub async fn into_new_run(db: &mut PgConnection, run: &Run) -> Result<()> {
    into_run(db, run.id).await?;
    if let Some(reviewed) = coverage::last_reviewed_run(db, run).await? {
        coverage::mark_new_since(db, run.id, reviewed).await?;
    }
    if run.pull_request.is_some() {
        let containing = precedents::runs_containing(db, run.id).await?;
        into_runs(db, &containing).await?;
    }
    Ok(())
}

/// Returns the changes whose decisions are others now.
pub async fn into_run(db: &mut PgConnection, id: RunId) -> Result<Vec<ChangeId>> {
    into_runs(db, &[id]).await
}

async fn into_runs(db: &mut PgConnection, ids: &[RunId]) -> Result<Vec<ChangeId>> {
    let mut all = Vec::new();
    if ids.is_empty() {
        return Ok(all);
    }
    for destination in precedents::destinations(db, ids).await? {
        let covered = carry_to(db, &destination).await?;
        refresh(db, &covered, destination.id).await?;
        all.extend(covered);
    }
    Ok(all)
}

/// Lets a decision take effect wherever it applies and wherever it carries over to.
pub async fn from_decision(db: &mut PgConnection, decision_id: DecisionId, run_id: RunId) -> Result<()> {
    let covered = coverage::covered_by(db, decision_id).await?;
    refresh(db, &covered, run_id).await?;
    let others = precedents::runs_with_its_changes(db, decision_id).await?;
    into_runs(db, &others).await.map(drop)
}

/// New evidence has made `affected` suspects or exceptions, or has cleared them. An approval in bulk that came first may no
/// longer apply to them, or may now.
pub async fn from_evidence(db: &mut PgConnection, affected: &[ChangeId], run_id: RunId) -> Result<()> {
    refresh(db, affected, run_id).await?;
    if !affected.is_empty() {
        into_run(db, run_id).await?;
    }
    // The counts of evidence change even where no state does.
    counting::recount(db, run_id).await
}

/// An approval that a rejection kept out may apply once that is undone.
pub async fn from_undo(db: &mut PgConnection, undone: &Decision, run_id: RunId) -> Result<()> {
    if undone.kind == DecisionKind::Reject {
        from_decision(db, undone.id, run_id).await?;
        return into_run(db, undone.run_id).await.map(drop);
    }
    let covered = coverage::covered_by(db, undone.id).await?;
    refresh(db, &covered, run_id).await
}

async fn carry_to(db: &mut PgConnection, destination: &Destination) -> Result<Vec<ChangeId>> {
    let arrivals = precedents::arrivals(db, destination).await?;
    let around = surroundings(db, destination, &arrivals).await?;
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    for (&change, arrival) in &arrivals {
        let carried = carrying::carried(destination, arrival, &around);
        added.extend(carried.added.into_iter().map(|item| (change, item)));
        removed.extend(carried.removed.into_iter().map(|item| (change, item)));
    }
    let mut changes = if added.is_empty() { Vec::new() } else { coverage::add(db, added).await? };
    if !removed.is_empty() {
        coverage::remove(db, &removed).await?;
        changes.extend(removed.iter().map(|&(change, _)| change));
    }
    Ok(changes)
}

/// The runs between the destination and the nearest ones that its precedents apply to.
async fn surroundings(
    db: &mut PgConnection,
    destination: &Destination,
    arrivals: &BTreeMap<ChangeId, Arrival>,
) -> Result<Surroundings> {
    let own = destination.place;
    let open = arrivals.values().flat_map(|arrival| &arrival.precedents).filter(|precedent| !precedent.is_applied);
    let places = open.flat_map(|precedent| landings::nearest_takers(destination, precedent));
    let (first, last) = places.fold((own, own), |(first, last), place| (first.min(place), last.max(place)));
    if first == last || !destination.takes_from_any_pull_request() {
        return Ok(Surroundings { runs: Vec::new(), known: own..=own });
    }
    let paths: HashSet<&String> = arrivals.values().map(|arrival| &arrival.path).collect();
    let mut runs = Vec::new();
    for near in precedents::near(db, destination, &(first..=last), MOST_NEIGHBOURS as i64).await? {
        let mut outputs = store::contents::manifest(&mut *db, near.project_id, &near.output_manifest).await?;
        outputs.retain(|path, _| paths.contains(path));
        runs.push(Neighbour { place: near.place, partial: near.partial, outputs });
    }
    let (before, after): (Vec<Place>, Vec<Place>) = runs.iter().map(|run| run.place).partition(|&place| place < own);
    let reach = |side: &[Place], wanted| side.get(MOST_NEIGHBOURS - 1).copied().unwrap_or(wanted);
    Ok(Surroundings { known: reach(&before, first)..=reach(&after, last), runs })
}

/// Works out the states of these changes again, and the status of `run_id` and of every run that rests on them.
pub async fn refresh(db: &mut PgConnection, change_ids: &[ChangeId], run_id: RunId) -> Result<()> {
    let mut standing: HashMap<ChangeId, Vec<Standing>> = HashMap::new();
    for decision in coverage::standing(db, change_ids).await? {
        standing.entry(decision.change_id).or_default().push(decision);
    }
    let changes = coverage::decidable(db, change_ids).await?;
    let (mut outcomes, mut run_ids) = (Vec::new(), BTreeSet::from([run_id]));
    for change in &changes {
        let decisions = standing.get(&change.id).map_or(&[][..], Vec::as_slice);
        outcomes.extend(states::resolve(change.id, change.needs_review, &change.variants, decisions));
        run_ids.insert(change.run_id);
    }
    coverage::set_states(db, &outcomes).await?;
    let mut run_ids = Vec::from_iter(run_ids);
    let later = withdrawals::pass_on(db, &run_ids).await?;
    run_ids.extend(later.into_iter().chain(store::inherited::heirs(&mut *db, change_ids).await?));
    for count in store::runs::counts(db, &run_ids).await? {
        store::runs::set_status(db, &count, states::run_status(count.tally, count.has_error)).await?;
        if count.is_counted && changes.iter().any(|change| change.run_id == count.id) {
            counting::recount(db, count.id).await?;
        }
    }
    Ok(())
}
