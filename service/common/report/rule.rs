//! Lays a family's rules and their values out for `templates/rule.html`, which all pages share.

use super::patterns::Family;
use super::{Count, Printable};
use crate::wire::{HoleValue, Outcome, Outcomes, Sheet};
use askama::Template;
use std::collections::{BTreeSet, HashMap};

/// How many values of one hole are shown before the rest is folded away.
const OPEN_VALUES: usize = 6;

#[derive(Template)]
#[template(path = "rule.html")]
pub struct RuleView<'a> {
    /// The commonest first.
    pub forms: Vec<FormView<'a>>,
    /// How the files of each variant came out.
    pub outcomes: HashMap<&'a str, &'a Outcomes>,
    /// Where the examples of some variants are.
    pub link: Link<'a>,
}

type Link<'a> = Box<dyn Fn(&[String]) -> String + 'a>;

pub struct FormView<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub edits: u64,
    pub behaviour: &'a Outcomes,
    pub sheet: &'a Sheet,
}

impl<'a> RuleView<'a> {
    pub fn of(family: &'a Family, link: impl Fn(&[String]) -> String + 'a) -> RuleView<'a> {
        let forms = family.forms.iter().map(|form| FormView {
            id: &form.id,
            title: &form.title,
            edits: form.reach.edits,
            behaviour: &form.reach.evidence.behaviour,
            sheet: &form.sheet,
        });
        let variants = family.forms.iter().flat_map(|form| &form.variants);
        let outcomes = variants.map(|variant| (variant.id.as_str(), &variant.behaviour)).collect();
        RuleView { forms: forms.collect(), outcomes, link: Box::new(link) }
    }

    /// A rule is longer than its only edit, which is shown anyway.
    fn is_one_edit(&self) -> bool {
        matches!(&self.forms[..], [only] if only.edits == 1)
    }

    fn link_to(&self, variants: &[String]) -> String {
        (self.link)(variants)
    }

    fn link_of(&self, value: &HoleValue) -> Option<String> {
        let variants = if value.variants.is_empty() { value.variant.as_slice() } else { &value.variants };
        (!variants.is_empty()).then(|| self.link_to(variants))
    }

    /// The gravest first.
    fn outcomes_of(&self, variants: &[String]) -> Vec<Outcome> {
        let all = variants.iter().filter_map(|variant| self.outcomes.get(variant.as_str())).flat_map(|it| it.0.keys());
        BTreeSet::from_iter(all.copied()).into_iter().rev().collect()
    }
}

impl askama::filters::HtmlSafe for RuleView<'_> {}

#[cfg(feature = "server")]
/// A short name for some variants in a link. That of one alone is its ID.
pub fn key_of(variants: &[String]) -> String {
    match variants {
        [only] => only.clone(),
        _ => format!("{:.16}", crate::wire::ContentHash::of(variants.join(" ").as_bytes()).as_str()),
    }
}

/// What a form's title adds to that of the commonest.
pub fn form_label<'a>(title: &'a str, lead: &str) -> &'a str {
    match title.strip_prefix(lead) {
        Some("") => "the commonest form",
        rest => rest.and_then(|rest| rest.strip_prefix(" (")?.strip_suffix(')')).unwrap_or(title),
    }
}

/// The class that colours a rule's line.
pub fn class_of(line: &str) -> &'static str {
    match line.chars().next() {
        Some('-') => "del",
        Some('+') => "add",
        _ => "",
    }
}
