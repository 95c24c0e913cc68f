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
        Command::Create { name, public, connection } => {
            let project: Project = connection
                .client()?
                .without_retries()
                .post(&["projects"], &NewProject { name: name.clone(), public: *public })?;
            connection.print(&project, [format!("Created the project {}", project.name)])?;
        }
        Command::List { connection } => {
            let projects: Vec<Project> = connection.client()?.list(&["projects"])?;
            connection.print(&projects, projects.iter().map(|project| project.name.clone()))?;
        }
    }
    Ok(0)
}
