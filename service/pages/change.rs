//! One file's diff.

use super::run::filter_query;
use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, open_ended, render, with_parameters};
use crate::report::html::{DiffView, Layout};
use crate::report::{Count, Printable};
use crate::review::diffs;
use crate::server::{App, Result};
use crate::store::changes::{Filter, Neighbours};
use crate::store::patterns::FileEdit;
use crate::store::{self, Window};
use crate::wire::{Change, Comment, Decision, Hint, State as ReviewState};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::{Edit, FileDiff, Verdict};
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
    line: Option<String>,
    part: Option<usize>,
    /// The pattern whose lines are marked.
    light: Option<String>,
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
        with_parameters(
            &chrome.here,
            &[(name, if is_set { "" } else { "true" }), ("show", ""), ("part", ""), ("line", "")],
        )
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
    /// One entry for each pattern and state.
    edits: Vec<FileEdit>,
    neighbours: Neighbours,
    query: String,
    decisions: Vec<Decision>,
    hints: Vec<Hint>,
    comments: &'a [Comment],
}

impl ChangePage<'_> {
    fn link(&self, id: &i64) -> String {
        self.view.kept(&format!("{}/changes/{id}{}", self.bar.path(), self.query))
    }

    fn is_lit(&self, pattern: &str) -> bool {
        self.view.light.as_deref() == Some(pattern)
    }

    fn edit_count(&self) -> i64 {
        self.edits.iter().map(|edit| edit.count).sum()
    }

    fn debug_lines(&self) -> usize {
        self.diff.lines().filter(|line| line.is_changed() && line.debug).count()
    }

    fn after_decision(&self) -> String {
        self.neighbours.next_pending.map_or_else(|| self.bar.path(), |id| self.link(&id))
    }
}

pub async fn page(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Path((run_id, id)): Path<(i64, i64)>,
    Parameters(view): Parameters<View>,
    Parameters(filter): Parameters<Filter>,
) -> Result<Response> {
    let (db, project_id) = (&app.reads, bar.access.project.id);
    let change = store::changes::get(db, run_id, id).await?;
    let own_comments = store::comments::Filter { change_id: Some(id), pattern: None };
    let (stored, mut edits, neighbours, decisions, hints, comments) = tokio::try_join!(
        store::diffs::of_change(db, id),
        store::patterns::of_change(db, id),
        store::changes::neighbours(db, run_id, &filter, id),
        store::decisions::on_change(db, id),
        store::decisions::hints(db, id),
        store::comments::list(db, run_id, &own_comments, Window::new(None, 200)),
    )?;
    let diff = stored.unwrap_or_else(|| FileDiff::empty(Verdict::Changed));
    let raw = if view.raw { Some(diffs::as_text(&app, project_id, &change).await?) } else { None };
    let by_variant: HashMap<&str, ReviewState> = edits.iter().map(|edit| (edit.variant.as_str(), edit.state)).collect();
    let states: Vec<ReviewState> = diff
        .edits
        .iter()
        .map(|edit| by_variant.get(edit.variant.as_str()).copied().unwrap_or(ReviewState::Pending))
        .collect();
    let comment_form = bar.can_review().then_some("line-comment");
    let is_lit = |&(_, edit): &(u32, &Edit)| view.light.as_ref() == Some(&edit.pattern);
    let lit = (0..).zip(&diff.edits).filter(is_lit).map(|(index, _)| index).collect();
    let layout = Layout {
        lit,
        states: &states,
        comments: &comments.items,
        comment_form,
        ..view.layout(&chrome.here, &chrome.here)
    };
    let diff_view = DiffView::new(&raw.as_ref().unwrap_or(&diff).sections, layout);

    edits.sort_by(|a, b| (a.state, &a.pattern).cmp(&(b.state, &b.pattern)));
    edits.dedup_by(|next, kept| {
        let is_same = (next.state, &next.pattern) == (kept.state, &kept.pattern);
        kept.count += if is_same { next.count } else { 0 };
        is_same
    });
    let (chrome, bar, view, change, diff, comments, query) =
        (&chrome, &bar, &view, &change, &diff, &comments.items, filter_query(&filter));
    render(&ChangePage {
        chrome,
        bar,
        view,
        change,
        diff,
        diff_view,
        edits,
        neighbours,
        query,
        decisions,
        hints,
        comments,
    })
}
