//! Keeps a run's status and a pull request's comment true on the forge.
//!
//! A job carries no status. It reads what is true when its turn comes, and a project's jobs run one by one, so a late retry
//! cannot overwrite anything newer. What the forge refuses stays on record as undelivered until it is sent again.

use super::{App, events, overview};
use crate::server::model::{Access, Error, Result, checks};
use crate::server::outside::forges::{Comment, Forge, Login, Rest, RunStatus};
use crate::server::outside::guard::Failure;
use crate::server::store::{self, forges::Account, jobs::Job, jobs::Next};
use crate::wire::{ContentHash, Pipeline, ProjectId, Run, RunId, Undelivered};
use sqlx::PgConnection;
use std::collections::BTreeSet;
use std::time::Instant;

/// GitHub takes 65,536 characters, and GitLab more.
const LONGEST_COMMENT: usize = 60_000;

/// A project's forge, ready to be called.
struct Connection<'a> {
    forge: &'static dyn Forge,
    rest: Rest<'a>,
    /// Where the service is, for links.
    base_url: &'a str,
}

pub(super) fn login(app: &App, account: &Account) -> Login {
    Login { forge: account.forge.clone(), token: app.vault.open(&account.sealed_token) }
}

pub async fn notify(app: &App, job: &Job, run_id: RunId) -> Result<Next> {
    let (account, run) =
        tokio::try_join!(store::forges::get(&app.db, job.project_id), store::runs::get(&app.db, run_id))?;
    let Some((account, run)) = account.zip(run) else { return Ok(Next::Remove) };
    let login = login(app, &account);
    if login.token.is_err() && app.handovers.offer(job, Instant::now()) {
        return Ok(Next::Wait(0.0));
    }
    let (forge, rest) = login.connect(&app.outbound);
    let to = Connection { forge, rest, base_url: app.public_url.as_deref().unwrap_or(&account.base_url) };
    // What the forge will never take must not hold up the rest of the project's calls.
    let may_pass = |failure: &Failure| failure.retry_after.is_some() || !failure.is_refusal();
    let passing_failure = match status(app, &to, &run).await?.filter(may_pass) {
        None => comment(app, &to, &run).await?.filter(may_pass),
        failure => failure,
    };
    Ok(passing_failure.map_or(Next::Remove, |failure| Next::Retry(failure.delay(job.attempts))))
}

/// What a run's status is stored under. Runs with the same one share it.
fn status_subject(run: &Run, pipeline: Option<&Pipeline>) -> Option<String> {
    let place = match (run.pull_request.zip(run.patch_set), pipeline) {
        (Some((change, patch_set)), _) => format!("{change}/{patch_set}"),
        (None, Some(pipeline)) => format!("{} {}", run.commit.as_ref()?, pipeline.id),
        (None, None) => run.commit.clone()?,
    };
    Some(format!("status {} {place}", run.suite))
}

fn comment_subject(run: &Run) -> Option<String> {
    run.pull_request.map(|number| format!("comment {number}"))
}

async fn status(app: &App, to: &Connection<'_>, place: &Run) -> Result<Option<Failure>> {
    let pipeline = store::runs::pipeline(&app.db, place.id).await?;
    let decisive = checks::decisive(store::runs::sharing_status(&app.db, place).await?);
    let Some((subject, run)) = status_subject(place, pipeline.as_ref()).zip(decisive) else { return Ok(None) };
    let alarm = run.summary.evidence.alarm().map(|alarm| format!(" {alarm}")).unwrap_or_default();
    let shown = format!("{} {}{alarm}", run.id, run.status);
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    if posted.is_some_and(|post| post.body_hash.as_ref() == Some(&shown)) {
        return Ok(None);
    }
    store::forges::begin_post(&app.db, run.project_id, &subject, run.id).await?;
    let status =
        RunStatus { place, pipeline: pipeline.as_ref(), run: &run, url: format!("{}/runs/{}", to.base_url, run.id) };
    let outcome = to.forge.set_status(&to.rest, &status).await;
    record(app, run.project_id, &subject, &shown, outcome.map(|()| None)).await
}

