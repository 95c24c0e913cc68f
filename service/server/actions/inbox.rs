//! What waits for one reader.

use super::{App, reconciling};
use crate::server::model::carrying::Line;
use crate::server::model::{Access, Caller, Error, Result, Window};
use crate::server::store;
use crate::wire::{Page, Run};
use std::time::Duration;

/// How many pull requests one look at the inbox asks the forges about, and how long the page waits for their answers.
const MOST_QUESTIONS: usize = 30;
const PATIENCE: Duration = Duration::from_secs(2);

/// The runs that wait, or those that the reader has dismissed. The suites of each pull request or branch are together, and
/// the newest of those come first.
pub async fn waiting(app: &App, caller: &Caller, are_dismissed: bool, window: Window) -> Result<Page<Vec<Run>>> {
    let Some(user) = caller.user() else { return Ok(Page { items: Vec::new(), next: None }) };
    let (projects, key) = (store::projects::reviewed_by(&app.reads, user.id, user.site_admin).await?, caller.key());
    let reader = store::inbox::Reader { id: user.id, key: &key, projects: &projects };
    let mut page = store::runs::waiting(&app.reads, &reader, are_dismissed, window).await?;
    if page.items.iter().any(|run| run.pull_request.is_some()) {
        // The rest of the answers are there for the next look.
        let _ = tokio::time::timeout(PATIENCE, tokio::spawn(notice_endings(app.clone(), page.items))).await;
        page = store::runs::waiting(&app.reads, &reader, are_dismissed, window).await?;
    }
    let line = |run: &Run| Line::new(run.pull_request, run.branch.as_deref());
    let mut groups: Vec<Vec<Run>> = Vec::new();
    for run in page.items {
        match groups
            .iter_mut()
            .find(|group| group[0].project_id == run.project_id && line(&group[0]).continues(&line(&run)))
        {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| a.suite.cmp(&b.suite)));
    Ok(Page { items: groups, next: page.next })
}

/// Records which of these runs' pull requests have landed, or are closed by their forge's word.
async fn notice_endings(app: App, runs: Vec<Run>) -> Result<()> {
    let ids = Vec::from_iter(runs.iter().map(|run| run.id));
    store::inbox::end_landed(&app.db, &ids).await?;
    for id in store::inbox::claim_questions(&app.db, &ids, MOST_QUESTIONS as i64).await? {
        let Some((run, number)) = runs.iter().find(|run| run.id == id).and_then(|run| Some((run, run.pull_request?)))
        else {
            continue;
        };
        let account = store::forges::get(&app.db, run.project_id).await?;
        let Some(account) = account.filter(|account| account.pause_seconds.is_none()) else { continue };
        let login = reconciling::login(&app, &account);
        let (forge, rest) = login.connect(&app.outbound);
        match forge.is_closed(&rest, number).await {
            Ok(true) => store::inbox::end(&app.db, id).await?,
            Err(failure) if failure.retry_after.is_some() => break,
            // A run stays while there is any doubt.
            Ok(false) | Err(_) => {}
        }
    }
    Ok(())
}

/// Takes a run out of the caller's inbox, or puts it back. A new run of its pull request shows again.
pub async fn dismiss(app: &App, access: &Access, run: &Run, is_dismissed: bool) -> Result<()> {
    let user = access.caller.user().ok_or_else(|| Error::invalid("invalid_request", "only a person has an inbox"))?;
    store::inbox::set_dismissed(&app.db, user.id, run.id, is_dismissed).await
}
