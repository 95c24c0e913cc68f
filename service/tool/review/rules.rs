//! The rules of a review, each with its files and examples.

use super::changes::ChangedFile;
use crate::tool::report::examples;
use crate::tool::report::patterns::{Pattern, Patterns, edit_groups};
use spirv_review_engine::Section;
use std::collections::{HashMap, HashSet};

pub const CONTEXT: usize = 3;

pub struct Rule {
    pub pattern: Pattern,
    /// Those that a decision on it covers.
    pub files: Vec<usize>,
    /// The commonest variant, then the others with the rare ones first, then every other file.
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Example {
    pub file: usize,
    /// Indexes the file's edits.
    pub edit: u32,
}

/// Those that reach furthest first. A rule that occurs only in files which stand alone is read there.
pub fn of(files: &[ChangedFile]) -> Vec<Rule> {
    let mut patterns = Patterns::default();
    let mut in_each_file: HashMap<&str, Vec<Example>> = HashMap::new();
    let mut first_of_variant: HashMap<&str, Example> = HashMap::new();
    for (file, report) in files.iter().map(|file| &file.report).enumerate() {
        patterns.add(&report.path, edit_groups(&report.diff), &report.diff.rules);
        patterns.add_evidence(&report.path, &report.patterns, &report.evidence, report.has_changed_source());
        for (index, edit) in (0..).zip(&report.diff.edits) {
            let (example, others) = (Example { file, edit: index }, in_each_file.entry(&edit.pattern).or_default());
            others.extend(others.last().is_none_or(|last| last.file != file).then_some(example));
            first_of_variant.entry(&edit.variant).or_insert(example);
        }
    }
    let rule = |pattern: Pattern| {
        let in_each_file = &in_each_file[pattern.id.as_str()];
        let mut examples = Vec::from_iter(pattern.variants.iter().map(|variant| first_of_variant[variant.id.as_str()]));
        examples.rotate_right(1);
        let shown: HashSet<usize> = examples.iter().map(|example| example.file).collect();
        examples.extend(in_each_file.iter().filter(|example| !shown.contains(&example.file)));
        let covered = in_each_file.iter().map(|example| example.file).filter(|&file| !files[file].stands_alone());
        Rule { pattern, files: covered.collect(), examples }
    };
    patterns.by_reach().into_iter().map(rule).filter(|rule| !rule.files.is_empty()).collect()
}

impl Example {
    pub fn sections(self, files: &[ChangedFile]) -> Vec<Section> {
        examples::of_edit(&files[self.file].report.diff, self.edit, CONTEXT)
    }
}
