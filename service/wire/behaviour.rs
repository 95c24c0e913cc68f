//! Whether a change keeps its shader's behaviour.

use serde::{Deserialize, Serialize};
use spirv_review_behaviour as prover;
use std::collections::BTreeMap;

words! {
    /// How the behaviours of a change's two sides relate, gravest last.
    Outcome {
        /// The new side has the same effects wherever the old one is defined
        Proved = "proved",
        /// The same, but an edited value reaches nothing that is observed
        Unobserved = "unobserved",
        /// There is no proof, but runs that reach every edit agree
        Tested = "tested",
        Unknown = "unknown",
        /// There is an input on which they differ
        Differs = "differs",
    }
}

messages! {
    /// It also has `result`, and may have `reason`, `remarks` and `example`, as in the report of `diff --prove`.
    #[derive(PartialEq)]
    pub struct Behaviour {
        #[serde(flatten)]
        #[cfg_attr(feature = "server", schema(value_type = Object))]
        pub found: prover::Behaviour,
        /// What made SPIR-V of both sides, if they are source code.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub compiler: Option<String>,
        /// What else has changed in a proved file, of which the proof says nothing.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub beyond_proof: Vec<String>,
    }

    /// The number of files, by result.
    #[derive(Default, PartialEq)]
    #[serde(transparent)]
    pub struct Outcomes(pub BTreeMap<Outcome, u64>);

    /// A file that differs, or of which nothing is known.
    #[derive(PartialEq)]
    pub struct NotableBehaviour {
        pub path: String,
        pub result: Outcome,
        pub details: String,
    }
}

impl Behaviour {
    pub fn result(&self) -> Outcome {
        match self.found.result {
            prover::Outcome::Proved => Outcome::Proved,
            prover::Outcome::Unobserved => Outcome::Unobserved,
            prover::Outcome::Tested => Outcome::Tested,
            prover::Outcome::Unknown => Outcome::Unknown,
            prover::Outcome::Differs => Outcome::Differs,
        }
    }

    /// What each side works out in the example, if there is one.
    pub fn values(&self) -> &[prover::LineValue] {
        self.found.example.as_ref().map_or(&[], |example| &example.values)
    }

    /// All but the result, in a line. It is empty for a plain proof.
    pub fn details(&self) -> String {
        let beyond =
            (!self.beyond_proof.is_empty()).then(|| format!("it says nothing of {}", self.beyond_proof.join(", ")));
        let compiler = self.compiler.as_ref().map(|compiler| format!("as compiled by {compiler}"));
        let parts =
            Some(self.found.details()).filter(|details| !details.is_empty()).into_iter().chain(beyond).chain(compiler);
        Vec::from_iter(parts).join("; ")
    }

    /// The result with its details, in a line.
    pub fn sentence(&self) -> String {
        match self.details() {
            details if details.is_empty() => self.result().to_string(),
            details => format!("{}: {details}", self.result()),
        }
    }
}

impl Outcomes {
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.0.get(&outcome).copied().unwrap_or(0)
    }

    pub fn differing(&self) -> u64 {
        self.count(Outcome::Differs)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn gravest_first(&self) -> Vec<(Outcome, u64)> {
        self.0.iter().rev().map(|(outcome, count)| (*outcome, *count)).collect()
    }
}

impl FromIterator<Outcome> for Outcomes {
    fn from_iter<All: IntoIterator<Item = Outcome>>(all: All) -> Outcomes {
        let mut outcomes = Outcomes::default();
        all.into_iter().for_each(|outcome| *outcomes.0.entry(outcome).or_default() += 1);
        outcomes
    }
}
