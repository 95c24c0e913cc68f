//! Rules for edits to source code.
//!
//! Generated code packs many operations into a line, so a line may hold several edits. The steps are:
//!
//! 1. [`renames`] gives the old file the new one's private names.
//! 2. [`temporaries`] puts the value of a new temporary back where it is used, so that the statement can be recognised.
//! 3. Removed and added statements are paired.
//! 4. [`initial_values`] finds the assignments that moved into a declaration or out of one.
//! 5. [`within`] states what changed inside each pair, with the [`definitions`] of its names.
//! 6. [`whole`] states the lines that are left.
//!
//! A rule that [`confirm`] does not find in the code is stated literally.

mod confirm;
mod definitions;
mod initial_values;
mod renames;
mod temporaries;
mod whole;
mod within;
mod writer;

use super::statement::Statement;
use crate::code::Code;
use crate::code::names::Names;
use crate::code::pairing::pair_lines;
use crate::code::renaming::Renaming;
use crate::line_diff::Row;
use crate::model::rule::Phrase;
use crate::model::{Both, Change, FileDiff, Hole, Line, Role, Side};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use temporaries::Expanded;
use writer::plain;

/// How many table cells the alignments of one file may take. The statements after that are stated whole.
const BUDGET: usize = 200_000_000;

/// Two files in the same names, and their line diff.
pub(crate) struct Subject<'s, 'a> {
    pub code: Both<&'s Code<'a>>,
    pub renaming: &'s Renaming<'a>,
    pub rows: &'s [Row],
}

/// A line of one file, from 0.
type SidedLine = (Side, usize);

/// The edits that each changed line has a part in.
#[derive(Default)]
pub(crate) struct Owners {
    edits: FxHashMap<SidedLine, Vec<u32>>,
}

/// The work on one file.
struct Work<'s, 'a> {
    subject: &'s Subject<'s, 'a>,
    /// The old file before its private names were changed.
    original: &'s Code<'a>,
    names: Both<Names<'a>>,
    /// Each line's counterpart, whether it is kept or edited.
    partners: Both<Vec<Option<usize>>>,
    owners: Owners,
    diff: &'s mut FileDiff,
    budget: usize,
}

impl<'s, 'a> Subject<'s, 'a> {
    pub fn add_edits(&self, diff: &mut FileDiff) -> Owners {
        let mut names = Both::from_fn(|side| Names::of(self.code[side]));
        let renames = renames::find(self, &names);
        let renamed = (!renames.is_empty()).then(|| renames::apply(&renames, self.code.old));
        renamed.iter().for_each(|code| names.old = Names::of(code));
        let code = Both { old: renamed.as_ref().unwrap_or(self.code.old), new: self.code.new };
        let mut work = Work {
            subject: &Subject { code, renaming: self.renaming, rows: self.rows },
            original: self.code.old,
            names,
            partners: Both::from_fn(|side| vec![None; self.code[side].lines.len()]),
            owners: Owners::default(),
            diff,
            budget: BUDGET,
        };
        let mut pairs: Vec<Both<Expanded>> = Vec::new();
        for run in self.rows.chunk_by(|a, b| a.0 != Change::Same && b.0 != Change::Same) {
            match *run {
                [(_, Some(old), Some(new))] => work.join(Both { old, new }),
                _ => pairs.extend(work.pair_statements(run)),
            }
        }
        pairs.iter().for_each(|pair| work.join(Both { old: pair.old.line, new: pair.new.line }));
        pairs.iter().for_each(|pair| work.add_temporaries(pair));
        let explained = work.add_initial_values();
        pairs.iter().filter(|pair| !explained.contains(&pair.new.line)).for_each(|pair| work.add_edits_within(pair));
        Side::BOTH.into_iter().for_each(|side| work.add_whole_lines(side));
        work.add_renames(&renames);
        work.owners
    }
}

