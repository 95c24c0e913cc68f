//! A function's control flow: the order in which to read its blocks, and which dominate which.

use super::{Function, Program};
use crate::grammar::op;
use crate::hash;
use crate::module::Position;
use std::ops::Range;

/// How many steps the search for dominators may take per block before it gives up.
const DOMINATOR_STEPS_PER_BLOCK: usize = 200;

/// How many blocks into an arm its content is followed.
const ARM_DEPTH: usize = 4;

/// For each block, the blocks that it leads to.
struct Successors {
    starts: Vec<usize>,
    targets: Vec<usize>,
}

impl Successors {
    fn of(&self, block: usize) -> &[usize] {
        &self.targets[self.starts[block]..self.starts[block + 1]]
    }

    /// For each block, whether the first one leads to it without a step backwards in `order`. Such a path passes all
    /// of the block's dominators, so they come before it.
    fn forward_paths(&self, order: &[usize]) -> Vec<bool> {
        let (mut has_path, mut is_passed) = (vec![false; order.len()], vec![false; order.len()]);
        for &block in order {
            is_passed[block] = true;
            has_path[block] |= block == 0;
            for &next in self.of(block).iter().filter(|&&next| !is_passed[next]) {
                has_path[next] |= has_path[block];
            }
        }
        has_path
    }

    /// The reachable blocks. The first successor is explored first, so it comes last.
    fn reverse_postorder(&self) -> Vec<usize> {
        let count = self.starts.len() - 1;
        let (mut order, mut is_seen) = (Vec::with_capacity(count), vec![false; count]);
        let mut stack = Vec::from_iter((count > 0).then(|| (0, self.of(0).iter())));
        while let Some((block, rest)) = stack.last_mut() {
            is_seen[*block] = true;
            match rest.find(|&&next| !is_seen[next]) {
                Some(&next) => stack.push((next, self.of(next).iter())),
                None => order.extend(stack.pop().map(|(block, _)| block)),
            }
        }
        order.reverse();
        order
    }
}

impl Program<'_> {
    /// With `merges`, a construct's merge block and continue target come first.
    fn successors(&self, function: &Function, merges: bool) -> Successors {
        self.sorted_successors(function, merges, |_| 0)
    }

    fn sorted_successors(&self, function: &Function, merges: bool, arm_key: impl Fn(usize) -> u64) -> Successors {
        let mut successors = Successors { starts: vec![0], targets: Vec::new() };
        for block in &function.blocks {
            for position in block.clone() {
                let opcode = self.opcode(position);
                let is_merge = matches!(opcode, op::LOOP_MERGE | op::SELECTION_MERGE);
                if op::is_branch(opcode) || is_merge && merges {
                    let start = successors.targets.len();
                    let labels = self.uses(position).filter_map(|id| function.block_starting_at(self.definition(id)?));
                    successors.targets.extend(labels);
                    if !is_merge {
                        successors.targets[start..].reverse();
                        successors.targets[start..].sort_by_key(|&arm| arm_key(arm));
                    }
                }
            }
            successors.starts.push(successors.targets.len());
        }
        successors
    }

    /// The blocks as a structured program would list them, whatever their order in the file. Unreachable ones come last,
    /// in the order of their `key`.
    pub fn structured_order(&self, function: &Function, mut key: impl FnMut(Range<Position>) -> u64) -> Vec<usize> {
        if function.blocks.len() == 1 {
            return vec![0];
        }
        let mut order = self.successors(function, true).reverse_postorder();
        let mut is_listed = vec![false; function.blocks.len()];
        order.iter().for_each(|&block| is_listed[block] = true);
        let reachable = order.len();
        order.extend((0..function.blocks.len()).filter(|&block| !is_listed[block]));
        order[reachable..].sort_by_cached_key(|&block| key(function.blocks[block].clone()));
        order
    }

    /// The reachable blocks in a structured order that takes a branch's arms by their content, and so is the same if they
    /// are exchanged.
    pub fn order_by_content(&self, function: &Function, content: impl Fn(Range<Position>) -> u64) -> Vec<usize> {
        let (successors, mut keys) =
            (self.successors(function, true), Vec::from_iter(function.blocks.iter().cloned().map(content)));
        for _ in 0..ARM_DEPTH {
            let next = |block: usize| hash::unordered(successors.of(block).iter().map(|&next| keys[next]));
            keys = (0..keys.len()).map(|block| hash::mix(keys[block], next(block))).collect();
        }
        self.sorted_successors(function, true, |arm| keys[arm]).reverse_postorder()
    }

    /// Whether `order` surely lists every block after its dominators.
    pub fn has_forward_paths(&self, function: &Function, order: &[usize]) -> bool {
        let successors = self.successors(function, false);
        let has_path = successors.forward_paths(order);
        successors.reverse_postorder().into_iter().all(|block| has_path[block])
    }

    /// The blocks that stand before their immediate dominator. If that takes too long to tell, all that might.
    pub(super) fn blocks_before_their_dominator(&self, function: &Function) -> Vec<usize> {
        if function.blocks.len() < 3 {
            return Vec::new();
        }
        let successors = self.successors(function, false);
        let has_forward_path = successors.forward_paths(&Vec::from_iter(0..function.blocks.len()));
        let order = successors.reverse_postorder();
        let mut suspects: Vec<usize> = order.iter().copied().filter(|&block| !has_forward_path[block]).collect();
        if !suspects.is_empty()
            && let Some(dominators) = immediate_dominators(&successors, &order)
        {
            suspects.retain(|&block| dominators[block] > block);
        }
        suspects
    }
}

/// The algorithm of Cooper, Harvey and Kennedy. It works on ranks in reverse postorder.
fn immediate_dominators(successors: &Successors, order: &[usize]) -> Option<Vec<usize>> {
    let count = successors.starts.len() - 1;
    let mut rank = vec![0; count];
    order.iter().enumerate().for_each(|(index, &block)| rank[block] = index);
    let mut dominator = vec![None; order.len()];
    dominator[0] = Some(0);
    let mut budget = DOMINATOR_STEPS_PER_BLOCK * (count + successors.targets.len());
    let mut is_changing = true;
    while std::mem::take(&mut is_changing) {
        for (from, &block) in order.iter().enumerate() {
            for to in successors.of(block).iter().map(|&next| rank[next]) {
                let (mut a, mut b) = (from, dominator[to].unwrap_or(from));
                budget = budget.checked_sub(1)?;
                while a != b {
                    budget = budget.checked_sub(1)?;
                    (a, b) = (a.min(b), dominator[a.max(b)]?);
                }
                is_changing |= dominator[to].replace(a) != Some(a);
            }
        }
    }
    Some((0..count).map(|block| order[dominator[rank[block]].unwrap_or(0)]).collect())
}
