//! Which lines of a diff are shown, and in which of its parts.
//!
//! The parts are cut by the changed lines and their context alone. What a reader expands, selects or comments on joins
//! the part that it lies in, and moves no other line.

use super::layout::Layout;
use spirv_review_engine::Section;
use std::ops::Range;

/// About how many bytes of HTML one part may have before anything is expanded.
const PART_WEIGHT: usize = 280_000;
const MOST_EXPANDED_LINES: usize = 10_000;

/// Lines of one section that are shown together.
pub struct Stretch {
    pub section: usize,
    /// Where the section starts among the lines of all.
    pub offset: usize,
    pub lines: Range<usize>,
    pub part: usize,
}

/// Where each part but the first starts, as a section and a line. A gap belongs to the lines below it, unless it ends
/// its section.
fn cuts(sections: &[Section], layout: &Layout) -> Vec<(usize, usize)> {
    let (mut cuts, mut weight) = (Vec::new(), 0);
    for (index, section) in sections.iter().enumerate().filter(|_| !layout.is_whole) {
        let mut after_last = 0;
        for at in section.hunks(layout.context, |line| layout.is_wanted(line)).into_iter().flatten() {
            let line = &section.lines[at];
            // Columns show a line of context twice. It always counts so, as the parts must be the same without them.
            let own = (360 + 4 * line.text.len()) * if line.is_changed() { 1 } else { 2 };
            if weight > 0 && weight + own > PART_WEIGHT {
                cuts.push((index, after_last));
                weight = 0;
            }
            (weight, after_last) = (weight + own, at + 1);
        }
    }
    cuts
}

pub fn of(sections: &[Section], layout: &Layout) -> Vec<Stretch> {
    let cuts = cuts(sections, layout);
    let (mut stretches, mut offset, mut allowance) = (Vec::<Stretch>::new(), 0, MOST_EXPANDED_LINES);
    for (index, section) in sections.iter().enumerate() {
        let mut is_shown = vec![false; section.lines.len()];
        for range in section.hunks(layout.context, |line| layout.is_wanted(line) || layout.is_pinned(line)) {
            is_shown[range].fill(true);
        }
        for range in &layout.expanded {
            let inside = range.start.saturating_sub(offset)..range.end.saturating_sub(offset).min(section.lines.len());
            for at in inside.take(allowance) {
                (is_shown[at], allowance) = (true, allowance - 1);
            }
        }
        for (at, line) in section.lines.iter().enumerate().filter(|(at, _)| is_shown[*at]) {
            let part = cuts.partition_point(|&cut| cut <= (index, at));
            match stretches.last_mut() {
                Some(last) if (last.section, last.lines.end, last.part) == (index, at, part) && !line.after_gap => {
                    last.lines.end += 1
                }
                _ => stretches.push(Stretch { section: index, offset, lines: at..at + 1, part }),
            }
        }
        offset += section.lines.len();
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;
    use spirv_review_engine::{Change, Line};

    #[test]
    fn every_changed_line_is_in_one_part_that_no_expansion_or_selection_changes() {
        for seed in 0..40_u64 {
            let mut state = seed;
            let mut below = |limit: usize| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                (state >> 33) as usize % limit
            };
            let mut sections = vec![Section::default(); 3];
            for number in 0..4500 {
                let mut line = Line::default();
                (line.new, line.text) = (Some(number), "x".repeat(below(200)));
                line.change = if below(3 + seed as usize) == 0 { Change::Added } else { Change::Same };
                sections[number as usize / 1500].lines.push(line);
            }
            let parts_of_changed = |layout: &Layout| {
                let places = of(&sections, layout)
                    .into_iter()
                    .flat_map(|each| each.lines.map(move |at| (each.section, at, each.part)));
                Vec::from_iter(places.filter(|&(section, at, _)| sections[section].lines[at].is_changed()))
            };
            let plain = parts_of_changed(&Layout { context: 3, ..Layout::default() });
            assert_eq!(
                plain.len(),
                sections.iter().flat_map(|section| &section.lines).filter(|line| line.is_changed()).count()
            );
            assert!(plain.last().unwrap().2 > 0);
            let expanded =
                (0..5).map(|_| (below(4500), below(900))).map(|(start, length)| start..start + length).collect();
            let line = format!("n{}", below(4500));
            assert_eq!(
                parts_of_changed(&Layout { context: 3, expanded, line: Some(&line), ..Layout::default() }),
                plain
            );
        }
    }
}
