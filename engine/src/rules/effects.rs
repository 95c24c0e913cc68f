//! Which instructions must keep their order, and which of them get in each other's way.

use crate::grammar::op;
use crate::module::{Id, Position};
use crate::program::Program;
use rspirv::spirv::{Decoration, GlslStd450Op, MemoryAccess, Op};
use rustc_hash::FxHashSet;

/// How many access chains and copies are followed to find the variable behind a pointer.
const LONGEST_CHAIN: usize = 64;
/// How deep calls are followed to learn that a function writes nothing.
const CALL_DEPTH: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Effect {
    /// Only its operands say where in its block it may stand.
    #[default]
    None,
    Load,
    /// Any other instruction that reads memory and writes none.
    Read,
    Store,
    /// Whatever is not known to be harmless: calls, atomics, barriers, volatile loads, and instructions newer than the grammar.
    Other,
    /// A label, merge or terminator, or a part of a function's frame.
    Control,
}

impl Effect {
    pub fn is_ordered(self) -> bool {
        self != Effect::None
    }

    pub fn only_reads(self) -> bool {
        matches!(self, Effect::Load | Effect::Read)
    }
}

/// The effect of each instruction.
pub(super) fn of_program(program: &Program) -> Vec<Effect> {
    let mut effects: Vec<Effect> = (0..program.len()).map(|position| own_effect(program, position)).collect();
    mark_volatile_loads(program, &mut effects);
    let calls: Vec<Position> = (0..program.len()).filter(|&at| program.opcode(at) == op::FUNCTION_CALL).collect();
    for _ in 0..if calls.is_empty() { 0 } else { CALL_DEPTH } {
        let stays_inside = |position: Position| match effects[position as usize] {
            Effect::Store => accessed_variable(program, position)
                .is_some_and(|id| program.owner(id).is_some() && program.defining_opcode(id) == Some(op::VARIABLE)),
            Effect::Other => false,
            Effect::Control => !ends_invocation(program.opcode(position)),
            _ => true,
        };
        let writes_nothing: Vec<bool> = (program.functions.iter())
            .map(|function| !function.blocks.is_empty() && function.range.clone().all(stays_inside))
            .collect();
        for &call in &calls {
            let callee = program.id_operand(call, 1).and_then(|id| program.setting(program.definition(id)?).function);
            if callee.is_some_and(|callee| writes_nothing[callee as usize]) {
                effects[call as usize] = Effect::Read;
            }
        }
    }
    effects
}

/// A terminator such as `OpKill`, which a caller feels too.
pub(super) fn ends_invocation(opcode: u32) -> bool {
    let stays =
        op::is_branch(opcode) || matches!(Op::from_u32(opcode), Some(Op::Return | Op::ReturnValue | Op::Unreachable));
    op::is_terminator(opcode) && !stays
}

/// Such a load may not even pass another.
fn mark_volatile_loads(program: &Program, effects: &mut [Effect]) {
    let is_volatile = |&&position: &&Position| {
        let member = usize::from(op::is_member_decoration(program.opcode(position)));
        op::is_decoration(program.opcode(position))
            && program.word_operand(position, 1 + member) == Some(Decoration::Volatile as u32)
    };
    let volatile: FxHashSet<Id> =
        program.globals.iter().filter(is_volatile).filter_map(|&position| program.id_operand(position, 0)).collect();
    for (position, effect) in (0..).zip(effects).filter(|(_, effect)| **effect == Effect::Load) {
        let is_asked = program.word_operand(position, 2).is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0);
        let is_declared = || {
            let variable = accessed_variable(program, position);
            variable
                .into_iter()
                .flat_map(|id| [Some(id), block_of(program, id)])
                .flatten()
                .any(|id| volatile.contains(&id))
        };
        if is_asked || !volatile.is_empty() && is_declared() {
            *effect = Effect::Other;
        }
    }
}

/// The type that a variable holds, or that of its elements if it is an array of blocks.
pub(super) fn block_of(program: &Program, variable: Id) -> Option<Id> {
    let part = |id: Id, index| program.id_operand(program.definition(id)?, index);
    let held = part(part(variable, 0)?, 1)?;
    let is_array = matches!(program.defining_opcode(held)?, op::TYPE_ARRAY | op::TYPE_RUNTIME_ARRAY);
    if is_array { part(held, 0) } else { Some(held) }
}

fn own_effect(program: &Program, position: Position) -> Effect {
    let (opcode, place) = (program.opcode(position), program.setting(position));
    if place.function.is_none() || place.floats || program.is_debug_itself(position) {
        return Effect::None;
    }
    let is_between = |first: Op, last: Op| (first as u32..=last as u32).contains(&opcode);
    match Op::from_u32(opcode) {
        Some(Op::Load) => Effect::Load,
        Some(Op::Store) => Effect::Store,
        Some(Op::ImageRead | Op::ImageSparseRead | Op::CooperativeMatrixLoadKHR) => Effect::Read,
        Some(Op::Function | Op::FunctionParameter | Op::FunctionEnd) => Effect::Control,
        Some(Op::Label | Op::SelectionMerge | Op::LoopMerge) => Effect::Control,
        Some(Op::Undef | Op::ImageTexelPointer | Op::ArrayLength | Op::CopyLogical) => Effect::None,
        Some(Op::ExtInst) if is_pure_glsl(program, position) => Effect::None,
        Some(Op::ImageWrite) | None => Effect::Other,
        _ if op::is_terminator(opcode) => Effect::Control,
        // The specification numbers composites, sampling, conversions, arithmetic, logic and derivatives in a row.
        _ if op::is_access_chain(opcode) || is_between(Op::VectorExtractDynamic, Op::FwidthCoarse) => Effect::None,
        _ => Effect::Other,
    }
}

fn is_pure_glsl(program: &Program, position: Position) -> bool {
    use GlslStd450Op::{Frexp, Modf};
    let instruction = program.word_operand(position, 2).and_then(GlslStd450Op::from_u32);
    program.import_of(position) == Some(op::GLSL_SET.as_bytes()) && !matches!(instruction, None | Some(Modf | Frexp))
}

/// The base of the pointer that a load or store goes through.
pub(super) fn accessed_variable(program: &Program, position: Position) -> Option<Id> {
    let pointer = match program.opcode(position) {
        op::LOAD => program.id_operand(position, 1),
        op::STORE => program.id_operand(position, 0),
        _ => None,
    };
    pointer.map(|pointer| base_of(program, pointer))
}

/// What a pointer is derived from by access chains and copies: a variable, a parameter or any other value.
pub(super) fn base_of(program: &Program, pointer: Id) -> Id {
    let derives = |opcode| op::is_access_chain(opcode) || opcode == Op::CopyObject as u32;
    let source =
        |&pointer: &Id| program.id_operand(program.definition(pointer).filter(|&at| derives(program.opcode(at)))?, 1);
    std::iter::successors(Some(pointer), source).take(LONGEST_CHAIN).last().unwrap_or(pointer)
}
