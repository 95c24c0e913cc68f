//! The parts in which a run arrives: one for each shard.

use super::Db;
use crate::server::model::Result;
use crate::server::model::uploads::Part;
use crate::wire::RunId;
use sqlx::types::Json;
use sqlx::{PgConnection, query};

pub async fn of_run(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Part>> {
    let parts = query!("select * from run_parts where run_id = $1 order by shard", run_id.0).map(|row| Part {
        shard: row.shard,
        baseline_manifest: row.baseline_manifest,
        output_manifest: row.output_manifest,
        baseline_sources: row.baseline_sources,
        output_sources: row.output_sources,
        committed_manifest: row.committed_manifest,
        settings: row.settings.0,
        baseline_settings: row.baseline_settings.map(|json| json.0),
    });
    Ok(parts.fetch_all(db).await?)
}

/// Replaces any earlier try of the same shard.
pub async fn put(db: &mut PgConnection, run_id: RunId, part: &Part) -> Result<()> {
    let upsert = query!(
        "with touched as (update runs set active_at = now() where id = $1)
        insert into run_parts values ($1, $2, $3, $4, false, $5, $6, $7, $8, $9)
        on conflict (run_id, shard) do update set baseline_manifest = $3, output_manifest = $4, finished = false,
            output_sources = $5, baseline_sources = $6, committed_manifest = $7, settings = $8, baseline_settings = $9",
        run_id.0,
        part.shard,
        part.baseline_manifest as _,
        part.output_manifest.as_str(),
        part.output_sources as _,
        part.baseline_sources as _,
        part.committed_manifest as _,
        Json(&part.settings) as _,
        part.baseline_settings.as_ref().map(Json) as _,
    );
    upsert.execute(db).await?;
    Ok(())
}

pub async fn copy(db: &mut PgConnection, from: RunId, to: RunId) -> Result<()> {
    let insert = query!(
        "insert into run_parts select $2, shard, baseline_manifest, output_manifest, finished, output_sources, baseline_sources,
            committed_manifest, settings, baseline_settings
        from run_parts where run_id = $1",
        from.0,
        to.0,
    );
    insert.execute(db).await?;
    Ok(())
}

/// Does nothing if another try has replaced the part meanwhile.
pub async fn finish(db: &mut PgConnection, run_id: RunId, part: &Part) -> Result<()> {
    let update = query!(
        "with touched as (update runs set active_at = now() where id = $1 and status = 'uploading')
        update run_parts set finished = true
        where run_id = $1 and shard = $2 and baseline_manifest is not distinct from $3 and output_manifest = $4
            and committed_manifest is not distinct from $5",
        run_id.0,
        part.shard,
        part.baseline_manifest as _,
        part.output_manifest.as_str(),
        part.committed_manifest as _,
    );
    update.execute(db).await?;
    Ok(())
}
