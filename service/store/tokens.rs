//! The tokens of CI jobs and bots.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{NewToken, Page, Role, Token};
use sqlx::{query, query_as};

/// What a token allows.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Grant {
    pub id: i64,
    pub name: String,
    pub project_id: i64,
    pub role: Role,
    pub is_expired: bool,
    /// Whether its last use was noted within the last minute.
    pub is_use_noted: bool,
}

pub async fn find(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Grant>> {
    let sql = "select *, (expires_at <= now()) is true as is_expired, (last_used_at > now() - interval '1 minute') is true as is_use_noted
        from tokens where secret_hash = $1 and revoked_at is null";
    Ok(query_as(sql).bind(secret_hash).fetch_optional(db).await?)
}

pub async fn note_use(db: impl Db<'_>, id: i64) -> Result<()> {
    query("update tokens set last_used_at = now() where id = $1").bind(id).execute(db).await?;
    Ok(())
}

pub async fn create(
    db: impl Db<'_>,
    project_id: i64,
    token: &NewToken,
    secret_hash: &str,
    creator: &str,
) -> Result<Token> {
    let sql = "insert into tokens (project_id, name, role, secret_hash, created_by, expires_at)
        values ($1, $2, $3, $4, $5, now() + make_interval(days => $6)) returning *";
    Ok(query_as(sql)
        .bind(project_id)
        .bind(&token.name)
        .bind(token.role)
        .bind(secret_hash)
        .bind(creator)
        .bind(token.expires_in_days.map(i32::from))
        .fetch_one(db)
        .await?)
}

pub async fn list(db: impl Db<'_>, project_id: i64, window: Window) -> Result<Page<Token>> {
    let sql =
        "select * from tokens where project_id = $1 and ($2::bigint is null or id < $2) order by id desc limit $3";
    let tokens = query_as(sql).bind(project_id).bind(window.after()).bind(window.fetch_limit()).fetch_all(db).await?;
    Ok(window.page_by_id(tokens, |token: &Token| token.id))
}

pub async fn revoke(db: impl Db<'_>, project_id: i64, id: i64) -> Result<Option<Token>> {
    let sql =
        "update tokens set revoked_at = coalesce(revoked_at, now()) where project_id = $1 and id = $2 returning *";
    Ok(query_as(sql).bind(project_id).bind(id).fetch_optional(db).await?)
}
