//! Lines that only one file has. Statements in a row are one edit, so that their order is part of the rule. A function
//! is an edit of its own, and so is a declaration that the next line does not use.

use super::Work;
use super::writer::{Writer, plain};
use crate::code::CodeLine;
use crate::model::rule::Phrase;
use crate::model::{Both, Role, Side};
use crate::rules::statement::Statement;
use crate::rules::text::title;
use std::ops::Range;

const DEEPEST_INDENT: usize = 16;

impl Work<'_, '_> {
    pub(super) fn add_whole_lines(&mut self, side: Side) {
        let lines = &self.subject.code[side].lines;
        let mut start = 0;
        while start < lines.len() {
            let goes_on = |next: &usize| {
                let is_outside = lines[*next].depth <= lines[start].depth;
                self.is_open((side, *next))
                    && !(*next > start && is_outside && is_boundary(&lines[start..*next], &lines[*next]))
            };
            let end = start + (start..lines.len()).take_while(goes_on).count();
            if end > start {
                self.add(self.whole_lines(side, start..end), (start..end).map(|line| (side, line)));
            }
            start = end.max(start + 1);
        }
    }

    fn whole_lines(&self, side: Side, range: Range<usize>) -> Statement {
        let (lines, mut writer) = (&self.subject.code[side].lines, Writer::new(&self.names));
        let written = || lines[range.clone()].iter().filter(|line| !line.tokens.is_empty());
        let outermost = written().map(|line| line.depth).min().unwrap_or(0);
        let indented = |line: &CodeLine<'_>| {
            let depth = line.depth.saturating_sub(outermost + usize::from(line.tokens[0].text == "}"));
            "  ".repeat(depth.min(DEEPEST_INDENT))
        };
        let phrases =
            Vec::from_iter(written().map(|line| Phrase::from(&*indented(line)).then(writer.write(&line.tokens))));
        self.note_definitions(&mut writer, side, range.start, written().flat_map(|line| &line.tokens));
        // The rule does not say where, so the variant does. A function means the same anywhere.
        if lines[range.start].depth > 0 {
            writer.note("after", &plain(&lines[range.start - 1].tokens), Role::Surroundings);
        }
        let mut sides = Both::<String>::default();
        sides[side] = Vec::from_iter(phrases.iter().map(Phrase::to_string)).join(" ");
        match title(&sides, "") {
            Some(title) => Statement::new(title, phrases.into_iter().map(|phrase| phrase.on(side)), writer.holes),
            None => Statement::new(format!("{} a blank line", side.verb()), [Phrase::default().on(side)], writer.holes),
        }
    }
}

/// Whether a new edit starts at `next`. Blank lines stay with what is before them.
fn is_boundary(before: &[CodeLine], next: &CodeLine) -> bool {
    if next.tokens.is_empty() {
        return false;
    }
    let Some(last) = before.iter().rfind(|line| !line.tokens.is_empty()) else { return false };
    let is_complete = last.tokens.last().is_some_and(|token| matches!(token.text, ";" | "}"));
    let declared = last.assignment().filter(|assignment| assignment.declares);
    let is_unused = declared.is_some_and(|declared| next.tokens.iter().all(|token| token.text != declared.name));
    is_complete && (next.depth == 0 || is_unused)
}
