//! Follows each line of a file back to the line that it was in an earlier one.

use super::text::as_text;
use super::{Item, items_of, pair, pair_modules};
use crate::check;
use crate::grammar::Grammar;
use crate::line_diff::line_diff;
use crate::matching::{self, Distrust};
use crate::model::{Change, Side};
use crate::module::{Module, Position};
use crate::program::Program;
use crate::read::{Document, Source};
use crate::script::Row;

/// A file as the lines that diffs count: its own, or for a binary those of its disassembly.
pub fn lines_of(file: &[u8], grammar: &Grammar) -> Vec<String> {
    as_text(&Document::read(&Source::new(file), grammar), grammar).lines().map(str::to_owned).collect()
}

/// For each of [`lines_of`] `new`, the index of the line of `old` that means the same, if there is one.
///
/// A comment or blank line in a module goes with the instruction before it, and the header with the module.
pub fn trace(old: &[u8], new: &[u8], grammar: &Grammar) -> Vec<Option<usize>> {
    let sources = [old, new].map(Source::new);
    let [old, new] = sources.each_ref().map(|source| Document::read(source, grammar));
    let new_text = as_text(&new, grammar);
    let by_meaning = (old.failure.is_none() && new.failure.is_none()).then(|| starts(&old, &new)).flatten();
    let starts = by_meaning.unwrap_or_else(|| {
        let rows = line_diff(&Vec::from_iter(as_text(&old, grammar).lines()), &Vec::from_iter(new_text.lines()));
        rows.into_iter().filter_map(|(_, old, new)| Some((new?, old))).collect()
    });
    // A line with several instructions is new if one of them is.
    let mut stated: Vec<Option<Option<usize>>> = vec![None; new_text.lines().count()];
    for (line, origin) in starts {
        if let Some(slot) = stated.get_mut(line) {
            *slot = Some(slot.unwrap_or(origin).filter(|_| origin.is_some()));
        }
    }
    let mut current = stated.iter().flatten().next().copied().flatten();
    let continue_or_start = |origin: Option<Option<usize>>| {
        current = origin.unwrap_or(current);
        current
    };
    stated.into_iter().map(continue_or_start).collect()
}

/// A line on which something starts in the new file, and where that starts in the old.
type Start = (usize, Option<usize>);

fn index(line: u32) -> usize {
    line.saturating_sub(1) as usize
}

/// `None` if a match is not confirmed.
fn starts(old: &Document, new: &Document) -> Option<Vec<Start>> {
    let (in_new, in_old) = pair_modules(&old.modules, &new.modules);
    let options = super::Options::default();
    let paired = in_new.iter().enumerate().filter_map(|(a, b)| Some((&old.modules[a], &new.modules[(*b)?])));
    let renamed = paired.flat_map(|(old, new)| pair::renamed_mentions(old, new, &options)).collect();
    let (old_lines, old_items) = items_of(old, new, Side::Old, &renamed, |at| Item::Module(Some(at), in_new[at]));
    let (new_lines, new_items) = items_of(new, old, Side::New, &renamed, |at| Item::Module(in_old[at], Some(at)));
    let mut starts = Vec::new();
    for (change, i, j) in line_diff(&old_items, &new_items) {
        match j.map(|j| (&new_items[j], index(new_lines[j]))) {
            Some((&Item::Module(Some(a), Some(b)), _)) => add_module(&old.modules[a], &new.modules[b], &mut starts)?,
            Some((_, line)) => starts.push((line, i.filter(|_| change == Change::Same).map(|i| index(old_lines[i])))),
            None => {}
        }
    }
    Some(starts)
}

fn add_module(old: &Module, new: &Module, starts: &mut Vec<Start>) -> Option<()> {
    let (old_program, new_program) = (Program::new(old), Program::new(new));
    let script =
        matching::match_modules(&old_program, &new_program, Distrust { set_and_binding: false, location: false });
    check::confirm(&old_program, &new_program, &script).ok()?;
    let line = |module: &Module, position: Position| index(module.at(position).line);
    let first_code = new.instructions.first().map_or(usize::MAX, |_| line(new, 0));
    let header = (index(new.header.line), Some(index(old.header.line)));
    starts.extend(Some(header).filter(|header| header.0 < first_code));
    if new.header.version.is_some() {
        let (at, is_kept) = (index(new.header.version_line), old.header.version == new.header.version);
        starts.push((at, is_kept.then_some(index(old.header.version_line))));
        starts.extend(Some((at + 1, header.1)).filter(|rest| rest.0 < first_code));
    }
    starts.extend(script.rows.iter().filter_map(|row| match *row {
        Row::Kept(a, b) => Some((line(new, b), Some(line(old, a)))),
        Row::Added(b) => Some((line(new, b), None)),
        Row::Removed(_) => None,
    }));
    Some(())
}
