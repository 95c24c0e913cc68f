//! Compares the operands of instructions that are partners.

use super::analysis::Analysis;
use super::links::Substitution;
use crate::grammar::op;
use crate::model::Side;
use crate::module::{Id, Position};
use crate::render::Site;
use rustc_hash::FxHashMap;

/// The IDs that two instructions have in one operand.
#[derive(Clone, Copy)]
pub(super) struct OperandPair {
    pub old: Id,
    pub new: Id,
    pub index: usize,
}

/// Every ID that partners do not agree in.
pub(super) fn substitutions(analysis: &Analysis) -> Vec<Substitution> {
    let (mut found, mut known) = (Vec::<Substitution>::new(), FxHashMap::default());
    for (old, new) in partners_that_use_values(analysis) {
        for operand in operand_pairs(analysis, old, new).filter(|pair| !analysis.links.are_same(pair.old, pair.new)) {
            let index = *known.entry((operand.old, operand.new)).or_insert(found.len());
            if index == found.len() {
                found.push(Substitution { old: operand.old, new: operand.new, users: Vec::new() });
            }
            found[index].users.push((new, operand.index));
        }
    }
    found
}

/// Annotations only describe their IDs, and an entry point only lists them.
pub(super) fn partners_that_use_values<'a>(analysis: &'a Analysis) -> impl Iterator<Item = (Position, Position)> + 'a {
    let partners = (0..).zip(&analysis.links.partners.new).filter_map(|(new, old)| Some(((*old)?.get(), new)));
    partners.filter(|&(_, new)| !describes_only(analysis.program(Side::New).opcode(new)))
}

pub(super) fn describes_only(opcode: u32) -> bool {
    op::is_annotation(opcode) || opcode == op::ENTRY_POINT
}

/// The ID operands of two instructions of one shape. A phi's pairs are lined up by the blocks that they come from.
pub(super) fn operand_pairs<'a>(
    analysis: &'a Analysis,
    old: Position,
    new: Position,
) -> impl Iterator<Item = OperandPair> + 'a {
    let (before, after) = (analysis.program(Side::Old).operands(old), analysis.program(Side::New).operands(new));
    let phi_order = phi_order(analysis, old, new);
    after.iter().enumerate().filter_map(move |(index, operand)| {
        let old_index = phi_order.as_ref().map_or(index, |order| order[index]);
        Some(OperandPair { old: before.get(old_index)?.id()?, new: operand.id()?, index })
    })
}

/// For each operand of a new phi, the index of its like in the old one.
fn phi_order(analysis: &Analysis, old: Position, new: Position) -> Option<Vec<usize>> {
    let (before, after) = (analysis.program(Side::Old), analysis.program(Side::New));
    before.unordered_operands(old).and(after.unordered_operands(new)).filter(|_| after.opcode(new) == op::PHI)?;
    let labels = |program: &crate::program::Program, phi| -> Vec<(Id, usize)> {
        program.uses(phi).zip(0..).skip(2).step_by(2).collect()
    };
    let (old_labels, new_labels) = (labels(before, old), labels(after, new));
    let order_by = |counterpart: &dyn Fn(Id) -> Option<Id>| {
        let mut free: FxHashMap<Option<Id>, usize> = old_labels.iter().map(|&(id, at)| (counterpart(id), at)).collect();
        let mut order = vec![0];
        for &(label, _) in &new_labels {
            let index = free.remove(&Some(label))?;
            order.extend([index - 1, index]);
        }
        Some(order)
    };
    let by_id = |label: Id| analysis.links.ids.counterpart(Side::Old, label);
    order_by(&by_id).or_else(|| order_by(&|label| block_with_same_end(analysis, label).or(by_id(label))))
}

/// The new block that ends with the branch that ended this old one.
pub(super) fn block_with_same_end(analysis: &Analysis, label: Id) -> Option<Id> {
    let old = analysis.program(Side::Old);
    let function = &old.functions[old.owner(label)? as usize];
    let end = function.blocks[function.block_starting_at(old.definition(label)?)?].end - 1;
    let partner =
        analysis.partner(Site { side: Side::Old, position: end }).filter(|_| op::is_branch(old.opcode(end)))?;
    analysis.program(Side::New).result(analysis.order[partner].label)
}
