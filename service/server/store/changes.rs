//! The files of a run that differ.

use super::Db;
use crate::common::report::evidence::Growths;
use crate::server::model::changes::{Folder, InterfaceChange, Neighbours, Sides};
use crate::server::model::{ChangeFilter, Error, Result, Sort, Window};
use crate::wire::{
    Change, ChangeId, ChangeKind, ContentHash, Evidence, Findings, Meaning, Page, RunId, Source, Summary, Validation,
    Verdict,
};
use futures_util::TryStreamExt;
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};
use std::collections::BTreeMap;

/// A query for the changes that a filter accepts, which are `c`. `$before` and `$after` stand around its condition, and
/// the query's own parameters start at `$15`.
macro_rules! filtered {
    ($row:path, $before:literal, $after:literal, $run_id:expr, $filter:expr, $($more:tt)*) => {
        query_as!(
            $row,
            $before + " c.run_id = $1 and ($2::text is null or strpos(lower(c.path), lower($2)) > 0)
                and ($3::text is null or starts_with(c.path, $3 || '/')) and ($4::text is null or c.verdict = $4)
                and ($5::text is null or c.state = $5) and ($6::text is null or c.digest -> 'opcodes' ?| array[$6, 'Op' || $6])
                and ($7::text is null or c.id in (select change_id from edits where run_id = $1 and pattern = $7))
                and (not $8 or c.new_since_review) and (not $9 or c.digest -> 'interface' <> '[]')
                and ($10::text is null or coalesce(c.evidence ->> 'validation', 'not-validated') = $10)
                and ($11::text is null or coalesce(c.evidence ->> 'optimised', 'not-optimised') = $11)
                and ($12::boolean is null or coalesce(c.source -> 'changed' = 'true', false) = $12)
                and ($13::text is null or c.evidence -> 'behaviour' ->> 'result' = $13)
                and ($14::text is null or c.id in (select change_id from edits where run_id = $1
                    and pattern in (select id from edit_groups where (run_id, level, family) = ($1, 'pattern', $14)))) " + $after,
            $run_id.0, $filter.path, $filter.folder, $filter.verdict as _, $filter.state as _, $filter.opcode, $filter.pattern,
            $filter.new == Some(true), $filter.interface == Some(true), $filter.validation as _, $filter.optimised as _,
            $filter.source_changed, $filter.behaviour as _, $filter.family, $($more)*
        )
    };
}

/// What lets a change go into `renumberings`: an equivalent diff of this engine, to which this validator had no objection.
pub struct Excuse {
    pub engine_version: String,
    pub question: Option<String>,
}

/// Inserts changes so that their IDs are in the order of their paths. Those that have the `excuse` go into
/// `renumberings`. Returns the ID of each other one, with the size of both its files.
pub async fn create(
    db: &mut PgConnection,
    run_id: RunId,
    changes: &[Sides<ChangeKind>],
    sources: &BTreeMap<&str, Source>,
    excuse: Option<&Excuse>,
) -> Result<Vec<(ChangeId, i64)>> {
    let (paths, old_paths): (Vec<&str>, Vec<Option<&str>>) =
        changes.iter().map(|each| (each.path.as_str(), each.old_path.as_deref())).unzip();
    let (old_hashes, new_hashes): (Vec<Option<ContentHash>>, Vec<Option<ContentHash>>) =
        changes.iter().map(|each| (each.old_hash.clone(), each.new_hash.clone())).unzip();
    let sources = Vec::from_iter(paths.iter().map(|path| sources.get(path).map(Json)));
    let kinds = Vec::from_iter(changes.iter().map(|each| each.id.to_string()));
    let insert = query!(
        r#"with files as (
            select nextval(pg_get_serial_sequence('changes', 'id')) as id, f.*, known.id as excusing_diff, known.evidence
            from (select * from unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::jsonb[], $9::text[])
                as given (path, old_path, old_hash, new_hash, source, kind) order by path collate "C") f
            left join lateral (
                select d.id, v.evidence from diffs d left join validated_renumberings v on (v.diff_id, v.question) = (d.id, $8)
                where coalesce(new_hash, '') = f.new_hash and coalesce(old_hash, '') = f.old_hash
                    and engine_version = $7 and f.old_path is null and f.kind = 'output' and digest ->> 'verdict' = 'equivalent'
                    and ($8::text is null or v.evidence is not null or digest #> '{findings,measures,new,instructions}' = '0')
                limit 1) known on true),
        packed as (
            insert into renumberings (run_id, ids, paths, diff_ids, sources, evidence)
            select $1, array_agg(id), array_agg(path), array_agg(excusing_diff), array_agg(source), array_agg(evidence)
            from files where excusing_diff is not null having count(*) > 0)
        insert into changes (id, run_id, path, old_path, old_hash, new_hash, source, kind) overriding system value
        select id, $1, path, old_path, old_hash, new_hash, source, kind from files where excusing_diff is null
        returning id, coalesce((select size from contents where hash = old_hash), 0)
            + coalesce((select size from contents where hash = new_hash), 0) as "bytes!""#,
        run_id.0,
        paths as _,
        old_paths as _,
        old_hashes as _,
        new_hashes as _,
        sources as _,
        excuse.map(|excuse| excuse.engine_version.as_str()),
        excuse.and_then(|excuse| excuse.question.as_deref()),
        &kinds,
    );
    Ok(insert.map(|row| (row.id, row.bytes)).fetch_all(db).await?)
}

