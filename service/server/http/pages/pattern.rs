//! One pattern with its other forms: an example, a way through all the others, and its variants.

use super::change::View;
use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, headings, open_ended, render, with_parameters};
use crate::common::report::heading::{Heading, Spread};
use crate::common::report::html::DiffView;
use crate::common::report::layout::Layout;
use crate::common::report::rule::{FormView, RuleView, key_of};
use crate::common::report::{Count, Printable, evidence};
use crate::server::actions::App;
use crate::server::actions::browse::{self, FamilyView, Listed};
use crate::server::model::Result;
use crate::wire::{Pattern, RunId};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::{Edit, Measures};
use std::collections::HashSet;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Choice {
    /// Step only through the files with this variant, or with those of one row or value.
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
    page: &'a FamilyView,
    pattern: &'a Pattern,
    /// Its place in the order of review.
    place: usize,
    /// The example's own page.
    file: String,
    diff_view: DiffView<'a>,
    /// How many of the example's edits are shown, and how many others it has.
    edits: (usize, usize),
}

impl PatternPage<'_> {
    fn link(&self, place: usize) -> Option<String> {
        Some(self.view.kept(&format!("{}/patterns/{}", self.bar.path(), self.page.order.get(place)?.pattern)))
    }

    fn heading(&self) -> Heading<'_> {
        headings::of_family(&self.page.family, Some(self.page.forms.len()))
    }

    fn variant_heading<'a>(&self, variant: &'a Listed) -> Heading<'a> {
        let link = Some(self.example_link(&variant.pattern.id, 0));
        Heading { link, ..headings::of_variant(variant, !self.pattern.rule.is_empty()) }
    }

    fn measures(&self) -> Measures {
        let mut measures = Measures::default();
        self.page.forms.iter().for_each(|form| measures += form.measures);
        measures
    }

    fn rule(&self) -> RuleView<'_> {
        let forms = self.page.forms.iter().filter_map(|Listed { pattern, .. }| {
            let (edits, sheet) = (pattern.edits.unsigned_abs(), pattern.sheet.as_ref()?);
            Some(FormView { id: &pattern.id, title: &pattern.title, edits, behaviour: &pattern.behaviour, sheet })
        });
        let outcomes = self.page.outcomes.iter().map(|(variant, outcomes)| (variant.as_str(), outcomes)).collect();
        let start = open_ended(with_parameters(&self.example_link("", 0), &[("example", "")]));
        let link = Box::new(move |variants: &[String]| format!("{start}variant={}", key_of(variants)));
        RuleView { forms: forms.collect(), outcomes, link }
    }

    fn invalid_alarm(&self) -> crate::common::report::overview::Alarm {
        let count = self.page.family.counts.newly_invalid;
        let heading = format!("Newly invalid in {count} of its {}", self.pattern.files.of("file"));
        self.bar.invalid_alarm(heading, &self.page.invalid, count, &self.pattern.id)
    }

    /// What the page's buttons decide on.
    fn subject(&self) -> String {
        match self.page.chosen.len() {
            0 => String::new(),
            1 => " this variant".to_owned(),
            count => format!(" these {}", count.of("variant")),
        }
    }

    /// Where the buttons beside a variant send the page's form.
    fn variant_action(&self, variant: &Pattern) -> String {
        format!("{}/decisions?variant={}&only_pending={}", self.bar.path(), variant.id, variant.pending > 0)
    }

    fn after_decision(&self) -> String {
        match self.page.chosen.is_empty() {
            true => self.view.kept(&format!("{}/next?after={}", self.bar.path(), self.pattern.id)),
            false => self.example_link("", 0),
        }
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
    let page =
        &browse::family_view(&app, &bar.run, &id, choice.variant.as_deref(), choice.example, choice.variants).await?;
    let (pattern, diff) = (&page.family.pattern, &page.diff);
    let is_own = |edit: &Edit| match page.chosen.is_empty() {
        true => page.forms.iter().any(|form| form.pattern.id == edit.pattern),
        false => page.chosen.contains(&edit.variant),
    };
    let own: HashSet<u32> = (0..).zip(&diff.edits).filter(|(_, edit)| is_own(edit)).map(|(index, _)| index).collect();
    let edits = (own.len(), diff.edits.len() - own.len());
    let file = view.kept(&format!("{}/changes/{}", bar.path(), page.change.id));
    let on_lines = Vec::from_iter(page.example_comments.iter().filter(|it| !it.outdated && !it.raw).cloned());
    // What is to be approved here must be on show, debug information too.
    let layout = Layout {
        lit: own.clone(),
        edits: Some(own),
        hide_debug: false,
        comments: &on_lines,
        ..view.layout(&chrome.here, &file)
    };
    let diff_view = DiffView::new(&diff.sections, layout.with(&page.change.evidence));
    let place = page.order.iter().position(|turn| turn.pattern == pattern.id).unwrap_or(0);
    render(&PatternPage {
        chrome: &chrome,
        bar: &bar,
        view: &view,
        choice: &choice,
        page,
        pattern,
        place,
        file,
        diff_view,
        edits,
    })
}
