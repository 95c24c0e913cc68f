//! Which decisions apply to which changes, and the states that follow.

use crate::server::model::Result;
use crate::server::model::states::{Outcome, Standing};
use crate::wire::{ChangeId, DecisionId, DecisionKind, ItemId, Run, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};

/// Applies items to changes, and returns the changes for which that is news.
pub async fn add(db: &mut PgConnection, pairs: Vec<(ChangeId, ItemId)>) -> Result<Vec<ChangeId>> {
    let (changes, items): (Vec<ChangeId>, Vec<ItemId>) = pairs.into_iter().unzip();
    let insert = query_scalar!(
        "with added as (insert into coverage select * from unnest($1::bigint[], $2::bigint[]) on conflict do nothing returning change_id)
        select distinct change_id from added",
        changes as _, items as _,
    );
    super::with_kept_plans(db, async |db| insert.fetch_all(db).await).await
}

pub async fn remove(db: &mut PgConnection, pairs: &[(ChangeId, ItemId)]) -> Result<()> {
    let (changes, items): (Vec<ChangeId>, Vec<ItemId>) = pairs.iter().copied().unzip();
    let delete = query!(
        "delete from coverage where (change_id, item_id) in (select * from unnest($1::bigint[], $2::bigint[]))",
        changes as _,
        items as _,
    );
    delete.execute(db).await?;
    Ok(())
}

/// The last run of the same pull request or branch in which someone decided, if it is still there.
pub async fn last_reviewed_run(db: &mut PgConnection, run: &Run) -> Result<Option<RunId>> {
    let reviewed = query_scalar!(
        r#"select max(kept.id) as "id: RunId" from decisions d join runs kept on kept.id = d.run_id
        where d.project_id = $1 and d.suite = $2 and d.run_id < $3
            and (d.pull_request = $4 or d.pull_request is null and $4 is null and d.branch = $5)"#,
        run.project_id.0,
        run.suite,
        run.id.0,
        run.pull_request,
        run.branch,
    );
    Ok(reviewed.fetch_one(db).await?)
}

/// Marks the changes to review that the `reviewed` run did not have, and that no decision applies to.
pub async fn mark_new_since(db: &mut PgConnection, run_id: RunId, reviewed: RunId) -> Result<()> {
    let update = query!(
        "with noted as (update runs set previous_run_id = $2 where id = $1)
        update changes c set new_since_review = true
        where c.run_id = $1 and c.needs_review and not exists (select from coverage where change_id = c.id)
            and (select p.meaning = c.meaning or (p.old_hash, p.new_hash) is not distinct from (c.old_hash, c.new_hash)
                from changes p where p.run_id = $2 and p.path = c.path) is not true",
        run_id.0,
        reviewed.0,
    );
    update.execute(db).await?;
    Ok(())
}

/// The changes that a decision applies to.
pub async fn covered_by(db: &mut PgConnection, decision_id: DecisionId) -> Result<Vec<ChangeId>> {
    let changes = query_scalar!(
        "select distinct change_id from coverage where item_id = any(array(select id from decision_items where decision_id = $1))",
        decision_id.0,
    );
    Ok(changes.fetch_all(db).await?)
}

pub async fn standing(db: &mut PgConnection, change_ids: &[ChangeId]) -> Result<Vec<Standing>> {
    let decisions = query_as!(
        Standing,
        r#"select change_id as "change_id!: ChangeId", decision_id as "decision_id!: DecisionId", kind as "kind!: DecisionKind",
            whole as "whole!", variants as "variants!" from applied where change_id = any($1) and undone_by is null"#,
        change_ids as _,
    );
    Ok(decisions.fetch_all(db).await?)
}

/// What there is to decide in a change.
pub struct Decidable {
    pub id: ChangeId,
    pub run_id: RunId,
    pub needs_review: bool,
    pub variants: Vec<String>,
}

pub async fn decidable(db: &mut PgConnection, change_ids: &[ChangeId]) -> Result<Vec<Decidable>> {
    let changes = query_as!(
        Decidable,
        r#"select id, run_id, needs_review, array(select variant from edits where change_id = c.id) as "variants!"
        from changes c where id = any($1)"#,
        change_ids as _,
    );
    Ok(changes.fetch_all(db).await?)
}

pub async fn set_states(db: &mut PgConnection, outcomes: &[Outcome<'_>]) -> Result<()> {
    let update = query!(
        r#"with outcomes as (select * from jsonb_to_recordset($1) o (change_id bigint, variant text collate "C", state text, decision_id bigint)),
        edited as (
            update edits e set state = o.state, decision_id = o.decision_id from outcomes o
            where (e.change_id, e.variant) = (o.change_id, o.variant) and (e.state, e.decision_id) is distinct from (o.state, o.decision_id))
        update changes c set state = o.state, decision_id = o.decision_id from outcomes o
        where c.id = o.change_id and o.variant is null and (c.state, c.decision_id) is distinct from (o.state, o.decision_id)"#,
        Json(outcomes) as _,
    );
    update.execute(db).await?;
    Ok(())
}
