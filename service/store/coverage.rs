//! Which decisions apply to which changes, and the states that follow.

use crate::server::Result;
use crate::wire::{DecisionKind, State};
use sqlx::{PgConnection, query, query_as, query_scalar};

/// Whether `d` was made in an earlier run of the same pull request as `r`, or of the same branch without one.
macro_rules! earlier_in_line {
    () => {
        "d.project_id = r.project_id and d.suite = r.suite and d.run_id < r.id
        and (d.pull_request = r.pull_request or d.pull_request is null and r.pull_request is null and d.branch = r.branch)"
    };
}

/// Applies earlier decisions to a run, or one decision to later runs, where the path and both meanings agree.
pub async fn carry_within_line(db: &mut PgConnection, run_id: Option<i64>, decision_id: Option<i64>) -> Result<()> {
    let sql = concat!(
        "insert into coverage select c.id, i.id
        from decisions d join runs r on ", earlier_in_line!(), "
            join decision_items i on i.decision_id = d.id,
            lateral (select id, meaning, old_path from changes where run_id = r.id and path = i.path limit 1) c
        where (r.id = $1 or d.id = $2 and r.status not in ('uploading', 'processing'))
            and c.meaning = i.meaning and c.old_path is not distinct from i.old_path and (i.whole or i.engine_version = r.engine_version)
        on conflict do nothing"
    );
    query(sql).bind(run_id).bind(decision_id).execute(db).await?;
    Ok(())
}

/// Gives a baseline-branch run the decisions from the latest runs of pull requests with the same change.
///
/// A standing rejection among those wins. An approval is taken once, so that a change which lands a second time is
/// reviewed again. Another run of the same commit may take it too. So may a run whose stored baseline has not got the
/// change yet, as when runs finish out of order, unless the baseline has since moved on at that path.
pub async fn carry_from_pull_requests(db: &mut PgConnection, run_id: i64) -> Result<()> {
    let sql = "with latest as (
            select max(p.id) as id from runs p, runs r
            where r.id = $1 and r.on_baseline_branch and p.project_id = r.project_id and p.suite = r.suite
                and p.pull_request is not null and p.status <> 'processing' and p.output_manifest is not null
            group by p.pull_request),
        sources as (
            select distinct on (c.id) c.id as change_id, s.id as source_id
            from runs r, changes c join decision_items m on m.path = c.path and m.meaning = c.meaning
                join coverage applied on applied.item_id = m.id join changes s on s.id = applied.change_id
            where r.id = $1 and c.run_id = $1 and c.state in ('pending', 'no-review')
                and s.run_id in (select id from latest) and s.old_path is not distinct from c.old_path
                and (s.state = 'rejected' or not exists (
                    select from coverage own join coverage taken on taken.item_id = own.item_id
                        join changes t on t.id = taken.change_id join runs taker on taker.id = t.run_id
                    where own.change_id = s.id and taker.on_baseline_branch and taker.id <> r.id
                        and (taker.commit = r.commit) is not true
                        and (not r.stored_baseline or exists (
                            select from changes later join runs l on l.id = later.run_id
                            where later.path in (c.path, c.old_path) and later.meaning <> c.meaning and later.id > t.id
                                and l.project_id = r.project_id and l.suite = r.suite and l.on_baseline_branch
                                and later.state in ('approved', 'no-review')))))
            order by c.id, s.state = 'rejected' desc, s.state = 'approved' desc, s.id desc)
        insert into coverage select sources.change_id, i.id
        from sources join coverage v on v.change_id = source_id join decision_items i on i.id = v.item_id, runs r
        where r.id = $1 and (i.whole or i.engine_version = r.engine_version)
        on conflict do nothing";
    query(sql).bind(run_id).execute(db).await?;
    Ok(())
}

