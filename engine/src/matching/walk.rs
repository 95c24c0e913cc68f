//! How two functions in file order divide into runs that agree and the gaps between them.

use crate::model::Both;
use crate::module::Position;
use std::ops::Range;

/// So many instructions on each side of a doubtful gap are aligned with it.
const MARGIN: u32 = 16;

pub(super) type Gap = Both<Range<Position>>;

pub(super) struct Walk {
    pub functions: Both<Range<Position>>,
    /// In order. A run between two of them has as many instructions on both sides.
    pub gaps: Vec<Gap>,
}

impl Walk {
    /// The instructions of the runs.
    pub fn frozen(&self) -> impl Iterator<Item = (Position, Position)> {
        let after_gaps = self.gaps.iter().map(|gap| (gap.old.end, gap.new.end));
        let starts = [(self.functions.old.start, self.functions.new.start)].into_iter().chain(after_gaps);
        let old_ends = self.gaps.iter().map(|gap| gap.old.start).chain([self.functions.old.end]);
        starts.zip(old_ends).flat_map(|((a, b), end)| (a..end).zip(b..))
    }

    /// Makes one wide gap of each group of nearby gaps that `is_doubtful`. Returns whether there was any.
    pub fn widen(&mut self, is_doubtful: impl Fn(&[Gap]) -> bool) -> bool {
        let (narrow, mut has_widened) = (std::mem::take(&mut self.gaps), false);
        for group in narrow.chunk_by(|gap, next| next.old.start - gap.old.end <= 2 * MARGIN) {
            if !is_doubtful(group) {
                self.gaps.extend_from_slice(group);
                continue;
            }
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let before = MARGIN.min(first.old.start - self.functions.old.start);
            let after = MARGIN.min(self.functions.old.end - last.old.end);
            self.gaps.push(Both::from_fn(|side| first[side].start - before..last[side].end + after));
            has_widened = true;
        }
        has_widened
    }
}
