//! `verify`: checks what is stored against its hashes.

use super::database::{Claim, DatabaseArguments};
use crate::common::report::Count;
use crate::server::actions::verification::{self, Report};
use crate::server::store;

/// Check all stored content against its hashes, and that no run or decision lacks any
///
/// Exits 0 if all is well, 1 if not, and 2 on an error. The service may be running.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    database: DatabaseArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let check = async |options, _| Ok(verification::verify(&store::open(options).await?).await?);
    let Report { contents, bytes, damaged, missing } = arguments.database.with(Claim::Borrow, check).await?;
    let mut text = String::new();
    for (what, faults) in [("damaged", &damaged), ("missing", &missing)] {
        text.extend(faults.iter().map(|fault| format!("{what} {} in {}\n", fault.hash, fault.projects.join(", "))));
    }
    let (checked, size) = (contents.of("file"), indicatif::HumanBytes(bytes));
    text += &format!("Checked {checked} ({size}): {} damaged, {} missing\n", damaged.len(), missing.len());
    crate::cli::print(&text)?;
    Ok(u8::from(!damaged.is_empty() || !missing.is_empty()))
}
