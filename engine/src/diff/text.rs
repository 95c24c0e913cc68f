//! Line diffs: of the text around modules, and of files that cannot be compared as modules.

use super::{Options, Sides};
use crate::grammar::Grammar;
use crate::line_diff::line_diff;
use crate::model::{Change, FileDiff, Line, Note, Reason, Section, Verdict};
use crate::read::Document;
use crate::render;
use std::borrow::Cow;
use std::collections::VecDeque;

/// Collects lines of text into sections, dropping those that are too far from a change.
pub(super) struct Lines<'a> {
    context: Option<usize>,
    lines: Vec<Line>,
    /// Unchanged lines that the next change may want before it.
    held: VecDeque<(Option<u32>, Option<u32>, Cow<'a, str>)>,
    wanted_after: usize,
    has_dropped: bool,
}

impl<'a> Lines<'a> {
    pub fn new(context: Option<usize>) -> Lines<'a> {
        Lines { context, lines: Vec::new(), held: VecDeque::new(), wanted_after: 0, has_dropped: false }
    }

    pub fn push(&mut self, change: Change, old: Option<u32>, new: Option<u32>, text: Cow<'a, str>) {
        match (self.context, change) {
            (Some(context), Change::Same) if self.wanted_after == 0 => {
                self.held.push_back((old, new, text));
                self.has_dropped |= self.held.len() > context && self.held.pop_front().is_some();
                return;
            }
            (_, Change::Same) => self.wanted_after = self.wanted_after.saturating_sub(1),
            (context, _) => self.wanted_after = context.unwrap_or(0),
        }
        let held = self.held.drain(..).map(|(old, new, text)| (Change::Same, old, new, text));
        for (change, old, new, text) in held.chain([(change, old, new, text)]) {
            let after_gap = std::mem::take(&mut self.has_dropped);
            self.lines.push(Line { change, old, new, text: text.into_owned(), after_gap, ..Line::default() });
        }
    }

    pub fn take_section(&mut self) -> Option<Section> {
        let lines = std::mem::replace(self, Lines::new(self.context)).lines;
        (!lines.is_empty()).then(|| Section { lines, ..Section::default() })
    }
}

/// Compares whole files as text, and says so after each of the `causes`.
pub(super) fn fall_back(sides: &Sides, mut causes: Vec<Note>, options: &Options) -> FileDiff {
    let (old_text, new_text) = (as_text(&sides.old, options.grammar), as_text(&sides.new, options.grammar));
    let (old, new): (Vec<&str>, Vec<&str>) = (old_text.lines().collect(), new_text.lines().collect());
    let mut lines = Lines::new(options.context);
    for (change, i, j) in line_diff(&old, &new) {
        let text = i.map(|i| old[i]).or(j.map(|j| new[j])).unwrap_or_default();
        lines.push(change, i.map(|i| i as u32 + 1), j.map(|j| j as u32 + 1), text.into());
    }
    causes.iter_mut().for_each(|note| note.message += "; compared as text");
    let mut diff =
        FileDiff { notes: causes, sections: Vec::from_iter(lines.take_section()), ..FileDiff::empty(Verdict::Changed) };
    if !sides.old.is_decodable() || !sides.new.is_decodable() {
        diff.reasons.push(Reason::Undecodable);
    } else if old != new || sides.old.source.is_binary || sides.new.source.is_binary {
        diff.reasons.push(Reason::Text);
    }
    diff.verdict = sides.verdict(&diff);
    diff
}

/// A file as lines that leave none of its content out.
pub(crate) fn as_text<'a>(document: &'a Document, grammar: &Grammar) -> Cow<'a, str> {
    let source = document.source;
    let dump = |bytes: &[u8]| bytes.chunks(16).map(|row| hex::encode(row) + "\n").collect::<String>();
    if source.is_binary {
        let modules = document.modules.iter().map(|module| render::disassemble(module, grammar));
        modules.chain([dump(document.unread)]).collect::<String>().into()
    } else if source.text.contains('\0') || source.is_lossy && source.encoding.0 != "UTF-8" {
        dump(source.bytes).into()
    } else if source.is_lossy {
        render::escape_invalid(source.bytes)
    } else {
        Cow::Borrowed(&source.text)
    }
}
