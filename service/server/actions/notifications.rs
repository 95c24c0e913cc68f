//! Keeps a commit's status and a pull request's comment true.
//!
//! A job carries no status. It reads what is true when its turn comes, and a project's jobs run one by one, so a late retry
//! cannot overwrite anything newer.

use super::{App, overview};
use crate::server::model::{Result, checks};
use crate::server::outside::forges::{self, Comment, CommitStatus, Forge, Rest};
use crate::server::outside::guard::Failure;
use crate::server::store::{self, jobs::Job};
use crate::wire::{ContentHash, Run, RunId};

/// GitHub takes 65,536 characters, and GitLab more.
const LONGEST_COMMENT: usize = 60_000;

type Outcome = std::result::Result<(), Failure>;

/// Returns the seconds until the next attempt, if there is to be one.
pub async fn notify(app: &App, job: &Job, run_id: RunId) -> Result<Option<f64>> {
    let (account, run) =
        tokio::try_join!(store::forges::get(&app.db, job.project_id), store::runs::get(&app.db, run_id))?;
    let Some((account, run)) = account.zip(run) else { return Ok(None) };
    let (forge, base_url) =
        (forges::of_kind(account.forge.kind), app.public_url.as_deref().unwrap_or(&account.base_url));
    let to = Connection { forge, rest: forge.connect(&app.outbound, &account), base_url };
    // What the forge will never take must not hold up the rest of the project's calls.
    let is_final = |failure: &Failure| {
        failure.retry_after.is_none() && matches!(failure.status, Some(400 | 403 | 404 | 410 | 422))
    };
    let mut failure = status(app, &to, &run).await?.err();
    if failure.as_ref().is_none_or(is_final) {
        failure = comment(app, &to, &run).await?.err().or(failure);
    }
    if failure.is_some() || to.rest.has_called() {
        let error = failure.as_ref().map(|failure| format!("run {}: {}", run.id, failure.message));
        store::forges::set_error(&app.db, job.project_id, error.as_deref()).await?;
    }
    Ok(failure.filter(|failure| !is_final(failure)).map(|failure| failure.delay(job.attempts)))
}

/// A project's forge, ready to be called.
struct Connection<'a> {
    forge: &'static dyn Forge,
    rest: Rest<'a>,
    /// Where the service is, for links.
    base_url: &'a str,
}

async fn status(app: &App, to: &Connection<'_>, run: &Run) -> Result<Outcome> {
    let (Some(commit), Some(run)) = (&run.commit, checks::decisive(store::runs::latest_of_commit(&app.db, run).await?))
    else {
        return Ok(Ok(()));
    };
    let (subject, shown) = (format!("status {} {commit}", run.suite), format!("{} {}", run.id, run.status));
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    if posted.is_some_and(|post| post.body_hash.as_ref() == Some(&shown)) {
        return Ok(Ok(()));
    }
    // A call that seems to fail may still have worked.
    store::forges::set_post(&app.db, run.project_id, &subject, None, None).await?;
    let status = CommitStatus { commit, run: &run, url: format!("{}/runs/{}", to.base_url, run.id) };
    let outcome = to.forge.set_status(&to.rest, &status).await;
    if outcome.is_ok() {
        store::forges::set_post(&app.db, run.project_id, &subject, Some(&shown), None).await?;
    }
    Ok(outcome)
}

/// One comment covers all suites. A pull request gets none until it changes some output.
async fn comment(app: &App, to: &Connection<'_>, run: &Run) -> Result<Outcome> {
    let base_url = to.base_url;
    let Some(number) = run.pull_request else { return Ok(Ok(())) };
    let (runs, subject) = (store::runs::latest_of_pull_request(&app.db, run).await?, format!("comment {number}"));
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    if posted.is_none() && !runs.iter().any(checks::deserves_comment) {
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
    let hash = ContentHash::of(body.as_bytes()).to_string();
    if posted.is_some_and(|post| post.body_hash.as_ref() == Some(&hash)) {
        return Ok(Ok(()));
    }
    let post = store::forges::set_post(&app.db, run.project_id, &subject, None, None).await?;
    let marker = format!("<!-- spirv-review {} -->", post.marker);
    match to
        .forge
        .put_comment(&to.rest, &Comment { pull_request: number, known: post.comment_id, marker, text: &body })
        .await
    {
        Ok(id) => {
            store::forges::set_post(&app.db, run.project_id, &subject, Some(&hash), Some(id)).await.map(|_| Ok(()))
        }
        Err(failure) => Ok(Err(failure)),
    }
}
