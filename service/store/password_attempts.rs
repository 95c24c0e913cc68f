//! Recent tries of passwords, which all processes count together.

use super::Db;
use crate::server::Result;
use sqlx::{PgPool, query};

pub const WINDOW_MINUTES: i32 = 15;

/// Counts a try, unless there have been `most` for this name from this network, or ten times that for either alone.
pub async fn admit(db: &PgPool, name_hash: &str, network: &str, most: u32) -> Result<bool> {
    let mut db = db.begin().await?;
    // Tries that arrive together must see each other.
    query("select pg_advisory_xact_lock('password_attempts'::regclass::bigint)").execute(&mut *db).await?;
    let sql = "delete from password_attempts where created_at < now() - make_interval(mins => $1)";
    query(sql).bind(WINDOW_MINUTES).execute(&mut *db).await?;
    let sql = "insert into password_attempts select $1, $2 from password_attempts
        having count(*) filter (where name_hash = $1 and network = $2) < $3
            and count(*) filter (where name_hash = $1) < 10 * $3 and count(*) filter (where network = $2) < 10 * $3";
    let added = query(sql).bind(name_hash).bind(network).bind(i64::from(most)).execute(&mut *db).await?;
    db.commit().await?;
    Ok(added.rows_affected() > 0)
}

pub async fn forget(db: impl Db<'_>, name_hash: &str, network: &str) -> Result<()> {
    let sql = "delete from password_attempts where name_hash = $1 and network = $2";
    query(sql).bind(name_hash).bind(network).execute(db).await?;
    Ok(())
}
