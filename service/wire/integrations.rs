//! Forges and webhooks.

use super::{DeliveryId, RunId, WebhookId};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

words! {
    ForgeKind {
        /// github.com or GitHub Enterprise Server
        Github = "github",
        Gitlab = "gitlab",
    }
    DeliveryState {
        Queued = "queued",
        Delivered = "delivered",
        Failed = "failed",
    }
}

messages! {
    #[serde(deny_unknown_fields)]
    pub struct NewForge {
        pub kind: ForgeKind,
        /// `owner/name`, or a GitLab project's full path.
        pub repository: String,
        /// May write commit statuses and comments. It is never shown again.
        pub token: String,
        /// For a forge of your own: `https://HOST/api/v3` for GitHub, `https://HOST/api/v4` for GitLab.
        pub api_url: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewWebhook {
        pub url: String,
    }

    pub struct CreatedWebhook {
        #[serde(flatten)]
        pub details: Webhook,
        /// Signs the messages. It is shown only this once.
        pub secret: String,
    }

    pub struct Forge {
        pub kind: ForgeKind,
        pub repository: String,
        pub api_url: String,
        /// Why the last call failed, if it did.
        pub last_error: Option<String>,
    }

    pub struct Webhook {
        pub id: WebhookId,
        /// Where messages go. The rest of the URL may be a secret, and is not shown.
        pub origin: String,
        pub created_at: DateTime<Utc>,
    }

    pub struct Delivery {
        pub id: DeliveryId,
        pub webhook_id: WebhookId,
        /// The `webhook-id` header, which retries repeat.
        pub message_id: String,
        pub event: String,
        pub run_id: RunId,
        pub state: DeliveryState,
        pub attempts: i32,
        /// What came of the last attempt.
        pub result: Option<String>,
        pub created_at: DateTime<Utc>,
    }
}
