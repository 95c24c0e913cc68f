//! What `serve` and `worker` share: their settings, their log, their jobs and their way of stopping.

use super::database::{Claim, DatabaseArguments};
use super::limits::LimitArguments;
use crate::cli::GrammarArguments;
use crate::server::actions::{App, monitoring, vault};
use crate::server::http::{connections, health};
use crate::server::{jobs, store};
use anyhow::Context;
use std::io::IsTerminal;
use std::net::IpAddr;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long requests and jobs get to finish after a signal. A job that is cut off is taken up again.
const GRACE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct ProcessArguments {
    #[command(flatten)]
    database: DatabaseArguments,
    /// The address that users reach the service at, for links and cookies behind a proxy
    #[arg(long, value_name = "URL", env = "SPIRV_REVIEW_PUBLIC_URL")]
    public_url: Option<reqwest::Url>,
    /// How many jobs to work on at once; with 0, other processes do them all [default: the cores, from 2 to 8]
    #[arg(long, value_name = "N", env = "SPIRV_REVIEW_WORKERS")]
    pub(super) workers: Option<u8>,
    /// Fail a run of which nothing has arrived for this long
    #[arg(long, value_name = "TIME", env = "SPIRV_REVIEW_ABANDON_AFTER", default_value = "2h", value_parser = humantime::parse_duration)]
    abandon_after: Duration,
    /// Remove runs off the baseline branch after this long, such as 90days, with the content that only they need [default: never]
    #[arg(long, value_name = "TIME", env = "SPIRV_REVIEW_KEEP_RUNS_FOR", value_parser = humantime::parse_duration)]
    keep_runs_for: Option<Duration>,
    /// Let webhooks and forges be in this private network, such as 10.1.0.0/16; may be repeated
    #[arg(long, value_name = "NETWORK", env = "SPIRV_REVIEW_ALLOW_TARGET", value_delimiter = ',', value_parser = network)]
    allow_target: Vec<ipnet::IpNet>,
    /// Also serve /metrics, /livez and /readyz here, with no token needed
    #[arg(long, value_name = "ADDR", env = "SPIRV_REVIEW_METRICS_LISTEN")]
    metrics_listen: Option<String>,
    #[arg(long, value_enum, value_name = "FORMAT", env = "SPIRV_REVIEW_LOG_FORMAT", default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    #[command(flatten)]
    grammar: GrammarArguments,
    #[command(flatten)]
    tools: crate::common::evidence::ToolArguments,
    #[command(flatten)]
    limits: LimitArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn network(text: &str) -> Result<ipnet::IpNet, &'static str> {
    text.parse()
        .or(text.parse::<IpAddr>().map(Into::into))
        .map_err(|_| "give an address, or a network like 10.1.0.0/16")
}

pub async fn listen(address: &str, flag: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; {flag} takes another address"))
}

impl ProcessArguments {
    /// Starts the workers, calls `start` for what else the process does, and returns once a signal has drained it all.
    pub async fn run(
        &self,
        claim: Claim,
        start: impl AsyncFnOnce(App, &TaskTracker) -> anyhow::Result<()>,
    ) -> anyhow::Result<u8> {
        self.start_log();
        let (grammar, stop) = (self.grammar.load()?, stop_on_signal()?);
        let metrics_listener = match &self.metrics_listen {
            Some(address) => Some(listen(address, "--metrics-listen").await?),
            None => None,
        };
        let work = async |options: sqlx::postgres::PgConnectOptions, data_folder: Option<std::path::PathBuf>| {
            let app = App {
                db: store::open(options.clone()).await?,
                reads: store::open_for_reading(options),
                grammar,
                tools: self.tools.find().into(),
                public_url: self.public_url.as_ref().map(|url| url.as_str().trim_end_matches('/').into()),
                admin_token_hash: None,
                outbound: crate::server::outside::guard::Outbound { allowed: self.allow_target.clone().into() },
                vault: super::key::vault(self.database.folder(), claim == Claim::Own)?,
                handovers: Default::default(),
                limits: self.limits.limits(),
                stall_limit: self.limits.stall_limit,
                trusted_proxies: Default::default(),
                providers: Default::default(),
                data_folder: data_folder.map(Into::into),
                metrics: monitoring::install()?,
                stop: stop.clone(),
                new_jobs: Default::default(),
            };
            if let Err(reason) = &app.tools.validator {
                tracing::warn!("changes will not be validated: {reason}");
            }
            vault::seal_stored(&app).await?;
            let tasks = TaskTracker::new();
            let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
            jobs::spawn(&tasks, &app, self.workers.map_or(cores, usize::from));
            tasks.spawn(jobs::upkeep::fail_abandoned_runs(app.clone(), self.abandon_after));
            tasks.spawn(jobs::upkeep::clear_out(app.clone(), self.keep_runs_for));
            if let Some(listener) = metrics_listener {
                crate::cli::print(&format!("Metrics on http://{}/metrics\n", listener.local_addr()?))?;
                // It goes on answering while the rest drains.
                let router = health::private_router(app.clone());
                tokio::spawn(connections::serve(listener, router, app.stall_limit, CancellationToken::new()));
            }
            stop.run_until_cancelled(start(app.clone(), &tasks)).await.transpose()?;
            stop.cancelled().await;
            tracing::info!("finishing the requests and jobs at hand");
            tasks.close();
            let _ = tokio::time::timeout(GRACE, async {
                (tasks.wait().await, app.db.close().await, app.reads.close().await)
            })
            .await;
            Ok(0)
        };
        self.database.with(claim, work).await
    }

    fn start_log(&self) {
        let filter =
            tracing_subscriber::EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,spirv_review=info".into());
        // A log on a full disk must not take the service down with it.
        let log =
            tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => log.with_target(false).with_ansi(std::io::stderr().is_terminal()).init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
    }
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
