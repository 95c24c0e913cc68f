//! A project's settings and members.

use super::form_guard::Notice;
use super::{Chrome, Moment, Parameters, form_guard, render};
use crate::server::actions::projects;
use crate::server::actions::{App, browse, members};
use crate::server::model::Window;
use crate::server::model::branches;
use crate::server::model::names::KnownNames;
use crate::server::model::{Access, Caller};
use crate::server::model::{Error, Result};
use crate::wire::{AddedMember, LogEntry, Member, Page, Project, ProjectSettings, Role};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};

#[derive(Template)]
#[template(path = "settings.html")]
struct Settings {
    chrome: Chrome,
    access: Access,
    members: Vec<Member>,
    log: Page<LogEntry>,
    known: KnownNames,
    /// The settings as JSON, which the form sends back to say what it showed.
    shown: String,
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
    let members = members::members(app, &access, Window::new(None, 1000)).await?.items;
    let log = projects::log(app, &access, Window::new(cursor, 20)).await?;
    let chrome = Chrome { here: format!("/projects/{}/settings", access.project.name), ..chrome };
    let (known, shown) = (browse::known_names(app, &access).await?, serde_json::to_string(&access.project)?);
    render(&Settings { known, shown, chrome, access, members, log, secret })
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
    /// With spaces or commas between them.
    release_branches: Option<String>,
    public: bool,
    review_debug_only: bool,
    review_equivalent: bool,
    allow_self_approval: bool,
    allow_bulk_invalid: bool,
    pass_proved: bool,
    proved_growth_percent: Option<u16>,
    shown: String,
}

pub async fn update(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Form(form): Form<SettingsForm>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    // Only what its user changed is saved, so that an older tab undoes nobody's work.
    let shown: Option<Project> = serde_json::from_str(&form.shown).ok();
    let shown = shown.as_ref().unwrap_or(&access.project);
    let changed = |now: bool, before: bool| (now != before).then_some(now);
    let release_branches = form.release_branches.map(|globs| branches::split_list(&globs));
    let settings = ProjectSettings {
        baseline_branch: form.baseline_branch.filter(|branch| *branch != shown.baseline_branch),
        release_branches: release_branches.filter(|globs| *globs != shown.release_branches),
        public: changed(form.public, shown.public),
        review_debug_only: changed(form.review_debug_only, shown.review_debug_only),
        review_equivalent: changed(form.review_equivalent, shown.review_equivalent),
        allow_self_approval: changed(form.allow_self_approval, shown.allow_self_approval),
        allow_bulk_invalid: changed(form.allow_bulk_invalid, shown.allow_bulk_invalid),
        pass_proved: changed(form.pass_proved, shown.pass_proved),
        proved_growth_percent: form
            .proved_growth_percent
            .filter(|&percent| i32::from(percent) != shown.proved_growth_percent),
    };
    projects::update(&app, &access, &settings).await?;
    Ok(back(&access))
}

#[derive(serde::Deserialize)]
pub struct MemberFields {
    name: String,
    role: Role,
    #[serde(default)]
    confirmed: bool,
}

pub async fn set_member(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(fields): Form<MemberFields>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    let is_own = access.caller.user().is_some_and(|own| own.name.eq_ignore_ascii_case(&fields.name) && !own.site_admin);
    if is_own && fields.role < Role::Admin && !fields.confirmed {
        let question = format!("You would be a {} here, and could not make yourself an admin again.", fields.role);
        return Err(Error::new(form_guard::UNCONFIRMED, question));
    }
    let added = members::set_member(&app, &access, &fields.name, fields.role).await?;
    if is_own && fields.role < Role::Admin {
        return Ok(Redirect::to(&format!("/projects/{name}")).into_response());
    }
    show_member(&app, chrome, access, added).await
}

pub async fn invite_again(
    State(app): State<App>,
    chrome: Chrome,
    Path((name, user)): Path<(String, String)>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    let added = members::invite_again(&app, &access, &user).await?;
    show_member(&app, chrome, access, added).await
}

async fn show_member(app: &App, mut chrome: Chrome, access: Access, added: AddedMember) -> Result<Response> {
    let Member { name, role, invited, has_link, .. } = &added.member;
    let lack = if *invited && !has_link { " They have no link that works; a site admin can make one." } else { "" };
    chrome.notice = Some(Notice { text: format!("{name} has the role {role}.{lack}"), is_warning: !lack.is_empty() });
    let advice = format!(
        "Send this link to {}. It opens their account, works once, and expires in 7 days. No earlier link works now.",
        name
    );
    show(app, chrome, access, None, added.invitation_url.map(|url| (advice, url))).await
}

pub async fn remove_member(
    State(app): State<App>,
    caller: Caller,
    Path((name, user)): Path<(String, String)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    members::remove_member(&app, &access, &user).await?;
    let is_own = access.caller.user().is_some_and(|own| own.name.eq_ignore_ascii_case(&user) && !own.site_admin);
    Ok(if is_own { Redirect::to("/") } else { back(&access) })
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
