//! Tells one landing of a change on a protected branch from the next.
//!
//! A landing may show in several runs: while it waits for its decision, or when a later commit's run overtakes its own.
//! It ends where a commit of the branch no longer has the new file, or where a forced push discards it.

use super::{Arrival, Destination, Line, Precedent, Sighting};
use crate::server::model::order::Place;
use crate::wire::Manifest;
use std::ops::RangeInclusive;

/// The runs that are near the destination on its protected branch.
#[derive(Debug)]
pub struct Surroundings {
    pub runs: Vec<Neighbour>,
    /// No run is missing between the ends of this.
    pub known: RangeInclusive<Place>,
}

#[derive(Debug)]
pub struct Neighbour {
    pub place: Place,
    pub partial: bool,
    /// At least those at the paths in question.
    pub outputs: Manifest,
}

/// The runs on the branch that the decision applies to already.
fn takers(precedent: &Precedent) -> impl Iterator<Item = &Sighting> {
    precedent.sightings.iter().filter(|seen| seen.pull_request.is_none())
}

/// The places of the last such run up to the destination, and of the first from it on.
pub fn nearest_takers(destination: &Destination, precedent: &Precedent) -> impl Iterator<Item = Place> {
    let places = || takers(precedent).filter(|seen| !seen.is_discarded).map(|seen| seen.place);
    let (before, after) =
        (places().filter(|&place| place <= destination.place), places().filter(|&place| place >= destination.place));
    before.max().into_iter().chain(after.min())
}

/// Whether an approval has served another landing than the destination's.
pub fn is_spent(destination: &Destination, arrival: &Arrival, approval: &Precedent, around: &Surroundings) -> bool {
    !approval.is_applied && takers(approval).next().is_some() && !is_same(destination, arrival, approval, around)
}

/// Whether the destination shows the landing that a decision applies to already.
pub fn is_same(destination: &Destination, arrival: &Arrival, precedent: &Precedent, around: &Surroundings) -> bool {
    if destination.is_discarded {
        return takers(precedent).any(|seen| seen.commit.is_some() && seen.commit == destination.commit);
    }
    let has_new_file = |run: &Neighbour| {
        let output = run.outputs.get(&arrival.path);
        output == arrival.new_hash.as_ref() || precedent.sightings.iter().any(|seen| seen.new_hash.as_ref() == output)
    };
    let is_connected = |place: Place| {
        let (first, last) = (place.min(destination.place), place.max(destination.place));
        let looks_at_it = |run: &&Neighbour| !run.partial || run.outputs.contains_key(&arrival.path);
        let mut between = around.runs.iter().filter(|run| first < run.place && run.place < last).filter(looks_at_it);
        match () {
            () if first == last => true,
            () if !around.known.contains(&place) => false,
            () if destination.follows_a_run => between.all(has_new_file),
            // The change may have gone and come back unseen. Only the branch's own approval outlasts that doubt, and only
            // while each run shows the change.
            () => matches!(precedent.line, Line::Branch(_)) && between.next().is_none(),
        }
    };
    nearest_takers(destination, precedent).any(is_connected)
}
