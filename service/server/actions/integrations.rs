//! Connecting a project to its forge and to webhooks.

use super::{admin_log, notifications, reconciling};
use crate::server::actions::App;
use crate::server::model::Access;
use crate::server::model::Window;
use crate::server::model::{Error, Result};
use crate::server::outside::{forges, webhooks};
use crate::server::store::{self, forges::Account};
use crate::wire::{
    Checkup, CreatedWebhook, Delivery, Forge, ForgeCheckup, ForgeKind, NewForge, NewWebhook, Page, Webhook, WebhookId,
};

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

/// A connection that fails its test is stored too, with the cause, since the forge may only be down. Whatever the forge
/// is not known to show is sent.
pub async fn set_forge(app: &App, access: &Access, new: &NewForge) -> Result<Forge> {
    let (forge, sealed_token) = (checked(app, new)?, app.vault.seal(new.token.trim())?);
    let mut account = Account { forge, sealed_token, base_url: access.caller.base_url.clone(), pause_seconds: None };
    account.forge.last_error = test(app, &account).await.map(|cause| format!("the connection's test: {cause}"));
    let mut db = app.db.begin().await?;
    store::projects::lock(&mut db, access.project.id).await?;
    store::forges::set(&mut db, access.project.id, &account).await?;
    store::posts::mark_unknown_due(&mut *db, access.project.id).await?;
    notifications::send_all_now(&mut db, access.project.id).await?;
    let forge = account.forge;
    admin_log::commit_in(db, access, "forge.set", &format!("{} at {}", forge.repository, origin(&forge.api_url)))
        .await?;
    Ok(forge)
}

fn checked(app: &App, new: &NewForge) -> Result<Forge> {
    let invalid = |message: &str| Error::invalid("invalid_request", message);
    let filled =
        |text: &Option<String>| text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let is_name = |part: &str| {
        part.bytes().any(|byte| byte != b'.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte))
    };
    let (kind, repository, token) = (forges::of_kind(new.kind), new.repository.trim(), new.token.trim());
    if !kind.repository_parts().contains(&repository.split('/').count()) || !repository.split('/').all(is_name) {
        return Err(invalid("the repository is named like owner/name"));
    }
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(invalid("the forge's token is empty, or has spaces or special characters"));
    }
    let is_gerrit = new.kind == ForgeKind::Gerrit;
    if is_gerrit && !token.contains(':') {
        return Err(invalid("Gerrit's token is an account's name and its HTTP password, with a colon between them"));
    }
    let label = filled(&new.label).filter(|_| is_gerrit);
    if label.iter().flat_map(|label| label.bytes()).any(|byte| !byte.is_ascii_alphanumeric() && byte != b'-') {
        return Err(invalid("a label has only letters, digits and hyphens"));
    }
    let api_url = filled(&new.api_url).or(kind.usual_api_url().map(str::to_owned));
    let api_url = target(app, &api_url.ok_or_else(|| invalid("this kind of forge needs its address"))?)?;
    Ok(Forge { kind: new.kind, repository: repository.to_owned(), api_url, label, last_error: None })
}

/// What is wrong with a connection, if anything.
async fn test(app: &App, account: &Account) -> Option<String> {
    let login = reconciling::login(app, account);
    let (forge, rest) = login.connect(&app.outbound);
    let failure = forge.test(&rest).await.err()?;
    Some(match failure.status {
        Some(401) => format!("{} The token is wrong or has expired.", failure.message),
        Some(404) => format!("{} The repository is not there, or the token cannot see it.", failure.message),
        _ => failure.message,
    })
}

pub async fn checkup(app: &App, access: &Access) -> Result<Checkup> {
    let forge = match store::forges::get(&app.db, access.project.id).await? {
        Some(account) => Some(ForgeCheckup {
            problem: test(app, &account).await,
            undelivered: notifications::undelivered(app, access).await?.len() as u64,
            repository: account.forge.repository,
        }),
        None => None,
    };
    Ok(Checkup { caller: access.caller.name(), role: access.role, forge })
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
    let details =
        store::webhooks::create(&mut *db, access.project.id, &url, &app.vault.seal(&secret)?, &access.caller.base_url)
            .await?;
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
