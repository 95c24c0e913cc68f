//! What every action works with.

use crate::wire::Limits;
use spirv_review_engine::Grammar;
use sqlx::PgPool;
use std::sync::Arc;
use tokio::sync::Notify;

/// All that a process knows beyond what is in the database.
#[derive(Clone)]
pub struct App {
    pub db: PgPool,
    /// The same database, for a run's pages and for access checks. Uploads and jobs cannot take these connections.
    pub reads: PgPool,
    pub tools: Arc<crate::common::evidence::Tools>,
    pub grammar: &'static Grammar,
    /// Where users reach the service, if that is not the address that they ask for.
    pub public_url: Option<Arc<str>>,
    pub admin_token_hash: Option<Arc<str>>,
    pub outbound: crate::server::outside::guard::Outbound,
    pub vault: super::vault::Vault,
    pub handovers: super::handovers::Handovers,
    pub limits: Limits,
    /// How long a request may stop arriving.
    pub stall_limit: std::time::Duration,
    pub trusted_proxies: Arc<[ipnet::IpNet]>,
    pub providers: Arc<[crate::server::outside::providers::Provider]>,
    /// Where the private cluster is, if that is the database.
    pub data_folder: Option<Arc<std::path::Path>>,
    pub metrics: metrics_exporter_prometheus::PrometheusHandle,
    /// Cancelled when the process is to finish what it is doing and exit.
    pub stop: tokio_util::sync::CancellationToken,
    /// Wakes this process's workers. Those of others find the job at their next look.
    pub new_jobs: Arc<Notify>,
}

impl App {
    /// Postgres stops when it has no room for its log, and then cannot say why.
    pub fn is_disk_full(&self) -> bool {
        #[cfg(unix)]
        return self.data_folder.as_deref().is_some_and(crate::server::store::cluster::is_full);
        #[cfg(not(unix))]
        false
    }
}
