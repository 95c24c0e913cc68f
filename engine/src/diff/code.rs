//! Compares two files of source code, and sees through the renumbering of their generated names.

use super::text::Lines;
use super::{Options, Sides};
use crate::code::renaming::{self, Renaming};
use crate::code::{Code, is_code};
use crate::line_diff::{Row, line_diff};
use crate::model::{Both, Change, FileDiff, Note, Reason, Side, Verdict};
use crate::read::{Document, Part};
use crate::rules::code::{Owners, Subject};
use std::borrow::Cow;

/// `None` unless both files are source code.
pub(super) fn compare(sides: &Sides, options: &Options) -> Option<FileDiff> {
    let texts = Both { old: lines_of(&sides.old)?, new: lines_of(&sides.new)? };
    if !is_code(&texts.old) || !is_code(&texts.new) {
        return None;
    }
    let code = Both::from_fn(|side| Code::new(texts[side].iter().copied()));
    let (renaming, renamed, rows) =
        under(Renaming::find(&code), &code).or_else(|| under(Renaming::default(), &code))?;

    let mut diff = FileDiff::empty(Verdict::Changed);
    let is_renamed = |line: usize| renamed[line] != texts.old[line];
    let mut owners = Owners::default();
    if options.edits {
        let in_new_names = Code::new(renamed.iter().map(|line| &**line));
        let subject = Subject { code: Both { old: &in_new_names, new: &code.new }, renaming: &renaming, rows: &rows };
        owners = subject.add_edits(&mut diff);
        if !options.rename_temporaries {
            owners.add_renaming(&subject, is_renamed, &mut diff);
        }
    }
    let is_shown =
        |&(change, old, _): &Row| change != Change::Same || !options.rename_temporaries && old.is_some_and(is_renamed);
    let mut lines = Lines::new(options.context);
    let number = |line: usize| Some(line as u32 + 1);
    for run in rows.chunk_by(|a, b| is_shown(a) && is_shown(b)) {
        match run[0] {
            row @ (_, Some(old), Some(new)) if !is_shown(&row) => {
                lines.push(Change::Same, number(old), number(new), texts.new[new].into())
            }
            _ => {
                for old in run.iter().filter_map(|row| row.1) {
                    let text = if options.rename_temporaries { &renamed[old] } else { texts.old[old] };
                    lines.push(Change::Removed, number(old), None, text.into());
                }
                for new in run.iter().filter_map(|row| row.2) {
                    lines.push(Change::Added, None, number(new), texts.new[new].into());
                }
            }
        }
    }
    diff.sections.extend(lines.take_section());
    diff.sections.iter_mut().flat_map(|section| &mut section.lines).for_each(|line| owners.label(line));

    let has_renaming = options.rename_temporaries && (0..renamed.len()).any(is_renamed);
    diff.reasons.extend(rows.iter().any(is_shown).then_some(Reason::Text));
    diff.reasons.extend(has_renaming.then_some(Reason::Temporaries));
    diff.verdict = sides.verdict(&diff);
    if !has_renaming || diff.verdict != Verdict::Equivalent {
        let names = if has_renaming { ", with the new file's generated names on both sides" } else { "" };
        let message = format!("no SPIR-V module found, so it is compared as text{names}");
        diff.notes.push(Note { side: None, line: None, message });
    }
    Some(diff)
}

/// The old file's lines of text in the new file's generated names, if that text is source code beside modules.
pub(super) fn renamed_beside_modules<'a>(sides: &Sides<'a>) -> Option<Vec<Cow<'a, str>>> {
    let text_of = |document: &Document<'a>| -> Vec<&'a str> {
        let text = |part: &Part<'a>| if let Part::Line { text, .. } = *part { Some(text) } else { None };
        document.parts.iter().filter_map(text).collect()
    };
    let texts = Both { old: text_of(&sides.old), new: text_of(&sides.new) };
    // A `%7` in the text is then a module's ID.
    let mentions_ids = sides.old.modules.iter().chain(&sides.new.modules).any(|module| !module.mentioned.is_empty());
    let has_arrays = sides.old.parts.iter().any(|part| matches!(part, Part::Declaration { .. }));
    if mentions_ids || has_arrays || !is_code(&texts.old) || !is_code(&texts.new) {
        return None;
    }
    let code = Both::from_fn(|side| Code::new(texts[side].iter().copied()));
    let (_, renamed, _) = under(Renaming::find(&code), &code)?;
    (renamed != texts.old).then_some(renamed)
}

fn lines_of<'a>(document: &Document<'a>) -> Option<Vec<&'a str>> {
    document.parts.iter().map(|part| if let Part::Line { text, .. } = *part { Some(text) } else { None }).collect()
}

/// The old lines in the new names, and their diff, if the renaming is confirmed.
fn under<'a>(renaming: Renaming<'a>, code: &Both<Code<'a>>) -> Option<(Renaming<'a>, Vec<Cow<'a, str>>, Vec<Row>)> {
    let renamed: Vec<Cow<str>> = code.old.lines.iter().map(|line| renaming.apply(line)).collect();
    let old: Vec<&str> = renamed.iter().map(|line| &**line).collect();
    let mut rows = line_diff(&old, &Vec::from_iter(code.new.lines.iter().map(|line| line.text)));
    slide_to_whole_blocks(&mut rows, code, &old);
    let kept = rows.iter().filter_map(|row| Some(Both { old: &code.old.lines[row.1?], new: &code.new.lines[row.2?] }));
    renaming::confirm(kept).then_some((renaming, renamed, rows))
}

/// A run of added lines that ends as the line before it does can as well start there. It is moved up until it does not
/// start with the last function's `}`.
fn slide_to_whole_blocks(rows: &mut [Row], code: &Both<Code>, renamed: &[&str]) {
    let mut end = 0;
    while end < rows.len() {
        let (start, change) = (end, rows[end].0);
        end += rows[start..].iter().take_while(|row| row.0 == change).count();
        let side = if change == Change::Added { Side::New } else { Side::Old };
        let line_of = |row: &Row| Both { old: row.1, new: row.2 }[side];
        let (Some(first), true) = (line_of(&rows[start]), change != Change::Same) else { continue };
        let text = |line: usize| if side == Side::Old { renamed[line] } else { code.new.lines[line].text };
        let length = end - start;
        let can_move = |by: &usize| rows[start - by].0 == Change::Same && text(first - by) == text(first + length - by);
        let room = (1..=start.min(first).min(length)).take_while(can_move).count();
        let awkwardness = |by: &usize| (code[side].lines[first - by].depth, text(first - by).trim().is_empty());
        let by = (0..=room).min_by_key(awkwardness).unwrap_or(0);
        let others: Vec<Row> = rows[start - by..start].to_vec();
        for (offset, row) in rows[start - by..end].iter_mut().enumerate() {
            let mut lines = match offset.checked_sub(length) {
                Some(kept) => Both { old: others[kept].1, new: others[kept].2 },
                None => Both::default(),
            };
            lines[side] = Some(first - by + offset);
            *row = (if offset < length { change } else { Change::Same }, lines.old, lines.new);
        }
    }
}
