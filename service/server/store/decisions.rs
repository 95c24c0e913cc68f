//! Decisions, and exactly what each covered.

use super::Db;
use crate::server::model::carrying::Line;
use crate::server::model::changes::Sides;
use crate::server::model::hints::Candidate;
use crate::server::model::selection::Covered;
use crate::server::model::{Error, Result, Window};
use crate::wire::{
    Change, ChangeId, Decision, DecisionId, DecisionItem, DecisionKind, ItemId, Meaning, Page, ProjectId, RunId,
};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as};
use std::collections::HashMap;

/// How many of the newest decisions on a path are looked at for hints.
const HINT_CANDIDATES: i64 = 500;

/// A query for decisions, which are `d`.
macro_rules! select_decisions {
    ($rest:literal, $($parameters:tt)*) => {
        query_as!(
            Decision,
            r#"select d.id, d.run_id, d.kind, d.subject, d.files, d.author, d.comment, d.undoes, d.created_at,
                exists (select from runs where id = d.run_id) as "has_run!",
                (select id from decisions u where u.undoes = d.id) as "undone_by: DecisionId"
            from decisions d "# + $rest,
            $($parameters)*
        )
    };
}

pub struct Record<'a> {
    pub run_id: RunId,
    pub kind: DecisionKind,
    pub undoes: Option<DecisionId>,
    pub subject: &'a str,
    pub files: i64,
    pub author: String,
    pub author_key: String,
    pub comment: &'a str,
    pub key: Option<&'a str>,
}

/// An undo takes its place from the decision that it undoes, whose run may be gone.
pub async fn append(db: &mut PgConnection, record: &Record<'_>) -> Result<Decision> {
    let insert = query_as!(
        Decision,
        r#"insert into decisions (project_id, run_id, suite, branch, pull_request, kind, undoes, subject, files, author, author_key, comment, key)
        select *, $2, $3, $4, $5, $6, $7, $8, $9 from (
            select project_id, id, suite, branch, pull_request from runs where id = $1 and $3::bigint is null
            union all select project_id, run_id, suite, branch, pull_request from decisions where id = $3) place
        returning id, run_id, kind, subject, files, author, comment, undoes, created_at,
            exists (select from runs where id = run_id) as "has_run!", null::bigint as "undone_by: DecisionId""#,
        record.run_id.0,
        record.kind as _,
        record.undoes as _,
        record.subject,
        record.files,
        record.author,
        record.author_key,
        record.comment,
        record.key,
    );
    Ok(insert.fetch_one(db).await?)
}

/// Records what a decision covers, and applies it to those changes.
pub async fn add_items(db: &mut PgConnection, decision: &Decision, items: &[Covered<'_>]) -> Result<()> {
    let insert = query!(
        "with items as (
            insert into decision_items (decision_id, path, old_path, old_hash, new_hash, engine_version, whole, variants, meaning, meaning_version,
                except_invalid, except_differing)
            select $1, c.path, c.old_path, c.old_hash, c.new_hash, r.engine_version, i.whole, i.variants, c.meaning, r.engine_version,
                i.except_invalid, i.except_differing
            from jsonb_to_recordset($3) i (change_id bigint, whole boolean, variants text[], except_invalid boolean, except_differing boolean), runs r,
                lateral (select * from changes where id = i.change_id limit 1) c
            where r.id = $2 returning id, path)
        insert into coverage select (select id from changes where run_id = $2 and path = items.path), id from items",
        decision.id.0, decision.run_id.0, Json(items) as _,
    );
    super::with_kept_plans(db, async |db| insert.execute(db).await).await?;
    Ok(())
}

pub async fn get(db: impl Db<'_>, project_id: ProjectId, id: DecisionId) -> Result<Decision> {
    let decision =
        select_decisions!("where project_id = $1 and id = $2", project_id.0, id.0).fetch_optional(db).await?;
    decision.ok_or_else(|| Error::not_found("decision"))
}

pub async fn by_key(db: impl Db<'_>, run_id: RunId, key: Option<&str>) -> Result<Option<Decision>> {
    Ok(select_decisions!("where run_id = $1 and key = $2", run_id.0, key).fetch_optional(db).await?)
}

/// Newest first: a project's, or those made in one run or carried over to it.
pub async fn list(
    db: impl Db<'_>,
    project_id: ProjectId,
    run_id: Option<RunId>,
    window: Window,
) -> Result<Page<Decision>> {
    let decisions = select_decisions!(
        "where project_id = $1 and ($3::bigint is null or id < $3) and ($2::bigint is null or run_id = $2
            or id in (select decision_id from edits where run_id = $2 union select decision_id from changes where run_id = $2))
        order by id desc limit $4",
        project_id.0, run_id as _, window.after(), window.fetch_limit()
    );
    Ok(window.page_by_id(decisions.fetch_all(db).await?, |decision| decision.id.0))
}

