//! How the service, the export and the local review name a pattern, a variant or a file: as a row of a list, or at the head
//! of its page. The macros are in `templates/parts.html`.

use super::patterns::{Family, Variant};
use crate::wire::Outcomes;

#[derive(Default)]
pub struct Heading<'a> {
    pub title: &'a str,
    pub link: Option<String>,
    pub rule: &'a [String],
    /// Stands below the title, as the path of a pattern's only file does.
    pub detail: Option<&'a str>,
    pub comments: usize,
    pub outcomes: Outcomes,
    pub spread: Spread,
    pub badges: Vec<StateBadge>,
}

/// How far something reaches.
pub enum Spread {
    /// A list need not count the forms.
    Pattern {
        edits: u64,
        files: u64,
        forms: Option<usize>,
        variants: u64,
    },
    Variant {
        edits: u64,
        files: u64,
    },
    Other(String),
}

/// A state of review, with the number of files that are in it unless all are.
pub struct StateBadge {
    pub state: &'static str,
    pub files: Option<i64>,
}

impl Default for Spread {
    fn default() -> Spread {
        Spread::Other(String::new())
    }
}

impl<'a> Heading<'a> {
    pub fn of_family(family: &'a Family) -> Heading<'a> {
        let (lead, reach) = (family.lead(), &family.reach);
        let (forms, variants) = (Some(family.forms.len()), family.variant_count() as u64);
        Heading {
            title: &lead.title,
            rule: &lead.sheet.lines,
            detail: (reach.files == 1).then_some(&lead.example),
            outcomes: reach.evidence.behaviour.clone(),
            spread: Spread::Pattern { edits: reach.edits, files: reach.files, forms, variants },
            ..Heading::default()
        }
    }

    pub fn of_variant(variant: &'a Variant) -> Heading<'a> {
        Heading {
            title: variant_title(&variant.title, &variant.detail),
            outcomes: variant.behaviour.clone(),
            spread: Spread::Variant { edits: variant.edits, files: variant.files },
            ..Heading::default()
        }
    }
}

/// A variant goes by the values in its holes, if its rule has any.
pub fn variant_title<'a>(title: &'a str, detail: &'a str) -> &'a str {
    if detail.is_empty() { title } else { detail }
}
