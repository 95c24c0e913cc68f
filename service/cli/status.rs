//! `status`: shows where a run stands.

use super::connection::{Connection, run_id};
use crate::wire::{Run, Status, Until};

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
