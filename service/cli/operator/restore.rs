//! `restore`: reads a backup into a database.

use super::database::DatabaseArguments;
use crate::common::report::{Count, printable};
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
    let rights = restored?;
    let mut lines = vec![format!("Restored {name}")];
    if rights.kept_revoked + rights.kept_disabled > 0 {
        let (tokens, accounts) = (rights.kept_revoked.of("token"), rights.kept_disabled.of("account"));
        lines.push(format!("Kept {tokens} revoked and {accounts} disabled, as they were before this restore."));
    }
    lines.push("Roles and passwords are those of the backup. Sessions and invitation links have ended.".to_owned());
    if !rights.working_tokens.is_empty() {
        lines.push("These tokens work. Revoke any that should not:".to_owned());
        lines.extend(rights.working_tokens.iter().map(|token| format!("  {}", printable(token))));
    }
    crate::cli::print(&format!("{}\n{}\n", lines.join("\n"), super::key::NOT_IN_A_BACKUP))?;
    Ok(0)
}