/// The baseline-branch runs in which a change is pending that a pull request's decision has now covered: the pull request
/// was merged before its review.
pub async fn merged_early(db: &mut PgConnection, decision_id: i64) -> Result<Vec<i64>> {
    let sql = "select r.id from decisions d join runs r on r.project_id = d.project_id and r.suite = d.suite and r.id > d.run_id
        where d.id = $1 and d.pull_request is not null and r.on_baseline_branch and r.pending > 0 and exists (
            select from decision_items i join changes c on c.run_id = r.id and c.path = i.path
            where i.decision_id = d.id and c.meaning = i.meaning and c.state = 'pending')
        order by r.id";
    Ok(query_scalar(sql).bind(decision_id).fetch_all(db).await?)
}

/// Finds the last reviewed run of the same pull request or branch, and marks the changes that it did not have.
pub async fn mark_new_since_review(db: &mut PgConnection, run_id: i64) -> Result<()> {
    let sql = concat!(
        "with reviewed as (
            update runs r set previous_run_id = (select max(kept.id) from decisions d join runs kept on kept.id = d.run_id where ",
        earlier_in_line!(),
        ")
            where r.id = $1 returning previous_run_id as id)
        update changes c set new_since_review = true from reviewed
        where c.run_id = $1 and reviewed.id is not null and c.needs_review
            and not exists (select from coverage where change_id = c.id)
            and (select p.meaning = c.meaning or (p.old_hash, p.new_hash) is not distinct from (c.old_hash, c.new_hash)
                from changes p where p.run_id = reviewed.id and p.path = c.path) is not true"
    );
    query(sql).bind(run_id).execute(db).await?;
    Ok(())
}

/// The changes that a decision applies to, or those of a run that any does.
pub async fn covered(db: &mut PgConnection, run_id: Option<i64>, decision_id: Option<i64>) -> Result<Vec<i64>> {
    let sql = "select change_id from coverage where item_id = any(array(select id from decision_items where decision_id = $2))
        union select change_id from coverage where change_id = any(array(select id from changes where run_id = $1))";
    Ok(query_scalar(sql).bind(run_id).bind(decision_id).fetch_all(db).await?)
}

/// A decision that applies to a change and has not been undone.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Standing {
    pub change_id: i64,
    pub decision_id: i64,
    pub kind: DecisionKind,
    pub whole: bool,
    pub variants: Vec<String>,
}

pub async fn standing(db: &mut PgConnection, change_ids: &[i64]) -> Result<Vec<Standing>> {
    let sql = "select v.change_id, i.* from coverage v, lateral (
            select i.decision_id, d.kind, i.whole, i.variants from decision_items i join decisions d on d.id = i.decision_id
            where i.id = v.item_id and not exists (select from decisions u where u.undoes = d.id) limit 1) i
        where v.change_id = any($1)";
    Ok(query_as(sql).bind(change_ids).fetch_all(db).await?)
}

/// Each change's ID, run, whether it needs review, and its variants.
pub async fn variants(db: &mut PgConnection, change_ids: &[i64]) -> Result<Vec<(i64, i64, bool, Vec<String>)>> {
    let sql = "select id, run_id, needs_review, array(select variant from edits where change_id = c.id) from changes c where id = any($1)";
    Ok(query_as(sql).bind(change_ids).fetch_all(db).await?)
}

/// The state of a change, or of its edits of one variant.
#[derive(serde::Serialize)]
pub struct Outcome<'a> {
    pub change_id: i64,
    pub variant: Option<&'a str>,
    pub state: State,
    pub decision_id: Option<i64>,
}

pub async fn set_states(db: &mut PgConnection, outcomes: &[Outcome<'_>]) -> Result<()> {
    let sql = r#"with outcomes as (select * from jsonb_to_recordset($1) o (change_id bigint, variant text collate "C", state text, decision_id bigint)),
        edited as (
            update edits e set state = o.state, decision_id = o.decision_id from outcomes o
            where (e.change_id, e.variant) = (o.change_id, o.variant) and (e.state, e.decision_id) is distinct from (o.state, o.decision_id))
        update changes c set state = o.state, decision_id = o.decision_id from outcomes o
        where c.id = o.change_id and o.variant is null and (c.state, c.decision_id) is distinct from (o.state, o.decision_id)"#;
    query(sql).bind(sqlx::types::Json(outcomes)).execute(db).await?;
    Ok(())
}
