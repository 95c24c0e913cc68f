//! The search box of a run, the places that a pattern has missed, and the output around a line that was found.

use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, render, with_parameters};
use crate::common::report::{Count, Printable};
use crate::server::actions::App;
use crate::server::actions::search::{self, Sought};
use crate::server::model::{Result, Window};
use crate::wire::{Found, Page};
use askama::Template;
use axum::extract::State;
use axum::response::Response;

const FILES_PER_PAGE: u32 = 200;
const LINES_AROUND: usize = 500;

#[derive(Template)]
#[template(path = "search.html")]
struct Search {
    chrome: Chrome,
    bar: RunBar,
    sought: Sought,
    /// How many files were found, and some of them. `None` until something is sought.
    found: Option<(usize, Page<Found>)>,
}

impl Search {
    /// To one of the lines that were found in a file.
    fn link(&self, file: &Found, index: usize) -> String {
        let line = file.lines.get(index).map(|found| found.line.to_string()).unwrap_or_default();
        let page = with_parameters(&(self.bar.path() + "/output"), &[("path", &file.path), ("at", &line)]);
        format!("{page}#n{line}")
    }
}

pub async fn page(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(sought): Parameters<Sought>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let mut found = None;
    if sought.words.is_some() || sought.pattern.is_some() {
        let all = search::in_run(&app, &bar.run, &sought).await?;
        found = Some((all.len(), Window::new(window.cursor, FILES_PER_PAGE).page_of(all)));
    }
    render(&Search { chrome, bar, sought, found })
}

#[derive(serde::Deserialize)]
pub struct Spot {
    #[serde(default)]
    path: String,
    /// A line's number, from 1.
    at: Option<usize>,
}

#[derive(Template)]
#[template(path = "output.html")]
struct Output {
    chrome: Chrome,
    bar: RunBar,
    path: String,
    at: usize,
    /// Each with its number.
    lines: Vec<(usize, String)>,
    /// The numbers of the nearest lines that are not shown.
    earlier: Option<usize>,
    later: Option<usize>,
}

pub async fn output(
    State(app): State<App>,
    RunPage(chrome, bar): RunPage,
    Parameters(Spot { path, at }): Parameters<Spot>,
) -> Result<Response> {
    let all = search::lines_of_output(&app, &bar.run, &path).await?;
    let at = at.unwrap_or(1).min(all.len());
    let (first, last) = (at.saturating_sub(LINES_AROUND).max(1), at + LINES_AROUND);
    let (earlier, later) = ((first > 1).then(|| first - 1), (last < all.len()).then_some(last + 1));
    let lines = (1..).zip(all).filter(|(number, _)| (first..=last).contains(number)).collect();
    render(&Output { chrome, bar, path, at, lines, earlier, later })
}
