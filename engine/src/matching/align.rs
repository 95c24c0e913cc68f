//! Lines up the instructions of paired functions, so that they can vote.
//!
//! Long stretches that agree in every clue are taken on trust. What lies between them is aligned by a
//! [`table`].

use super::clues::{Clue, clues};
use super::indexed::Indexed;
use super::subsequence::common_subsequence;
use super::table::{self, Stretch};
use super::walk::Walk;
use super::{FunctionPair, Matcher};
use crate::grammar::op;
use crate::model::Both;
use crate::module::{Id, Position};
use crate::script::{IdMap, NewId, OldId};
use std::ops::Range;

/// The ends of an agreeing stretch may belong to the change next to it, so this many are weighed with it.
const MARGIN: usize = 4;
/// Stretches are looked for when a table would have more cells than the first, and must be when more than the second.
const SMALL_TABLE: usize = 2_500;
const LARGEST_TABLE: usize = 400_000;

impl Matcher<'_> {
    pub(super) fn align(&self, (a, b): FunctionPair, map: &IdMap) -> Vec<(Position, Position)> {
        let (old, new) = (&self.old.functions[a], &self.new.functions[b]);
        let new_blocks = &self.new.structured[b];
        let old_blocks = self.following((a, b), &self.old.structured[a], new_blocks, map);
        let mut aligned = Vec::with_capacity(old.range.len());
        let mut aligner = self.aligner(&Both { old: old.range.clone(), new: new.range.clone() }, map, &mut aligned);
        let old_steps = aligner.old.in_order(old.sequence(&old_blocks));
        let new_steps = aligner.new.in_order(new.sequence(new_blocks));
        aligner.by_stretches(&old_steps, &new_steps, Key::Nearby);
        aligned
    }

    pub(super) fn align_gaps(&self, walk: &Walk, map: &IdMap) -> Vec<(Position, Position)> {
        let has_steps =
            |side: &Indexed, range: &Range<Position>| range.clone().any(|it| !op::is_variable(side.opcode(it)));
        let mut aligned = Vec::new();
        for gap in walk.gaps.iter().filter(|gap| has_steps(&self.old, &gap.old) && has_steps(&self.new, &gap.new)) {
            let mut aligner = self.aligner(gap, map, &mut aligned);
            let old_steps = aligner.old.in_order(gap.old.clone().collect());
            let new_steps = aligner.new.in_order(gap.new.clone().collect());
            aligner.by_stretches(&old_steps, &new_steps, Key::Nearby);
        }
        aligned
    }

    fn aligner<'a>(
        &'a self,
        ranges: &Both<Range<Position>>,
        map: &'a IdMap,
        aligned: &'a mut Vec<(Position, Position)>,
    ) -> Aligner<'a> {
        let old = Steps::new(&self.old, ranges.old.clone(), |id| map.to_new(OldId(id)));
        let new = Steps::new(&self.new, ranges.new.clone(), |id| map.to_old(NewId(id)).map(|_| NewId(id)));
        Aligner { map, old, new, aligned }
    }
}

/// The instructions of a function, or of a gap in one.
struct Steps<'a> {
    side: &'a Indexed<'a>,
    start: Position,
    clues: Vec<Clue>,
}

impl<'a> Steps<'a> {
    fn new(side: &'a Indexed, range: Range<Position>, shared: impl Fn(Id) -> Option<NewId>) -> Steps<'a> {
        Steps { side, start: range.start, clues: clues(side, range, shared) }
    }

    fn clue(&self, position: Position) -> Clue {
        self.clues[(position - self.start) as usize]
    }

    /// Puts phis in an order that both sides are likely to share. Variables have none, and are matched by their uses.
    fn in_order(&self, mut positions: Vec<Position>) -> Vec<Position> {
        positions.retain(|&position| !op::is_variable(self.side.opcode(position)));
        let is_phi = |position: &Position| self.side.opcode(*position) == op::PHI;
        for phis in positions.chunk_by_mut(|a, b| is_phi(a) && is_phi(b)).filter(|phis| phis.len() > 1) {
            phis.sort_by_key(|&phi| (self.clue(phi).own, self.clue(phi).users));
        }
        positions
    }

    fn keys(&self, positions: &[Position], key: Key) -> Vec<u32> {
        let key_of = |&position: &Position| match key {
            Key::Nearby => self.clue(position).nearby,
            Key::Own => self.clue(position).own,
            Key::Shape => self.side.shape(position) as u32,
        };
        positions.iter().map(key_of).collect()
    }

    /// `shared` gives the name that both sides know a matched ID by.
    fn stretch(&self, positions: &[Position], shared: impl Fn(Id) -> Option<NewId>) -> Stretch {
        Stretch::new(self.side, positions.iter().map(|&position| (position, self.clue(position))), shared)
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
            (..=LARGEST_TABLE, _) => self.by_table(old, new),
            (_, Key::Nearby) => self.by_stretches(old, new, Key::Own),
            (_, Key::Own) => self.by_stretches(old, new, Key::Shape),
            (_, Key::Shape) => {
                let (old, new) = (old.split_at(old.len() / 2), new.split_at(new.len() / 2));
                self.between_stretches(old.0, new.0, key);
                self.between_stretches(old.1, new.1, key);
            }
        }
    }

    fn by_table(&mut self, old: &[Position], new: &[Position]) {
        let old = self.old.stretch(old, |id| self.map.to_new(OldId(id)));
        let new = self.new.stretch(new, |id| self.map.to_old(NewId(id)).map(|_| NewId(id)));
        table::align(&old, &new, self.aligned);
    }
}

/// The runs of keys that two sequences share, as a range of the old and a start in the new.
fn stretches(old: &[u32], new: &[u32]) -> Vec<(Range<usize>, usize)> {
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
    let common = common_subsequence(old, new, |&key| key.into());
    let stretch = |run: &[(u32, u32)]| (run[0].0 as usize..run[0].0 as usize + run.len(), run[0].1 as usize);
    common.chunk_by(|a, b| (a.0 + 1, a.1 + 1) == *b).map(stretch).collect()
}
