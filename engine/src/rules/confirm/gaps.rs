//! Checks what a gap line says that a move passes, where it stays in one block.

use super::{Checker, Claim, changed};
use crate::grammar::op;
use crate::model::Side;
use crate::model::rule::{Aliasing, Gap, Passed};
use crate::module::{Id, Position};
use crate::program::Program;
use crate::render::Site;
use rspirv::spirv::Op;

/// How far back a kept instruction is looked for.
const MOST_STEPS: usize = 2_000;

fn uses_memory(opcode: u32) -> bool {
    matches!(opcode, op::LOAD | op::STORE | op::FUNCTION_CALL)
}

/// The variable that a pointer leads into, if it can be seen.
fn variable_of(program: &Program, pointer: Id) -> Option<Id> {
    let source = |&id: &Id| {
        let position = program.definition(id)?;
        let derives =
            op::is_access_chain(program.opcode(position)) || program.opcode(position) == Op::CopyObject as u32;
        program.id_operand(position, 1).filter(|_| derives)
    };
    let base = std::iter::successors(Some(pointer), source).take(MOST_STEPS).last()?;
    program.defining_opcode(base).is_some_and(op::is_variable).then_some(base)
}

impl Checker<'_> {
    /// Each store in the gap must be listed, and as one to the same variable if the edit is seen to use that.
    pub(super) fn describes_gap(&self, claim: &Claim, index: usize, gap: &Gap) -> bool {
        if !gap.is_crossed || gap.is_too_long || gap.leaves_block {
            return true;
        }
        let is_access = |site: &Site| uses_memory(self.pair[site.side].program.opcode(site.position));
        let stretch = |lines: &mut dyn Iterator<Item = (&crate::model::rule::RuleLine, Option<Site>)>| {
            lines
                .map_while(|line| line.1.map(|_| changed(line)))
                .flatten()
                .find(is_access)
                .and_then(|site| self.place_on_new_side(site))
        };
        let start = stretch(&mut claim.lines().take(index).rev());
        let Some((start, end)) = start.zip(stretch(&mut claim.lines().skip(index + 1))) else { return true };

        let variables_of = |site: Site| {
            let program = self.pair[site.side].program;
            let on_new_side = move |id| if site.side == Side::New { Some(id) } else { self.image(id) };
            program.uses(site.position).filter_map(move |id| variable_of(program, id)).filter_map(on_new_side)
        };
        let own =
            Vec::from_iter(claim.lines().filter_map(changed).filter(is_access).take(MOST_STEPS).flat_map(variables_of));
        let closest =
            gap.passes.iter().filter(|(passed, _)| *passed == Passed::Store).map(|(_, aliasing)| *aliasing).max();
        let program = self.pair.new.program;
        let is_kept_store =
            |&at: &Position| program.opcode(at) == op::STORE && self.stays_at.new[at as usize].is_some();
        (start + 1..=end).filter(is_kept_store).all(|store| {
            let is_own = program
                .id_operand(store, 0)
                .and_then(|id| variable_of(program, id))
                .is_some_and(|id| own.contains(&id));
            closest >= Some(if is_own { Aliasing::MayAlias } else { Aliasing::Distinct })
        })
    }

    /// The last access or label before an instruction that both sides have.
    fn place_on_new_side(&self, site: Site) -> Option<Position> {
        let program = self.pair[site.side].program;
        let is_ordered = |&at: &Position| uses_memory(program.opcode(at)) || program.opcode(at) == op::LABEL;
        let nearest = (0..site.position).rev().take(MOST_STEPS).filter(is_ordered);
        let mut stays = nearest.map(|at| (program.opcode(at), self.stays_at[site.side][at as usize].map(u32::from)));
        // A label that only one side has ends the search, since the order of blocks means nothing.
        stays.find(|(opcode, place)| place.is_some() || *opcode == op::LABEL)?.1
    }
}
