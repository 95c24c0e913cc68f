//! The rules of a review, each with its files and examples.

use super::changes::ChangedFile;
use crate::common::report::examples::{self, telling_edit};
use crate::common::report::patterns::{Family, Patterns};
use spirv_review_engine::Section;
use std::collections::{HashMap, HashSet};

pub const CONTEXT: usize = 3;

pub struct Rule {
    pub family: Family,
    /// Those that a decision on it covers.
    pub files: Vec<usize>,
    /// Its exceptions, the commonest variant, then the others with the rare ones first, then every other file.
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Example {
    pub file: usize,
    /// Indexes the file's edits.
    pub edit: u32,
}

/// Those that reach furthest first. A rule that occurs only in files which stand alone is read there.
///
/// It marks the files that are exceptions to a rule.
pub fn of(files: &mut [ChangedFile]) -> Vec<Rule> {
    let mut patterns = Patterns::default();
    files.iter().for_each(|file| patterns.add_report(&file.report));
    let families = patterns.families();
    let exceptions: HashSet<&String> = families.iter().flat_map(|family| &family.reach.exceptions).collect();
    files.iter_mut().for_each(|file| file.is_exception = exceptions.contains(&file.report.path));

    let mut first_of_variant: HashMap<&str, Example> = HashMap::new();
    for (file, report) in files.iter().map(|file| &file.report).enumerate() {
        for (index, edit) in (0..).zip(&report.diff.edits) {
            first_of_variant.entry(&edit.variant).or_insert(Example { file, edit: index });
        }
    }
    let rule = |family: Family| {
        let in_file = |&file: &usize| {
            let report = &files[file].report;
            Some(Example { file, edit: telling_edit(&report.diff, &report.evidence, |id| family.has(id))? })
        };
        let mut variants = Vec::from_iter(family.forms.iter().rev().flat_map(|form| &form.variants));
        variants.rotate_right(1);
        let members = &family.reach.members;
        let mut examples = Vec::from_iter(members.iter().filter(|&&file| files[file].is_exception).filter_map(in_file));
        let is_new = |example: &Example| !files[example.file].is_exception || in_file(&example.file) != Some(*example);
        examples.extend(variants.iter().map(|variant| first_of_variant[variant.id.as_str()]).filter(is_new));
        let shown: HashSet<usize> = examples.iter().map(|example| example.file).collect();
        examples.extend(members.iter().filter(|file| !shown.contains(file)).filter_map(in_file));
        Rule { files: members.iter().copied().filter(|&file| !files[file].stands_alone()).collect(), family, examples }
    };
    families.into_iter().map(rule).filter(|rule| !rule.files.is_empty()).collect()
}

impl Example {
    pub fn sections(self, files: &[ChangedFile]) -> Vec<Section> {
        examples::of_edits(&files[self.file].report.diff, &[self.edit], CONTEXT)
    }
}
