//! Which lines of a diff a page is to show, and how.

use super::behaviour::value_on;
use crate::wire::{Behaviour, Comment, Complaint, Evidence, State};
use spirv_review_behaviour::LineValue;
use spirv_review_engine::Line;
use std::collections::HashSet;
use std::ops::Range;

/// What to show of a diff, and how.
#[derive(Default)]
pub struct Layout<'a> {
    pub context: usize,
    pub split: bool,
    pub hide_debug: bool,
    /// If any, only these edits get hunks, and other changed lines are dimmed.
    pub edits: Option<HashSet<u32>>,
    /// Whether the lines are one edit's example, in which a changed line without an edit is another's.
    pub is_example: bool,
    /// The edits whose lines get a mark.
    pub lit: HashSet<u32>,
    /// Each edit's state. Hunks with nothing pending are folded.
    pub states: &'a [State],
    /// Stretches that the reader has expanded, counted through all sections.
    pub expanded: Vec<Range<usize>>,
    /// A line to show whatever else is: `o12` or `n12`.
    pub line: Option<&'a str>,
    pub comments: &'a [Comment],
    /// What the validator says, each at the line that it names.
    pub complaints: &'a [Complaint],
    /// The values of the file's example, each at its line.
    pub values: &'a [LineValue],
    /// Whether unchanged lines are shown however far they are from a change.
    pub shows_all: bool,
    /// Which part to show, from 0. With `is_whole`, there is only one.
    pub part: Option<usize>,
    pub is_whole: bool,
    /// The start of a link to this view, and to one of its lines, each ready for one more parameter.
    pub view_link: Option<String>,
    pub line_link: Option<String>,
    /// Keeps the anchors of several diffs on one page apart.
    pub anchor_prefix: String,
    /// Where a comment on the selected line is sent, with the rest of the page's form.
    pub comment_action: Option<&'a str>,
}

impl<'a> Layout<'a> {
    /// The same with the validator's complaints and the example's values.
    pub fn with(self, evidence: &'a Evidence) -> Layout<'a> {
        let values = evidence.behaviour.as_ref().map_or(&[][..], Behaviour::values);
        Layout { complaints: &evidence.validation_messages, values, ..self }
    }

    pub(super) fn is_chosen(&self, line: &Line) -> bool {
        match &self.edits {
            Some(chosen) => line.edits().any(|edit| chosen.contains(&edit)),
            None => line.edit.is_some() || !self.is_example,
        }
    }

    pub(super) fn is_wanted(&self, line: &Line) -> bool {
        line.is_changed() && self.is_chosen(line) && !(self.hide_debug && line.debug)
    }

    pub(super) fn is_pinned(&self, line: &Line) -> bool {
        let commented = self.comments.iter().filter_map(|comment| comment.line.as_deref());
        self.line.into_iter().chain(commented).any(|anchor| has_anchor(line, anchor))
            || self.shows_all
            || value_on(line, self.values).is_some()
            || self.complaints.iter().any(|complaint| is_about(complaint, line))
    }
}

pub(super) fn has_anchor(line: &Line, anchor: &str) -> bool {
    let number = anchor.get(1..).and_then(|number| number.parse().ok());
    number.is_some() && number == if anchor.starts_with('o') { line.old } else { line.new }
}

pub(super) fn is_about(complaint: &Complaint, line: &Line) -> bool {
    complaint.line.is_some() && !line.in_string && complaint.line == if complaint.old { line.old } else { line.new }
}
