//! A run's summary with its patterns, and its files.

use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, headings, render, with_parameters};
use crate::common::report::heading::{Heading, Spread};
use crate::common::report::overview::{Alarm, InterfaceRow, MOST_INTERFACE_CHANGES};
use crate::common::report::{Count, Printable};
use crate::server::actions::App;
use crate::server::actions::browse::{self, Listed, RunView, SummaryCursors};
use crate::server::model::Result;
use crate::server::model::changes::{Folder, InterfaceChange, Scope};
use crate::server::model::{ChangeFilter, Sort, Window};
use crate::wire::{Change, Comment, Optimised, Outcome, Page, State as ReviewState, Status, Validation, Verdict};
use askama::Template;
use axum::extract::State;
use axum::response::Response;
use clap::ValueEnum;

const FILES_PER_PAGE: u32 = 100;

#[derive(Template)]
#[template(path = "run.html")]
struct Summary {
    chrome: Chrome,
    bar: RunBar,
    page: RunView,
}

impl Summary {
    fn alarms(&self) -> [Alarm; 2] {
        let (Summary { bar, page, .. }, evidence) = (self, &self.bar.run.summary.evidence);
        let heading = evidence.alarm().unwrap_or_default();
        [
            bar.differing_alarm(&page.exceptions, page.counts.exception_count),
            bar.invalid_alarm(heading, &page.invalid_files, evidence.newly_invalid(), ""),
        ]
    }

    fn heading<'a>(&self, family: &'a Listed) -> Heading<'a> {
        let (id, bar) = (&family.pattern.id, &self.bar);
        let comments = bar.comments_on_pattern(&self.page.comments, id);
        Heading { link: Some(format!("{}/patterns/{id}", bar.path())), comments, ..headings::of_family(family, None) }
    }

    fn interface_rows(&self) -> Vec<InterfaceRow> {
        let row = |change: &InterfaceChange| InterfaceRow {
            sentence: change.sentence.clone(),
            files: change.files,
            link: format!("{}/changes/{}", self.bar.path(), change.first_change),
        };
        self.page.counts.settled.interface.iter().take(MOST_INTERFACE_CHANGES).map(row).collect()
    }

    /// What keeps a file's neighbours to those of the summary's last list.
    fn query_of_files(&self) -> &'static str {
        if self.page.changed_sources.is_empty() { "" } else { "?source_changed=false" }
    }

    fn file_link(&self, path: &str) -> String {
        with_parameters(&self.bar.files_path(), &[("path", path)])
    }

    fn validator_settings(&self) -> String {
        let checks = &self.bar.run.checks;
        Vec::from_iter(checks.target_env.iter().chain(&checks.validator_flags).map(String::as_str)).join(" ")
    }

    /// Not while the number of proved files still grows.
    fn offers_proved(&self) -> bool {
        self.bar.can_review() && self.bar.run.proving == 0 && self.page.counts.pending_proved > 0
    }
}

pub async fn summary(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(cursors): Parameters<SummaryCursors>,
) -> Result<Response> {
    render(&Summary { page: browse::run_view(&app, &bar.run, &cursors).await?, chrome, bar })
}

#[derive(Template)]
#[template(path = "files.html")]
struct Files {
    chrome: Chrome,
    bar: RunBar,
    filter: ChangeFilter,
    /// The filter as a query, which each file's page keeps for its next and previous.
    query: String,
    tree: Vec<Branch>,
    all_folders: String,
    files: Page<Change>,
    comments: Vec<Comment>,
}

/// A folder in the tree, which is open along the path to the chosen one.
struct Branch {
    depth: usize,
    folder: Folder,
    url: String,
    is_chosen: bool,
    /// Whether nothing in it is pending or rejected, whatever the filter.
    is_done: bool,
}

pub fn filter_query(filter: &ChangeFilter) -> String {
    let query = serde_urlencoded::to_string(filter).unwrap_or_default();
    if query.is_empty() { query } else { format!("?{query}") }
}

pub async fn files(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(filter): Parameters<ChangeFilter>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let files = browse::changes(&app, &bar.run, &filter, Window::new(window.cursor, FILES_PER_PAGE)).await?;
    let (chosen, anywhere) =
        (filter.folder.clone().unwrap_or_default(), ChangeFilter { folder: None, ..filter.clone() });
    let (mut tree, mut parent, mut insert_at) = (Vec::new(), String::new(), 0);
    for (depth, part) in chosen.split('/').filter(|part| !part.is_empty()).take(16).chain([""]).enumerate() {
        let folders = browse::folders(&app, &bar.run, &anywhere, &parent).await?;
        let unfiltered = match anywhere == ChangeFilter::default() {
            true => folders.clone(),
            false => browse::folders(&app, &bar.run, &ChangeFilter::default(), &parent).await?,
        };
        let opened = folders.iter().position(|folder| folder.name == part).map_or(0, |index| index + 1);
        let branch = |folder: Folder| {
            let path = format!("{parent}{}", folder.name);
            Branch {
                depth,
                url: with_parameters(&chrome.here, &[("folder", &path), ("cursor", "")]),
                is_chosen: path == chosen,
                is_done: unfiltered
                    .iter()
                    .any(|whole| whole.name == folder.name && whole.pending + whole.rejected == 0),
                folder,
            }
        };
        tree.splice(insert_at..insert_at, folders.into_iter().map(branch));
        (insert_at, parent) = (insert_at + opened, format!("{parent}{part}/"));
    }
    let all_folders = with_parameters(&chrome.here, &[("folder", ""), ("cursor", "")]);
    let comments = browse::comments(&app, &bar.run, Scope::default()).await?;
    render(&Files { comments, all_folders, query: filter_query(&filter), chrome, bar, filter, tree, files })
}
