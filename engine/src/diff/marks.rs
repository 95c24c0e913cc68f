//! Finds which added line replaces which removed one, and marks the words in which they differ.

use super::model::{Change, Line};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub(super) fn mark(lines: &mut [Line]) {
    for run in lines.chunk_by_mut(|a, b| a.change != Change::Same && b.change != Change::Same && !b.after_gap) {
        if run[0].change != run[run.len() - 1].change {
            for (old, new) in replacements(run) {
                (run[old].marks, run[new].marks) = differing_words(&run[old].text, &run[new].text);
            }
        }
    }
}

/// Pairs lines by their result, then by their opcode and first operand, then by their opcode alone.
fn replacements(run: &[Line]) -> Vec<(usize, usize)> {
    if run.len() == 2 {
        return vec![(0, 1)];
    }
    let keys: [fn(&str) -> Option<&str>; 3] = [
        |text| Some(text.strip_prefix('%')?.split_once(' ')?.0),
        |text| Some(&text[..memchr::memchr_iter(b' ', text.as_bytes()).nth(1)?]).filter(|_| !text.starts_with('%')),
        |text| text.split(' ').next().filter(|_| !text.starts_with('%')),
    ];
    let (mut pairs, mut is_paired) = (Vec::new(), vec![false; run.len()]);
    for key in keys {
        let mut removed: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
        for (index, line) in run.iter().enumerate() {
            let Some(key) = key(line.text.trim_start()).filter(|_| !is_paired[index]) else { continue };
            if line.change == Change::Removed {
                removed.entry(key).or_default().push_back(index);
            } else if let Some(old) = removed.get_mut(key).and_then(VecDeque::pop_front) {
                (is_paired[old], is_paired[index]) = (true, true);
                pairs.push((old, index));
            }
        }
    }
    pairs
}

type Marks = Vec<(u32, u32)>;

/// Marks word by word where the lines have as many, and else everything between their common ends.
fn differing_words(old: &str, new: &str) -> (Marks, Marks) {
    let (a, b) = (words(old), words(new));
    let prefix = a.iter().zip(&b).take_while(|(x, y)| x.1 == y.1).count();
    let suffix = a[prefix..].iter().rev().zip(b[prefix..].iter().rev()).take_while(|(x, y)| x.1 == y.1).count();
    // A line that has become something else entirely is not helped by marks.
    let is_other_instruction = a.len() != b.len() && prefix + suffix <= 2 && a.get(1).is_some_and(|word| word.1 == "=");
    if prefix + suffix == 0 || is_other_instruction {
        return Default::default();
    }
    let span = |&(start, word): &(u32, &str)| (start, start + word.len() as u32);
    let (a, b) = (&a[prefix..a.len() - suffix], &b[prefix..b.len() - suffix]);
    if a.len() == b.len() {
        return a.iter().zip(b).filter(|(x, y)| x.1 != y.1).map(|(x, y)| (span(x), span(y))).unzip();
    }
    let absent = |these: &[(u32, &str)], others: &[(u32, &str)]| -> Marks {
        let others: rustc_hash::FxHashSet<&str> = others.iter().map(|other| other.1).collect();
        these.iter().filter(|word| !others.contains(word.1)).map(span).collect()
    };
    (absent(a, b), absent(b, a))
}

fn words(text: &str) -> Vec<(u32, &str)> {
    let mut start = 0;
    let mut words = Vec::new();
    for word in text.split(' ') {
        words.extend((!word.is_empty()).then_some((start, word)));
        start += word.len() as u32 + 1;
    }
    words
}
