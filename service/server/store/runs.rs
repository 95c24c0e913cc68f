//! Runs.

use super::Db;
use crate::server::model::branches::Placement;
use crate::server::model::names::KnownNames;
use crate::server::model::states::Tally;
use crate::server::model::{DEFAULT_SUITE, Error, Result, RunFilter, Window};
use crate::wire::{
    Checks, ContentHash, DecisionId, NewRun, Page, Pipeline, ProjectId, Run, RunId, RunSettings, State, Status, Summary,
};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};

/// A query for runs, which are `r`.
macro_rules! select_runs {
    ($rest:literal, $($parameters:tt)*) => {
        query_as!(
            Run,
            r#"select r.id, '' as "url!", r.project_id, p.name as project, r.suite, r.status, r.commit, r.branch, r.pull_request,
                r.uploader, r.engine_version, r.from_fork, r.on_baseline_branch, r.target_branch, r.release_branch,
                r.merge_queue, r.patch_set, r.partial, r.shards, r.baseline_reason,
                r.baseline_run_id, r.baseline_manifest, r.output_manifest, r.previous_run_id, r.summary, r.validating, r.checks,
                r.proving, r.pending_proved, exists (select from run_counts where run_id = r.id) as "is_counted!", r.pending, r.approved,
                r.rejected, r.held_by as "held_by: Vec<RunId>", r.error, r.created_at,
                (select successor_id from successors where run_id = r.id) as "replaced_by: RunId",
                coalesce((select max(id) from decisions where project_id = r.project_id), 0) as "last_decision!: DecisionId",
                case when r.output_manifest is not null then '{}' else array(
                    select generate_series(1, r.shards) except select shard from run_parts where run_id = r.id and finished order by 1
                ) end as "missing_shards!"
            from runs r join projects p on p.id = r.project_id "# + $rest,
            $($parameters)*
        )
    };
}

impl From<Json<Summary>> for Summary {
    fn from(json: Json<Summary>) -> Summary {
        json.0
    }
}

impl From<Json<Checks>> for Checks {
    fn from(json: Json<Checks>) -> Checks {
        json.0
    }
}

/// What the service knows of a new run besides what its upload says.
pub struct Origin {
    pub project_id: ProjectId,
    pub placement: Placement,
    pub uploader: String,
    pub uploader_key: String,
}

/// The new run takes its key over from any run that has it.
pub async fn create(db: &mut PgConnection, run: &NewRun, origin: &Origin) -> Result<RunId> {
    let suite = run.suite.as_deref().unwrap_or(DEFAULT_SUITE);
    let release_key = query!(
        "update runs set key = null where project_id = $1 and suite = $2 and key = $3",
        origin.project_id.0,
        suite,
        run.key
    );
    release_key.execute(&mut *db).await?;
    let reason = match run.baseline {
        Some(_) => run.baseline_reason.as_deref().unwrap_or("The files that were uploaded with the outputs"),
        None => "The service's own, to be chosen when the outputs have arrived",
    };
    let insert = query_scalar!(
        "insert into runs (project_id, suite, key, commit, branch, pull_request, on_baseline_branch, uploader, uploader_key,
            from_fork, shards, partial, stored_baseline, ancestors, more_ancestors, baseline_reason,
            target_branch, release_branch, merge_queue, patch_set, pipeline, checks, source_rules, baseline_commit, push)
        values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25)
        returning id",
        origin.project_id.0, suite, run.key, run.commit, run.branch, run.pull_request.map(i64::from),
        origin.placement.on_protected_branch,
        origin.uploader, origin.uploader_key, run.from_fork, run.shard.map_or(1, |shard| i32::from(shard.count)), run.partial,
        run.baseline.is_none(), &run.ancestors, run.more_ancestors, reason,
        run.target_branch, origin.placement.release_branch, run.merge_queue, run.patch_set.map(i64::from),
        run.pipeline.as_ref().map(Json) as _, Json(run.checks.clone().unwrap_or_default()) as _,
        run.sources.as_ref().map_or(&[][..], |sources| &sources.rules),
        run.baseline_commit, Json(run.push.clone().unwrap_or_default()) as _,
    );
    Ok(insert.fetch_one(db).await?)
}

