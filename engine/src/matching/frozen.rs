//! What the walks of a module's functions have settled before any vote.

use super::Matcher;
use super::indexed::Role;
use super::walk::Walk;
use crate::script::{IdMap, NewId, OldId};

pub(super) struct Frozen {
    /// For each pair of functions, its walk if it has one.
    pub walks: Vec<Option<Walk>>,
    /// The pairs that no vote may undo, with the results and labels of the runs.
    pub fixed: IdMap,
    /// The globals and variables that the runs use, and how often. Other code uses them too, so they are voted on.
    pub shared: Vec<(OldId, NewId, u32)>,
}

impl Frozen {
    /// Whether the runs are still equal under `map`.
    pub fn holds_under(&self, map: &IdMap) -> bool {
        self.shared.iter().all(|&(a, b, _)| map.to_new(a) == Some(b))
    }
}

impl Matcher<'_> {
    /// `walked` is the map that the walks have grown.
    pub(super) fn freeze(&self, walks: Vec<Option<Walk>>, walked: &IdMap, mut fixed: IdMap) -> Frozen {
        let mut uses = self.old.per_id(0u32);
        for (a, _) in walks.iter().flatten().flat_map(Walk::frozen) {
            self.old.uses(a).for_each(|id| uses[id] += 1);
            self.old.result(a).inspect(|&id| uses[id] += 1);
        }
        let mut shared = Vec::new();
        for (a, b) in walked.pairs().filter(|(a, _)| uses[a.0] > 0) {
            match self.old.facts[a.0].role {
                Role::Local | Role::Label => drop(fixed.pair(a, b)),
                _ => shared.push((a, b, uses[a.0])),
            }
        }
        Frozen { walks, fixed, shared }
    }
}
