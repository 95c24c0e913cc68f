//! The service's own baselines. A run on a protected branch leaves one: its own, advanced by what was accepted in it.

use super::{App, carrying};
use crate::server::model::baselines::{self, Ancestry, Source};
use crate::server::model::branches::{self, Placement};
use crate::server::model::{DEFAULT_SUITE, Error, ErrorKind, Result};
use crate::server::store::{self, runs::Terms};
use crate::wire::{Baseline, Manifest, NewRun, Project, ProjectId, Run, RunId};
use sqlx::PgConnection;

/// The baseline that a run is to use.
#[derive(Default)]
pub struct Choice {
    pub files: Manifest,
    pub reason: String,
    pub run_id: Option<RunId>,
}

async fn source(
    app: &App,
    project_id: ProjectId,
    suite: &str,
    ancestry: &Ancestry<'_>,
    asking: Option<RunId>,
) -> Result<Source> {
    let of_ancestors = store::baselines::of_commits(&app.db, project_id, suite, ancestry.commits, asking).await?;
    let mut newest = store::baselines::newest(&app.db, project_id, suite, ancestry.release_branch).await?;
    // A release branch with no run yet must not start empty just because its history was cut off.
    if newest.is_none() && ancestry.is_cut_off {
        newest = store::baselines::newest(&app.db, project_id, suite, None).await?;
    }
    baselines::source(ancestry, &of_ancestors, newest)
}

/// Refuses an upload at once if its history ends before any baseline.
pub async fn check_history(app: &App, project: &Project, run: &NewRun, placement: &Placement) -> Result<()> {
    if run.baseline.is_none() && run.more_ancestors {
        let release_branch = placement.release_branch.as_deref();
        let ancestry = Ancestry { commits: &run.ancestors, is_cut_off: true, release_branch };
        source(app, project.id, run.suite.as_deref().unwrap_or(DEFAULT_SUITE), &ancestry, None).await?;
    }
    Ok(())
}

/// `None` while the run that will leave the baseline is still processing.
pub async fn choose(app: &App, project: &Project, run: &Run, terms: &Terms) -> Result<Option<Choice>> {
    let release_branch = run.release_branch.as_deref();
    let ancestry = Ancestry { commits: &terms.ancestors, is_cut_off: terms.more_ancestors, release_branch };
    let source = source(app, project.id, &run.suite, &ancestry, Some(run.id)).await?;
    let Some(id) = source.run() else {
        return Ok(Some(Choice { reason: source.reason(protected_branch(project, run), None), ..Choice::default() }));
    };
    let earlier = store::runs::reload(&app.db, id).await?;
    if !earlier.status.is_processed() {
        return Ok(None);
    }
    let reason = source.reason(earlier.branch.as_deref().unwrap_or_default(), earlier.commit.as_deref());
    Ok(Some(Choice { files: left_by(app, &earlier, true).await?, reason, run_id: Some(id) }))
}

fn protected_branch<'a>(project: &'a Project, run: &'a Run) -> &'a str {
    run.release_branch.as_ref().unwrap_or(&project.baseline_branch)
}

/// It is worked out when asked for, so that a late approval or an undo counts from then on.
async fn left_by(app: &App, run: &Run, with_unvalidated: bool) -> Result<Manifest> {
    let hash = run.baseline_manifest.as_ref().ok_or_else(|| Error::not_found("baseline"))?;
    let files = store::contents::manifest(&app.db, run.project_id, hash).await?;
    Ok(baselines::advanced(files, store::baselines::accepted(&app.db, run.id, with_unvalidated).await?))
}

/// Makes a run on a protected branch that branch's newest, unless a younger commit has had its run already.
pub async fn advance(db: &mut PgConnection, run: &Run) -> Result<()> {
    let Some(newest) =
        store::baselines::newest(&mut *db, run.project_id, &run.suite, run.release_branch.as_deref()).await?
    else {
        return store::baselines::set_newest(db, run).await;
    };
    let (own, other) =
        (store::baselines::landmark(&mut *db, run.id).await?, store::baselines::landmark(&mut *db, newest).await?);
    let supersedes = baselines::supersedes(&own, &other);
    if supersedes {
        store::baselines::set_newest(&mut *db, run).await?;
    }
    store::baselines::forget_ancestors(db, if supersedes { newest } else { run.id }).await
}

/// Places a project's earlier runs anew, after its protected branches have changed.
pub async fn adopt_earlier_runs(db: &mut PgConnection, project: &Project, former_baseline_branch: &str) -> Result<()> {
    let returning = store::baselines::last_on_branch(&mut *db, project.id, &project.baseline_branch).await?;
    let is_switch = project.baseline_branch != former_baseline_branch && !returning.is_empty();
    let mut adopted = Vec::new();
    for (id, named, earlier) in store::baselines::placements(&mut *db, project.id).await? {
        if let Some(now) = branches::place_again(project, &named, &earlier, is_switch) {
            store::baselines::set_placement(&mut *db, id, &now).await?;
            adopted.extend(now.on_protected_branch.then_some(id));
        }
    }
    adopted.extend(returning.into_iter().filter(|_| is_switch));
    for id in adopted {
        let run = store::runs::reload(&mut *db, id).await?;
        if run.status.is_processed() && run.output_manifest.is_some() {
            carrying::into_run(db, id).await?;
            advance(db, &run).await?;
        }
    }
    Ok(())
}

/// A suite's current baseline on a protected branch, or that of one commit.
pub async fn get(
    app: &App,
    project: &Project,
    suite: &str,
    branch: Option<&str>,
    commit: Option<&str>,
) -> Result<Baseline> {
    let release_branch = branch.filter(|&branch| branch != project.baseline_branch);
    let id = match commit {
        Some(commit) => store::baselines::of_commit(&app.db, project.id, suite, commit).await?,
        None => store::baselines::newest(&app.db, project.id, suite, release_branch).await?,
    };
    let (branch, at) = (branch.unwrap_or(&project.baseline_branch), commit.map_or("", |_| " at this commit"));
    let message = format!("there is no baseline, since the suite {suite} has had no run on {branch}{at}");
    let run = store::runs::reload(&app.db, id.ok_or(Error::new(ErrorKind::NotFound, message))?).await?;
    Ok(Baseline { files: left_by(app, &run, false).await?, run_id: run.id, commit: run.commit })
}
