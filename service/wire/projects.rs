//! Projects, with their members and tokens.

use super::{ProjectId, Role, TokenId};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

messages! {
    pub struct NewProject {
        #[cfg_attr(feature = "server", schema(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"))]
        pub name: String,
        #[serde(default)]
        pub public: bool,
        /// `main` if left out.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub baseline_branch: Option<String>,
        /// Globs of the branches that each have a baseline of their own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub release_branches: Vec<String>,
    }

    /// Settings that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ProjectSettings {
        pub public: Option<bool>,
        pub baseline_branch: Option<String>,
        pub release_branches: Option<Vec<String>>,
        pub review_debug_only: Option<bool>,
        pub review_equivalent: Option<bool>,
        pub allow_self_approval: Option<bool>,
        pub allow_bulk_invalid: Option<bool>,
        pub pass_proved: Option<bool>,
        pub proved_growth_percent: Option<u16>,
    }

    pub struct NewToken {
        pub name: String,
        pub role: Role,
        /// It never expires if this is left out.
        pub expires_in_days: Option<u16>,
        /// Whether it is its maker's own, so that what it uploads and decides counts as theirs. CI's tokens are not.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub personal: bool,
    }

    pub struct CreatedToken {
        #[serde(flatten)]
        pub details: Token,
        /// The secret. It is shown only this once.
        pub token: String,
    }

    pub struct Membership {
        pub role: Role,
    }

    pub struct AddedMember {
        #[serde(flatten)]
        pub member: Member,
        /// If the account is new: the link with which its owner chooses how to sign in.
        pub invitation_url: Option<String>,
    }

    pub struct Project {
        #[serde(skip)]
        pub id: ProjectId,
        pub name: String,
        /// Whether anyone may read it without signing in.
        pub public: bool,
        pub baseline_branch: String,
        /// Globs of the branches that each have a baseline of their own.
        #[serde(default)]
        pub release_branches: Vec<String>,
        pub review_debug_only: bool,
        pub review_equivalent: bool,
        pub allow_self_approval: bool,
        /// Whether an approval of all, a pattern or a variant may ask to cover newly invalid files.
        #[serde(default)]
        pub allow_bulk_invalid: bool,
        /// Whether the service itself approves the valid changes that are proved to behave as before.
        #[serde(default)]
        pub pass_proved: bool,
        /// By how much a file's instructions may grow for that.
        #[serde(default)]
        pub proved_growth_percent: i32,
        pub created_at: DateTime<Utc>,
    }

    pub struct Token {
        pub id: TokenId,
        pub name: String,
        pub role: Role,
        pub created_by: String,
        #[serde(default)]
        pub personal: bool,
        pub created_at: DateTime<Utc>,
        pub expires_at: Option<DateTime<Utc>>,
        /// To the minute.
        pub last_used_at: Option<DateTime<Utc>>,
        pub revoked_at: Option<DateTime<Utc>>,
    }

    pub struct Member {
        pub name: String,
        pub role: Role,
        /// Whether the account's owner has yet to use their invitation.
        pub invited: bool,
        /// Whether a link to the account would work now.
        pub has_link: bool,
        pub disabled: bool,
    }
}

impl Project {
    pub fn is_release_branch(&self, branch: &str) -> bool {
        let matches =
            |glob: &String| globset::Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(branch));
        branch != self.baseline_branch && self.release_branches.iter().any(matches)
    }
}

impl Token {
    pub fn is_expired(&self) -> bool {
        self.expires_at.is_some_and(|moment| moment <= Utc::now())
    }
}
