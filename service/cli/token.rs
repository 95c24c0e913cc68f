//! `token`: manages a project's tokens.

use super::connection::Connection;
use crate::wire::{CreatedToken, NewToken, Role};

/// Create tokens for CI jobs and bots
#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new token, this once; this needs the project's admin role
    Create {
        /// The project; or, with --project, what to call the token in runs and decisions
        name: String,
        #[arg(long, value_enum)]
        role: Role,
        #[arg(long)]
        project: Option<String>,
        /// [default: it never expires]
        #[arg(long, value_name = "N")]
        expires_in_days: Option<u16>,
        #[command(flatten)]
        connection: Connection,
    },
}

pub fn run(Command::Create { name, role, project, expires_in_days, connection }: &Command) -> anyhow::Result<u8> {
    let token = NewToken {
        name: if project.is_some() { name.clone() } else { role.to_string() },
        role: *role,
        expires_in_days: *expires_in_days,
        personal: false,
    };
    let route = ["projects", project.as_ref().unwrap_or(name), "tokens"];
    let created: CreatedToken = connection.client()?.without_retries().post(&route, &token)?;
    connection.print(&created, [created.token.clone()])?;
    Ok(0)
}
