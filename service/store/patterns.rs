//! A run's edits, grouped by pattern and variant.

use super::diffs::Digest;
use super::{Db, Window};
use crate::report::patterns::{self as gathered, Patterns};
use crate::server::Result;
use crate::wire::{Page, Pattern, State};
use futures_util::TryStreamExt;
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};

/// Groups the run's edits by `$key`. Titles and examples are looked up only for the groups on the page.
macro_rules! select_groups {
    ($key:literal, $condition:literal, $having:literal, $order:literal) => {
        concat!(
            "select g.*, coalesce(p.title, e.title) as title, coalesce(p.rule, '{}') as rule, e.detail, c.path as example,
                coalesce(case when p.id = g.id then p.holes end, '[]') as holes
            from (
                select ", $key, " as id, count(distinct change_id) as files, sum(count)::bigint as edits, count(distinct variant) as variants,
                    count(distinct change_id) filter (where state = 'pending') as pending,
                    count(distinct change_id) filter (where state = 'rejected') as rejected,
                    mode() within group (order by variant) as commonest,
                    (array_agg(change_id order by change_id))[1] as first_change
                from edits where run_id = $1 and ", $condition, " group by 1 having ", $having, " order by ", $order, " offset $2 limit $3) g
            join (select distinct on (variant) pattern, variant, title, detail from edits where run_id = $1 and ", $condition, " order by variant, change_id) e
                on e.variant = g.commonest
            left join (select id, title, rule, holes from patterns where run_id = $1) p on p.id = e.pattern
            cross join lateral (select path from changes where id = g.first_change limit 1) c
            order by ", $order
        )
    };
}

/// Adds up the edits of all the run's diffs.
pub async fn gather(db: impl Db<'_>, run_id: i64) -> Result<Patterns> {
    let sql = "select c.path, d.digest from changes c join diffs d on d.id = c.diff_id
        where c.run_id = $1 and c.verdict not in ('identical', 'equivalent') order by c.id";
    let (mut files, mut patterns) =
        (query_as::<_, (String, Json<Digest>)>(sql).bind(run_id).fetch(db), Patterns::default());
    while let Some((path, Json(digest))) = files.try_next().await? {
        patterns.add(&path, digest.edits, &digest.rules);
    }
    Ok(patterns)
}

pub async fn save(db: impl Db<'_>, run_id: i64, patterns: &[gathered::Pattern]) -> Result<()> {
    let sql = "insert into patterns (run_id, id, title, rule, holes)
        select $1, * from jsonb_to_recordset($2) as p (id text, title text, rule text[], holes jsonb)";
    let row = |each: &gathered::Pattern| serde_json::json!({"id": each.id, "title": each.title, "rule": each.rule, "holes": each.holes});
    query(sql).bind(run_id).bind(Json(Vec::from_iter(patterns.iter().map(row)))).execute(db).await?;
    Ok(())
}

/// Patterns with a number of files in the range, those that reach furthest first.
pub async fn list(db: impl Db<'_>, run_id: i64, files: (i64, i64), window: Window) -> Result<Page<Pattern>> {
    let sql = select_groups!("pattern", "true", "count(distinct change_id) between $4 and $5", "files desc, id");
    let query = query_as(sql).bind(run_id).bind(window.after()).bind(window.fetch_limit()).bind(files.0).bind(files.1);
    Ok(window.page_by_count(query.fetch_all(db).await?))
}

pub async fn get(db: impl Db<'_>, run_id: i64, pattern: &str) -> Result<Pattern> {
    let sql = select_groups!("pattern", "pattern = $4", "true", "id");
    let found = query_as(sql).bind(run_id).bind(0i64).bind(1i64).bind(pattern).fetch_optional(db).await?;
    found.ok_or_else(|| crate::server::Error::not_found("pattern"))
}

/// Rare ones first.
pub async fn variants(db: impl Db<'_>, run_id: i64, pattern: &str, window: Window) -> Result<Page<Pattern>> {
    let sql = select_groups!("variant", "pattern = $4", "true", "edits, id");
    Ok(window.page_by_count(
        query_as(sql).bind(run_id).bind(window.after()).bind(window.fetch_limit()).bind(pattern).fetch_all(db).await?,
    ))
}

/// Every pattern in the order of review, with its number of files and whether any of it is pending.
pub async fn order(db: impl Db<'_>, run_id: i64) -> Result<Vec<(String, i64, bool)>> {
    let sql = "select pattern, count(distinct change_id), bool_or(state = 'pending') from edits where run_id = $1 group by 1 order by 2 desc, 1";
    Ok(query_as(sql).bind(run_id).fetch_all(db).await?)
}

/// The files that have a pattern or one of its variants. Each variant's first file comes before any second, the
/// commonest variant leading, so that stepping through them soon shows every kind.
pub async fn examples(db: impl Db<'_>, run_id: i64, pattern: &str, variant: Option<&str>) -> Result<Vec<i64>> {
    let sql = "select change_id from (
            select change_id, row_number() over (partition by variant order by change_id) as turn, count(*) over (partition by variant) as files
            from edits where run_id = $1 and pattern = $2 and ($3::text is null or variant = $3)) e
        group by 1 order by min(turn), max(files) desc, 1";
    Ok(query_scalar(sql).bind(run_id).bind(pattern).bind(variant).fetch_all(db).await?)
}

/// How many files have nothing left once the pattern's pending edits are approved.
pub async fn would_finish(db: impl Db<'_>, run_id: i64, pattern: &str) -> Result<i64> {
    let sql = "select count(*) from (select from edits where run_id = $1 and state in ('pending', 'rejected')
        group by change_id having bool_and(pattern = $2 and state = 'pending')) finished";
    Ok(query_scalar(sql).bind(run_id).bind(pattern).fetch_one(db).await?)
}

/// The files with any of these patterns.
pub async fn files_with(db: impl Db<'_>, run_id: i64, patterns: &[&str]) -> Result<Vec<i64>> {
    let sql = "select distinct change_id from edits where run_id = $1 and pattern = any($2) order by 1";
    Ok(query_scalar(sql).bind(run_id).bind(patterns).fetch_all(db).await?)
}

#[derive(sqlx::FromRow)]
pub struct FileEdit {
    pub pattern: String,
    pub variant: String,
    pub title: String,
    pub count: i64,
    pub state: State,
    pub decided_by: Option<String>,
}

pub async fn of_change(db: impl Db<'_>, change_id: i64) -> Result<Vec<FileEdit>> {
    let sql = "select e.pattern, e.variant, e.count, e.state, coalesce(p.title, e.title) as title, d.author as decided_by
        from edits e left join decisions d on d.id = e.decision_id left join patterns p on (p.run_id, p.id) = (e.run_id, e.pattern)
        where change_id = $1 order by pattern, variant";
    Ok(query_as(sql).bind(change_id).fetch_all(db).await?)
}
