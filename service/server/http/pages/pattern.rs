//! One pattern: an example, a way through all the others, and its variants.

use super::change::View;
use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, open_ended, render, with_parameters};
use crate::server::actions::App;
use crate::server::actions::browse::{self, PatternFiles, PatternView};
use crate::server::model::Result;
use crate::server::model::changes::{PatternTurn, Rejection};
use crate::tool::report::html::{DiffView, Layout};
use crate::tool::report::rule::{RuleView, VariantLinks};
use crate::tool::report::{Count, Printable, SourceReport, evidence};
use crate::wire::{Change, Comment, Page, Pattern, RunId};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::FileDiff;
use std::collections::HashSet;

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
    files: PatternFiles,
    source: Option<SourceReport>,
    variants: Page<Pattern>,
    would_finish: i64,
    /// Every pattern with whether it is pending, and this one's place among them.
    order: Vec<PatternTurn>,
    place: usize,
    example: usize,
    examples: usize,
    change: &'a Change,
    /// The example's own page.
    file: String,
    diff: &'a FileDiff,
    diff_view: DiffView<'a>,
    /// How many of the example's edits are shown, and how many others it has.
    edits: (usize, usize),
    rejections: Vec<Rejection>,
    comments: Vec<Comment>,
}

impl PatternPage<'_> {
    fn link(&self, place: usize) -> Option<String> {
        Some(self.view.kept(&format!("{}/patterns/{}", self.bar.path(), self.order.get(place)?.pattern)))
    }

    /// In how many files an approval would decide something.
    fn approvable(&self) -> i64 {
        match self.pattern.pending {
            0 => self.pattern.files - self.files.evidence.newly_invalid as i64,
            pending => pending - self.files.pending_invalid,
        }
    }

    fn replaces_code(&self) -> bool {
        spirv_review_engine::Query::before(&self.pattern.rule).is_some()
    }

    fn rule(&self) -> RuleView<'_> {
        let variant_link = open_ended(with_parameters(&self.example_link("", 0), &[("example", "")])) + "variant=";
        RuleView { lines: &self.pattern.rule, holes: &self.pattern.holes, links: VariantLinks::Prefix(variant_link) }
    }

    /// Where the buttons beside a variant send the page's form.
    fn variant_action(&self, variant: &Pattern) -> String {
        format!("{}/decisions?variant={}&only_pending={}", self.bar.path(), variant.id, variant.pending > 0)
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
    Path((_, id)): Path<(RunId, String)>,
    Parameters(view): Parameters<View>,
    Parameters(choice): Parameters<Choice>,
) -> Result<Response> {
    let PatternView {
        files,
        source,
        pattern,
        variants,
        would_finish,
        order,
        example,
        examples,
        change,
        diff,
        rejections,
        comments,
    } = browse::pattern_view(&app, &bar.run, &id, choice.variant.as_deref(), choice.example, choice.variants).await?;
    let is_own = |edit: &spirv_review_engine::Edit| {
        edit.pattern == id && choice.variant.as_ref().is_none_or(|variant| *variant == edit.variant)
    };
    let own: HashSet<u32> = (0..).zip(&diff.edits).filter(|(_, edit)| is_own(edit)).map(|(index, _)| index).collect();
    let edits = (own.len(), diff.edits.len() - own.len());
    let file = view.kept(&format!("{}/changes/{}", bar.path(), change.id));
    // What is to be approved here must be on show, debug information too.
    let diff_view = DiffView::new(
        &diff.sections,
        Layout {
            complaints: &change.evidence.validation_messages,
            lit: own.clone(),
            edits: Some(own),
            hide_debug: false,
            ..view.layout(&chrome.here, &file)
        },
    );
    let place = order.iter().position(|turn| turn.pattern == id).unwrap_or(0);
    let (chrome, bar, view, choice, diff) = (&chrome, &bar, &view, &choice, &diff);
    render(&PatternPage {
        chrome,
        bar,
        view,
        choice,
        pattern,
        files,
        source,
        variants,
        would_finish,
        order,
        place,
        example,
        examples,
        change: &change,
        file,
        diff,
        diff_view,
        edits,
        rejections,
        comments,
    })
}