/// Gives the files at these paths rows of their own, if they are in `renumberings`.
pub async fn unpack(db: &mut PgConnection, run_id: RunId, paths: &[String]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let insert = query!(
        "with added as (
            insert into changes (id, run_id, path, old_hash, new_hash, diff_id, verdict, digest, needs_review, state, source, evidence)
            overriding system value
            select id, run_id, path, old_hash, new_hash, diff_id, verdict, digest, needs_review, state, source, evidence
            from listed_changes where run_id = $1 and path = any($2) and state = 'no-review'
            on conflict do nothing returning id)
        update renumberings set unpacked = unpacked || array(select id from added) where run_id = $1 and exists (select from added)",
        run_id.0,
        paths,
    );
    insert.execute(db).await?;
    Ok(())
}

/// Those of the changes that no stored diff fits.
pub async fn without_diff(db: impl Db<'_>, ids: &[ChangeId], engine_version: &str) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select c.id, c.path, c.old_path, c.old_hash, c.new_hash from changes c left join lateral (
            select id from diffs where coalesce(new_hash, '') = coalesce(c.new_hash, '')
                and coalesce(old_hash, '') = coalesce(c.old_hash, '') and engine_version = $2 limit 1) d on true
        where c.id = any($1) and d.id is null",
        ids as _,
        engine_version,
    );
    Ok(changes.fetch_all(db).await?)
}

/// Gives changes their stored diffs, with the verdicts and edits from those.
pub async fn adopt_diffs(
    db: &mut PgConnection,
    ids: &[ChangeId],
    engine_version: &str,
    to_review: &[Verdict],
) -> Result<()> {
    let to_review: Vec<String> = to_review.iter().map(Verdict::to_string).collect();
    let adopt = query!(
        "with found as (
            select c.id, c.run_id, d.id as diff_id, d.digest, c.old_path is not null or c.kind = 'settings'
                or d.digest ->> 'verdict' = any($3) as needs_review
            from changes c, lateral (
                select id, digest from diffs where coalesce(new_hash, '') = coalesce(c.new_hash, '')
                    and coalesce(old_hash, '') = coalesce(c.old_hash, '') and engine_version = $2 limit 1) d
            where c.id = any($1) and c.diff_id is null),
        filled as (
            update changes c set diff_id = f.diff_id, verdict = f.digest ->> 'verdict', digest = f.digest -> 'findings',
                meaning = f.digest ->> 'meaning', evidence = f.digest -> 'marked', needs_review = f.needs_review,
                state = case when f.needs_review then 'pending' else 'no-review' end
            from found f where c.id = f.id and c.id = any($1))
        insert into edits (change_id, run_id, pattern, variant, count, title, detail, state)
        select f.id, f.run_id, e.*, case when f.needs_review then 'pending' else 'no-review' end
        from found f, jsonb_to_recordset(f.digest -> 'edits') as e (pattern text, variant text, count bigint, title text, detail text)
        on conflict do nothing",
        ids as _, engine_version, &to_review,
    );
    adopt.execute(db).await?;
    Ok(())
}

