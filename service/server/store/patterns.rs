//! A run's edits, grouped by family, pattern and variant.

use super::Db;
use super::diffs::Digest;
use crate::common::report::patterns::{self as gathered, Patterns};
use crate::server::model::changes::{FileEdit, PatternTurn};
use crate::server::model::counts::{GroupCounts, Level};
use crate::server::model::{Error, Result, Window};
use crate::wire::{ChangeId, HoleValues, Page, Pattern, RunId, Sheet};
use futures_util::TryStreamExt;
use spirv_review_engine::{Measures, Rule};
use sqlx::types::Json;
use sqlx::{query, query_as, query_scalar};
use std::ops::RangeInclusive;

/// A family, a pattern or a variant.
pub struct Listed {
    pub pattern: Pattern,
    pub counts: GroupCounts,
    /// Of a pattern's edits.
    pub measures: Measures,
}

/// A query for the groups `g` of one level. The query's own parameters start at `$5`.
macro_rules! select_groups {
    (where $condition:literal, order $order:literal, $run_id:expr, $level:expr, $window:expr, $($more:tt)*) => {
        query!(
            r#"select g.id, g.family as "family!", g.files, g.edits, g.counts as "counts!: Json<GroupCounts>",
                coalesce(p.title, e.title) as "title!", p.rule as "rule?", e.detail as "detail!", c.path as "example!",
                case when g.level = 'pattern' then p.holes end as "holes: Json<Vec<HoleValues>>",
                case g.level when 'pattern' then p.sheet when 'family' then p.sheet - '{rows,lists,origins}'::text[] end as "sheet: Json<Sheet>",
                p.measures as "measures?: Json<Measures>"
            from (select * from edit_groups where run_id = $1 and level = $2 and "# + $condition + " order by " + $order + " offset $3 limit $4) g
            cross join lateral (select change_id, title, detail from edits
                where change_id = (g.counts -> 'commonest' ->> 1)::bigint and variant = g.counts -> 'commonest' ->> 0 limit 1) e
            cross join lateral (select path from changes where id = e.change_id limit 1) c
            left join lateral (select title, rule, holes, sheet, measures from patterns where (run_id, id) = ($1, g.pattern) limit 1) p on true
            order by " + $order,
            $run_id.0, $level as Level, $window.after(), $window.fetch_limit(), $($more)*
        )
        .map(|row| {
            let (Json(counts), rule, holes) = (row.counts, row.rule.unwrap_or_default(), row.holes.unwrap_or_default().0);
            // An earlier release kept only each hole's own values.
            let sheet = row.sheet.map(|sheet| sheet.0).filter(|sheet| !sheet.lines.is_empty());
            let sheet = sheet.unwrap_or_else(|| Sheet { lines: rule.clone(), lists: holes.clone(), ..Sheet::default() });
            let pattern = Pattern {
                id: row.id,
                family: row.family,
                title: row.title,
                rule,
                holes,
                sheet: ($level != Level::Variant).then_some(sheet),
                detail: row.detail,
                files: row.files,
                edits: row.edits,
                variants: counts.variants,
                pending: counts.pending,
                rejected: counts.rejected,
                behaviour: counts.behaviour.clone(),
                example: row.example,
            };
            Listed { pattern, counts, measures: row.measures.unwrap_or_default().0 }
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
        patterns.add(&file.path, digest.edits, &digest.rules, &Default::default());
    }
    Ok(patterns)
}

pub async fn save(db: impl Db<'_>, run_id: RunId, patterns: &[gathered::Pattern]) -> Result<()> {
    let row = |each: &gathered::Pattern| {
        serde_json::json!({"id": each.id, "family": each.family, "title": each.title, "rule": each.rule, "holes": each.holes,
            "measures": each.reach.evidence.measures, "sheet": each.sheet, "typed_rule": each.typed_rule})
    };
    let insert = query!(
        "insert into patterns (run_id, id, family, title, rule, holes, measures, sheet, typed_rule) select $1, * from jsonb_to_recordset($2)
            as p (id text, family text, title text, rule text[], holes jsonb, measures jsonb, sheet jsonb, typed_rule jsonb)",
        run_id.0,
        serde_json::Value::from_iter(patterns.iter().map(row)),
    );
    insert.execute(db).await?;
    Ok(())
}

/// Families or patterns with a number of files in the range, those that reach furthest first.
pub async fn list(
    db: impl Db<'_>,
    run_id: RunId,
    level: Level,
    files: RangeInclusive<i64>,
    window: Window,
) -> Result<Page<Listed>> {
    let (least, most) = files.into_inner();
    let groups =
        select_groups!(where "files between $5 and $6", order "files desc, id", run_id, level, window, least, most);
    Ok(window.page_by_count(groups.fetch_all(db).await?))
}

pub async fn get(db: impl Db<'_>, run_id: RunId, level: Level, id: &str) -> Result<Listed> {
    let found = select_groups!(where "id = $5", order "id", run_id, level, Window::default(), id);
    found.fetch_optional(db).await?.ok_or_else(|| Error::not_found("pattern"))
}

/// The forms of the family that a pattern is in, the commonest first.
pub async fn forms(db: impl Db<'_>, run_id: RunId, pattern: &str) -> Result<Vec<Listed>> {
    let forms = select_groups!(
        where "family = (select family from edit_groups where (run_id, level, id) = ($1, $2, $5))", order "files desc, id",
        run_id, Level::Pattern, Window::new(None, 1000), pattern
    );
    Some(forms.fetch_all(db).await?).filter(|forms| !forms.is_empty()).ok_or_else(|| Error::not_found("pattern"))
}

/// Those of a family, or of one of its patterns. Rare ones come first.
pub async fn variants(
    db: impl Db<'_>,
    run_id: RunId,
    family: &str,
    pattern: Option<&str>,
    window: Window,
) -> Result<Page<Listed>> {
    let variants = select_groups!(
        where "family = $5 and ($6::text is null or pattern = $6)", order "edits, id", run_id, Level::Variant, window, family, pattern
    );
    Ok(window.page_by_count(variants.fetch_all(db).await?))
}

/// How the files of each of a family's variants came out.
pub async fn outcomes(db: impl Db<'_>, run_id: RunId, family: &str) -> Result<Vec<(String, crate::wire::Outcomes)>> {
    let rows = query!(
        r#"select id, counts -> 'behaviour' as "behaviour!: Json<crate::wire::Outcomes>" from edit_groups
        where (run_id, level, family) = ($1, 'variant', $2)"#,
        run_id.0,
        family
    );
    Ok(rows.map(|row| (row.id, row.behaviour.0)).fetch_all(db).await?)
}

/// Every family in the order of review. What is pending in a file that an approval leaves out is left to that file's review.
pub async fn order(db: impl Db<'_>, run_id: RunId) -> Result<Vec<PatternTurn>> {
    let turns = query_as!(
        PatternTurn,
        r#"select id as pattern, files, counts -> 'approvable' <> '0' as "is_pending!" from edit_groups
        where run_id = $1 and level = 'family' order by files desc, id"#,
        run_id.0,
    );
    Ok(turns.fetch_all(db).await?)
}

/// One of a family's examples, from 0. A number beyond them gives the last.
pub async fn example(db: impl Db<'_>, run_id: RunId, family: &str, number: usize) -> Result<ChangeId> {
    let found = query_scalar!(
        r#"select examples[least($3 + 1, files::integer)] as "id!: ChangeId" from edit_groups where (run_id, level, id) = ($1, 'family', $2)"#,
        run_id.0,
        family,
        number.min(1 << 30) as i32,
    );
    found.fetch_optional(db).await?.ok_or_else(|| Error::not_found("pattern"))
}

/// A pattern of an earlier release has none.
pub async fn typed_rule(db: impl Db<'_>, run_id: RunId, pattern: &str) -> Result<Option<Rule>> {
    let found = query_scalar!(
        r#"select typed_rule as "rule: Json<Rule>" from patterns where (run_id, id) = ($1, $2)"#,
        run_id.0,
        pattern
    );
    Ok(found.fetch_optional(db).await?.flatten().map(|rule| rule.0))
}

pub async fn of_change(db: impl Db<'_>, change_id: ChangeId) -> Result<Vec<FileEdit>> {
    let edits = query_as!(
        FileEdit,
        r#"select coalesce(p.family, e.pattern) as "family!", e.pattern as "pattern!", e.variant as "variant!", e.count as "count!",
            e.state as "state!", coalesce(p.title, e.title) as "title!", d.author as "decided_by?"
        from edits e left join decisions d on d.id = e.decision_id left join patterns p on (p.run_id, p.id) = (e.run_id, e.pattern)
        where change_id = $1 order by pattern, variant"#,
        change_id.0,
    );
    Ok(edits.fetch_all(db).await?)
}
