//! Aligns two stretches of instructions by dynamic programming, which weighs how alike each two of them are.

use super::clues::Clue;
use super::indexed::Indexed;
use crate::hash::mix;
use crate::module::{Id, Position};
use crate::script::NewId;
use std::ops::Range;

/// Unbroken runs get a little extra, as edits tend to be compact.
const RUN_BONUS: u32 = 2;

/// All that is weighed of some instructions. The table looks at each many times, so it is gathered once.
pub(super) struct Stretch {
    steps: Vec<Step>,
    /// For each input and result, a value that it shares with the IDs that it is matched with or still could be.
    marks: Vec<u64>,
}

struct Step {
    position: Position,
    opcode: u32,
    shape: u64,
    clue: Clue,
    has_result: bool,
    /// The result, if it is matched.
    shared_result: Option<NewId>,
    /// A hash of the result's debug name, or 0.
    name: u64,
    marks: Range<usize>,
}

impl Stretch {
    pub fn new(
        side: &Indexed,
        instructions: impl ExactSizeIterator<Item = (Position, Clue)>,
        shared: impl Fn(Id) -> Option<NewId>,
    ) -> Stretch {
        let mut marks = Vec::with_capacity(4 * instructions.len());
        let mark = |id: Id| shared(id).map_or(side.facts[id].kind, |NewId(id)| mix(2, id.0.into()));
        let step = |(position, clue)| {
            let (result, start) = (side.result(position), marks.len());
            side.inputs(position).for_each(|id| marks.push(mark(id)));
            marks.extend(result.map(mark));
            Step {
                position,
                opcode: side.opcode(position),
                shape: side.shape(position),
                clue,
                has_result: result.is_some(),
                shared_result: result.and_then(&shared),
                name: result.map_or(0, |id| side.name(id)),
                marks: start..marks.len(),
            }
        };
        Stretch { steps: instructions.map(step).collect(), marks }
    }

    /// The index of each step, after its opcode and sorted by it.
    fn by_opcode(&self) -> Vec<(u32, u32)> {
        let mut steps: Vec<(u32, u32)> = self.steps.iter().map(|step| step.opcode).zip(0..).collect();
        steps.sort_unstable();
        steps
    }
}

/// Adds the alignment with the highest total likeness to `aligned`. Two instructions can be aligned if they have the same
/// opcode, or if their results are matched.
pub(super) fn align(old: &Stretch, new: &Stretch, aligned: &mut Vec<(Position, Position)>) {
    // Each cell holds its best total, doubled, and in the lowest bit whether it pairs its two instructions.
    let width = new.steps.len() + 1;
    let mut table = vec![0u32; (old.steps.len() + 1) * width];
    table[0] = 1;
    let by_opcode = new.by_opcode();
    let mut by_result: Vec<(NewId, u32)> =
        new.steps.iter().zip(0..).filter_map(|(step, index)| Some((step.shared_result?, index))).collect();
    by_result.sort_unstable();
    for (i, a) in old.steps.iter().enumerate() {
        let (above, row) = table[i * width..(i + 2) * width].split_at_mut(width);
        let marks = &old.marks[a.marks.clone()];
        let mut pair_with = |j: usize| {
            let b = &new.steps[j];
            let gain = likeness(a, b, marks, &new.marks[b.marks.clone()]) + RUN_BONUS * (above[j] & 1);
            row[j + 1] = (above[j] | 1) + 2 * gain;
        };
        indices_of(&by_opcode, a.opcode).for_each(&mut pair_with);
        if let Some(result) = a.shared_result {
            indices_of(&by_result, result).filter(|&j| new.steps[j].opcode != a.opcode).for_each(pair_with);
        }
        let mut left = 0;
        for (cell, &above) in row[1..].iter_mut().zip(&above[1..]) {
            let unless_left = (*cell).max(above & !1);
            *cell = unless_left.max(left);
            left = left.max(unless_left & !1);
        }
    }
    let (start, mut i, mut j) = (aligned.len(), old.steps.len(), new.steps.len());
    while i > 0 && j > 0 {
        if table[i * width + j] & 1 == 1 {
            (i, j) = (i - 1, j - 1);
            aligned.push((old.steps[i].position, new.steps[j].position));
        } else if table[(i - 1) * width + j] >= table[i * width + j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    aligned[start..].reverse();
}

fn indices_of<K: Ord + Copy>(sorted: &[(K, u32)], key: K) -> impl Iterator<Item = usize> {
    let from_key = &sorted[sorted.partition_point(|entry| entry.0 < key)..];
    from_key.iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1 as usize)
}

/// Instructions that can be kept outweigh those that are merely alike.
#[inline]
fn likeness(a: &Step, b: &Step, old_marks: &[u64], new_marks: &[u64]) -> u32 {
    let same_users = a.has_result & b.has_result & (a.clue.users == b.clue.users);
    let same_name = (a.name != 0) & (a.name == b.name);
    let same_result = a.shared_result.is_some() & (a.shared_result == b.shared_result);
    let identity = 10 * u32::from(same_users) + 10 * u32::from(same_name) + 6 * u32::from(same_result);
    if a.shape != b.shape {
        return 3 + identity;
    }
    let count = old_marks.len() as u32;
    let possible: u32 = old_marks.iter().zip(new_marks).map(|(x, y)| u32::from(x == y)).sum();
    let inputs = 8 * u32::from(a.clue.own == b.clue.own) + 10 * u32::from(a.clue.inputs == b.clue.inputs);
    identity + inputs + if possible == count { 40 } else { 6 + 16 * possible / count }
}
