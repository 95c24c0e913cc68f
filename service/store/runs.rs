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
                coalesce((select max(id) from decisions where project_id = r.project_id), 0) as last_decision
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

pub struct Origin<'a> {
    pub project_id: i64,
    pub on_baseline_branch: bool,
    pub baseline_manifest: &'a str,
    pub output_manifest: &'a str,
    pub uploader: String,
    pub uploader_key: String,
}

/// Returns the new run's ID, or that of the run which already has its key.
pub async fn create(db: impl Db<'_>, run: &NewRun, origin: &Origin<'_>) -> Result<i64> {
    let sql =
        "insert into runs (project_id, suite, key, commit, branch, pull_request, on_baseline_branch, baseline_manifest,
            output_manifest, uploader, uploader_key)
        values ($1, coalesce($2, 'default'), $3, $4, $5, $6, $7, $8, $9, $10, $11)
        on conflict (project_id, suite, key) do update set key = excluded.key returning id";
    let query =
        query_scalar(sql).bind(origin.project_id).bind(&run.suite).bind(&run.key).bind(&run.commit).bind(&run.branch);
    let query =
        query.bind(run.pull_request.map(i64::from)).bind(origin.on_baseline_branch).bind(origin.baseline_manifest);
    Ok(query.bind(origin.output_manifest).bind(&origin.uploader).bind(&origin.uploader_key).fetch_one(db).await?)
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

/// Moves a run on from `uploading`. Returns false if another request already has.
pub async fn start_processing(db: &mut PgConnection, id: i64, engine_version: &str, summary: &Summary) -> Result<bool> {
    let sql = "update runs set status = 'processing', engine_version = $2, summary = $3 where id = $1 and status = 'uploading'";
    Ok(query(sql).bind(id).bind(engine_version).bind(Json(summary)).execute(db).await?.rows_affected() > 0)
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
