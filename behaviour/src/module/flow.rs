//! A function's blocks, in an order in which each comes after all that lead to it, and each loop is one stretch.

use super::{Id, Instruction, Module, Result, Stop};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::ops::Range;

pub struct Function {
    pub parameters: Vec<Id>,
    pub blocks: Vec<Block>,
    /// Each label's index among the blocks.
    pub ranks: FxHashMap<Id, usize>,
    /// The values that are used after their loop. They depend on the round in which it was left.
    pub escaping: FxHashSet<Id>,
    /// The functions and global variables that its code names.
    pub globals: Vec<Id>,
    pub positions: Range<u32>,
}

#[derive(Default)]
pub struct Block {
    pub label: Id,
    /// Positions in the module.
    pub phis: Vec<usize>,
    /// The last is its terminator.
    pub code: Vec<usize>,
    /// For a loop's header, the index of the first block after the loop.
    pub loop_end: Option<usize>,
    /// The merge block, the continue target and then the real successors.
    targets: Vec<Id>,
    is_header: bool,
}

impl Function {
    /// `first_code` is the position of the module's first function.
    pub(super) fn read(module: &Module, start: usize, first_code: usize) -> Result<Function> {
        let length =
            module.instructions[start..].iter().position(|it| it.op == Some(Op::FunctionEnd)).ok_or(Stop::Invalid)?;
        let (mut parameters, mut blocks) = (Vec::new(), Vec::<Block>::new());
        let is_label = |id: &Id| module.definition(*id).is_ok_and(|it| it.op == Some(Op::Label));
        for instruction in module.instructions[start + 1..start + length].iter().filter(|it| !module.is_debug(it)) {
            match (instruction.op, blocks.last_mut()) {
                (Some(Op::FunctionParameter), None) => parameters.push(instruction.result),
                (Some(Op::Label), _) => blocks.push(Block { label: instruction.result, ..Block::default() }),
                (Some(Op::Phi), Some(block)) => block.phis.push(instruction.position as usize),
                (op, Some(block)) => {
                    block.targets.extend(instruction.ids().filter(is_label));
                    block.is_header |= op == Some(Op::LoopMerge);
                    let is_merge = matches!(op, Some(Op::LoopMerge | Op::SelectionMerge));
                    block.code.extend((!is_merge).then_some(instruction.position as usize));
                }
                (_, None) => return Err(Stop::Invalid),
            }
        }
        let mut blocks = in_structured_order(blocks);
        let ranks: FxHashMap<Id, usize> = blocks.iter().map(|block| block.label).zip(0..).collect();
        for (rank, block) in blocks.iter_mut().enumerate().filter(|(_, block)| block.is_header) {
            let end = block.targets.first().and_then(|merge| ranks.get(merge)).filter(|&&end| end > rank);
            block.loop_end = Some(*end.ok_or(Stop::Invalid)?);
        }
        let is_global = |id: &Id| {
            module.definition(*id).is_ok_and(|it| (it.position as usize) < first_code || it.op == Some(Op::Function))
        };
        let code = blocks.iter().flat_map(|block| block.phis.iter().chain(&block.code));
        let mut globals =
            Vec::from_iter(code.flat_map(|&position| module.instructions[position].ids()).filter(is_global));
        globals.sort_unstable();
        globals.dedup();
        let (escaping, positions) =
            (escaping(&module.instructions, &blocks, &ranks), start as u32..(start + length) as u32);
        Ok(Function { parameters, blocks, ranks, escaping, globals, positions })
    }
}

/// The reverse of the order in which a search leaves the blocks, if it goes to a merge block first.
fn in_structured_order(blocks: Vec<Block>) -> Vec<Block> {
    let first = blocks.first().map(|block| block.label);
    let mut unvisited: FxHashMap<Id, Block> = blocks.into_iter().map(|block| (block.label, block)).collect();
    let mut stack = Vec::from_iter(first.and_then(|label| unvisited.remove(&label)).map(|block| (block, 0)));
    let mut order = Vec::new();
    while let Some((block, next)) = stack.last_mut() {
        *next += 1;
        match block.targets.get(*next - 1).copied() {
            Some(target) => stack.extend(unvisited.remove(&target).map(|block| (block, 0))),
            None => order.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    order
}

fn escaping(instructions: &[Instruction], blocks: &[Block], ranks: &FxHashMap<Id, usize>) -> FxHashSet<Id> {
    // For each value in a loop, where its innermost loop ends.
    let (mut ends, mut open) = (FxHashMap::<Id, usize>::default(), Vec::new());
    for (rank, block) in blocks.iter().enumerate() {
        open.retain(|&end| end > rank);
        open.extend(block.loop_end);
        if let Some(&end) = open.last() {
            ends.extend(block.phis.iter().chain(&block.code).map(|&position| (instructions[position].result, end)));
        }
    }
    let mut escaping = FxHashSet::default();
    for (rank, block) in blocks.iter().enumerate().filter(|_| !ends.is_empty()) {
        let in_code = block.code.iter().flat_map(|&position| instructions[position].ids()).map(|id| (id, rank));
        let pairs = block.phis.iter().flat_map(|&position| instructions[position].operands.chunks_exact(2));
        let in_phis = pairs.filter_map(|pair| Some((pair[0], *ranks.get(&pair[1])?)));
        escaping.extend(
            in_code.chain(in_phis).filter(|(id, at)| ends.get(id).is_some_and(|end| at >= end)).map(|(id, _)| id),
        );
    }
    escaping
}
