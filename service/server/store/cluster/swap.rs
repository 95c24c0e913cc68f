//! Puts a restored database in the place of the one that is being served, in one step.
//!
//! These statements manage whole databases, whose format may be any, so they are not checked at build time.

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, PgPool, query, query_as, query_scalar, raw_sql};
use std::time::Duration;

/// Where a backup is unpacked and migrated, while the served database stays as it is.
pub const SCRATCH: &str = "restoring";

pub async fn is_empty(db: &PgPool) -> sqlx::Result<bool> {
    query_scalar("select not exists (select from projects) and not exists (select from users)").fetch_one(db).await
}

/// Whether a database that a backup was unpacked into is one of ours.
pub async fn is_ours(options: &PgConnectOptions) -> sqlx::Result<bool> {
    let sql = "select to_regclass('_sqlx_migrations') is not null and to_regclass('decision_items') is not null";
    query_scalar(sql).fetch_one(&mut options.connect().await?).await
}

pub async fn remove_scratch(db: &PgPool) -> sqlx::Result<()> {
    raw_sql("drop database if exists restoring with (force)").execute(db).await.map(drop)
}

pub async fn create_scratch(db: &PgPool) -> sqlx::Result<()> {
    remove_scratch(db).await?;
    raw_sql("create database restoring template template0").execute(db).await.map(drop)
}

/// Links and waiting clients know runs by number, so no number that has been given out is used again.
pub async fn keep_numbers(served: &PgPool, restored: &PgPool) -> sqlx::Result<()> {
    let sql = "select sequencename::text, last_value from pg_sequences where last_value is not null";
    let (names, values): (Vec<String>, Vec<i64>) =
        query_as::<_, (String, i64)>(sql).fetch_all(served).await?.into_iter().unzip();
    let sql = "select setval(name::regclass, greatest(last_value, value))
        from pg_sequences join unnest($1::text[], $2::bigint[]) given (name, value) on name = sequencename";
    query(sql).bind(names).bind(values).execute(restored).await.map(drop)
}

/// What a restore has done about the rights that its backup holds.
pub struct Rights {
    /// Tokens that were revoked after the backup, and accounts that were disabled, and that stay so.
    pub kept_revoked: u64,
    pub kept_disabled: u64,
    /// The tokens that work now, each with its project.
    pub working_tokens: Vec<String>,
}

/// A token is revoked because it has leaked, which no restore takes back. Sessions and links end, as any of them may
/// have been ended since.
pub async fn keep_revocations(served: &PgPool, restored: &PgPool) -> sqlx::Result<Rights> {
    let revoked: Vec<String> =
        query_scalar("select secret_hash from tokens where revoked_at is not null").fetch_all(served).await?;
    let revoke = query("update tokens set revoked_at = now() where revoked_at is null and secret_hash = any($1)");
    let disabled: Vec<String> = query_scalar("select name from users where disabled").fetch_all(served).await?;
    let disable = query("update users set disabled = true where not disabled and name = any($1)");
    raw_sql("delete from sessions; delete from sign_in_links").execute(restored).await?;
    let working = "select t.name || ' in ' || p.name from tokens t join projects p on p.id = t.project_id
        where revoked_at is null and (expires_at <= now()) is not true
            and not exists (select from users where users.id = owner_id and disabled) order by t.id";
    Ok(Rights {
        kept_revoked: revoke.bind(revoked).execute(restored).await?.rows_affected(),
        kept_disabled: disable.bind(disabled).execute(restored).await?.rows_affected(),
        working_tokens: query_scalar(working).fetch_all(restored).await?,
    })
}

/// A backup has no statistics for the query planner.
pub async fn analyze(db: &PgPool) -> sqlx::Result<()> {
    raw_sql("analyze").execute(db).await.map(drop)
}

pub async fn swap(options: &PgConnectOptions) -> sqlx::Result<()> {
    let outside = options.clone().database("template1");
    let (mut renamer, mut closer) = (outside.connect().await?, outside.connect().await?);
    let sql = "alter database postgres rename to replaced; alter database restoring rename to postgres;
        alter database replaced rename to restoring";
    // A rename keeps new connections out, and waits a few seconds for the others to end.
    let close_others = async {
        loop {
            let sql =
                "select pg_terminate_backend(pid) from pg_stat_activity where datname in ('postgres', 'restoring')";
            let _ = query(sql).execute(&mut closer).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        renamed = raw_sql(sql).execute(&mut renamer) => renamed?,
        () = close_others => unreachable!("it loops"),
    };
    raw_sql("drop database restoring with (force)").execute(&mut renamer).await.map(drop)
}
