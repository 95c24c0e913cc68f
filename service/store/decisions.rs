//! Decisions, and exactly what each covered.

use super::changes::Sides;
use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Decision, DecisionItem, DecisionKind, Hint, NewDecision, Page, State};
use sqlx::types::Json;
use sqlx::{Executor, PgConnection, query, query_as, query_scalar};

macro_rules! select_decisions {
    ($rest:literal) => {
        concat!(
            "select d.*, exists (select from runs where id = d.run_id) as has_run,
                (select id from decisions u where u.undoes = d.id) as undone_by from decisions d ",
            $rest
        )
    };
}

/// A change that a selection touches, with one of its edits. A change without edits has one row.
#[derive(sqlx::FromRow)]
pub struct Target {
    pub change_id: i64,
    pub path: String,
    pub variant: Option<String>,
    pub title: Option<String>,
    pub is_selected: bool,
    pub state: State,
    pub decision_id: Option<i64>,
}

pub async fn targets(db: &mut PgConnection, run_id: i64, request: &NewDecision) -> Result<Vec<Target>> {
    // `offset 0` keeps it a lookup by change, whatever the statistics say.
    let sql = "select c.id as change_id, c.path, e.variant, e.title, coalesce(e.pattern = $4 or e.variant = $5, $2 or c.path = any($3)) as is_selected,
            coalesce(e.state, c.state) as state, case when e.variant is null then c.decision_id else e.decision_id end as decision_id
        from changes c left join lateral (select * from edits where change_id = c.id offset 0) e on true
        where c.run_id = $1 and c.error is null and ($2 and c.state <> 'no-review' or c.path = any($3)
            or c.id in (select change_id from edits where run_id = $1 and (pattern = $4 or variant = $5)))
        order by c.id";
    let query =
        query_as(sql).bind(run_id).bind(request.all).bind(&request.paths).bind(&request.pattern).bind(&request.variant);
    Ok(query.fetch_all(db).await?)
}

pub struct Record<'a> {
    pub run_id: i64,
    pub kind: DecisionKind,
    pub undoes: Option<i64>,
    pub subject: &'a str,
    pub files: i64,
    pub author: String,
    pub author_key: String,
    pub comment: &'a str,
    pub key: Option<&'a str>,
}

pub async fn append(db: &mut PgConnection, record: &Record<'_>) -> Result<Decision> {
    let sql = "insert into decisions (project_id, run_id, suite, branch, pull_request, kind, undoes, subject, files, author, author_key, comment, key)
        select *, $2, $3, $4, $5, $6, $7, $8, $9 from (
            select project_id, id, suite, branch, pull_request from runs where id = $1 and $3::bigint is null
            union all select project_id, run_id, suite, branch, pull_request from decisions where id = $3) place
        returning *, exists (select from runs where id = run_id) as has_run, null::bigint as undone_by";
    let query =
        query_as(sql).bind(record.run_id).bind(record.kind).bind(record.undoes).bind(record.subject).bind(record.files);
    Ok(query.bind(&record.author).bind(&record.author_key).bind(record.comment).bind(record.key).fetch_one(db).await?)
}

#[derive(serde::Serialize)]
pub struct NewItem<'a> {
    pub change_id: i64,
    pub whole: bool,
    pub variants: Vec<&'a str>,
}

/// Records what a decision covers, and applies it to those changes.
pub async fn add_items(db: &mut PgConnection, decision: &Decision, items: &[NewItem<'_>]) -> Result<()> {
    let sql = "with items as (
            insert into decision_items (decision_id, path, old_path, old_hash, new_hash, engine_version, whole, variants, meaning, meaning_version)
            select $1, c.path, c.old_path, c.old_hash, c.new_hash, r.engine_version, i.whole, i.variants, c.meaning, r.engine_version
            from jsonb_to_recordset($3) i (change_id bigint, whole boolean, variants text[]), runs r,
                lateral (select * from changes where id = i.change_id limit 1) c
            where r.id = $2 returning id, path)
        insert into coverage select (select id from changes where run_id = $2 and path = items.path), id from items";
    // Otherwise the check of each row's foreign keys is planned anew, which takes longer than all the rest.
    // If the transaction is cut short, its rollback restores the settings.
    db.execute(super::KEEP_PLANS).await?;
    query(sql).bind(decision.id).bind(decision.run_id).bind(Json(items)).execute(&mut *db).await?;
    db.execute(super::PLAN_ANEW).await?;
    Ok(())
}

pub async fn get(db: impl Db<'_>, project_id: i64, id: i64) -> Result<Decision> {
    let decision = query_as(select_decisions!("where project_id = $1 and id = $2"))
        .bind(project_id)
        .bind(id)
        .fetch_optional(db)
        .await?;
    decision.ok_or_else(|| crate::server::Error::not_found("decision"))
}

