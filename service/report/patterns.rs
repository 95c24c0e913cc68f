//! Gathers the edits of many files into their patterns and variants.

use super::FileReport;
use serde::Serialize;
use spirv_review_engine::{Line, Section};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Serialize)]
pub struct Variant {
    pub id: String,
    pub title: String,
    pub detail: String,
    pub files: u64,
    pub edits: u64,
    /// The path of the first file that has it.
    pub example: String,
    /// The lines of its first edit.
    #[serde(skip)]
    pub sections: Vec<Section>,
}

/// Its title and example are those of its commonest variant.
#[derive(Serialize)]
pub struct Pattern {
    pub id: String,
    pub title: String,
    pub files: u64,
    pub edits: u64,
    pub example: String,
    /// Rare ones first.
    pub variants: Vec<Variant>,
    #[serde(skip)]
    pub sections: Vec<Section>,
}

/// For each pattern, its number of files and its variants.
#[derive(Default)]
pub struct Patterns(BTreeMap<String, (u64, BTreeMap<String, Variant>)>);

impl Patterns {
    /// With a `context`, each variant keeps the lines of its first edit.
    pub fn add(&mut self, report: &FileReport, context: Option<usize>) {
        report.patterns.iter().for_each(|pattern| self.0.entry(pattern.clone()).or_default().0 += 1);
        let mut seen = HashSet::new();
        for (index, edit) in (0..).zip(&report.diff.edits) {
            let new = || Variant {
                id: edit.variant.clone(),
                title: edit.title.clone(),
                detail: edit.detail.clone(),
                files: 0,
                edits: 0,
                example: report.path.clone(),
                sections: context.map(|context| lines_of(report, index, context)).unwrap_or_default(),
            };
            let variant =
                self.0.entry(edit.pattern.clone()).or_default().1.entry(edit.variant.clone()).or_insert_with(new);
            variant.edits += 1;
            variant.files += u64::from(seen.insert(&edit.variant));
        }
    }

    pub fn by_reach(&self) -> Vec<Pattern> {
        let pattern = |(id, (files, variants)): (&String, &(u64, BTreeMap<String, Variant>))| {
            let mut variants: Vec<Variant> = variants.values().cloned().collect();
            variants.sort_by_key(|variant| variant.edits);
            let Variant { title, example, sections, .. } = variants.last()?.clone();
            let edits = variants.iter().map(|variant| variant.edits).sum();
            Some(Pattern { id: id.clone(), title, files: *files, edits, example, variants, sections })
        };
        let mut patterns: Vec<Pattern> = self.0.iter().filter_map(pattern).collect();
        patterns.sort_by_key(|pattern| Reverse(pattern.files));
        patterns
    }
}

fn lines_of(report: &FileReport, edit: u32, context: usize) -> Vec<Section> {
    let is_own = |line: &Line| line.edit == Some(edit);
    let mut sections: Vec<Section> =
        report.diff.sections.iter().filter(|section| section.lines.iter().any(is_own)).cloned().collect();
    sections.iter_mut().for_each(|section| section.keep_around(context, is_own));
    sections
}
