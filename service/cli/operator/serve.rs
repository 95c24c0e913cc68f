//! `serve`: runs the service.

use super::database::Claim;
use super::process::{self, ProcessArguments};
use super::setting;
use crate::server::actions::App;
use crate::server::actions::demo;
use crate::server::actions::{accounts, secrets};
use crate::server::http;
use crate::server::outside::providers::ProviderArguments;
use anyhow::ensure;
use std::net::SocketAddr;

const SHORTEST_ADMIN_TOKEN: usize = 16;

/// Run the review service
///
/// It uses the Postgres that DATABASE_URL names, or else runs its own in the data folder. SPIRV_REVIEW_ADMIN_TOKEN, if
/// set, is a token with every role in every project. SPIRV_REVIEW_SECRET_KEY encrypts forge tokens and webhook secrets;
/// without it, a key is made in the data folder.
#[derive(clap::Args)]
pub struct Arguments {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", env = "SPIRV_REVIEW_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Add a demo project, and print a link that signs in to a run waiting for review
    #[arg(long)]
    demo: bool,
    /// Believe X-Forwarded-For, X-Forwarded-Proto and X-Request-Id from this address or network; may be repeated
    #[arg(long, value_name = "NETWORK", env = "SPIRV_REVIEW_TRUSTED_PROXY", value_delimiter = ',', value_parser = process::network)]
    trusted_proxy: Vec<ipnet::IpNet>,
    #[command(flatten)]
    process: ProcessArguments,
    #[command(flatten)]
    providers: ProviderArguments,
}

pub async fn run(arguments: &Arguments) -> anyhow::Result<u8> {
    let admin_token = setting("SPIRV_REVIEW_ADMIN_TOKEN");
    let is_long_enough = admin_token.as_ref().is_none_or(|token| token.len() >= SHORTEST_ADMIN_TOKEN);
    ensure!(is_long_enough, "SPIRV_REVIEW_ADMIN_TOKEN needs at least {SHORTEST_ADMIN_TOKEN} characters");
    ensure!(!arguments.demo || arguments.process.workers != Some(0), "--demo needs a worker; leave out --workers 0");
    let providers = arguments.providers.providers(setting)?;
    let listener = process::listen(&arguments.listen, "--listen").await?;
    let start = async |app: App, tasks: &tokio_util::task::TaskTracker| {
        let app = App {
            admin_token_hash: admin_token.map(|token| secrets::hash(&token).into()),
            trusted_proxies: arguments.trusted_proxy.clone().into(),
            providers: providers.into(),
            ..app
        };
        crate::cli::print(&greeting(&app, listener.local_addr()?, arguments.demo).await?)?;
        tasks.spawn(http::connections::serve(listener, http::router(app.clone())?, app.stall_limit, app.stop));
        Ok(())
    };
    arguments.process.run(Claim::Own, start).await
}

async fn greeting(app: &App, address: SocketAddr, with_demo: bool) -> anyhow::Result<String> {
    let host =
        if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
    let url = app.public_url.as_deref().map_or_else(|| format!("http://{host}"), str::to_owned);
    let mut greeting = String::new();
    if let Some(link) = accounts::setup_link(app).await? {
        greeting += &format!("Create the admin's account: {url}{link}\n");
    }
    if with_demo {
        greeting += &format!("Review the demo run: {url}{}\n", demo::prepare(app).await?);
    }
    Ok(format!("{greeting}Listening on http://{host}\n"))
}
