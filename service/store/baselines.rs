//! The runs on the baseline branch, each of which leaves a baseline.

use super::Db;
use super::changes::Sides;
use crate::server::Result;
use crate::wire::{HistoryEntry, Run};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// The run that left the suite's current baseline.
pub async fn newest(db: impl Db<'_>, project_id: i64, suite: &str) -> Result<Option<i64>> {
    let sql = "select run_id from baselines where project_id = $1 and suite = $2";
    Ok(query_scalar(sql).bind(project_id).bind(suite).fetch_optional(db).await?)
}

/// The latest run of the first of these commits that has one.
///
/// A run that is still processing counts if it began to before `asking` did, so no two can wait for each other.
pub async fn nearest(
    db: impl Db<'_>,
    project_id: i64,
    suite: &str,
    commits: &[String],
    asking: Option<i64>,
) -> Result<Option<i64>> {
    let sql = "select r.id from unnest($3::text[]) with ordinality a (commit, distance) join runs r using (commit)
        where project_id = $1 and suite = $2 and on_baseline_branch and case status
            when 'processing' then active_at < coalesce((select active_at from runs where id = $4), 'infinity')
            else output_manifest is not null end
        order by distance, r.id desc limit 1";
    Ok(query_scalar(sql).bind(project_id).bind(suite).bind(commits).bind(asking).fetch_optional(db).await?)
}

pub async fn of_commit(db: impl Db<'_>, project_id: i64, suite: &str, start: &str) -> Result<Option<i64>> {
    let sql = "select max(id) from runs where project_id = $1 and suite = $2 and starts_with(commit, $3)
        and on_baseline_branch and status <> 'processing' and output_manifest is not null";
    Ok(query_scalar(sql).bind(project_id).bind(suite).bind(start).fetch_one(db).await?)
}

/// Makes a run the suite's newest, unless that one's commit descends from its own. Without history, arrival decides.
pub async fn advance(db: &mut PgConnection, run: &Run) -> Result<()> {
    let previous = newest(&mut *db, run.project_id, &run.suite).await?;
    let sql = "insert into baselines select project_id, suite, id from runs r
        where id = $1 and not exists (select from runs head where head.id = $2 and case
            when head.commit = r.commit then head.id > r.id
            when r.commit = any(head.ancestors) then true
            when head.commit = any(r.ancestors) then false
            else head.id > r.id end)
        on conflict (project_id, suite) do update set run_id = excluded.run_id";
    query(sql).bind(run.id).bind(previous).execute(&mut *db).await?;
    let sql = "update runs r set ancestors = '{}' where id in ($1, $2) and not exists (select from baselines where run_id = r.id)";
    query(sql).bind(run.id).bind(previous).execute(db).await?;
    Ok(())
}

/// The changes that a run brings into the baseline.
pub async fn accepted(db: impl Db<'_>, run_id: i64) -> Result<Vec<Sides>> {
    let sql = "select * from changes where run_id = $1 and state in ('approved', 'no-review') and verdict is not null order by id";
    Ok(query_as(sql).bind(run_id).fetch_all(db).await?)
}

/// Changes of meaning and renames that end at `path`, newest first.
pub async fn history(
    db: impl Db<'_>,
    project_id: i64,
    suite: &str,
    path: &str,
    before: i64,
) -> Result<Vec<HistoryEntry>> {
    let sql = "select c.id as change_id, c.run_id, c.path, c.old_path, c.verdict, c.state, c.meaning, r.commit, r.created_at,
            d.author as decided_by, d.comment, d.pull_request
        from changes c join runs r on r.id = c.run_id left join decisions d on d.id = c.decision_id
        where c.path = $3 and c.meaning is not null and c.id < $4 and r.project_id = $1 and r.suite = $2 and r.on_baseline_branch
            and (c.verdict not in ('identical', 'equivalent') or c.verdict is not null and c.old_path is not null)
        order by c.id desc";
    Ok(query_as(sql).bind(project_id).bind(suite).bind(path).bind(before).fetch_all(db).await?)
}
