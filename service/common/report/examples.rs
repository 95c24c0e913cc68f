//! One example for each variant, for a report that is made in a single pass over its files.

use super::FileReport;
use super::patterns::Family;
use crate::wire::{Behaviour, Evidence, Outcome};
use spirv_review_engine::{FileDiff, Line, Section};
use std::collections::{HashMap, HashSet};

/// Some edits of one file. Other edits' lines among them have no `edit`.
pub struct Example {
    pub path: String,
    pub behaviour: Option<Behaviour>,
    pub sections: Vec<Section>,
}

#[derive(Default)]
pub struct Examples {
    /// The first edit of each variant.
    of_variants: HashMap<String, Example>,
    /// For each pattern, an edit in each of its first files that behave differently.
    of_differing: HashMap<String, Vec<Example>>,
    /// The files that were the first to have a pattern, which may stay the only one.
    first_files: HashMap<String, FileDiff>,
    patterns: HashSet<String>,
}

impl Examples {
    pub fn add(&mut self, report: &FileReport, context: usize) {
        let (diff, differs) = (&report.diff, report.evidence.outcome() == Some(Outcome::Differs));
        let example =
            |sections| Example { path: report.path.clone(), behaviour: report.evidence.behaviour.clone(), sections };
        let mut firsts: HashMap<&str, u32> = HashMap::new();
        for (index, edit) in (0..).zip(&diff.edits).filter(|(_, edit)| !self.of_variants.contains_key(&edit.variant)) {
            firsts.entry(&edit.variant).or_insert(index);
        }
        for (edit, sections) in excerpts(diff, firsts.into_values().map(|edit| (edit, edit)).collect(), context) {
            self.of_variants.insert(diff.edits[edit as usize].variant.clone(), example(sections));
        }
        for pattern in report.patterns.iter().filter(|_| differs) {
            let examples = self.of_differing.entry(pattern.clone()).or_default();
            if let Some(edit) =
                telling_edit(diff, &report.evidence, |id| id == pattern).filter(|_| examples.len() < MOST_DIFFERING)
            {
                examples.push(example(of_edits(diff, &[edit], context)));
            }
        }
        let known = self.patterns.len();
        self.patterns.extend(report.patterns.iter().cloned());
        if self.patterns.len() > known {
            self.first_files.insert(report.path.clone(), diff.clone());
        }
    }

    pub fn of_variant(&self, variant: &str) -> Option<&Example> {
        self.of_variants.get(variant)
    }

    /// An exception if the family has one, and else its commonest variant.
    pub fn of_family(&self, family: &Family) -> Option<&Example> {
        let mut differing = family.forms.iter().filter_map(|form| self.of_differing.get(&form.id)).flatten();
        let exception = differing.find(|example| family.reach.exceptions.contains(&example.path));
        exception.or_else(|| self.of_variant(family.lead().commonest_variant()))
    }

    /// All the edits that these patterns have in the file where they were first found.
    pub fn in_first_file(&self, path: &str, patterns: &HashSet<&str>, context: usize) -> Vec<Section> {
        let Some(diff) = self.first_files.get(path) else { return Vec::new() };
        let edits = (0..).zip(&diff.edits).filter(|(_, edit)| patterns.contains(edit.pattern.as_str()));
        of_edits(diff, &Vec::from_iter(edits.map(|(index, _)| index)), context)
    }
}

const MOST_DIFFERING: usize = 20;

/// Of the edits of some patterns, the one at which the sides of the file's example part, or else the first.
pub fn telling_edit(diff: &FileDiff, evidence: &Evidence, is_wanted: impl Fn(&str) -> bool) -> Option<u32> {
    let is_wanted = |&edit: &u32| is_wanted(&diff.edits[edit as usize].pattern);
    let parting = evidence.behaviour.as_ref().and_then(|behaviour| behaviour.found.example.as_ref()?.edit.as_ref());
    let is_parting =
        |line: &&Line| parting.is_some_and(|it| Some(it.line) == if it.is_removed { line.old } else { line.new });
    let at_parting = diff.lines().filter(is_parting).flat_map(Line::edits);
    at_parting.chain(0..diff.edits.len() as u32).find(is_wanted)
}

/// The lines of some of a file's edits.
pub fn of_edits(diff: &FileDiff, edits: &[u32], context: usize) -> Vec<Section> {
    let together = edits.iter().map(|&edit| (edit, edits[0])).collect();
    excerpts(diff, together, context).flat_map(|(_, sections)| sections).collect()
}

/// `leaders` has, for each wanted edit, the one whose excerpt it is to be in.
fn excerpts(diff: &FileDiff, leaders: HashMap<u32, u32>, context: usize) -> impl Iterator<Item = (u32, Vec<Section>)> {
    // For each leader, the section and index of each of its lines.
    let mut wanted: HashMap<u32, Vec<(usize, usize)>> = leaders.values().map(|&edit| (edit, Vec::new())).collect();
    for (section, lines) in diff.sections.iter().map(|section| &section.lines).enumerate() {
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.supporting) {
            for leader in line.edits().filter_map(|edit| leaders.get(&edit)) {
                wanted.entry(*leader).and_modify(|own| own.push((section, index)));
            }
        }
    }
    wanted.into_iter().map(move |(leader, places)| {
        let own_edit = |line: &Line| line.edits().find(|edit| leaders.get(edit) == Some(&leader));
        let excerpt = |places: &[(usize, usize)]| {
            excerpt(&diff.sections[places[0].0], own_edit, places.iter().map(|place| place.1), context)
        };
        (leader, places.chunk_by(|a, b| a.0 == b.0).map(excerpt).collect())
    })
}

/// The lines at `indices`, which ascend, with `context` lines around them.
fn excerpt(
    section: &Section,
    own_edit: impl Fn(&Line) -> Option<u32>,
    indices: impl Iterator<Item = usize>,
    context: usize,
) -> Section {
    let mut excerpt = Section::default();
    (excerpt.is_module, excerpt.title) = (section.is_module, section.title.clone());
    let mut next = 0;
    for index in indices {
        let start = index.saturating_sub(context).max(next);
        let end = index.saturating_add(context).saturating_add(1).min(section.lines.len());
        for (at, line) in section.lines.iter().enumerate().take(end).skip(start) {
            let mut line: Line = line.clone();
            line.after_gap |= at == start && start > next;
            (line.edit, line.further_edits) = (own_edit(&line), Vec::new());
            if let Some(name) = line.function.and_then(|function| section.functions.get(function as usize)) {
                if excerpt.functions.last() != Some(name) {
                    excerpt.functions.push(name.clone());
                }
                line.function = Some(excerpt.functions.len() as u32 - 1);
            }
            excerpt.lines.push(line);
        }
        next = end;
    }
    excerpt
}
