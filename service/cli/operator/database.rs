//! Which database a command works on, and who starts it.

#[cfg(unix)]
use crate::server::store::cluster::{Cluster, default_data_folder};
use anyhow::Context;
use sqlx::postgres::PgConnectOptions;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct DatabaseArguments {
    /// Where the private database and the key to stored secrets are [default: ~/.local/share/spirv-review, or /var/lib/spirv-review for root]
    #[arg(long, value_name = "DIR", env = "SPIRV_REVIEW_DATA_DIR")]
    data_dir: Option<PathBuf>,
}

/// What a command does about the private cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// It creates it if need be, and keeps it running.
    Own,
    /// It leaves all that to a service.
    Share,
    /// It starts it for a while, unless a service has.
    Borrow,
}

impl DatabaseArguments {
    /// Runs `work` with the way to the database, and with the data folder if it is in one.
    pub async fn with<T>(
        &self,
        claim: Claim,
        work: impl AsyncFnOnce(PgConnectOptions, Option<PathBuf>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        if let Some(url) = super::setting("DATABASE_URL") {
            let options: PgConnectOptions = url.parse().context("DATABASE_URL is not a Postgres URL")?;
            // PgBouncer refuses this parameter, and Postgres has not needed it since version 12.
            return work(options.extra_float_digits(None), None).await;
        }
        #[cfg(not(unix))]
        {
            let _ = (claim, &self.data_dir);
            anyhow::bail!("on this system the service needs DATABASE_URL")
        }
        #[cfg(unix)]
        {
            let folder = self.folder()?;
            let (cluster, stop) = (open(&folder, claim).await?, tokio_util::sync::CancellationToken::new());
            tracing::info!("the database is in {}", folder.display());
            let options = cluster.options();
            let keeper = tokio::spawn(cluster.supervise(stop.clone()));
            let outcome = work(options, Some(folder)).await;
            stop.cancel();
            keeper.await?;
            outcome
        }
    }

    /// The private cluster, for a command that has no use for another. With `may_create`, a new one will do.
    #[cfg(unix)]
    pub async fn cluster(&self, may_create: bool) -> anyhow::Result<Cluster> {
        let advice = "this is for the private database, and DATABASE_URL names another; use pg_dump and pg_restore";
        anyhow::ensure!(super::setting("DATABASE_URL").is_none(), advice);
        let folder = self.folder()?;
        let is_new = may_create && !folder.join("postgres/data").exists();
        open(&folder, if is_new { Claim::Own } else { Claim::Borrow }).await
    }

    pub fn folder(&self) -> anyhow::Result<PathBuf> {
        #[cfg(unix)]
        return self.data_dir.clone().map_or_else(default_data_folder, Ok);
        #[cfg(not(unix))]
        self.data_dir.clone().context("there is no --data-dir")
    }
}

#[cfg(unix)]
async fn open(folder: &std::path::Path, claim: Claim) -> anyhow::Result<Cluster> {
    if claim != Claim::Own {
        let cluster = Cluster::visit(folder).await?;
        if cluster.is_running().await {
            return Ok(cluster);
        }
        anyhow::ensure!(
            claim == Claim::Borrow,
            "no service is running in {}; start it, or set DATABASE_URL",
            folder.display()
        );
    }
    Cluster::start(folder).await
}
