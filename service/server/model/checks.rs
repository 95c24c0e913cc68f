//! What a forge is to show for a commit and for a pull request.

use crate::wire::{Run, Status, Verdict};

/// The run whose status a commit gets. It may have runs in several pull requests and on the baseline branch, and is
/// green only if all are.
///
/// A push to a pull request's branch often makes a second run without its number, which is not to need a second review.
/// Only a rejection counts there.
pub fn decisive(mut runs: Vec<Run>) -> Option<Run> {
    let is_gate = |run: &Run| run.pull_request.is_some() || run.on_baseline_branch;
    if runs.iter().any(is_gate) {
        runs.retain(|run| is_gate(run) || run.rejected > 0);
    }
    runs.into_iter().max_by_key(|run| (run.status != Status::Passed, run.status.is_decided(), run.id))
}

/// A pull request gets no comment until it changes some output.
pub fn deserves_comment(run: &Run) -> bool {
    let was_reviewed_or_waits = run.status.is_processed() && (run.status != Status::Passed || run.approved > 0);
    was_reviewed_or_waits || run.summary.verdicts.keys().any(|&verdict| verdict != Verdict::Identical)
}
