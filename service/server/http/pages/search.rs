//! The search box of a run, and the places that a pattern has missed.

use super::run_bar::{RunBar, RunPage};
use super::{Chrome, Moment, Parameters, render};
use crate::server::actions::App;
use crate::server::actions::search::{self, Sought};
use crate::server::model::{Result, Window};
use crate::tool::report::{Count, Printable};
use crate::wire::{Found, Page};
use askama::Template;
use axum::extract::State;
use axum::response::Response;

const FILES_PER_PAGE: u32 = 200;

#[derive(Template)]
#[template(path = "search.html")]
struct Search {
    chrome: Chrome,
    bar: RunBar,
    sought: Sought,
    /// How many files were found, and some of them. `None` until something is sought.
    found: Option<(usize, Page<Found>)>,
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
