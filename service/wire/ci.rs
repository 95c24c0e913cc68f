//! What CI jobs say of themselves, and what they are told.

use super::Role;
use serde::{Deserialize, Serialize};

messages! {
    pub struct IdToken {
        /// The OpenID Connect token that GitHub Actions or GitLab CI gave the job.
        pub id_token: String,
    }

    pub struct JobToken {
        /// An uploader's token, for the projects that trust the job's repository.
        pub token: String,
    }

    /// Whether a project is ready to be a merge gate.
    pub struct Checkup {
        /// What the caller is called in runs.
        pub caller: String,
        pub role: Role,
        /// Null if none is connected.
        pub forge: Option<ForgeCheckup>,
    }

    pub struct ForgeCheckup {
        pub repository: String,
        /// What went wrong when the connection was tried just now.
        pub problem: Option<String>,
        /// How many statuses and comments the forge has not taken.
        pub undelivered: u64,
    }
}

/// A place in GitHub's merge queue.
pub struct QueueEntry {
    pub target_branch: String,
    pub pull_request: u32,
}

impl QueueEntry {
    /// The queue names its branches `gh-readonly-queue/TARGET/pr-NUMBER-COMMIT`.
    pub fn of_branch(branch: &str) -> Option<QueueEntry> {
        let (target, entry) = branch.strip_prefix("gh-readonly-queue/")?.rsplit_once("/pr-")?;
        Some(QueueEntry { target_branch: target.to_owned(), pull_request: entry.split('-').next()?.parse().ok()? })
    }
}