/// Gives each renamed file an edit for its rename, so that no approval of its other edits covers that unseen.
pub async fn add_rename_edits(db: &mut PgConnection, run_id: RunId) -> Result<()> {
    let insert = query!(
        "insert into edits (change_id, run_id, pattern, variant, count, title, detail)
        select id, run_id, 'renamed-file', left(encode(sha256(convert_to(detail, 'UTF8')), 'hex'), 12), 1, 'Rename the file', detail
        from (select id, run_id, case when substring(path from '[^/]*$') = substring(old_path from '[^/]*$')
                then regexp_replace(old_path, '[^/]*$', '*') || ' → ' || regexp_replace(path, '[^/]*$', '*')
                else old_path || ' → ' || path end as detail
            from changes where run_id = $1 and old_path is not null) renames",
        run_id.0,
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn fail(db: impl Db<'_>, id: ChangeId, error: &str) -> Result<()> {
    query!("update changes set error = $2 where id = $1 and diff_id is null", id.0, error).execute(db).await?;
    Ok(())
}

/// Changes that need review but have no meaning yet, as equivalent ones have not.
pub async fn without_meaning(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select id, path, old_path, old_hash, new_hash from changes
        where run_id = $1 and needs_review and meaning is null and error is null",
        run_id.0,
    );
    Ok(changes.fetch_all(db).await?)
}

pub async fn meaning(db: impl Db<'_>, id: ChangeId) -> Result<Option<Meaning>> {
    Ok(query_scalar!("select meaning from changes where id = $1", id.0).fetch_optional(db).await?.flatten())
}

pub async fn set_meanings(db: impl Db<'_>, meanings: Vec<(ChangeId, Meaning)>) -> Result<()> {
    let (ids, meanings): (Vec<ChangeId>, Vec<Meaning>) = meanings.into_iter().unzip();
    let update = query!(
        "update changes c set meaning = m.meaning from unnest($1::bigint[], $2::text[]) m (id, meaning) where c.id = m.id",
        ids as _,
        meanings as _,
    );
    update.execute(db).await?;
    Ok(())
}

/// Adds each change's findings to a summary, and returns the paths of those that have failed.
pub async fn sum_up(db: impl Db<'_>, run_id: RunId, summary: &mut Summary) -> Result<Vec<String>> {
    let mut growths = Growths::default();
    let mut rows = query!(
        r#"select path as "path!", verdict, digest from listed_changes where run_id = $1 order by id"#,
        run_id.0
    )
    .fetch(db);
    let mut failed = Vec::new();
    while let Some(row) = rows.try_next().await? {
        match row.verdict.zip(row.digest) {
            Some((verdict, findings)) => {
                summary.add(verdict, &findings);
                if verdict > Verdict::Equivalent {
                    growths.add(&row.path, &findings.measures);
                }
            }
            None => failed.push(row.path),
        }
    }
    summary.outliers = growths.outliers();
    Ok(failed)
}

/// Tells the planner of rows that have just arrived, and so renews the plans that connections have kept.
pub async fn analyze(db: impl Db<'_>) -> Result<()> {
    query!("analyze (skip_locked) changes (run_id), edits (run_id, pattern)").execute(db).await?;
    Ok(())
}

/// Those of the changes that are the run's, in the order of their paths.
pub async fn by_ids(db: impl Db<'_>, run_id: RunId, ids: &[ChangeId]) -> Result<Vec<Change>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let changes = query!(
        r#"select c.id as "id!", c.kind as "kind!: ChangeKind", c.evidence, c.source, c.run_id as "run_id!", c.path as "path!", c.old_path, c.old_hash, c.new_hash, c.verdict,
            coalesce(c.digest, '{}') as "findings!: Json<Findings>", c.state as "state!", c.decision_id,
            c.new_since_review as "new_since_review!", c.error, d.author as "decided_by?", d.run_id as "decided_in_run?",
            array(select distinct pattern from edits where change_id = c.id order by 1) as "patterns!"
        from (select * from listed_changes where run_id = $1 and id = any($2) limit cardinality($2::bigint[])) c
            left join decisions d on d.id = c.decision_id order by c.id"#,
        run_id.0,
        ids as _,
    );
    let changes = changes.map(|row| {
        let (mut evidence, source): (Evidence, Option<Source>) =
            (row.evidence.unwrap_or_default().0, row.source.map(|json| json.0));
        evidence.validation.get_or_insert(Validation::NotValidated);
        Change {
            id: row.id,
            run_id: row.run_id,
            kind: row.kind,
            path: row.path,
            old_path: row.old_path,
            old_hash: row.old_hash,
            new_hash: row.new_hash,
            verdict: row.verdict,
            findings: row.findings.0,
            evidence,
            source,
            patterns: row.patterns,
            state: row.state,
            decision_id: row.decision_id,
            decided_by: row.decided_by,
            decided_in_run: row.decided_in_run,
            new_since_review: row.new_since_review,
            error: row.error,
        }
    });
    Ok(changes.fetch_all(db).await?)
}

