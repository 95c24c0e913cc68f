//! The decisions on a change's path that do not carry over to it, but that its reviewer should know of.

use super::carrying::Line;
use crate::wire::{Decision, Hint, Meaning, Relation, Run};

const MOST_HINTS: usize = 5;

/// A standing decision on the same path.
pub struct Candidate {
    pub decision: Decision,
    pub line: Line,
    pub meaning: Option<Meaning>,
}

/// Those on the very same change come first, and the newest first among equals.
pub fn hints(run: &Run, meaning: Option<&Meaning>, candidates: Vec<Candidate>) -> Vec<Hint> {
    let hint = |candidate: Candidate| {
        Some(Hint { relation: relation(run, meaning, &candidate)?, decision: candidate.decision })
    };
    let mut hints: Vec<Hint> = candidates.into_iter().filter_map(hint).collect();
    hints.sort_by_key(|hint| std::cmp::Reverse((hint.relation == Relation::Same, hint.decision.id)));
    hints.truncate(MOST_HINTS);
    hints
}

fn relation(run: &Run, meaning: Option<&Meaning>, candidate: &Candidate) -> Option<Relation> {
    let line = Line::new(run.pull_request, run.branch.as_deref());
    let is_earlier = candidate.decision.run_id < run.id && !run.on_baseline_branch && candidate.line.continues(&line);
    match meaning.map(Meaning::sides).zip(candidate.meaning.as_ref().map(Meaning::sides)) {
        Some((own, theirs)) if own == theirs => Some(Relation::Same),
        Some(((old, new), theirs)) if (new, old) == theirs => Some(Relation::Reverse),
        Some(((_, new), (_, their_new))) if new == their_new => Some(Relation::OtherBaseline),
        _ => is_earlier.then_some(Relation::Earlier),
    }
}
