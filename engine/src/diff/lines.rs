//! Turns a script's rows into the lines of a section.

use super::Options;
use super::source::Quoter;
use crate::line_diff::line_diff;
use crate::model::{Change, Line, Section, Side, Size, Token, TokenKind};
use crate::module::{Class, spell_version};
use crate::render::{Pair, Shown, Site};
use crate::rules::Owners;
use crate::script::Row;
use rustc_hash::FxHashMap;

/// Counts the changed lines, unless a string of several lines changed, which takes a line diff to count.
pub(super) fn count_without_rendering(pair: &Pair, size: &mut Size) -> bool {
    if pair.changed_sites().any(|site| has_line_break(pair, site)) {
        return false;
    }
    for side in Side::BOTH {
        let [own, other] = [side, side.other()].map(|side| pair[side].program.header.version);
        if own.is_some() && own != other {
            size.count(side.change(), false);
        }
    }
    pair.changed_sites()
        .for_each(|site| size.count(site.side.change(), pair[site.side].is_debug[site.position as usize]));
    true
}

fn has_line_break(pair: &Pair, site: Site) -> bool {
    let program = pair[site.side].program;
    let operands = program.operands(site.position).iter();
    let mut texts = operands.filter(|operand| matches!(operand.class, Class::String | Class::Symbol));
    texts.any(|&text| program.text(text).contains(&b'\n'))
}

pub(super) fn section(pair: &Pair, title: Option<String>, options: &Options, owners: &Owners) -> Section {
    let context = options.context;
    let mut writer = Writer {
        pair,
        section: Section { is_module: true, title, ..Section::default() },
        functions: FxHashMap::default(),
        owners,
        wants_tokens: options.tokens || options.marks,
        quoters: [Quoter::new(pair.old.program), Quoter::new(pair.new.program)],
    };
    writer.section.lines.reserve(2 * pair.script.changed_rows().count() + 8);
    writer.version(context.is_none());
    let (rows, context) = (&pair.script.rows, context.unwrap_or(usize::MAX));
    let (mut start, mut gaps) = (0, Vec::new());
    for run in rows.chunk_by(|a, b| a.is_kept() == b.is_kept()) {
        let (is_first, is_last) = (start == 0, start + run.len() == rows.len());
        start += run.len();
        if !run[0].is_kept() {
            writer.changes(run);
            continue;
        }
        let after_change = if is_first && writer.section.lines.is_empty() { 0 } else { context.min(run.len()) };
        let before_change = if is_last && context != usize::MAX { 0 } else { context.min(run.len() - after_change) };
        run[..after_change].iter().for_each(|&row| writer.push(row));
        if after_change + before_change < run.len() {
            gaps.push(writer.section.lines.len());
        }
        run[run.len() - before_change..].iter().for_each(|&row| writer.push(row));
    }
    for gap in gaps {
        writer.section.lines.get_mut(gap).into_iter().for_each(|line| line.after_gap = true);
    }
    writer.section
}

struct Writer<'a> {
    pair: &'a Pair<'a>,
    section: Section,
    /// Indexes the section's functions, by whether the function is the old side's and its index there.
    functions: FxHashMap<(bool, u32), u32>,
    quoters: [Quoter<'a>; 2],
    owners: &'a Owners,
    wants_tokens: bool,
}

