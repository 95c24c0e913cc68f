//! What the REST API sends and receives. Fields may be added, but never renamed or removed.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Paths, and the hash of each one's content.
pub type Manifest = BTreeMap<String, ContentHash>;

macro_rules! words {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
        #[cfg_attr(feature = "server", derive(sqlx::Type, utoipa::ToSchema), sqlx(type_name = "text", rename_all = "kebab-case"))]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $($name::$variant => $text,)* })
            }
        }
    )*};
}

words! {
    /// Each role may do all that the ones before it may.
    Role {
        /// Reads runs and diffs
        Viewer = "viewer",
        /// Also uploads runs
        Uploader = "uploader",
        /// Also approves, rejects and comments
        Reviewer = "reviewer",
        /// Also manages settings, members and tokens
        Admin = "admin",
    }
    Status {
        Uploading = "uploading",
        Processing = "processing",
        Pending = "pending",
        Rejected = "rejected",
        Passed = "passed",
        Failed = "failed",
    }
    /// Where a change or an edit stands in its review.
    State {
        Pending = "pending",
        Approved = "approved",
        Rejected = "rejected",
        NoReview = "no-review",
    }
    /// What the engine found for a change.
    Verdict {
        Identical = "identical",
        Equivalent = "equivalent",
        DebugOnly = "debug-only",
        Changed = "changed",
        Added = "added",
        Removed = "removed",
    }
    /// What the new side of a change is.
    #[derive(Default)]
    ChangeKind {
        /// What the compiler wrote
        #[default]
        Output = "output",
        /// An expectation that the commit has edited to something else than its output
        Expectation = "expectation",
        /// The run's settings, which look at less than its baseline's
        Settings = "settings",
    }
    DecisionKind {
        Approve = "approve",
        Reject = "reject",
        Undo = "undo",
    }
}

impl From<spirv_review_engine::Verdict> for Verdict {
    fn from(verdict: spirv_review_engine::Verdict) -> Verdict {
        use spirv_review_engine::Verdict as Found;
        match verdict {
            Found::Identical => Verdict::Identical,
            Found::Equivalent => Verdict::Equivalent,
            Found::DebugOnly => Verdict::DebugOnly,
            Found::Changed => Verdict::Changed,
            Found::Added => Verdict::Added,
            Found::Removed => Verdict::Removed,
        }
    }
}

impl Role {
    /// The roles up to this one, lowest first.
    pub fn and_lower(self) -> Vec<Role> {
        <Role as clap::ValueEnum>::value_variants().iter().copied().filter(|&role| role <= self).collect()
    }
}

impl DecisionKind {
    pub fn past_tense(self) -> &'static str {
        match self {
            DecisionKind::Approve => "Approved",
            DecisionKind::Reject => "Rejected",
            DecisionKind::Undo => "Undid the decision on",
        }
    }
}

impl Run {
    /// Where the run stands, in a few words.
    pub fn headline(&self) -> String {
        let newly_invalid = self.summary.evidence.validation.get(&Validation::NewlyInvalid).copied().unwrap_or(0);
        match self.status {
            Status::Uploading if self.shards > 1 => format!("Waiting for all {} shards", self.shards),
            Status::Uploading => "Uploading".to_owned(),
            Status::Processing => "Computing the diffs".to_owned(),
            Status::Pending if self.pending == 0 && !self.held_by.is_empty() => {
                "An earlier approval was undone".to_owned()
            }
            Status::Rejected if self.rejected == 0 => "An earlier change was rejected".to_owned(),
            Status::Pending if self.pending == 0 && self.validating => "Validating the changes".to_owned(),
            Status::Pending if self.pending == 0 => "Working out how the changes behave".to_owned(),
            Status::Pending if newly_invalid > 0 => {
                format!("Changes are waiting for review, {newly_invalid} newly invalid")
            }
            Status::Pending => "Changes are waiting for review".to_owned(),
            Status::Rejected => "Changes were rejected".to_owned(),
            Status::Passed if newly_invalid > 0 => format!("All changes are approved, {newly_invalid} newly invalid"),
            Status::Passed if self.approved > 0 => "All changes are approved".to_owned(),
            Status::Passed => "Nothing needs review".to_owned(),
            Status::Failed => "The run failed".to_owned(),
        }
    }

    /// `3, 7`, and no more than fit in a sentence.
    pub fn missing_shard_list(&self) -> String {
        let listed: Vec<String> = self.missing_shards.iter().take(20).map(i32::to_string).collect();
        listed.join(", ") + if listed.len() < self.missing_shards.len() { ", …" } else { "" }
    }
}

impl Status {
    /// Whether every diff that the run will have is there.
    pub fn is_processed(self) -> bool {
        !matches!(self, Status::Uploading | Status::Processing)
    }

    pub fn is_decided(self) -> bool {
        self.is_processed() && self != Status::Pending
    }
}

macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
        $item
    )*};
}

mod admin;
mod behaviour;
mod ci;
mod decisions;
mod evidence;
mod ids;
mod integrations;
mod patterns;
mod projects;
mod runs;
mod settings;

#[cfg(feature = "server")]
pub use admin::*;
pub use behaviour::*;
pub use ci::*;
pub use decisions::*;
pub use evidence::*;
pub use ids::*;
#[cfg(feature = "server")]
pub use integrations::*;
pub use patterns::*;
pub use projects::*;
pub use runs::*;
pub use settings::*;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<i64>,
}

messages! {
    /// What the service accepts. Sizes count after decompression.
    #[derive(Copy)]
    pub struct Limits {
        pub file_bytes: usize,
        /// On each side of a run.
        pub run_files: usize,
        /// For a request that starts a run or sends content.
        pub upload_bytes: usize,
        /// For any other request.
        pub request_bytes: usize,
        /// Wrong passwords for one name from one address in 15 minutes.
        pub sign_in_attempts: u32,
    }

    /// Every error has this shape.
    pub struct ErrorReply {
        pub error: ErrorDetail,
    }

    pub struct ErrorDetail {
        /// Stable, for programs.
        pub code: String,
        pub message: String,
    }
}

pub const USER_AGENT: &str = concat!("spirv-review/", env!("CARGO_PKG_VERSION"));
