//! What an upload looks at, and how strictly it is judged.

use super::Checks;
use serde::{Deserialize, Serialize};

messages! {
    /// The settings of a run, or of one of its shards.
    #[derive(Default, PartialEq)]
    #[serde(default, deny_unknown_fields)]
    pub struct RunSettings {
        pub ignore: Vec<String>,
        pub partial: bool,
        pub checks: Checks,
        pub files: Option<FileChoice>,
    }

    /// How a client chose the files that it sent.
    #[derive(Default, PartialEq)]
    #[serde(default, deny_unknown_fields)]
    pub struct FileChoice {
        /// The folder of expectations in the repository, if the baseline is from git.
        pub expectations: Option<String>,
        /// Only the files that end in these were taken.
        pub output_suffix: String,
        pub expected_suffix: String,
        /// Whether the baseline is a folder's files, for which no commit vouches.
        pub baseline_is_folder: bool,
    }
}