/// These changes, of any runs, in the order of their IDs.
pub async fn sides(db: impl Db<'_>, ids: &[ChangeId]) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select id, path, old_path, old_hash, new_hash from changes where id = any($1) order by id",
        ids as _
    );
    Ok(changes.fetch_all(db).await?)
}

/// A run's outputs that need review.
pub async fn to_review(db: impl Db<'_>, run_id: RunId) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        "select id, path, old_path, old_hash, new_hash from changes where run_id = $1 and kind = 'output' and state <> 'no-review'",
        run_id.0
    );
    Ok(changes.fetch_all(db).await?)
}

/// The paths of the run's changes of meaning.
pub async fn changed_paths(db: impl Db<'_>, run_id: RunId) -> Result<Vec<String>> {
    let paths = query_scalar!(
        "select path from changes where run_id = $1 and verdict not in ('identical', 'equivalent')",
        run_id.0
    );
    Ok(paths.fetch_all(db).await?)
}

pub async fn get(db: impl Db<'_>, run_id: RunId, id: ChangeId) -> Result<Change> {
    by_ids(db, run_id, &[id]).await?.pop().ok_or_else(|| Error::not_found("change"))
}

pub async fn list(
    db: impl Db<'_> + Copy,
    run_id: RunId,
    filter: &ChangeFilter,
    window: Window,
) -> Result<Page<Change>> {
    struct Found {
        id: ChangeId,
    }
    let (after, limit) = (window.after().unwrap_or(0), window.fetch_limit());
    if filter.sort == Some(Sort::Growth) {
        let found = filtered!(
            Found,
            r#"select c.id as "id!" from listed_changes c where"#,
            "order by (digest #>> '{measures,old,instructions}')::bigint - (digest #>> '{measures,new,instructions}')::bigint, c.id
            offset $15 limit $16",
            run_id,
            filter,
            after,
            limit
        );
        let ids: Vec<ChangeId> = found.map(|found| found.id).fetch_all(db).await?;
        let mut changes = by_ids(db, run_id, &ids).await?;
        changes.sort_by_cached_key(|change| ids.iter().position(|id| *id == change.id));
        return Ok(window.page_by_count(changes));
    }
    let found = filtered!(
        Found,
        r#"select c.id as "id!" from listed_changes c where"#,
        "and c.id > $15 order by c.id limit $16",
        run_id,
        filter,
        after,
        limit
    );
    let ids: Vec<ChangeId> = found.map(|found| found.id).fetch_all(db).await?;
    Ok(window.page_by_id(by_ids(db, run_id, &ids).await?, |change| change.id.0))
}

