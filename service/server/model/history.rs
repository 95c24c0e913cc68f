//! A file's history on the baseline branch, in the order of the commits and not of their uploads.

use super::order::Place;
use crate::wire::{ChangeId, Decider, HistoryEntry, Meaning, RunId, State};
use std::collections::HashMap;

/// A run on the baseline branch.
pub struct Stop {
    pub run: RunId,
    pub place: Place,
    pub partial: bool,
}

/// The order of a branch's runs. Those of one commit share a place.
pub struct Order {
    places: HashMap<RunId, usize>,
    /// For each place, a run there that compared all files.
    complete: Vec<Option<RunId>>,
}

impl Order {
    /// `stops` are in the order of their places.
    pub fn new(stops: &[Stop]) -> Order {
        let mut order = Order { places: HashMap::new(), complete: Vec::new() };
        for (place, of_commit) in stops.chunk_by(|a, b| a.place == b.place).enumerate() {
            order.places.extend(of_commit.iter().map(|stop| (stop.run, place)));
            order.complete.push(of_commit.iter().rfind(|stop| !stop.partial).map(|stop| stop.run));
        }
        order
    }

    pub fn place(&self, run: RunId) -> usize {
        self.places.get(&run).copied().unwrap_or(0)
    }

    /// The first run that compared all files, strictly between two places.
    pub fn complete_run_between(&self, earlier: usize, later: usize) -> Option<RunId> {
        self.complete.iter().take(later).skip(earlier + 1).find_map(|run| *run)
    }
}

/// A decision on a change, with the variants that it covers unless it covers the whole.
pub struct Decided {
    pub decider: Decider,
    pub variants: Option<Vec<String>>,
}

/// A change to the file as one run showed it.
pub struct Appearance {
    pub entry: HistoryEntry,
    pub meaning: Meaning,
}

/// One landing of a change, and all the runs that showed it.
pub struct Landing {
    pub entry: HistoryEntry,
    pub changes: Vec<ChangeId>,
    pub place: usize,
    pub last_place: usize,
    meaning: Meaning,
}

/// Oldest first. A change that waits for its decision is in every run until then, and so may be one whose run overtook
/// another. It came with the first of them.
pub fn landings(mut appearances: Vec<Appearance>, order: &Order) -> Vec<Landing> {
    appearances.sort_by_key(|each| (order.place(each.entry.run_id), each.entry.change_id));
    let mut landings: Vec<Landing> = Vec::new();
    for Appearance { entry, meaning } in appearances {
        let place = order.place(entry.run_id);
        // An accepted change can only go by another change, and any other goes when a run no longer has it.
        let goes_on = |landing: &&mut Landing| {
            let is_still_there = landing.entry.state == State::Approved
                || order.complete_run_between(landing.last_place, place).is_none();
            (&landing.meaning, &landing.entry.path, &landing.entry.old_path) == (&meaning, &entry.path, &entry.old_path)
                && is_still_there
        };
        match landings.last_mut().filter(goes_on) {
            Some(landing) => {
                landing.changes.push(entry.change_id);
                landing.last_place = place;
                if landing.entry.state != State::Approved {
                    landing.entry = HistoryEntry {
                        commit: landing.entry.commit.take(),
                        created_at: landing.entry.created_at,
                        ..entry
                    };
                }
            }
            None => landings.push(Landing { changes: vec![entry.change_id], entry, place, last_place: place, meaning }),
        }
    }
    landings
}