impl<'a> Work<'_, 'a> {
    fn join(&mut self, lines: Both<usize>) {
        (self.partners.old[lines.old], self.partners.new[lines.new]) = (Some(lines.new), Some(lines.old));
    }

    fn pair_statements(&self, run: &[Row]) -> Vec<Both<Expanded<'a>>> {
        let changed =
            Both::from_fn(|side| Vec::from_iter(run.iter().filter_map(|&(_, old, new)| Both { old, new }[side])));
        let statements = Both::from_fn(|side| self.expand(side, &changed));
        let words = |statement: &Expanded<'a>| statement.tokens.iter().map(|token| token.text).collect();
        let pairs = pair_lines(&Both::from_fn(|side| statements[side].iter().map(words).collect()));
        pairs.iter().map(|pair| Both::from_fn(|side| statements[side][pair[side]].clone())).collect()
    }

    /// Whether the line is removed or added, and nothing has accounted for it yet.
    fn is_open(&self, (side, line): SidedLine) -> bool {
        self.partners[side][line].is_none() && !self.owners.edits.contains_key(&(side, line))
    }

    fn is_one_sided(&self, side: Side, name: &str) -> bool {
        self.names[side.other()].usage(name).is_none() || self.subject.renaming.is_without_partner(side, name)
    }

    /// Whether two lines differ in renamed names and in nothing else, not even in white space.
    fn is_only_renamed(&self, pair: &Both<Expanded>) -> bool {
        let (original, mut expected, mut copied) = (&self.original.lines[pair.old.line], String::new(), 0);
        for (before, after) in original.tokens.iter().zip(&self.subject.code.old.lines[pair.old.line].tokens) {
            expected.extend([&original.text[copied..before.start], after.text]);
            copied = before.start + before.text.len();
        }
        let has_rename = !original.text.starts_with(&expected);
        has_rename && expected + &original.text[copied..] == self.subject.code.new.lines[pair.new.line].text
    }

    /// A rename has a part in each line that has the old name, and in that line's counterpart.
    fn add_renames(&mut self, renames: &renames::Renames<'a>) {
        let mut places: BTreeMap<&str, Vec<SidedLine>> = BTreeMap::new();
        for (index, line) in self.original.lines.iter().enumerate().filter(|_| !renames.is_empty()) {
            for token in line.tokens.iter().filter(|token| renames.contains_key(token.text)) {
                let counterpart = self.partners.old[index].map(|line| (Side::New, line));
                places.entry(token.text).or_default().extend([(Side::Old, index)].into_iter().chain(counterpart));
            }
        }
        for (old, places) in places {
            self.owners.add(renames::statement(old, renames[old]).add_to(self.diff), places);
        }
    }

    fn add(&mut self, statement: Statement, places: impl IntoIterator<Item = SidedLine>) {
        let mut places = Vec::from_iter(places);
        places.sort_unstable();
        let text = |side| places.iter().filter(|place| place.0 == side).map(|&place| self.text_of(place)).collect();
        self.add_as_in(Both::from_fn(text), statement, places);
    }

    /// `text` is the code in which the rule is to be found.
    fn add_as_in(&mut self, text: Both<String>, mut statement: Statement, places: impl IntoIterator<Item = SidedLine>) {
        let mut places = Vec::from_iter(places);
        if !confirm::confirm(&statement.rule, &statement.holes, &text) {
            places.sort_unstable();
            places.dedup();
            let lines = places.iter().map(|&place| Phrase::from(&*self.text_of(place)).on(place.0));
            statement = Statement::new(super::UNCONFIRMED, lines, Vec::new());
        }
        self.owners.add(statement.add_to(self.diff), places);
    }

    fn text_of(&self, (side, line): SidedLine) -> String {
        plain(&self.subject.code[side].lines[line].tokens)
    }
}

impl Owners {
    fn add(&mut self, edit: u32, places: impl IntoIterator<Item = SidedLine>) {
        for place in places {
            let edits = self.edits.entry(place).or_default();
            edits.extend((edits.last() != Some(&edit)).then_some(edit));
        }
    }

    /// Where renaming is not excused, all of it is one edit.
    pub fn add_renaming(&mut self, subject: &Subject, is_renamed: impl Fn(usize) -> bool, diff: &mut FileDiff) {
        let changes = Vec::from_iter(subject.renaming.changes().iter().map(|(old, new)| format!("{old} → {new}")));
        if changes.is_empty() {
            return;
        }
        let line = |side, hole| Phrase::default().hole(hole).within_line().on(side);
        let remark = Phrase::from("; a private name gets another serial number, one to one, everywhere").unsigned();
        let statement = Statement::new(
            "Renumber generated names",
            [line(Side::Old, "‹old›"), line(Side::New, "‹new›"), remark],
            vec![Hole::new("‹old› → ‹new›", changes.join(", ")).with_role(Role::Type)],
        );
        let renamed = subject.rows.iter().filter(|row| row.1.is_some_and(&is_renamed));
        let places =
            renamed.flat_map(|&(_, old, new)| [old.map(|old| (Side::Old, old)), new.map(|new| (Side::New, new))]);
        self.add(statement.add_to(diff), places.flatten());
    }

    pub fn label(&self, line: &mut Line) {
        let place = match (line.change, line.old, line.new) {
            (Change::Removed, Some(number), _) => (Side::Old, number as usize - 1),
            (Change::Added, _, Some(number)) => (Side::New, number as usize - 1),
            _ => return,
        };
        if let Some([first, others @ ..]) = self.edits.get(&place).map(Vec::as_slice) {
            (line.edit, line.further_edits) = (Some(*first), others.to_vec());
        }
    }
}