/// In the filter's order.
pub async fn neighbours(db: impl Db<'_>, run_id: RunId, filter: &ChangeFilter, id: ChangeId) -> Result<Neighbours> {
    let neighbours = filtered!(
        Neighbours,
        r#"with own as (
            select case when $16 then (digest #>> '{measures,old,instructions}')::bigint - (digest #>> '{measures,new,instructions}')::bigint end
                as shrinkage from listed_changes where run_id = $1 and id = $15),
        listed as (
            select id, state, case when $16 then (digest #>> '{measures,old,instructions}')::bigint
                - (digest #>> '{measures,new,instructions}')::bigint end as shrinkage from listed_changes c where"#,
        r#"), ranked as (
            select id, state, row_number() over (order by shrinkage, id) as rank
            from (select * from listed where id <> $15 union all select $15, null, shrinkage from own) with_own),
        around as (select id, state, rank - (select rank from ranked where id = $15) as distance from ranked)
        select (select id from around where distance = -1) as "previous: ChangeId", (select id from around where distance = 1) as "next: ChangeId",
            (select id from around where state = 'pending' order by distance < 0, distance limit 1) as "next_pending: ChangeId",
            (select count(*) from around where distance < 0) as "before!", (select count(*) from listed) as "total!""#,
        run_id,
        filter,
        id.0,
        filter.sort == Some(Sort::Growth)
    );
    Ok(neighbours.fetch_one(db).await?)
}

/// The folders directly inside `parent`, which is empty or ends in a slash.
pub async fn folders(db: impl Db<'_>, run_id: RunId, filter: &ChangeFilter, parent: &str) -> Result<Vec<Folder>> {
    let folders = filtered!(
        Folder,
        r#"select split_part(substr(path, length($15::text) + 1), '/', 1) as "name!", count(*) as "files!",
            count(*) filter (where state = 'pending') as "pending!", count(*) filter (where state = 'rejected') as "rejected!"
        from listed_changes c where"#,
        "and starts_with(path, $15) and strpos(substr(path, length($15) + 1), '/') > 0 group by 1 order by 1 limit 300",
        run_id,
        filter,
        parent
    );
    Ok(folders.fetch_all(db).await?)
}

/// The commonest first.
pub async fn interface_changes(db: impl Db<'_>, run_id: RunId, limit: i64) -> Result<Vec<InterfaceChange>> {
    let changes = query_as!(
        InterfaceChange,
        r#"select sentence as "sentence!", count(*) as "files!", min(id) as "first_change!: ChangeId"
        from changes, jsonb_array_elements_text(digest -> 'interface') sentence
        where run_id = $1 group by 1 order by 2 desc, sentence collate "C" limit $2"#,
        run_id.0,
        limit,
    );
    Ok(changes.fetch_all(db).await?)
}

/// The files that are new since the last review, and those whose state rests on a decision from another run. There are
/// none of either without such a review.
pub async fn count_since_review(db: impl Db<'_>, run_id: RunId) -> Result<(i64, i64)> {
    let counts = query!(
        r#"select (select count(*) from changes where run_id = $1 and new_since_review) as "new!", (
            select count(distinct change_id) from (
                select id as change_id, decision_id from changes where run_id = $1
                union all select change_id, decision_id from edits where run_id = $1) decided
            where (select run_id from decisions where id = decision_id) <> $1) as "carried!"
        from runs where id = $1 and previous_run_id is not null"#,
        run_id.0
    );
    Ok(counts.fetch_optional(db).await?.map_or((0, 0), |row| (row.new, row.carried)))
}

/// The next pending change, starting again from the top if need be.
pub async fn next_pending(db: impl Db<'_>, run_id: RunId, id: ChangeId) -> Result<Option<ChangeId>> {
    let next = query_scalar!(
        r#"select coalesce((select min(id) from changes where run_id = $1 and state = 'pending' and id > $2),
            (select min(id) from changes where run_id = $1 and state = 'pending' and id < $2)) as "id: ChangeId""#,
        run_id.0,
        id.0
    );
    Ok(next.fetch_one(db).await?)
}

/// The changes whose paths start so.
pub async fn starting_with(db: impl Db<'_>, run_id: RunId, start: &str, limit: i64) -> Result<Vec<ChangeId>> {
    let ids = query_scalar!(
        r#"select id as "id!" from listed_changes where run_id = $1 and path >= $2 and path < $2 || chr(1114111) order by path limit $3"#,
        run_id.0,
        start,
        limit
    );
    Ok(ids.fetch_all(db).await?)
}
