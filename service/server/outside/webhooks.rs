//! Sends webhooks as the Standard Webhooks specification describes them.

use super::guard::{Failure, Outbound};
use crate::server::store::webhooks::Message;
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

pub fn new_secret() -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(crate::random::bytes()))
}

fn signature(secret: &str, id: &str, timestamp: i64, body: &str) -> Option<String> {
    let mut mac =
        Hmac::<sha2::Sha256>::new_from_slice(&BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?).ok()?;
    mac.update(format!("{id}.{timestamp}.{body}").as_bytes());
    Some(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
}

/// Returns what the receiver answered. `base_url` is where the service is.
pub async fn send(outbound: &Outbound, message: &Message, secret: &str, base_url: &str) -> Result<String, Failure> {
    let mut data = message.data.clone();
    data["run"]["url"] = format!("{base_url}/runs/{}", data["run"]["id"]).into();
    let body = json!({ "type": message.event, "timestamp": message.created_at, "data": data }).to_string();
    let now = Utc::now().timestamp();
    let signature = signature(secret, &message.message_id, now, &body).ok_or("the secret is damaged".to_owned())?;
    let request = outbound.request(reqwest::Method::POST, &message.url)?.header("content-type", "application/json");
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
