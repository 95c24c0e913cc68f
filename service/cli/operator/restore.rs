//! `restore`: reads a backup into a database.

use super::database::DatabaseArguments;
use anyhow::Context;
use std::path::PathBuf;

/// Make the private database what a backup holds; the service may be running
#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// Go ahead even if the database has projects or accounts, which are then lost
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    database: DatabaseArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let name = arguments.file.display();
    let backup = std::fs::File::open(&arguments.file).with_context(|| format!("cannot read {name}"))?;
    let cluster = arguments.database.cluster(true).await?;
    let restored = cluster.restore(backup, arguments.replace).await;
    cluster.stop().await;
    restored?;
    crate::cli::print(&format!("Restored {name}\n{}\n", super::key::NOT_IN_A_BACKUP))?;
    Ok(0)
}
