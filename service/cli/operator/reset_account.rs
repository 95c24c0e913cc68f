//! `reset-account`: lets someone back in whom no other site admin can.

use super::database::{Claim, DatabaseArguments};
use crate::server::actions::users;
use crate::server::store;

/// Take away an account's password and providers, and print a link that sets a new password
///
/// This is the way back for a sole site admin who has forgotten theirs. The service may be running.
#[derive(clap::Args)]
pub struct Arguments {
    /// The account's name
    name: String,
    /// Where users reach the service
    #[arg(long, value_name = "URL", env = "SPIRV_REVIEW_PUBLIC_URL", default_value = "http://127.0.0.1:8080")]
    public_url: reqwest::Url,
    #[command(flatten)]
    database: DatabaseArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let reset = async |options, _| Ok(users::reset_as_operator(&store::open(options).await?, &arguments.name).await?);
    let invitation = arguments.database.with(Claim::Borrow, reset).await?;
    let (site, path) = (arguments.public_url.as_str().trim_end_matches('/'), invitation.invitation_url);
    crate::cli::print(&format!("Choose a new password for {}: {site}{path}\n", invitation.account.name))?;
    Ok(0)
}
