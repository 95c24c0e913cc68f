//! `pull`: writes a stored baseline into a folder.

use super::connection::Connection;
use crate::client::apply::pull;
use crate::tool::copies::Copies;
use crate::wire::Baseline;
use std::path::PathBuf;

/// Download a suite's baseline into a folder
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// [default: default]
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// The baseline of this release branch [default: the baseline branch]
    #[arg(long)]
    branch: Option<String>,
    /// The baseline as of this commit [default: the newest]
    #[arg(long)]
    commit: Option<String>,
    /// Also delete the folder's files that the baseline does not have
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let (config, client) = (arguments.connection.config()?, arguments.connection.client()?);
    let (project, (suite, _)) =
        (config.project(arguments.project.as_deref())?, config.suite(arguments.suite.as_deref())?);
    let baseline: Baseline = client.get(
        &["projects", &project, "baseline"],
        &[("suite", Some(&suite)), ("branch", arguments.branch.as_ref()), ("commit", arguments.commit.as_ref())],
    )?;
    let copies = Copies::new("pull");
    let applied = pull(&client, &project, baseline.files, &arguments.folder, arguments.delete, &copies)?;
    super::apply::report(
        &arguments.connection,
        &applied,
        &copies,
        &format!(" with the baseline of run {}", baseline.run_id),
    )
}
