//! The forms that have been acted on.

use super::Db;
use crate::server::model::Result;
use sqlx::{query, query_scalar};

/// False if it has been claimed already.
pub async fn claim(db: impl Db<'_>, key: &str) -> Result<bool> {
    let insert = query!(
        "with old as (delete from used_forms where used_at < now() - interval '90 days')
        insert into used_forms (key) values ($1) on conflict do nothing",
        key
    );
    Ok(insert.execute(db).await?.rows_affected() > 0)
}

pub async fn release(db: impl Db<'_>, key: &str) -> Result<()> {
    query!("delete from used_forms where key = $1", key).execute(db).await?;
    Ok(())
}

pub async fn keep_text(db: impl Db<'_>, key: &str, text: &str) -> Result<()> {
    query!("insert into used_forms (key, unused_text) values ($1, $2)", key, text).execute(db).await?;
    Ok(())
}

pub async fn kept_text(db: impl Db<'_>, key: &str) -> Result<Option<String>> {
    Ok(query_scalar!("select unused_text from used_forms where key = $1", key).fetch_optional(db).await?.flatten())
}
