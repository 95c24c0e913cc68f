//! The forms that have been acted on.

use super::Db;
use crate::server::model::Result;
use sqlx::query;

/// False if it has been claimed already.
pub async fn claim(db: impl Db<'_>, key: &str) -> Result<bool> {
    let insert = query!(
        "with old as (delete from used_forms where used_at < now() - interval '90 days')
        insert into used_forms values ($1) on conflict do nothing",
        key
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub async fn release(db: impl Db<'_>, key: &str) -> Result<()> {
    query!("delete from used_forms where key = $1", key).execute(db).await?;
    Ok(())
}
