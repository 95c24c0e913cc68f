use super::GrammarArguments;
use crate::auth::{accounts, secrets};
use crate::server::{self, App};
use crate::{demo, jobs, store};
use anyhow::{Context, ensure};
use sqlx::postgres::PgConnectOptions;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const SHORTEST_ADMIN_TOKEN: usize = 16;
/// How long requests and jobs get to finish after a signal. A job that is cut off is taken up again.
const GRACE: Duration = Duration::from_secs(30);

/// Run the review service
///
/// It uses the Postgres that DATABASE_URL names, or else runs its own in the data folder. SPIRV_REVIEW_ADMIN_TOKEN, if
/// set, is a token with every role in every project.
#[derive(clap::Args)]
pub struct Arguments {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", env = "SPIRV_REVIEW_LISTEN", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Where the private database lives [default: ~/.local/share/spirv-review, or /var/lib/spirv-review for root]
    #[arg(long, value_name = "DIR", env = "SPIRV_REVIEW_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// The address that users reach the service at, for links and cookies behind a proxy
    #[arg(long, value_name = "URL", env = "SPIRV_REVIEW_PUBLIC_URL")]
    public_url: Option<reqwest::Url>,
    /// Add a demo project, and print a link that signs in to a run waiting for review
    #[arg(long)]
    demo: bool,
    /// Fail a run of which nothing has arrived for this long
    #[arg(long, value_name = "TIME", env = "SPIRV_REVIEW_ABANDON_AFTER", default_value = "2h", value_parser = humantime::parse_duration)]
    abandon_after: Duration,
    /// Let webhooks and forges be in this private network, such as 10.1.0.0/16; may be repeated
    #[arg(long, value_name = "NETWORK", env = "SPIRV_REVIEW_ALLOW_TARGET", value_delimiter = ',')]
    allow_target: Vec<ipnet::IpNet>,
    #[command(flatten)]
    grammar: GrammarArguments,
}

pub fn run(arguments: Arguments) -> anyhow::Result<u8> {
    let filter =
        tracing_subscriber::EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,spirv_review=info".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    crate::client::choose_tls_provider();
    tokio::runtime::Runtime::new()?.block_on(async {
        let admin_token = setting("SPIRV_REVIEW_ADMIN_TOKEN");
        let is_long_enough = admin_token.as_ref().is_none_or(|token| token.len() >= SHORTEST_ADMIN_TOKEN);
        ensure!(is_long_enough, "SPIRV_REVIEW_ADMIN_TOKEN needs at least {SHORTEST_ADMIN_TOKEN} characters");
        let (grammar, stop) = (arguments.grammar.load()?, stop_on_signal()?);
        let listener = TcpListener::bind(&arguments.listen).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; --listen takes another address", arguments.listen))?;

        let stop_database = CancellationToken::new();
        let (options, supervisor) = database(&arguments, stop_database.clone()).await?;
        let outcome = async {
            let app = App {
                db: store::open(options).await?,
                grammar,
                public_url: arguments.public_url.as_ref().map(|url| url.as_str().trim_end_matches('/').into()),
                admin_token_hash: admin_token.map(|token| secrets::hash(&token).into()),
                outbound: crate::outbound::Outbound { allowed: arguments.allow_target.clone().into() },
                stop: stop.clone(),
                new_jobs: Default::default(),
            };
            serve(app, listener, &arguments).await
        };
        let outcome = outcome.await;
        stop_database.cancel();
        if let Some(supervisor) = supervisor {
            supervisor.await?;
        }
        outcome.map(|()| 0)
    })
}

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

async fn database(
    arguments: &Arguments,
    stop: CancellationToken,
) -> anyhow::Result<(PgConnectOptions, Option<JoinHandle<()>>)> {
    if let Some(url) = setting("DATABASE_URL") {
        return Ok((url.parse().context("DATABASE_URL is not a Postgres URL")?, None));
    }
    #[cfg(not(unix))]
    anyhow::bail!("on this system the service needs DATABASE_URL");
    #[cfg(unix)]
    {
        let folder = arguments.data_dir.clone().map_or_else(crate::database::default_data_folder, Ok)?;
        let cluster = crate::database::Cluster::start(&folder).await?;
        tracing::info!("the database is in {}", folder.display());
        Ok((cluster.options(), Some(tokio::spawn(cluster.supervise(stop)))))
    }
}

async fn serve(app: App, listener: TcpListener, arguments: &Arguments) -> anyhow::Result<()> {
    let (tasks, stop) = (TaskTracker::new(), app.stop.clone());
    jobs::spawn(&tasks, &app, std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)));
    tasks.spawn(jobs::upkeep::fail_abandoned_runs(app.clone(), arguments.abandon_after));
    let address = listener.local_addr()?;
    let host =
        if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() };
    let url = app.public_url.as_deref().map_or_else(|| format!("http://{host}"), str::to_owned);
    let mut greeting = String::new();
    if let Some(link) = accounts::setup_link(&app).await? {
        greeting += &format!("Create the admin's account: {url}{link}\n");
    }
    if arguments.demo {
        greeting += &format!("Review the demo run: {url}{}\n", demo::prepare(&app).await?);
    }
    super::print(&format!("{greeting}Listening on http://{host}\n"))?;
    tasks.spawn(
        axum::serve(listener, server::router(app.clone())?)
            .with_graceful_shutdown(stop.clone().cancelled_owned())
            .into_future(),
    );
    stop.cancelled().await;
    tasks.close();
    let _ = tokio::time::timeout(GRACE, async { (tasks.wait().await, app.db.close().await) }).await;
    Ok(())
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    #[cfg(unix)]
    for kind in [tokio::signal::unix::SignalKind::terminate(), tokio::signal::unix::SignalKind::interrupt()] {
        let (mut signal, stop) = (tokio::signal::unix::signal(kind)?, stop.clone());
        tokio::spawn(async move { signal.recv().await.inspect(|()| stop.cancel()) });
    }
    Ok(stop)
}
