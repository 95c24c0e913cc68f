//! A project's tokens: all of them for an admin, and their personal ones for anyone else.

use super::{Chrome, Moment, render};
use crate::server::actions::{App, tokens};
use crate::server::model::{Access, Caller, Result, Window};
use crate::wire::{CreatedToken, NewToken, Role, Token, TokenId};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens {
    chrome: Chrome,
    access: Access,
    tokens: Vec<Token>,
    /// The one that was just made, whose secret is shown this once.
    created: Option<CreatedToken>,
}

async fn show(app: &App, chrome: Chrome, access: Access, created: Option<CreatedToken>) -> Result<Response> {
    let tokens = tokens::list(app, &access, Window::new(None, 1000)).await?.items;
    render(&Tokens { chrome, access, tokens, created })
}

pub async fn page(State(app): State<App>, chrome: Chrome, Path(name): Path<String>) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    show(&app, chrome, access, None).await
}

pub async fn create(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(mut token): Form<NewToken>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Viewer).await?;
    // The form says "never" with a zero.
    token.expires_in_days.take_if(|days| *days == 0);
    let created = tokens::create(&app, &access, &token).await?;
    show(&app, chrome, access, Some(created)).await
}

pub async fn revoke(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, TokenId)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Viewer).await?;
    tokens::revoke(&app, &access, id).await?;
    Ok(Redirect::to(&format!("/projects/{}/tokens", access.project.name)))
}
