//! `undo`: takes back the last write.

use super::{ERROR, PlainFormat, complain_of, print};
use crate::common::report::{Count, printable};
use crate::tool::undo::LastWrite;
use anyhow::Context;

/// Take back what the last accept, review, apply, pull, restore-equivalent or init wrote here
///
/// Each further call goes back one more command. A file that you have edited since is left alone, and the exit status is 2.
#[derive(clap::Args)]
pub struct Arguments {
    /// List the files, and restore none
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t = PlainFormat::Text)]
    format: PlainFormat,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let last = LastWrite::find()?
        .context("there is nothing to undo here; run this in the checkout or the folder where the command ran")?;
    let command = last.command();
    if arguments.dry_run {
        let listed = String::from_iter(last.paths().iter().map(|path| format!("restore {}\n", printable(path))));
        return print(&match arguments.format {
            PlainFormat::Json => format!("{}\n", serde_json::json!({"command": command, "paths": last.paths()})),
            PlainFormat::Text => format!("{listed}Would undo `{command}`\n"),
        })
        .map(|()| 0);
    }
    let done = last.undo()?;
    let (restored, removed) = (done.written.len().of("file"), done.deleted.len().spelled());
    print(&match arguments.format {
        PlainFormat::Json => serde_json::to_string(&done)? + "\n",
        PlainFormat::Text => format!("Restored {restored} and removed {removed} that `{command}` wrote\n"),
    })?;
    if complain_of(&done.refused) {
        eprintln!("The earlier files are in {}", last.copies().display());
        return Ok(ERROR);
    }
    Ok(0)
}
