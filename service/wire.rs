//! What the REST API sends and receives. Fields may be added, but never renamed or removed.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sha2::Digest;
use std::collections::BTreeMap;

pub const LARGEST_FILE: usize = 64 << 20;

/// Paths, and the SHA-256 of each one's content in lower-case hexadecimal.
pub type Manifest = BTreeMap<String, String>;

pub fn content_hash(bytes: &[u8]) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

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
    DecisionKind {
        Approve = "approve",
        Reject = "reject",
        Undo = "undo",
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

impl Pattern {
    pub fn state(&self) -> State {
        match (self.pending, self.rejected) {
            (0, 0) => State::Approved,
            (0, _) => State::Rejected,
            _ => State::Pending,
        }
    }
}

impl Status {
    /// Whether every diff that the run will have is there.
    pub fn is_processed(self) -> bool {
        !matches!(self, Status::Uploading | Status::Processing)
    }
}

macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[cfg_attr(feature = "server", derive(utoipa::ToSchema))]

        $item
    )*};
}

/// Messages that are also read from the database.
macro_rules! rows {
    ($($item:item)*) => { messages! { $(#[cfg_attr(feature = "server", derive(sqlx::FromRow))] $item)* } };
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, if there is one.
    pub next: Option<i64>,
}

messages! {
    /// Every error has this shape.
    pub struct ErrorReply {
        pub error: ErrorDetail,
    }

    pub struct ErrorDetail {
        /// Stable, for programs.
        pub code: String,
        pub message: String,
    }



    pub struct NewProject {
        pub name: String,
        #[serde(default)]
        pub public: bool,
    }

    /// Settings that are left out stay as they are.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct ProjectSettings {
        pub public: Option<bool>,
        pub baseline_branch: Option<String>,
        pub review_debug_only: Option<bool>,
        pub review_equivalent: Option<bool>,
        pub allow_self_approval: Option<bool>,
    }

    pub struct NewToken {
        pub name: String,
        pub role: Role,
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
        /// If the account is new: the link with which its owner chooses a password.
        pub invitation_url: Option<String>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewRun {
        /// `default` if left out.
        pub suite: Option<String>,
        /// Requests with the same key are the same run, so that one can be repeated.
        pub key: Option<String>,
        pub commit: Option<String>,
        pub branch: Option<String>,
        pub pull_request: Option<u32>,
        /// The expectations to compare with, as a map from path to SHA-256.
        #[serde(default)]
        pub baseline: BTreeMap<String, String>,
        /// The compiler's outputs, in the same form.
        pub outputs: BTreeMap<String, String>,
    }

    pub struct StartedRun {
        #[serde(flatten)]
        pub run: Run,
        /// The hashes whose content must be uploaded before the run is finished.
        pub missing: Vec<String>,
    }

    pub struct StoredContents {
        pub stored: u64,
    }

    /// What a run's diffs amount to.
    #[derive(Default)]
    #[serde(default)]
    pub struct Summary {
        /// The number of files, by verdict.
        pub verdicts: BTreeMap<String, u64>,
        pub removed_lines: u64,
        pub added_lines: u64,
        /// About how many lines a text diff would show.
        pub text_diff_lines: u64,
        /// How the number of instructions changed, by opcode.
        pub opcodes: BTreeMap<String, i64>,
        /// The number of files with an interface change.
        pub interface_files: u64,
    }

    /// What the engine found for a change.
    #[derive(Default)]
    #[serde(default)]
    pub struct Findings {
        pub reasons: Vec<String>,
        pub notes: u64,
        /// Interface changes in words: the first twenty. The diff has all.
        pub interface: Vec<String>,
        pub removed_lines: u64,
        pub added_lines: u64,
        pub text_diff_lines: u64,
        /// The opcodes in changed lines, and how their number changed.
        pub opcodes: BTreeMap<String, i64>,
    }

    /// Give exactly one of `all`, `paths`, `pattern` and `variant`.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct Selection {
        /// Every change that needs review.
        pub all: bool,
        pub paths: Vec<String>,
        pub pattern: Option<String>,
        pub variant: Option<String>,
        /// Leave out what is already approved or rejected.
        pub only_pending: bool,
        /// The run's `last_decision` when it was read. What was decided otherwise since then is left as it is.
        pub seen: Option<i64>,
    }

    pub struct NewDecision {
        /// `approve` or `reject`.
        pub kind: DecisionKind,
        #[serde(flatten)]
        pub selection: Selection,
        #[serde(default)]
        pub comment: String,
        /// Requests with the same key are one decision, so that one can be repeated.
        pub key: Option<String>,
    }

    pub struct DecisionOutcome {
        /// Null if there was nothing to decide.
        pub decision: Option<Decision>,
        /// The number of files that were left alone because someone decided otherwise after `seen`.
        pub skipped: u64,
        pub run: Run,
    }

    /// A comment is on a pattern, on a change or one of its lines, or else on the run.
    #[derive(Default)]
    pub struct NewComment {
        pub text: String,
        pub pattern: Option<String>,
        pub change_id: Option<i64>,
        /// `o12` for line 12 of the old file, `n12` for the new.
        pub line: Option<String>,
    }
}

rows! {
    pub struct Project {
        #[serde(skip)]

        pub id: i64,
        pub name: String,
        /// Whether anyone may read it without signing in.
        pub public: bool,
        pub baseline_branch: String,
        pub review_debug_only: bool,
        pub review_equivalent: bool,
        pub allow_self_approval: bool,
        pub created_at: DateTime<Utc>,
    }

    pub struct Token {
        pub id: i64,
        pub name: String,
        pub role: Role,
        pub created_by: String,
        pub created_at: DateTime<Utc>,
        pub revoked_at: Option<DateTime<Utc>>,
    }

    pub struct Member {
        pub name: String,
        pub role: Role,
        /// Whether the account has no password yet.
        pub invited: bool,
    }

    pub struct Run {
        pub id: i64,
        /// The review page.
        #[cfg_attr(feature = "server", sqlx(default))]
        pub url: String,
        pub project: String,
        pub suite: String,
        pub status: Status,
        pub commit: Option<String>,
        pub branch: Option<String>,
        pub pull_request: Option<i64>,
        pub uploader: String,
        pub engine_version: Option<String>,
        /// The content hashes of the two manifests.
        pub baseline_manifest: String,
        pub output_manifest: String,
        /// The last run of the same pull request or branch that someone reviewed.
        pub previous_run_id: Option<i64>,
        #[cfg_attr(feature = "server", sqlx(json))]
        pub summary: Summary,
        /// The number of changes in each state.
        pub pending: i64,
        pub approved: i64,
        pub rejected: i64,
        /// The ID of the project's newest decision, or 0.
        pub last_decision: i64,
        /// Why the run failed.
        pub error: Option<String>,
        pub created_at: DateTime<Utc>,
    }

    pub struct Change {
        pub id: i64,
        pub run_id: i64,
        pub path: String,
        /// The baseline's path, if the file was renamed.
        pub old_path: Option<String>,
        pub old_hash: Option<String>,
        pub new_hash: Option<String>,
        /// Null until the diff is computed.
        pub verdict: Option<String>,
        #[serde(flatten)]
        #[cfg_attr(feature = "server", sqlx(json))]
        pub findings: Findings,
        pub patterns: Vec<String>,
        pub state: State,
        /// The newest decision that the state rests on, who made it, and in which run.
        pub decision_id: Option<i64>,
        pub decided_by: Option<String>,
        pub decided_in_run: Option<i64>,
        /// Whether no earlier reviewed run of the pull request or branch had this change.
        pub new_since_review: bool,
        /// Why the diff could not be computed.
        pub error: Option<String>,
    }

    /// A pattern, or one of its variants.
    pub struct Pattern {
        pub id: String,
        pub title: String,
        /// The types and values of the commonest variant.
        pub detail: String,
        pub files: i64,
        pub edits: i64,
        pub variants: i64,
        /// The number of files in which some of it is pending, or rejected.
        pub pending: i64,
        pub rejected: i64,
        /// The path of a file that has it.
        pub example: String,
    }

    pub struct Decision {
        pub id: i64,
        pub run_id: i64,
        pub kind: DecisionKind,
        /// What was decided on, in words.
        pub subject: String,
        pub files: i64,
        pub author: String,
        pub comment: String,
        pub undoes: Option<i64>,
        pub undone_by: Option<i64>,
        pub created_at: DateTime<Utc>,
    }

    /// One file that a decision covered.
    pub struct DecisionItem {
        pub id: i64,
        pub suite: String,
        pub path: String,
        pub old_hash: Option<String>,
        pub new_hash: Option<String>,
        pub engine_version: String,
        /// Whether it covered the whole change, or only the edits of `variants`.
        pub whole: bool,
        pub variants: Vec<String>,
    }

    pub struct Comment {
        pub id: i64,
        pub pattern: Option<String>,
        pub change_id: Option<i64>,
        pub line: Option<String>,
        pub author: String,
        pub text: String,
        pub created_at: DateTime<Utc>,
    }
}
