//! All that the page of a pattern and its other forms shows.

use super::parts::{comments, first_files, newly_invalid, rejections};
use crate::common::report::SourceReport;
use crate::common::report::rule::key_of;
use crate::server::actions::{App, sources};
use crate::server::model::changes::{PatternTurn, Rejection, Scope};
use crate::server::model::counts::{self, GroupCounts, LISTED, Level};
use crate::server::model::{ChangeFilter, Error, Result, Window};
use crate::server::store::{self, patterns::Listed, targets::Choice};
use crate::wire::{Change, Comment, Decision, Optimised, Outcomes, Page, Run};
use spirv_review_engine::FileDiff;

const VARIANTS_PER_PAGE: u32 = 50;

pub struct FamilyView {
    pub family: Listed,
    /// The commonest first.
    pub forms: Vec<Listed>,
    pub variants: Page<Listed>,
    pub outcomes: Vec<(String, Outcomes)>,
    /// The variants that the page is narrowed down to, if any.
    pub chosen: Vec<String>,
    /// Of those variants, or else of the whole family. The page's buttons decide on these.
    pub counts: GroupCounts,
    /// The first files that are newly invalid, and the first that are not the same after optimisation.
    pub invalid: Vec<Change>,
    pub not_same: Vec<Change>,
    /// Every family of the run.
    pub order: Vec<PatternTurn>,
    /// Which example this is, from 0, and how many there are.
    pub example: usize,
    pub examples: usize,
    pub change: Change,
    pub diff: FileDiff,
    pub source: Option<SourceReport>,
    pub rejections: Vec<Rejection>,
    pub decisions: Vec<Decision>,
    pub comments: Vec<Comment>,
    /// Those on the example's file.
    pub example_comments: Vec<Comment>,
}

/// The variants of a row or a value in the forms' sheets, by their key. That of a single variant is its ID.
fn variants_in(forms: &[Listed], key: &str) -> Vec<String> {
    let sheets = || forms.iter().filter_map(|form| form.pattern.sheet.as_ref());
    let of_rows = sheets().flat_map(|sheet| &sheet.rows).map(|row| &row.variants);
    let of_values = sheets().flat_map(|sheet| &sheet.lists).flat_map(|list| &list.values).map(|value| &value.variants);
    of_rows.chain(of_values).find(|variants| key_of(variants) == key).cloned().unwrap_or_else(|| vec![key.to_owned()])
}

pub async fn variants_behind(app: &App, run: &Run, pattern: &str, key: &str) -> Result<Vec<String>> {
    Ok(variants_in(&store::patterns::forms(&app.reads, run.id, pattern).await?, key))
}

/// With a `key`, only the files that have its variants are examples. `variants_from` is a cursor into the list of variants.
pub async fn family_view(
    app: &App,
    run: &Run,
    pattern: &str,
    key: Option<&str>,
    example: usize,
    variants_from: Option<i64>,
) -> Result<FamilyView> {
    let (db, mut forms) = (&app.reads, store::patterns::forms(&app.reads, run.id, pattern).await?);
    forms.sort_by_key(|form| form.pattern.id != form.pattern.family);
    let (patterns, chosen) =
        (Vec::from_iter(forms.iter().map(|form| form.pattern.id.clone())), key.map(|key| variants_in(&forms, key)));
    let (id, chosen) = (patterns[0].as_str(), chosen.unwrap_or_default());
    let family = store::patterns::get(db, run.id, Level::Family, id).await?;
    let (counts, examples, change_id) = match chosen.is_empty() {
        true => (
            family.counts.clone(),
            family.pattern.files as usize,
            store::patterns::example(db, run.id, id, example).await?,
        ),
        false => {
            let targets =
                store::targets::load(db, run.id, &Choice { variants: chosen.clone(), ..Choice::default() }).await?;
            let group = counts::selection(&targets, &chosen).filter(|group| group.family == id);
            let group = group.ok_or_else(|| Error::not_found("variant"))?;
            (group.counts, group.files, group.examples[example.min(group.files - 1)])
        }
    };
    let mut not_same = Vec::new();
    for optimised in [Optimised::Different, Optimised::NotOptimised] {
        let filter =
            ChangeFilter { optimised: Some(optimised), family: Some(id.to_owned()), ..ChangeFilter::default() };
        not_same.extend(first_files(app, run, family.counts.same_optimised > 0, filter).await?);
    }
    let (change, scope) = (
        store::changes::get(db, run.id, change_id).await?,
        Scope { change: None, patterns: &patterns, variants: &chosen },
    );
    let has_rows = forms.iter().filter_map(|form| form.pattern.sheet.as_ref()).any(|sheet| !sheet.rows.is_empty());
    Ok(FamilyView {
        variants: store::patterns::variants(db, run.id, id, None, Window::new(variants_from, VARIANTS_PER_PAGE))
            .await?,
        outcomes: if has_rows { store::patterns::outcomes(db, run.id, id).await? } else { Vec::new() },
        invalid: first_files(app, run, family.counts.newly_invalid > 0, newly_invalid(Some(id))).await?,
        order: store::patterns::order(db, run.id).await?,
        diff: store::diffs::of_change(db, run.id, change_id).await?.ok_or_else(|| Error::not_found("diff"))?,
        source: sources::read(app, run.project_id, change.source.as_ref()).await?,
        rejections: if counts.rejected > 0 { rejections(app, run, scope).await? } else { Vec::new() },
        decisions: if counts.decisions.is_empty() {
            Vec::new()
        } else {
            store::decisions::newest(db, &counts.decisions, None, LISTED).await?
        },
        comments: comments(app, run, scope).await?,
        example_comments: comments(app, run, Scope { change: Some(change_id), ..Scope::default() }).await?,
        example: example.min(examples - 1),
        examples,
        not_same,
        change,
        counts,
        chosen,
        forms,
        family,
    })
}
