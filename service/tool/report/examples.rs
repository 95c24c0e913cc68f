//! One example for each variant, for a report that is made in a single pass over its files.

use spirv_review_engine::{FileDiff, Line, Section};
use std::collections::HashMap;

/// The lines of each variant's first edit. Other edits' lines among them have no `edit`.
#[derive(Default)]
pub struct Examples(HashMap<String, Vec<Section>>);

impl Examples {
    pub fn add(&mut self, diff: &FileDiff, context: usize) {
        // For each wanted edit, the section and index of each of its lines.
        let mut wanted: HashMap<u32, Vec<(usize, usize)>> = HashMap::new();
        for (index, edit) in (0..).zip(&diff.edits) {
            if !self.0.contains_key(&edit.variant) {
                self.0.insert(edit.variant.clone(), Vec::new());
                wanted.insert(index, Vec::new());
            }
        }
        for (section, lines) in diff.sections.iter().map(|section| &section.lines).enumerate() {
            for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.supporting) {
                line.edit.and_then(|edit| wanted.get_mut(&edit)).into_iter().for_each(|own| own.push((section, index)));
            }
        }
        for (edit, places) in wanted {
            let excerpt = |places: &[(usize, usize)]| {
                excerpt(&diff.sections[places[0].0], edit, places.iter().map(|place| place.1), context)
            };
            let sections = places.chunk_by(|a, b| a.0 == b.0).map(excerpt).collect();
            self.0.insert(diff.edits[edit as usize].variant.clone(), sections);
        }
    }

    pub fn of(&self, variant: &str) -> &[Section] {
        self.0.get(variant).map_or(&[], Vec::as_slice)
    }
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
            line.edit = line.edit.filter(|&owner| owner == edit);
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
