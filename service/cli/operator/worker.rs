//! `worker`: does the service's jobs, and answers no requests.

use super::database::Claim;
use super::process::ProcessArguments;

/// Compute diffs and call forges and webhooks for a service, without serving pages
///
/// It uses the Postgres that DATABASE_URL names, or else that of the service in the data folder. Give it the same
/// settings as the service.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    process: ProcessArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    arguments.process.run(Claim::Share, async |_, _| crate::cli::print("Waiting for jobs\n")).await
}
