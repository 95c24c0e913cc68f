//! `backup`: writes the database to one file.

use super::database::DatabaseArguments;
use std::path::PathBuf;

/// Write all of the private database to a file; the service may be running
#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    #[command(flatten)]
    database: DatabaseArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let cluster = arguments.database.cluster(false).await?;
    let written = cluster.back_up(&arguments.file).await;
    cluster.stop().await;
    crate::cli::print(&format!("Wrote {} ({})\n", arguments.file.display(), indicatif::HumanBytes(written?)))?;
    crate::cli::print(&format!("{}\n", super::key::NOT_IN_A_BACKUP))?;
    Ok(0)
}
