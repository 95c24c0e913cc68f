//! What other tools have said of files and changes.

use super::Db;
use crate::server::model::Result;
use crate::server::model::changes::Sides;
use crate::tool::evidence::Answers;
use crate::wire::{ChangeId, ContentHash, Evidence, EvidenceSummary, PatternEvidence, RunId};
use futures_util::TryStreamExt;
use spirv_review_engine::Measures;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The changes that need review and have an output.
pub async fn to_examine(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select id, path, old_path, old_hash, new_hash from changes
        where run_id = $1 and needs_review and error is null and new_hash is not null
            and (digest -> 'measures' -> 'new' -> 'instructions' <> '0' or digest -> 'measures' -> 'old' -> 'instructions' <> '0')
        order by id",
        run_id.0,
    );
    Ok(changes.fetch_all(db).await?)
}

pub async fn answers(db: impl Db<'_>, hashes: &[&ContentHash]) -> Result<HashMap<ContentHash, Answers>> {
    let hashes: Vec<&str> = hashes.iter().map(|hash| hash.as_str()).collect();
    let rows = query!(
        r#"select hash as "hash: ContentHash", answers as "answers: Json<Answers>" from tool_answers where hash = any($1)"#,
        hashes as _
    );
    Ok(rows.map(|row| (row.hash, row.answers.0)).fetch_all(db).await?.into_iter().collect())
}

pub async fn add_answers(db: impl Db<'_>, answers: &BTreeMap<ContentHash, Answers>) -> Result<()> {
    let upsert = query!(
        "insert into tool_answers select * from jsonb_each($1) order by 1
        on conflict (hash) do update set answers = tool_answers.answers || excluded.answers",
        Json(answers) as _,
    );
    upsert.execute(db).await?;
    Ok(())
}

pub async fn set(db: impl Db<'_>, found: &[(ChangeId, Evidence)]) -> Result<()> {
    let (ids, evidence): (Vec<ChangeId>, Vec<Json<&Evidence>>) =
        found.iter().map(|(id, each)| (*id, Json(each))).unzip();
    let update = query!(
        "update changes c set evidence = f.evidence from unnest($1::bigint[], $2::jsonb[]) f (id, evidence) where c.id = f.id",
        ids as _,
        evidence as _,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn sum_up(db: impl Db<'_>, run_id: RunId) -> Result<EvidenceSummary> {
    let rows = query!(
        r#"select path as "path!", evidence, source from listed_changes
        where run_id = $1 and (evidence is not null or source is not null) order by id"#,
        run_id.0
    );
    let (mut rows, mut summary) = (rows.fetch(db), EvidenceSummary::default());
    while let Some(row) = rows.try_next().await? {
        summary.add(&row.path, &row.evidence.unwrap_or_default(), row.source.is_some_and(|source| source.changed));
    }
    Ok(summary)
}

/// Stores the summary so far, and whether the run still has files to examine.
pub async fn set_summary(db: &mut PgConnection, run_id: RunId, summary: &EvidenceSummary) -> Result<()> {
    let update = query!(
        "update runs set summary = jsonb_set(summary, '{evidence}', $2),
            validating = exists (select from jobs where run_id = $1 and task ? 'examine') where id = $1",
        run_id.0,
        Json(summary) as _,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn of_pattern(db: impl Db<'_>, run_id: RunId, pattern: &str) -> Result<PatternEvidence> {
    let row = query!(
        r#"select (select measures from patterns where run_id = $1 and id = $2) as "measures: Json<Measures>",
            count(*) filter (where evidence ->> 'validation' = 'newly-invalid') as "newly_invalid!",
            count(*) filter (where evidence ->> 'optimised' = 'same') as "same_optimised!",
            count(*) filter (where source -> 'changed' = 'true') as "changed_sources!"
        from changes where run_id = $1 and id in (select change_id from edits where run_id = $1 and pattern = $2)"#,
        run_id.0,
        pattern,
    );
    let row = row.fetch_one(db).await?;
    let [newly_invalid, same_optimised, changed_sources] =
        [row.newly_invalid, row.same_optimised, row.changed_sources].map(i64::unsigned_abs);
    Ok(PatternEvidence { measures: row.measures.unwrap_or_default().0, newly_invalid, same_optimised, changed_sources })
}

pub async fn newly_invalid(db: impl Db<'_>, run_id: RunId) -> Result<HashSet<ChangeId>> {
    let changes = query_scalar!(r#"select id as "id!: ChangeId" from newly_invalid where run_id = $1"#, run_id.0);
    Ok(changes.fetch_all(db).await?.into_iter().collect())
}

/// The newly invalid files that are pending, in the run or in one of its patterns.
pub async fn pending_invalid(db: impl Db<'_>, run_id: RunId, pattern: Option<&str>) -> Result<Vec<ChangeId>> {
    let changes = query_scalar!(
        r#"select id as "id!: ChangeId" from newly_invalid c where run_id = $1 and case when $2::text is null then state = 'pending'
            else exists (select from edits where change_id = c.id and pattern = $2 and state = 'pending') end order by id"#,
        run_id.0,
        pattern,
    );
    Ok(changes.fetch_all(db).await?)
}
