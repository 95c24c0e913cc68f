//! The secrets that the service has to use, and so cannot store as hashes: forge tokens and webhook secrets.

use super::Db;
use crate::server::model::Result;
use sqlx::{query, query_scalar};

pub async fn all(db: impl Db<'_>) -> Result<Vec<String>> {
    let secrets = query_scalar!(
        r#"select token as "secret!" from forges where token is not null union select secret from webhooks"#
    );
    Ok(secrets.fetch_all(db).await?)
}

pub async fn replace(db: impl Db<'_>, old: &str, new: &str) -> Result<()> {
    let update = query!(
        "with tokens as (update forges set token = $2 where token = $1) update webhooks set secret = $2 where secret = $1",
        old,
        new,
    );
    update.execute(db).await?;
    Ok(())
}
