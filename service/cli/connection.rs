//! What all client commands share.

use crate::client::Client;
use crate::report::printable;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Connection {
    /// The service's address
    #[arg(long, env = "SPIRV_REVIEW_URL", default_value = "http://127.0.0.1:8080")]
    url: String,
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
}

impl Connection {
    pub fn client(&self) -> anyhow::Result<Client> {
        Client::new(&self.url, self.token.as_deref(), self.retries)
    }

    /// Prints `value` as JSON, or the lines that describe it.
    pub fn print(&self, value: &impl serde::Serialize, lines: impl IntoIterator<Item = String>) -> anyhow::Result<()> {
        super::print(&match self.format {
            Format::Json => serde_json::to_string_pretty(value)? + "\n",
            Format::Text => lines.into_iter().map(|line| format!("{}\n", printable(&line))).collect(),
        })
    }
}

/// A run's number, alone or at the end of its URL.
pub fn run_id(text: &str) -> Result<i64, String> {
    let number =
        text.rsplit_once("/runs/").map_or(text, |(_, rest)| rest.split(['/', '?', '#']).next().unwrap_or(rest));
    number.trim().parse().map_err(|_| "give a run's number or its URL".to_owned())
}
