//! Which decisions apply to which changes, the facts that carrying them over rests on, and the states that follow.

use crate::server::model::Result;
use crate::server::model::carrying::{Arrival, Destination, Line, Precedent, Sighting};
use crate::server::model::states::{Outcome, Standing};
use crate::wire::{ChangeId, DecisionId, DecisionKind, ItemId, Run, RunId};
use sqlx::types::Json;
use sqlx::{PgConnection, query, query_as, query_scalar};
use std::collections::{BTreeMap, HashMap};

pub async fn destinations(db: &mut PgConnection, ids: &[RunId]) -> Result<Vec<Destination>> {
    let runs = query!(
        r#"select id, pull_request, branch, commit, engine_version, on_baseline_branch, merge_queue, stored_baseline,
            (select max(id) from runs p where r.on_baseline_branch and p.on_baseline_branch and p.project_id = r.project_id
                and p.suite = r.suite and p.release_branch is not distinct from r.release_branch
                and p.id < r.id and not p.partial and p.status in ('pending', 'rejected', 'passed'))
                as "previous_on_branch: RunId"
        from runs r where id = any($1) order by id"#,
        ids as _,
    );
    let runs = runs.map(|run| Destination {
        id: run.id,
        line: Line::new(run.pull_request, run.branch.as_deref()),
        commit: run.commit,
        engine_version: run.engine_version.unwrap_or_default(),
        on_baseline_branch: run.on_baseline_branch,
        merge_queue: run.merge_queue,
        stored_baseline: run.stored_baseline,
        previous_on_branch: run.previous_on_branch,
    });
    Ok(runs.fetch_all(db).await?)
}

/// The suite's later runs, and those that wait in a merge queue, that are concluded and have a change with the path and meaning of one that a decision covers.
pub async fn later_runs_with_its_changes(db: &mut PgConnection, decision_id: DecisionId) -> Result<Vec<RunId>> {
    let runs = query_scalar!(
        "select r.id from decisions d join runs r on r.project_id = d.project_id and r.suite = d.suite
            and (r.id > d.run_id or r.id < d.run_id and r.merge_queue and r.status = 'pending')
        where d.id = $1 and r.status not in ('uploading', 'processing') and exists (
            select from decision_items i join changes c on c.run_id = r.id and c.path = i.path
            where i.decision_id = d.id and c.meaning = i.meaning)",
        decision_id.0,
    );
    Ok(runs.fetch_all(db).await?)
}

/// The run's changes whose path and meaning some decision in another run of the suite has covered. Other pull
/// requests' decisions are loaded only where they can count, as there may be thousands.
pub async fn arrivals(db: &mut PgConnection, run: &Destination) -> Result<BTreeMap<ChangeId, Arrival>> {
    let rows = query!(
        r#"select c.id as "change_id!", c.state as "state!", c.old_path, i.id as "item_id!", i.old_path as decided_old_path,
            i.whole as "whole!", i.engine_version as "engine_version!", d.id as "decision_id!", d.kind as "kind!",
            d.run_id as "made_in!", d.pull_request, d.branch, exists (select from decisions u where u.undoes = d.id) as "is_undone!"
        from runs r join changes c on c.run_id = r.id,
            lateral (select * from decision_items where path = c.path and meaning = c.meaning offset 0) i
            join decisions d on d.id = i.decision_id
        where r.id = $1 and d.project_id = r.project_id and d.suite = r.suite and d.run_id <> r.id
            and ($2 or d.pull_request is null or d.pull_request = r.pull_request)"#,
        run.id.0,
        run.takes_from_pull_requests(),
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let (mut sightings, mut landings) = (HashMap::new(), HashMap::new());
    if run.takes_from_pull_requests() && !rows.is_empty() {
        sightings = sightings_of(db, run, &Vec::from_iter(rows.iter().map(|row| row.item_id))).await?;
        landings = last_other_landings(db, run.id, &Vec::from_iter(rows.iter().map(|row| row.change_id))).await?;
    }
    let mut arrivals: BTreeMap<ChangeId, Arrival> = BTreeMap::new();
    for row in rows {
        let last_other_landing = landings.get(&row.change_id).copied();
        let arrival = Arrival { state: row.state, old_path: row.old_path, last_other_landing, precedents: Vec::new() };
        arrivals.entry(row.change_id).or_insert(arrival).precedents.push(Precedent {
            item: row.item_id,
            decision: row.decision_id,
            kind: row.kind,
            is_undone: row.is_undone,
            made_in: row.made_in,
            line: Line::new(row.pull_request, row.branch.as_deref()),
            old_path: row.decided_old_path,
            whole: row.whole,
            engine_version: row.engine_version,
            sightings: sightings.remove(&row.item_id).unwrap_or_default(),
        });
    }
    Ok(arrivals)
}

/// Where items apply on the run's protected branch, and in the latest runs of the pull requests for it.
async fn sightings_of(
    db: &mut PgConnection,
    run: &Destination,
    items: &[ItemId],
) -> Result<HashMap<ItemId, Vec<Sighting>>> {
    let rows = query!(
        r#"with latest as (
            select max(p.id) as last, max(p.id) filter (where not p.merge_queue) as outside_queue
            from runs p join runs r on p.project_id = r.project_id and p.suite = r.suite
            where r.id = $1 and p.pull_request is not null and p.status <> 'processing' and p.output_manifest is not null
            group by p.pull_request),
        speaking as (select unnest(array[last, outside_queue]) as id from latest)
        select v.item_id as "item_id!", s.id as "change_id!", s.state as "state!", r.id as "run_id!", r.commit,
            r.on_baseline_branch as "on_baseline_branch!", not r.on_baseline_branch as "is_latest!"
        from coverage v, lateral (select * from changes where id = v.change_id limit 1) s join runs r on r.id = s.run_id
        where v.item_id = any($2) and r.release_branch is not distinct from (select release_branch from runs where id = $1)
            and (r.on_baseline_branch or r.id in (select id from speaking) and (not r.merge_queue or r.pull_request = (
                select d.pull_request from decision_items i join decisions d on d.id = i.decision_id where i.id = v.item_id)))"#,
        run.id.0,
        items as _,
    );
    let mut sightings: HashMap<ItemId, Vec<Sighting>> = HashMap::new();
    for row in rows.fetch_all(db).await? {
        sightings.entry(row.item_id).or_default().push(Sighting {
            change: row.change_id,
            state: row.state,
            run: row.run_id,
            commit: row.commit,
            on_baseline_branch: row.on_baseline_branch,
            is_latest: row.is_latest,
        });
    }
    Ok(sightings)
}

/// For each change, the last run on the run's protected branch that accepted a change of another meaning to its path.
async fn last_other_landings(
    db: &mut PgConnection,
    run_id: RunId,
    changes: &[ChangeId],
) -> Result<HashMap<ChangeId, RunId>> {
    let rows = query!(
        r#"select c.id, max(l.id) as "landing!: RunId"
        from runs r, changes c, lateral (select * from changes where path in (c.path, c.old_path) and meaning <> c.meaning offset 0) other
            join runs l on l.id = other.run_id
        where r.id = $1 and c.id = any($2) and other.state in ('approved', 'no-review')
            and l.project_id = r.project_id and l.suite = r.suite and l.on_baseline_branch
            and l.release_branch is not distinct from r.release_branch
        group by c.id"#,
        run_id.0,
        changes as _,
    );
    Ok(rows.map(|row| (row.id, row.landing)).fetch_all(db).await?.into_iter().collect())
}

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
