//! Lines up the instructions of paired functions, so that they can vote.
//!
//! Long stretches that agree in every clue are taken on trust. What lies between them is aligned by dynamic
//! programming, which weighs how alike each two instructions are.

use super::clues::{Clue, clues};
use super::side::Side;
use super::subsequence::common_subsequence;
use super::{FunctionPair, Matcher};
use crate::grammar::op;
use crate::module::{Id, Position};
use crate::program::Function;
use crate::script::{IdMap, NewId, OldId};
use std::ops::Range;

/// The ends of an agreeing stretch may belong to the change next to it, so this many are weighed with it.
const MARGIN: usize = 4;
/// Stretches are looked for when a table would have more cells than the first, and must be when more than the second.
const SMALL_TABLE: usize = 2_500;
const LARGEST_TABLE: usize = 400_000;

/// How an old ID stands to a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Matched,
    /// Both are free and could match.
    Open,
    /// They could match, but one is taken.
    Taken,
    Impossible,
}

impl Matcher<'_> {
    pub(super) fn relation(&self, old: Id, new: Id, map: &IdMap) -> Relation {
        match map.to_new(OldId(old)) {
            Some(NewId(partner)) if partner == new => Relation::Matched,
            _ if self.old.facts[old].kind != self.new.facts[new].kind => Relation::Impossible,
            None if map.to_old(NewId(new)).is_none() => Relation::Open,
            _ => Relation::Taken,
        }
    }

    pub(super) fn align(&self, functions: &[FunctionPair], map: &IdMap) -> Vec<(Position, Position)> {
        let mut aligned = Vec::with_capacity(self.old.instructions.len());
        for &(a, b) in functions {
            let new_order = &self.new.structured[b];
            let old_order = self.following((a, b), &self.old.structured[a], new_order, map);
            let old = Steps::new(&self.old, a, |id| map.to_new(OldId(id)));
            let new = Steps::new(&self.new, b, |id| map.to_old(NewId(id)).map(|_| NewId(id)));
            let (old_order, new_order) = (old.in_order(&old_order), new.in_order(new_order));
            Aligner { matcher: self, map, old, new, aligned: &mut aligned }.by_stretches(
                &old_order,
                &new_order,
                Key::Nearby,
            );
        }
        aligned
    }
}

/// What the table weighs of an instruction.
struct Step {
    position: Position,
    opcode: u32,
    shape: u64,
    clue: Clue,
}

/// One function's instructions.
struct Steps<'a> {
    side: &'a Side<'a>,
    function: &'a Function,
    clues: Vec<Clue>,
}

impl<'a> Steps<'a> {
    fn new(side: &'a Side, function: usize, shared: impl Fn(Id) -> Option<NewId>) -> Steps<'a> {
        let function = &side.functions[function];
        Steps { side, function, clues: clues(side, function, shared) }
    }

    fn clue(&self, position: Position) -> Clue {
        self.clues[(position - self.function.range.start) as usize]
    }

    /// The instructions in the given block order. Variables have no order, and are matched by their uses.
    fn in_order(&self, blocks: &[usize]) -> Vec<Position> {
        let mut positions = self.function.sequence(blocks);
        positions.retain(|&position| !op::is_variable(self.side.opcode(position)));
        let is_phi = |position: &Position| self.side.opcode(*position) == op::PHI;
        for phis in positions.chunk_by_mut(|a, b| is_phi(a) && is_phi(b)).filter(|phis| phis.len() > 1) {
            phis.sort_by_key(|&phi| (self.clue(phi).own, self.clue(phi).users));
        }
        positions
    }

    fn keys(&self, positions: &[Position], key: Key) -> Vec<u64> {
        let key_of = |&position: &Position| match key {
            Key::Nearby => self.clue(position).nearby,
            Key::Own => self.clue(position).own,
            Key::Shape => self.side.shape(position),
        };
        positions.iter().map(key_of).collect()
    }

    fn at(&self, positions: &[Position]) -> Vec<Step> {
        let step = |&position: &Position| Step {
            position,
            opcode: self.side.opcode(position),
            shape: self.side.shape(position),
            clue: self.clue(position),
        };
        positions.iter().map(step).collect()
    }
}

/// What a stretch must agree in, strictest first.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Nearby,
    Own,
    Shape,
}

struct Aligner<'a> {
    matcher: &'a Matcher<'a>,
    map: &'a IdMap,
    old: Steps<'a>,
    new: Steps<'a>,
    aligned: &'a mut Vec<(Position, Position)>,
}

