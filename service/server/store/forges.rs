//! Each project's forge, and how its calls are going.

use super::Db;
use crate::server::model::Result;
use crate::wire::{Forge, ProjectId};
use sqlx::{PgConnection, query, query_scalar};

pub struct Account {
    pub forge: Forge,
    pub sealed_token: String,
    /// Where the service was reached when this was set up.
    pub base_url: String,
    /// For how many more seconds the forge has asked for no calls.
    pub pause_seconds: Option<f64>,
}

pub async fn get(db: impl Db<'_>, project_id: ProjectId) -> Result<Option<Account>> {
    let account = query!(
        r#"select kind, repository, api_url, label, token as "token!", base_url,
            case when paused_until > now() then extract(epoch from paused_until - now())::float8 end as pause_seconds, coalesce(last_error, (
            select 'run ' || run_id || ': ' || error from forge_posts
            where project_id = $1 and due_since is not null and error is not null and run_id is not null order by run_id desc limit 1)) as last_error
        from forges where project_id = $1 and token is not null"#,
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
        pause_seconds: row.pause_seconds,
    });
    Ok(account.fetch_optional(db).await?)
}

/// A new token keeps what was posted. What another repository or label shows is not known.
pub async fn set(db: &mut PgConnection, project_id: ProjectId, account: &Account) -> Result<()> {
    let Account { forge, sealed_token, base_url, .. } = account;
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
    let forget_token =
        query!("update forges set token = null where project_id = $1 and token is not null", project_id.0);
    Ok(forget_token.execute(db).await?.rows_affected() > 0)
}

/// Records a call that failed for now, unless the token has been replaced since. Returns how many have in a row.
pub async fn note_outage(
    db: impl Db<'_>,
    project_id: ProjectId,
    account: &Account,
    cause: &str,
    pause_seconds: Option<f64>,
) -> Result<i32> {
    let update = query_scalar!(
        "update forges set outage = $3, failures = failures + 1, paused_until = now() + make_interval(secs => $4)
        where project_id = $1 and token = $2 returning failures",
        project_id.0,
        account.sealed_token,
        cause,
        pause_seconds,
    );
    Ok(update.fetch_optional(db).await?.unwrap_or(0))
}

/// With `has_worked`, the call has also proved the connection.
pub async fn note_answer(db: impl Db<'_>, project_id: ProjectId, has_worked: bool) -> Result<()> {
    let update = query!(
        "update forges set outage = null, failures = 0, last_error = case when not $2 then last_error end
        where project_id = $1 and (outage is not null or last_error is not null)",
        project_id.0,
        has_worked,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn end_pause(db: impl Db<'_>, project_id: ProjectId) -> Result<()> {
    query!("update forges set paused_until = null, failures = 0 where project_id = $1", project_id.0)
        .execute(db)
        .await?;
    Ok(())
}
