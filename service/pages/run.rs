//! A run's summary with its patterns, and its files.

use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, render, with_parameters};
use crate::report::{Count, Printable};
use crate::server::{App, Result};
use crate::store::changes::{Filter, Folder};
use crate::store::{self, Window};
use crate::wire::{Change, Comment, Decision, Page, Pattern, State as ReviewState, Status};
use askama::Template;
use axum::extract::State;
use axum::response::Response;
use clap::ValueEnum;
use spirv_review_engine::Verdict;

const PATTERNS_PER_PAGE: u32 = 40;
const FILES_PER_PAGE: u32 = 100;
const LISTED: u32 = 25;
/// A pattern is rare if it is in no more than this share of the files that need review.
const RARE_PERCENT: i64 = 3;

#[derive(Template)]
#[template(path = "run.html")]
struct Summary {
    chrome: Chrome,
    bar: RunBar,
    patterns: Page<Pattern>,
    one_offs: Page<Pattern>,
    pattern_count: usize,
    /// The first of the files with a rare pattern, and their number.
    odd_files: (Vec<Change>, usize),
    interface: Vec<(String, i64, i64)>,
    new_files: i64,
    files: Page<Change>,
    decisions: Vec<Decision>,
    comments: Vec<Comment>,
}

#[derive(serde::Deserialize)]
pub struct Cursors {
    patterns: Option<i64>,
    one_offs: Option<i64>,
}

pub async fn summary(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(cursors): Parameters<Cursors>,
) -> Result<Response> {
    let (db, id, everything, any_comment) = (&app.reads, bar.run.id, Filter::default(), Default::default());
    let (order, patterns, one_offs, interface, new_files, files, decisions, comments) = tokio::try_join!(
        store::patterns::order(db, id),
        store::patterns::list(db, id, (2, i64::MAX), Window::new(cursors.patterns, PATTERNS_PER_PAGE)),
        store::patterns::list(db, id, (1, 1), Window::new(cursors.one_offs, PATTERNS_PER_PAGE)),
        store::changes::interface_changes(db, id, 6),
        store::changes::count_new(db, id),
        store::changes::list(db, id, &everything, Window::new(None, 2 * LISTED)),
        store::decisions::list(db, bar.access.project.id, Some(id), Window::new(None, LISTED)),
        store::comments::list(db, id, &any_comment, Window::new(None, 200)),
    )?;
    let is_rare = |files: i64| files == 1 || 100 * files <= RARE_PERCENT * bar.reviewable();
    let rare: Vec<&str> =
        order.iter().filter(|(_, files, _)| is_rare(*files)).map(|(pattern, ..)| pattern.as_str()).collect();
    let odd = if rare.len() < order.len() { store::patterns::files_with(db, id, &rare).await? } else { Vec::new() };
    render(&Summary {
        odd_files: (store::changes::by_ids(db, &odd[..odd.len().min(LISTED as usize)]).await?, odd.len()),

        pattern_count: order.len(),
        decisions: decisions.items,
        comments: comments.items,
        chrome,
        bar,
        patterns,
        one_offs,
        interface,
        new_files,
        files,
    })
}

#[derive(Template)]
#[template(path = "files.html")]
struct Files {
    chrome: Chrome,
    bar: RunBar,
    filter: Filter,
    /// The filter as a query, which each file's page keeps for its next and previous.
    query: String,
    tree: Vec<Branch>,
    all_folders: String,
    files: Page<Change>,
}

/// A folder in the tree, which is open along the path to the chosen one.
struct Branch {
    depth: usize,
    folder: Folder,
    url: String,
    is_chosen: bool,
}

pub fn filter_query(filter: &Filter) -> String {
    let query = serde_urlencoded::to_string(filter).unwrap_or_default();
    if query.is_empty() { query } else { format!("?{query}") }
}

pub async fn files(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(filter): Parameters<Filter>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let files =
        store::changes::list(&app.reads, bar.run.id, &filter, Window::new(window.cursor, FILES_PER_PAGE)).await?;
    let (chosen, anywhere) = (filter.folder.clone().unwrap_or_default(), Filter { folder: None, ..filter.clone() });
    let (mut tree, mut parent, mut insert_at) = (Vec::new(), String::new(), 0);
    for (depth, part) in chosen.split('/').filter(|part| !part.is_empty()).take(16).chain([""]).enumerate() {
        let folders = store::changes::folders(&app.reads, bar.run.id, &anywhere, &parent).await?;
        let opened = folders.iter().position(|folder| folder.name == part).map_or(0, |index| index + 1);
        let branch = |folder: Folder| {
            let path = format!("{parent}{}", folder.name);
            Branch {
                depth,
                url: with_parameters(&chrome.here, &[("folder", &path), ("cursor", "")]),
                is_chosen: path == chosen,
                folder,
            }
        };
        tree.splice(insert_at..insert_at, folders.into_iter().map(branch));
        (insert_at, parent) = (insert_at + opened, format!("{parent}{part}/"));
    }
    let all_folders = with_parameters(&chrome.here, &[("folder", ""), ("cursor", "")]);
    render(&Files { all_folders, query: filter_query(&filter), chrome, bar, filter, tree, files })
}