/// One comment covers all suites. A pull request gets none until it changes some output.
async fn comment(app: &App, to: &Connection<'_>, run: &Run) -> Result<Option<Failure>> {
    let Some((number, subject)) = run.pull_request.zip(comment_subject(run)) else { return Ok(None) };
    let runs = store::runs::latest_of_pull_request(&app.db, run).await?;
    let posted = store::forges::post(&app.db, run.project_id, &subject).await?;
    if posted.is_none() && !runs.iter().any(checks::deserves_comment) {
        return Ok(None);
    }
    let (mut body, base_url) = (String::new(), to.base_url);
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
        return Ok(None);
    }
    let post = store::forges::begin_post(&app.db, run.project_id, &subject, run.id).await?;
    let marker = format!("<!-- spirv-review {} -->", post.marker);
    let comment = Comment { pull_request: number, known: post.comment_id, marker, text: &body };
    record(app, run.project_id, &subject, &hash, to.forge.put_comment(&to.rest, &comment).await).await
}

/// `outcome` has the comment's ID, if the post is a comment.
async fn record(
    app: &App,
    project_id: ProjectId,
    subject: &str,
    shown: &str,
    outcome: std::result::Result<Option<i64>, Failure>,
) -> Result<Option<Failure>> {
    match &outcome {
        Ok(id) => store::forges::confirm_post(&app.db, project_id, subject, shown, *id).await?,
        Err(failure) => store::forges::fail_post(&app.db, project_id, subject, &failure.message).await?,
    }
    Ok(outcome.err())
}

async fn subjects(db: &sqlx::PgPool, run: &Run) -> Result<Vec<String>> {
    let pipeline = store::runs::pipeline(db, run.id).await?;
    Ok(status_subject(run, pipeline.as_ref()).into_iter().chain(comment_subject(run)).collect())
}

/// What the forge has not taken of a run's status and comment.
pub async fn undelivered_of_run(app: &App, run: &Run) -> Result<Vec<Undelivered>> {
    if run.commit.is_none() && run.pull_request.is_none()
        || !store::forges::has_undelivered(&app.reads, run.project_id).await?
    {
        return Ok(Vec::new());
    }
    store::forges::undelivered(&app.reads, run.project_id, Some(&subjects(&app.reads, run).await?)).await
}

/// Newest first.
pub async fn undelivered(app: &App, access: &Access) -> Result<Vec<Undelivered>> {
    store::forges::undelivered(&app.db, access.project.id, None).await
}

/// Sends a run's status and comment again, whatever the forge is thought to show.
pub async fn resend_run(app: &App, run: &Run) -> Result<()> {
    let subjects = subjects(&app.db, run).await?;
    let mut db = begin_resending(app, run.project_id).await?;
    store::forges::doubt_posts(&mut *db, run.project_id, &subjects).await?;
    events::queue_for_forge(&mut db, run.project_id, run.id).await?;
    events::commit(app, db, run.project_id).await
}

pub async fn resend_undelivered(app: &App, access: &Access) -> Result<()> {
    let mut db = begin_resending(app, access.project.id).await?;
    queue_undelivered(&mut db, access.project.id).await?;
    events::commit(app, db, access.project.id).await
}

async fn begin_resending(app: &App, project_id: ProjectId) -> Result<sqlx::PgTransaction<'static>> {
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, project_id).await?;
    store::forges::get(&mut *db, project_id).await?.ok_or_else(|| Error::not_found("forge"))?;
    Ok(db)
}

/// The newest go first, since someone is most likely waiting for them. The caller holds the project's lock.
pub(super) async fn queue_undelivered(db: &mut PgConnection, project_id: ProjectId) -> Result<()> {
    let posts = store::forges::undelivered(&mut *db, project_id, None).await?;
    for run_id in BTreeSet::from_iter(posts.iter().map(|post| post.run_id)).into_iter().rev() {
        events::queue_for_forge(db, project_id, run_id).await?;
    }
    Ok(())
}
