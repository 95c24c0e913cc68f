//! One file's diff.

use super::run::filter_query;
use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, at_line, open_ended, render, with_parameters};
use crate::common::report::html::DiffView;
use crate::common::report::layout::Layout;
use crate::common::report::{Count, Printable, SourceReport, evidence};
use crate::server::actions::App;
use crate::server::actions::browse::{self, ChangeView, FileList};
use crate::server::model::ChangeFilter;
use crate::server::model::Result;
use crate::server::model::changes::{FileEdit, Neighbours, Rejection};
use crate::wire::{
    Change, ChangeId, Comment, Decision, Evidence, Hint, Optimised, Outcome, RunId, State as ReviewState, Validation,
    Verdict,
};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::{Edit, FileDiff};
use std::collections::HashMap;

/// How a diff is shown. All of it lives in the URL.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct View {
    pub split: bool,
    pub raw: bool,
    pub hide_debug: bool,
    /// Expanded context, as `10-30,80-95`.
    show: String,
    pub line: Option<String>,
    part: Option<usize>,
    /// The pattern whose lines are marked.
    light: Option<String>,
    /// Whether the file was opened from the summary's list of files with a rare pattern.
    odd: bool,
}

impl View {
    /// `file` is the page that links to lines lead to.
    pub fn layout(&self, here: &str, file: &str) -> Layout<'_> {
        let range =
            |text: &str| text.split_once('-').and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
        let without_place = |url| open_ended(with_parameters(url, &[("show", ""), ("part", ""), ("line", "")]));
        Layout {
            context: 3,
            split: self.split,
            hide_debug: self.hide_debug,
            expanded: self.show.split(',').take(100).filter_map(range).collect(),
            line: self.line.as_deref(),
            part: self.part,
            view_link: Some(without_place(here)),
            line_link: Some(without_place(file)),
            ..Layout::default()
        }
    }

    /// `url` with the choices that a reviewer makes once, and expects on the next page too.
    pub fn kept(&self, url: &str) -> String {
        let flag = |is_set| if is_set { "true" } else { "" };
        with_parameters(url, &[("split", flag(self.split)), ("hide_debug", flag(self.hide_debug))])
    }

    /// This page with one choice reversed.
    pub fn toggled(&self, chrome: &Chrome, name: &str, is_set: bool) -> String {
        let choice = (name, if is_set { "" } else { "true" });
        // Columns change only how the lines are laid out. Any other choice shows other lines.
        let place: &[_] = if name == "split" { &[] } else { &[("show", ""), ("part", "")] };
        at_line(with_parameters(&chrome.here, &[&[choice], place].concat()))
    }
}

#[derive(Template)]
#[template(path = "change.html")]
struct ChangePage<'a> {
    chrome: &'a Chrome,
    bar: &'a RunBar,
    view: &'a View,
    change: &'a Change,
    diff: &'a FileDiff,
    diff_view: DiffView<'a>,
    source: Option<SourceReport>,
    /// One entry for each family and state.
    edits: Vec<FileEdit>,
    neighbours: Neighbours,
    query: String,
    decisions: Vec<Decision>,
    hints: Vec<Hint>,
    rejections: Vec<Rejection>,
    comments: &'a [Comment],
    other_outputs: Vec<(Change, Option<FileDiff>)>,
}

