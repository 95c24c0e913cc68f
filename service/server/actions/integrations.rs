//! Connecting a project to its forge and to webhooks.

use super::admin_log;
use crate::server::actions::App;
use crate::server::model::Access;
use crate::server::model::Window;
use crate::server::model::{Error, Result};
use crate::server::outside::{forges, webhooks};
use crate::server::store;
use crate::wire::{CreatedWebhook, Delivery, Forge, NewForge, NewWebhook, Page, Webhook, WebhookId};

const MOST_WEBHOOKS: usize = 20;

fn target(app: &App, url: &str) -> Result<String> {
    app.outbound.check(url.trim()).map(String::from).map_err(|cause| Error::invalid("invalid_target", cause))
}

/// The rest of an address may hold a secret.
fn origin(url: &str) -> String {
    reqwest::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

pub async fn forge(app: &App, access: &Access) -> Result<Option<Forge>> {
    Ok(store::forges::get(&app.db, access.project.id).await?.map(|account| account.forge))
}

pub async fn webhooks(app: &App, access: &Access) -> Result<Vec<Webhook>> {
    store::webhooks::list(&app.db, access.project.id).await
}

/// Newest first.
pub async fn deliveries(app: &App, access: &Access, window: Window) -> Result<Page<Delivery>> {
    store::webhooks::deliveries(&app.db, access.project.id, window).await
}

pub async fn set_forge(app: &App, access: &Access, forge: &NewForge) -> Result<Forge> {
    let is_name = |part: &str| {
        part.bytes().any(|byte| byte != b'.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte))
    };
    let (parts, usual_url) =
        (forges::of_kind(forge.kind).repository_parts(), forges::of_kind(forge.kind).usual_api_url());
    if !parts.contains(&forge.repository.split('/').count()) || !forge.repository.split('/').all(is_name) {
        return Err(Error::invalid("invalid_request", "the repository is named like owner/name"));
    }
    if forge.token.trim().is_empty() || !forge.token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::invalid(
            "invalid_request",
            "the forge's token is empty, or has spaces or special characters",
        ));
    }
    let api_url = target(app, forge.api_url.as_deref().filter(|url| !url.trim().is_empty()).unwrap_or(usual_url))?;
    let mut db = app.db.begin().await?;
    let forge = store::forges::set(&mut db, access.project.id, forge, &api_url, &access.caller.base_url).await?;
    admin_log::commit_in(db, access, "forge.set", &format!("{} at {}", forge.repository, origin(&api_url))).await?;
    Ok(forge)
}

pub async fn remove_forge(app: &App, access: &Access) -> Result<()> {
    let mut db = app.db.begin().await?;
    if !store::forges::remove(&mut *db, access.project.id).await? {
        return Err(Error::not_found("forge"));
    }
    admin_log::commit_in(db, access, "forge.remove", "").await
}

pub async fn add_webhook(app: &App, access: &Access, webhook: &NewWebhook) -> Result<CreatedWebhook> {
    let (url, secret) = (target(app, &webhook.url)?, webhooks::new_secret());
    if store::webhooks::list(&app.db, access.project.id).await?.len() >= MOST_WEBHOOKS {
        return Err(Error::invalid("invalid_request", format!("a project may have {MOST_WEBHOOKS} webhooks at most")));
    }
    let mut db = app.db.begin().await?;
    let details = store::webhooks::create(&mut *db, access.project.id, &url, &secret, &access.caller.base_url).await?;
    admin_log::commit_in(db, access, "webhook.add", &format!("webhook {} to {}", details.id, origin(&url))).await?;
    Ok(CreatedWebhook { details, secret })
}

pub async fn remove_webhook(app: &App, access: &Access, id: WebhookId) -> Result<()> {
    let mut db = app.db.begin().await?;
    if !store::webhooks::remove(&mut *db, access.project.id, id).await? {
        return Err(Error::not_found("webhook"));
    }
    admin_log::commit_in(db, access, "webhook.remove", &format!("webhook {id}")).await
}
