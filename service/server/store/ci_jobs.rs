//! The repositories whose CI jobs projects trust, and the tokens that those jobs hold.

use super::Db;
use crate::server::model::Result;
use crate::server::model::ci_jobs::CiJob;
use crate::wire::{ProjectId, TrustedRepository};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

pub async fn trusted_by(db: impl Db<'_>, project_id: ProjectId) -> Result<Option<TrustedRepository>> {
    let repository = query_as!(
        TrustedRepository,
        "select issuer, repository_id, audience from trusted_repositories where project_id = $1",
        project_id.0
    );
    Ok(repository.fetch_optional(db).await?)
}

pub async fn is_trusted_anywhere(db: impl Db<'_>, repository: &TrustedRepository) -> Result<bool> {
    let is_trusted = query_scalar!(
        r#"select exists (select from trusted_repositories where (issuer, repository_id, audience) = ($1, $2, $3)) as "found!""#,
        repository.issuer,
        repository.repository_id,
        repository.audience,
    );
    Ok(is_trusted.fetch_one(db).await?)
}

pub async fn trust(db: impl Db<'_>, project_id: ProjectId, repository: &TrustedRepository) -> Result<()> {
    let upsert = query!(
        "insert into trusted_repositories values ($1, $2, $3, $4)
        on conflict (project_id) do update set issuer = $2, repository_id = $3, audience = $4",
        project_id.0,
        repository.issuer,
        repository.repository_id,
        repository.audience,
    );
    upsert.execute(db).await?;
    Ok(())
}

pub async fn distrust(db: impl Db<'_>, project_id: ProjectId) -> Result<bool> {
    let delete = query!("delete from trusted_repositories where project_id = $1", project_id.0);
    Ok(delete.execute(db).await?.rows_affected() > 0)
}

pub async fn add_token(db: impl Db<'_>, secret_hash: &str, job: &CiJob, hours: i32) -> Result<()> {
    let insert = query!(
        "with expired as (delete from job_tokens where expires_at < now())
        insert into job_tokens values ($1, $2, now() + make_interval(hours => $3))",
        secret_hash,
        Json(job) as _,
        hours,
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn by_token(db: impl Db<'_>, secret_hash: &str) -> Result<Option<CiJob>> {
    let job = query_scalar!(
        r#"select job as "job: Json<CiJob>" from job_tokens where secret_hash = $1 and expires_at > now()"#,
        secret_hash
    );
    Ok(job.fetch_optional(db).await?.map(|json| json.0))
}
