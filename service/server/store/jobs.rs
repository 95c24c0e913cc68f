//! The job queue. A worker holds a job by a lease that it keeps renewing, so a dead worker's job comes due again.

use super::Db;
use crate::server::model::Result;
use crate::wire::{ChangeId, DeliveryId, ProjectId, Run, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as};

/// Measuring waits for the diffs of every run.
const LATE_TURN: i64 = 1_000_000;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Puts a run's parts together, finds its baseline and lists its changes.
    Plan,
    /// Computes the diffs of these changes.
    Diff(Vec<ChangeId>),
    /// Sums a run up and carries decisions over to it, once it has no other job left.
    Conclude,
    /// Runs these changes through the validator and the optimiser.
    Examine(Vec<ChangeId>),
    /// Does that once more for a change on which the validator has failed so many times.
    Reexamine(ChangeId, u8),
    /// Works out how these changes behave.
    Prove(Vec<ChangeId>),
    /// Adds up the size of all of a run's outputs.
    Measure,
    /// Sends the forge what it is due.
    Reconcile,
    /// Makes this webhook delivery.
    Deliver(DeliveryId),
}

impl Task {
    pub fn name(&self) -> &'static str {
        match self {
            Task::Plan => "plan",
            Task::Diff(_) => "diff",
            Task::Conclude => "conclude",
            Task::Examine(_) | Task::Reexamine(..) => "examine",
            Task::Prove(_) => "prove",
            Task::Measure => "measure",
            Task::Reconcile => "notify",
            Task::Deliver(_) => "deliver",
        }
    }
}

/// Each has its own workers, so that no slow forge, hanging validator or large run holds up the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    Runs,
    Examinations,
    Proofs,
    Calls,
}

#[derive(Debug)]
pub struct Job {
    pub id: i64,
    pub project_id: ProjectId,
    pub run_id: Option<RunId>,
    pub task: Task,
    /// How often it has been taken, this time included.
    pub attempts: i32,
}

/// What is to become of a job whose work has returned.
pub enum Next {
    /// Its work has seen to that, in the transaction that stored the result.
    Settled,
    Remove,
    /// It failed, and is due again after so many seconds.
    Retry(f64),
    /// It is waiting for something else, which is no failed attempt.
    Wait(f64),
}

impl From<Json<Task>> for Task {
    fn from(json: Json<Task>) -> Task {
        json.0
    }
}

pub async fn enqueue(db: &mut PgConnection, run: &Run, tasks: &[Task]) -> Result<()> {
    let insert = query!(
        "insert into jobs (project_id, run_id, task, turn)
        select $1, $2, task, turn + case when task ? 'measure' then $4::bigint else 0 end
        from jsonb_array_elements($3) with ordinality t (task, turn)",
        run.project_id.0,
        run.id.0,
        Json(tasks) as _,
        LATE_TURN,
    );
    insert.execute(db).await?;
    Ok(())
}

/// The job comes after those that are tried for the first time.
pub async fn enqueue_later(db: &mut PgConnection, run: &Run, task: &Task, seconds: f64) -> Result<()> {
    let insert = query!(
        "insert into jobs (project_id, run_id, task, turn, due_at) values ($1, $2, $3, $4, now() + make_interval(secs => $5))",
        run.project_id.0,
        run.id.0,
        Json(task) as _,
        LATE_TURN,
        seconds,
    );
    insert.execute(db).await?;
    Ok(())
}

/// The caller holds the project's lock, so that a lane's jobs become visible in the order of their IDs.
pub async fn enqueue_call(db: &mut PgConnection, project_id: ProjectId, lane: &str, task: &Task) -> Result<()> {
    let insert = query!(
        "insert into jobs (project_id, lane, task, turn) values ($1, $2, $3, 0)",
        project_id.0,
        lane,
        Json(task) as _
    );
    insert.execute(db).await?;
    Ok(())
}

