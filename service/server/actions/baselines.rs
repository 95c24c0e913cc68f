//! The service's own baselines. A run on a protected branch leaves one: its own, advanced by what was accepted in it.

use super::{App, carrying};
use crate::server::model::baselines::{self, Ancestry, Source};
use crate::server::model::branches::{self, Placement};
use crate::server::model::{DEFAULT_SUITE, Error, ErrorKind, Result, changes::Sides, uploads, withdrawals};
use crate::server::store::{self, runs::Terms};
use crate::wire::{AncestorQuery, Baseline, JudgedAncestor, Manifest, NewRun, Project, ProjectId, Run, RunId};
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
    let (accepted, withdrawn) = tokio::try_join!(
        store::baselines::accepted(&app.db, run.id, with_unvalidated),
        store::inherited::withdrawn(&app.db, run.id, false)
    )?;
    Ok(withdrawals::take_out(baselines::advanced(files, accepted), withdrawn))
}

/// Takes into a pull request's baseline what was approved in those that it is stacked on. Returns those changes.
pub async fn stack(app: &App, run: &Run, choice: &mut Choice, outputs: &Manifest) -> Result<Vec<Sides>> {
    let mut taken = Vec::new();
    if run.pull_request.is_some() && !run.merge_queue {
        for lower in store::inherited::lower_runs(&app.db, run.id).await? {
            let of_lower =
                baselines::stack(&mut choice.files, outputs, store::inherited::approved(&app.db, lower).await?);
            if !of_lower.is_empty() {
                choice.reason += &format!(", with what was approved in run {lower}");
            }
            taken.extend(of_lower);
        }
    }
    Ok(taken)
}

/// Which commit's expectations a push to a protected branch is to be compared with.
pub async fn judged_ancestor(app: &App, project: &Project, query: &AncestorQuery) -> Result<JudgedAncestor> {
    uploads::check_ancestors(&query.ancestors)?;
    let suite = query.suite.as_deref().unwrap_or(DEFAULT_SUITE);
    let release_branch = query.branch.as_deref().filter(|branch| project.is_release_branch(branch));
    let (mut runs, of_other_shards) = tokio::try_join!(
        store::baselines::of_commits(&app.db, project.id, suite, &query.ancestors, None),
        store::baselines::commit_by_key(&app.db, project.id, suite, query.key.as_deref())
    )?;
    runs.retain(|run| run.release_branch.as_deref() == release_branch);
    let Some((own, earlier)) = query.ancestors.split_first() else { return Ok(JudgedAncestor::default()) };
    let own_run = runs.iter().filter(|run| run.commit.as_ref() == Some(own)).max_by_key(|run| run.id);
    let if_earlier = |commit: Option<String>| commit.filter(|commit| earlier.contains(commit));
    let nearest = baselines::nearest(earlier, release_branch, &runs).map(|(distance, _)| earlier[distance].clone());
    let newest = store::baselines::newest(&app.db, project.id, suite, release_branch).await?;
    Ok(JudgedAncestor {
        has_other_runs: newest.is_some_and(|newest| own_run.is_none_or(|own| own.id != newest)),
        commit: if_earlier(of_other_shards)
            .or(nearest)
            .or(if_earlier(own_run.and_then(|run| run.baseline_commit.clone()))),
        has_passed: own_run.is_some_and(|run| run.has_passed),
    })
}

/// Places a project's earlier runs anew, after its protected branches have changed.
pub async fn adopt_earlier_runs(db: &mut PgConnection, project: &Project, former_baseline_branch: &str) -> Result<()> {
    let is_switch = project.baseline_branch != former_baseline_branch
        && store::baselines::has_runs(&mut *db, project.id, &project.baseline_branch).await?;
    let mut adopted = Vec::new();
    for (id, named, earlier) in store::baselines::placements(&mut *db, project.id).await? {
        if let Some(now) = branches::place_again(project, &named, &earlier, is_switch) {
            store::baselines::set_placement(&mut *db, id, &now).await?;
            adopted.extend(now.on_protected_branch.then_some(id));
        }
    }
    for id in adopted {
        carrying::into_run(db, id).await?;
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