pub async fn by_key(db: impl Db<'_>, run_id: i64, key: Option<&str>) -> Result<Option<Decision>> {
    Ok(query_as(select_decisions!("where run_id = $1 and key = $2")).bind(run_id).bind(key).fetch_optional(db).await?)
}

/// Newest first: a project's, or those made in one run or carried over to it.
pub async fn list(db: impl Db<'_>, project_id: i64, run_id: Option<i64>, window: Window) -> Result<Page<Decision>> {
    let sql = select_decisions!(
        "where project_id = $1 and ($3::bigint is null or id < $3) and ($2::bigint is null or run_id = $2
            or id in (select decision_id from edits where run_id = $2 union select decision_id from changes where run_id = $2))
        order by id desc limit $4"
    );
    let decisions = query_as(sql)
        .bind(project_id)
        .bind(run_id)
        .bind(window.after())
        .bind(window.fetch_limit())
        .fetch_all(db)
        .await?;
    Ok(window.page_by_id(decisions, |decision: &Decision| decision.id))
}

pub async fn items(db: impl Db<'_>, decision_id: i64, window: Window) -> Result<Page<DecisionItem>> {
    let sql = "select i.*, d.suite from decision_items i join decisions d on d.id = i.decision_id where d.id = $1 and i.id > $2 order by i.id limit $3";
    let items = query_as(sql)
        .bind(decision_id)
        .bind(window.after().unwrap_or(0))
        .bind(window.fetch_limit())
        .fetch_all(db)
        .await?;
    Ok(window.page_by_id(items, |item: &DecisionItem| item.id))
}

/// The decisions that apply to a change, or did until they were undone.
pub async fn on_change(db: impl Db<'_>, change_id: i64) -> Result<Vec<Decision>> {
    let sql = select_decisions!(
        "where id in (select decision_id from coverage v join decision_items i on i.id = v.item_id where v.change_id = $1) order by id desc limit 50"
    );
    Ok(query_as(sql).bind(change_id).fetch_all(db).await?)
}

/// Standing decisions on the same path that do not apply to a change, but that its reviewer should know of.
pub async fn hints(db: impl Db<'_>, change_id: i64) -> Result<Vec<Hint>> {
    let sql = "select * from (
            select d.*, exists (select from runs where id = d.run_id) as has_run, null::bigint as undone_by, case
                when i.meaning = c.meaning then 'same'
                when i.meaning = right(c.meaning, 64) || left(c.meaning, 64) then 'reverse'
                when right(i.meaning, 64) = right(c.meaning, 64) then 'other-baseline'
                when d.run_id < r.id and not r.on_baseline_branch and (d.pull_request = r.pull_request
                    or d.pull_request is null and r.pull_request is null and d.branch = r.branch) then 'earlier' end as relation
            from changes c join runs r on r.id = c.run_id join decision_items i on i.path = c.path join decisions d on d.id = i.decision_id
            where c.id = $1 and d.project_id = r.project_id and not exists (select from decisions u where u.undoes = d.id)
                and not exists (select from coverage where change_id = c.id and item_id = i.id)) hints
        where relation is not null order by relation = 'same' desc, id desc limit 5";
    Ok(query_as(sql).bind(change_id).fetch_all(db).await?)
}

/// The caller's newest decision in a run that can still be undone.
pub async fn last_standing(db: impl Db<'_>, run_id: i64, author_key: &str) -> Result<Option<i64>> {
    let sql = "select max(id) from decisions d where run_id = $1 and author_key = $2 and kind <> 'undo'
        and not exists (select from decisions u where u.undoes = d.id)";
    Ok(query_scalar(sql).bind(run_id).bind(author_key).fetch_one(db).await?)
}

/// Items on the run's paths whose meaning is missing or was computed by another engine.
pub async fn with_stale_meaning(db: impl Db<'_>, run_id: i64, engine_version: &str) -> Result<Vec<Sides>> {
    let sql = "select i.* from decision_items i join decisions d on d.id = i.decision_id, runs r
        where r.id = $1 and d.project_id = r.project_id and d.suite = r.suite and (i.meaning_version <> $2 or i.meaning is null)
            and i.path in (select path from changes where run_id = $1)";
    Ok(query_as(sql).bind(run_id).bind(engine_version).fetch_all(db).await?)
}

pub async fn set_meanings(db: impl Db<'_>, ids: &[i64], meanings: &[String], engine_version: &str) -> Result<()> {
    let sql = "update decision_items i set meaning = m.meaning, meaning_version = $3 from unnest($1::bigint[], $2::text[]) m (id, meaning) where i.id = m.id";
    query(sql).bind(ids).bind(meanings).bind(engine_version).execute(db).await?;
    Ok(())
}