/// Makes the job of a lane due now if it is backing off, and returns whether the lane has one that is yet to start.
pub async fn wake(db: &mut PgConnection, lane: &str) -> Result<bool> {
    let update = query!("update jobs set due_at = now() where lane = $1 and (is_backing_off or attempts = 0)", lane);
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// What a worker leaves to others.
#[derive(Default)]
pub struct Except {
    pub jobs: Vec<i64>,
    pub projects: Vec<ProjectId>,
}

pub async fn take(db: impl Db<'_>, queue: Queue, except: &Except, lease_seconds: f64) -> Result<Option<Job>> {
    macro_rules! take_first {
        ($condition:literal) => {
            query_as!(
                Job,
                "update jobs set attempts = attempts + 1, is_backing_off = false, due_at = now() + make_interval(secs => $1)
                where id = (select id from jobs j where due_at <= now() and id <> all($2) and project_id <> all($3) and "
                    + $condition
                    + r#"
                    order by turn, id limit 1 for update skip locked)
                returning id, project_id, run_id, task as "task: Json<Task>", attempts"#,
                lease_seconds,
                &except.jobs,
                &except.projects as _,
            )
            .fetch_optional(db)
            .await?
        };
    }
    Ok(match queue {
        Queue::Runs => take_first!(
            r#"lane is null and not task ?| '{examine,reexamine,prove}'
                and (task <> '"conclude"' or not exists (select from jobs other where other.run_id = j.run_id and other.id <> j.id))"#
        ),
        Queue::Examinations => take_first!("lane is null and task ?| '{examine,reexamine}'"),
        Queue::Proofs => take_first!("lane is null and task ? 'prove'"),
        Queue::Calls => take_first!("id in (select min(id) from jobs where lane is not null group by lane)"),
    })
}

pub async fn renew_lease(db: impl Db<'_>, job: &Job, seconds: f64) -> Result<()> {
    let update = query!(
        "update jobs set due_at = now() + make_interval(secs => $3) where id = $1 and attempts = $2",
        job.id,
        job.attempts,
        seconds
    );
    update.execute(db).await?;
    Ok(())
}

/// Says when to try a job again. If the same work was asked for while it ran, that job takes its place.
pub async fn back_off(db: impl Db<'_>, job: &Job, seconds: f64) -> Result<()> {
    let update = query!(
        "with replaced as (delete from jobs j where id = $1
            and exists (select from jobs later where later.lane = j.lane and later.id > j.id and later.task = j.task) returning id)
        update jobs set due_at = now() + make_interval(secs => $3), is_backing_off = true
        where id = $1 and attempts = $2 and not exists (select from replaced)",
        job.id,
        job.attempts,
        seconds
    );
    update.execute(db).await?;
    Ok(())
}

/// Hands a job back after a fault that is not its own, without counting the attempt.
pub async fn release(db: impl Db<'_>, job: &Job, delay_seconds: f64) -> Result<()> {
    let update = query!(
        "update jobs set attempts = attempts - 1, due_at = now() + make_interval(secs => $3) where id = $1 and attempts = $2",
        job.id,
        job.attempts,
        delay_seconds,
    );
    update.execute(db).await?;
    Ok(())
}

/// Removes a job in the transaction that stores its result. False if another worker has completed it.
pub async fn complete(db: impl Db<'_>, job: &Job) -> Result<bool> {
    Ok(query!("delete from jobs where id = $1", job.id).execute(db).await?.rows_affected() > 0)
}

pub struct Backlog {
    pub queue: String,
    pub jobs: i64,
    /// For how long the job that has been due longest has waited.
    pub wait_seconds: f64,
}

pub async fn backlog(db: impl Db<'_>) -> Result<Vec<Backlog>> {
    let queues = query_as!(
        Backlog,
        r#"select queue as "queue!", count(id) as "jobs!", greatest(0, extract(epoch from now() - min(due_at)
            filter (where lane is null or id in (select min(id) from jobs group by lane))))::float8 as "wait_seconds!"
        from unnest(array['runs', 'calls']) queue left join jobs on (lane is null) = (queue = 'runs') group by queue"#
    );
    Ok(queues.fetch_all(db).await?)
}
