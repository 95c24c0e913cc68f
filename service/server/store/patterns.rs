//! A run's edits, grouped by pattern and variant.

use super::Db;
use super::diffs::Digest;
use crate::server::model::changes::{FileEdit, PatternTurn};
use crate::server::model::{Error, Result, Window};
use crate::tool::report::patterns::{self as gathered, Patterns};
use crate::wire::{ChangeId, HoleValues, Page, Pattern, RunId};
use futures_util::TryStreamExt;
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};
use std::ops::RangeInclusive;

/// Groups the run's edits by `$key`. Titles and examples are looked up only for the groups on the page. The query's own
/// parameters start at `$4`.
macro_rules! select_groups {
    (by $key:literal, where $condition:literal, having $having:literal, order $order:literal, $run_id:expr, $window:expr, $($more:tt)*) => {
        query!(
            r#"select g.id as "id!", g.files as "files!", g.edits as "edits!", g.variants as "variants!", g.pending as "pending!",
                g.rejected as "rejected!", coalesce(p.title, e.title) as "title!", p.rule as "rule?", e.detail as "detail!",
                c.path as "example!", case when p.id = g.id then p.holes end as "holes: Json<Vec<HoleValues>>"
            from (
                select "# + $key + " as id, count(distinct change_id) as files, sum(count)::bigint as edits, count(distinct variant) as variants,
                    count(distinct change_id) filter (where state = 'pending') as pending,
                    count(distinct change_id) filter (where state = 'rejected') as rejected,
                    mode() within group (order by variant) as commonest,
                    (array_agg(change_id order by change_id))[1] as first_change
                from edits where run_id = $1 and " + $condition + " group by 1 having " + $having + " order by " + $order + " offset $2 limit $3) g
            join (select distinct on (variant) pattern, variant, title, detail from edits where run_id = $1 and " + $condition + "
                order by variant, change_id) e on e.variant = g.commonest
            left join (select id, title, rule, holes from patterns where run_id = $1) p on p.id = e.pattern
            cross join lateral (select path from changes where id = g.first_change limit 1) c
            order by " + $order,
            $run_id.0, $window.after(), $window.fetch_limit(), $($more)*
        )
        .map(|row| Pattern {
            id: row.id,
            title: row.title,
            rule: row.rule.unwrap_or_default(),
            holes: row.holes.map(|holes| holes.0).unwrap_or_default(),
            detail: row.detail,
            files: row.files,
            edits: row.edits,
            variants: row.variants,
            pending: row.pending,
            rejected: row.rejected,
            example: row.example,
        })
    };
}

/// Adds up the edits of all the run's diffs.
pub async fn gather(db: impl Db<'_>, run_id: RunId) -> Result<Patterns> {
    let files = query!(
        r#"select c.path, d.digest as "digest: Json<Digest>" from changes c join diffs d on d.id = c.diff_id
        where c.run_id = $1 and c.verdict not in ('identical', 'equivalent') order by c.id"#,
        run_id.0,
    );
    let (mut files, mut patterns) = (files.fetch(db), Patterns::default());
    while let Some(file) = files.try_next().await? {
        let Json(digest) = file.digest;
        patterns.add(&file.path, digest.edits, &digest.rules);
    }
    Ok(patterns)
}

pub async fn save(db: impl Db<'_>, run_id: RunId, patterns: &[gathered::Pattern]) -> Result<()> {
    let row = |each: &gathered::Pattern| serde_json::json!({"id": each.id, "title": each.title, "rule": each.rule, "holes": each.holes, "measures": each.evidence.measures});
    let insert = query!(
        "insert into patterns (run_id, id, title, rule, holes, measures)
        select $1, * from jsonb_to_recordset($2) as p (id text, title text, rule text[], holes jsonb, measures jsonb)",
        run_id.0,
        serde_json::Value::from_iter(patterns.iter().map(row)),
    );
    insert.execute(db).await?;
    Ok(())
}

