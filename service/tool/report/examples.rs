//! One example for each variant, for a report that is made in a single pass over its files.

use spirv_review_engine::{Edit, FileDiff, Line, Section};
use std::collections::HashMap;

/// The lines of each variant's first edit. Other edits' lines among them have no `edit`.
#[derive(Default)]
pub struct Examples(HashMap<String, Vec<Section>>);

impl Examples {
    pub fn add(&mut self, diff: &FileDiff, context: usize) {
        let is_first = |edit: &Edit| !self.0.contains_key(&edit.variant);
        let mut firsts: HashMap<&str, u32> = HashMap::new();
        for (index, edit) in (0..).zip(&diff.edits).filter(|(_, edit)| is_first(edit)) {
            firsts.entry(&edit.variant).or_insert(index);
        }
        for (edit, sections) in excerpts(diff, firsts.into_values(), context) {
            self.0.insert(diff.edits[edit as usize].variant.clone(), sections);
        }
    }

    pub fn of(&self, variant: &str) -> &[Section] {
        self.0.get(variant).map_or(&[], Vec::as_slice)
    }
}

/// The lines of one of a file's edits.
pub fn of_edit(diff: &FileDiff, edit: u32, context: usize) -> Vec<Section> {
    excerpts(diff, [edit], context).flat_map(|(_, sections)| sections).collect()
}

fn excerpts(
    diff: &FileDiff,
    edits: impl IntoIterator<Item = u32>,
    context: usize,
) -> impl Iterator<Item = (u32, Vec<Section>)> {
    // For each wanted edit, the section and index of each of its lines.
    let mut wanted: HashMap<u32, Vec<(usize, usize)>> = edits.into_iter().map(|edit| (edit, Vec::new())).collect();
    for (section, lines) in diff.sections.iter().map(|section| &section.lines).enumerate() {
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.supporting) {
            for edit in line.edits() {
                wanted.entry(edit).and_modify(|own| own.push((section, index)));
            }
        }
    }
    wanted.into_iter().map(move |(edit, places)| {
        let excerpt = |places: &[(usize, usize)]| {
            excerpt(&diff.sections[places[0].0], edit, places.iter().map(|place| place.1), context)
        };
        (edit, places.chunk_by(|a, b| a.0 == b.0).map(excerpt).collect())
    })
}

/// The lines at `indices`, which ascend, with `context` lines around them.
fn excerpt(section: &Section, edit: u32, indices: impl Iterator<Item = usize>, context: usize) -> Section {
    let mut excerpt = Section::default();
    (excerpt.is_module, excerpt.title) = (section.is_module, section.title.clone());
    let mut next = 0;
    for index in indices {
        let start = index.saturating_sub(context).max(next);
        let end = index.saturating_add(context).saturating_add(1).min(section.lines.len());
        for (at, line) in section.lines.iter().enumerate().take(end).skip(start) {
            let mut line: Line = line.clone();
            line.after_gap |= at == start && start > next;
            let is_own = line.edits().any(|owner| owner == edit);
            (line.edit, line.further_edits) = (is_own.then_some(edit), Vec::new());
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
