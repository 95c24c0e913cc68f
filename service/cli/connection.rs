//! What all client commands share.

use crate::client::Client;
use crate::client::ci::config::Config;
use crate::common::report::printable;
use crate::wire::Run;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// The service's address [default: that in spirv-review.toml, or http://127.0.0.1:8080]
    #[arg(long, env = "SPIRV_REVIEW_URL")]
    url: Option<String>,
    /// The settings file [default: the nearest spirv-review.toml in the repository]
    #[arg(long, value_name = "FILE", env = "SPIRV_REVIEW_CONFIG")]
    config: Option<PathBuf>,
    /// A token; prefer the variable, since other users can see a command's arguments
    #[arg(long, env = "SPIRV_REVIEW_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// How often to repeat a request that failed for a temporary reason
    #[arg(long, env = "SPIRV_REVIEW_RETRIES", value_name = "N", default_value_t = 7)]
    retries: usize,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For `upload` and `status`: the summary for a job's page
    Markdown,
}

impl Connection {
    pub fn config(&self) -> anyhow::Result<Config> {
        Config::load(self.config.as_deref())
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        let url = self.url.clone().filter(|url| !url.is_empty()).or(self.config()?.url);
        Client::new(url.as_deref().unwrap_or("http://127.0.0.1:8080"), self.token.as_deref(), self.retries)
    }

    pub fn print_run(&self, client: &Client, run: &Run) -> anyhow::Result<()> {
        match self.format {
            Format::Markdown => self.print(run, client.markdown(run)?.lines().map(str::to_owned)),
            Format::Text | Format::Json => self.print(run, super::run_lines::describe(run)),
        }
    }

    /// Prints `value` as JSON, or the lines that describe it.
    pub fn print(&self, value: &impl serde::Serialize, lines: impl IntoIterator<Item = String>) -> anyhow::Result<()> {
        super::print(&match self.format {
            Format::Json => serde_json::to_string_pretty(value)? + "\n",
            Format::Text | Format::Markdown => {
                lines.into_iter().map(|line| format!("{}\n", printable(&line))).collect()
            }
        })
    }
}

/// A run's number, alone or at the end of its URL.
pub fn run_id(text: &str) -> Result<i64, String> {
    let number =
        text.rsplit_once("/runs/").map_or(text, |(_, rest)| rest.split(['/', '?', '#']).next().unwrap_or(rest));
    number.trim().parse().map_err(|_| "give a run's number or its URL".to_owned())
}
