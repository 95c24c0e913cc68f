//! All that is known about a pair of modules by the time that its edits are made.

use super::effect_order::EffectOrder;
use super::links::Links;
use super::memory::{Footprint, Memory};
use super::values::Values;
use crate::grammar::op;
use crate::model::{Both, Side};
use crate::module::Id;
use crate::program::Program;
use crate::render::{Pair, Site};

/// An ID under the name that both sides know it by: its new side's, unless it has none.
pub(super) type SharedId = (Side, Id);

/// Adds an ID to a hash.
pub(super) fn mix_id(state: u64, (side, id): SharedId) -> u64 {
    crate::hash::mix(state, u64::from(id.0) << 1 | side as u64)
}

pub(super) struct Analysis<'a> {
    pub pair: &'a Pair<'a>,
    pub values: Both<Values>,
    pub order: EffectOrder,
    pub links: Links,
    memory: Memory<'a>,
}

impl<'a> Analysis<'a> {
    /// Only the instructions that the diff keeps have partners yet.
    pub fn unlinked(pair: &'a Pair<'a>) -> Analysis<'a> {
        let values = Both::from_fn(|side| Values::new(&pair[side]));
        Analysis {
            pair,
            values,
            order: EffectOrder::new(pair),
            links: Links::of_script(pair),
            memory: Memory::new(pair),
        }
    }

    pub fn program(&self, side: Side) -> &'a Program<'a> {
        self.pair[side].program
    }

    /// The instructions that the diff shows, and those that the rules show although it does not.
    pub fn changed_sites(&self) -> impl Iterator<Item = Site> {
        self.pair.changed_sites().chain(self.links.reopened.iter().copied())
    }

    pub fn footprint(&self, site: Site) -> Footprint {
        self.memory.footprint(&self.order, site)
    }

    pub fn opcode(&self, site: Site) -> u32 {
        self.program(site.side).opcode(site.position)
    }

    pub fn result(&self, site: Site) -> Option<Id> {
        self.program(site.side).result(site.position)
    }

    pub fn uses(&self, site: Site) -> impl Iterator<Item = Id> + use<'a> {
        self.program(site.side).uses(site.position)
    }

    pub fn definition(&self, side: Side, id: Id) -> Option<Site> {
        Some(Site { side, position: self.program(side).definition(id)? })
    }

    /// The type of a value.
    pub fn type_of(&self, side: Side, id: Id) -> Option<Id> {
        let program = self.program(side);
        program.id_operand(program.definition(id).filter(|&position| program.has_type(position))?, 0)
    }

    /// Equal for values whose types differ only in signs and decorations.
    pub fn type_essence(&self, side: Side, id: Id) -> Option<u64> {
        self.type_of(side, id).map(|of| self.values[side].essence(of))
    }

    pub fn is_debug(&self, site: Site) -> bool {
        self.pair[site.side].is_debug[site.position as usize]
    }

    pub fn is_in_function(&self, site: Site) -> bool {
        self.program(site.side).setting(site.position).function.is_some()
    }

    pub fn is_constant(&self, side: Side, id: Id) -> bool {
        self.program(side).defining_opcode(id).is_some_and(op::is_plain_constant)
    }

    pub fn is_type(&self, side: Side, id: Id) -> bool {
        self.program(side).defining_opcode(id).is_some_and(op::is_type)
    }

    pub fn is_label(&self, side: Side, id: Id) -> bool {
        self.program(side).defining_opcode(id) == Some(op::LABEL)
    }

    pub fn is_one_sided(&self, side: Side, id: Id) -> bool {
        self.links.ids.counterpart(side, id).is_none()
    }

    /// Where a value that only this side has is computed inside a function.
    pub fn one_sided_local(&self, side: Side, id: Id) -> Option<Site> {
        self.program(side).owner(id).filter(|_| self.is_one_sided(side, id))?;
        self.definition(side, id)
    }

    pub fn one_sided_callee(&self, call: Site) -> Option<SharedId> {
        let program = self.program(call.side);
        let callee = program.id_operand(call.position, 1).filter(|_| self.opcode(call) == op::FUNCTION_CALL)?;
        self.is_one_sided(call.side, callee).then_some((call.side, callee))
    }

    pub fn shared_id(&self, side: Side, id: Id) -> SharedId {
        match self.links.ids.counterpart(side, id) {
            Some(new) if side == Side::Old => (Side::New, new),
            _ => (side, id),
        }
    }

    pub fn partner(&self, site: Site) -> Option<Site> {
        Some(Site { side: site.side.other(), position: self.links.partners[site.side][site.position as usize]?.get() })
    }
}
