//! Rules for edits to source code.
//!
//! Generated code packs many operations into a line, so a line may hold several edits. The steps are:
//!
//! 1. [`temporaries`] puts the value of a new temporary back where it is used, so that the statement can be recognised.
//! 2. Removed and added statements are paired.
//! 3. [`initial_values`] finds the assignments that moved into a declaration or out of one.
//! 4. [`within`] states what changed inside each pair.
//! 5. [`whole`] states the lines that are left.

mod initial_values;
mod temporaries;
mod whole;
mod within;
mod writer;

use super::statement::{Statement, shortened};
use crate::code::Code;
use crate::code::names::Names;
use crate::code::pairing::pair_lines;
use crate::code::renaming::Renaming;
use crate::line_diff::Row;
use crate::model::{Both, Change, FileDiff, Hole, Line, Side};
use rustc_hash::FxHashMap;
use temporaries::Expanded;

/// How many table cells the alignments of one file may take. The statements after that are stated whole.
const BUDGET: usize = 200_000_000;

/// Two files in the same names, and their line diff.
pub(crate) struct Subject<'s, 'a> {
    pub code: Both<&'s Code<'a>>,
    pub renaming: &'s Renaming<'a>,
    pub rows: &'s [Row],
}

/// A line of one file, from 0.
type Place = (Side, usize);

/// The edits that each changed line has a part in.
#[derive(Default)]
pub(crate) struct Owners {
    edits: FxHashMap<Place, Vec<u32>>,
}

/// The work on one file.
struct Work<'s, 'a> {
    subject: &'s Subject<'s, 'a>,
    names: Both<Names<'a>>,
    /// Each line's counterpart, whether it is kept or edited.
    partners: Both<Vec<Option<usize>>>,
    owners: Owners,
    diff: &'s mut FileDiff,
    budget: usize,
}

impl<'s, 'a> Subject<'s, 'a> {
    pub fn add_edits(&'s self, diff: &'s mut FileDiff) -> Owners {
        let mut work = Work {
            subject: self,
            names: Both::from_fn(|side| Names::of(self.code[side])),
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
        work.owners
    }
}

impl<'a> Work<'_, 'a> {
    fn join(&mut self, lines: Both<usize>) {
        (self.partners.old[lines.old], self.partners.new[lines.new]) = (Some(lines.new), Some(lines.old));
    }

    fn pair_statements(&self, run: &[Row]) -> Vec<Both<Expanded<'a>>> {
        let statements = Both::from_fn(|side| {
            self.expand(side, &Vec::from_iter(run.iter().filter_map(|&(_, old, new)| Both { old, new }[side])))
        });
        let words = |statement: &Expanded<'a>| statement.tokens.iter().map(|token| token.text).collect();
        let pairs = pair_lines(&Both::from_fn(|side| statements[side].iter().map(words).collect()));
        pairs.iter().map(|pair| Both::from_fn(|side| statements[side][pair[side]].clone())).collect()
    }

    /// Whether the line is removed or added, and nothing has accounted for it yet.
    fn is_open(&self, (side, line): Place) -> bool {
        self.partners[side][line].is_none() && !self.owners.edits.contains_key(&(side, line))
    }

    fn add(&mut self, statement: Statement, places: impl IntoIterator<Item = Place>) {
        self.owners.add(statement.add_to(self.diff), places);
    }
}

impl Owners {
    fn add(&mut self, edit: u32, places: impl IntoIterator<Item = Place>) {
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
        let statement = Statement {
            title: "Renumber generated names".to_owned(),
            rule: ["- …‹old›…", "+ …‹new›…", "  ; a private name gets another serial number, one to one, everywhere"]
                .map(str::to_owned)
                .into(),
            holes: vec![Hole::new("‹old› → ‹new›", shortened(changes.join(", ")))],
        };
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
