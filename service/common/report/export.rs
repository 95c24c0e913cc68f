//! `diff --format html`: the review pages' views as one file that needs nothing else.

use super::examples::{Example, Examples};
use super::heading::{Heading, Spread};
use super::html::DiffView;
use super::layout::Layout;
use super::overview::{Alarm, InterfaceRow, interface_rows};
use super::patterns::Family;
use super::rule::RuleView;
use super::terminal::Terminal;
use super::{Count, FileReport, Printable};
use crate::paths::shader_of;
use crate::wire::{Behaviour, Outcome, Summary};
use askama::Template;
use spirv_review_engine::Verdict;
use std::collections::{BTreeSet, HashMap};

pub const STYLES: [&str; 2] = [include_str!("static/page.css"), include_str!("static/diff.css")];
pub const DIFF_SCRIPT: &str = include_str!("static/diff.js");
pub const KEYS_SCRIPT: &str = include_str!("static/keys.js");
const FILTER_SCRIPT: &str = include_str!("static/filter.js");

#[derive(Template)]
#[template(path = "export.html")]
struct Export<'a> {
    reports: Vec<&'a FileReport>,
    /// The indices of each pattern's files.
    files_of: HashMap<&'a str, Vec<usize>>,
    summary: &'a Summary,
    families: &'a [Family],
    examples: &'a Examples,
    errors: &'a [String],
    view: &'a Terminal<'a>,
}

impl Export<'_> {
    fn alarms(&self) -> [Alarm; 2] {
        Alarm::all_of(self.summary, |path| self.file_link(path))
    }

    fn interface_rows(&self) -> Vec<InterfaceRow> {
        interface_rows(self.reports.iter().copied(), |path| self.file_link(path))
    }

    /// The link to a file, ready for its path.
    fn file_link(&self, path: &str) -> String {
        format!("#file-{}", self.reports.iter().position(|report| report.path == path).unwrap_or(0))
    }

    /// The shader whose outputs start at this file, if it has several.
    fn shader_from(&self, index: usize) -> Option<String> {
        let shader_at = |index: usize| self.reports.get(index).map(|report| shader_of(&report.path));
        let shader = shader_at(index);
        let is_first = index.checked_sub(1).and_then(shader_at) != shader;
        (is_first && shader_at(index + 1) == shader).then_some(shader)?
    }

    fn files_of(&self, family: &Family) -> impl Iterator<Item = (usize, &str)> {
        let files = BTreeSet::from_iter(family.forms.iter().flat_map(|form| &self.files_of[form.id.as_str()]));
        files.into_iter().map(|&index| (index, self.reports[index].path.as_str()))
    }

    fn rule<'a>(&self, family: &'a Family) -> RuleView<'a> {
        RuleView::of(family, |variants| format!("#variant-{}", variants[0]))
    }

    fn diff<'a>(&self, report: &'a FileReport, name: impl std::fmt::Display) -> DiffView<'a> {
        DiffView::new(&report.diff.sections, self.layout(name).with(&report.evidence))
    }

    fn example<'a>(&self, example: &'a Example, name: &str) -> DiffView<'a> {
        let values = example.behaviour.as_ref().map_or(&[][..], Behaviour::values);
        DiffView::new(&example.sections, Layout { is_example: true, values, ..self.layout(name) })
    }

    fn layout(&self, name: impl std::fmt::Display) -> Layout<'static> {
        let (context, split, hide_debug) = (self.view.context, self.view.side_by_side.is_some(), self.view.hide_debug);
        Layout { context, split, hide_debug, is_whole: true, anchor_prefix: format!("{name}-"), ..Layout::default() }
    }
}

/// Unless it `keeps_order`, the files that most need a look come first.
pub fn page(
    reports: &[FileReport],
    summary: &Summary,
    families: &[Family],
    examples: &Examples,
    errors: &[String],
    view: &Terminal,
    keeps_order: bool,
) -> askama::Result<String> {
    let mut reports: Vec<&FileReport> =
        reports.iter().filter(|report| report.diff.verdict != Verdict::Identical).collect();
    if !keeps_order {
        reports.sort_by_cached_key(|report| {
            (
                !report.evidence.is_newly_invalid(),
                report.evidence.outcome() != Some(Outcome::Differs),
                report.diff.verdict.is_same(),
                report.has_changed_source(),
                shader_of(&report.path),
            )
        });
    }
    let mut files_of: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, report) in reports.iter().enumerate() {
        report.patterns.iter().for_each(|pattern| files_of.entry(pattern).or_default().push(index));
    }
    Export { reports, files_of, summary, families, examples, errors, view }.render()
}
