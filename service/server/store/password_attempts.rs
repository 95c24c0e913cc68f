//! Recent tries of passwords, which all processes count together.

use super::Db;
use crate::server::model::Result;
use sqlx::{PgPool, query};

pub const WINDOW_MINUTES: i32 = 15;

/// Counts a try, unless there have been `most` for this name from this network, or ten times that for either alone.
pub async fn admit(db: &PgPool, name_hash: &str, network: &str, most: u32) -> Result<bool> {
    let mut db = db.begin().await?;
    // Tries that arrive together must see each other.
    query!("select pg_advisory_xact_lock('password_attempts'::regclass::bigint)").execute(&mut *db).await?;
    query!("delete from password_attempts where created_at < now() - make_interval(mins => $1)", WINDOW_MINUTES)
        .execute(&mut *db)
        .await?;
    let insert = query!(
        "insert into password_attempts select $1, $2 from password_attempts
        having count(*) filter (where name_hash = $1 and network = $2) < $3
            and count(*) filter (where name_hash = $1) < 10 * $3 and count(*) filter (where network = $2) < 10 * $3",
        name_hash,
        network,
        i64::from(most),
    );
    let is_admitted = insert.execute(&mut *db).await?.rows_affected() > 0;
    db.commit().await?;
    Ok(is_admitted)
}

pub async fn forget(db: impl Db<'_>, name_hash: &str, network: Option<&str>) -> Result<()> {
    query!(
        "delete from password_attempts where name_hash = $1 and ($2::text is null or network = $2)",
        name_hash,
        network
    )
    .execute(db)
    .await?;
    Ok(())
}
