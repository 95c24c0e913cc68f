//! Accounts, and the log of what admins did.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

messages! {
    pub struct NewAccount {
        #[cfg_attr(feature = "server", schema(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"))]
        pub name: String,
        #[serde(default)]
        pub site_admin: bool,
    }

    /// Settings that are left out stay as they are.
    #[serde(deny_unknown_fields)]
    pub struct AccountSettings {
        pub site_admin: Option<bool>,
        pub disabled: Option<bool>,
    }

    pub struct Invitation {
        #[serde(flatten)]
        pub account: Account,
        /// The link with which the account's owner chooses how to sign in. It is shown only this once.
        pub invitation_url: String,
    }

    pub struct Account {
        pub name: String,
        pub site_admin: bool,
        pub disabled: bool,
        /// Whether its owner has yet to use their invitation.
        pub invited: bool,
        pub created_at: DateTime<Utc>,
    }

    pub struct LogEntry {
        pub id: i64,
        pub project: Option<String>,
        /// Such as `token.create`.
        pub action: String,
        /// What it was done to, in words.
        pub subject: String,
        pub author: String,
        /// The author's IP address.
        pub address: Option<String>,
        pub created_at: DateTime<Utc>,
    }
}
