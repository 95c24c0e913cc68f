//! Makes a webhook's deliveries, and logs how each attempt went.

use super::{App, events};
use crate::server::model::{Access, Error, Result};
use crate::server::outside::guard::Failure;
use crate::server::outside::webhooks;
use crate::server::store::{self, jobs::Job, jobs::Next};
use crate::wire::{DeliveryId, DeliveryState};
use chrono::{TimeDelta, Utc};
use std::time::Instant;

/// A message is given up on when it is this old, so that those behind it get their turn.
const PATIENCE: TimeDelta = TimeDelta::hours(24);
/// Or after this many attempts, if the receiver says that the message itself is wrong.
const MOST_REFUSALS: i32 = 5;
/// How a receiver says that it wants no more messages.
const GONE: u16 = 410;

pub async fn deliver(app: &App, job: &Job, delivery_id: DeliveryId) -> Result<Next> {
    let Some(message) = store::webhooks::message(&app.db, delivery_id).await? else { return Ok(Next::Remove) };
    let is_hopeless = |failure: &Failure| match failure.status {
        Some(GONE) => true,
        _ if failure.is_refusal() => job.attempts >= MOST_REFUSALS,
        _ => Utc::now() - message.created_at > PATIENCE,
    };
    let base_url = app.public_url.as_deref().unwrap_or(&message.base_url);
    let outcome = match app.vault.open(&message.sealed_secret) {
        Ok(secret) => webhooks::send(&app.outbound, &message, &secret, base_url).await,
        Err(_) if app.handovers.offer(job, Instant::now()) => return Ok(Next::Wait(0.0)),
        Err(failure) => {
            store::webhooks::record_attempt(&app.db, delivery_id, DeliveryState::Failed, &failure.message).await?;
            return Ok(Next::Remove);
        }
    };
    if outcome.as_ref().is_err_and(|failure| failure.status == Some(GONE)) {
        store::webhooks::disable(&app.db, delivery_id).await?;
    }
    let (state, result, next) = match outcome {
        Ok(result) => (DeliveryState::Delivered, result, Next::Remove),
        Err(failure) if is_hopeless(&failure) => (DeliveryState::Failed, failure.message, Next::Remove),
        Err(failure) => (DeliveryState::Queued, failure.message.clone(), Next::Retry(failure.delay(job.attempts))),
    };
    store::webhooks::record_attempt(&app.db, delivery_id, state, &result).await?;
    Ok(next)
}

/// Sends a message again with the same ID, and enables its webhook if that was disabled.
pub async fn resend(app: &App, access: &Access, id: DeliveryId) -> Result<()> {
    let (mut db, project_id) = (app.db.begin().await?, access.project.id);
    store::projects::lock(&mut db, project_id).await?;
    let webhook =
        store::webhooks::requeue(&mut *db, project_id, id).await?.ok_or_else(|| Error::not_found("delivery"))?;
    events::wake_webhook(&mut db, webhook).await?;
    events::queue_for_webhook(&mut db, project_id, webhook, id).await?;
    events::commit(app, db, project_id).await
}
