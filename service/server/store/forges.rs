//! Each project's forge, and what has been posted to it.

use super::Db;
use crate::server::model::Result;
use crate::wire::{Forge, ProjectId, RunId, Undelivered};
use sqlx::{PgConnection, query, query_as};

pub struct Account {
    pub forge: Forge,
    pub sealed_token: String,
    /// Where the service was reached when this was set up.
    pub base_url: String,
}

pub async fn get(db: impl Db<'_>, project_id: ProjectId) -> Result<Option<Account>> {
    let account = query!(
        "select kind, repository, api_url, label, token, base_url, coalesce(last_error, (
            select 'run ' || run_id || ': ' || error from forge_posts
            where project_id = $1 and error is not null and run_id is not null order by run_id desc limit 1)) as last_error
        from forges where project_id = $1",
        project_id.0
    );
    let account = account.map(|row| Account {
        forge: Forge {
            kind: row.kind,
            repository: row.repository,
            api_url: row.api_url,
            label: row.label,
            last_error: row.last_error,
        },
        sealed_token: row.token,
        base_url: row.base_url,
    });
    Ok(account.fetch_optional(db).await?)
}

/// A new token keeps what was posted. What another repository or label shows is not known.
pub async fn set(db: &mut PgConnection, project_id: ProjectId, account: &Account) -> Result<()> {
    let Account { forge, sealed_token, base_url } = account;
    let forget = query!(
        "update forge_posts p set body_hash = null, comment_id = null from forges f
        where p.project_id = $1 and f.project_id = $1 and (api_url, repository, label) is distinct from ($2, $3, $4)",
        project_id.0,
        forge.api_url,
        forge.repository,
        forge.label,
    );
    forget.execute(&mut *db).await?;
    let upsert = query!(
        "insert into forges (project_id, kind, api_url, repository, token, base_url, label, last_error)
        values ($1, $2, $3, $4, $5, $6, $7, $8) on conflict (project_id) do update
        set kind = $2, api_url = $3, repository = $4, token = $5, base_url = $6, label = $7, last_error = $8",
        project_id.0,
        forge.kind as _,
        forge.api_url,
        forge.repository,
        sealed_token,
        base_url,
        forge.label,
        forge.last_error,
    );
    upsert.execute(db).await?;
    Ok(())
}

pub async fn remove(db: impl Db<'_>, project_id: ProjectId) -> Result<bool> {
    Ok(query!("delete from forges where project_id = $1", project_id.0).execute(db).await?.rows_affected() > 0)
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

/// Records that what the forge shows is not known, since a call that seems to fail may still have worked.
pub async fn begin_post(db: impl Db<'_>, project_id: ProjectId, subject: &str, run_id: RunId) -> Result<Post> {
    let upsert = query_as!(
        Post,
        "insert into forge_posts (project_id, subject, run_id) values ($1, $2, $3)
        on conflict (project_id, subject) do update set body_hash = null, run_id = $3
        returning body_hash, marker, comment_id",
        project_id.0,
        subject,
        run_id.0,
    );
    Ok(upsert.fetch_one(db).await?)
}

/// Records what the forge now shows, which also proves that the connection works.
pub async fn confirm_post(
    db: impl Db<'_>,
    project_id: ProjectId,
    subject: &str,
    body_hash: &str,
    comment_id: Option<i64>,
) -> Result<()> {
    let update = query!(
        "with proved as (update forges set last_error = null where project_id = $1 and last_error is not null)
        update forge_posts set body_hash = $3, comment_id = $4, error = null where project_id = $1 and subject = $2",
        project_id.0,
        subject,
        body_hash,
        comment_id,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn fail_post(db: impl Db<'_>, project_id: ProjectId, subject: &str, error: &str) -> Result<()> {
    let update = query!(
        "update forge_posts set error = $3 where project_id = $1 and subject = $2",
        project_id.0,
        subject,
        error
    );
    update.execute(db).await?;
    Ok(())
}

/// Makes the next call for these subjects go out even if nothing has changed.
pub async fn doubt_posts(db: impl Db<'_>, project_id: ProjectId, subjects: &[String]) -> Result<()> {
    let update = query!(
        "update forge_posts set body_hash = null where project_id = $1 and subject = any($2)",
        project_id.0,
        subjects
    );
    update.execute(db).await?;
    Ok(())
}

/// Newest first: those of some subjects, or all.
pub async fn undelivered(
    db: impl Db<'_>,
    project_id: ProjectId,
    subjects: Option<&[String]>,
) -> Result<Vec<Undelivered>> {
    let posts = query_as!(
        Undelivered,
        r#"select run_id as "run_id!", split_part(subject, ' ', 1) as "what!", error as "error!" from forge_posts
        where project_id = $1 and error is not null and run_id is not null and ($2::text[] is null or subject = any($2))
        order by run_id desc, subject desc"#,
        project_id.0,
        subjects,
    );
    Ok(posts.fetch_all(db).await?)
}

pub async fn has_undelivered(db: impl Db<'_>, project_id: ProjectId) -> Result<bool> {
    let found = query!(
        r#"select exists (select from forge_posts where project_id = $1 and error is not null) as "any!""#,
        project_id.0
    );
    Ok(found.fetch_one(db).await?.any)
}
