//! Which instructions must keep their order, and which of them get in each other's way.

use crate::grammar::op;
use crate::module::{Id, Position};
use crate::program::Program;
use rspirv::spirv::{GlslStd450Op, Op};

/// How many access chains are followed to find the variable behind a pointer.
const LONGEST_CHAIN: usize = 16;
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
    /// Whatever is not known to be harmless: calls, atomics, barriers, and instructions newer than the grammar.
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
    let calls: Vec<Position> = (0..program.len()).filter(|&at| program.opcode(at) == op::FUNCTION_CALL).collect();
    for _ in 0..if calls.is_empty() { 0 } else { CALL_DEPTH } {
        let stays_inside = |position: Position| match effects[position as usize] {
            Effect::Store => accessed_variable(program, position)
                .is_some_and(|id| program.owner(id).is_some() && program.defining_opcode(id) == Some(op::VARIABLE)),
            Effect::Other => false,
            _ => true,
        };
        let writes_nothing: Vec<bool> = (program.functions.iter())
            .map(|function| !function.blocks.is_empty() && function.range.clone().all(stays_inside))
            .collect();
        for &call in &calls {
            let callee = program.id_operand(call, 1).and_then(|id| program.place(program.definition(id)?).function);
            if callee.is_some_and(|callee| writes_nothing[callee as usize]) {
                effects[call as usize] = Effect::Read;
            }
        }
    }
    effects
}

fn own_effect(program: &Program, position: Position) -> Effect {
    let (opcode, place) = (program.opcode(position), program.place(position));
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

/// The variable or parameter that a load or store reaches.
pub(super) fn accessed_variable(program: &Program, position: Position) -> Option<Id> {
    let pointer = match program.opcode(position) {
        op::LOAD => program.id_operand(position, 1),
        op::STORE => program.id_operand(position, 0),
        _ => None,
    };
    let base = |&pointer: &Id| {
        let chain = program.definition(pointer).filter(|&chain| op::is_access_chain(program.opcode(chain)))?;
        program.id_operand(chain, 1)
    };
    std::iter::successors(pointer, base).take(LONGEST_CHAIN).last()
}
