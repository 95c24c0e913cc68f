//! The front page, and a project's runs and decisions.

use super::{Chrome, Moment, Parameters, local, render};
use crate::common::report::{Count, Printable};
use crate::server::actions;
use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::model::names::KnownNames;
use crate::server::model::{Access, Caller};
use crate::server::model::{RunFilter, Window};
use crate::wire::{Decision, NewProject, Page, Project, Role, Run, RunId, Status};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use clap::ValueEnum;

const PAGE_SIZE: u32 = 50;
const RUNS_IN_INBOX: u32 = 100;

#[derive(Template)]
#[template(path = "projects.html")]
struct Projects {
    chrome: Chrome,
    waiting: Page<Vec<Run>>,
    shows_dismissed: bool,
    /// Each with its latest run.
    projects: Vec<(Project, Option<Run>)>,
    next: Option<i64>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Inbox {
    dismissed: bool,
    /// The run after which the list goes on.
    waiting: Option<i64>,
}

pub async fn list(
    State(app): State<App>,
    chrome: Chrome,
    Parameters(window): Parameters<Window>,
    Parameters(inbox): Parameters<Inbox>,
) -> Result<Response> {
    let Page { items, next } =
        actions::projects::with_latest_runs(&app, &chrome.caller, Window::new(window.cursor, PAGE_SIZE)).await?;
    if items.is_empty() {
        chrome.caller.require_signed_in()?;
    }
    let waiting =
        actions::inbox::waiting(&app, &chrome.caller, inbox.dismissed, Window::new(inbox.waiting, RUNS_IN_INBOX))
            .await?;
    render(&Projects { waiting, shows_dismissed: inbox.dismissed, chrome, projects: items, next })
}

#[derive(serde::Deserialize)]
pub struct Dismissal {
    dismissed: bool,
    next: String,
}

pub async fn dismiss(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<RunId>,
    Form(form): Form<Dismissal>,
) -> Result<Redirect> {
    let (access, run) = caller.run(&app, id, Role::Reviewer).await?;
    actions::inbox::dismiss(&app, &access, &run, form.dismissed).await?;
    Ok(Redirect::to(local(&form.next)))
}

pub async fn create(State(app): State<App>, caller: Caller, Form(project): Form<NewProject>) -> Result<Redirect> {
    Ok(Redirect::to(&format!("/projects/{}", actions::projects::create(&app, &caller, &project).await?.name)))
}

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    chrome: Chrome,
    access: Access,
    filter: RunFilter,
    known: KnownNames,
    runs: Page<Run>,
}

pub async fn runs(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(mut filter): Parameters<RunFilter>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    // A run that has been replaced waits for nobody.
    filter.current = filter.current.or(Some(filter.status == Some(Status::Pending)));
    let runs = actions::browse::runs(&app, &access, &filter, Window::new(window.cursor, PAGE_SIZE)).await?;
    render(&Runs { known: actions::browse::known_names(&app, &access).await?, chrome, access, filter, runs })
}

#[derive(Template)]
#[template(path = "decisions.html")]
struct Decisions {
    chrome: Chrome,
    access: Access,
    decisions: Page<Decision>,
}

pub async fn decisions(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    let decisions = actions::decisions::list(&app, &access, None, Window::new(window.cursor, PAGE_SIZE)).await?;
    render(&Decisions { chrome, access, decisions })
}
