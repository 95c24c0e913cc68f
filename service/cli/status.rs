//! `status`: shows where a run stands.

use super::connection::{Connection, run_id};
use crate::common::report::Count;
use crate::wire::{Run, Status, Until, Validation};

/// Show where a run stands
///
/// Exits 0 if it passed, 1 if it was rejected, 2 on an error or if it failed, and 3 if it is not decided yet. A run that
/// lacks nothing but its validation is waited for.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number or URL
    #[arg(value_parser = run_id)]
    run: i64,
    /// Wait until its diffs are computed
    #[arg(long)]
    wait: bool,
    /// Wait until it has passed, was rejected or has failed
    #[arg(long, conflicts_with = "wait")]
    wait_for_decision: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let client = arguments.connection.client()?;
    let run = client.run(arguments.run)?;
    let run = match (arguments.wait, arguments.wait_for_decision) {
        (true, _) => client.wait(run, Until::Processed)?,
        (_, true) => client.wait(run, Until::Decided)?,
        // Its answer is about to come, and needs nobody.
        _ if run.is_about_to_pass() => client.wait(run, Until::Processed)?,
        _ => run,
    };
    arguments.connection.print_run(&client, &run)?;
    Ok(exit_status(&run))
}

pub fn exit_status(run: &Run) -> u8 {
    match run.status {
        Status::Passed => 0,
        Status::Rejected => 1,
        Status::Failed => super::ERROR,
        Status::Uploading | Status::Processing | Status::Pending => 3,
    }
}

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
