//! What other tools have said of files and changes.

use super::Db;
use crate::common::evidence::Answers;
use crate::server::model::Result;
use crate::server::model::selection::Suspicion;
use crate::wire::{ChangeId, ContentHash, Evidence, EvidenceSummary, RunId, Verdict};
use futures_util::TryStreamExt;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};
use std::collections::{BTreeMap, HashMap};

/// The changes that have an output, and a module on either side.
pub async fn examinable(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Examinable>> {
    let changes = query_as!(
        Examinable,
        "select id, path, needs_review from changes where run_id = $1 and error is null and new_hash is not null
            and (digest -> 'measures' -> 'new' -> 'instructions' <> '0' or digest -> 'measures' -> 'old' -> 'instructions' <> '0')
        order by id",
        run_id.0,
    );
    Ok(changes.fetch_all(db).await?)
}

pub struct Examinable {
    pub id: ChangeId,
    pub path: String,
    pub needs_review: bool,
}

pub async fn begin_validating(db: impl Db<'_>, run_id: RunId, ids: &[ChangeId]) -> Result<()> {
    let update = query!(
        "with begun as (update runs set validating = true where id = $1) update changes set awaits_validation = true where id = any($2)",
        run_id.0,
        ids as _,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn awaiting(db: impl Db<'_>, run_id: RunId) -> Result<Vec<ChangeId>> {
    let changes = query_scalar!("select id from changes where run_id = $1 and awaits_validation order by id", run_id.0);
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

/// Stores evidence, by which a change needs review whatever its verdict if it is suspect. `question` names the validator
/// and its flags. Returns the changes that are or were suspect.
pub async fn set(
    db: impl Db<'_>,
    found: &[(ChangeId, Evidence)],
    to_review: &[Verdict],
    question: Option<&str>,
) -> Result<Vec<ChangeId>> {
    let (ids, evidence): (Vec<ChangeId>, Vec<Json<&Evidence>>) =
        found.iter().map(|(id, each)| (*id, Json(each))).unzip();
    let are_suspect = Vec::from_iter(found.iter().map(|(_, each)| each.is_suspect()));
    let to_review = Vec::from_iter(to_review.iter().map(Verdict::to_string));
    let update = query_scalar!(
        r#"with found as (
            select f.*, exists (select from suspect_changes s where s.id = f.id) as was_suspect
            from unnest($1::bigint[], $2::jsonb[], $3::boolean[]) f (id, evidence, is_suspect)),
        stored as (
            update changes c set awaits_validation = false, evidence = case when c.evidence ? 'behaviour'
                then f.evidence || jsonb_build_object('behaviour', c.evidence -> 'behaviour') else f.evidence end, needs_review = case
                when f.is_suspect then true when f.was_suspect then c.old_path is not null or c.verdict = any($4) else c.needs_review end
            from found f where c.id = f.id returning f.*, c.diff_id, c.verdict),
        remembered as (
            insert into validated_renumberings select diff_id, $5, evidence - 'optimised' from stored
            where verdict = 'equivalent' and not is_suspect and $5::text is not null order by diff_id on conflict do nothing)
        select id as "id!: ChangeId" from stored where is_suspect or was_suspect"#,
        ids as _,
        evidence as _,
        &are_suspect,
        &to_review,
        question,
    );
    Ok(update.fetch_all(db).await?)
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
            validating = exists (select from changes where run_id = $1 and awaits_validation) where id = $1",
        run_id.0,
        Json(summary) as _,
    );
    update.execute(db).await?;
    Ok(())
}

pub async fn suspects(db: impl Db<'_>, run_id: RunId) -> Result<HashMap<ChangeId, Suspicion>> {
    let rows = query!(
        r#"select id as "id!: ChangeId", validator_failed as "validator_failed!" from suspect_changes where run_id = $1"#,
        run_id.0
    );
    let rows = rows
        .map(|row| (row.id, if row.validator_failed { Suspicion::ValidatorFailed } else { Suspicion::NewlyInvalid }));
    Ok(rows.fetch_all(db).await?.into_iter().collect())
}
