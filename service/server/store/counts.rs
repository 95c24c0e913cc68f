//! The counts that are kept for a run's pages.

use super::Db;
use crate::server::model::Result;
use crate::server::model::counts::{Group, RunCounts};
use crate::wire::{ChangeId, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_scalar};

pub async fn of_run(db: impl Db<'_>, run_id: RunId) -> Result<Option<RunCounts>> {
    let counts =
        query_scalar!(r#"select counts as "counts: Json<RunCounts>" from run_counts where run_id = $1"#, run_id.0);
    Ok(counts.fetch_optional(db).await?.map(|counts| counts.0))
}

pub async fn listed_ids(db: impl Db<'_>, run_id: RunId) -> Result<Vec<ChangeId>> {
    Ok(query_scalar!(r#"select id as "id!" from listed_changes where run_id = $1 order by 1"#, run_id.0)
        .fetch_all(db)
        .await?)
}

/// Writes only the groups whose counts have changed.
pub async fn save(db: &mut PgConnection, run_id: RunId, counts: &RunCounts, groups: &[Group<'_>]) -> Result<()> {
    let upsert = query!(
        "with of_run as (insert into run_counts values ($1, $2) on conflict (run_id) do update set counts = $2),
        noted as (update runs set pending_proved = $4 where id = $1 and pending_proved <> $4)
        insert into edit_groups select $1, g.* from json_to_recordset($3::text::json)
            g (level text, id text, family text, pattern text, files bigint, edits bigint, counts jsonb, examples bigint[])
        where not exists (select from edit_groups kept where kept.run_id = $1 and kept.level = g.level and kept.id = g.id
            and kept.counts = g.counts and kept.examples = g.examples offset 0)
        on conflict (run_id, level, id) do update set counts = excluded.counts, examples = excluded.examples",
        run_id.0,
        Json(counts) as _,
        serde_json::to_string(groups)?,
        counts.pending_proved,
    );
    upsert.execute(db).await?;
    Ok(())
}