pub async fn by_key(db: impl Db<'_>, project_id: ProjectId, run: &NewRun) -> Result<Option<Run>> {
    let suite = run.suite.as_deref().unwrap_or(DEFAULT_SUITE);
    Ok(select_runs!("where r.project_id = $1 and suite = $2 and key = $3", project_id.0, suite, run.key)
        .fetch_optional(db)
        .await?)
}

/// What an upload said about how to compare its outputs.
pub struct Terms {
    pub stored_baseline: bool,
    pub ancestors: Vec<String>,
    pub more_ancestors: bool,
    pub source_rules: Vec<String>,
}

pub async fn terms(db: impl Db<'_>, id: RunId) -> Result<Terms> {
    Ok(query_as!(
        Terms,
        "select stored_baseline, ancestors, more_ancestors, source_rules from runs where id = $1",
        id.0
    )
    .fetch_one(db)
    .await?)
}

pub async fn get(db: impl Db<'_>, id: RunId) -> Result<Option<Run>> {
    Ok(select_runs!("where r.id = $1", id.0).fetch_optional(db).await?)
}

/// For a run that is known to exist.
pub async fn reload(db: impl Db<'_>, id: RunId) -> Result<Run> {
    get(db, id).await?.ok_or_else(|| Error::not_found("run"))
}

/// Newest first.
pub async fn list(db: impl Db<'_>, project_id: ProjectId, filter: &RunFilter, window: Window) -> Result<Page<Run>> {
    let runs = select_runs!(
        "where r.project_id = $1 and ($2::bigint is null or r.id < $2) and ($4::text is null or suite = $4)
            and ($5::text is null or starts_with(commit, $5)) and ($6::text is null or branch = $6)
            and ($7::bigint is null or pull_request = $7) and ($8::text is null or status = $8)
            and (not $9 or (select successor_id from successors where run_id = r.id) is null)
        order by r.id desc limit $3",
        project_id.0,
        window.after(),
        window.fetch_limit(),
        filter.suite,
        filter.commit,
        filter.branch,
        filter.pull_request,
        filter.status as _,
        filter.current == Some(true)
    );
    Ok(window.page_by_id(runs.fetch_all(db).await?, |run| run.id.0))
}

/// The runs of the reader's projects that wait for a review, newest first. A push to a pull request's branch may make a second
/// run without its number, which is left out, as are those that the reader may not approve.
pub async fn waiting(
    db: impl Db<'_>,
    reader: &super::inbox::Reader<'_>,
    are_dismissed: bool,
    window: Window,
) -> Result<Page<Run>> {
    let runs = select_runs!(
        "where r.project_id = any($1) and (r.status = 'pending' or r.status = 'rejected' and r.pending > 0)
            and (p.allow_self_approval or r.uploader_key <> $2) and r.id < $4
            and not exists (select from pull_request_checks where run_id = r.id and is_over)
            and exists (select from dismissals where (user_id, run_id) = ($5, r.id)) = $6
            and (select successor_id from successors where run_id = r.id) is null
            and (r.pull_request is not null or r.on_baseline_branch or not exists (select from runs twin
                where twin.project_id = r.project_id and twin.commit = r.commit and twin.suite = r.suite and twin.pull_request is not null))
        order by r.id desc limit $3",
        reader.projects as _,
        reader.key,
        window.fetch_limit(),
        window.after().unwrap_or(i64::MAX),
        reader.id.0,
        are_dismissed
    );
    Ok(window.page_by_id(runs.fetch_all(db).await?, |run| run.id.0))
}

/// The suites and the branches of a project's recent runs.
pub async fn known_names(db: impl Db<'_>, project_id: ProjectId) -> Result<KnownNames> {
    let names = query_as!(
        KnownNames,
        r#"select coalesce(array_agg(distinct suite), '{}') as "suites!",
            coalesce(array_agg(distinct branch) filter (where branch is not null), '{}') as "branches!"
        from (select suite, branch from runs where project_id = $1 order by id desc limit 300) recent"#,
        project_id.0,
    );
    Ok(names.fetch_one(db).await?)
}

pub async fn uploader_key(db: impl Db<'_>, id: RunId) -> Result<String> {
    Ok(query_scalar!("select uploader_key from runs where id = $1", id.0).fetch_one(db).await?)
}

