//! Which earlier decisions apply to a change of a later run.
//!
//! A decision can carry over only where the path and the meaning of both files agree. It then does so along its own
//! pull request or branch, through a merge queue, and once from a pull request to the protected branch that it is meant for.
//! An approval lapses in [`has_lapsed`], and is used up in [`is_spent`].

#[cfg(test)]
mod tests;

use crate::wire::{ChangeId, DecisionId, DecisionKind, ItemId, RunId, State};
use std::collections::BTreeMap;

/// The runs that follow each other: those of one pull request, or else of one branch.
#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    PullRequest(i64),
    Branch(String),
    /// A run with neither follows no other.
    Unnamed,
}

impl Line {
    pub fn new(pull_request: Option<i64>, branch: Option<&str>) -> Line {
        match (pull_request, branch) {
            (Some(number), _) => Line::PullRequest(number),
            (None, Some(branch)) => Line::Branch(branch.to_owned()),
            (None, None) => Line::Unnamed,
        }
    }

    pub fn continues(&self, other: &Line) -> bool {
        self == other && *self != Line::Unnamed
    }
}

/// The run that decisions may carry over to.
#[derive(Clone, Debug)]
pub struct Destination {
    pub id: RunId,
    pub line: Line,
    pub commit: Option<String>,
    pub engine_version: String,
    /// Whether it is on the baseline branch or a release branch.
    pub on_baseline_branch: bool,
    pub merge_queue: bool,
    /// Whether its baseline is the service's own.
    pub stored_baseline: bool,
    /// On the baseline branch, the last run before it that compared all files.
    pub previous_on_branch: Option<RunId>,
}

impl Destination {
    /// Whether it may hold the changes of other pull requests.
    pub fn takes_from_pull_requests(&self) -> bool {
        self.on_baseline_branch || self.merge_queue
    }
}

/// A change of the destination, and what was decided on the same path and meaning anywhere in its suite.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub state: State,
    pub old_path: Option<String>,
    /// On the baseline branch, the last run in which another change to the path was accepted.
    pub last_other_landing: Option<RunId>,
    pub precedents: Vec<Precedent>,
}

/// What one decision covered in one file.
#[derive(Clone, Debug)]
pub struct Precedent {
    pub item: ItemId,
    pub decision: DecisionId,
    pub kind: DecisionKind,
    pub is_undone: bool,
    pub made_in: RunId,
    pub line: Line,
    pub old_path: Option<String>,
    /// Whether it covered the whole change. Single edits are known only to the engine version that found them.
    pub whole: bool,
    pub engine_version: String,
    /// Changes that it applies to already, in runs on or for the destination's protected branch.
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub change: ChangeId,
    pub state: State,
    pub run: RunId,
    pub commit: Option<String>,
    pub on_baseline_branch: bool,
    /// Whether the run speaks for its pull request: it is the latest outside a merge queue, or it is a later one in a
    /// queue and the decision is that pull request's own.
    pub is_latest: bool,
}

/// Whether a decision that was made in another run can bear on the destination at all.
pub fn may_reach(made_in: RunId, line: &Line, destination: &Destination) -> bool {
    let is_from_pull_request = matches!(line, Line::PullRequest(_)) && destination.takes_from_pull_requests();
    // The runs of a queue's pull requests may arrive after the queue's own.
    let is_in_time = made_in < destination.id || destination.merge_queue;
    is_in_time && (line.continues(&destination.line) || is_from_pull_request)
}

/// The items that apply to a change.
pub fn carried(destination: &Destination, arrival: &Arrival) -> Vec<ItemId> {
    let precedents: Vec<&Precedent> =
        arrival.precedents.iter().filter(|each| each.old_path == arrival.old_path).collect();
    let mut offered = along_the_line(destination, arrival, &precedents);
    offered.extend(from_pull_requests(destination, arrival, &precedents));

    let is_portable = |each: &Precedent| each.whole || each.engine_version == destination.engine_version;
    // A rejection that another engine cannot place must not let through the approval that it overruled.
    let lost_rejection = offered
        .iter()
        .filter(|each| stands(each, DecisionKind::Reject) && !is_portable(each))
        .map(|each| each.decision)
        .max();
    offered.retain(|each| {
        is_portable(each) && (each.kind == DecisionKind::Reject || Some(each.decision) > lost_rejection)
    });
    offered.into_iter().map(|each| each.item).collect()
}

