//! The sizes of files, and of a suite along its baseline branch.

use super::Db;
use crate::server::model::Result;
use crate::wire::{ContentHash, ProjectId, RunId};
use spirv_review_engine::Measure;
use sqlx::query;
use sqlx::types::Json;
use std::collections::{BTreeMap, HashMap};

pub async fn known(db: impl Db<'_>, hashes: &[&ContentHash]) -> Result<HashMap<ContentHash, Measure>> {
    let hashes: Vec<&str> = hashes.iter().map(|hash| hash.as_str()).collect();
    let rows = query!(
        r#"select hash as "hash: ContentHash", measure as "measure: Json<Measure>" from measures where hash = any($1)"#,
        hashes as _
    );
    Ok(rows.map(|row| (row.hash, row.measure.0)).fetch_all(db).await?.into_iter().collect())
}

pub async fn add(db: impl Db<'_>, measures: &BTreeMap<ContentHash, Measure>) -> Result<()> {
    let insert = query!(
        "insert into measures select * from jsonb_each($1) order by 1 on conflict do nothing",
        Json(measures) as _
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn set_of_suite(db: impl Db<'_>, run_id: RunId, measure: &Measure) -> Result<()> {
    query!("update runs set suite_measure = $2 where id = $1", run_id.0, Json(measure) as _).execute(db).await?;
    Ok(())
}

/// A suite's size at one run on its baseline branch.
pub struct Point {
    pub run: RunId,
    pub commit: Option<String>,
    pub created_at: chrono::DateTime<chrono::Utc>,
    pub measure: Measure,
}

/// Those of the newest commits.
pub async fn of_suite(db: impl Db<'_>, project_id: ProjectId, suite: &str, limit: i64) -> Result<Vec<Point>> {
    let rows = query!(
        r#"select id, commit, created_at, suite_measure as "measure!: Json<Measure>" from runs
        where project_id = $1 and suite = $2 and release_branch is null and suite_measure is not null and not is_discarded
        order by place desc, id desc limit $3"#,
        project_id.0,
        suite,
        limit,
    );
    let point =
        rows.map(|row| Point { run: row.id, commit: row.commit, created_at: row.created_at, measure: row.measure.0 });
    Ok(point.fetch_all(db).await?)
}