/// Patterns with a number of files in the range, those that reach furthest first.
pub async fn list(db: impl Db<'_>, run_id: RunId, files: RangeInclusive<i64>, window: Window) -> Result<Page<Pattern>> {
    let (least, most) = files.into_inner();
    let patterns = select_groups!(by "pattern", where "true", having "count(distinct change_id) between $4 and $5", order "files desc, 1", run_id, window, least, most);
    Ok(window.page_by_count(patterns.fetch_all(db).await?))
}

pub async fn get(db: impl Db<'_>, run_id: RunId, pattern: &str) -> Result<Pattern> {
    let found = select_groups!(by "pattern", where "pattern = $4", having "true", order "1", run_id, Window::default(), pattern);
    found.fetch_optional(db).await?.ok_or_else(|| Error::not_found("pattern"))
}

/// Rare ones first.
pub async fn variants(db: impl Db<'_>, run_id: RunId, pattern: &str, window: Window) -> Result<Page<Pattern>> {
    let variants =
        select_groups!(by "variant", where "pattern = $4", having "true", order "edits, 1", run_id, window, pattern);
    Ok(window.page_by_count(variants.fetch_all(db).await?))
}

/// Every pattern in the order of review. What is pending in a newly invalid file is left to that file's review.
pub async fn order(db: impl Db<'_>, run_id: RunId) -> Result<Vec<PatternTurn>> {
    let turns = query_as!(
        PatternTurn,
        r#"select pattern, count(distinct change_id) as "files!", 
            bool_or(state = 'pending' and change_id not in (select id from suspect_changes where run_id = $1)) as "is_pending!"
        from edits where run_id = $1 group by 1 order by 2 desc, 1"#,
        run_id.0,
    );
    Ok(turns.fetch_all(db).await?)
}

/// The files that have a pattern or one of its variants, those where it is pending first, and among them those that are not
/// the same after optimisation. Each variant's first file comes
/// before any second, the commonest variant leading, so that stepping through them soon shows every kind.
pub async fn examples(db: impl Db<'_>, run_id: RunId, pattern: &str, variant: Option<&str>) -> Result<Vec<ChangeId>> {
    let files = query_scalar!(
        "select change_id from (
            select change_id, state, row_number() over (partition by variant, state order by change_id) as turn, count(*) over (partition by variant) as files
            from edits where run_id = $1 and pattern = $2 and ($3::text is null or variant = $3)) e
        group by 1 order by bool_or(state = 'pending') desc, bool_or(state = 'rejected') desc,
            change_id in (select id from changes where run_id = $1 and evidence ->> 'optimised' = 'same'), min(turn), max(files) desc, 1",
        run_id.0, pattern, variant,
    );
    Ok(files.fetch_all(db).await?)
}

/// How many files have nothing left once the pattern's pending edits are approved.
pub async fn would_finish(db: impl Db<'_>, run_id: RunId, pattern: &str) -> Result<i64> {
    let count = query_scalar!(
        r#"select count(*) as "count!" from (select from edits where run_id = $1 and state in ('pending', 'rejected')
                and change_id not in (select id from suspect_changes where run_id = $1)
            group by change_id having bool_and(pattern = $2 and state = 'pending')) finished"#,
        run_id.0,
        pattern,
    );
    Ok(count.fetch_one(db).await?)
}

/// The files with any of these patterns.
pub async fn files_with(db: impl Db<'_>, run_id: RunId, patterns: &[&str]) -> Result<Vec<ChangeId>> {
    let files = query_scalar!(
        "select distinct change_id from edits where run_id = $1 and pattern = any($2) order by 1",
        run_id.0,
        patterns as _
    );
    Ok(files.fetch_all(db).await?)
}

pub async fn of_change(db: impl Db<'_>, change_id: ChangeId) -> Result<Vec<FileEdit>> {
    let edits = query_as!(
        FileEdit,
        r#"select e.pattern as "pattern!", e.variant as "variant!", e.count as "count!", e.state as "state!",
            coalesce(p.title, e.title) as "title!", d.author as "decided_by?"
        from edits e left join decisions d on d.id = e.decision_id left join patterns p on (p.run_id, p.id) = (e.run_id, e.pattern)
        where change_id = $1 order by pattern, variant"#,
        change_id.0,
    );
    Ok(edits.fetch_all(db).await?)
}
