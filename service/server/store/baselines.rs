//! The runs on protected branches, each of which leaves a baseline.

use super::Db;
use crate::server::model::Result;
use crate::server::model::baselines::Landmark;
use crate::server::model::branches::{Named, Placement};
use crate::server::model::changes::Sides;
use crate::server::model::history::{Appearance, Decided, Stop};
use crate::wire::{ChangeId, Decider, DecisionKind, HistoryEntry, ProjectId, RunId};
use sqlx::{query, query_as, query_scalar};

/// The run that left the suite's current baseline on a release branch, or else on the baseline branch.
pub async fn newest(
    db: impl Db<'_>,
    project_id: ProjectId,
    suite: &str,
    release_branch: Option<&str>,
) -> Result<Option<RunId>> {
    let run = query_scalar!(
        "select id from runs where (project_id, suite, line) = ($1, $2, 'protected ' || $3) and not is_discarded
            and status <> 'processing' and output_manifest is not null order by place desc, id desc limit 1",
        project_id.0,
        suite,
        release_branch.unwrap_or_default(),
    );
    Ok(run.fetch_optional(db).await?)
}

/// The branches that each of a project's runs named, and where it was placed by them. Oldest first.
pub async fn placements(db: impl Db<'_>, project_id: ProjectId) -> Result<Vec<(RunId, Named, Placement)>> {
    let rows = query!(
        "select id, pull_request, branch, target_branch, on_baseline_branch, release_branch from runs
        where project_id = $1 order by id",
        project_id.0,
    );
    let rows = rows.map(|row| {
        let named =
            Named { is_pull_request: row.pull_request.is_some(), branch: row.branch, target_branch: row.target_branch };
        (row.id, named, Placement { on_protected_branch: row.on_baseline_branch, release_branch: row.release_branch })
    });
    Ok(rows.fetch_all(db).await?)
}

pub async fn set_placement(db: impl Db<'_>, id: RunId, placement: &Placement) -> Result<()> {
    let update = query!(
        "update runs set on_baseline_branch = $2, release_branch = $3 where id = $1",
        id.0,
        placement.on_protected_branch,
        placement.release_branch,
    );
    update.execute(db).await?;
    Ok(())
}

/// The runs of these commits that have left a baseline, or are about to.
///
/// A run that is still processing counts if it began to before `asking` did, so no two can wait for each other.
pub async fn of_commits(
    db: impl Db<'_>,
    project_id: ProjectId,
    suite: &str,
    commits: &[String],
    asking: Option<RunId>,
) -> Result<Vec<Landmark>> {
    let runs = query_as!(
        Landmark,
        r#"select id, commit, release_branch, output_manifest is not null as "is_planned!", status = 'passed' as "has_passed!",
            baseline_commit from runs
        where project_id = $1 and suite = $2 and commit = any($3) and on_baseline_branch and not is_discarded and case status
            when 'processing' then active_at < coalesce((select active_at from runs where id = $4), 'infinity')
            else output_manifest is not null end"#,
        project_id.0,
        suite,
        commits,
        asking as _,
    );
    Ok(runs.fetch_all(db).await?)
}

/// The latest run of the commit that starts so.
pub async fn of_commit(db: impl Db<'_>, project_id: ProjectId, suite: &str, start: &str) -> Result<Option<RunId>> {
    let run = query_scalar!(
        r#"select max(id) as "id: RunId" from runs where project_id = $1 and suite = $2 and starts_with(commit, $3)
            and on_baseline_branch and status <> 'processing' and output_manifest is not null"#,
        project_id.0,
        suite,
        start,
    );
    Ok(run.fetch_one(db).await?)
}

/// The changes that a run brings into the baseline.
pub async fn accepted(db: impl Db<'_>, run_id: RunId, with_unvalidated: bool) -> Result<Vec<Sides>> {
    let changes = query_as!(
        Sides,
        r#"select id as "id!", path as "path!", old_path, old_hash, new_hash from listed_changes
        where run_id = $1 and state in ('approved', 'no-review') and kind = 'output' and verdict is not null and ($2 or not awaits_validation)
        order by id"#,
        run_id.0,
        with_unvalidated,
    );
    Ok(changes.fetch_all(db).await?)
}

