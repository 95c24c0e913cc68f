//! A site admin's pages: the accounts, and the log of administrative actions.

use super::{Chrome, Moment, Parameters, render};
use crate::server::actions::App;
use crate::server::actions::users;
use crate::server::model::Result;
use crate::server::model::Window;
use crate::wire::{Account, AccountSettings, Invitation, LogEntry, NewAccount, Page};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};

#[derive(Template)]
#[template(path = "admin_accounts.html")]
struct Accounts {
    chrome: Chrome,
    accounts: Page<Account>,
    invitation: Option<Invitation>,
}

#[derive(Template)]
#[template(path = "admin_log.html")]
struct Log {
    chrome: Chrome,
    log: Page<LogEntry>,
}

async fn show(app: &App, chrome: Chrome, cursor: Option<i64>, invitation: Option<Invitation>) -> Result<Response> {
    let accounts = users::list(app, &chrome.caller, Window::new(cursor, 200)).await?;
    render(&Accounts { chrome: Chrome { here: "/admin".to_owned(), ..chrome }, accounts, invitation })
}

pub async fn accounts(
    State(app): State<App>,
    chrome: Chrome,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    show(&app, chrome, window.cursor, None).await
}

pub async fn invite(State(app): State<App>, chrome: Chrome, Form(account): Form<NewAccount>) -> Result<Response> {
    let invitation = users::invite(&app, &chrome.caller, &account).await?;
    show(&app, chrome, None, Some(invitation)).await
}

pub async fn reset(State(app): State<App>, chrome: Chrome, Path(name): Path<String>) -> Result<Response> {
    let invitation = users::reset(&app, &chrome.caller, &name).await?;
    show(&app, chrome, None, Some(invitation)).await
}

#[derive(serde::Deserialize)]
pub struct Switch {
    site_admin: Option<bool>,
    disabled: Option<bool>,
}

pub async fn update(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(Switch { site_admin, disabled }): Form<Switch>,
) -> Result<Response> {
    let account = users::update(&app, &chrome.caller, &name, &AccountSettings { site_admin, disabled }).await?;
    // The link that a project's admin holds must not open a site admin's account, so it gives way to a new one.
    if account.invited && site_admin == Some(true) && !account.disabled {
        let invitation = users::reset(&app, &chrome.caller, &name).await?;
        return show(&app, chrome, None, Some(invitation)).await;
    }
    Ok(Redirect::to("/admin").into_response())
}

pub async fn log(State(app): State<App>, chrome: Chrome, Parameters(window): Parameters<Window>) -> Result<Response> {
    render(&Log { log: users::log(&app, &chrome.caller, Window::new(window.cursor, 100)).await?, chrome })
}
