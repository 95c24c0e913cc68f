//! What waits for one reader.

use super::App;
use crate::server::model::carrying::Line;
use crate::server::model::{Caller, Result};
use crate::server::store;
use crate::wire::Run;

const MOST_RUNS: i64 = 300;

/// The runs that wait, with the suites of each pull request or branch together, and the newest of those first.
pub async fn waiting(app: &App, caller: &Caller) -> Result<Vec<Vec<Run>>> {
    let Some(user) = caller.user() else { return Ok(Vec::new()) };
    let projects = store::projects::reviewed_by(&app.reads, user.id, user.site_admin).await?;
    let line = |run: &Run| Line::new(run.pull_request, run.branch.as_deref());
    let mut groups: Vec<Vec<Run>> = Vec::new();
    for run in store::runs::waiting(&app.reads, &projects, &caller.key(), MOST_RUNS).await? {
        match groups
            .iter_mut()
            .find(|group| group[0].project_id == run.project_id && line(&group[0]).continues(&line(&run)))
        {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| a.suite.cmp(&b.suite)));
    Ok(groups)
}
