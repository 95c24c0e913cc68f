//! The service's own baselines. A run on the baseline branch leaves one: its own, advanced by what was accepted in it.

use crate::server::{App, Error, Result};
use crate::store::runs::Terms;
use crate::store::{self, Window};
use crate::wire::{Baseline, HistoryEntry, Manifest, NewRun, Page, Project, Run, State};

/// The baseline that a run is to use.
#[derive(Default)]
pub struct Choice {
    pub files: Manifest,
    pub reason: String,
    pub run_id: Option<i64>,
}

fn history_too_short(commits: usize) -> Error {
    let message = format!(
        "the history that was sent is cut off, and none of its {commits} commits has a baseline; deepen the clone with \
         `git fetch --unshallow` (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab), or rebase on the baseline branch"
    );
    Error::conflict("no_baseline", message)
}

/// Refuses an upload at once if its history ends before any baseline, since any other would be a guess.
pub async fn check_history(app: &App, project_id: i64, run: &NewRun) -> Result<()> {
    let (db, suite) = (&app.db, run.suite.as_deref().unwrap_or("default"));
    let is_too_short = run.baseline.is_none()
        && run.more_ancestors
        && store::baselines::newest(db, project_id, suite).await?.is_some()
        && store::baselines::nearest(db, project_id, suite, &run.ancestors, None).await?.is_none();
    if is_too_short { Err(history_too_short(run.ancestors.len())) } else { Ok(()) }
}

/// `None` while the run that will leave the baseline is still processing.
pub async fn choose(app: &App, project: &Project, run: &Run, terms: &Terms) -> Result<Option<Choice>> {
    let (branch, commits) = (&project.baseline_branch, &terms.ancestors);
    let nearest = store::baselines::nearest(&app.db, project.id, &run.suite, commits, Some(run.id)).await?;
    let empty = |why: String| {
        Ok(Some(Choice { reason: format!("Empty, so every output is added: {why}"), ..Choice::default() }))
    };
    let source = match (nearest, store::baselines::newest(&app.db, project.id, &run.suite).await?) {
        (Some(id), _) => id,
        (None, None) => return empty(format!("this suite has had no run on {branch}")),
        (None, Some(id)) if commits.is_empty() => id,
        (None, Some(_)) if terms.more_ancestors => return Err(history_too_short(commits.len())),
        (None, Some(_)) => return empty(format!("no ancestor of this commit has had a run on {branch}")),
    };
    let source = store::runs::reload(&app.db, source).await?;
    if !source.status.is_processed() {
        return Ok(None);
    }
    let why = match commits.iter().position(|commit| Some(commit) == source.commit.as_ref()) {
        Some(0) => format!("the last run of this commit on {branch}"),
        Some(_) => format!("the nearest ancestor with a run on {branch}"),
        None => format!("the newest on {branch}, since the upload came with no git history"),
    };
    let commit = source.commit.as_ref().map(|commit| format!(" at {commit:.10}")).unwrap_or_default();
    let reason = format!("What was accepted up to run {}{commit}, {why}", source.id);
    Ok(Some(Choice { files: left_by(app, &source).await?, reason, run_id: Some(source.id) }))
}

/// It is worked out when asked for, so that a late approval or an undo counts from then on.
async fn left_by(app: &App, run: &Run) -> Result<Manifest> {
    let hash = run.baseline_manifest.as_deref().ok_or_else(|| Error::not_found("baseline"))?;
    let mut files = store::contents::manifest(&app.db, run.project_id, hash).await?;
    for change in store::baselines::accepted(&app.db, run.id).await? {
        files.remove(change.old_path.as_ref().unwrap_or(&change.path));
        files.extend(change.new_hash.map(|hash| (change.path, hash)));
    }
    Ok(files)
}

/// A suite's current baseline, or that of one commit.
pub async fn get(app: &App, project: &Project, suite: &str, commit: Option<&str>) -> Result<Baseline> {
    let id = match commit {
        Some(commit) => store::baselines::of_commit(&app.db, project.id, suite, commit).await?,
        None => store::baselines::newest(&app.db, project.id, suite).await?,
    };
    let (branch, at) = (&project.baseline_branch, commit.map_or("", |_| " at this commit"));
    let message = format!("there is no baseline, since the suite {suite} has had no run on {branch}{at}");
    let run = store::runs::reload(&app.db, id.ok_or(Error { message, ..Error::not_found("baseline") })?).await?;
    Ok(Baseline { files: left_by(app, &run).await?, run_id: run.id, commit: run.commit })
}

/// Each change of a file's meaning, newest first and through renames.
pub async fn history(
    app: &App,
    project_id: i64,
    suite: &str,
    path: &str,
    window: Window,
) -> Result<Page<HistoryEntry>> {
    let (mut entries, mut next) = (Vec::<HistoryEntry>::new(), Some((path.to_owned(), i64::MAX)));
    while let Some((path, before)) = next.take() {
        for entry in store::baselines::history(&app.db, project_id, suite, &path, before).await? {
            next = entry.old_path.clone().map(|old_path| (old_path, entry.change_id)).or(next);
            // A change that waits for its decision is in every run until then. It came with the first, and the last has its fate.
            match entries
                .last_mut()
                .filter(|later| (&later.meaning, &later.old_path) == (&entry.meaning, &entry.old_path))
            {
                Some(later) if entry.state == State::Pending => {
                    (later.commit, later.created_at) = (entry.commit, entry.created_at)
                }
                Some(later) => *later = entry,
                None => entries.push(entry),
            }
        }
    }
    Ok(window.page_of(entries))
}
