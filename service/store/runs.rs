//! Runs.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{NewRun, Page, Run, Status, Summary};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};

macro_rules! select_runs {
    ($rest:literal) => {
        concat!(
            "select r.*, p.name as project,
                coalesce((select max(id) from decisions where project_id = r.project_id), 0) as last_decision,
                case when r.output_manifest is not null then '{}' else array(
                    select generate_series(1, r.shards) except select shard from run_parts where run_id = r.id and finished order by 1
                ) end as missing_shards
            from runs r join projects p on p.id = r.project_id ",
            $rest
        )
    };
}

#[derive(Clone, Debug, Default, serde::Deserialize, serde::Serialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub suite: Option<String>,
    /// A commit, or the start of one.
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub pull_request: Option<i64>,
    #[param(inline)]
    pub status: Option<Status>,
}

pub struct Origin {
    pub project_id: i64,
    pub on_baseline_branch: bool,
    pub uploader: String,
    pub uploader_key: String,
}

/// The new run takes its key over from any run that has it.
pub async fn create(db: &mut PgConnection, run: &NewRun, origin: &Origin) -> Result<i64> {
    let sql = "update runs set key = null where project_id = $1 and suite = coalesce($2, 'default') and key = $3";
    query(sql).bind(origin.project_id).bind(&run.suite).bind(&run.key).execute(&mut *db).await?;
    let sql = "insert into runs (project_id, suite, key, commit, branch, pull_request, on_baseline_branch, uploader, uploader_key,
            from_fork, shards, partial, ignore, stored_baseline, ancestors, more_ancestors, baseline_reason)
        values ($1, coalesce($2, 'default'), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17) returning id";
    let reason = match run.baseline {
        Some(_) => run.baseline_reason.as_deref().unwrap_or("The files that were uploaded with the outputs"),
        None => "The service's own, to be chosen when the outputs have arrived",
    };
    let query = query_scalar(sql).bind(origin.project_id).bind(&run.suite).bind(&run.key).bind(&run.commit);
    let query = query.bind(&run.branch).bind(run.pull_request.map(i64::from)).bind(origin.on_baseline_branch);
    let query = query.bind(&origin.uploader).bind(&origin.uploader_key).bind(run.from_fork);
    let query = query.bind(run.shard.map_or(1, |shard| i32::from(shard.count))).bind(run.partial).bind(&run.ignore);
    let query = query.bind(run.baseline.is_none()).bind(&run.ancestors).bind(run.more_ancestors);
    Ok(query.bind(reason).fetch_one(db).await?)
}

pub async fn by_key(db: impl Db<'_>, project_id: i64, run: &NewRun) -> Result<Option<Run>> {
    let sql = select_runs!("where r.project_id = $1 and suite = coalesce($2, 'default') and key = $3");
    Ok(query_as(sql).bind(project_id).bind(&run.suite).bind(&run.key).fetch_optional(db).await?)
}

/// What an upload said about how to compare its outputs.
#[derive(sqlx::FromRow)]
pub struct Terms {
    pub stored_baseline: bool,
    pub ancestors: Vec<String>,
    pub more_ancestors: bool,
    pub ignore: Vec<String>,
}

pub async fn terms(db: impl Db<'_>, id: i64) -> Result<Terms> {
    Ok(query_as("select * from runs where id = $1").bind(id).fetch_one(db).await?)
}

pub async fn get(db: impl Db<'_>, id: i64) -> Result<Option<Run>> {
    Ok(query_as(select_runs!("where r.id = $1")).bind(id).fetch_optional(db).await?)
}

/// For a run that is known to exist.
pub async fn reload(db: impl Db<'_>, id: i64) -> Result<Run> {
    get(db, id).await?.ok_or_else(|| crate::server::Error::not_found("run"))
}

/// Newest first.
pub async fn list(db: impl Db<'_>, project_id: i64, filter: &Filter, window: Window) -> Result<Page<Run>> {
    let sql = select_runs!(
        "where r.project_id = $1 and ($2::bigint is null or r.id < $2) and ($4::text is null or suite = $4)
            and ($5::text is null or starts_with(commit, $5)) and ($6::text is null or branch = $6)
            and ($7::bigint is null or pull_request = $7) and ($8::text is null or status = $8)
        order by r.id desc limit $3"
    );
    let query = query_as(sql).bind(project_id).bind(window.after()).bind(window.fetch_limit()).bind(&filter.suite);
    let runs = query
        .bind(&filter.commit)
        .bind(&filter.branch)
        .bind(filter.pull_request)
        .bind(filter.status)
        .fetch_all(db)
        .await?;
    Ok(window.page_by_id(runs, |run: &Run| run.id))
}

