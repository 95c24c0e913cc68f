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
    /// The start of a link to a variant's example, ready for its ID.
    pub variant_link: String,
    /// The variants whose link is another.
    pub own_links: HashMap<&'a str, String>,
}

impl RuleView<'_> {
    fn link(&self, variant: &str) -> String {
        self.own_links.get(variant).cloned().unwrap_or_else(|| format!("{}{variant}", self.variant_link))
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
