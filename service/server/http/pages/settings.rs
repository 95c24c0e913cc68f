//! A project's settings, members and tokens.

use super::{Chrome, Moment, Parameters, render};
use crate::server::actions::App;
use crate::server::actions::projects;
use crate::server::model::Window;
use crate::server::model::{Access, Caller};
use crate::server::model::{Error, Result};
use crate::wire::{LogEntry, Member, NewToken, Page, ProjectSettings, Role, Token, TokenId};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use clap::ValueEnum;

#[derive(Template)]
#[template(path = "settings.html")]
struct Settings {
    chrome: Chrome,
    access: Access,
    members: Vec<Member>,
    tokens: Vec<Token>,
    log: Page<LogEntry>,
    /// What to do with a secret that is shown this once, and the secret.
    secret: Option<(String, String)>,
}

async fn show(
    app: &App,
    chrome: Chrome,
    access: Access,
    cursor: Option<i64>,
    secret: Option<(String, String)>,
) -> Result<Response> {
    let members = projects::members(app, &access, Window::new(None, 1000)).await?.items;
    let tokens = projects::tokens(app, &access, Window::new(None, 1000)).await?.items;
    let log = projects::log(app, &access, Window::new(cursor, 20)).await?;
    let chrome = Chrome { here: format!("/projects/{}/settings", access.project.name), ..chrome };
    render(&Settings { chrome, access, members, tokens, log, secret })
}

fn back(access: &Access) -> Redirect {
    Redirect::to(&format!("/projects/{}/settings", access.project.name))
}

pub async fn page(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Parameters(window): Parameters<Window>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    show(&app, chrome, access, window.cursor, None).await
}

/// A form leaves out the boxes that are not ticked.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct SettingsForm {
    baseline_branch: Option<String>,
    /// With spaces between them.
    release_branches: Option<String>,
    public: bool,
    review_debug_only: bool,
    review_equivalent: bool,
    allow_self_approval: bool,
}

pub async fn update(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Form(form): Form<SettingsForm>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    let settings = ProjectSettings {
        baseline_branch: form.baseline_branch.map(|branch| branch.trim().to_owned()),
        release_branches: form.release_branches.map(|globs| globs.split_whitespace().map(str::to_owned).collect()),
        public: Some(form.public),
        review_debug_only: Some(form.review_debug_only),
        review_equivalent: Some(form.review_equivalent),
        allow_self_approval: Some(form.allow_self_approval),
    };
    projects::update(&app, &access, &settings).await?;
    Ok(back(&access))
}

#[derive(serde::Deserialize)]
pub struct MemberFields {
    name: String,
    role: Role,
}

pub async fn set_member(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(fields): Form<MemberFields>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    let added = projects::set_member(&app, &access, fields.name.trim(), fields.role).await?;
    let advice =
        format!("Send this link to {}. It opens their account, works once, and expires in 7 days.", added.member.name);
    show(&app, chrome, access, None, added.invitation_url.map(|url| (advice, url))).await
}

pub async fn remove_member(
    State(app): State<App>,
    caller: Caller,
    Path((name, user)): Path<(String, String)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    projects::remove_member(&app, &access, &user).await?;
    Ok(back(&access))
}

pub async fn create_token(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(mut token): Form<NewToken>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    // The form says "never" with a zero.
    token.expires_in_days.take_if(|days| *days == 0);
    let created = projects::create_token(&app, &access, &token).await?;
    let advice =
        format!("Copy the token {} now, and give it to CI as SPIRV_REVIEW_TOKEN. It is not shown again.", token.name);
    show(&app, chrome, access, None, Some((advice, created.token))).await
}

pub async fn revoke_token(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, TokenId)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    projects::revoke_token(&app, &access, id).await?;
    Ok(back(&access))
}

#[derive(serde::Deserialize)]
pub struct Confirmation {
    name: String,
}

pub async fn delete(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Form(typed): Form<Confirmation>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    if typed.name.trim() != access.project.name {
        return Err(Error::invalid("invalid_request", "that is not the project's name, so nothing was deleted"));
    }
    projects::delete(&app, &access).await?;
    Ok(Redirect::to("/"))
}
