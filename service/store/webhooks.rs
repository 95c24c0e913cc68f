//! Webhooks, and the log of their deliveries.

use super::{Db, Window};
use crate::server::Result;
use crate::wire::{Delivery, DeliveryState, Page, Webhook};
use chrono::{DateTime, Utc};
use serde_json::Value;
use sqlx::{PgConnection, query, query_as};

macro_rules! webhook_columns {
    () => {
        "id, substring(url from '^[a-z]+://[^/]*') as origin, created_at"
    };
}

pub async fn create(db: impl Db<'_>, project_id: i64, url: &str, secret: &str, base_url: &str) -> Result<Webhook> {
    let sql = concat!(
        "insert into webhooks (project_id, url, secret, base_url) values ($1, $2, $3, $4) returning ",
        webhook_columns!()
    );
    Ok(query_as(sql).bind(project_id).bind(url).bind(secret).bind(base_url).fetch_one(db).await?)
}

pub async fn list(db: impl Db<'_>, project_id: i64) -> Result<Vec<Webhook>> {
    let sql = concat!("select ", webhook_columns!(), " from webhooks where project_id = $1 order by id");
    Ok(query_as(sql).bind(project_id).fetch_all(db).await?)
}

pub async fn remove(db: impl Db<'_>, project_id: i64, id: i64) -> Result<bool> {
    let removed =
        query("delete from webhooks where project_id = $1 and id = $2").bind(project_id).bind(id).execute(db).await?;
    Ok(removed.rows_affected() > 0)
}

/// Logs an event for each of the project's webhooks. Returns each delivery's ID and webhook.
pub async fn add_deliveries(
    db: &mut PgConnection,
    project_id: i64,
    event: &str,
    data: &Value,
) -> Result<Vec<(i64, i64)>> {
    let sql = "insert into deliveries (webhook_id, event, data) select id, $2, $3 from webhooks where project_id = $1 for key share
        returning id, webhook_id";
    Ok(query_as(sql).bind(project_id).bind(event).bind(data).fetch_all(db).await?)
}

/// Newest first.
pub async fn deliveries(db: impl Db<'_>, project_id: i64, window: Window) -> Result<Page<Delivery>> {
    let sql = "select *, (data -> 'run' ->> 'id')::bigint as run_id from deliveries
        where webhook_id in (select id from webhooks where project_id = $1) and ($2::bigint is null or id < $2) order by id desc limit $3";
    let deliveries =
        query_as(sql).bind(project_id).bind(window.after()).bind(window.fetch_limit()).fetch_all(db).await?;
    Ok(window.page_by_id(deliveries, |delivery: &Delivery| delivery.id))
}

#[derive(sqlx::FromRow)]
pub struct Message {
    pub url: String,
    pub secret: String,
    pub base_url: String,
    pub message_id: String,
    pub event: String,
    pub data: Value,
    pub created_at: DateTime<Utc>,
}

pub async fn message(db: impl Db<'_>, delivery_id: i64) -> Result<Option<Message>> {
    let sql = "select d.*, w.url, w.secret, w.base_url from deliveries d join webhooks w on w.id = d.webhook_id
        where d.id = $1 and d.state = 'queued'";
    Ok(query_as(sql).bind(delivery_id).fetch_optional(db).await?)
}

pub async fn record_attempt(db: impl Db<'_>, delivery_id: i64, state: DeliveryState, result: &str) -> Result<()> {
    let sql = "update deliveries set state = $2, result = $3, attempts = attempts + 1 where id = $1";
    query(sql).bind(delivery_id).bind(state).bind(result).execute(db).await?;
    Ok(())
}
