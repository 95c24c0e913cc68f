//! Chooses the pull request whose decisions a change takes, where several may have the same change.

use super::landings::{self, Surroundings};
use super::{Arrival, Destination, Line, Precedent};
use crate::wire::{ChangeId, DecisionKind, State};
use std::collections::BTreeMap;

/// The change as the latest run of one pull request has it.
struct Offer<'a> {
    state: State,
    pull_request: i64,
    decisions: Vec<&'a Precedent>,
}

/// How sure it is that the destination's change comes from a pull request. The surest is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// It has the same change, as an abandoned one may.
    SameChange,
    /// The protected branch has taken its decisions before.
    Taken,
    /// The destination holds its commits.
    Contained,
}

/// The decisions of the pull request with the best claim. Among equal claims a rejection wins.
pub fn best<'a>(
    destination: &Destination,
    arrival: &Arrival,
    around: &Surroundings,
    precedents: &[&'a Precedent],
) -> Option<Vec<&'a Precedent>> {
    let mut offers: BTreeMap<ChangeId, Offer> = BTreeMap::new();
    for &precedent in precedents {
        for seen in &precedent.sightings {
            let Some(pull_request) = seen.pull_request else { continue };
            let offer =
                offers.entry(seen.change).or_insert(Offer { state: seen.state, pull_request, decisions: Vec::new() });
            offer.decisions.push(precedent);
        }
    }
    let is_spent = |each: &&Precedent| {
        destination.takes_from_any_pull_request()
            && each.stands(DecisionKind::Approve)
            && landings::is_spent(destination, arrival, each, around)
    };
    let usable =
        offers.into_values().filter(|offer| offer.state == State::Rejected || !offer.decisions.iter().any(is_spent));
    let claimed = usable.filter_map(|offer| Some((claim(destination, arrival, &offer)?, offer)));
    let is_decided = |offer: &Offer| matches!(offer.state, State::Approved | State::Rejected);
    // Of equals, `max_by_key` takes the last, which is the newest.
    let best = claimed.max_by_key(|(claim, offer)| (is_decided(offer), *claim, offer.state == State::Rejected));
    best.map(|(_, offer)| offer.decisions)
}

fn claim(destination: &Destination, arrival: &Arrival, offer: &Offer) -> Option<Claim> {
    let is_own = destination.line == Line::PullRequest(offer.pull_request);
    let is_open = matches!(arrival.state, State::Pending | State::NoReview);
    // A pull request that came after a commit did not bring it, but its run may arrive after that of its queue.
    let came_first = offer.decisions.iter().any(|each| each.made_in < destination.id);
    match () {
        () if destination.contained.contains(&offer.pull_request) || is_own && destination.merge_queue => {
            Some(Claim::Contained)
        }
        () if destination.merge_queue => Some(Claim::SameChange),
        () if !destination.on_baseline_branch => None,
        () if offer.decisions.iter().any(|each| each.is_applied) => Some(Claim::Taken),
        () => (is_open && came_first).then_some(Claim::SameChange),
    }
}
