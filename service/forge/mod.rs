//! Keeps a commit's status and a pull request's comment true.
//!
//! A job carries no status. It reads what is true when its turn comes, and a project's jobs run one by one, so a late retry
//! cannot overwrite anything newer.

mod api;

use crate::outbound::Failure;
use crate::review::overview;
use crate::server::{App, Result};
use crate::store::{self, jobs::Job};
use crate::wire::{Run, Status, content_hash};
use api::Api;

/// GitHub takes 65,536 characters, and GitLab more.
const LONGEST_COMMENT: usize = 60_000;

type Outcome = std::result::Result<(), Failure>;

/// Returns the seconds until the next attempt, if there is to be one.
pub async fn notify(app: &App, job: &Job, run_id: i64) -> Result<Option<f64>> {
    let (account, run) =
        tokio::try_join!(store::forges::get(&app.db, job.project_id), store::runs::get(&app.db, run_id))?;
    let Some((account, run)) = account.zip(run) else { return Ok(None) };
    let (api, base_url) = (Api::new(&app.outbound, &account), app.public_url.as_deref().unwrap_or(&account.base_url));
    // What the forge will never take must not hold up the rest of the project's calls.
    let is_final = |failure: &Failure| {
        failure.retry_after.is_none() && matches!(failure.status, Some(400 | 403 | 404 | 410 | 422))
    };
    let mut failure = status(app, &api, &run, base_url).await?.err();
    if failure.as_ref().is_none_or(is_final) {
        failure = comment(app, &api, &run, base_url).await?.err().or(failure);
    }
    if failure.is_some() || api.has_called() {
        let error = failure.as_ref().map(|failure| format!("run {}: {}", run.id, failure.message));
        store::forges::set_error(&app.db, job.project_id, error.as_deref()).await?;
    }
    Ok(failure.filter(|failure| !is_final(failure)).map(|failure| failure.delay(job.attempts)))
}

/// A commit may have runs in several pull requests, and on the baseline branch. It is green only if all are.
///
/// A push to a pull request's branch often makes a second run without its number, which is not to need a second review.
fn decisive(mut runs: Vec<Run>) -> Option<Run> {
    if runs.iter().any(|run| run.pull_request.is_some()) {
        runs.retain(|run| run.pull_request.is_some() || run.on_baseline_branch);
    }
    runs.into_iter().max_by_key(|run| (run.status != Status::Passed, run.status.is_decided(), run.id))
}

async fn status(app: &App, api: &Api<'_>, run: &Run, base_url: &str) -> Result<Outcome> {
    let (Some(commit), Some(run)) = (&run.commit, decisive(store::runs::latest_of_commit(&app.db, run).await?)) else {
        return Ok(Ok(()));
    };
    let (subject, shown) = (format!("status {} {commit}", run.suite), format!("{} {}", run.id, run.status));
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    if posted.is_some_and(|post| post.body_hash.as_ref() == Some(&shown)) {
        return Ok(Ok(()));
    }
    // A call that seems to fail may still have worked.
    store::forges::set_post(&app.db, run.project_id, &subject, None, None).await?;
    let outcome = api.set_status(commit, &run, &format!("{base_url}/runs/{}", run.id)).await;
    if outcome.is_ok() {
        store::forges::set_post(&app.db, run.project_id, &subject, Some(&shown), None).await?;
    }
    Ok(outcome)
}

/// One comment covers all suites. A pull request gets none until it changes some output.
async fn comment(app: &App, api: &Api<'_>, run: &Run, base_url: &str) -> Result<Outcome> {
    let Some(number) = run.pull_request else { return Ok(Ok(())) };
    let (runs, subject) = (store::runs::latest_of_pull_request(&app.db, run).await?, format!("comment {number}"));
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    let has_news = |run: &Run| {
        run.status == Status::Failed
            || run.status.is_processed() && (run.status != Status::Passed || run.approved > 0)
            || run.summary.verdicts.keys().any(|verdict| verdict != "identical")
    };
    if posted.is_none() && !runs.iter().any(has_news) {
        return Ok(Ok(()));
    }
    let mut body = String::new();
    for run in &runs {
        let section = overview::markdown(app, run, base_url).await?;
        if body.len() + section.len() > LONGEST_COMMENT {
            body += &format!("\n[More suites]({base_url}/projects/{}?pull_request={number})\n", run.project);
            break;
        }
        body += &format!("\n{section}");
    }
    let hash = content_hash(body.as_bytes());
    if posted.is_some_and(|post| post.body_hash.as_ref() == Some(&hash)) {
        return Ok(Ok(()));
    }
    let post = store::forges::set_post(&app.db, run.project_id, &subject, None, None).await?;
    match api.put_comment(number, post.comment_id, &format!("<!-- spirv-review {} -->\n", post.marker), &body).await {
        Ok(id) => {
            store::forges::set_post(&app.db, run.project_id, &subject, Some(&hash), Some(id)).await.map(|_| Ok(()))
        }
        Err(failure) => Ok(Err(failure)),
    }
}
