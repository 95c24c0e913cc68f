//! Each project's forge, and what has been posted to it.

use super::Db;
use crate::server::Result;
use crate::wire::{Forge, NewForge};
use sqlx::{PgConnection, query, query_as};

#[derive(sqlx::FromRow)]
pub struct Account {
    #[sqlx(flatten)]
    pub forge: Forge,
    pub token: String,
    pub base_url: String,
}

pub async fn get(db: impl Db<'_>, project_id: i64) -> Result<Option<Account>> {
    Ok(query_as("select * from forges where project_id = $1").bind(project_id).fetch_optional(db).await?)
}

/// A new token keeps what was posted. Another repository starts afresh.
pub async fn set(
    db: &mut PgConnection,
    project_id: i64,
    forge: &NewForge,
    api_url: &str,
    base_url: &str,
) -> Result<Forge> {
    let sql = "delete from forges where project_id = $1 and (api_url, repository) <> ($2, $3)";
    query(sql).bind(project_id).bind(api_url).bind(&forge.repository).execute(&mut *db).await?;
    let sql = "insert into forges values ($1, $2, $3, $4, $5, $6)
        on conflict (project_id) do update set kind = $2, token = $5, base_url = $6, last_error = null returning *";
    let query = query_as(sql).bind(project_id).bind(forge.kind).bind(api_url).bind(&forge.repository);
    Ok(query.bind(forge.token.trim()).bind(base_url).fetch_one(db).await?)
}

pub async fn remove(db: impl Db<'_>, project_id: i64) -> Result<bool> {
    Ok(query("delete from forges where project_id = $1").bind(project_id).execute(db).await?.rows_affected() > 0)
}

pub async fn set_error(db: impl Db<'_>, project_id: i64, error: Option<&str>) -> Result<()> {
    query("update forges set last_error = $2 where project_id = $1").bind(project_id).bind(error).execute(db).await?;
    Ok(())
}

#[derive(sqlx::FromRow)]
pub struct Post {
    pub body_hash: Option<String>,
    pub marker: String,
    pub comment_id: Option<i64>,
}

pub async fn post(db: impl Db<'_>, project_id: i64, subject: &str) -> Result<Option<Post>> {
    let sql = "select * from forge_posts where project_id = $1 and subject = $2";
    Ok(query_as(sql).bind(project_id).bind(subject).fetch_optional(db).await?)
}

/// Records what the forge now shows, or without a hash that this is not known.
pub async fn set_post(
    db: impl Db<'_>,
    project_id: i64,
    subject: &str,
    body_hash: Option<&str>,
    comment_id: Option<i64>,
) -> Result<Post> {
    let sql = "insert into forge_posts as p (project_id, subject, body_hash, comment_id) values ($1, $2, $3, $4)
        on conflict (project_id, subject) do update set body_hash = $3, comment_id = coalesce($4, p.comment_id) returning *";
    Ok(query_as(sql).bind(project_id).bind(subject).bind(body_hash).bind(comment_id).fetch_one(db).await?)
}