/// Moves a run on from `uploading` if all its parts are finished, and returns whether it did.
pub async fn start_processing(db: &mut PgConnection, id: RunId, engine_version: &str) -> Result<bool> {
    let update = query!(
        "update runs set status = 'processing', engine_version = $2, active_at = clock_timestamp()
        where id = $1 and status = 'uploading' and shards = (select count(*) from run_parts where run_id = $1 and finished)",
        id.0, engine_version,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

/// The two sides of a run, put together from its parts.
pub struct Comparison<'a> {
    pub baseline_manifest: &'a ContentHash,
    pub output_manifest: &'a ContentHash,
    pub baseline_reason: &'a str,
    pub baseline_run_id: Option<RunId>,
    pub summary: &'a Summary,
    /// The settings that the run looks at less than, if it does.
    pub stricter_settings: Option<&'a [RunSettings]>,
    pub loosened_in: Option<RunId>,
}

pub async fn set_comparison(db: &mut PgConnection, id: RunId, sides: &Comparison<'_>) -> Result<()> {
    let update = query!(
        "update runs set baseline_manifest = $2, output_manifest = $3, baseline_reason = $4, baseline_run_id = $5, summary = $6,
            stricter_settings = $7, loosened_in = $8, ancestors = '{}'
        where id = $1",
        id.0, sides.baseline_manifest.as_str(), sides.output_manifest.as_str(), sides.baseline_reason, sides.baseline_run_id as _,
        Json(sides.summary) as _, sides.stricter_settings.map(Json) as _, sides.loosened_in as _,
    );
    update.execute(db).await?;
    Ok(())
}

/// A loosening of the settings that a run rests on.
pub struct Loosening {
    pub run: RunId,
    pub is_approved: bool,
    pub stricter_settings: Vec<RunSettings>,
}

pub async fn loosening(db: impl Db<'_>, id: RunId) -> Result<Option<Loosening>> {
    let row = query!(
        r#"select l.id, l.stricter_settings as "stricter_settings!",
            exists (select from changes where run_id = l.id and kind = 'settings' and state = 'approved') as "is_approved!"
        from runs r join runs l on l.id = r.loosened_in where r.id = $1"#,
        id.0,
    );
    let row = row.map(|row| Loosening {
        run: row.id,
        is_approved: row.is_approved,
        stricter_settings: row.stricter_settings.0,
    });
    Ok(row.fetch_optional(db).await?)
}

/// The last other run of the same commit or patch set, in the same pull request or branch, that has its changes or is
/// about to. One that is still processing counts if it began to first, so no two can wait for each other.
pub async fn earlier_of_commit(db: impl Db<'_>, id: RunId) -> Result<Option<Run>> {
    let run = select_runs!(
        "where r.id = (select max(other.id) from runs own join runs other using (project_id, suite, merge_queue)
            where own.id = $1 and other.id <> own.id and other.line is not distinct from own.line
                and (other.commit = own.commit or (other.pull_request, other.patch_set) = (own.pull_request, own.patch_set))
                and case other.status when 'processing' then other.active_at < own.active_at else other.output_manifest is not null end)",
        id.0
    );
    Ok(run.fetch_optional(db).await?)
}

pub async fn fail(db: &mut PgConnection, id: RunId, error: &str) -> Result<()> {
    query!("update runs set status = 'failed', error = $2, ancestors = '{}' where id = $1", id.0, error)
        .execute(db)
        .await?;
    Ok(())
}

/// The runs of which nothing has arrived for this long.
pub async fn abandoned(db: impl Db<'_>, project_id: Option<ProjectId>, seconds: f64) -> Result<Vec<Run>> {
    let runs = select_runs!(
        "where status = 'uploading' and active_at < now() - make_interval(secs => $2) and ($1::bigint is null or r.project_id = $1)",
        project_id as _,
        seconds
    );
    Ok(runs.fetch_all(db).await?)
}

/// The project's runs whose status has changed since this was last asked, oldest first.
pub async fn take_unannounced(db: &mut PgConnection, project_id: ProjectId) -> Result<Vec<Run>> {
    // The condition is spelled as in the index `runs_unannounced`.
    let announce = query_scalar!(
        "update runs set announced = status where project_id = $1 and (announced <> status)::integer = 1 returning id",
        project_id.0
    );
    let ids = announce.fetch_all(&mut *db).await?;
    Ok(select_runs!("where r.id = any($1) order by r.id", ids as _).fetch_all(db).await?)
}

