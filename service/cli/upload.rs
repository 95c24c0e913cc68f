use super::connection::Connection;
use super::status;
use crate::client::upload::{Contents, upload};
use crate::inputs::{Input, folders};
use crate::random;
use crate::wire::NewRun;
use anyhow::ensure;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Create a run from a folder of compiler outputs, and print its URL
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of new outputs
    outputs: PathBuf,
    #[arg(long, value_name = "NAME")]
    project: String,
    /// The folder of expectations to compare with; without one, every output is added
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Which of the project's sets of expectations this is [default: default]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    #[arg(long)]
    commit: Option<String>,
    /// Decisions carry over within a branch, if there is no pull request
    #[arg(long)]
    branch: Option<String>,
    /// Decisions carry over within a pull request
    #[arg(long, value_name = "N")]
    pull_request: Option<u32>,
    /// Wait for the diffs, and exit as `status` does
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let (client, mut contents) = (arguments.connection.client()?, Contents::default());
    let outputs = contents.add(files(&arguments.outputs)?)?;
    ensure!(!outputs.is_empty(), "{} holds no files; did the compiler run?", arguments.outputs.display());
    // CI systems pass an empty string for what they do not know.
    let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
    let run = NewRun {
        suite: given(&arguments.suite),
        key: Some(random::secret()),
        commit: given(&arguments.commit),
        branch: given(&arguments.branch),
        pull_request: arguments.pull_request,
        baseline: contents.add(arguments.baseline.as_deref().map(files).transpose()?.unwrap_or_default())?,
        outputs,
    };
    let run = upload(&client, &arguments.project, &run, &contents)?;
    let run = if arguments.wait { client.processed_run(run)? } else { run };
    arguments.connection.print(&run, status::describe(&run))?;
    Ok(if arguments.wait { status::exit_status(&run) } else { 0 })
}

fn files(folder: &Path) -> anyhow::Result<BTreeMap<String, Input>> {
    Ok(folders::list(folder)?.into_iter().map(|(path, file)| (path, Input::File(file))).collect())
}
