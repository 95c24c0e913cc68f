//! IDs and hashes, each a type of its own so that one cannot be passed for another.

use serde::{Deserialize, Serialize};
use sha2::Digest;
use std::fmt::{self, Display, Formatter};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "server", derive(sqlx::Type, utoipa::ToSchema), sqlx(transparent))]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl Display for $name {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids!(ProjectId, RunId, ChangeId, DecisionId, ItemId, UserId, TokenId, WebhookId, DeliveryId);

/// The SHA-256 of a file or a manifest, in lower-case hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx::Type, utoipa::ToSchema), sqlx(transparent))]
#[serde(transparent)]
pub struct ContentHash(String);

impl ContentHash {
    pub fn of(bytes: &[u8]) -> ContentHash {
        ContentHash(hex::encode(sha2::Sha256::digest(bytes)))
    }

    /// What someone says is a hash. The service checks it against the content.
    pub fn claimed(text: impl Into<String>) -> ContentHash {
        ContentHash(text.into())
    }

    pub fn is_well_formed(&self) -> bool {
        self.0.len() == 64 && self.0.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for ContentHash {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a change means: the meaning hashes of its old and its new file, in 64 hexadecimal digits each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(sqlx::Type), sqlx(transparent))]
#[serde(transparent)]
pub struct Meaning(String);

impl Meaning {
    /// `None` stands for a file that is not there.
    pub fn new(old: Option<[u8; 32]>, new: Option<[u8; 32]>) -> Meaning {
        Meaning(hex::encode([old, new].map(Option::unwrap_or_default).as_flattened()))
    }

    /// The old file's hash and the new one's.
    pub fn sides(&self) -> (&str, &str) {
        self.0.split_at(self.0.len() / 2)
    }
}
