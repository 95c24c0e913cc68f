//! Walks two functions side by side under a growing map, and freezes the runs in which they agree. Only the gaps between
//! those need to be aligned and voted on, so the work follows the change.

use super::indexed::{Indexed, Role};
use super::walk::{Gap, Walk};
use super::{FunctionPair, Matcher};
use crate::grammar::op;
use crate::hash::stir;
use crate::model::Both;
use crate::module::{Id, Position};
use crate::script::{IdMap, NewId, OldId};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A gap ends where so many instructions in a row agree.
const CONVINCING_RUN: u32 = 3;
/// A walk is given up once it has tried more ends of gaps than this for each instruction, or at a gap longer than the second.
const TRIES_PER_INSTRUCTION: usize = 32;
const LONGEST_GAP: u32 = 512;

impl Matcher<'_> {
    /// Adds the pairs that the runs need to `map`. If the functions are too unlike, it stays as it was.
    pub(super) fn walk(&self, (a, b): FunctionPair, map: &mut IdMap) -> Option<Walk> {
        let functions = Both { old: self.old.functions[a].range.clone(), new: self.new.functions[b].range.clone() };
        let tries_left = TRIES_PER_INSTRUCTION * (functions.old.len() + functions.new.len());
        let mut walker = Walker { matcher: self, functions: functions.clone(), map, trail: Vec::new(), tries_left };
        let Some(gaps) = walker.gaps().filter(|gaps| !self.may_have_moved_blocks(gaps)) else {
            walker.take_back_to(0);
            return None;
        };
        let mut walk = Walk { functions, gaps };
        if walk.widen(|gaps| self.could_keep_more(gaps)) {
            walker.take_back_to(0);
            // Fewer pairs than before cannot clash.
            walk.frozen().for_each(|(a, b)| _ = walker.pair_instructions(a, b));
        }
        Some(walk)
    }

    /// Whether blocks come or go, and both sides lose some control flow. Labels tie distant places together, so one that
    /// is paired wrongly cannot be mended within a gap.
    fn may_have_moved_blocks(&self, gaps: &[Gap]) -> bool {
        let any = |is_wanted: fn(u32) -> bool| {
            let in_old = gaps.iter().flat_map(|gap| gap.old.clone()).any(|a| is_wanted(self.old.opcode(a)));
            [in_old, gaps.iter().flat_map(|gap| gap.new.clone()).any(|b| is_wanted(self.new.opcode(b)))]
        };
        any(|opcode| opcode == op::LABEL).contains(&true)
            && any(|opcode| opcode == op::LABEL || op::ends_block(opcode)) == [true, true]
    }

    /// A walk takes the nearest place that fits. That is surely best only if no instruction in the gaps could equal one
    /// of the other side under any map.
    fn could_keep_more(&self, gaps: &[Gap]) -> bool {
        let old_keys = gaps.iter().flat_map(|gap| gap.old.clone()).filter_map(|a| key_under_any_map(&self.old, a));
        let old_keys = FxHashSet::from_iter(old_keys);
        let mut new_keys = gaps.iter().flat_map(|gap| gap.new.clone()).filter_map(|b| key_under_any_map(&self.new, b));
        !old_keys.is_empty() && new_keys.any(|key| old_keys.contains(&key))
    }
}

/// Only IDs of one kind can match. A variable has no key, as it is kept wherever it stands.
fn key_under_any_map(side: &Indexed, position: Position) -> Option<u64> {
    let kinds = side.inputs(position).map(|id| side.facts[id].kind);
    (!op::is_variable(side.opcode(position))).then(|| kinds.fold(side.shape(position), stir))
}

struct Walker<'a> {
    matcher: &'a Matcher<'a>,
    functions: Both<Range<Position>>,
    map: &'a mut IdMap,
    /// The IDs that the walk has paired, in that order.
    trail: Vec<OldId>,
    tries_left: usize,
}

