//! `apply`: writes a run's accepted outputs into a folder.

use super::connection::{Connection, run_id};
use crate::client::apply::{Applied, apply};
use crate::client::ci::config;
use crate::common::report::Count;
use crate::tool::copies::Copies;
use anyhow::Context;
use std::path::{Path, PathBuf};

/// Write a run's approved and equivalent outputs into a folder, and delete its approved removals
///
/// A file that is neither the run's baseline nor its output is refused, as is any path through a link. The other files
/// are still written, and the exit status is 2.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run's number or URL
    #[arg(value_parser = run_id)]
    run: i64,
    /// The folder of expectations [default: that of the run's suite in spirv-review.toml]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Leave alone the files that mean the same as their outputs
    #[arg(long)]
    keep_equivalent: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let client = arguments.connection.client()?;
    let run = client.run(arguments.run)?;
    let of_suite = || {
        let (_, settings) = arguments.connection.config()?.suite(Some(&run.suite))?;
        let folder = settings.expectations_folder().map(Path::to_owned);
        folder.with_context(|| format!("give the folder of expectations, or set it in {}", config::NAME))
    };
    let (folder, copies) = (arguments.folder.clone().map_or_else(of_suite, Ok)?, Copies::new("apply"));
    let applied = apply(&client, &run, &folder, arguments.keep_equivalent, &copies)?;
    let kept =
        if applied.kept.is_empty() { String::new() } else { format!(", {} equivalent and kept", applied.kept.len()) };
    report(&arguments.connection, &applied, &copies, &format!(", {} not approved{kept}", applied.not_approved.len()))
}

pub fn report(connection: &Connection, applied: &Applied, copies: &Copies, ending: &str) -> anyhow::Result<u8> {
    let [written, deleted, unchanged] =
        [&applied.files.written, &applied.files.deleted, &applied.files.unchanged].map(Vec::len);
    connection.print(
        applied,
        [format!("Wrote {} and deleted {deleted}; {unchanged} up to date{ending}", written.of("file"))],
    )?;
    super::tell_of(copies);
    Ok(if super::complain_of(&applied.files.refused) { super::ERROR } else { 0 })
}
