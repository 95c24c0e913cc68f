//! All SQL. It only loads and saves: the rules are in `model`.
//!
//! Queries are checked at build time. `sqlx.toml` gives columns their Rust types. In a column's name, `!` says that it is
//! never null and `?` that it may be, where Postgres cannot tell.

pub mod admin_log;
pub mod baselines;
pub mod behaviours;
pub mod changes;
pub mod ci_jobs;
#[cfg(unix)]
pub mod cluster;
pub mod comments;
pub mod conflicts;
pub mod contents;
pub mod counts;
pub mod coverage;
pub mod decisions;
pub mod diffs;
mod errors;
pub mod evidence;
pub mod forges;
pub mod identities;
pub mod inbox;
pub mod inherited;
pub mod jobs;
pub mod measures;
pub mod order;
pub mod parts;
pub mod password_attempts;
pub mod patterns;
pub mod posts;
pub mod precedents;
pub mod projects;
pub mod retention;
pub mod runs;
pub mod sealed;
pub mod targets;
pub mod tokens;
pub mod used_forms;
pub mod users;
pub mod webhooks;

use crate::server::model::Result;
use anyhow::Context;
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgConnection, PgPool, Row};
use std::time::Duration;

/// Begins a transaction that sees nothing of what others do meanwhile.
pub const AS_OF_ONE_MOMENT: &str = "begin isolation level repeatable read read only";

/// A pool, a connection or a transaction.
pub trait Db<'a>: sqlx::PgExecutor<'a> {}
impl<'a, T: sqlx::PgExecutor<'a>> Db<'a> for T {}

/// A run's rows arrive all at once, so a plan that was made for an empty table is a trap.
const PLAN_ANEW: &str = "set plan_cache_mode = force_custom_plan; set enable_seqscan to default";
/// A plan that is kept must use an index, even if it was made on a small table.
const KEEP_PLANS: &str = "set plan_cache_mode = auto; set enable_seqscan = off";

/// Connects, and brings the database up to this release's format.
pub async fn open(options: PgConnectOptions) -> anyhow::Result<PgPool> {
    let pool = pool(PLAN_ANEW).connect_with(options).await.context("cannot connect to the database")?;
    require_own_sessions(&pool).await?;
    match sqlx::migrate!().run(&pool).await {
        Err(MigrateError::VersionMissing(_)) => {
            anyhow::bail!("the database was written by a newer release of spirv-review; upgrade this one")
        }
        outcome => outcome.context("cannot migrate the database").map(|()| pool),
    }
}

/// Settings, prepared statements and the migrations' lock all belong to a session. A pooler that hands one session from
/// client to client is known by giving two clients the same process.
async fn require_own_sessions(pool: &PgPool) -> anyhow::Result<()> {
    let (mut connections, mut processes) = ([pool.acquire().await?, pool.acquire().await?], [0; 2]);
    for (db, process) in connections.iter_mut().zip(&mut processes) {
        *process = db.fetch_one("select pg_backend_pid()").await?.try_get::<i32, _>(0)?;
    }
    anyhow::ensure!(
        processes[0] != processes[1],
        "DATABASE_URL leads to a pooler that shares sessions between clients; give PgBouncer pool_mode = session, or connect to Postgres itself"
    );
    Ok(())
}

/// Connections that keep their plans, as half of a page's time would go to planning. They suit queries that stay within
/// one run or find one row; the list of runs needs a plan for its filters.
pub fn open_for_reading(options: PgConnectOptions) -> PgPool {
    pool(KEEP_PLANS).connect_lazy_with(options)
}

fn pool(settings: &'static str) -> PgPoolOptions {
    let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(Duration::from_secs(5));
    let pool = pool.after_connect(move |db, _| {
        Box::pin(async move {
            // With no statistics on a new run, Postgres would compile queries for a guessed size.
            db.execute("set jit = off; set client_min_messages = warning").await?;
            db.execute(settings).await.map(drop)
        })
    });
    // The pool has tested each connection as it came back, so a busy one needs no second test.
    let pool = pool.test_before_acquire(false).before_acquire(|db, about| {
        Box::pin(async move { Ok(about.idle_for < Duration::from_millis(20) || db.ping().await.is_ok()) })
    });
    // Otherwise each connection keeps room for the largest file that it has carried.
    pool.after_release(|db, _| {
        db.shrink_buffers();
        Box::pin(async { Ok(true) })
    })
}

/// For a statement that inserts many rows. The check of each row's foreign keys would be planned anew, which takes
/// longer than all the rest. If the transaction is cut short, its rollback restores the settings.
async fn with_kept_plans<T>(
    db: &mut PgConnection,
    insert: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>,
) -> Result<T> {
    db.execute(KEEP_PLANS).await?;
    let outcome = insert(db).await?;
    db.execute(PLAN_ANEW).await?;
    Ok(outcome)
}

pub async fn ping(db: &PgPool) -> Result<()> {
    sqlx::query!("select 1 as one").fetch_one(db).await?;
    Ok(())
}

pub async fn size(db: &PgPool) -> Result<i64> {
    Ok(sqlx::query_scalar!(r#"select pg_database_size(current_database()) as "size!""#).fetch_one(db).await?)
}
