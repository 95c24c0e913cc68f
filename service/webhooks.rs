//! Delivers webhooks as the Standard Webhooks specification describes them.

use crate::outbound::Failure;
use crate::server::{App, Result};
use crate::store::{self, jobs::Job, webhooks::Message};
use crate::wire::DeliveryState;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{TimeDelta, Utc};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

/// A message is given up on when it is this old, so that those behind it get their turn.
const PATIENCE: TimeDelta = TimeDelta::hours(24);
/// Or after this many attempts, if the receiver says that the message itself is wrong.
const MOST_REFUSALS: i32 = 5;

pub fn new_secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(crate::random::bytes()))
}

fn signature(secret: &str, id: &str, timestamp: i64, body: &str) -> Option<String> {
    let mut mac =
        Hmac::<sha2::Sha256>::new_from_slice(&BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?).ok()?;
    mac.update(format!("{id}.{timestamp}.{body}").as_bytes());
    Some(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

/// Returns the seconds until the next attempt, if there is to be one.
pub async fn deliver(app: &App, job: &Job, delivery_id: i64) -> Result<Option<f64>> {
    let Some(message) = store::webhooks::message(&app.db, delivery_id).await? else { return Ok(None) };
    let is_hopeless = |failure: &Failure| match failure.status {
        Some(410) => true,
        Some(status @ 300..500) if status != 408 && status != 429 => job.attempts >= MOST_REFUSALS,
        _ => Utc::now() - message.created_at > PATIENCE,
    };
    let (state, result, delay) = match send(app, &message).await {
        Ok(result) => (DeliveryState::Delivered, result, None),
        Err(failure) if is_hopeless(&failure) => (DeliveryState::Failed, failure.message, None),
        Err(failure) => (DeliveryState::Queued, failure.message.clone(), Some(failure.delay(job.attempts))),
    };
    store::webhooks::record_attempt(&app.db, delivery_id, state, &result).await?;
    Ok(delay)
}

async fn send(app: &App, message: &Message) -> std::result::Result<String, Failure> {
    let mut data = message.data.clone();
    data["run"]["url"] =
        format!("{}/runs/{}", app.public_url.as_deref().unwrap_or(&message.base_url), data["run"]["id"]).into();
    let body = json!({ "type": message.event, "timestamp": message.created_at, "data": data }).to_string();
    let now = Utc::now().timestamp();
    let signature =
        signature(&message.secret, &message.message_id, now, &body).ok_or("the secret is damaged".to_owned())?;
    let request = app.outbound.request(reqwest::Method::POST, &message.url)?.header("content-type", "application/json");
    let request = request.header("webhook-id", &message.message_id).header("webhook-timestamp", now);
    let response = request.header("webhook-signature", signature).body(body).send().await?;
    if response.status().is_success() {
        Ok(format!("answered {}", response.status()))
    } else {
        Err(Failure::of(&response))
    }
}

#[cfg(test)]
mod tests {
    /// The expected value is from `openssl dgst -sha256 -hmac`.
    #[test]
    fn the_signature_covers_the_id_the_time_and_the_body() {
        let signature = super::signature("whsec_YS1rZXktZm9yLXRlc3Rz", "msg_1", 1_700_000_000, r#"{"a":1}"#);
        assert_eq!(signature.as_deref(), Some("v1,OK2MXmlZ1mNRTaOs8y23ZIeMkbAEsQng5vuzzynSLWY="));
    }
}
