//! Webhooks, and the log of their deliveries.

use super::Db;
use crate::server::model::{Result, Window};
use crate::wire::{Delivery, DeliveryId, DeliveryState, Page, ProjectId, RunId, Webhook, WebhookId};
use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{PgConnection, query, query_as};

/// A query whose two parts stand around a webhook's columns. The rest of its address may hold a secret.
macro_rules! webhook {
    ($before:literal, $after:literal, $($parameters:tt)*) => {
        query_as!(Webhook, $before + r#" id, substring(url from '^[a-z]+://[^/]*') as "origin!", disabled, created_at "# + $after, $($parameters)*)
    };
}

pub async fn create(
    db: impl Db<'_>,
    project_id: ProjectId,
    url: &str,
    sealed_secret: &str,
    base_url: &str,
) -> Result<Webhook> {
    let insert = webhook!(
        "insert into webhooks (project_id, url, secret, base_url) values ($1, $2, $3, $4) returning",
        "",
        project_id.0,
        url,
        sealed_secret,
        base_url
    );
    Ok(insert.fetch_one(db).await?)
}

pub async fn list(db: impl Db<'_>, project_id: ProjectId) -> Result<Vec<Webhook>> {
    Ok(webhook!("select", "from webhooks where project_id = $1 order by id", project_id.0).fetch_all(db).await?)
}

pub async fn remove(db: impl Db<'_>, project_id: ProjectId, id: WebhookId) -> Result<bool> {
    Ok(query!("delete from webhooks where project_id = $1 and id = $2", project_id.0, id.0)
        .execute(db)
        .await?
        .rows_affected()
        > 0)
}

/// Logs an event for each of the project's webhooks, and returns the deliveries to make. Those of a disabled webhook can
/// be sent later.
pub async fn add_deliveries(
    db: &mut PgConnection,
    project_id: ProjectId,
    event: &str,
    data: &Value,
) -> Result<Vec<(DeliveryId, WebhookId)>> {
    let insert = query!(
        "with logged as (
            insert into deliveries (webhook_id, event, data, state, result)
            select id, $2, $3, case when disabled then 'failed' else 'queued' end, case when disabled then 'the webhook was disabled' end
            from webhooks where project_id = $1 for key share returning id, webhook_id, state)
        select id, webhook_id from logged where state = 'queued'",
        project_id.0,
        event,
        data,
    );
    Ok(insert.map(|row| (row.id, row.webhook_id)).fetch_all(db).await?)
}

/// Newest first.
pub async fn deliveries(db: impl Db<'_>, project_id: ProjectId, window: Window) -> Result<Page<Delivery>> {
    let deliveries = query_as!(
        Delivery,
        r#"select id, webhook_id, message_id, event, (data -> 'run' ->> 'id')::bigint as "run_id!: RunId", state, attempts, result, created_at
        from deliveries where webhook_id in (select id from webhooks where project_id = $1) and ($2::bigint is null or id < $2)
        order by id desc limit $3"#,
        project_id.0,
        window.after(),
        window.fetch_limit(),
    );
    Ok(window.page_by_id(deliveries.fetch_all(db).await?, |delivery| delivery.id.0))
}

/// A delivery that is still to be made.
pub struct Message {
    pub url: String,
    pub sealed_secret: String,
    pub base_url: String,
    pub message_id: String,
    pub event: String,
    pub data: Value,
    pub created_at: DateTime<Utc>,
}

pub async fn message(db: impl Db<'_>, id: DeliveryId) -> Result<Option<Message>> {
    let message = query_as!(
        Message,
        "select w.url, w.secret as sealed_secret, w.base_url, d.message_id, d.event, d.data, d.created_at
        from deliveries d join webhooks w on w.id = d.webhook_id where d.id = $1 and d.state = 'queued'",
        id.0,
    );
    Ok(message.fetch_optional(db).await?)
}

pub async fn record_attempt(db: impl Db<'_>, id: DeliveryId, state: DeliveryState, result: &str) -> Result<()> {
    query!(
        "update deliveries set state = $2, result = $3, attempts = attempts + 1 where id = $1",
        id.0,
        state as _,
        result
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Disables a delivery's webhook, and gives up all that is queued for it.
pub async fn disable(db: impl Db<'_>, id: DeliveryId) -> Result<()> {
    let update = query!(
        "with gone as (update webhooks set disabled = true where id = (select webhook_id from deliveries where id = $1) returning id)
        update deliveries set state = 'failed', result = 'the webhook was disabled'
        where webhook_id in (select id from gone) and state = 'queued'",
        id.0,
    );
    update.execute(db).await?;
    Ok(())
}

/// Queues one of a project's deliveries again, and enables its webhook.
pub async fn requeue(db: impl Db<'_>, project_id: ProjectId, id: DeliveryId) -> Result<Option<WebhookId>> {
    let update = query!(
        "with queued as (update deliveries set state = 'queued'
            where id = $2 and webhook_id in (select id from webhooks where project_id = $1) returning webhook_id)
        update webhooks set disabled = false where id in (select webhook_id from queued) returning id",
        project_id.0,
        id.0,
    );
    Ok(update.map(|row| row.id).fetch_optional(db).await?)
}
