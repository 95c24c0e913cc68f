//! Applies decisions to the changes that they reach, and lets states and statuses follow. The caller holds the project's lock.

use crate::server::model::Result;
use crate::server::model::carrying::{self, Destination, Line};
use crate::server::model::states::{self, Standing};
use crate::server::store::{self, coverage};
use crate::wire::{ChangeId, DecisionId, Run, RunId};
use sqlx::PgConnection;
use std::collections::{BTreeSet, HashMap};

/// Gives a run that has just got its diffs the earlier decisions that carry over to it.
pub async fn into_new_run(db: &mut PgConnection, run: &Run) -> Result<()> {
    into_run(db, run.id).await?;
    if let Some(reviewed) = coverage::last_reviewed_run(db, run).await? {
        coverage::mark_new_since(db, run.id, reviewed).await?;
    }
    Ok(())
}

pub async fn into_run(db: &mut PgConnection, id: RunId) -> Result<()> {
    for destination in coverage::destinations(db, &[id]).await? {
        let covered = carry_to(db, &destination).await?;
        refresh(db, &covered, id).await?;
    }
    Ok(())
}

/// Applies a decision in the run that it was made in, and in the later ones that it carries over to.
pub async fn from_decision(db: &mut PgConnection, decision_id: DecisionId, run: &Run) -> Result<()> {
    let covered = coverage::covered_by(db, decision_id).await?;
    refresh(db, &covered, run.id).await?;
    let line = Line::new(run.pull_request, run.branch.as_deref());
    let later = coverage::later_runs_with_its_changes(db, decision_id).await?;
    // In order, since each run may take its decisions from the one before it.
    for destination in coverage::destinations(db, &later).await? {
        if carrying::may_reach(run.id, &line, &destination) {
            let covered = carry_to(db, &destination).await?;
            refresh(db, &covered, destination.id).await?;
        }
    }
    Ok(())
}

/// Returns the changes that another decision applies to now.
async fn carry_to(db: &mut PgConnection, destination: &Destination) -> Result<Vec<ChangeId>> {
    let arrivals = coverage::arrivals(db, destination).await?;
    let with_items =
        |(&change, arrival)| carrying::carried(destination, arrival).into_iter().map(move |item| (change, item));
    let pairs: Vec<_> = arrivals.iter().flat_map(with_items).collect();
    coverage::add(db, pairs).await
}

/// Works out the states of these changes again, and the status of their runs and of `run_id`.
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
    for (id, tally, has_error) in store::runs::tallies(db, &Vec::from_iter(run_ids)).await? {
        store::runs::set_status(db, id, tally, states::run_status(tally, has_error)).await?;
    }
    Ok(())
}
