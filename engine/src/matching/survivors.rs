//! Given an ID map, finds the instructions that are the same on both sides.

use super::subsequence::common_subsequence;
use super::walk::Walk;
use super::{FunctionPair, Matcher, Pool};
use crate::grammar::op;
use crate::hash::stir;
use crate::module::Position;
use crate::script::{IdMap, NewId, OldId};
use nonmax::NonMaxU32;

pub(super) struct Survivors {
    /// Each instruction's equal on the other side.
    in_new: Vec<Option<NonMaxU32>>,
    in_old: Vec<Option<NonMaxU32>>,
    /// For each function of the new module that has a counterpart, how the two are to be listed.
    pub listings: Vec<Option<Listing>>,
}

pub(super) struct Listing {
    pub old_function: usize,
    pub old: Vec<Position>,
    pub new: Vec<Position>,
}

impl Survivors {
    pub fn in_new(&self, a: Position) -> Option<Position> {
        self.in_new[a as usize].map(u32::from)
    }

    pub fn in_old(&self, b: Position) -> Option<Position> {
        self.in_old[b as usize].map(u32::from)
    }

    fn keep(&mut self, a: Position, b: Position) {
        (self.in_new[a as usize], self.in_old[b as usize]) = (NonMaxU32::new(b), NonMaxU32::new(a));
    }

    fn drop_old(&mut self, a: Position) {
        if let Some(b) = self.in_new(a) {
            (self.in_new[a as usize], self.in_old[b as usize]) = (None, None);
        }
    }
}

/// An instruction with a key that is equal for equal instructions. A long function has millions, so it has no padding.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Keyed {
    key: u64,
    position: Position,
}

