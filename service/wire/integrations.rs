//! Forges, webhooks and the repositories whose CI a project trusts.

use super::{DeliveryId, RunId, WebhookId};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

words! {
    ForgeKind {
        /// github.com or GitHub Enterprise Server
        Github = "github",
        Gitlab = "gitlab",
        Gerrit = "gerrit",
    }
    DeliveryState {
        Queued = "queued",
        Delivered = "delivered",
        Failed = "failed",
    }
}

impl ForgeKind {
    pub fn title(self) -> &'static str {
        match self {
            ForgeKind::Github => "GitHub",
            ForgeKind::Gitlab => "GitLab",
            ForgeKind::Gerrit => "Gerrit",
        }
    }
}

messages! {
    #[serde(deny_unknown_fields)]
    pub struct NewForge {
        pub kind: ForgeKind,
        /// `owner/name`, or the full path of a project in GitLab or Gerrit.
        pub repository: String,
        /// May write commit statuses and comments, or for Gerrit is `USER:HTTP-PASSWORD`. It is never shown again.
        pub token: String,
        /// For a forge of your own: `https://HOST/api/v3` for GitHub, `https://HOST/api/v4` for GitLab,
        /// `https://HOST` for Gerrit.
        pub api_url: Option<String>,
        /// The label that Gerrit's votes go on. `Shader-Review` if left out.
        pub label: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewTrustedRepository {
        /// Who signs the jobs' ID tokens: `https://token.actions.githubusercontent.com`, or a GitLab's address.
        pub issuer: String,
        /// The repository's number. Unlike its name, that never passes to anyone else.
        pub repository_id: String,
        /// The address at which jobs reach the service. That of this request if left out.
        pub audience: Option<String>,
    }

    #[derive(PartialEq)]
    pub struct TrustedRepository {
        pub issuer: String,
        pub repository_id: String,
        pub audience: String,
    }

    /// A status or comment that the forge has not taken.
    pub struct Undelivered {
        pub run_id: RunId,
        /// `status` or `comment`.
        pub what: String,
        pub error: String,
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
        pub label: Option<String>,
        /// Why the connection's test failed, or else why the newest undelivered status or comment is so.
        pub last_error: Option<String>,
    }

    pub struct Webhook {
        pub id: WebhookId,
        /// Where messages go. The rest of the URL may be a secret, and is not shown.
        pub origin: String,
        /// Whether its receiver has answered 410. Sending one of its deliveries again ends that.
        pub disabled: bool,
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
