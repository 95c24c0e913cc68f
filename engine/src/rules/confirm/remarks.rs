//! Checks the values that a variant gives its holes, and what a rule says of a substitution.

use super::{Checker, Claim};
use crate::grammar::op;
use crate::model::Side;
use crate::model::rule::{Extent, HoleKind, RuleLine, Substitution, Term};
use crate::module::Operand;
use crate::render::Site;
use crate::rules::values::enumerant_name;
use rustc_hash::FxHashMap;

impl Checker<'_> {
    pub(super) fn has_extent(&self, claim: &Claim, substitution: &Substitution) -> bool {
        let ends = claim.id(&substitution.old.0, Side::Old).zip(claim.id(&substitution.new.0, Side::New));
        let Some((old, new)) = ends else { return false };
        let opcodes = [self.pair.old.program.defining_opcode(old), self.pair.new.program.defining_opcode(new)];
        let are_both = |is_one: fn(u32) -> bool| opcodes.iter().all(|opcode| opcode.is_some_and(is_one));
        match substitution.extent {
            // A constant is the same value wherever else it stands.
            Extent::AllUses => !self.still_used.contains(&old) || opcodes[0].is_some_and(op::is_plain_constant),
            Extent::SomeUses => true,
            Extent::Block => are_both(|opcode| opcode == op::LABEL),
            Extent::Type(_) => are_both(op::is_type),
            Extent::DuplicateConstant => self.values.old.describe(old) == self.values.new.describe(new),
            Extent::SameNumber => self.values.old.essence(old) == self.values.new.essence(new),
        }
    }

    /// Whether each hole for a type, a constant or literals has the value that stands there in the new module, or else in the old.
    pub(super) fn has_true_values(&self, claim: &Claim) -> bool {
        let values: FxHashMap<&str, &str> =
            claim.holes.iter().map(|hole| (hole.name.as_str(), hole.value.as_str())).collect();
        claim.lines().all(|line| {
            let (RuleLine::Instruction(instruction), Some(site)) = line else { return true };
            let mut index = usize::from(instruction.opcode == op::UNKNOWN);
            instruction.operands.iter().all(|term| {
                let start = index;
                let Term::Hole(name) = term else {
                    index += 1;
                    return true;
                };
                let Some(binding) = claim.bindings.get(&name.0) else { return false };
                index += binding[site.side].len();
                let is_described_here = site.side == Side::New || binding.new.is_empty();
                match values.get(name.0.as_str()) {
                    Some(value) => !is_described_here || self.is_spelled(value, site, start, &binding[site.side]),
                    None => !matches!(name.1, HoleKind::Type | HoleKind::Constant | HoleKind::Literal),
                }
            })
        })
    }

    /// `operands` stand at `start` in the instruction.
    fn is_spelled(&self, value: &str, site: Site, start: usize, operands: &[Operand]) -> bool {
        let (shown, values) = (&self.pair[site.side], &self.values[site.side]);
        let Some(ids) =
            operands.iter().map(|operand| operand.id()).collect::<Option<Vec<_>>>().filter(|ids| !ids.is_empty())
        else {
            return value == shown.printer.operands(site.position, start..start + operands.len());
        };
        let member = |&id| match shown.program.defining_opcode(id) {
            Some(opcode) if op::is_type(opcode) || op::is_plain_constant(opcode) || opcode == op::STRING => {
                values.describe(id)
            }
            _ => "_",
        };
        value == Vec::from_iter(ids.iter().map(member)).join(", ")
            || enumerant_name(shown.program, site.position, start).is_some_and(|name| name == value)
    }
}