impl Matcher<'_> {
    /// `walks` may be empty. Otherwise it has an entry for each pair of functions, and they hold under `map`.
    pub(super) fn survivors(&self, map: &IdMap, functions: &[FunctionPair], walks: &[Option<Walk>]) -> Survivors {
        let mut survivors = Survivors {
            in_new: vec![None; self.old.instructions.len()],
            in_old: vec![None; self.new.instructions.len()],
            listings: self.new.functions.iter().map(|_| None).collect(),
        };
        for (index, &pair) in functions.iter().enumerate() {
            let listing = match walks.get(index).and_then(Option::as_ref) {
                Some(walk) => self.keep_in_walk(pair, walk, map, &mut survivors),
                None => self.keep_in_function(pair, map, &mut survivors),
            };
            self.keep_floating(pair, map, &mut survivors);
            survivors.listings[pair.1] = Some(listing);
        }
        self.keep_globals(map, &mut survivors);
        self.show_moved_anchors(&mut survivors);
        survivors
    }

    fn old_key(&self, position: Position, map: &IdMap) -> Option<Keyed> {
        let result = self.old.result(position).map_or(Some(0), |id| Some(map.to_new(OldId(id))?.0.0))?;
        let key = stir(self.old_operands_key(position, map)? ^ u64::from(result), self.old.placed_shape(position));
        Some(Keyed { key, position })
    }

    fn new_key(&self, position: Position, map: &IdMap) -> Option<Keyed> {
        let result = self.new.result(position).map_or(Some(0), |id| map.to_old(NewId(id)).map(|_| id.0))?;
        let key = stir(self.new_operands_key(position)? ^ u64::from(result), self.new.placed_shape(position));
        Some(Keyed { key, position })
    }

    /// The keys of the instructions that float, or of those that do not.
    fn keys(&self, old: &[Position], new: &[Position], floats: bool, map: &IdMap) -> (Vec<Keyed>, Vec<Keyed>) {
        let room = |all: &[Position]| Vec::with_capacity(if floats { 0 } else { all.len() });
        let (mut old_keys, mut new_keys) = (room(old), room(new));
        old_keys.extend(
            old.iter().filter(|&&a| self.old.setting(a).floats == floats).filter_map(|&a| self.old_key(a, map)),
        );
        new_keys.extend(
            new.iter().filter(|&&b| self.new.setting(b).floats == floats).filter_map(|&b| self.new_key(b, map)),
        );
        (old_keys, new_keys)
    }

    fn keep_globals(&self, map: &IdMap, survivors: &mut Survivors) {
        let (old, new) = self.keys(&self.old.globals, &self.new.globals, false, map);
        common_instructions(&old, &new).into_iter().for_each(|(a, b)| survivors.keep(a, b));

        let (mut old, mut new) = self.keys(&self.old.globals, &self.new.globals, true, map);
        let mut old_lines: Vec<Keyed> = old.extract_if(.., |a| op::is_line(self.old.opcode(a.position))).collect();
        let mut new_lines: Vec<Keyed> = new.extract_if(.., |b| op::is_line(self.new.opcode(b.position))).collect();
        keep_equal(old, new, survivors, |_, _, _| true);
        if old_lines.is_empty() || new_lines.is_empty() {
            return;
        }
        // Equal lines are told apart by what they apply to.
        let key_of = |lines: &[Keyed], line: Position| {
            lines.binary_search_by_key(&line, |line| line.position).ok().map(|at| lines[at].key)
        };
        for a in 0..self.old.len() {
            if let Some(b) = survivors.in_new(a)
                && let (Some(x), Some(y)) = (self.old.setting(a).anchor, self.new.setting(b).anchor)
                && survivors.in_new(x).or(survivors.in_old(y)).is_none()
                && key_of(&old_lines, x).is_some_and(|key| Some(key) == key_of(&new_lines, y))
            {
                survivors.keep(x, y);
            }
        }
        old_lines.retain(|a| survivors.in_new(a.position).is_none());
        new_lines.retain(|b| survivors.in_old(b.position).is_none());
        keep_equal(old_lines, new_lines, survivors, |_, _, _| true);
    }

    /// Lists the new function in file order unless its structured order makes the diff smaller.
    fn keep_in_function(&self, (a, b): FunctionPair, map: &IdMap, survivors: &mut Survivors) -> Listing {
        let (old, new) = (&self.old.functions[a], &self.new.functions[b]);
        let (old_in_file, new_in_file): (Vec<usize>, Vec<usize>) =
            ((0..old.blocks.len()).collect(), (0..new.blocks.len()).collect());
        let (old_structured, new_structured) = (&self.old.structured[a], &self.new.structured[b]);
        let mut orders = vec![(self.following((a, b), &old_in_file, &new_in_file, map), &new_in_file)];
        if old.blocks.len() > 2 || new.blocks.len() > 2 {
            orders.push((self.following((a, b), old_structured, new_structured, map), new_structured));
            orders.push((old_structured.clone(), new_structured));
            orders.dedup();
        }
        let mut best: Option<(Vec<(Position, Position)>, Listing)> = None;
        for (old_order, new_order) in orders {
            let listing = Listing { old_function: a, old: old.sequence(&old_order), new: new.sequence(new_order) };
            let (old_keys, new_keys) = self.keys(&listing.old, &listing.new, false, map);
            let kept = common_instructions(&old_keys, &new_keys);
            let is_unbeatable = kept.len() == old_keys.len().min(new_keys.len());
            if best.as_ref().is_none_or(|(most, _)| kept.len() > most.len()) {
                best = Some((kept, listing));
            }
            if is_unbeatable {
                break;
            }
        }
        let (kept, listing) = best.expect("there is always the file order");
        kept.into_iter().for_each(|(a, b)| survivors.keep(a, b));
        listing
    }

    /// Keeps the walk's runs, and what is equal within each gap.
    fn keep_in_walk(&self, (a, b): FunctionPair, walk: &Walk, map: &IdMap, survivors: &mut Survivors) -> Listing {
        walk.frozen().filter(|&(a, _)| !self.old.setting(a).floats).for_each(|(a, b)| survivors.keep(a, b));
        let (mut old_keys, mut new_keys) = (Vec::new(), Vec::new());
        for (number, gap) in (0..).zip(&walk.gaps).filter(|(_, gap)| !gap.old.is_empty() && !gap.new.is_empty()) {
            let in_this_gap = |keyed: Keyed| Keyed { key: stir(keyed.key, number), ..keyed };
            let old = gap.old.clone().filter(|&a| !self.old.setting(a).floats);
            old_keys.extend(old.filter_map(|a| self.old_key(a, map)).map(in_this_gap));
            let new = gap.new.clone().filter(|&b| !self.new.setting(b).floats);
            new_keys.extend(new.filter_map(|b| self.new_key(b, map)).map(in_this_gap));
        }
        common_instructions(&old_keys, &new_keys).into_iter().for_each(|(a, b)| survivors.keep(a, b));
        let (old, new) = (&self.old.functions[a].range, &self.new.functions[b].range);
        Listing { old_function: a, old: old.clone().collect(), new: new.clone().collect() }
    }

    /// Keeps a function's equal variables, and its equal phis if their blocks are kept.
    fn keep_floating(&self, (a, b): FunctionPair, map: &IdMap, survivors: &mut Survivors) {
        let (old, new) = (&self.old.functions[a], &self.new.functions[b]);
        let old_floating =
            old.range.clone().filter(|&a| self.old.setting(a).floats).filter_map(|a| self.old_key(a, map)).collect();
        let new_floating =
            new.range.clone().filter(|&b| self.new.setting(b).floats).filter_map(|b| self.new_key(b, map)).collect();
        let label = |blocks: &[std::ops::Range<Position>], position| {
            blocks[blocks.partition_point(|block| block.end <= position)].start
        };
        keep_equal(old_floating, new_floating, survivors, |x, y, survivors| {
            self.old.opcode(x) != op::PHI || survivors.in_new(label(&old.blocks, x)) == Some(label(&new.blocks, y))
        });
    }

    /// Orders the old blocks as their counterparts are ordered. One that has none stays behind its neighbour.
    pub(super) fn following(
        &self,
        (a, b): FunctionPair,
        old_order: &[usize],
        new_order: &[usize],
        map: &IdMap,
    ) -> Vec<usize> {
        if old_order.len() <= 2 {
            return old_order.to_vec();
        }
        let (old, new) = (&self.old.functions[a], &self.new.functions[b]);
        let mut ranks = vec![0; new_order.len()];
        new_order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let counterpart = |block: usize| {
            let NewId(label) = map.to_new(OldId(self.old.result(old.blocks[block].start)?))?;
            new.block_starting_at(self.new.definition(label)?)
        };
        let mut rank = 0;
        let rank_of = |&block: &usize| {
            rank = counterpart(block).filter(|_| block != 0).map_or(rank, |block| ranks[block]);
            (rank, block)
        };
        let mut ranked: Vec<(usize, usize)> = old_order.iter().map(rank_of).collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, block)| block).collect()
    }

    /// If something else now applies to a kept instruction by position, that must show in the diff.
    fn show_moved_anchors(&self, survivors: &mut Survivors) {
        if !self.old.has_anchors() && !self.new.has_anchors() {
            return;
        }
        for a in 0..self.old.len() {
            let Some(b) = survivors.in_new(a) else { continue };
            let (old_anchor, new_anchor) = (self.old.setting(a).anchor, self.new.setting(b).anchor);
            let (forward, backward) =
                (old_anchor.map(|x| survivors.in_new(x)), new_anchor.map(|y| survivors.in_old(y)));
            if forward == Some(None) || backward == Some(None) || forward.flatten() == new_anchor {
                continue;
            }
            match old_anchor.or(backward.flatten()) {
                Some(line) if !self.old.is_continuation(a) => survivors.drop_old(line),
                _ => survivors.drop_old(a),
            }
        }
    }
}

fn keep_equal(
    old: Vec<Keyed>,
    new: Vec<Keyed>,
    survivors: &mut Survivors,
    allow: impl Fn(Position, Position, &Survivors) -> bool,
) {
    if old.is_empty() {
        return;
    }
    let mut pool = Pool::new(new.into_iter().map(|b| (b.key, b.position)));
    for Keyed { key, position: a } in old {
        if let Some(b) = pool.take(key).filter(|&b| allow(a, b, survivors)) {
            survivors.keep(a, b);
        }
    }
}

fn common_instructions(old: &[Keyed], new: &[Keyed]) -> Vec<(Position, Position)> {
    let mut common = common_subsequence(old, new, |keyed| keyed.key);
    common.iter_mut().for_each(|(a, b)| (*a, *b) = (old[*a as usize].position, new[*b as usize].position));
    common
}
