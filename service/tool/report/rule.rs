//! Lays a rule and its holes' values out for `templates/rule.html`, which the pages and `diff --format html` share.

use super::{Count, Printable};
use crate::wire::HoleValues;
use askama::Template;
use std::collections::HashMap;

/// How many values of one hole are shown before the rest is folded away.
const OPEN_VALUES: usize = 6;

#[derive(Template)]
#[template(path = "rule.html")]
pub struct RuleView<'a> {
    pub lines: &'a [String],
    pub holes: &'a [HoleValues],
    pub links: VariantLinks<'a>,
}

/// Where each variant's example is.
pub enum VariantLinks<'a> {
    /// The start of a link, ready for a variant's ID.
    Prefix(String),
    ById(HashMap<&'a str, String>),
}

impl VariantLinks<'_> {
    fn to(&self, variant: &str) -> String {
        match self {
            VariantLinks::Prefix(prefix) => format!("{prefix}{variant}"),
            VariantLinks::ById(links) => links.get(variant).cloned().unwrap_or_default(),
        }
    }
}

impl askama::filters::HtmlSafe for RuleView<'_> {}

/// The class that colours a rule's line.
fn class_of(line: &str) -> &'static str {
    match line.chars().next() {
        Some('-') => "del",
        Some('+') => "add",
        _ => "",
    }
}