pub async fn pipeline(db: impl Db<'_>, id: RunId) -> Result<Option<Pipeline>> {
    let pipeline = query_scalar!("select pipeline from runs where id = $1", id.0).fetch_one(db).await?;
    Ok(pipeline.map(|json| json.0))
}

/// The runs that share a status with this one, by their patch set, or else by their commit and pipeline: the latest of
/// each pull request, and of each branch without one.
pub async fn sharing_status(db: impl Db<'_>, run: &Run) -> Result<Vec<Run>> {
    let runs = select_runs!(
        "where r.id in (select max(other.id) from runs own join runs other using (project_id, suite)
            where own.id = $1 and ((other.pull_request, other.patch_set) = (own.pull_request, own.patch_set)
                or own.patch_set is null and other.commit = own.commit and other.pipeline is not distinct from own.pipeline)
            group by other.pull_request, case when other.pull_request is null then other.branch end)",
        run.id.0
    );
    Ok(runs.fetch_all(db).await?)
}

/// For a run's pull request: the latest run of each suite. One in a merge queue counts only if it holds things up.
pub async fn latest_of_pull_request(db: impl Db<'_>, run: &Run) -> Result<Vec<Run>> {
    let runs = select_runs!(
        "where r.id in (
            select distinct on (suite) id from runs own where project_id = $1 and pull_request = $2
                and (not merge_queue or status in ('pending', 'rejected', 'failed'))
                and (select successor_id from successors where run_id = own.id) is null order by suite, id desc)
        order by suite",
        run.project_id.0,
        run.pull_request
    );
    Ok(runs.fetch_all(db).await?)
}

/// Ends a run's processing. Its status is pending until it is counted.
pub async fn set_findings(db: &mut PgConnection, id: RunId, summary: &Summary, error: Option<&str>) -> Result<()> {
    let update = query!(
        "update runs set summary = $2, error = $3, status = 'pending' where id = $1",
        id.0,
        Json(summary) as _,
        error
    );
    update.execute(db).await?;
    Ok(())
}

/// What the status of a processed run follows from.
pub struct Count {
    pub id: RunId,
    pub tally: Tally,
    pub held_by: Vec<i64>,
    pub has_error: bool,
    pub is_counted: bool,
}

/// Leaves out the runs that are not processed.
pub async fn counts(db: &mut PgConnection, ids: &[RunId]) -> Result<Vec<Count>> {
    let rows = query!(
        r#"select r.id, r.error is not null as "has_error!", r.validating or r.proving > 0 and exists (
                select from changes c join coverage v on v.change_id = c.id join decision_items i on i.id = v.item_id
                where c.run_id = r.id and i.except_differing) as "awaits_evidence!",
            exists (select from run_counts where run_id = r.id) as "is_counted!", own.*, inherited.* from runs r, lateral (
            select count(*) filter (where state = 'pending') as "pending!", count(*) filter (where state = 'approved') as "approved!",
                count(*) filter (where state = 'rejected') as "rejected!" from changes where run_id = r.id) own, lateral (
            select coalesce(array_agg(distinct c.run_id), '{}') as "held_by!", bool_or(c.state = 'rejected') as is_inherited_rejected
            from inherited_changes i join changes c on c.id = i.change_id
            where i.run_id = r.id and c.state in ('pending', 'rejected')) inherited
        where r.id = any($1) and status not in ('uploading', 'processing')"#,
        ids as _,
    );
    let rows = rows.map(|row| {
        let inherited =
            row.is_inherited_rejected.map(|is_rejected| if is_rejected { State::Rejected } else { State::Pending });
        let (pending, approved, rejected, awaits_evidence) =
            (row.pending, row.approved, row.rejected, row.awaits_evidence);
        let tally = Tally { pending, approved, rejected, awaits_evidence, inherited };
        Count { id: row.id, tally, held_by: row.held_by, has_error: row.has_error, is_counted: row.is_counted }
    });
    Ok(rows.fetch_all(db).await?)
}

pub async fn set_status(db: &mut PgConnection, count: &Count, status: Status) -> Result<()> {
    let update = query!(
        "update runs set pending = $2, approved = $3, rejected = $4, status = $5, held_by = $6 where id = $1",
        count.id.0,
        count.tally.pending,
        count.tally.approved,
        count.tally.rejected,
        status as _,
        &count.held_by,
    );
    update.execute(db).await?;
    Ok(())
}