pub async fn uploader_key(db: impl Db<'_>, id: i64) -> Result<String> {
    Ok(query_scalar("select uploader_key from runs where id = $1").bind(id).fetch_one(db).await?)
}

/// Moves a run on from `uploading` if all its parts are finished, and returns whether it did.
pub async fn start_processing(db: &mut PgConnection, id: i64, engine_version: &str) -> Result<bool> {
    let sql = "update runs set status = 'processing', engine_version = $2, active_at = clock_timestamp()
        where id = $1 and status = 'uploading' and shards = (select count(*) from run_parts where run_id = $1 and finished)";
    Ok(query(sql).bind(id).bind(engine_version).execute(db).await?.rows_affected() > 0)
}

/// The two sides of a run, put together from its parts.
pub struct Comparison<'a> {
    pub baseline_manifest: &'a str,
    pub output_manifest: &'a str,
    pub baseline_reason: &'a str,
    pub baseline_run_id: Option<i64>,
    pub summary: &'a Summary,
}

pub async fn set_comparison(db: &mut PgConnection, id: i64, sides: &Comparison<'_>) -> Result<()> {
    let sql = "update runs set baseline_manifest = $2, output_manifest = $3, baseline_reason = $4, baseline_run_id = $5, summary = $6,
            ancestors = case when on_baseline_branch then ancestors else '{}' end
        where id = $1";
    let query = query(sql).bind(id).bind(sides.baseline_manifest).bind(sides.output_manifest);
    query.bind(sides.baseline_reason).bind(sides.baseline_run_id).bind(Json(sides.summary)).execute(db).await?;
    Ok(())
}

pub async fn fail(db: &mut PgConnection, id: i64, error: &str) -> Result<()> {
    query("update runs set status = 'failed', error = $2, ancestors = '{}' where id = $1")
        .bind(id)
        .bind(error)
        .execute(db)
        .await?;
    Ok(())
}

/// The runs of which nothing has arrived for this long.
pub async fn abandoned(db: impl Db<'_>, project_id: Option<i64>, seconds: f64) -> Result<Vec<Run>> {
    let sql = select_runs!(
        "where status = 'uploading' and active_at < now() - make_interval(secs => $2) and ($1::bigint is null or r.project_id = $1)"
    );
    Ok(query_as(sql).bind(project_id).bind(seconds).fetch_all(db).await?)
}

/// The project's runs whose status has changed since this was last asked, oldest first.
pub async fn take_unannounced(db: &mut PgConnection, project_id: i64) -> Result<Vec<Run>> {
    let sql = "update runs set announced = status where project_id = $1 and announced <> status returning id";
    let ids: Vec<i64> = query_scalar(sql).bind(project_id).fetch_all(&mut *db).await?;
    Ok(query_as(select_runs!("where r.id = any($1) order by r.id")).bind(ids).fetch_all(db).await?)
}

/// For a run's commit and suite: the latest run of each pull request, and of each branch without one.
pub async fn latest_of_commit(db: impl Db<'_>, run: &Run) -> Result<Vec<Run>> {
    let sql = select_runs!(
        "where r.id in (select max(id) from runs where project_id = $1 and commit = $2 and suite = $3
            group by pull_request, case when pull_request is null then branch end)"
    );
    Ok(query_as(sql).bind(run.project_id).bind(&run.commit).bind(&run.suite).fetch_all(db).await?)
}

/// For a run's pull request: the latest run of each suite.
pub async fn latest_of_pull_request(db: impl Db<'_>, run: &Run) -> Result<Vec<Run>> {
    let sql = select_runs!(
        "where r.id in (select max(id) from runs where project_id = $1 and pull_request = $2 group by suite) order by suite"
    );
    Ok(query_as(sql).bind(run.project_id).bind(run.pull_request).fetch_all(db).await?)
}

pub async fn set_findings(db: &mut PgConnection, id: i64, summary: &Summary, error: Option<&str>) -> Result<()> {
    let sql = "update runs set summary = $2, error = $3, status = 'pending' where id = $1";
    query(sql).bind(id).bind(Json(summary)).bind(error).execute(db).await?;
    Ok(())
}

/// Counts the changes in each state, and lets the status follow. One rejection rejects the run.
pub async fn recount(db: &mut PgConnection, ids: &[i64]) -> Result<()> {
    let sql = "update runs r set (pending, approved, rejected, status) = (
            select pending, approved, rejected, case
                when r.error is not null then 'failed' when rejected > 0 then 'rejected' when pending > 0 then 'pending' else 'passed' end
            from (select count(*) filter (where state = 'pending') as pending, count(*) filter (where state = 'approved') as approved,
                count(*) filter (where state = 'rejected') as rejected from changes where run_id = r.id) counts)
        where id = any($1) and status not in ('uploading', 'processing')";
    query(sql).bind(ids).execute(db).await?;
    Ok(())
}
