//! What other tools say of a change. None of it alters a verdict.

use super::{Behaviour, ContentHash, NotableBehaviour, Outcome, Outcomes};
use serde::{Deserialize, Serialize};
use spirv_review_engine::Measures;
use std::collections::BTreeMap;

words! {
    /// Whether a file's changed modules are valid. The gravest comes first.
    Validation {
        /// It was valid or not there, and is invalid now
        NewlyInvalid = "newly-invalid",
        NotValidated = "not-validated",
        /// It was invalid before as well
        Invalid = "invalid",
        /// It was invalid, and is valid now
        Fixed = "fixed",
        Valid = "valid",
    }
    /// Whether a change's two sides are equivalent once spirv-opt has optimised them.
    #[allow(clippy::enum_variant_names, reason = "they are spelled as in the JSON")]
    Optimised {
        Different = "different",
        NotOptimised = "not-optimised",
        Same = "same",
    }
}

messages! {
    #[derive(Default, PartialEq)]
    #[serde(default)]
    pub struct Evidence {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub validation: Option<Validation>,
        /// What led to `validation`, the most important first.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub validation_messages: Vec<Complaint>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub optimised: Option<Optimised>,
        /// Whether the validator crashed, hung or gave no verdict. The service then holds the file, and tries again.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub validator_failed: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub behaviour: Option<Behaviour>,
    }

    #[derive(Default, PartialEq)]
    #[serde(default)]
    pub struct Complaint {
        pub message: String,
        /// Whether it is about the old file.
        pub old: bool,
        /// The line of the instruction that it names.
        pub line: Option<u32>,
    }

    /// How a suite's changes are examined.
    #[derive(Default, PartialEq)]
    #[serde(default, deny_unknown_fields)]
    pub struct Checks {
        /// As spirv-val's `--target-env`. By default it follows from each module's version.
        pub target_env: Option<String>,
        /// Further flags for spirv-val, such as `--scalar-block-layout`.
        pub validator_flags: Vec<String>,
        /// Whether both sides also go through spirv-opt.
        pub optimise: bool,
        /// Whether source code is equivalent if only the serial numbers of its generated names differ.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub rename_temporaries: bool,
    }

    /// The shaders that a run's files were compiled from.
    #[serde(deny_unknown_fields)]
    pub struct Sources {
        /// Each leads from a file's path to its shader's, as `*.out=../*` does. The first that finds one counts.
        pub rules: Vec<String>,
        /// The shaders of the outputs, as a map from path to SHA-256.
        pub outputs: BTreeMap<String, ContentHash>,
        /// Those of the baseline. If left out, they are those of the run that left the service's own.
        pub baseline: Option<BTreeMap<String, ContentHash>>,
    }

    /// The shader that a change was compiled from.
    pub struct Source {
        pub path: String,
        pub old_hash: Option<ContentHash>,
        pub new_hash: Option<ContentHash>,
        /// Whether it changed too, so that the compiler may not be the cause.
        pub changed: bool,
    }

    /// What the evidence on a run's files amounts to.
    #[derive(Default, PartialEq)]
    #[serde(default)]
    pub struct EvidenceSummary {
        /// The number of files, by result.
        pub validation: BTreeMap<Validation, u64>,
        pub optimised: BTreeMap<Optimised, u64>,
        /// The first files that are newly invalid, the first that are fixed, and one that is not validated.
        pub notable: Vec<NotableFile>,
        /// The number of files whose source changed too.
        pub changed_sources: u64,
        /// The number of files on which the validator failed.
        #[serde(skip_serializing_if = "is_zero")]
        pub validator_failures: u64,
        #[serde(skip_serializing_if = "Outcomes::is_empty")]
        pub behaviour: Outcomes,
        /// The first files that differ, and the first of which nothing is known.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub notable_behaviour: Vec<NotableBehaviour>,
        /// The number of proved files in which something else has changed too, or that are not valid.
        #[serde(skip_serializing_if = "is_zero")]
        pub beyond_proof: u64,
    }

    #[derive(PartialEq)]
    pub struct NotableFile {
        pub path: String,
        pub validation: Validation,
        pub message: String,
    }

    /// A file that grew or shrank far more than the run's others.
    pub struct Outlier {
        pub path: String,
        pub old_instructions: u64,
        pub new_instructions: u64,
    }

    /// The evidence on the files of one pattern.
    #[derive(Default)]
    #[serde(default)]
    pub struct PatternEvidence {
        /// The `instructions`, `words`, `blocks` and `memory_accesses` that its edits remove (`old`) and add (`new`).
        #[cfg_attr(feature = "server", schema(value_type = Object))]
        pub measures: Measures,
        /// Numbers of files.
        pub newly_invalid: u64,
        pub same_optimised: u64,
        pub changed_sources: u64,
        #[serde(skip_serializing_if = "Outcomes::is_empty")]
        pub behaviour: Outcomes,
    }

    /// Instructions that a search found in one file.
    pub struct Found {
        pub path: String,
        pub count: u64,
        /// The first of them.
        pub lines: Vec<FoundLine>,
    }

    pub struct FoundLine {
        pub line: u32,
        pub text: String,
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Validation {
    pub fn description(self) -> &'static str {
        match self {
            Validation::NewlyInvalid => "newly invalid",
            Validation::NotValidated => "not validated",
            Validation::Invalid => "invalid before as well",
            Validation::Fixed => "fixed",
            Validation::Valid => "valid",
        }
    }
}

impl Optimised {
    pub fn description(self) -> &'static str {
        match self {
            Optimised::Different => "different after optimisation",
            Optimised::NotOptimised => "not optimised",
            Optimised::Same => "same after optimisation",
        }
    }
}

impl Evidence {
    /// Whether only an approval of its own lets the file pass.
    pub fn is_suspect(&self) -> bool {
        self.is_newly_invalid() || self.validator_failed
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.behaviour.as_ref().map(Behaviour::result)
    }

    /// Whether a proof covers all that has changed. A proof takes for granted that both modules are valid.
    pub fn is_wholly_proved(&self) -> bool {
        let is_valid = !self.is_suspect() && self.validation != Some(Validation::Invalid);
        is_valid
            && self.behaviour.as_ref().is_some_and(|it| it.result() == Outcome::Proved && it.beyond_proof.is_empty())
    }

    pub fn is_newly_invalid(&self) -> bool {
        self.validation == Some(Validation::NewlyInvalid)
    }
}

impl std::fmt::Display for Complaint {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.old, self.line) {
            (true, Some(line)) => write!(f, "before, line {line}: {}", self.message),
            (true, None) => write!(f, "before: {}", self.message),
            (false, Some(line)) => write!(f, "line {line}: {}", self.message),
            (false, None) => f.write_str(&self.message),
        }
    }
}

impl Found {
    /// `None` if there are no lines. At most `limit` are kept.
    pub fn of(path: &str, lines: &[spirv_review_engine::Line], limit: usize) -> Option<Found> {
        let kept = lines
            .iter()
            .take(limit)
            .map(|line| FoundLine { line: line.new.unwrap_or(0), text: format!("{:.300}", line.text) });
        (!lines.is_empty()).then(|| Found { path: path.to_owned(), count: lines.len() as u64, lines: kept.collect() })
    }
}
