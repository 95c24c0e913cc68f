//! Which decisions of other runs apply to a change.
//!
//! A decision can carry over only where the path and the meaning of both files agree. It then does so within its own
//! pull request or branch, to a pull request that is stacked on its own, through a merge queue, and to one landing on the
//! protected branch that it is meant for. `landings.rs` says what one landing is, and `offers.rs` whose decisions count
//! where several pull requests have the same change.

pub mod landings;
mod offers;
#[cfg(test)]
mod tests;

use super::order::Place;
use crate::wire::{ChangeId, ContentHash, DecisionId, DecisionKind, ItemId, RunId, State};
use landings::Surroundings;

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
    /// On a protected branch its own, and in a queue one after all others.
    pub place: Place,
    pub is_discarded: bool,
    pub commit: Option<String>,
    pub engine_version: String,
    /// Whether it is on the baseline branch or a release branch.
    pub on_baseline_branch: bool,
    pub merge_queue: bool,
    /// Whether its baseline is that of a run, so that nothing can have happened on the branch unseen.
    pub follows_a_run: bool,
    /// The other pull requests whose commits it is known to hold.
    pub contained: Vec<i64>,
}

impl Destination {
    /// Whether it may hold the changes of pull requests without their commits, as after a squash.
    pub fn takes_from_any_pull_request(&self) -> bool {
        self.on_baseline_branch || self.merge_queue
    }
}

/// A change of the destination, and what was decided on the same path and meaning anywhere in its suite.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub state: State,
    pub path: String,
    pub old_path: Option<String>,
    pub new_hash: Option<ContentHash>,
    pub precedents: Vec<Precedent>,
}

/// What one decision covered in one file.
#[derive(Clone, Debug)]
pub struct Precedent {
    pub item: ItemId,
    pub decision: DecisionId,
    pub kind: DecisionKind,
    pub is_undone: bool,
    /// Whether it applies to the change already.
    pub is_applied: bool,
    pub made_in: RunId,
    pub line: Line,
    pub old_path: Option<String>,
    /// Whether it covered the whole change. Single edits are known only to the engine version that found them.
    pub whole: bool,
    pub engine_version: String,
    /// Other changes that it applies to, in runs on or for the destination's protected branch.
    pub sightings: Vec<Sighting>,
}

impl Precedent {
    fn stands(&self, kind: DecisionKind) -> bool {
        self.kind == kind && !self.is_undone
    }
}

#[derive(Clone, Debug)]
pub struct Sighting {
    pub change: ChangeId,
    pub state: State,
    pub new_hash: Option<ContentHash>,
    pub run: RunId,
    pub commit: Option<String>,
    pub place: Place,
    pub is_discarded: bool,
    /// The pull request that the run speaks for, or `None` on the protected branch. It speaks for one if it is its
    /// latest outside a merge queue, or if it is a later one in a queue and the decision is that pull request's own.
    pub pull_request: Option<i64>,
}

#[derive(Debug, Default)]
pub struct Carried {
    pub added: Vec<ItemId>,
    /// They were another pull request's than the one that the change has since proved to come from.
    pub removed: Vec<ItemId>,
}

pub fn carried(destination: &Destination, arrival: &Arrival, around: &Surroundings) -> Carried {
    let is_own = |each: &&Precedent| each.made_in == destination.id || each.line.continues(&destination.line);
    let precedents: Vec<&Precedent> =
        arrival.precedents.iter().filter(|each| each.old_path == arrival.old_path).collect();
    let mut offered = along_the_line(destination, arrival, around, precedents.iter().copied().filter(is_own).collect());
    let mut removed = Vec::new();
    if let Some(theirs) = offers::best(destination, arrival, around, &precedents) {
        let is_displaced =
            |each: &&Precedent| each.is_applied && !is_own(each) && theirs.iter().all(|other| other.item != each.item);
        removed.extend(precedents.iter().copied().filter(is_displaced).map(|each| each.item));
        // Whoever approved elsewhere has not seen a rejection that was made here, and so has not overruled it.
        let own_rejection =
            offered.iter().filter(|each| each.stands(DecisionKind::Reject)).map(|each| each.decision).min();
        let ends_it =
            |each: &Precedent| each.kind == DecisionKind::Approve && own_rejection.is_some_and(|id| id < each.decision);
        offered.extend(theirs.into_iter().filter(|each| !is_own(each) && !ends_it(each)));
    }

    let is_portable = |each: &Precedent| each.whole || each.engine_version == destination.engine_version;
    // A rejection that another engine cannot place must not let through the approval that it overruled.
    let lost_rejection = offered
        .iter()
        .filter(|each| each.stands(DecisionKind::Reject) && !is_portable(each))
        .map(|each| each.decision)
        .max();
    offered.retain(|each| {
        !each.is_applied
            && is_portable(each)
            && (each.kind == DecisionKind::Reject || Some(each.decision) > lost_rejection)
    });
    Carried { added: offered.into_iter().map(|each| each.item).collect(), removed }
}

/// All decisions of a pull request apply to all its runs. On a protected branch an approval applies to its own landing,
/// and a rejection to later ones too, unless it was overruled in its own.
fn along_the_line<'a>(
    destination: &Destination,
    arrival: &Arrival,
    around: &Surroundings,
    mut own: Vec<&'a Precedent>,
) -> Vec<&'a Precedent> {
    if destination.on_baseline_branch {
        let is_of_this_landing =
            |each: &Precedent| each.is_applied || landings::is_same(destination, arrival, each, around);
        let is_of_a_later_commit = |each: &Precedent| {
            each.sightings
                .iter()
                .any(|seen| seen.run == each.made_in && !seen.is_discarded && seen.place > destination.place)
        };
        own.retain(|each| is_of_this_landing(each) || !is_of_a_later_commit(each));
        let has_lapsed = |each: &&&Precedent| each.stands(DecisionKind::Approve) && !is_of_this_landing(each);
        let last_lapsed = own.iter().filter(has_lapsed).map(|each| each.decision).max();
        own.retain(|each| each.is_applied || Some(each.decision) > last_lapsed);
    }
    own
}