impl Aligner<'_> {
    fn by_stretches(&mut self, old: &[Position], new: &[Position], key: Key) {
        let (mut i, mut j) = (0, 0);
        let stretches = stretches(&self.old.keys(old, key), &self.new.keys(new, key));
        for (stretch, new_start) in stretches {
            let touches_start = (stretch.start, new_start) == (0, 0);
            let touches_end = (stretch.end, new_start + stretch.len()) == (old.len(), new.len());
            let (skipped, dropped) = (if touches_start { 0 } else { MARGIN }, if touches_end { 0 } else { MARGIN });
            if let Some(length @ 1..) = stretch.len().checked_sub(skipped + dropped) {
                self.between_stretches(&old[i..stretch.start + skipped], &new[j..new_start + skipped], key);
                (i, j) = (stretch.start + skipped, new_start + skipped);
                self.aligned.extend(old[i..i + length].iter().copied().zip(new[j..].iter().copied()));
                (i, j) = (i + length, j + length);
            }
        }
        self.between_stretches(&old[i..], &new[j..], key);
    }

    fn between_stretches(&mut self, old: &[Position], new: &[Position], key: Key) {
        match (old.len() * new.len(), key) {
            (0, _) => {}
            (..=LARGEST_TABLE, _) => self.by_table(&self.old.at(old), &self.new.at(new)),
            (_, Key::Nearby) => self.by_stretches(old, new, Key::Own),
            (_, Key::Own) => self.by_stretches(old, new, Key::Shape),
            (_, Key::Shape) => {
                let (old, new) = (old.split_at(old.len() / 2), new.split_at(new.len() / 2));
                self.between_stretches(old.0, new.0, key);
                self.between_stretches(old.1, new.1, key);
            }
        }
    }

    /// The alignment with the highest total likeness. Unbroken runs get a little extra, as edits tend to be compact.
    fn by_table(&mut self, old: &[Step], new: &[Step]) {
        const RUN_BONUS: u32 = 2;
        // Each cell holds its best total, doubled, and in the lowest bit whether it pairs its two instructions.
        let width = new.len() + 1;
        let mut table = vec![0u32; (old.len() + 1) * width];
        table[0] = 1;
        let results: Vec<Option<Id>> = new.iter().map(|step| self.matcher.new.result(step.position)).collect();
        for (i, a) in old.iter().enumerate() {
            let partner = self.matcher.old.result(a.position).and_then(|id| self.map.to_new(OldId(id))).map(|id| id.0);
            let (above, row) = table[i * width..(i + 2) * width].split_at_mut(width);
            for (j, b) in new.iter().enumerate() {
                row[j + 1] = above[j + 1].max(row[j]) & !1;
                let same_result = partner.is_some() && partner == results[j];
                if a.opcode == b.opcode || same_result {
                    let gain = self.likeness(a, b, same_result) + RUN_BONUS * (above[j] & 1);
                    row[j + 1] = row[j + 1].max((above[j] | 1) + 2 * gain);
                }
            }
        }
        let (start, mut i, mut j) = (self.aligned.len(), old.len(), new.len());
        while i > 0 && j > 0 {
            if table[i * width + j] & 1 == 1 {
                (i, j) = (i - 1, j - 1);
                self.aligned.push((old[i].position, new[j].position));
            } else if table[(i - 1) * width + j] >= table[i * width + j - 1] {
                i -= 1;
            } else {
                j -= 1;
            }
        }
        self.aligned[start..].reverse();
    }

    /// Instructions that can be kept outweigh those that are merely alike.
    fn likeness(&self, a: &Step, b: &Step, same_result: bool) -> u32 {
        let (old, new) = (&self.matcher.old, &self.matcher.new);
        let results = old.result(a.position).zip(new.result(b.position));
        let same_users = results.is_some() && a.clue.users == b.clue.users;
        let same_name = results.is_some_and(|(x, y)| old.facts[x].name != 0 && old.facts[x].name == new.facts[y].name);
        let identity = 10 * u32::from(same_users) + 10 * u32::from(same_name) + 6 * u32::from(same_result);
        if a.shape != b.shape {
            return 3 + identity;
        }
        let (mut count, mut possible) = (0, 0);
        for (x, y) in old.inputs(a.position).zip(new.inputs(b.position)).chain(results) {
            count += 1;
            possible += u32::from(matches!(self.matcher.relation(x, y, self.map), Relation::Matched | Relation::Open));
        }
        let inputs = 8 * u32::from(a.clue.own == b.clue.own) + 10 * u32::from(a.clue.inputs == b.clue.inputs);
        identity + inputs + if possible == count { 40 } else { 6 + 16 * possible / count }
    }
}

/// The runs of keys that two sequences share, as a range of the old and a start in the new.
fn stretches(old: &[u64], new: &[u64]) -> Vec<(Range<usize>, usize)> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    if (old.len() - prefix - suffix) * (new.len() - prefix - suffix) <= SMALL_TABLE {
        return vec![(0..prefix, 0), (old.len() - suffix..old.len(), new.len() - suffix)];
    }
    // In repetitive code, a few replaced instructions must not pass for insertions and deletions far apart.
    if old.len() == new.len() {
        let differences: Vec<usize> = (0..old.len()).filter(|&index| old[index] != new[index]).collect();
        if differences.len() <= old.len() / 50 {
            let starts = [0].into_iter().chain(differences.iter().map(|index| index + 1));
            return starts
                .zip(differences.iter().copied().chain([old.len()]))
                .map(|(start, end)| (start..end, start))
                .collect();
        }
    }
    let common = common_subsequence(old, new, |&key| key);
    let stretch = |run: &[(u32, u32)]| (run[0].0 as usize..run[0].0 as usize + run.len(), run[0].1 as usize);
    common.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).map(stretch).collect()
}
