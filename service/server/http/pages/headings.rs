//! The headings of a run's patterns and variants, from their kept counts.

use crate::common::report::heading::{Heading, Spread, StateBadge, variant_title};
use crate::server::actions::browse::Listed;

pub fn of_family(family: &Listed, forms: Option<usize>) -> Heading<'_> {
    let pattern = &family.pattern;
    let [edits, files, variants] = [pattern.edits, pattern.files, pattern.variants].map(i64::unsigned_abs);
    Heading {
        title: &pattern.title,
        rule: pattern.sheet.as_ref().map_or(&[], |sheet| &sheet.lines),
        detail: (files == 1).then_some(&pattern.example),
        outcomes: pattern.behaviour.clone(),
        spread: Spread::Pattern { edits, files, forms, variants },
        badges: badges(family),
        ..Heading::default()
    }
}

/// A run of an earlier engine has no rules, so there the detail does not say what the edit is.
pub fn of_variant(variant: &Listed, has_rule: bool) -> Heading<'_> {
    let pattern = &variant.pattern;
    Heading {
        title: if has_rule { variant_title(&pattern.title, &pattern.detail) } else { &pattern.title },
        detail: (!has_rule).then_some(&pattern.detail),
        outcomes: pattern.behaviour.clone(),
        spread: Spread::Variant { edits: pattern.edits.unsigned_abs(), files: pattern.files.unsigned_abs() },
        badges: badges(variant),
        ..Heading::default()
    }
}

fn badges(Listed { pattern, counts, .. }: &Listed) -> Vec<StateBadge> {
    let states = [("rejected", counts.rejected), ("pending", counts.pending), ("approved", counts.approved)];
    let badge = |(state, files)| StateBadge { state, files: (files < pattern.files).then_some(files) };
    let found = Vec::from_iter(states.into_iter().filter(|(_, files)| *files > 0).map(badge));
    if found.is_empty() { vec![StateBadge { state: "no-review", files: None }] } else { found }
}