impl Walker<'_> {
    fn gaps(&mut self) -> Option<Vec<Gap>> {
        let (mut gaps, mut a, mut b) = (Vec::new(), self.functions.old.start, self.functions.new.start);
        loop {
            let length = self.agreeing_length(a, b, u32::MAX);
            (a, b) = (a + length, b + length);
            if (a, b) == (self.functions.old.end, self.functions.new.end) {
                return Some(gaps);
            }
            let (next_a, next_b) = self.past_variables(a, b).or_else(|| self.end_of_gap(a, b))?;
            gaps.push(Both { old: a..next_a, new: b..next_b });
            (a, b) = (next_a, next_b);
        }
    }

    /// Variables have no order, and are paired where they are used.
    fn past_variables(&self, a: Position, b: Position) -> Option<(Position, Position)> {
        let Matcher { old, new } = self.matcher;
        let next_a = (a..self.functions.old.end).find(|&a| !op::is_variable(old.opcode(a)))?;
        let next_b = (b..self.functions.new.end).find(|&b| !op::is_variable(new.opcode(b)))?;
        Some((next_a, next_b)).filter(|&next| next != (a, b))
    }

    /// The nearest place from which the functions agree again.
    fn end_of_gap(&mut self, a: Position, b: Position) -> Option<(Position, Position)> {
        let (matcher, ends) = (self.matcher, (self.functions.old.end, self.functions.new.end));
        let (old_shapes, new_shapes) = (matcher.old.shapes(a..ends.0), matcher.new.shapes(b..ends.1));
        for length in 1..=LONGEST_GAP as usize {
            let old_lengths = (length + 1).saturating_sub(new_shapes.len())..old_shapes.len().min(length + 1);
            if old_lengths.is_empty() {
                return Some(ends);
            }
            self.tries_left = self.tries_left.checked_sub(old_lengths.len())?;
            let new_candidates = new_shapes[..=length - old_lengths.start].iter().rev();
            let candidates = old_shapes[old_lengths.clone()].iter().zip(new_candidates).zip(old_lengths);
            for (_, old_length) in candidates.filter(|((x, y), _)| x == y) {
                let end = (a + old_length as u32, b + (length - old_length) as u32);
                if self.is_convincing(end) {
                    return Some(end);
                }
            }
        }
        None
    }

    fn is_convincing(&mut self, (a, b): (Position, Position)) -> bool {
        let Matcher { old, new } = self.matcher;
        let needed = CONVINCING_RUN.min((self.functions.old.end - a).max(self.functions.new.end - b));
        let old_shapes = old.shapes(a..self.functions.old.end.min(a + needed));
        if !old_shapes.iter().eq(new.shapes(b..self.functions.new.end.min(b + needed))) {
            return false;
        }
        let paired = self.trail.len();
        let length = self.agreeing_length(a, b, needed);
        self.take_back_to(paired);
        length == needed
    }

    /// How many instructions agree from here on, up to `limit`. Their IDs are paired.
    fn agreeing_length(&mut self, a: Position, b: Position, limit: u32) -> u32 {
        let limit = limit.min(self.functions.old.end - a).min(self.functions.new.end - b);
        for offset in 0..limit {
            let paired = self.trail.len();
            if !self.pair_instructions(a + offset, b + offset) {
                self.take_back_to(paired);
                return offset;
            }
        }
        limit
    }

    #[inline]
    fn pair_instructions(&mut self, a: Position, b: Position) -> bool {
        let Matcher { old, new } = self.matcher;
        if old.placed_shape(a) != new.placed_shape(b) || op::is_variable(old.opcode(a)) {
            return false;
        }
        // Equal shapes have their IDs in the same places.
        for (x, y) in old.input_operands(a).iter().zip(new.input_operands(b)) {
            if let (Some(x), Some(y)) = (x.id(), y.id())
                && !self.pair_ids(x, y)
            {
                return false;
            }
        }
        old.result(a).zip(new.result(b)).is_none_or(|(x, y)| self.pair_ids(x, y))
    }

    #[inline(always)]
    fn pair_ids(&mut self, old: Id, new: Id) -> bool {
        match self.map.to_new(OldId(old)) {
            Some(partner) => partner == NewId(new),
            None => self.pair_free_id(old, new),
        }
    }

    fn pair_free_id(&mut self, old: Id, new: Id) -> bool {
        let is_paired = self.may_pair(old, new) && self.map.pair(OldId(old), NewId(new));
        if is_paired {
            self.trail.push(OldId(old));
        }
        is_paired
    }

    fn may_pair(&self, old_id: Id, new_id: Id) -> bool {
        let Matcher { old, new } = self.matcher;
        match old.facts[old_id].role {
            _ if old.facts[old_id].kind != new.facts[new_id].kind => false,
            Role::Undefined | Role::Function => false,
            Role::Value | Role::Object => old.owner(old_id).is_none() && new.owner(new_id).is_none(),
            Role::Label | Role::LocalVariable | Role::Local => {
                old.definition(old_id).is_some_and(|a| self.functions.old.contains(&a))
                    && new.definition(new_id).is_some_and(|b| self.functions.new.contains(&b))
            }
        }
    }

    fn take_back_to(&mut self, length: usize) {
        while self.trail.len() > length {
            self.trail.pop().inspect(|&id| self.map.unpair(id));
        }
    }
}