fn stands(precedent: &Precedent, kind: DecisionKind) -> bool {
    precedent.kind == kind && !precedent.is_undone
}

/// The decisions of earlier runs of the same pull request or branch, from the last lapsed approval on.
fn along_the_line<'a>(
    destination: &Destination,
    arrival: &Arrival,
    precedents: &[&'a Precedent],
) -> Vec<&'a Precedent> {
    let is_earlier = |each: &&Precedent| each.made_in < destination.id && each.line.continues(&destination.line);
    let mut earlier: Vec<&Precedent> = precedents.iter().copied().filter(is_earlier).collect();
    let is_lapsed_approval =
        |each: &&&Precedent| stands(each, DecisionKind::Approve) && has_lapsed(destination, arrival, each);
    let last_lapsed = earlier.iter().filter(is_lapsed_approval).map(|each| each.decision).max();
    earlier.retain(|each| Some(each.decision) > last_lapsed);
    earlier
}

/// Whether a change that was approved on the baseline branch has since gone, so that this is its second landing.
fn has_lapsed(destination: &Destination, arrival: &Arrival, approval: &Precedent) -> bool {
    match destination.previous_on_branch {
        _ if !destination.on_baseline_branch => false,
        // A stored baseline takes the change in, and only another change to the path can take it out again.
        _ if destination.stored_baseline => arrival.last_other_landing > Some(approval.made_in),
        // Against files from git, the change shows in every run for as long as it is there.
        Some(previous) => {
            let is_vouching = |seen: &Sighting| seen.run == previous || is_same_commit(destination, seen);
            previous > approval.made_in && !approval.sightings.iter().any(is_vouching)
        }
        None => false,
    }
}

fn is_same_commit(destination: &Destination, seen: &Sighting) -> bool {
    seen.commit.is_some() && seen.commit == destination.commit
}

/// The decisions on the same change in the latest run of one pull request.
///
/// On a protected branch, a standing rejection in any of them wins. In a queue the newest decision does, so that an
/// abandoned pull request cannot hold up its successor.
fn from_pull_requests<'a>(
    destination: &Destination,
    arrival: &Arrival,
    precedents: &[&'a Precedent],
) -> Vec<&'a Precedent> {
    let is_open = destination.merge_queue || matches!(arrival.state, State::Pending | State::NoReview);
    if !destination.takes_from_pull_requests() || !is_open {
        return Vec::new();
    }
    let mut sources: BTreeMap<ChangeId, (State, Vec<&Precedent>)> = BTreeMap::new();
    for &precedent in precedents {
        for seen in precedent.sightings.iter().filter(|seen| seen.is_latest) {
            sources.entry(seen.change).or_insert((seen.state, Vec::new())).1.push(precedent);
        }
    }
    let is_on_offer = |(state, decisions): &(State, Vec<&Precedent>)| {
        *state == State::Rejected || !decisions.iter().any(|each| is_spent(destination, arrival, each))
    };
    let offers = sources.into_values().filter(is_on_offer);
    let newest =
        |decisions: &[&Precedent]| decisions.iter().filter(|each| !each.is_undone).map(|each| each.decision).max();
    let chosen = match destination.merge_queue {
        true => offers.max_by_key(|(state, decisions)| (*state != State::Pending, newest(decisions))),
        // Of equals, `max_by_key` takes the last, which is the newest.
        false => offers.max_by_key(|(state, _)| (*state == State::Rejected, *state == State::Approved)),
    };
    chosen.map(|(_, decisions)| decisions).unwrap_or_default()
}

/// A pull request's approval is taken once, so that a change which lands a second time is reviewed again.
///
/// Another run of the same commit may take it too. So may a run whose baseline has not got the change yet, as when
/// runs finish out of order or the head of a queue has just merged, unless the baseline has since moved on at that path.
fn is_spent(destination: &Destination, arrival: &Arrival, precedent: &Precedent) -> bool {
    let is_other_taker =
        |seen: &&Sighting| seen.on_baseline_branch && seen.run != destination.id && !is_same_commit(destination, seen);
    let mut takers = precedent.sightings.iter().filter(is_other_taker);
    let may_lag = destination.stored_baseline || destination.merge_queue;
    takers.any(|taker| !may_lag || arrival.last_other_landing > Some(taker.run))
}
