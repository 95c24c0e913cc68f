//! `project`: creates and lists projects.

use super::connection::Connection;
use crate::wire::{NewProject, Project};

/// Create and list projects
#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a project; this needs a site admin's token
    Create {
        name: String,
        /// Let anyone read it without signing in
        #[arg(long)]
        public: bool,
        /// The branch that pull requests are merged into [default: main]
        #[arg(long, value_name = "BRANCH")]
        baseline_branch: Option<String>,
        /// Branches that each have a baseline of their own, such as release/*; may be repeated
        #[arg(long, value_name = "GLOB")]
        release_branch: Vec<String>,
        #[command(flatten)]
        connection: Connection,
    },
    /// List the projects that the token can see
    List {
        #[command(flatten)]
        connection: Connection,
    },
}

pub fn run(command: &Command) -> anyhow::Result<u8> {
    match command {
        Command::Create { name, public, baseline_branch, release_branch, connection } => {
            let (baseline_branch, release_branches) = (baseline_branch.clone(), release_branch.clone());
            let project: Project = connection.client()?.without_retries().post(
                &["projects"],
                &NewProject { name: name.clone(), public: *public, baseline_branch, release_branches },
            )?;
            connection.print(&project, [format!("Created the project {}", project.name)])?;
        }
        Command::List { connection } => {
            let projects: Vec<Project> = connection.client()?.list(&["projects"])?;
            connection.print(&projects, projects.iter().map(|project| project.name.clone()))?;
        }
    }
    Ok(0)
}
