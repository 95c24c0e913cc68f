//! What keeps a run that waits out of an inbox.

use super::Db;
use crate::server::model::Result;
use crate::wire::{ProjectId, RunId, UserId};
use sqlx::{query, query_scalar};

pub struct Reader<'a> {
    pub id: UserId,
    pub key: &'a str,
    /// Those in which they review.
    pub projects: &'a [ProjectId],
}

/// A pull request has landed when a protected branch has its commit, or has since had each of its changes.
pub async fn end_landed(db: impl Db<'_>, ids: &[RunId]) -> Result<()> {
    let insert = query!(
        "insert into pull_request_checks (run_id, is_over)
        select r.id, true from runs r where r.id = any($1) and r.pull_request is not null and (
            exists (select from runs landed where (landed.project_id, landed.commit, landed.suite) = (r.project_id, r.commit, r.suite)
                and landed.on_baseline_branch and landed.release_branch is not distinct from r.release_branch and landed.id > r.id)
            or r.pending > 0 and not exists (select from changes c where c.run_id = r.id and c.needs_review and not exists (
                select from changes same join runs landed on landed.id = same.run_id
                where (same.path, same.meaning) = (c.path, c.meaning) and (landed.project_id, landed.suite) = (r.project_id, r.suite)
                    and landed.on_baseline_branch and landed.release_branch is not distinct from r.release_branch and landed.id > r.id)))
        on conflict (run_id) do update set is_over = true",
        ids as _,
    );
    insert.execute(db).await?;
    Ok(())
}

/// Some of the runs whose forge has not been asked about them lately. They count as asked from now on.
pub async fn claim_questions(db: impl Db<'_>, ids: &[RunId], limit: i64) -> Result<Vec<RunId>> {
    let claim = query_scalar!(
        r#"insert into pull_request_checks (run_id, is_over)
        select r.id, false from runs r join forges using (project_id) left join pull_request_checks known on known.run_id = r.id
        where r.id = any($1) and r.pull_request is not null
            and (known.run_id is null or not known.is_over and known.checked_at < now() - interval '5 minutes')
        order by known.checked_at nulls first, r.id limit $2
        on conflict (run_id) do update set checked_at = now() returning run_id as "run_id!: RunId""#,
        ids as _,
        limit,
    );
    Ok(claim.fetch_all(db).await?)
}

pub async fn end(db: impl Db<'_>, id: RunId) -> Result<()> {
    query!("update pull_request_checks set is_over = true where run_id = $1", id.0).execute(db).await?;
    Ok(())
}

pub async fn set_dismissed(db: impl Db<'_>, user_id: UserId, run_id: RunId, is_dismissed: bool) -> Result<()> {
    let change = query!(
        "with restored as (delete from dismissals where (user_id, run_id) = ($1, $2) and not $3)
        insert into dismissals select $1, $2 where $3 on conflict do nothing",
        user_id.0,
        run_id.0,
        is_dismissed,
    );
    change.execute(db).await?;
    Ok(())
}
