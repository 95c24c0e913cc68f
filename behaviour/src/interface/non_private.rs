//! The memory operand `NonPrivatePointer` of Vulkan's memory model.

use super::Interface;
use crate::module::{Instruction, Module};
use crate::pairing::{Pairing, SIDES, Side};
use spirv::{Decoration, ExecutionModel, MemoryAccess, Op};
use std::collections::BTreeSet;

/// Barriers order only the accesses that are marked `NonPrivatePointer`, so none that is edited may lose the mark.
pub(super) fn lost_mark(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let classes = |side: Side, is_marked: bool| -> BTreeSet<u32> {
        let module = pairing.module(side);
        let class = |access: &Instruction| {
            let mask = match access.op? {
                Op::Load => 1,
                Op::Store | Op::CopyMemory => 2,
                Op::CooperativeMatrixLoadKHR => 3,
                Op::CooperativeMatrixStoreKHR => 4,
                _ => return None,
            };
            let has_mark =
                access.operands.get(mask).is_some_and(|mask| mask & MemoryAccess::NON_PRIVATE_POINTER.bits() != 0);
            let pointer_type = module.definition(module.type_of(*access.operands.first()?).ok()?).ok()?;
            pointer_type.operand(0).ok().filter(|_| has_mark == is_marked)
        };
        module.instructions.iter().filter(|it| pairing.is_edited(side, it.position)).filter_map(class).collect()
    };
    let (marked, unmarked) = (classes(Side::Old, true), classes(Side::New, false));
    let is_idle = |side: Side| has_nothing_to_order(pairing.module(side), &interfaces[side as usize]);
    (!marked.is_disjoint(&unmarked) && !SIDES.into_iter().all(is_idle))
        .then(|| "a change of NonPrivatePointer".to_owned())
}

/// The mark matters only between invocations that synchronise, and between two names for one location. Other stages can
/// synchronise without a barrier or an atomic, by an interlock or a call of another shader.
fn has_nothing_to_order(module: &Module, interface: &Interface) -> bool {
    let may_synchronise = |instruction: &Instruction| {
        instruction.is_atomic() || instruction.op.is_none() || instruction.name().contains("Barrier")
    };
    interface.model == Some(ExecutionModel::GLCompute)
        && !module.instructions.iter().any(may_synchronise)
        && !interface.objects.iter().any(|object| object.may_alias)
        && ![Decoration::Aliased, Decoration::AliasedPointer].into_iter().any(|it| module.has_anywhere(it))
}
