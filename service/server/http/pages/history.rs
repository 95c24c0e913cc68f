//! Each change of one file's meaning on the baseline branch, and the change that each of its lines came with.

use super::{Chrome, Moment, Parameters, render};
use crate::common::report::html::DiffView;
use crate::common::report::layout::Layout;
use crate::common::report::{Count, Printable};
use crate::server::actions::App;
use crate::server::actions::blame::{self, Credit, Source};
use crate::server::actions::browse;
use crate::server::actions::history::{self, Absence};
use crate::server::model::Access;
use crate::server::model::Window;
use crate::server::model::names::KnownNames;
use crate::server::model::{DEFAULT_SUITE, Result};
use crate::wire::{HistoryEntry, Role};
use askama::Template;
use axum::extract::{Path, State};
use axum::response::Response;
use spirv_review_engine::{FileDiff, Verdict};

const PAGE_SIZE: u32 = 10;
/// A longer diff is only linked.
const MOST_LINES: usize = 200;

#[derive(serde::Deserialize)]
pub struct File {
    suite: Option<String>,
    path: Option<String>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct History<'a> {
    chrome: Chrome,
    access: Access,
    suite: &'a str,
    path: &'a str,
    entries: Vec<(HistoryEntry, FileDiff)>,
    next: Option<i64>,
    absence: Option<Absence>,
    known: KnownNames,
}

impl History<'_> {
    fn view(&self, entry: &HistoryEntry, diff: &FileDiff) -> Option<DiffView<'static>> {
        let layout =
            Layout { context: 3, is_whole: true, anchor_prefix: format!("c{}-", entry.change_id), ..Layout::default() };
        (1..=MOST_LINES).contains(&diff.lines().count()).then(|| DiffView::new(&diff.sections, layout))
    }
}

pub async fn page(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(file): Parameters<File>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    let (suite, path) = (file.suite.as_deref().unwrap_or(DEFAULT_SUITE), file.path.as_deref().unwrap_or_default());
    let page = history::steps(&app, access.project.id, suite, path, Window::new(window.cursor, PAGE_SIZE)).await?;
    let mut entries = Vec::new();
    for step in page.items {
        let diff = history::diff_of(&app, access.project.id, &step).await?;
        let mut diff = diff.unwrap_or_else(|| FileDiff::empty(Verdict::Changed));
        diff.sections.iter_mut().for_each(|section| section.keep_around(3, |line| line.is_changed()));
        entries.push((step.entry, diff));
    }
    let absence = match entries.is_empty() && !path.is_empty() {
        true => Some(history::absence(&app, access.project.id, suite, path).await?),
        false => None,
    };
    render(&History {
        absence,
        known: browse::known_names(&app, &access).await?,
        chrome,
        access,
        suite,
        path,
        entries,
        next: page.next,
    })
}

#[derive(Template)]
#[template(path = "blame.html")]
struct Blame<'a> {
    chrome: Chrome,
    access: Access,
    suite: &'a str,
    path: &'a str,
    credits: Option<Vec<Credit>>,
    known: KnownNames,
}

pub async fn blame(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(file): Parameters<File>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    let (suite, path) = (file.suite.as_deref().unwrap_or(DEFAULT_SUITE), file.path.as_deref().unwrap_or_default());
    let (credits, known) =
        tokio::try_join!(blame::of_file(&app, access.project.id, suite, path), browse::known_names(&app, &access))?;
    render(&Blame { chrome, access, suite, path, credits, known })
}
