//! A project's forge, trusted repository and webhooks, and the log of deliveries.

use super::form_guard::{Notice, with_notice};
use super::{Chrome, Moment, Parameters, render};
use crate::server::actions::App;
use crate::server::actions::{ci_jobs, deliveries, integrations, notifications};
use crate::server::model::Result;
use crate::server::model::Window;
use crate::server::model::{Access, Caller};
use crate::wire::{
    Delivery, DeliveryId, DeliveryState, Forge, ForgeKind, NewForge, NewTrustedRepository, NewWebhook, Page, Role,
    RunId, TrustedRepository, Undelivered, Webhook, WebhookId,
};
use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Redirect, Response};
use clap::ValueEnum;

#[derive(Template)]
#[template(path = "integrations.html")]
struct Integrations {
    chrome: Chrome,
    access: Access,
    forge: Option<Forge>,
    undelivered: Vec<Undelivered>,
    trusted: Option<TrustedRepository>,
    webhooks: Vec<Webhook>,
    deliveries: Page<Delivery>,
    /// A new webhook's secret, which is shown this once.
    secret: Option<String>,
}

fn place(access: &Access) -> String {
    format!("/projects/{}/integrations", access.project.name)
}

async fn show(
    app: &App,
    chrome: Chrome,
    access: Access,
    cursor: Option<i64>,
    secret: Option<String>,
) -> Result<Response> {
    let (forge, undelivered, trusted, webhooks, deliveries) = tokio::try_join!(
        integrations::forge(app, &access),
        notifications::undelivered(app, &access),
        ci_jobs::trusted(app, &access),
        integrations::webhooks(app, &access),
        integrations::deliveries(app, &access, Window::new(cursor, 50))
    )?;
    let chrome = Chrome { here: place(&access), ..chrome };
    render(&Integrations { chrome, access, forge, undelivered, trusted, webhooks, deliveries, secret })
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

pub async fn set_forge(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Form(forge): Form<NewForge>,
) -> Result<Response> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    let notice = match integrations::set_forge(&app, &access, &forge).await?.last_error {
        None => Notice::good("The connection has passed its test, and is saved."),
        Some(_) => Notice::warning("The connection has failed its test. It is kept, in case the forge is only down."),
    };
    Ok(with_notice(Redirect::to(&place(&access)), Some(notice), &access.caller.base_url))
}

pub async fn remove_forge(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    integrations::remove_forge(&app, &access).await.map(|()| Redirect::to(&place(&access)))
}

pub async fn add_webhook(
    State(app): State<App>,
    chrome: Chrome,
    Path(name): Path<String>,
    Form(webhook): Form<NewWebhook>,
) -> Result<Response> {
    let access = chrome.caller.clone().project(&app, &name, Role::Admin).await?;
    let created = integrations::add_webhook(&app, &access, &webhook).await?;
    show(&app, chrome, access, None, Some(created.secret)).await
}

pub async fn remove_webhook(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, WebhookId)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    integrations::remove_webhook(&app, &access, id).await.map(|()| Redirect::to(&place(&access)))
}

pub async fn resend_delivery(
    State(app): State<App>,
    caller: Caller,
    Path((name, id)): Path<(String, DeliveryId)>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    deliveries::resend(&app, &access, id).await.map(|()| Redirect::to(&place(&access)))
}

pub async fn resend_undelivered(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    notifications::resend_undelivered(&app, &access).await.map(|()| Redirect::to(&place(&access)))
}

pub async fn resend_run(State(app): State<App>, caller: Caller, Path(id): Path<RunId>) -> Result<Redirect> {
    let (_, run) = caller.run(&app, id, Role::Reviewer).await?;
    notifications::resend_run(&app, &run).await.map(|()| Redirect::to(&format!("/runs/{id}")))
}

pub async fn trust(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Form(repository): Form<NewTrustedRepository>,
) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    ci_jobs::trust(&app, &access, &repository).await.map(|_| Redirect::to(&place(&access)))
}

pub async fn distrust(State(app): State<App>, caller: Caller, Path(name): Path<String>) -> Result<Redirect> {
    let access = caller.project(&app, &name, Role::Admin).await?;
    ci_jobs::distrust(&app, &access).await.map(|()| Redirect::to(&place(&access)))
}
