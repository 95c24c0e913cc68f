//! The memory operand `NonPrivatePointer` of Vulkan's memory model.

use super::Interface;
use crate::module::{Instruction, Module};
use crate::pairing::{Pairing, SIDES, Side};
use spirv::{Decoration, ExecutionModel, MemoryAccess, Op};
use std::collections::BTreeSet;

/// Barriers order only the accesses that are marked `NonPrivatePointer`, so none that is edited may lose the mark.
pub(super) fn lost_mark(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let classes = |side: Side, is_marked: bool, counts: fn(&Instruction) -> bool| -> BTreeSet<u32> {
        let module = pairing.module(side);
        let class = |access: &Instruction| {
            let has_mark = memory_operand(access)?.contains(MemoryAccess::NON_PRIVATE_POINTER);
            let pointer_type = module.definition(module.type_of(*access.operands.first()?).ok()?).ok()?;
            pointer_type.operand(0).ok().filter(|_| has_mark == is_marked)
        };
        let edited = module.instructions.iter().filter(|it| pairing.is_edited(side, it.position));
        edited.filter(|it| counts(it)).filter_map(class).collect()
    };
    let is_lost_among = |counts| !classes(Side::Old, true, counts).is_disjoint(&classes(Side::New, false, counts));
    let reads_need_mark = |side: Side| may_order_reads(pairing.module(side), &interfaces[side as usize]);
    // A write always needs its mark, which orders it after one that an earlier dispatch has made available.
    let is_lost =
        is_lost_among(|access| !is_read(access)) || is_lost_among(|_| true) && SIDES.into_iter().any(reads_need_mark);
    is_lost.then(|| "a change of NonPrivatePointer".to_owned())
}

fn is_read(instruction: &Instruction) -> bool {
    matches!(instruction.op, Some(Op::Load | Op::CooperativeMatrixLoadKHR))
}

fn memory_operand(access: &Instruction) -> Option<MemoryAccess> {
    let index = match access.op? {
        Op::Load => 1,
        Op::Store | Op::CopyMemory => 2,
        Op::CooperativeMatrixLoadKHR => 3,
        Op::CooperativeMatrixStoreKHR => 4,
        _ => return None,
    };
    Some(MemoryAccess::from_bits_retain(access.operands.get(index).copied().unwrap_or(0)))
}

/// A read's mark matters only where invocations synchronise, after a visibility operation, and between two names for one
/// location. Other stages can synchronise without a barrier or an atomic, by an interlock or a call of another shader.
fn may_order_reads(module: &Module, interface: &Interface) -> bool {
    let may_synchronise = |instruction: &Instruction| {
        instruction.is_atomic() || instruction.op.is_none() || instruction.name().contains("Barrier")
    };
    let may_make_visible = |instruction: &Instruction| match memory_operand(instruction) {
        Some(operand) if is_read(instruction) => operand.contains(MemoryAccess::MAKE_POINTER_VISIBLE),
        _ => ["Load", "CopyMemory"].iter().any(|word| instruction.name().contains(word)),
    };
    interface.model != Some(ExecutionModel::GLCompute)
        || module.instructions.iter().any(|it| may_synchronise(it) || may_make_visible(it))
        || interface.objects.iter().any(|object| object.may_alias)
        || [Decoration::Aliased, Decoration::AliasedPointer].into_iter().any(|it| module.has_anywhere(it))
}
