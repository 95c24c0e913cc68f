//! Each change of one file's meaning on the baseline branch.

use super::App;
use crate::server::model::history::{self, Landing, Order};
use crate::server::model::{Result, Window};
use crate::server::store;
use crate::wire::{HistoryEntry, Page, ProjectId};

/// Newest first, and through renames.
pub async fn of_file(
    app: &App,
    project_id: ProjectId,
    suite: &str,
    path: &str,
    window: Window,
) -> Result<Page<HistoryEntry>> {
    let ancestors = match store::baselines::newest(&app.db, project_id, suite, None).await? {
        Some(newest) => store::baselines::landmark(&app.db, newest).await?.ancestors,
        None => Vec::new(),
    };
    let order = Order::new(&store::baselines::stops(&app.db, project_id, suite).await?, &ancestors);
    let (mut all, mut next) = (Vec::<Landing>::new(), Some((path.to_owned(), usize::MAX)));
    while let Some((path, before)) = next {
        let mut appearances = store::baselines::appearances(&app.db, project_id, suite, &path).await?;
        appearances.retain(|each| order.place(each.entry.run_id) < before);
        let landings = history::landings(appearances, &order);
        next = landings.iter().find_map(|landing| Some((landing.entry.old_path.clone()?, landing.place)));
        all.extend(landings.into_iter().rev());
    }
    let (Page { items: landings, next }, mut items) = (window.page_of(all), Vec::new());
    for landing in landings {
        items.push(HistoryEntry {
            deciders: store::baselines::deciders(&app.db, &landing.changes).await?,
            ..landing.entry
        });
    }
    Ok(Page { items, next })
}

/// Why a file may have no history.
#[derive(PartialEq)]
pub enum Absence {
    UnknownSuite,
    UnknownPath,
    NeverChanged,
}

pub async fn absence(app: &App, project_id: ProjectId, suite: &str, path: &str) -> Result<Absence> {
    let Some(newest) = store::baselines::newest(&app.db, project_id, suite, None).await? else {
        return Ok(Absence::UnknownSuite);
    };
    let run = store::runs::reload(&app.db, newest).await?;
    for hash in run.output_manifest.iter().chain(&run.baseline_manifest) {
        if store::contents::manifest(&app.db, project_id, hash).await?.contains_key(path) {
            return Ok(Absence::NeverChanged);
        }
    }
    Ok(Absence::UnknownPath)
}
