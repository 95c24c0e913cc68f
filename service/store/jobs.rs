//! The job queue. A worker holds a job by a lease that it keeps renewing, so a dead worker's job comes due again.

use super::Db;
use crate::server::Result;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Computes the diffs of these changes.
    Diff(Vec<i64>),
    /// Sums a run up and carries decisions over to it, once it has no other job left.
    Conclude,
}

#[derive(Debug, sqlx::FromRow)]
pub struct Job {
    pub id: i64,
    pub run_id: i64,
    #[sqlx(json)]
    pub task: Task,
    /// How often it has been taken, this time included.
    pub attempts: i32,
}

pub async fn enqueue(db: &mut PgConnection, run_id: i64, tasks: &[Task]) -> Result<()> {
    let sql = "insert into jobs (run_id, task, turn) select $1, task, turn from jsonb_array_elements($2) with ordinality t (task, turn)";
    query(sql).bind(run_id).bind(Json(tasks)).execute(db).await?;
    Ok(())
}

pub async fn take(db: impl Db<'_>, lease_seconds: f64) -> Result<Option<Job>> {
    let sql = r#"update jobs set attempts = attempts + 1, due_at = now() + make_interval(secs => $1)
        where id = (
            select id from jobs j where due_at <= now()
                and (task <> '"conclude"' or not exists (select from jobs other where other.run_id = j.run_id and other.id <> j.id))
            order by turn, id limit 1 for update skip locked)
        returning *"#;
    Ok(query_as(sql).bind(lease_seconds).fetch_optional(db).await?)
}

pub async fn renew(db: impl Db<'_>, job: &Job, lease_seconds: f64) -> Result<()> {
    let sql = "update jobs set due_at = now() + make_interval(secs => $3)
        where id = (select id from jobs where id = $1 and attempts = $2 for update skip locked)";
    query(sql).bind(job.id).bind(job.attempts).bind(lease_seconds).execute(db).await?;
    Ok(())
}

/// Hands a job back after a fault that is not its own, without counting the attempt.
pub async fn release(db: impl Db<'_>, job: &Job, delay_seconds: f64) -> Result<()> {
    let sql = "update jobs set attempts = attempts - 1, due_at = now() + make_interval(secs => $3) where id = $1 and attempts = $2";
    query(sql).bind(job.id).bind(job.attempts).bind(delay_seconds).execute(db).await?;
    Ok(())
}

/// Removes a job in the transaction that stores its result. False if another worker has completed it.
pub async fn complete(db: &mut PgConnection, job: &Job) -> Result<bool> {
    Ok(query("delete from jobs where id = $1").bind(job.id).execute(db).await?.rows_affected() > 0)
}