impl Writer<'_> {
    fn version(&mut self, even_if_same: bool) {
        let [old, new] = [&self.pair.old, &self.pair.new].map(|shown| &shown.program.header);
        let mut push = |change, old, new, version: Option<u32>| {
            let Some(text) = version.map(|version| format!("; Version: {}", spell_version(version))) else { return };
            let tokens = vec![Token::new(TokenKind::Comment, 0..text.len())];
            let edit = self.owners.version.map(|owner| owner.edit);
            self.section.lines.push(Line { change, old, new, text, tokens, edit, ..Line::default() });
        };
        if old.version != new.version {
            push(Change::Removed, Some(old.version_line), None, old.version);
            push(Change::Added, None, Some(new.version_line), new.version);
        } else if even_if_same {
            push(Change::Same, Some(old.version_line), Some(new.version_line), new.version);
        }
    }

    /// Lists what is removed before what is added.
    fn changes(&mut self, run: &[Row]) {
        let start = self.section.lines.len();
        run.iter().filter(|row| matches!(row, Row::Removed(_))).for_each(|&row| self.push(row));
        let first_added = self.section.lines.len();
        run.iter().filter(|row| matches!(row, Row::Added(_))).for_each(|&row| self.push(row));
        let (removed, added) = self.section.lines[start..].split_at(first_added - start);
        if [removed, added].iter().all(|lines| lines.iter().any(|line| line.in_string)) {
            let added = self.section.lines.split_off(first_added);
            let removed = self.section.lines.split_off(start);
            self.changes_with_long_strings(removed, added);
        }
    }

    /// A string of several lines gets a line diff against its successor.
    fn changes_with_long_strings(&mut self, removed: Vec<Line>, added: Vec<Line>) {
        let instructions = |lines: &[Line], is_long: bool| -> Vec<Line> {
            lines
                .chunk_by(|_, next| next.in_string)
                .filter(|lines| (lines.len() > 1) == is_long)
                .flatten()
                .cloned()
                .collect()
        };
        self.section.lines.extend(instructions(&removed, false).into_iter().chain(instructions(&added, false)));
        let (removed, added) = (instructions(&removed, true), instructions(&added, true));
        let texts = |lines: &[Line]| Vec::from_iter(lines.iter().map(|line| line.text.clone()));
        let (old_texts, new_texts) = (texts(&removed), texts(&added));
        if old_texts == new_texts {
            return self.section.lines.extend(removed.into_iter().chain(added));
        }
        let line =
            |(_, i, j): (Change, Option<usize>, Option<usize>)| match (i.map(|i| &removed[i]), j.map(|j| &added[j])) {
                (Some(old), Some(new)) => Some(Line { change: Change::Same, old: old.old, edit: None, ..new.clone() }),
                (old, new) => old.or(new).cloned(),
            };
        self.section.lines.extend(line_diff(&old_texts, &new_texts).into_iter().filter_map(line));
    }

    fn push(&mut self, row: Row) {
        let pair = self.pair;
        let (shown, position) = pair.locate(row);
        let is_old = matches!(row, Row::Removed(_));
        let function = shown.program.setting(position).function.map(|index| {
            *self.functions.entry((is_old, index)).or_insert_with(|| {
                let id = shown.program.result(shown.program.functions[index as usize].range.start);
                self.section.functions.push(id.map(|id| shown.printer.id(id)).unwrap_or_default());
                self.section.functions.len() as u32 - 1
            })
        });
        let change = match row {
            Row::Kept(..) => Change::Same,
            Row::Removed(_) => Change::Removed,
            Row::Added(_) => Change::Added,
        };
        let source = if row.is_kept() { None } else { self.quoters[usize::from(!is_old)].quote(position) };
        let old = row.old_position().map(|position| pair.old.program.at(position).line);
        let new = row.new_position().map(|position| pair.new.program.at(position).line);
        let (text, tokens) = match self.wants_tokens {
            true => shown.printer.instruction_with_tokens(position),
            false => (shown.printer.instruction(position), Vec::new()),
        };
        let debug = shown.is_debug[position as usize];
        let owner = if row.is_kept() { None } else { self.owners.instructions.get(&Site::of(row)) };
        let (edit, supporting) = (owner.map(|owner| owner.edit), owner.is_some_and(|owner| owner.is_supporting));
        let line =
            Line { change, old, new, text, tokens, debug, function, edit, supporting, source, ..Line::default() };
        match has_line_break(pair, Site::of(row)) {
            true => self.push_in_lines(row, line),
            false => self.section.lines.push(line),
        }
    }

    /// Splits an instruction at the line breaks in its strings.
    fn push_in_lines(&mut self, row: Row, mut line: Line) {
        let (pair, old, new) = (self.pair, line.old, line.new);
        let (text, tokens) = (std::mem::take(&mut line.text), std::mem::take(&mut line.tokens));
        // Where the file escapes its line breaks, the whole string is on one line of it.
        let last = |shown: &Shown, position: Option<u32>| {
            let next = shown.program.instructions.get(position? as usize + 1);
            Some(next.map_or(u32::MAX, |next| next.line.saturating_sub(1)))
        };
        let (old_last, new_last) = (last(&pair.old, row.old_position()), last(&pair.new, row.new_position()));
        let mut start = 0;
        for (index, text) in (0..).zip(text.split('\n')) {
            self.section.lines.push(Line {
                old: old.map(|first| first + index).min(old_last),
                new: new.map(|first| first + index).min(new_last),
                text: text.to_owned(),
                tokens: tokens_within(&tokens, start..start + text.len()),
                in_string: index > 0,
                ..line.clone()
            });
            start += text.len() + 1;
        }
    }
}

/// The parts of tokens that lie in one line of an instruction, counted from that line's start.
fn tokens_within(tokens: &[Token], line: std::ops::Range<usize>) -> Vec<Token> {
    let within = |token: &Token| {
        let (start, end) = (token.range().start.max(line.start), token.range().end.min(line.end));
        (start < end).then(|| Token::new(token.kind, start - line.start..end - line.start))
    };
    tokens.iter().filter_map(within).collect()
}
