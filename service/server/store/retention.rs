//! Finding and removing what is old or no longer needed.

use super::Db;
use crate::server::model::Result;
use crate::wire::{ContentHash, ProjectId};
use sqlx::{PgConnection, query, query_scalar};

/// Removes a few runs that nothing has happened to for this long, oldest first, and returns how many.
///
/// A run on the baseline branch is a baseline, and stays. A decision keeps all runs of its pull request, so that no
/// earlier one can become its latest.
pub async fn remove_runs(db: &mut PgConnection, project_id: ProjectId, seconds: f64) -> Result<u64> {
    let delete = query!(
        "with cutoff as (select now() - make_interval(secs => $2) as moment)
        delete from runs where id in (
            select id from runs r, cutoff where project_id = $1 and active_at < moment
                and status not in ('uploading', 'processing') and not (on_baseline_branch and output_manifest is not null)
                and not exists (select from decisions d where d.project_id = $1 and d.created_at > moment
                    and (d.run_id = r.id or d.pull_request = r.pull_request))
                and not exists (select from runs o where o.project_id = $1 and o.pull_request = r.pull_request
                    and (o.place < r.place or o.id < r.id or o.is_discarded and o.id <> r.id)
                    and (o.active_at >= moment or o.status in ('uploading', 'processing')))
                and not exists (select from forge_posts p join forges f using (project_id)
                    where p.run_id = r.id and p.due_since is not null and not p.is_refused and f.token is not null)
            order by id limit 20)",
        project_id.0, seconds,
    );
    Ok(delete.execute(db).await?.rows_affected())
}

/// The manifests of a project's runs. Without `unfinished`, only of those that have had all their content.
pub async fn manifests(db: impl Db<'_>, project_id: ProjectId, unfinished: bool) -> Result<Vec<ContentHash>> {
    let hashes = query_scalar!(
        r#"select distinct hash as "hash!: ContentHash" from runs r left join run_parts p on p.run_id = r.id and (p.finished or $2),
            unnest(array[r.baseline_manifest, r.output_manifest, p.baseline_manifest, p.output_manifest, p.baseline_sources,
                p.output_sources, p.committed_manifest]) hash
        where r.project_id = $1 and hash is not null"#,
        project_id.0,
        unfinished,
    );
    Ok(hashes.fetch_all(db).await?)
}

/// The content that is needed although no manifest may list it: what the project's decisions were made on, and the
/// texts of settings.
pub async fn decided_contents(db: impl Db<'_>, project_id: ProjectId) -> Result<Vec<ContentHash>> {
    let hashes = query_scalar!(
        r#"select distinct hash as "hash!: ContentHash" from (
            select old_hash, new_hash from decisions d join decision_items i on i.decision_id = d.id where d.project_id = $1
            union all select old_hash, new_hash from runs r join changes c on c.run_id = r.id
            where r.project_id = $1 and r.stricter_settings is not null and c.kind = 'settings') sides,
            unnest(array[old_hash, new_hash]) hash
        where hash is not null"#,
        project_id.0,
    );
    Ok(hashes.fetch_all(db).await?)
}

/// The project's content that was last sent this long ago.
pub async fn old_contents(db: impl Db<'_>, project_id: ProjectId, seconds: f64) -> Result<Vec<ContentHash>> {
    let hashes = query_scalar!(
        "select hash from project_contents where project_id = $1 and stored_at < now() - make_interval(secs => $2)",
        project_id.0,
        seconds,
    );
    Ok(hashes.fetch_all(db).await?)
}

/// Takes content from a project, unless it has been sent again since it was found to be old.
pub async fn release(
    db: &mut PgConnection,
    project_id: ProjectId,
    hashes: &[ContentHash],
    seconds: f64,
) -> Result<u64> {
    let delete = query!(
        "delete from project_contents where project_id = $1 and hash = any(array(
            select hash from project_contents where project_id = $1 and hash = any($2) and stored_at < now() - make_interval(secs => $3)
            for update skip locked))",
        project_id.0, hashes as _, seconds,
    );
    Ok(delete.execute(db).await?.rows_affected())
}

/// Removes some content that no project has, and returns how much. Its diffs go in the same step, so that content
/// which is sent again never finds a diff that is about to go.
pub async fn remove_orphans(db: impl Db<'_>) -> Result<i64> {
    let delete = query_scalar!(
        r#"with gone as (
            delete from contents where hash = any(array(
                select hash from contents c where not exists (select from project_contents where hash = c.hash)
                limit 10000 for update skip locked)) returning hash),
        stale as (delete from diffs where old_hash in (select hash from gone) or new_hash in (select hash from gone))
        select count(*) as "count!" from gone"#
    );
    Ok(delete.fetch_one(db).await?)
}

pub async fn remove_deliveries(db: impl Db<'_>, seconds: f64) -> Result<()> {
    query!(
        "delete from deliveries where state <> 'queued' and created_at < now() - make_interval(secs => $1)",
        seconds
    )
    .execute(db)
    .await?;
    Ok(())
}
