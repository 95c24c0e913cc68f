//! `diff --format html`: the review pages' views as one file that needs nothing else.

use super::html::{DiffView, Layout};
use super::patterns::Pattern;
use super::terminal::Terminal;
use super::{Count, FileReport, Printable};
use crate::wire::Summary;
use askama::Template;
use spirv_review_engine::{Change, Section, Verdict};

pub const STYLES: [&str; 2] = [include_str!("../static/page.css"), include_str!("../static/diff.css")];
pub const DIFF_SCRIPT: &str = include_str!("../static/diff.js");

#[derive(Template)]
#[template(path = "export.html")]
struct Export<'a> {
    reports: Vec<&'a FileReport>,
    summary: &'a Summary,
    patterns: &'a [Pattern],
    errors: &'a [String],
    view: &'a Terminal,
}

impl Export<'_> {
    fn with_interface_changes(&self) -> Vec<(usize, &FileReport)> {
        self.reports
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, report)| !report.diff.interface.is_empty())
            .take(6)
            .collect()
    }

    fn diff(&self, sections: &[Section], name: impl std::fmt::Display) -> DiffView<'static> {
        let (context, split, hide_debug) = (self.view.context, self.view.side_by_side.is_some(), self.view.hide_debug);
        let anchor_prefix = format!("{name}-");
        DiffView::new(
            sections,
            Layout { context, split, hide_debug, is_whole: true, anchor_prefix, ..Layout::default() },
        )
    }
}

pub fn page(
    reports: &[FileReport],
    summary: &Summary,
    patterns: &[Pattern],
    errors: &[String],
    view: &Terminal,
) -> askama::Result<String> {
    let mut reports: Vec<&FileReport> =
        reports.iter().filter(|report| report.diff.verdict != Verdict::Identical).collect();
    reports.sort_by_key(|report| report.diff.verdict.is_same());
    Export { reports, summary, patterns, errors, view }.render()
}
