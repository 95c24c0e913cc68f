//! Finds which of some added lines is which of the removed ones, edited.

use crate::model::Both;
use std::ops::Range;

/// Longer runs are cut into parts of about this many lines.
const MOST_LINES: usize = 128;
const LEAST_LIKENESS: u32 = 50;
/// What it counts for that two lines assign to the same thing.
const SAME_HEAD: u32 = 50;

struct Words<'w, 'a> {
    all: &'w [&'a str],
    /// Without punctuation, which any two lines share.
    sorted: Vec<&'a str>,
    head: Option<&'w [&'a str]>,
}

/// The pairs, in order. A line is given as its tokens.
pub(crate) fn pair_lines(lines: &Both<Vec<Vec<&str>>>) -> Vec<Both<usize>> {
    let words = Both::from_fn(|side| Vec::from_iter(lines[side].iter().map(|line| Words::new(line))));
    let parts = words.old.len().max(words.new.len()).div_ceil(MOST_LINES);
    let range = |length: usize, part: usize| length * part / parts..length * (part + 1) / parts;
    (0..parts).flat_map(|part| pair_part(&words, Both::from_fn(|side| range(words[side].len(), part)))).collect()
}

fn pair_part(words: &Both<Vec<Words>>, part: Both<Range<usize>>) -> Vec<Both<usize>> {
    let (old, new) = (&words.old[part.old.clone()], &words.new[part.new.clone()]);
    // `best[i][j]` is the most likeness that the lines from `i` and from `j` on can have.
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            best[i][j] = best[i + 1][j].max(best[i][j + 1]).max(best[i + 1][j + 1] + old[i].likeness(&new[j]));
        }
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while best[i][j] > 0 {
        let likeness = old[i].likeness(&new[j]);
        if likeness > 0 && best[i][j] == best[i + 1][j + 1] + likeness {
            pairs.push(Both { old: part.old.start + i, new: part.new.start + j });
            (i, j) = (i + 1, j + 1);
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            j += 1;
        }
    }
    pairs
}

impl<'w, 'a> Words<'w, 'a> {
    fn new(all: &'w [&'a str]) -> Words<'w, 'a> {
        let mut sorted: Vec<&str> = all.iter().copied().filter(|word| !"( ) [ ] { } ; ,".contains(word)).collect();
        sorted.sort_unstable();
        let head_end = all.iter().position(|word| matches!(*word, "=" | ";"));
        let head_end = head_end.filter(|&end| end > 0).map(|end| if all[0] == "return" { 1 } else { end });
        Words { all, sorted, head: head_end.map(|end| &all[..end]) }
    }

    /// The share of their words that both have, in percent, or 0 if they are not alike.
    fn likeness(&self, other: &Words) -> u32 {
        if self.all == other.all {
            return 100 + SAME_HEAD;
        }
        let (mut i, mut j, mut shared) = (0, 0, 0);
        while let (Some(mine), Some(theirs)) = (self.sorted.get(i), other.sorted.get(j)) {
            let order = mine.cmp(theirs);
            shared += usize::from(order.is_eq());
            (i, j) = (i + usize::from(order.is_le()), j + usize::from(order.is_ge()));
        }
        let share = (200 * shared / (self.sorted.len() + other.sorted.len()).max(1)) as u32;
        let likeness = share + if self.head.is_some() && self.head == other.head { SAME_HEAD } else { 0 };
        if likeness < LEAST_LIKENESS { 0 } else { likeness }
    }
}
