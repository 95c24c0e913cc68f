//! The facts that carrying decisions over rests on.

use crate::server::model::Result;
use crate::server::model::carrying::{Arrival, Destination, Line, Precedent, Sighting};
use crate::server::model::order::Place;
use crate::wire::{ChangeId, ContentHash, DecisionId, ItemId, RunId};
use sqlx::{PgConnection, query, query_as, query_scalar};
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

/// Those of the runs that are processed, in an order in which each may take decisions from the ones before it.
pub async fn destinations(db: &mut PgConnection, ids: &[RunId]) -> Result<Vec<Destination>> {
    let runs = query!(
        r#"select id, pull_request, branch, place, is_discarded, commit, engine_version, on_baseline_branch, merge_queue,
            stored_baseline or merge_queue or exists (select from runs base
                where (base.project_id, base.commit, base.suite) = (r.project_id, r.baseline_commit, r.suite) and base.on_baseline_branch)
                as "follows_a_run!",
            array(select distinct pull_request from contained_runs where run_id = r.id) as "contained!"
        from runs r where id = any($1) and status not in ('uploading', 'processing')
        order by on_baseline_branch, merge_queue, case when on_baseline_branch then place end, id"#,
        ids as _,
    );
    let runs = runs.map(|run| Destination {
        id: run.id,
        line: Line::new(run.pull_request, run.branch.as_deref()),
        place: if run.merge_queue { Place::MAX } else { run.place },
        is_discarded: run.is_discarded,
        commit: run.commit,
        engine_version: run.engine_version.unwrap_or_default(),
        on_baseline_branch: run.on_baseline_branch,
        merge_queue: run.merge_queue,
        follows_a_run: run.follows_a_run,
        contained: run.contained,
    });
    Ok(runs.fetch_all(db).await?)
}

/// The other runs that a decision may bear on, and that have a change with the path and meaning of one that it covers.
///
/// A pull request may have had dozens of large runs. Where such a change is pending in one that is replaced, it can
/// stay so until someone decides there.
pub async fn runs_with_its_changes(db: &mut PgConnection, decision_id: DecisionId) -> Result<Vec<RunId>> {
    let runs = query_scalar!(
        r#"with d as (select * from decisions where id = $1),
        own as (select r.id, r.commit from d join runs r using (project_id, suite, pull_request)),
        candidates as (
            select id from own
            union select r.id from d join runs r using (project_id, suite, branch) where d.pull_request is null and r.pull_request is null
                and (not r.on_baseline_branch or r.id > d.run_id or r.place >= (
                    select min(place) from (
                        select before.place from runs made_in join runs before using (project_id, suite, line)
                        where made_in.id = d.run_id and before.place <= made_in.place and not before.is_discarded
                        order by before.place desc limit $2) near))
            union select r.id from d join runs r using (project_id, suite) where d.pull_request is not null
                and (r.on_baseline_branch or r.merge_queue) and r.id > least(d.run_id, (select min(id) from own))
            union select r.id from d join runs r using (project_id, suite) where d.pull_request is not null
                and r.merge_queue and r.status in ('pending', 'rejected')
            union select r.id from d join runs r using (project_id, suite)
                where r.own_commits && array(select commit from own where commit is not null))
        select r.id as "id!: RunId" from d, candidates join runs r using (id),
            lateral (select r.id > d.run_id or r.on_baseline_branch
                or (select successor_id from successors where run_id = r.id) is null as is_of_interest offset 0) run
        where r.id <> d.run_id and exists (
            select from decision_items i join changes c on c.run_id = r.id and c.path = i.path
            where i.decision_id = d.id and c.meaning = i.meaning and (is_of_interest or c.state <> 'pending'))"#,
        decision_id.0,
        EARLIER_RUNS,
    );
    Ok(runs.fetch_all(db).await?)
}

/// A decision on a protected branch reaches back so many runs, for those that show the same landing.
const EARLIER_RUNS: i64 = 50;

/// The runs that hold a pull request's run, and so may take its decisions.
pub async fn runs_containing(db: &mut PgConnection, id: RunId) -> Result<Vec<RunId>> {
    let runs = query_scalar!(
        r#"select r.id as "id!: RunId" from runs inside join runs r using (project_id, suite)
        where inside.id = $1 and r.pull_request is distinct from inside.pull_request
            and r.own_commits && array_remove(array[inside.commit, case when inside.merge_queue then inside.own_commits[1] end], null)"#,
        id.0,
    );
    Ok(runs.fetch_all(db).await?)
}

