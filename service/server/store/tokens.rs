//! The tokens of CI jobs and bots.

use super::Db;
use crate::server::model::{Grant, Result, Window};
use crate::wire::{NewToken, Page, ProjectId, Role, Token, TokenId, UserId};
use sqlx::{query, query_as};

pub async fn find(db: impl Db<'_>, secret_hash: &str) -> Result<Option<Grant>> {
    let grant = query_as!(
        Grant,
        r#"select id, name, project_id, role, owner_id, created_by, (expires_at <= now()) is true as "is_expired!",
            (last_used_at > now() - interval '1 minute') is true as "is_use_noted!",
            case when (select site_admin from users where users.id = owner_id) then 'admin'
                else (select role from members m where (m.project_id, m.user_id) = (t.project_id, owner_id)) end as "owner_role: Role"
        from tokens t where secret_hash = $1 and revoked_at is null
            and not exists (select from users where users.id = owner_id and disabled)"#,
        secret_hash,
    );
    Ok(grant.fetch_optional(db).await?)
}

pub async fn note_use(db: impl Db<'_>, id: TokenId) -> Result<()> {
    query!("update tokens set last_used_at = now() where id = $1", id.0).execute(db).await?;
    Ok(())
}

pub async fn create(
    db: impl Db<'_>,
    project_id: ProjectId,
    token: &NewToken,
    secret_hash: &str,
    creator: &str,
    owner_id: Option<UserId>,
) -> Result<Token> {
    let insert = query_as!(
        Token,
        "insert into tokens (project_id, name, role, secret_hash, created_by, expires_at, owner_id)
        values ($1, $2, $3, $4, $5, now() + make_interval(days => $6), $7)
        returning id, name, role, created_by, owner_id is not null as \"personal!\", created_at, expires_at, last_used_at, revoked_at",
        project_id.0,
        token.name,
        token.role as _,
        secret_hash,
        creator,
        token.expires_in_days.map(i32::from),
        owner_id as _,
    );
    Ok(insert.fetch_one(db).await?)
}

/// With an `owner`, only their personal tokens.
pub async fn list(
    db: impl Db<'_>,
    project_id: ProjectId,
    owner: Option<UserId>,
    window: Window,
) -> Result<Page<Token>> {
    let tokens = query_as!(
        Token,
        "select id, name, role, created_by, owner_id is not null as \"personal!\", created_at, expires_at, last_used_at, revoked_at from tokens
        where project_id = $1 and ($2::bigint is null or id < $2) and ($4::bigint is null or owner_id = $4)
        order by id desc limit $3",
        project_id.0,
        window.after(),
        window.fetch_limit(),
        owner as _,
    );
    Ok(window.page_by_id(tokens.fetch_all(db).await?, |token| token.id.0))
}

/// With an `owner`, only one of their personal tokens.
pub async fn revoke(
    db: impl Db<'_>,
    project_id: ProjectId,
    owner: Option<UserId>,
    id: TokenId,
) -> Result<Option<Token>> {
    let update = query_as!(
        Token,
        "update tokens set revoked_at = coalesce(revoked_at, now()) where project_id = $1 and id = $2 and ($3::bigint is null or owner_id = $3)
        returning id, name, role, created_by, owner_id is not null as \"personal!\", created_at, expires_at, last_used_at, revoked_at",
        project_id.0,
        id.0,
        owner as _,
    );
    Ok(update.fetch_optional(db).await?)
}
