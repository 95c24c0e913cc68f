//! Which instructions and IDs are the same on both sides, and which operands were replaced.

use crate::model::Both;
use crate::module::{Id, PerId, Position};
use crate::render::{Pair, Site};
use crate::script::{IdMap, NewId, OldId, Row};
use nonmax::NonMaxU32;

pub(super) struct Links {
    /// For each instruction, the one that is the same on the other side.
    pub partners: Both<Vec<Option<NonMaxU32>>>,
    /// Which IDs stand for the same thing. Inside functions it can differ from the matcher's map.
    pub ids: IdMap,
    pub substitutions: Vec<Substitution>,
    /// Instructions that the diff keeps only because the matcher gave their operands' IDs to values of other types.
    pub reopened: Vec<Site>,
    /// How often each old ID is used by code that has a partner.
    pub uses_by_partners: PerId<u32>,
}

/// Instructions that are otherwise the same use `new` where they used `old`.
pub(super) struct Substitution {
    pub old: Id,
    pub new: Id,
    /// Each user's position in the new module, and the operand's index.
    pub users: Vec<(Position, usize)>,
}

impl Links {
    pub fn of_script(pair: &Pair) -> Links {
        let partners = Both::from_fn(|side| vec![None; pair[side].program.instructions.len()]);
        let mut links = Links {
            partners,
            ids: pair.script.map.clone(),
            substitutions: Vec::new(),
            reopened: Vec::new(),
            uses_by_partners: pair.old.program.per_id(0),
        };
        for row in &pair.script.rows {
            if let Row::Kept(old, new) = *row {
                links.set_partners(old, new);
            }
        }
        links
    }

    pub fn set_partners(&mut self, old: Position, new: Position) {
        (self.partners.old[old as usize], self.partners.new[new as usize]) = (NonMaxU32::new(new), NonMaxU32::new(old));
    }

    pub fn are_same(&self, old: Id, new: Id) -> bool {
        self.ids.to_new(OldId(old)) == Some(NewId(new))
    }
}
