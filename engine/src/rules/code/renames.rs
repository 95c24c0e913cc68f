//! Private names that are spelled otherwise everywhere. Each is one edit, and the other edits are found in the new names.

use super::Subject;
use crate::code::names::Names;
use crate::code::{Code, CodeLine, Kind};
use crate::model::rule::Phrase;
use crate::model::{Both, Change, Hole, Role, Side};
use crate::rules::statement::Statement;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// Old to new.
pub(super) type Renames<'a> = BTreeMap<&'a str, &'a str>;

/// Pairs the names that only one file has, where their declarations are otherwise the same.
pub(super) fn find<'a>(subject: &Subject<'_, 'a>, names: &Both<Names<'a>>) -> Renames<'a> {
    let is_free = |side: Side, name: &str| {
        let is_fixed = Side::BOTH.iter().any(|&each| names[each].is_fixed(name));
        !is_fixed && names[side].is_private(name) && names[side.other()].usage(name).is_none()
    };
    let erased = |side: Side, line: &CodeLine<'a>| {
        let is_erased = |token: &crate::code::Token| token.kind == Kind::Name && is_free(side, token.text);
        let declares = line.tokens.iter().any(|token| token.is_declared && is_erased(token));
        declares.then(|| Vec::from_iter(line.tokens.iter().map(|token| if is_erased(token) { "" } else { token.text })))
    };
    let (mut renames, mut taken) = (Renames::new(), FxHashSet::default());
    for run in subject.rows.chunk_by(|a, b| a.0 != Change::Same && b.0 != Change::Same).filter(|run| run.len() > 1) {
        let mut added: FxHashMap<Vec<&str>, VecDeque<&CodeLine>> = FxHashMap::default();
        for line in run.iter().filter_map(|row| row.2).map(|line| &subject.code.new.lines[line]) {
            erased(Side::New, line).into_iter().for_each(|words| added.entry(words).or_default().push_back(line));
        }
        for old in run.iter().filter_map(|row| row.1).map(|line| &subject.code.old.lines[line]) {
            let Some(new) = erased(Side::Old, old).and_then(|words| added.get_mut(&words)?.pop_front()) else {
                continue;
            };
            for (old, new) in
                old.tokens.iter().zip(&new.tokens).filter(|(old, new)| old.is_declared && old.text != new.text)
            {
                if !renames.contains_key(old.text) && taken.insert(new.text) {
                    renames.insert(old.text, new.text);
                }
            }
        }
    }
    renames
}

/// Only the tokens change, and each line keeps its text.
pub(super) fn apply<'a>(renames: &Renames<'a>, old: &Code<'a>) -> Code<'a> {
    let mut code = old.clone();
    for token in code.lines.iter_mut().flat_map(|line| &mut line.tokens).filter(|token| token.kind == Kind::Name) {
        token.text = renames.get(token.text).unwrap_or(&token.text);
    }
    code
}

pub(super) fn statement(old: &str, new: &str) -> Statement {
    let line = |side, hole| Phrase::default().hole(hole).within_line().on(side);
    let remark = Phrase::from("; a name that only this file uses becomes one that it did not have, everywhere");
    let holes =
        [("‹old name›", old), ("‹new name›", new)].map(|(hole, name)| Hole::new(hole, name).with_role(Role::Value));
    let lines = [line(Side::Old, "‹old name›"), line(Side::New, "‹new name›"), remark.unsigned()];
    Statement::new("Rename a private name", lines, holes.into())
}
