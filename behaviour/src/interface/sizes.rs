//! How large a run takes the buffers to be.

use super::Interface;
use crate::module::{Instruction, Module};
use crate::pairing::{Pairing, SIDES};
use crate::terms::Symbol;
use spirv::{ExecutionMode, Op};
use std::collections::BTreeMap;

/// The number of elements in each runtime array, and in one that may hold cooperative matrices or a part for each
/// of several invocations.
pub const RUNTIME_LENGTH: u32 = 16;
const LONG_LENGTH: u32 = 1024;

/// Each is large enough for both sides, in steps of 16 bytes.
pub fn buffer_sizes(pairing: &Pairing, interfaces: &[Interface; 2]) -> BTreeMap<Symbol, u64> {
    let mut sizes = BTreeMap::new();
    for (side, interface) in SIDES.into_iter().zip(interfaces) {
        for variable in interface.variables.values().filter(|it| interface.objects[it.object].has_bytes) {
            let module = pairing.module(side);
            let length = if module.has_cooperative_matrices() || has_several_invocations(module) {
                LONG_LENGTH
            } else {
                RUNTIME_LENGTH
            };
            let end = variable.place.end(module, length).unwrap_or(0);
            let size = sizes.entry(interface.objects[variable.object].symbol).or_insert(0);
            *size = end.next_multiple_of(16).max(*size);
        }
    }
    sizes
}

fn has_several_invocations(module: &Module) -> bool {
    let is_local_size = |mode: &&Instruction| mode.operand(1) == Ok(ExecutionMode::LocalSize as u32);
    module
        .all(Op::ExecutionMode)
        .filter(is_local_size)
        .any(|mode| (2..5).any(|axis| mode.operand(axis).is_ok_and(|size| size > 1)))
}
