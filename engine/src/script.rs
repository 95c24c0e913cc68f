//! What the matcher claims about two modules, for the checker to confirm and the views to show.

use crate::model::Side;
use crate::module::{Id, Module, PerId, Position};
use nonmax::NonMaxU32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OldId(pub Id);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NewId(pub Id);

/// A one-to-one map between some of the IDs of two modules.
#[derive(Clone, PartialEq)]
pub(crate) struct IdMap {
    forward: PerId<Option<NonMaxU32>>,
    backward: PerId<Option<NonMaxU32>>,
}

impl IdMap {
    pub fn new(old: &Module, new: &Module) -> IdMap {
        IdMap { forward: old.per_id(None), backward: new.per_id(None) }
    }

    pub fn to_new(&self, old: OldId) -> Option<NewId> {
        self.forward[old.0].map(|id| NewId(Id(id.get())))
    }

    pub fn to_old(&self, new: NewId) -> Option<OldId> {
        self.backward[new.0].map(|id| OldId(Id(id.get())))
    }

    /// The other side's ID for one of this side's.
    pub fn counterpart(&self, side: Side, id: Id) -> Option<Id> {
        match side {
            Side::Old => self.forward[id].map(|id| Id(id.get())),
            Side::New => self.backward[id].map(|id| Id(id.get())),
        }
    }

    /// Matches two IDs, and parts each from the one that it was matched with.
    pub fn force(&mut self, old: OldId, new: NewId) {
        self.unpair(old);
        self.to_old(new).inspect(|&earlier| self.unpair(earlier));
        self.pair(old, new);
    }

    /// Matches two IDs unless either is taken, and says whether they are matched now.
    pub fn pair(&mut self, old: OldId, new: NewId) -> bool {
        if self.to_new(old).is_none() && self.to_old(new).is_none() {
            (self.forward[old.0], self.backward[new.0]) = (NonMaxU32::new(new.0.0), NonMaxU32::new(old.0.0));
        }
        self.to_new(old) == Some(new)
    }

    pub fn unpair(&mut self, old: OldId) {
        if let Some(new) = self.to_new(old) {
            (self.forward[old.0], self.backward[new.0]) = (None, None);
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (OldId, NewId)> {
        (0..).zip(&self.forward.0).filter_map(|(old, new)| Some((OldId(Id(old)), NewId(Id((*new)?.get())))))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Row {
    Kept(Position, Position),
    Removed(Position),
    Added(Position),
}

impl Row {
    pub fn old_position(self) -> Option<Position> {
        match self {
            Row::Kept(old, _) | Row::Removed(old) => Some(old),
            Row::Added(_) => None,
        }
    }

    pub fn new_position(self) -> Option<Position> {
        match self {
            Row::Kept(_, new) | Row::Added(new) => Some(new),
            Row::Removed(_) => None,
        }
    }

    pub fn is_kept(self) -> bool {
        matches!(self, Row::Kept(..))
    }
}

/// A line diff of two modules, after each has been reordered without a change of meaning.
pub(crate) struct Script {
    pub map: IdMap,
    pub rows: Vec<Row>,
}

impl Script {
    pub fn changed_rows(&self) -> impl Iterator<Item = Row> {
        self.rows.iter().copied().filter(|row| !row.is_kept())
    }

    /// How many instructions it removes and adds.
    pub fn size(&self) -> usize {
        self.changed_rows().count()
    }
}
