//! All SQL.

pub mod admin_log;
pub mod baselines;
pub mod changes;
pub mod comments;
pub mod contents;
pub mod coverage;
pub mod decisions;
pub mod diffs;
pub mod forges;
pub mod identities;
pub mod jobs;
pub mod parts;
pub mod password_attempts;
pub mod patterns;
pub mod projects;
pub mod retention;
pub mod runs;
#[cfg(unix)]
pub mod swap;
pub mod tokens;
pub mod users;
pub mod webhooks;

use crate::server::Result;
use crate::wire::Page;
use anyhow::Context;
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgPool};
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
    match sqlx::migrate!().run(&pool).await {
        Err(MigrateError::VersionMissing(_)) => {
            anyhow::bail!("the database was written by a newer release of spirv-review; upgrade this one")
        }
        outcome => outcome.context("cannot migrate the database").map(|()| pool),
    }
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

pub async fn ping(db: &PgPool) -> Result<()> {
    sqlx::query("select 1").execute(db).await?;
    Ok(())
}

pub async fn size(db: &PgPool) -> Result<i64> {
    Ok(sqlx::query_scalar("select pg_database_size(current_database())").fetch_one(db).await?)
}

/// Which part of a list is wanted. The cursor is the last ID seen or, for lists not ordered by ID, a count.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// The `next` of the previous page.
    pub cursor: Option<i64>,
    /// How many items to send: 100 by default, 1000 at most.
    pub limit: Option<u32>,
}

impl Window {
    pub fn new(cursor: Option<i64>, limit: u32) -> Window {
        Window { cursor, limit: Some(limit) }
    }

    fn size(self) -> usize {
        self.limit.unwrap_or(100).clamp(1, 1000) as usize
    }

    fn after(self) -> Option<i64> {
        self.cursor.map(|cursor| cursor.clamp(0, i64::MAX / 2))
    }

    /// One more than the page holds tells whether there is another.
    fn fetch_limit(self) -> i64 {
        self.size() as i64 + 1
    }

    fn page_by_id<T>(self, mut items: Vec<T>, id: impl Fn(&T) -> i64) -> Page<T> {
        let has_more = items.len() > self.size();
        items.truncate(self.size());
        Page { next: items.last().filter(|_| has_more).map(id), items }
    }

    /// The page of a list that is in memory.
    pub fn page_of<T>(self, items: impl IntoIterator<Item = T>) -> Page<T> {
        self.page_by_count(items.into_iter().skip(self.after().unwrap_or(0) as usize).take(self.size() + 1).collect())
    }

    fn page_by_count<T>(self, items: Vec<T>) -> Page<T> {
        self.page_by_id(items, |_| self.after().unwrap_or(0) + self.size() as i64)
    }
}
