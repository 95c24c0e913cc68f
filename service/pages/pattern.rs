//! One pattern: an example, a way through all the others, and its variants.

use super::change::View;
use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, open_ended, render, with_parameters};
use crate::report::html::{DiffView, Layout};
use crate::report::rule::RuleView;
use crate::report::{Count, Printable};
use crate::server::{App, Error, Result};
use crate::store::{self, Window};
use crate::wire::{Change, Comment, Page, Pattern};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::FileDiff;
use std::collections::HashSet;

const VARIANTS_PER_PAGE: u32 = 50;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Choice {
    /// Step only through the files with this variant.
    variant: Option<String>,
    example: usize,
    variants: Option<i64>,
}

#[derive(Template)]
#[template(path = "pattern.html")]
struct PatternPage<'a> {
    chrome: &'a Chrome,
    bar: &'a RunBar,
    view: &'a View,
    choice: &'a Choice,
    pattern: Pattern,
    variants: Page<Pattern>,
    would_finish: i64,
    /// Every pattern with whether it is pending, and this one's place among them.
    order: Vec<(String, i64, bool)>,
    place: usize,
    example: usize,
    examples: usize,
    change: Change,
    /// The example's own page.
    file: String,
    diff: &'a FileDiff,
    diff_view: DiffView<'a>,
    /// How many of the example's edits are shown, and how many others it has.
    edits: (usize, usize),
    comments: Vec<Comment>,
}

impl PatternPage<'_> {
    fn link(&self, place: usize) -> Option<String> {
        Some(self.view.kept(&format!("{}/patterns/{}", self.bar.path(), self.order.get(place)?.0)))
    }

    fn rule(&self) -> RuleView<'_> {
        let variant_link = open_ended(with_parameters(&self.example_link("", 0), &[("example", "")])) + "variant=";
        RuleView { lines: &self.pattern.rule, holes: &self.pattern.holes, variant_link }
    }

    fn after_decision(&self) -> String {
        self.view.kept(&format!("{}/next?after={}", self.bar.path(), self.pattern.id))
    }

    fn example_link(&self, variant: &str, example: usize) -> String {
        with_parameters(
            &self.chrome.here,
            &[("variant", variant), ("example", &example.to_string()), ("show", ""), ("part", "")],
        )
    }
}

pub async fn page(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Path((run_id, id)): Path<(i64, String)>,
    Parameters(view): Parameters<View>,
    Parameters(choice): Parameters<Choice>,
) -> Result<Response> {
    let db = &app.reads;
    let own_comments = store::comments::Filter { change_id: None, pattern: Some(id.clone()) };
    let (pattern, variants, would_finish, order, examples, comments) = tokio::try_join!(
        store::patterns::get(db, run_id, &id),
        store::patterns::variants(db, run_id, &id, Window::new(choice.variants, VARIANTS_PER_PAGE)),
        store::patterns::would_finish(db, run_id, &id),
        store::patterns::order(db, run_id),
        store::patterns::examples(db, run_id, &id, choice.variant.as_deref()),
        store::comments::list(db, run_id, &own_comments, Window::new(None, 200)),
    )?;
    let example = choice.example.min(examples.len().saturating_sub(1));
    let change_id = *examples.get(example).ok_or_else(|| Error::not_found("variant"))?;
    let (change, diff) =
        tokio::try_join!(store::changes::get(db, run_id, change_id), store::diffs::of_change(db, change_id))?;
    let diff = diff.ok_or_else(|| Error::not_found("diff"))?;
    let is_own = |edit: &spirv_review_engine::Edit| {
        edit.pattern == id && choice.variant.as_ref().is_none_or(|variant| *variant == edit.variant)
    };
    let own: HashSet<u32> = (0..).zip(&diff.edits).filter(|(_, edit)| is_own(edit)).map(|(index, _)| index).collect();
    let edits = (own.len(), diff.edits.len() - own.len());
    let file = view.kept(&format!("{}/changes/{change_id}", bar.path()));
    // What is to be approved here must be on show, debug information too.
    let diff_view = DiffView::new(
        &diff.sections,
        Layout { lit: own.clone(), edits: Some(own), hide_debug: false, ..view.layout(&chrome.here, &file) },
    );
    let place = order.iter().position(|(pattern, ..)| *pattern == id).unwrap_or(0);
    let (chrome, bar, view, choice, diff, examples, comments) =
        (&chrome, &bar, &view, &choice, &diff, examples.len(), comments.items);
    render(&PatternPage {
        chrome,
        bar,
        view,
        choice,
        pattern,
        variants,
        would_finish,
        order,
        place,
        example,
        examples,
        change,
        file,
        diff,
        diff_view,
        edits,
        comments,
    })
}