impl ChangePage<'_> {
    fn link(&self, id: &ChangeId) -> String {
        self.view.kept(&format!("{}/changes/{id}{}", self.bar.path(), self.query))
    }

    fn diff_of(&self, other: &Change, diff: &FileDiff) -> DiffView<'static> {
        let page = self.link(&other.id);
        let Layout { context, split, hide_debug, view_link, line_link, .. } = self.view.layout(&page, &page);
        let layout = Layout {
            context,
            split,
            hide_debug,
            view_link,
            line_link,
            anchor_prefix: format!("{}-", other.id),
            ..Layout::default()
        };
        DiffView::new(&diff.sections, layout)
    }

    fn is_lit(&self, pattern: &str) -> bool {
        self.view.light.as_deref() == Some(pattern)
    }

    /// What has no badge.
    fn unremarkable_evidence(&self) -> Vec<&'static str> {
        let Evidence { validation, optimised, .. } = self.change.evidence;
        let validation = validation.filter(|found| matches!(found, Validation::Valid | Validation::NotValidated));
        let optimised = optimised.filter(|found| *found != Optimised::Same);
        validation.map(Validation::description).into_iter().chain(optimised.map(Optimised::description)).collect()
    }

    fn edit_count(&self) -> i64 {
        self.edits.iter().map(|edit| edit.count).sum()
    }

    fn debug_lines(&self) -> usize {
        self.diff.lines().filter(|line| line.is_changed() && line.debug).count()
    }

    /// Whether approving would do anything, given that rejections stand.
    fn has_unrejected(&self) -> bool {
        self.rejections.is_empty() || self.edits.iter().any(|edit| edit.state == ReviewState::Pending)
    }

    fn after_decision(&self) -> String {
        if (self.change.evidence.is_newly_invalid() || self.change.evidence.outcome() == Some(Outcome::Differs))
            && self.query.is_empty()
        {
            return self.view.kept(&format!("{}/next", self.bar.path()));
        }
        self.neighbours.next_pending.map_or_else(|| self.bar.path(), |id| self.link(&id))
    }
}

pub async fn page(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Path((_, id)): Path<(RunId, ChangeId)>,
    Parameters(view): Parameters<View>,
    Parameters(filter): Parameters<ChangeFilter>,
) -> Result<Response> {
    let (list, query) = match view.odd {
        true => (FileList::Odd, "?odd=true".to_owned()),
        false => (FileList::Filtered(&filter), filter_query(&filter)),
    };
    let ChangeView {
        source,
        change,
        diff,
        raw_diff,
        mut edits,
        neighbours,
        decisions,
        hints,
        rejections,
        comments,
        other_outputs,
    } = browse::change_view(&app, &bar.run, id, list, view.raw).await?;
    let by_variant: HashMap<&str, ReviewState> = edits.iter().map(|edit| (edit.variant.as_str(), edit.state)).collect();
    let states: Vec<ReviewState> = diff
        .edits
        .iter()
        .map(|edit| by_variant.get(edit.variant.as_str()).copied().unwrap_or(ReviewState::Pending))
        .collect();
    let comments_path = bar.path() + "/comments";
    let comment_action = bar.can_review().then_some(comments_path.as_str());
    let on_lines: Vec<Comment> =
        comments.iter().filter(|comment| !comment.outdated && comment.raw == view.raw).cloned().collect();
    let is_lit = |&(_, edit): &(u32, &Edit)| {
        edits.iter().any(|own| own.variant == edit.variant && view.light.as_ref() == Some(&own.family))
    };
    let lit = (0..).zip(&diff.edits).filter(is_lit).map(|(index, _)| index).collect();
    let layout =
        Layout { lit, states: &states, comments: &on_lines, comment_action, ..view.layout(&chrome.here, &chrome.here) };
    let diff_view = DiffView::new(&raw_diff.as_ref().unwrap_or(&diff).sections, layout.with(&change.evidence));

    edits.sort_by(|a, b| (a.state, &a.family, a.pattern != a.family).cmp(&(b.state, &b.family, b.pattern != b.family)));
    edits.dedup_by(|next, kept| {
        let is_same = (next.state, &next.family) == (kept.state, &kept.family);
        kept.count += if is_same { next.count } else { 0 };
        is_same
    });
    let (chrome, bar, view, change, diff, comments) = (&chrome, &bar, &view, &change, &diff, &comments);
    render(&ChangePage {
        chrome,
        bar,
        view,
        change,
        diff,
        diff_view,
        source,
        edits,
        neighbours,
        query,
        decisions,
        hints,
        rejections,
        comments,
        other_outputs,
    })
}
