//! A run in a few lines of text.

use crate::common::report::Count;
use crate::wire::{Run, Status, Validation};

pub fn describe(run: &Run) -> Vec<String> {
    let mut lines = vec![format!("Run {} of {}: {}", run.id, run.project, run.status)];
    lines.extend(run.error.clone());
    lines.extend(run.hold_sentence());
    if !run.summary.looks_at_less.is_empty() {
        lines.push("It looks at less than its baseline's settings do, which is a change of its own".to_owned());
        lines.extend(run.summary.looks_at_less.iter().map(|loss| format!("  {loss}")));
    }
    let evidence = &run.summary.evidence;
    lines.extend(run.summary.behaviour_headline());
    lines.extend(evidence.differing().iter().map(|file| format!("  {}: {}", file.path, file.details)));
    lines.extend(evidence.beyond_proof_sentence());
    lines.extend(
        (run.proving > 0).then(|| format!("The behaviour of {} is still being worked out", run.proving.of("file"))),
    );
    lines.extend(evidence.alarm());
    lines.extend(
        evidence.listed(Validation::NewlyInvalid).iter().map(|file| format!("  {}: {}", file.path, file.message)),
    );
    if run.status == Status::Uploading && run.shards > 1 {
        lines.push(format!("Waiting for shard {} of {}", run.missing_shard_list(), run.shards));
    }
    if run.status.is_processed() && run.output_manifest.is_some() {
        lines.extend([
            format!("Baseline: {}", run.baseline_reason),
            run.summary.verdict_sentence(),
            run.summary.size_sentence(),
        ]);
        lines.extend(run.summary.further_sentences());
        lines.extend(evidence.why_not_validated().map(|reason| format!("Not validated: {reason}")));
        lines.extend(evidence.hold_sentence());
        lines.extend(
            run.validating.then(|| "Validation is still running, and the run cannot pass before it ends".to_owned()),
        );
        lines.push(format!(
            "{} pending, {} approved, {} rejected",
            run.pending.spelled(),
            run.approved.spelled(),
            run.rejected.spelled()
        ));
    }
    lines.push(run.url.clone());
    lines
}
