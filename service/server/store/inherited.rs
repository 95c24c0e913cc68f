//! The changes of other runs that a run's baseline takes for accepted.

use super::Db;
use crate::server::model::Result;
use crate::server::model::changes::Sides;
use crate::server::model::withdrawals::{Accepted, Withdrawn};
use crate::wire::{ChangeId, ContentHash, ProjectId, RunId};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// The inherited changes of a run that are not accepted now, and with `with_own`, its own that are not.
pub async fn withdrawn(db: impl Db<'_>, run_id: RunId, with_own: bool) -> Result<Vec<Withdrawn>> {
    let rows = query!(
        r#"select c.id as "id!", c.path as "path!", c.old_path, c.old_hash, c.new_hash, c.meaning, found.path as inherited_at from (
            select change_id, path from inherited_changes where run_id = $1
            union all select id, null from changes where $2 and run_id = $1 and state in ('pending', 'rejected')) found
        join changes c on c.id = found.change_id where c.state in ('pending', 'rejected') and c.kind = 'output'"#,
        run_id.0,
        with_own,
    );
    let rows = rows.map(|row| Withdrawn {
        change: Sides {
            id: row.id,
            path: row.path,
            old_path: row.old_path,
            old_hash: row.old_hash,
            new_hash: row.new_hash,
        },
        meaning: row.meaning,
        inherited_at: row.inherited_at,
    });
    Ok(rows.fetch_all(db).await?)
}

/// A run's accepted changes that start at these paths.
pub async fn accepted_at(db: impl Db<'_>, run_id: RunId, paths: &[String]) -> Result<Vec<Accepted>> {
    let changes = query_as!(
        Accepted,
        "select path, old_path, meaning from changes
        where run_id = $1 and state in ('approved', 'no-review') and coalesce(old_path, path) = any($2)",
        run_id.0,
        paths,
    );
    Ok(changes.fetch_all(db).await?)
}

/// Makes these a run's inherited changes, each with its path, and returns whether it had any before.
pub async fn replace(db: &mut PgConnection, run_id: RunId, changes: Vec<(ChangeId, String)>) -> Result<bool> {
    let removed = query!("delete from inherited_changes where run_id = $1", run_id.0).execute(&mut *db).await?;
    if !changes.is_empty() {
        let (ids, paths): (Vec<ChangeId>, Vec<String>) = changes.into_iter().unzip();
        let insert = query!(
            "insert into inherited_changes select $1, * from unnest($2::bigint[], $3::text[])",
            run_id.0,
            ids as _,
            &paths
        );
        super::with_kept_plans(db, async |db| insert.execute(db).await).await?;
    }
    Ok(removed.rows_affected() > 0)
}

/// The runs that inherit any of these changes.
pub async fn heirs(db: impl Db<'_>, changes: &[ChangeId]) -> Result<Vec<RunId>> {
    let runs = query_scalar!("select distinct run_id from inherited_changes where change_id = any($1)", changes as _);
    Ok(runs.fetch_all(db).await?)
}

/// A processed run on a protected branch, whose baseline another has left.
pub struct Descendant {
    pub id: RunId,
    pub project_id: ProjectId,
    pub parent: RunId,
    pub baseline_manifest: ContentHash,
}

/// Those among `runs`, and those whose baseline one of `parents` has left, oldest first.
pub async fn descendants(db: impl Db<'_>, runs: &[RunId], parents: &[RunId]) -> Result<Vec<Descendant>> {
    let runs = query_as!(
        Descendant,
        r#"select id, project_id, baseline_run_id as "parent!", baseline_manifest as "baseline_manifest!" from runs
        where on_baseline_branch and (id = any($1) or baseline_run_id = any($2)) and baseline_run_id is not null
            and status <> 'processing' order by id"#,
        runs as _,
        parents as _,
    );
    Ok(runs.fetch_all(db).await?)
}

/// For each pull request that a run is stacked on, the run of its nearest commit. The lowest comes first.
pub async fn lower_runs(db: impl Db<'_>, run_id: RunId) -> Result<Vec<RunId>> {
    let runs = query_scalar!(
        r#"select id as "id!: RunId" from (
            select distinct on (lower.pull_request) lower.id, array_position(r.own_commits, lower.commit) as distance
            from runs r join contained_runs c on c.run_id = r.id join runs lower on lower.id = c.contained_id
            where r.id = $1 and not lower.merge_queue and lower.release_branch is not distinct from r.release_branch
                and lower.status in ('pending', 'rejected', 'passed')
            order by lower.pull_request, distance, lower.id desc) nearest
        order by distance desc"#,
        run_id.0,
    );
    Ok(runs.fetch_all(db).await?)
}

pub async fn approved(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select id, path, old_path, old_hash, new_hash from changes
        where run_id = $1 and state = 'approved' and kind = 'output' and not awaits_validation",
        run_id.0,
    );
    Ok(changes.fetch_all(db).await?)
}