/// The suite's runs on the baseline branch that have all their diffs, in the order of their commits.
pub async fn stops(db: impl Db<'_>, project_id: ProjectId, suite: &str) -> Result<Vec<Stop>> {
    let stops = query_as!(
        Stop,
        "select id as run, place, partial from runs where project_id = $1 and suite = $2 and on_baseline_branch
            and release_branch is null and not is_discarded and status <> 'processing' and output_manifest is not null order by place, id",
        project_id.0,
        suite,
    );
    Ok(stops.fetch_all(db).await?)
}

/// Their changes of meaning and renames that start or end at `path`.
pub async fn appearances(db: impl Db<'_>, project_id: ProjectId, suite: &str, path: &str) -> Result<Vec<Appearance>> {
    let rows = query!(
        r#"select c.id as "change_id!", c.run_id as "run_id!", c.path as "path!", c.old_path, c.verdict as "verdict!",
            c.state as "state!", c.meaning as "meaning!", r.commit, r.created_at as "created_at!",
            d.author as "decided_by?", d.comment as "comment?", d.pull_request
        from changes c join runs r on r.id = c.run_id left join decisions d on d.id = c.decision_id
        where (c.path = $3 or c.old_path = $3) and c.meaning is not null and r.project_id = $1 and r.suite = $2
            and r.on_baseline_branch and r.release_branch is null and not r.is_discarded and r.status <> 'processing'
            and (c.verdict not in ('identical', 'equivalent') or c.verdict is not null and c.old_path is not null)"#,
        project_id.0,
        suite,
        path,
    );
    let rows = rows.map(|row| Appearance {
        meaning: row.meaning,
        entry: HistoryEntry {
            change_id: row.change_id,
            run_id: row.run_id,
            path: row.path,
            old_path: row.old_path,
            verdict: row.verdict,
            state: row.state,
            commit: row.commit,
            decided_by: row.decided_by,
            comment: row.comment,
            pull_request: row.pull_request,
            deciders: Vec::new(),
            revert: None,
            created_at: row.created_at,
        },
    });
    Ok(rows.fetch_all(db).await?)
}

/// The standing decisions on any of these changes, oldest first.
pub async fn decisions(db: impl Db<'_>, changes: &[ChangeId]) -> Result<Vec<Decided>> {
    let decisions = query!(
        r#"select author as "name!", d.kind as "kind!: DecisionKind", comment as "comment!", pull_request, bool_or(a.whole) as "whole!",
            array_remove(array_agg(distinct variant), null) as "variants!"
        from applied a join decisions d on d.id = a.decision_id left join unnest(a.variants) variant on true
        where a.change_id = any($1) and a.undone_by is null group by d.id order by d.id"#,
        changes as _,
    );
    let decisions = decisions.map(|row| Decided {
        decider: Decider { name: row.name, kind: row.kind, comment: row.comment, pull_request: row.pull_request },
        variants: (!row.whole).then_some(row.variants),
    });
    Ok(decisions.fetch_all(db).await?)
}

/// Whether a run on this branch has all its diffs.
pub async fn has_runs(db: impl Db<'_>, project_id: ProjectId, branch: &str) -> Result<bool> {
    let found = query_scalar!(
        r#"select exists (select from runs where project_id = $1 and branch = $2 and pull_request is null
            and status <> 'processing' and output_manifest is not null) as "any!""#,
        project_id.0,
        branch,
    );
    Ok(found.fetch_one(db).await?)
}

/// The commit whose expectations the run with this key is compared with.
pub async fn commit_by_key(
    db: impl Db<'_>,
    project_id: ProjectId,
    suite: &str,
    key: Option<&str>,
) -> Result<Option<String>> {
    let commit = query_scalar!(
        "select baseline_commit from runs where project_id = $1 and suite = $2 and key = $3",
        project_id.0,
        suite,
        key
    );
    Ok(commit.fetch_optional(db).await?.flatten())
}
