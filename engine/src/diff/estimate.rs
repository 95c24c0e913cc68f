//! About how many lines a text diff would show, without the time that one takes on a renumbered file.

use crate::ascending;
use crate::hash::mix;
use crate::read::{Document, preamble};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How many of its equals on the other side a line may be kept as. They are those nearest to its own turn.
const CANDIDATES: usize = 8;

/// Short, as a rare collision does an estimate no harm.
type LineHash = u32;

/// A binary counts as a line per instruction.
pub(super) fn text_diff_lines(old: &Document, new: &Document) -> u64 {
    let [old, new] = match old.source.is_binary || new.source.is_binary {
        true => [old, new].map(|document| match document.source.is_binary {
            true => instruction_hashes(document),
            false => line_hashes(document.source.text.as_bytes()),
        }),
        false => without_common_lines(old.source.text.as_bytes(), new.source.text.as_bytes()).map(line_hashes),
    };
    let prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[prefix..old.len() - suffix], &new[prefix..new.len() - suffix]);
    (old.len() + new.len() - 2 * common_length(old, new)) as u64
}

/// The length of a common subsequence, by the method of Hunt and Szymanski. It is the longest unless lines repeat often.
fn common_length(old: &[LineHash], new: &[LineHash]) -> usize {
    if old.is_empty() || new.is_empty() {
        return 0;
    }
    let mut equals = Equals::among(old);
    // `ends[n]` is the earliest old line on which a common subsequence of length n + 1 can end.
    let mut ends: Vec<u32> = Vec::new();
    for line in new {
        for &index in equals.next_candidates(line).iter().rev() {
            ascending::extend(&mut ends, index, |&end| end < index);
        }
    }
    ends.len()
}

/// The old lines, in groups of equal ones.
struct Equals {
    group_of_line: FxHashMap<LineHash, u32>,
    /// By group: where it starts in `indices`, and how many new lines have asked for it.
    starts: Vec<u32>,
    asked: Vec<u32>,
    indices: Vec<u32>,
}

impl Equals {
    fn among(lines: &[LineHash]) -> Equals {
        let mut group_of_line = FxHashMap::with_capacity_and_hasher(lines.len(), FxBuildHasher);
        let group = |&line: &LineHash| {
            let next = group_of_line.len() as u32;
            *group_of_line.entry(line).or_insert(next)
        };
        let groups: Vec<u32> = lines.iter().map(group).collect();
        let mut starts = vec![0; group_of_line.len() + 1];
        groups.iter().for_each(|&group| starts[group as usize] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        // Each group is filled from its end, which leaves `starts` at its start.
        let mut indices = vec![0; lines.len()];
        for (index, &group) in groups.iter().enumerate().rev() {
            starts[group as usize] -= 1;
            indices[starts[group as usize] as usize] = index as u32;
        }
        Equals { asked: vec![0; group_of_line.len()], group_of_line, starts, indices }
    }

    /// The old lines that the next new line with this content may be kept as, in their order.
    fn next_candidates(&mut self, line: &LineHash) -> &[u32] {
        let Some(group) = self.group_of_line.get(line).map(|&group| group as usize) else { return &[] };
        let all = &self.indices[self.starts[group] as usize..self.starts[group + 1] as usize];
        let turn = self.asked[group] as usize;
        self.asked[group] += 1;
        let first = turn.saturating_sub(CANDIDATES / 2).min(all.len().saturating_sub(CANDIDATES));
        &all[first..all.len().min(first + CANDIDATES)]
    }
}

/// Two texts without most of the lines that both begin or end with. It is quicker to compare bytes than to hash lines.
fn without_common_lines<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    const STEP: usize = 64;
    let same_start = preamble::common_length(old, new);
    let start = memchr::memrchr(b'\n', &old[..same_start]).map_or(0, |line_end| line_end + 1);
    let (old, new) = (&old[start..], &new[start..]);
    let same_end = STEP * old.rchunks_exact(STEP).zip(new.rchunks_exact(STEP)).take_while(|(a, b)| a == b).count();
    let dropped = memchr::memchr(b'\n', &old[old.len() - same_end..]).map_or(0, |line_end| same_end - line_end - 1);
    [old, new].map(|text| &text[..text.len() - dropped])
}

fn line_hashes(text: &[u8]) -> Vec<LineHash> {
    let mut start = 0;
    let last = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
    let line = |end: usize| FxBuildHasher.hash_one(&text[std::mem::replace(&mut start, end + 1)..end]) as LineHash;
    memchr::memchr_iter(b'\n', text).chain(last).map(line).collect()
}

fn instruction_hashes(document: &Document) -> Vec<LineHash> {
    let instructions = document.modules.iter().flat_map(|module| {
        (0..module.len()).map(move |position| {
            let ids = module.uses(position).chain(module.result(position));
            ids.map(|id| module.spelling(id).hash()).fold(crate::program::shape(module, position), mix) as LineHash
        })
    });
    instructions.collect()
}
