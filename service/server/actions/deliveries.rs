//! Makes a webhook's deliveries, and logs how each attempt went.

use super::App;
use crate::server::model::Result;
use crate::server::outside::guard::Failure;
use crate::server::outside::webhooks;
use crate::server::store::{self, jobs::Job};
use crate::wire::{DeliveryId, DeliveryState};
use chrono::{TimeDelta, Utc};

/// A message is given up on when it is this old, so that those behind it get their turn.
const PATIENCE: TimeDelta = TimeDelta::hours(24);
/// Or after this many attempts, if the receiver says that the message itself is wrong.
const MOST_REFUSALS: i32 = 5;

/// Returns the seconds until the next attempt, if there is to be one.
pub async fn deliver(app: &App, job: &Job, delivery_id: DeliveryId) -> Result<Option<f64>> {
    let Some(message) = store::webhooks::message(&app.db, delivery_id).await? else { return Ok(None) };
    let is_hopeless = |failure: &Failure| match failure.status {
        Some(410) => true,
        Some(status @ 300..500) if status != 408 && status != 429 => job.attempts >= MOST_REFUSALS,
        _ => Utc::now() - message.created_at > PATIENCE,
    };
    let base_url = app.public_url.as_deref().unwrap_or(&message.base_url);
    let (state, result, delay) = match webhooks::send(&app.outbound, &message, base_url).await {
        Ok(result) => (DeliveryState::Delivered, result, None),
        Err(failure) if is_hopeless(&failure) => (DeliveryState::Failed, failure.message, None),
        Err(failure) => (DeliveryState::Queued, failure.message.clone(), Some(failure.delay(job.attempts))),
    };
    store::webhooks::record_attempt(&app.db, delivery_id, state, &result).await?;
    Ok(delay)
}
