//! How changes behave, and which of them wait for that answer.

use super::Db;
use crate::server::model::Result;
use crate::wire::{Behaviour, ChangeId, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};

pub struct Awaited {
    pub id: ChangeId,
    /// The number of instructions in its output, which is 0 for source code.
    pub instructions: i64,
}

/// Gives the changed outputs that need review the behaviour that is kept for their contents. The others are marked as
/// awaited, and returned, unless that has been done before.
pub async fn begin(db: &mut PgConnection, run_id: RunId, revision: &str) -> Result<Vec<Awaited>> {
    let changes = query_as!(
        Awaited,
        r#"with marked as (
            update changes c set (proof, evidence) = (
                select case when b.behaviour is null then 'awaited' else 'done' end, case when jsonb_typeof(b.behaviour) = 'object'
                    then coalesce(c.evidence, '{}') || jsonb_build_object('behaviour', b.behaviour) else c.evidence end
                from (select) one left join behaviours b on (b.diff_id, b.revision) = (c.diff_id, $2))
            where run_id = $1 and proof is null and verdict = 'changed' and kind = 'output' and needs_review returning *)
        select id as "id!: ChangeId", coalesce((digest #>> '{measures,new,instructions}')::bigint, 0) as "instructions!"
        from marked where proof = 'awaited' order by id"#,
        run_id.0,
        revision,
    );
    Ok(changes.fetch_all(db).await?)
}

pub async fn awaited(db: impl Db<'_>, run_id: RunId) -> Result<Vec<ChangeId>> {
    let changes = query_scalar!("select id from changes where run_id = $1 and proof = 'awaited' order by id", run_id.0);
    Ok(changes.fetch_all(db).await?)
}

/// With a `revision`, the answers are kept for other runs too.
pub async fn set(db: &mut PgConnection, found: &[(ChangeId, Option<Behaviour>)], revision: Option<&str>) -> Result<()> {
    let (ids, behaviours): (Vec<ChangeId>, Vec<_>) = found.iter().map(|(id, behaviour)| (*id, Json(behaviour))).unzip();
    let update = query!(
        "with stored as (
            update changes c set proof = 'done', evidence = case when jsonb_typeof(f.behaviour) = 'object'
                then coalesce(c.evidence, '{}') || jsonb_build_object('behaviour', f.behaviour) else c.evidence end
            from unnest($1::bigint[], $2::jsonb[]) f (id, behaviour) where c.id = f.id returning c.diff_id, f.behaviour)
        insert into behaviours select diff_id, $3, behaviour from stored where $3::text is not null order by diff_id on conflict do nothing",
        ids as _,
        behaviours as _,
        revision,
    );
    update.execute(db).await?;
    Ok(())
}

/// Notes with the run how many of its changes still wait, and returns that.
pub async fn count_awaited(db: &mut PgConnection, run_id: RunId) -> Result<i64> {
    let update = query_scalar!(
        "update runs set proving = (select count(*) from changes where run_id = $1 and proof = 'awaited') where id = $1 returning proving",
        run_id.0
    );
    Ok(update.fetch_one(db).await?)
}

/// Returns the changes for which that is news.
pub async fn set_exceptions(db: &mut PgConnection, run_id: RunId, exceptions: &[ChangeId]) -> Result<Vec<ChangeId>> {
    let update = query_scalar!(
        "update changes set is_exception = not is_exception where run_id = $1 and is_exception <> (id = any($2)) returning id",
        run_id.0,
        exceptions as _,
    );
    Ok(update.fetch_all(db).await?)
}

/// The valid changes whose instructions grow by no more than this. Of source code, the bytes count.
pub async fn within_limits(db: &mut PgConnection, run_id: RunId, growth_percent: i32) -> Result<Vec<ChangeId>> {
    let changes = query_scalar!(
        "select id from changes c where run_id = $1 and case when evidence -> 'behaviour' ? 'compiler'
            then 100 * (select size from contents where hash = c.new_hash) <= (100 + $2::integer) * (select size from contents where hash = c.old_hash)
            else evidence ->> 'validation' in ('valid', 'fixed')
                and 100 * (digest #>> '{measures,new,instructions}')::bigint <= (100 + $2) * (digest #>> '{measures,old,instructions}')::bigint end
        order by id",
        run_id.0,
        growth_percent,
    );
    Ok(changes.fetch_all(db).await?)
}
