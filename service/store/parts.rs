//! The parts in which a run arrives: one for each shard.

use super::Db;
use crate::server::Result;
use sqlx::{PgConnection, query, query_as};

#[derive(Clone, PartialEq, sqlx::FromRow)]
pub struct Part {
    pub shard: i32,
    pub baseline_manifest: Option<String>,
    pub output_manifest: String,
}

pub async fn of_run(db: impl Db<'_>, run_id: i64) -> Result<Vec<Part>> {
    Ok(query_as("select * from run_parts where run_id = $1 order by shard").bind(run_id).fetch_all(db).await?)
}

/// Replaces any earlier try of the same shard.
pub async fn put(db: &mut PgConnection, run_id: i64, part: &Part) -> Result<()> {
    let sql = "with touched as (update runs set active_at = now() where id = $1)
        insert into run_parts values ($1, $2, $3, $4)
        on conflict (run_id, shard) do update set baseline_manifest = $3, output_manifest = $4, finished = false";
    query(sql)
        .bind(run_id)
        .bind(part.shard)
        .bind(&part.baseline_manifest)
        .bind(&part.output_manifest)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn copy(db: &mut PgConnection, from_run: i64, to_run: i64) -> Result<()> {
    let sql = "insert into run_parts select $2, shard, baseline_manifest, output_manifest, finished from run_parts where run_id = $1";
    query(sql).bind(from_run).bind(to_run).execute(db).await?;
    Ok(())
}

/// Does nothing if another try has replaced the part meanwhile.
pub async fn finish(db: &mut PgConnection, run_id: i64, part: &Part) -> Result<()> {
    let sql = "with touched as (update runs set active_at = now() where id = $1 and status = 'uploading')
        update run_parts set finished = true
        where (run_id, shard, baseline_manifest, output_manifest) is not distinct from ($1, $2, $3, $4) and run_id = $1";
    query(sql)
        .bind(run_id)
        .bind(part.shard)
        .bind(&part.baseline_manifest)
        .bind(&part.output_manifest)
        .execute(db)
        .await?;
    Ok(())
}
