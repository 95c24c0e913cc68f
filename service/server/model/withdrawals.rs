//! What follows when a change that a baseline has taken in is no longer accepted.
//!
//! Every later run on the branch was compared with a baseline that held the change, and so shows nothing of it. Each
//! inherits it instead: it cannot pass, and the baseline that it leaves has the file as it was before.

use super::changes::Sides;
use crate::wire::{Manifest, Meaning};
use std::collections::HashMap;

/// A change that is not accepted.
#[derive(Clone, Debug)]
pub struct Withdrawn {
    pub change: Sides,
    pub meaning: Option<Meaning>,
    /// Where the file is now, if the change is an earlier run's. It may have been renamed since.
    pub inherited_at: Option<String>,
}

/// A change that is accepted in the run at hand.
pub struct Accepted {
    pub path: String,
    pub old_path: Option<String>,
    pub meaning: Option<Meaning>,
}

impl Withdrawn {
    pub fn path(&self) -> &String {
        self.inherited_at.as_ref().unwrap_or(&self.change.path)
    }

    fn old_path(&self) -> &String {
        self.change.old_path.as_ref().unwrap_or(&self.change.path)
    }

    pub fn is_in(&self, baseline: &Manifest) -> bool {
        let is_as_before = baseline.get(self.old_path()) == self.change.old_hash.as_ref();
        // Later changes may have built on an inherited one.
        !is_as_before && (self.inherited_at.is_some() || baseline.get(self.path()) == self.change.new_hash.as_ref())
    }

    fn is_reverted_by(&self, later: &Accepted) -> bool {
        let meanings = self.meaning.as_ref().zip(later.meaning.as_ref());
        later.path == *self.old_path() && meanings.is_some_and(|(own, later)| own.sides().0 == later.sides().1)
    }
}

/// Those of the changes in a run's baseline that the run does not revert, each at the path where the run leaves it.
pub fn outlasting(in_baseline: Vec<Withdrawn>, accepted: &[Accepted]) -> Vec<Withdrawn> {
    let starting_at: HashMap<&String, &Accepted> =
        accepted.iter().map(|later| (later.old_path.as_ref().unwrap_or(&later.path), later)).collect();
    let inherit = |withdrawn: Withdrawn| {
        let later = starting_at.get(withdrawn.path());
        let path = later.map_or(withdrawn.path(), |later| &later.path).clone();
        let is_reverted = later.is_some_and(|later| withdrawn.is_reverted_by(later));
        (!is_reverted).then_some(Withdrawn { inherited_at: Some(path), ..withdrawn })
    };
    in_baseline.into_iter().filter_map(inherit).collect()
}

/// Puts each file back as it was before the first of its withdrawn changes.
pub fn take_out(mut baseline: Manifest, mut inherited: Vec<Withdrawn>) -> Manifest {
    inherited.sort_by_key(|withdrawn| std::cmp::Reverse(withdrawn.change.id));
    for withdrawn in inherited {
        baseline.remove(withdrawn.path());
        baseline.remove(withdrawn.old_path());
        baseline.extend(withdrawn.change.old_hash.clone().map(|hash| (withdrawn.old_path().clone(), hash)));
    }
    baseline
}
