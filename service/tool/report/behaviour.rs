//! Adds up what proofs and runs have shown of the files.

use super::Count;
use serde::Serialize;
use spirv_review_behaviour::{Behaviour, Outcome};
use std::collections::BTreeMap;

/// How many files of each result are listed with their details.
const MOST_LISTED: [(Outcome, u64); 2] = [(Outcome::Differs, 10), (Outcome::Unknown, 3)];

#[derive(Default, Serialize)]
pub struct BehaviourSummary {
    #[serde(flatten)]
    counts: BTreeMap<Outcome, u64>,
    /// The gravest first.
    #[serde(skip)]
    pub listed: Vec<ListedFile>,
}

pub struct ListedFile {
    pub path: String,
    pub result: Outcome,
    pub details: String,
}

impl BehaviourSummary {
    pub fn add(&mut self, path: &str, behaviour: &Behaviour) {
        let (result, count) = (behaviour.result, self.counts.entry(behaviour.result).or_default());
        *count += 1;
        if MOST_LISTED.iter().any(|&(listed, most)| listed == result && *count <= most) {
            self.listed.push(ListedFile { path: path.to_owned(), result, details: behaviour.details() });
            self.listed.sort_by_key(|file| std::cmp::Reverse(file.result));
        }
    }

    pub fn differs(&self) -> bool {
        self.counts.contains_key(&Outcome::Differs)
    }

    /// `Behaviour: 45 proved, 1 differs`, if any file has a result.
    pub fn sentence(&self) -> Option<String> {
        let counts =
            Vec::from_iter(self.counts.iter().map(|(result, count)| format!("{} {}", count.spelled(), result.name())));
        (!counts.is_empty()).then(|| format!("Behaviour: {}", counts.join(", ")))
    }

    pub fn markdown(&self) -> String {
        let code = super::markdown::code;
        let line =
            |file: &ListedFile| format!("- {} {}: {}\n", code(&file.path), file.result.name(), code(&file.details));
        let lines = String::from_iter(self.listed.iter().map(line));
        self.sentence().map_or(String::new(), |sentence| format!("**{sentence}**\n\n{lines}\n"))
    }
}

/// The result with its details, in a line.
pub fn sentence(behaviour: &Behaviour) -> String {
    match behaviour.details() {
        details if details.is_empty() => behaviour.result.name().to_owned(),
        details => format!("{}: {details}", behaviour.result.name()),
    }
}
