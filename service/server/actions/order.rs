//! Gives a new run its place in its pull request or branch. The caller holds the project's lock.

use crate::server::model::branches::Placement;
use crate::server::model::order::{self, Position, Slot, Version};
use crate::server::model::{DEFAULT_SUITE, Result};
use crate::server::store;
use crate::wire::{NewRun, ProjectId, RunId};
use sqlx::PgConnection;

/// A run off the protected branches keeps no more of its own commits. Without runs there, all history would count.
const MOST_OWN_COMMITS: usize = 250;

pub async fn place(
    db: &mut PgConnection,
    project_id: ProjectId,
    id: RunId,
    new: &NewRun,
    placement: &Placement,
) -> Result<()> {
    let push = new.push.clone().unwrap_or_default();
    // A pull request may be built as a rebased copy, whose history lacks its commit.
    let commits = Vec::from_iter(new.commit.iter().chain(&new.ancestors).cloned());
    let facts = store::order::facts(&mut *db, id, &commits, push.before.as_deref()).await?;
    let has_history = !new.ancestors.is_empty();
    let reaches_back =
        has_history && (!new.more_ancestors || facts.as_ref().is_some_and(|line| line.nearest.is_some()));
    let is_forced = reaches_back && push.before.as_ref().is_some_and(|before| !commits.contains(before));
    let version = Version { commit: new.commit.clone(), patch_set: new.patch_set.map(i64::from), push, is_forced };
    let first = Position { slot: Slot::Last, discards_after: None };
    let position = facts.map_or(first, |line| order::locate(&version, has_history, &line));
    let own_commits = own_commits(db, project_id, new, placement).await?;
    store::order::put(db, id, position, is_forced, own_commits).await
}

/// The commits that a run adds to its protected branch.
async fn own_commits<'a>(
    db: &mut PgConnection,
    project_id: ProjectId,
    new: &'a NewRun,
    placement: &Placement,
) -> Result<&'a [String]> {
    let Some((_, earlier)) = new.ancestors.split_first() else { return Ok(&[]) };
    let suite = new.suite.as_deref().unwrap_or(DEFAULT_SUITE);
    let judged = store::baselines::of_commits(db, project_id, suite, earlier, None).await?;
    let is_on_branch = |commit: &String| {
        judged.iter().any(|run| run.commit.as_ref() == Some(commit))
            || !placement.on_protected_branch && new.baseline_commit.as_ref() == Some(commit)
    };
    let count = 1 + earlier.iter().take_while(|commit| !is_on_branch(commit)).count();
    Ok(&new.ancestors[..if placement.on_protected_branch { count } else { count.min(MOST_OWN_COMMITS) }])
}
