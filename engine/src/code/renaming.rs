//! Finds the one-to-one map under which a file's generated names become the other file's.

use super::names::{Names, stem};
use super::pairing::pair_lines;
use super::tokens::PRIME;
use super::{Code, CodeLine, Kind, Token};
use crate::line_diff::line_diff;
use crate::model::{Both, Change, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::cmp::Reverse;

/// A line that is the same apart from its names says more than one that was edited too.
const VOTES_OF_KEPT_LINE: u32 = 4;

#[derive(Default)]
pub(crate) struct Renaming<'a> {
    /// Old to new, also where they are equal.
    partners: FxHashMap<&'a str, &'a str>,
    /// The new names that have a partner.
    taken: FxHashSet<&'a str>,
    generated: Both<FxHashSet<&'a str>>,
}

#[derive(Default)]
struct Ballot<'a> {
    votes: FxHashMap<(&'a str, &'a str), u32>,
    /// The names that occur unchanged in a line whose counterpart is beyond doubt.
    unchanged: FxHashSet<&'a str>,
}

impl<'a> Renaming<'a> {
    pub fn find(code: &Both<Code<'a>>) -> Renaming<'a> {
        let mut renaming = Renaming { generated: generated_names(code), ..Renaming::default() };
        if renaming.generated.old.is_empty() || renaming.generated.new.is_empty() {
            return renaming;
        }
        let ballot = renaming.vote(code);
        let mut candidates = Vec::from_iter(ballot.votes);
        candidates.sort_unstable_by_key(|&((old, new), votes)| (Reverse(votes), old != new, old, new));
        let unchanged = ballot.unchanged.into_iter().map(|name| (name, name));
        for (old, new) in unchanged.chain(candidates.into_iter().map(|(pair, _)| pair)) {
            if !renaming.partners.contains_key(old) && renaming.taken.insert(new) {
                renaming.partners.insert(old, new);
            }
        }
        renaming
    }

    /// Aligns the files with their serial numbers erased. Each name votes for the one that stands in its place.
    fn vote(&self, code: &Both<Code<'a>>) -> Ballot<'a> {
        let erased = Both::from_fn(|side| {
            let erase = |token: &Token<'a>| if self.is_generated(side, token) { stem(token.text) } else { token.text };
            Vec::from_iter(code[side].lines.iter().map(|line| Vec::from_iter(line.tokens.iter().map(erase))))
        });
        let mut copies: FxHashMap<&[&str], usize> = FxHashMap::default();
        erased.old.iter().chain(&erased.new).for_each(|line| *copies.entry(line).or_default() += 1);

        let mut ballot = Ballot::default();
        let mut count = |lines: Both<usize>, is_kept: bool| {
            let is_certain = is_kept && copies[&erased.old[lines.old][..]] == 2;
            for (_, i, j) in line_diff(&erased.old[lines.old], &erased.new[lines.new]) {
                let Some((i, j)) = i.zip(j) else { continue };
                let (old, new) = (&code.old.lines[lines.old].tokens[i], &code.new.lines[lines.new].tokens[j]);
                if self.is_generated(Side::Old, old) && self.is_generated(Side::New, new) {
                    *ballot.votes.entry((old.text, new.text)).or_default() +=
                        if is_kept { VOTES_OF_KEPT_LINE } else { 1 };
                    ballot.unchanged.extend((is_certain && old.text == new.text).then_some(old.text));
                }
            }
        };
        for run in line_diff(&erased.old, &erased.new).chunk_by(|a, b| a.0 != Change::Same && b.0 != Change::Same) {
            if let &[(_, Some(old), Some(new))] = run {
                count(Both { old, new }, true);
                continue;
            }
            let changed =
                Both::from_fn(|side| Vec::from_iter(run.iter().filter_map(|&(_, old, new)| Both { old, new }[side])));
            let lines = Both::from_fn(|side| changed[side].iter().map(|&line| erased[side][line].clone()).collect());
            for pair in pair_lines(&lines) {
                count(Both::from_fn(|side| changed[side][pair[side]]), false);
            }
        }
        ballot
    }

    fn is_generated(&self, side: Side, token: &Token) -> bool {
        token.kind == Kind::Name && self.generated[side].contains(token.text)
    }

    /// Whether the name is a generated one that stands for nothing in the other file, even if that file spells one so.
    pub fn is_without_partner(&self, side: Side, name: &str) -> bool {
        let is_partner = self.taken.contains(name);
        !is_partner && self.generated[side].contains(name.trim_end_matches(PRIME))
    }

    /// An old line in the new file's names. A name that the new file gave to something else gets a prime, so no two
    /// names become one.
    pub fn apply(&self, line: &CodeLine<'a>) -> Cow<'a, str> {
        let (mut renamed, mut copied) = (String::new(), 0);
        for token in line.tokens.iter().filter(|token| token.kind == Kind::Name) {
            let name: Cow<str> = match self.partners.get(token.text) {
                Some(&new) if new != token.text => new.into(),
                None if self.taken.contains(token.text) => format!("{}{PRIME}", token.text).into(),
                _ => continue,
            };
            renamed.extend([&line.text[copied..token.start], &name]);
            copied = token.start + token.text.len();
        }
        if copied == 0 { line.text.into() } else { (renamed + &line.text[copied..]).into() }
    }

    /// The names that differ, old and new, in order.
    pub fn changes(&self) -> Vec<(&'a str, &'a str)> {
        let mut changes =
            Vec::from_iter(self.partners.iter().map(|(old, new)| (*old, *new)).filter(|(old, new)| old != new));
        changes.sort_unstable_by_key(|&(old, _)| (stem(old), old.len(), old));
        changes
    }
}

/// The private names that have a serial number, or share their stem with one that has.
fn generated_names<'a>(code: &Both<Code<'a>>) -> Both<FxHashSet<&'a str>> {
    let names = Both::from_fn(|side| Names::of(&code[side]));
    let all = || names.old.all().chain(names.new.all());
    if all().any(|name| name.contains(PRIME)) {
        return Both::default();
    }
    let numbered_stems: FxHashSet<&str> = all().filter(|name| stem(name) != *name).map(stem).collect();
    Both::from_fn(|side| {
        let is_free =
            |name: &str| !names.old.is_fixed(name) && !names.new.is_fixed(name) && names[side].is_private(name);
        names[side].all().filter(|name| numbered_stems.contains(stem(name)) && is_free(name)).collect()
    })
}

/// Checks, without the map, that each pair of lines differs only in names, and that those correspond one to one.
pub(crate) fn confirm<'c, 'a: 'c>(kept: impl Iterator<Item = Both<&'c CodeLine<'a>>>) -> bool {
    let mut partners: Both<FxHashMap<&str, &str>> = Both::default();
    let mut agree = |(old, new): (&Token<'a>, &Token<'a>)| match old.kind {
        Kind::Name if new.kind == Kind::Name => {
            *partners.old.entry(old.text).or_insert(new.text) == new.text
                && *partners.new.entry(new.text).or_insert(old.text) == old.text
        }
        _ => old.text == new.text,
    };
    kept.into_iter().all(|Both { old, new }| {
        old.tokens.len() == new.tokens.len() && old.tokens.iter().zip(&new.tokens).all(&mut agree)
    })
}