/// The run's changes whose path and meaning some decision in the suite has covered. Other pull requests' decisions are
/// loaded only where they can count, as there may be thousands.
pub async fn arrivals(db: &mut PgConnection, run: &Destination) -> Result<BTreeMap<ChangeId, Arrival>> {
    let rows = query!(
        r#"select c.id as "change_id!", c.state as "state!", c.path as "path!", c.old_path, c.new_hash, i.id as "item_id!",
            i.old_path as decided_old_path, i.whole as "whole!", i.engine_version as "engine_version!", d.id as "decision_id!",
            d.kind as "kind!", d.run_id as "made_in!", d.pull_request, d.branch,
            exists (select from decisions u where u.undoes = d.id) as "is_undone!",
            exists (select from coverage v where (v.change_id, v.item_id) = (c.id, i.id) offset 0) as "is_applied!"
        from runs r join changes c on c.run_id = r.id,
            lateral (select * from decision_items where path = c.path and meaning = c.meaning offset 0) i
            join decisions d on d.id = i.decision_id
        where r.id = $1 and d.project_id = r.project_id and d.suite = r.suite
            and ($2 or d.pull_request is null or d.pull_request = r.pull_request or d.pull_request = any($3))"#,
        run.id.0,
        run.takes_from_any_pull_request(),
        &run.contained,
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let mut sightings = HashMap::new();
    if (run.takes_from_any_pull_request() || !run.contained.is_empty()) && !rows.is_empty() {
        sightings = sightings_of(db, run, &Vec::from_iter(rows.iter().map(|row| row.item_id))).await?;
    }
    let mut arrivals: BTreeMap<ChangeId, Arrival> = BTreeMap::new();
    for row in rows {
        let arrival = Arrival {
            state: row.state,
            path: row.path,
            old_path: row.old_path,
            new_hash: row.new_hash,
            precedents: Vec::new(),
        };
        arrivals.entry(row.change_id).or_insert(arrival).precedents.push(Precedent {
            item: row.item_id,
            decision: row.decision_id,
            kind: row.kind,
            is_undone: row.is_undone,
            is_applied: row.is_applied,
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

/// Where else items apply on the run's protected branch, and in the runs that speak for the pull requests for it.
async fn sightings_of(
    db: &mut PgConnection,
    run: &Destination,
    items: &[ItemId],
) -> Result<HashMap<ItemId, Vec<Sighting>>> {
    let rows = query!(
        r#"with seen as materialized (
            select v.item_id, s.id, s.state, s.new_hash, s.run_id
            from coverage v, lateral (select * from changes where id = v.change_id limit 1) s where v.item_id = any($2) and s.run_id <> $1),
        speaking as materialized (
            select r.id, r.commit, r.place, r.is_discarded, r.pull_request, r.merge_queue from runs r
            where r.id = any(array(select distinct run_id from seen))
                and r.release_branch is not distinct from (select release_branch from runs where id = $1) and case
                    when r.merge_queue then (select successor_id from successors where run_id = r.id) is null
                    when r.pull_request is null then r.on_baseline_branch
                    else r.id = (select id from runs where (project_id, suite, line) = (r.project_id, r.suite, r.line) and not is_discarded
                        and status <> 'processing' and output_manifest is not null order by place desc, id desc limit 1) end)
        select s.item_id as "item_id!", s.id as "change_id!", s.state as "state!", s.new_hash, r.id as "run_id!", r.commit,
            r.place as "place!", r.is_discarded as "is_discarded!", r.pull_request
        from seen s join speaking r on r.id = s.run_id
        where not r.merge_queue or r.pull_request = (
            select d.pull_request from decision_items i join decisions d on d.id = i.decision_id where i.id = s.item_id)"#,
        run.id.0,
        items as _,
    );
    let mut sightings: HashMap<ItemId, Vec<Sighting>> = HashMap::new();
    for row in rows.fetch_all(db).await? {
        sightings.entry(row.item_id).or_default().push(Sighting {
            change: row.change_id,
            state: row.state,
            new_hash: row.new_hash,
            run: row.run_id,
            commit: row.commit,
            place: row.place,
            is_discarded: row.is_discarded,
            pull_request: row.pull_request,
        });
    }
    Ok(sightings)
}

pub struct Near {
    pub project_id: crate::wire::ProjectId,
    pub place: Place,
    pub partial: bool,
    pub output_manifest: ContentHash,
}

/// The runs on the destination's protected branch that are strictly inside `places`: the `limit` nearest on either
/// side, nearest first.
pub async fn near(
    db: &mut PgConnection,
    run: &Destination,
    places: &RangeInclusive<Place>,
    limit: i64,
) -> Result<Vec<Near>> {
    let runs = query_as!(
        Near,
        r#"with branch as not materialized (
            select o.* from runs own, runs o where own.id = $1 and not o.is_discarded and o.output_manifest is not null
                and (o.project_id, o.suite, o.line) = (own.project_id, own.suite, 'protected ' || coalesce(own.release_branch, '')))
        select project_id as "project_id!: crate::wire::ProjectId", place as "place!", partial as "partial!",
            output_manifest as "output_manifest!: ContentHash" from (
            (select * from branch where place > $3 and place < $2 order by place desc limit $5)
            union all (select * from branch where place > $2 and place < $4 order by place limit $5)) both_sides
        order by abs(place - $2)"#,
        run.id.0,
        run.place,
        places.start(),
        places.end(),
        limit,
    );
    Ok(runs.fetch_all(db).await?)
}