/// Newest first: these decisions, with the run's own newest if there is one.
pub async fn newest(db: impl Db<'_>, ids: &[DecisionId], run_id: Option<RunId>, limit: usize) -> Result<Vec<Decision>> {
    let decisions = select_decisions!(
        "where id = any($1::bigint[] || array(select id from decisions where run_id = $2 order by id desc limit $3)) order by id desc limit $3",
        ids as _,
        run_id as _,
        limit as i64,
    );
    Ok(decisions.fetch_all(db).await?)
}

pub async fn items(db: impl Db<'_>, decision_id: DecisionId, window: Window) -> Result<Page<DecisionItem>> {
    let items = query_as!(
        DecisionItem,
        "select i.id, d.suite, i.path, i.old_hash, i.new_hash, i.engine_version, i.whole, i.variants
        from decision_items i join decisions d on d.id = i.decision_id where d.id = $1 and i.id > $2 order by i.id limit $3",
        decision_id.0, window.after().unwrap_or(0), window.fetch_limit(),
    );
    Ok(window.page_by_id(items.fetch_all(db).await?, |item| item.id.0))
}

/// The decisions that apply to a change, or did until they were undone.
pub async fn on_change(db: impl Db<'_>, change_id: ChangeId) -> Result<Vec<Decision>> {
    let decisions = select_decisions!(
        "where id in (select decision_id from coverage v join decision_items i on i.id = v.item_id where v.change_id = $1)
        order by id desc limit 50",
        change_id.0
    );
    Ok(decisions.fetch_all(db).await?)
}

/// The project's standing decisions on a change's path that do not apply to that change.
pub async fn on_same_path(db: impl Db<'_> + Copy, change: &Change) -> Result<Vec<Candidate>> {
    let items = query!(
        "select d.id, d.pull_request, d.branch, i.meaning
        from runs r, decision_items i join decisions d on d.id = i.decision_id
        where r.id = $3 and i.path = $4 and d.project_id = r.project_id and not exists (select from decisions u where u.undoes = d.id)
            and not exists (select from coverage where change_id = $1 and item_id = i.id)
        order by d.id desc limit $2",
        change.id.0, HINT_CANDIDATES, change.run_id.0, change.path,
    );
    let mut items: HashMap<DecisionId, _> =
        items.fetch_all(db).await?.into_iter().map(|item| (item.id, item)).collect();
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<DecisionId> = items.keys().copied().collect();
    let candidate = |decision: Decision| {
        let item = items.remove(&decision.id)?;
        Some(Candidate { decision, line: Line::new(item.pull_request, item.branch.as_deref()), meaning: item.meaning })
    };
    Ok(select_decisions!("where id = any($1)", ids as _)
        .fetch_all(db)
        .await?
        .into_iter()
        .filter_map(candidate)
        .collect())
}

/// A redo's key is this and the ID of its undo.
pub const REDO_KEY: &str = "redo of undo ";

/// An author's newest decision in a run that can still be undone, and their newest undo that can be redone. A new decision
/// ends the chance to redo.
pub async fn last_steps(
    db: impl Db<'_>,
    run_id: RunId,
    author_key: &str,
) -> Result<(Option<DecisionId>, Option<DecisionId>)> {
    let newest = query!(
        r#"with own as (select id, kind, key from decisions where run_id = $1 and author_key = $2)
        select (select max(id) from own where kind <> 'undo' and not exists (select from decisions u where u.undoes = own.id))
                as "to_undo: DecisionId",
            (select max(id) from own where kind = 'undo' and not exists (select from own redo where redo.key = $3 || own.id)
                and id > all (select id from own where kind <> 'undo' and starts_with(key, $3) is not true)) as "to_redo: DecisionId""#,
        run_id.0,
        author_key,
        REDO_KEY,
    );
    Ok(newest.map(|row| (row.to_undo, row.to_redo)).fetch_one(db).await?)
}

/// Items on the run's paths whose meaning is missing or was computed by another engine.
pub async fn with_stale_meaning(db: impl Db<'_>, run_id: RunId, engine_version: &str) -> Result<Vec<Sides<ItemId>>> {
    let items = query_as!(
        Sides::<ItemId>,
        "select i.id, i.path, i.old_path, i.old_hash, i.new_hash
        from runs r join changes c on c.run_id = r.id,
            lateral (select * from decision_items where path = c.path and (meaning_version <> $2 or meaning is null) offset 0) i
            join decisions d on d.id = i.decision_id
        where r.id = $1 and d.project_id = r.project_id and d.suite = r.suite",
        run_id.0, engine_version,
    );
    Ok(items.fetch_all(db).await?)
}

pub async fn set_meanings(db: impl Db<'_>, meanings: Vec<(ItemId, Meaning)>, engine_version: &str) -> Result<()> {
    let (ids, meanings): (Vec<ItemId>, Vec<Meaning>) = meanings.into_iter().unzip();
    let update = query!(
        "update decision_items i set meaning = m.meaning, meaning_version = $3
        from unnest($1::bigint[], $2::text[]) m (id, meaning) where i.id = m.id",
        ids as _,
        meanings as _,
        engine_version,
    );
    update.execute(db).await?;
    Ok(())
}
