//! Each change of one file's meaning on the baseline branch.

use super::App;
use crate::server::model::history::{self, Landing, Order};
use crate::server::model::{Error, Result, Window};
use crate::server::store;
use crate::tool::history::Revision;
use crate::wire::{ContentHash, HistoryEntry, Page, ProjectId};

/// Blame looks no further back.
const MOST_BLAMED_CHANGES: u32 = 200;

pub async fn order(app: &App, project_id: ProjectId, suite: &str) -> Result<Order> {
    Ok(Order::new(&store::baselines::stops(&app.db, project_id, suite).await?))
}

/// Newest first, and through renames.
pub async fn of_file(
    app: &App,
    project_id: ProjectId,
    suite: &str,
    path: &str,
    window: Window,
) -> Result<Page<HistoryEntry>> {
    let order = order(app, project_id, suite).await?;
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

/// Lines that follow each other and have one origin.
pub struct Credit {
    /// `None` for what is older than the history that is known.
    pub entry: Option<HistoryEntry>,
    /// Each with its number.
    pub lines: Vec<(usize, String)>,
}

/// The file as the newest run on the baseline branch has it, with the change that brought in each line.
pub async fn blame(app: &App, project_id: ProjectId, suite: &str, path: &str) -> Result<Option<Vec<Credit>>> {
    let Some(newest) = store::baselines::newest(&app.db, project_id, suite, None).await? else { return Ok(None) };
    let entries = of_file(app, project_id, suite, path, Window::new(None, MOST_BLAMED_CHANGES)).await?.items;
    let changes = store::changes::sides(&app.db, &Vec::from_iter(entries.iter().map(|entry| entry.change_id))).await?;
    let run = store::runs::reload(&app.db, newest).await?;
    let mut present = None;
    for manifest in run.output_manifest.iter().chain(run.baseline_manifest.iter().filter(|_| run.partial)) {
        present = present.or(store::contents::manifest(&app.db, project_id, manifest).await?.remove(path));
    }
    let Some(present) = present else { return Ok(None) };

    // The outputs and baselines alternate. What follows a change comes from its output, or from its baseline if it was reverted.
    let mut versions = vec![(None, Some(present))];
    for (index, entry) in entries.iter().enumerate() {
        let change =
            changes.iter().find(|change| change.id == entry.change_id).ok_or_else(|| Error::not_found("change"))?;
        versions.extend([(Some(index), change.new_hash.clone()), (None, change.old_hash.clone())]);
    }
    let hashes: Vec<_> = versions.iter().filter_map(|(_, hash)| hash.as_ref()).collect();
    let (contents, grammar) = (store::contents::get_many(&app.db, project_id, &hashes).await?, app.grammar);
    let credit = move || {
        let revision = |(place, (about, hash)): (usize, &(Option<usize>, Option<ContentHash>))| {
            let file = hash.as_ref().and_then(|hash| contents.get(hash)).map(|packed| packed.unpack()).transpose()?;
            let parents = place + 1..versions.len().min(place + if about.is_some() { 2 } else { 3 });
            Ok(Revision { about: *about, file: file.unwrap_or_default(), parents: parents.collect() })
        };
        let revisions: Vec<_> = versions.iter().enumerate().map(revision).collect::<Result<_>>()?;
        let lines = crate::tool::history::blame(&revisions, grammar).into_iter().zip(1..);
        let lines: Vec<_> = lines.map(|((text, place), number)| (revisions[place].about, (number, text))).collect();
        let stretch = |lines: &[(Option<usize>, (usize, String))]| Credit {
            entry: lines[0].0.map(|index| entries[index].clone()),
            lines: lines.iter().map(|(_, line)| line.clone()).collect(),
        };
        Ok(Some(lines.chunk_by(|a, b| a.0 == b.0).map(stretch).collect()))
    };
    tokio::task::spawn_blocking(credit).await?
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
