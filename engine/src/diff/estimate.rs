//! About how many lines a text diff would show, without the time that one takes on a renumbered file.

use crate::hash::mix;
use crate::read::Document;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// How many of its equals on the other side a line may be kept as. They are those nearest to its own turn.
const CANDIDATES: usize = 8;

/// A binary counts as a line per instruction.
pub(super) fn text_diff_lines(old: &Document, new: &Document) -> u64 {
    let (old, new) = (line_hashes(old), line_hashes(new));
    let prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[prefix..old.len() - suffix], &new[prefix..new.len() - suffix]);
    (old.len() + new.len() - 2 * common_length(old, new)) as u64
}

/// Where a line's equals are among the old lines sorted by content, and how many of its own have been seen.
#[derive(Default)]
struct Equals {
    start: u32,
    count: u32,
    seen: u32,
}

/// The length of a common subsequence, by the method of Hunt and Szymanski. It is the longest unless lines repeat often.
fn common_length(old: &[u64], new: &[u64]) -> usize {
    if old.is_empty() || new.is_empty() {
        return 0;
    }
    let mut sorted: Vec<(u64, u32)> = old.iter().copied().zip(0..).collect();
    sorted.sort_unstable();
    let mut equals: FxHashMap<u64, Equals> = FxHashMap::with_capacity_and_hasher(old.len(), Default::default());
    for (start, &(line, _)) in (0..).zip(&sorted) {
        equals.entry(line).or_insert(Equals { start, ..Equals::default() }).count += 1;
    }
    // `ends[n]` is the earliest old line on which a common subsequence of length n + 1 can end.
    let mut ends: Vec<u32> = Vec::new();
    for line in new {
        let Some(equals) = equals.get_mut(line) else { continue };
        let all = &sorted[equals.start as usize..][..equals.count as usize];
        let first = (equals.seen as usize).saturating_sub(CANDIDATES / 2).min(all.len().saturating_sub(CANDIDATES));
        equals.seen += 1;
        for &(_, index) in all[first..].iter().take(CANDIDATES).rev() {
            let length = ends.partition_point(|&end| end < index);
            match ends.get_mut(length) {
                Some(end) => *end = index,
                None => ends.push(index),
            }
        }
    }
    ends.len()
}

fn line_hashes(document: &Document) -> Vec<u64> {
    if !document.source.is_binary {
        let (text, mut start) = (document.source.text.as_bytes(), 0);
        let last = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
        let line = |end: usize| FxBuildHasher.hash_one(&text[std::mem::replace(&mut start, end + 1)..end]);
        return memchr::memchr_iter(b'\n', text).chain(last).map(line).collect();
    }
    let instructions = document.modules.iter().flat_map(|module| {
        (0..module.len()).map(move |position| {
            let ids = module.uses(position).chain(module.result(position));
            ids.map(|id| module.spellings[id].hash()).fold(crate::program::shape(module, position), mix)
        })
    });
    instructions.collect()
}
