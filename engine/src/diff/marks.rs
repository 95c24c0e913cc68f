//! Finds which added line replaces which removed one, and marks the words in which they differ.

use crate::line_diff::line_diff;
use crate::model::{Change, Line, TokenKind};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// A longer line of text is marked by whole words, which takes no search.
const LONGEST_TEXT: usize = 400;

pub(super) fn mark(lines: &mut [Line]) {
    for run in lines.chunk_by_mut(|a, b| a.change != Change::Same && b.change != Change::Same && !b.after_gap) {
        if run[0].change != run[run.len() - 1].change {
            for (old, new) in replacements(run) {
                (run[old].marks, run[new].marks) = differing_words(&run[old], &run[new]);
            }
        }
    }
}

/// Pairs lines by their result, then by their opcode and first operand, then by their opcode alone.
fn replacements(run: &[Line]) -> Vec<(usize, usize)> {
    if run.len() == 2 {
        return vec![(0, 1)];
    }
    let keys: [fn(&Line) -> Option<&str>; 3] =
        [|line| line.tokens_of(TokenKind::Result).next(), |line| opening(line, 2), |line| opening(line, 1)];
    let (mut pairs, mut is_paired) = (Vec::new(), vec![false; run.len()]);
    for key in keys {
        let mut removed: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
        for (index, line) in run.iter().enumerate() {
            let Some(key) = key(line).filter(|_| !is_paired[index]) else { continue };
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

/// The first words of a line that defines no ID.
fn opening(line: &Line, count: usize) -> Option<&str> {
    let words = words(line);
    let (&(start, _), &(last_start, last)) = (words.first()?, words.get(count - 1)?);
    let has_result = line.tokens_of(TokenKind::Result).next().is_some();
    (!has_result).then(|| &line.text[start as usize..last_start as usize + last.len()])
}

type Marks = Vec<(u32, u32)>;

/// Marks word by word where the lines have as many, and else everything between their common ends.
fn differing_words(old: &Line, new: &Line) -> (Marks, Marks) {
    if old.tokens.is_empty() && old.text.len().max(new.text.len()) <= LONGEST_TEXT {
        return differing_pieces(&old.text, &new.text);
    }
    let (a, b) = (words(old), words(new));
    let prefix = a.iter().zip(&b).take_while(|(x, y)| x.1 == y.1).count();
    let suffix = a[prefix..].iter().rev().zip(b[prefix..].iter().rev()).take_while(|(x, y)| x.1 == y.1).count();
    // A line that has become something else entirely is not helped by marks.
    let is_other_instruction =
        a.len() != b.len() && prefix + suffix <= 1 && old.tokens_of(TokenKind::Result).next().is_some();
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

/// Source code has few blanks, so text is compared by its names, numbers and signs.
fn differing_pieces(old: &str, new: &str) -> (Marks, Marks) {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.as_bytes().chunk_by(|a, b| is_plain(a) && is_plain(b))));
    let (mut marks, mut ends, mut kept) = ([Marks::new(), Marks::new()], [0, 0], 0);
    for (change, i, j) in line_diff(&old, &new) {
        for (side, piece) in [i.map(|i| old[i]), j.map(|j| new[j])].into_iter().enumerate() {
            let Some(piece) = piece else { continue };
            let start = ends[side];
            ends[side] += piece.len() as u32;
            match marks[side].last_mut() {
                _ if change == Change::Same => kept += usize::from(is_plain(&piece[0])),
                Some(last) if last.1 == start => last.1 = ends[side],
                _ => marks[side].push((start, ends[side])),
            }
        }
    }
    // A line that has become something else entirely is not helped by marks.
    if kept == 0 { Default::default() } else { marks.into() }
}

/// A line's tokens, each with its start. Text and strings are split at their blanks.
fn words(line: &Line) -> Vec<(u32, &str)> {
    let whole = line.tokens.is_empty().then_some(0..line.text.len());
    let mut words = Vec::new();
    for range in line.tokens.iter().map(|token| token.range()).chain(whole) {
        let mut start = range.start as u32;
        for word in line.text[range].split(' ') {
            words.extend((!word.is_empty()).then_some((start, word)));
            start += word.len() as u32 + 1;
        }
    }
    words
}
