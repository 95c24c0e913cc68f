//! Each project's forge, and what has been posted to it.

use super::Db;
use crate::server::model::Result;
use crate::wire::{Forge, NewForge, ProjectId};
use sqlx::{PgConnection, query, query_as};

pub struct Account {
    pub forge: Forge,
    pub token: String,
    /// Where the service was reached when this was set up.
    pub base_url: String,
}

pub async fn get(db: impl Db<'_>, project_id: ProjectId) -> Result<Option<Account>> {
    let account = query!(
        "select kind, repository, api_url, last_error, token, base_url from forges where project_id = $1",
        project_id.0
    );
    let account = account.map(|row| Account {
        forge: Forge { kind: row.kind, repository: row.repository, api_url: row.api_url, last_error: row.last_error },
        token: row.token,
        base_url: row.base_url,
    });
    Ok(account.fetch_optional(db).await?)
}

/// A new token keeps what was posted. Another repository starts afresh.
pub async fn set(
    db: &mut PgConnection,
    project_id: ProjectId,
    forge: &NewForge,
    api_url: &str,
    base_url: &str,
) -> Result<Forge> {
    let forget = query!(
        "delete from forges where project_id = $1 and (api_url, repository) <> ($2, $3)",
        project_id.0,
        api_url,
        forge.repository
    );
    forget.execute(&mut *db).await?;
    let upsert =
        query_as!(
        Forge,
        "insert into forges (project_id, kind, api_url, repository, token, base_url) values ($1, $2, $3, $4, $5, $6)
        on conflict (project_id) do update set kind = $2, token = $5, base_url = $6, last_error = null
        returning kind, repository, api_url, last_error",
        project_id.0, forge.kind as _, api_url, forge.repository, forge.token.trim(), base_url,
    );
    Ok(upsert.fetch_one(db).await?)
}

pub async fn remove(db: impl Db<'_>, project_id: ProjectId) -> Result<bool> {
    Ok(query!("delete from forges where project_id = $1", project_id.0).execute(db).await?.rows_affected() > 0)
}

pub async fn set_error(db: impl Db<'_>, project_id: ProjectId, error: Option<&str>) -> Result<()> {
    query!("update forges set last_error = $2 where project_id = $1", project_id.0, error).execute(db).await?;
    Ok(())
}

pub struct Post {
    pub body_hash: Option<String>,
    pub marker: String,
    pub comment_id: Option<i64>,
}

pub async fn post(db: impl Db<'_>, project_id: ProjectId, subject: &str) -> Result<Option<Post>> {
    let post = query_as!(
        Post,
        "select body_hash, marker, comment_id from forge_posts where project_id = $1 and subject = $2",
        project_id.0,
        subject
    );
    Ok(post.fetch_optional(db).await?)
}

/// Records what the forge now shows, or without a hash that this is not known.
pub async fn set_post(
    db: impl Db<'_>,
    project_id: ProjectId,
    subject: &str,
    body_hash: Option<&str>,
    comment_id: Option<i64>,
) -> Result<Post> {
    let upsert = query_as!(
        Post,
        "insert into forge_posts as p (project_id, subject, body_hash, comment_id) values ($1, $2, $3, $4)
        on conflict (project_id, subject) do update set body_hash = $3, comment_id = coalesce($4, p.comment_id)
        returning body_hash, marker, comment_id",
        project_id.0,
        subject,
        body_hash,
        comment_id,
    );
    Ok(upsert.fetch_one(db).await?)
}
