//! Lays a diff out for `templates/diff.html`, which the pages and `diff --format html` share.

use super::behaviour::value_on;
use super::layout::{Layout, has_anchor, is_about};
use super::stretches::{self, Stretch};
use super::syntax;
use super::{Count, facing_rows, printable};
use crate::wire::{Comment, Complaint, State};
use askama::Template;
use spirv_review_engine::{Change, Line, Section, TokenKind};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// How many lines one click on a gap shows.
const EXPANSION: usize = 20;
/// A longer gap is not offered whole.
const LONGEST_EXPANSION: usize = 2000;
const MOST_DEFINITIONS: usize = 300;

#[derive(Template)]
#[template(path = "diff.html", whitespace = "suppress")]
pub struct DiffView<'a> {
    layout: Layout<'a>,
    blocks: Vec<Block<'a>>,
    /// The definitions of IDs that are used in the view and defined outside it.
    definitions: Vec<Definition>,
    part: usize,
    parts: usize,
    /// How long the longest line number is.
    digits: u32,
}

impl askama::filters::HtmlSafe for DiffView<'_> {}

enum Block<'a> {
    Heading(String),
    /// Hidden lines, and links that show some of them.
    Gap(usize, Vec<(&'static str, String)>),
    Hunk(Hunk<'a>),
}

struct Hunk<'a> {
    section: usize,
    /// Where it is, or what it holds.
    label: String,
    sources: BTreeSet<String>,
    is_debug: bool,
    /// What was decided, if nothing in it is pending.
    decided: Option<State>,
    is_folded: bool,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    cells: Vec<Cell>,
    comments: Vec<&'a Comment>,
    complaints: Vec<&'a Complaint>,
    is_selected: bool,
}

#[derive(Default)]
struct Cell {
    class: String,
    /// For each column of numbers, the line's anchor if it has a number there.
    anchors: Vec<Option<String>>,
    sign: &'static str,
    is_of_another_edit: bool,
    indent: usize,
    pieces: Vec<(&'static str, bool, String)>,
    value: Option<String>,
}

struct Definition {
    section: usize,
    anchor: String,
    text: String,
}

/// The names of a line in the old file and in the new.
fn anchors(line: &Line) -> [Option<String>; 2] {
    [line.old.map(|number| format!("o{number}")), line.new.map(|number| format!("n{number}"))]
}

impl<'a> DiffView<'a> {
    /// A shader's whole text, with its changes if it has any.
    pub fn of_source(source: &super::SourceReport, name: impl std::fmt::Display) -> DiffView<'static> {
        let anchor_prefix = format!("source{name}-");
        DiffView::new(
            &source.sections,
            Layout { shows_all: !source.changed, context: 8, anchor_prefix, ..Layout::default() },
        )
    }

    pub fn new(sections: &[Section], layout: Layout<'a>) -> DiffView<'a> {
        let stretches = stretches::of(sections, &layout);
        let parts = stretches.last().map_or(1, |last| last.part + 1);
        let has_line = |stretch: &&Stretch| {
            layout.line.is_some_and(|anchor| {
                sections[stretch.section].lines[stretch.lines.clone()].iter().any(|line| has_anchor(line, anchor))
            })
        };
        let part =
            layout.part.or(stretches.iter().find(has_line).map(|stretch| stretch.part)).unwrap_or(0).min(parts - 1);
        let shown = stretches.iter().flat_map(|stretch| &sections[stretch.section].lines[stretch.lines.clone()]);
        let digits =
            shown.filter_map(|line| line.old.max(line.new)).max().and_then(u32::checked_ilog10).unwrap_or(0) + 1;
        let mut view = DiffView { layout, blocks: Vec::new(), definitions: Vec::new(), part, parts, digits };
        for (index, stretch) in stretches.iter().enumerate().filter(|(_, stretch)| stretch.part == part) {
            let section = &sections[stretch.section];
            let same_section = |other: &&Stretch| other.section == stretch.section;
            let previous = index.checked_sub(1).map(|index| &stretches[index]).filter(same_section);
            if previous.is_none_or(|previous| previous.part != part) {
                view.blocks.extend(section.title.as_ref().map(|title| Block::Heading(printable(title).into_owned())));
            }
            view.gap(
                stretch.offset,
                previous.map_or(0, |previous| previous.lines.end)..stretch.lines.start,
                previous.is_some(),
                true,
            );
            view.blocks.push(Block::Hunk(view.layout.hunk(section, stretch)));
            if stretches.get(index + 1).filter(same_section).is_none() {
                view.gap(stretch.offset, stretch.lines.end..section.lines.len(), true, false);
            }
        }
        if view.layout.line_link.is_some() {
            view.find_definitions(sections, stretches.iter().filter(|stretch| stretch.part == part));
        }
        view
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn shows(&self, comment: &Comment) -> bool {
        let hunks =
            self.blocks.iter().filter_map(|block| if let Block::Hunk(hunk) = block { Some(hunk) } else { None });
        hunks.flat_map(|hunk| &hunk.rows).flat_map(|row| &row.comments).any(|shown| shown.id == comment.id)
    }

    fn gap(&mut self, offset: usize, lines: Range<usize>, has_above: bool, has_below: bool) {
        let Some(base) = self.layout.view_link.as_ref().filter(|_| !lines.is_empty()) else { return };
        let link = |more: Range<usize>| {
            let all = self.layout.expanded.iter().cloned().chain(Some(offset + more.start..offset + more.end));
            let ranges: Vec<String> = all.map(|range| format!("{}-{}", range.start, range.end)).collect();
            format!("{base}part={}&show={}", self.part, ranges.join(","))
        };
        let mut links = Vec::new();
        if lines.len() > 2 * EXPANSION {
            links.extend(has_above.then(|| ("↓ 20 more", link(lines.start..lines.start + EXPANSION))));
            links.extend(has_below.then(|| ("↑ 20 more", link(lines.end - EXPANSION..lines.end))));
        }
        links.extend((lines.len() <= LONGEST_EXPANSION).then(|| ("Show all", link(lines.clone()))));
        self.blocks.push(Block::Gap(lines.len(), links));
    }

    fn find_definitions<'s>(&mut self, sections: &[Section], shown: impl Iterator<Item = &'s Stretch>) {
        let shown: Vec<&Stretch> = shown.collect();
        for stretches in
            shown.chunk_by(|a, b| a.section == b.section).filter(|stretches| sections[stretches[0].section].is_module)
        {
            let (section, lines) = (stretches[0].section, &sections[stretches[0].section].lines);
            let visible = || stretches.iter().flat_map(|stretch| &lines[stretch.lines.clone()]);
            let mut wanted: HashSet<&str> = visible().flat_map(|line| line.tokens_of(TokenKind::Id)).collect();
            for id in visible().filter_map(result) {
                wanted.remove(id);
            }
            let found =
                lines.iter().filter(|line| result(line).is_some_and(|id| wanted.contains(id))).filter_map(|line| {
                    let [old, new] = anchors(line);
                    Some(Definition {
                        section,
                        anchor: new.or(old)?,
                        text: printable(&line.text).chars().take(200).collect(),
                    })
                });
            self.definitions.extend(found.take(MOST_DEFINITIONS.saturating_sub(self.definitions.len())));
        }
    }
}

fn result(line: &Line) -> Option<&str> {
    line.tokens_of(TokenKind::Result).next()
}

impl<'a> Layout<'a> {
    /// What was decided on a line, if none of its edits is pending.
    fn state(&self, line: &Line) -> Option<State> {
        let is_decided = |state: &State| matches!(state, State::Approved | State::Rejected);
        let states: Option<Vec<State>> =
            line.edits().map(|edit| self.states.get(edit as usize).copied().filter(is_decided)).collect();
        states?.into_iter().max()
    }

    fn hunk(&self, section: &Section, stretch: &Stretch) -> Hunk<'a> {
        let all = &section.lines[stretch.lines.clone()];
        let lines: Vec<&Line> = all
            .iter()
            .filter(|line| !(self.hide_debug && line.debug && line.is_changed()) || self.is_pinned(line))
            .collect();
        let changed = || lines.iter().filter(|line| line.is_changed());
        let decided: Option<Vec<State>> = changed().map(|line| self.state(line)).collect();
        let decided = decided.and_then(|states| states.into_iter().max());
        let wanted = || changed().filter(|line| self.is_wanted(line));
        let is_supporting = self.edits.is_some() && wanted().next().is_some() && wanted().all(|line| line.supporting);
        let is_opened = all.iter().any(|line| self.is_pinned(line)) || !self.expanded.is_empty();
        let row = |old: Option<&Line>, new: Option<&Line>, cells| {
            let is_here = |anchor: &str| {
                if anchor.starts_with('o') { old } else { new }.is_some_and(|line| has_anchor(line, anchor))
            };
            let comments =
                self.comments.iter().filter(|comment| comment.line.as_deref().is_some_and(is_here)).collect();
            let is_named = |complaint: &&Complaint| {
                if complaint.old { old } else { new }.is_some_and(|line| is_about(complaint, line))
            };
            let complaints = self.complaints.iter().filter(is_named).collect();
            Row { cells, comments, complaints, is_selected: self.line.is_some_and(is_here) }
        };
        let side = |line: Option<&Line>, column: usize| match line {
            Some(line) => Cell { anchors: vec![anchors(line)[column].take()], indent: 0, ..self.cell(section, line) },
            None => Cell { class: "none".to_owned(), anchors: vec![None], ..Cell::default() },
        };
        let rows = match self.split {
            true => facing_rows(&lines, |line| line.change)
                .into_iter()
                .map(|(old, new)| row(old, new, vec![side(old, 0), side(new, 1)]))
                .collect(),
            false => lines.iter().map(|&line| row(Some(line), Some(line), vec![self.cell(section, line)])).collect(),
        };
        Hunk {
            section: stretch.section,
            label: match section.function_of(all) {
                Some(function) => format!("in {}", printable(function)),
                None if is_supporting => {
                    format!("{} for the types, constants and names that the edit needs", changed().count().of("line"))
                }
                None if section.is_module => "outside functions".to_owned(),
                None => "text".to_owned(),
            },
            is_folded: !is_opened && (decided.is_some() || is_supporting),
            sources: changed()
                .filter_map(|line| Some(printable(line.source.as_ref()?).into_owned()))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .take(3)
                .collect(),
            is_debug: changed().next().is_some() && changed().all(|line| line.debug),
            decided,
            rows,
        }
    }

    fn cell(&self, section: &Section, line: &Line) -> Cell {
        let (class, sign) = match line.change {
            Change::Same => ("", " "),
            Change::Removed => ("del", "−"),
            Change::Added => ("add", "+"),
        };
        let is_aside = line.is_changed() && (!self.is_wanted(line) || self.state(line) == Some(State::Approved));
        let is_lit = line.is_changed() && !line.supporting && line.edits().any(|edit| self.lit.contains(&edit));
        let piece = |piece: syntax::Piece| {
            let class = match piece.kind {
                Some(TokenKind::Result | TokenKind::Id) => "i",
                Some(TokenKind::Opcode) => "o",
                Some(TokenKind::Number) => "n",
                Some(TokenKind::String) => "s",
                Some(TokenKind::Enumerant) => "e",
                Some(TokenKind::Comment) => "c",
                _ => "",
            };
            (class, piece.is_marked, printable(piece.text).into_owned())
        };
        Cell {
            class: format!("{class}{}{}", if is_aside { " aside" } else { "" }, if is_lit { " own" } else { "" }),
            is_of_another_edit: line.is_changed() && !self.is_chosen(line),
            anchors: anchors(line).into(),
            sign,
            indent: syntax::indent(section, line).len(),
            pieces: syntax::pieces(line).into_iter().map(piece).collect(),
            value: value_on(line, self.values),
        }
    }
}
