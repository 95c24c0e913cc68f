//! Makes the forge show what it should.
//!
//! Whatever changes a run makes its status and its comment due, and a project's one job sends what is due. It reads what
//! is true when a post's turn comes, so a late retry cannot overwrite anything newer.

use super::{App, overview};
use crate::server::model::{Result, checks};
use crate::server::outside::forges::{Comment, Forge, Login, Rest, RunStatus};
use crate::server::outside::guard::Failure;
use crate::server::store::{self, forges::Account, jobs::Job, jobs::Next, posts::Post};
use crate::wire::{ContentHash, Run};
use std::time::Instant;

/// GitHub takes 65,536 characters, and GitLab more.
const LONGEST_COMMENT: usize = 60_000;
/// After this many, the job gives other projects' calls a turn.
const POSTS_PER_TURN: usize = 20;

/// A project's forge, ready to be called.
struct Connection<'a> {
    forge: &'static dyn Forge,
    rest: Rest<'a>,
    /// Where the service is, for links.
    base_url: &'a str,
}

enum Outcome {
    UpToDate,
    Sent { body_hash: String, comment_id: Option<i64> },
    Failed(Failure),
}

pub(super) fn login(app: &App, account: &Account) -> Login {
    Login { forge: account.forge.clone(), token: app.vault.open(&account.sealed_token) }
}

pub async fn reconcile(app: &App, job: &Job) -> Result<Next> {
    for _ in (0..POSTS_PER_TURN).take_while(|_| !app.stop.is_cancelled()) {
        let (account, post) = tokio::try_join!(
            store::forges::get(&app.db, job.project_id),
            store::posts::next_due(&app.db, job.project_id)
        )?;
        let Some((account, post)) = account.zip(post) else { return Ok(Next::Remove) };
        if let Some(seconds) = account.pause_seconds {
            return Ok(Next::Retry(seconds));
        }
        let login = login(app, &account);
        if login.token.is_err() && app.handovers.offer(job, Instant::now()) {
            return Ok(Next::Wait(0.0));
        }
        let (forge, rest) = login.connect(&app.outbound);
        let to = Connection { forge, rest, base_url: app.public_url.as_deref().unwrap_or(&account.base_url) };
        let outcome = match store::runs::get(&app.db, post.run_id).await? {
            Some(run) if post.is_comment() => comment(app, &to, &post, &run).await?,
            Some(run) => status(app, &to, &post, &run).await?,
            None => Outcome::UpToDate,
        };
        if let Some(seconds) = record(app, &account, &post, outcome).await? {
            return Ok(Next::Retry(seconds));
        }
    }
    Ok(Next::Wait(0.0))
}

/// Returns how long to back off, if the forge is down or limits its rate.
async fn record(app: &App, account: &Account, post: &Post, outcome: Outcome) -> Result<Option<f64>> {
    match outcome {
        Outcome::UpToDate => store::posts::settle(&app.db, post).await?,
        Outcome::Sent { body_hash, comment_id } => {
            store::posts::confirm(&app.db, post, &body_hash, comment_id).await?;
            store::forges::note_answer(&app.db, post.project_id, true).await?;
            store::posts::settle(&app.db, post).await?;
        }
        // What the forge will never take must not hold up the rest.
        Outcome::Failed(failure) if failure.is_refusal() && failure.retry_after.is_none() => {
            store::posts::fail(&app.db, post, &failure.message, true).await?;
            store::forges::note_answer(&app.db, post.project_id, false).await?;
        }
        Outcome::Failed(failure) => {
            store::posts::fail(&app.db, post, &failure.message, false).await?;
            let pause = failure.retry_after.map(|_| failure.delay(1));
            let in_a_row =
                store::forges::note_outage(&app.db, post.project_id, account, &failure.message, pause).await?;
            return Ok(Some(failure.delay(in_a_row.max(post.attempts + 1))));
        }
    }
    Ok(None)
}

async fn status(app: &App, to: &Connection<'_>, post: &Post, place: &Run) -> Result<Outcome> {
    let pipeline = store::runs::pipeline(&app.db, place.id).await?;
    let Some(run) = checks::decisive(store::runs::sharing_status(&app.db, place).await?) else {
        return Ok(Outcome::UpToDate);
    };
    let is_mere_progress = !run.status.is_processed() && !to.forge.shows_progress();
    let alarm = run.summary.evidence.alarm().map(|alarm| format!(" {alarm}")).unwrap_or_default();
    let body_hash = if is_mere_progress { "under way".to_owned() } else { format!("{} {}{alarm}", run.id, run.status) };
    if post.body_hash.as_ref() == Some(&body_hash) || is_mere_progress && !post.was_sent {
        return Ok(Outcome::UpToDate);
    }
    store::posts::begin(&app.db, post).await?;
    let status =
        RunStatus { place, pipeline: pipeline.as_ref(), run: &run, url: format!("{}/runs/{}", to.base_url, run.id) };
    let sent = to.forge.set_status(&to.rest, &status).await;
    Ok(sent.map_or_else(Outcome::Failed, |()| Outcome::Sent { body_hash, comment_id: None }))
}

/// One comment covers all suites. A pull request gets none until it changes some output.
async fn comment(app: &App, to: &Connection<'_>, post: &Post, run: &Run) -> Result<Outcome> {
    let runs = store::runs::latest_of_pull_request(&app.db, run).await?;
    let Some(number) = run.pull_request.filter(|_| post.was_sent || runs.iter().any(checks::deserves_comment)) else {
        return Ok(Outcome::UpToDate);
    };
    let (mut body, base_url) = (String::new(), to.base_url);
    for run in &runs {
        let section = overview::markdown(app, run, base_url).await?;
        if body.len() + section.len() > LONGEST_COMMENT {
            body += &format!("\n[More suites]({base_url}/projects/{}?pull_request={number})\n", run.project);
            break;
        }
        body += &format!("\n{section}");
    }
    let body_hash = ContentHash::of(body.as_bytes()).to_string();
    if post.body_hash.as_ref() == Some(&body_hash) {
        return Ok(Outcome::UpToDate);
    }
    store::posts::begin(&app.db, post).await?;
    let marker = format!("<!-- spirv-review {} -->", post.marker);
    let comment = Comment { pull_request: number, known: post.comment_id, marker, text: &body };
    let sent = to.forge.put_comment(&to.rest, &comment).await;
    Ok(sent.map_or_else(Outcome::Failed, |comment_id| Outcome::Sent { body_hash, comment_id }))
}
