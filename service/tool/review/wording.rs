//! What the terminal and the browser say of a review.

use super::changes::ChangedFile;
use super::destination::Destination;
use super::place::Place;
use super::rules::CONTEXT;
use super::{Choice, Review, Subject};
use crate::tool::report::Count;
use spirv_review_engine::{Options, Section, compare_as_text};
use std::collections::HashSet;

pub const KEYS: [(&str, &str); 9] = [
    ("a, r", "Accept or reject, and go on to what is pending"),
    ("j, k", "Skip to the next or the previous rule or file"),
    ("n, p", "Show the next or the previous example, rare ones first"),
    ("f", "Open the example's whole file, to decide on it alone, or close it"),
    ("u", "Undo the last decision, and restore what it wrote"),
    ("g", "Show the summary, or go on with the review"),
    ("s", "Show the two sides in columns"),
    ("t", "Show the raw text diff"),
    ("q", "Stop; the same command goes on from here"),
];

pub fn resumed(decisions: usize) -> String {
    if decisions == 0 { String::new() } else { format!("Resumed with {}.", decisions.of("earlier decision")) }
}

pub fn standing(choice: Option<Choice>) -> &'static str {
    match choice {
        None => "pending",
        Some(Choice::Accept) => "accepted",
        Some(Choice::Reject) => "rejected",
    }
}

impl Choice {
    pub(super) fn past_tense(self) -> &'static str {
        if self == Choice::Accept { "Accepted" } else { "Rejected" }
    }
}

impl Review {
    pub(super) fn title(&self, subject: Subject) -> &str {
        match subject {
            Subject::Rule(rule) => &self.rules[rule].pattern.title,
            Subject::File(file) => self.changes.files[file].path(),
        }
    }

    /// How far a rule reaches, or what became of a file.
    pub(super) fn reach(&self, subject: Subject) -> String {
        match subject {
            Subject::Rule(rule) => {
                let pattern = &self.rules[rule].pattern;
                format!("{} in {}", pattern.edits.of("edit"), pattern.files.of("file"))
            }
            Subject::File(file) if self.changes.files[file].is_newly_invalid() => "newly invalid".to_owned(),
            Subject::File(file) => self.changes.files[file].report.diff.verdict.name().to_owned(),
        }
    }

    pub(super) fn position(&self, place: Place) -> String {
        match (place.step, place.file) {
            (None, Some(file)) => format!("File {} of {}", (file + 1).spelled(), self.changes.files.len().spelled()),
            (Some(step), _) => format!("Step {} of {}", (step + 1).spelled(), self.steps.len().spelled()),
            (None, None) => "Summary".to_owned(),
        }
    }

    /// How many files are accepted, rejected and pending.
    pub fn progress(&self) -> String {
        let files = self.changes.files.len();
        let count = |choice| (0..files).filter(|&file| self.standing(Subject::File(file)) == choice).count();
        let [accepted, rejected, pending] = [Some(Choice::Accept), Some(Choice::Reject), None].map(count);
        let is_refused =
            |&file: &usize| self.standing(Subject::File(file)) == Some(Choice::Accept) && !self.is_written[file];
        let refused = (0..files).filter(is_refused).count();
        let refusals = if refused > 0 { format!(", {} refused", refused.spelled()) } else { String::new() };
        format!(
            "{} of {} accepted, {} rejected, {} pending{refusals}",
            (accepted - refused).spelled(),
            files.of("file"),
            rejected.spelled(),
            pending.spelled()
        )
    }

    /// What accepting a rule would do, and what is known of its files.
    pub(super) fn rule_sentences(&self, index: usize) -> Vec<String> {
        let (rule, files) = (&self.rules[index], &self.changes.files);
        let would_finish = |file: &&usize| {
            let marks = &self.marks[**file];
            let others = marks.by_rule.iter().filter(|(rule, choice)| **rule != index && **choice == Choice::Accept);
            marks.own.is_none() && !self.is_written[**file] && others.count() + 1 == files[**file].report.patterns.len()
        };
        let with_own = rule.files.iter().filter(|&&file| self.marks[file].own.is_some()).count();
        let left_out = rule.pattern.files as usize - rule.files.len() + with_own;
        let removals = rule.files.iter().filter(|&&file| files[file].pair.new.is_missing()).count();
        let mut sentences = rule.pattern.evidence_sentences();
        sentences.extend((left_out > 0).then(|| format!("It leaves out {} to be decided alone", left_out.of("file"))));
        sentences.extend((removals > 0).then(|| format!("It deletes {} with no output", removals.of("expectation"))));
        if self.standing(Subject::Rule(index)) != Some(Choice::Accept) {
            sentences
                .push(format!("Accepting it finishes {}", rule.files.iter().filter(would_finish).count().of("file")));
        }
        sentences
    }

    pub(super) fn summary_sentences(&self) -> Vec<String> {
        let equivalent = self.changes.equivalent.len();
        let cure = match self.destination {
            Destination::Folder { .. } => "`spirv-review accept --equivalent` writes such files",
            Destination::Index { .. } => "`spirv-review restore-equivalent` undoes renumberings",
        };
        let is_pending = |step: &&Subject| self.standing(**step).is_none();
        let next = match self.steps.iter().filter(is_pending).count() {
            0 => "Everything is decided. Press q to stop".to_owned(),
            count => format!("{} to go. Press g to go on", count.of("decision")),
        };
        let left_alone = (equivalent > 0).then(|| format!("Left alone: {}; {cure}", equivalent.of("equivalent file")));
        left_alone.into_iter().chain([next]).collect()
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let refused = self.refusals.iter().map(|refusal| format!("Refused {}: {}", refusal.path, refusal.reason));
        refused.chain(self.changes.errors.iter().map(|error| format!("{error:#}"))).collect()
    }

    /// The rules of a file, then the other outputs of its shader.
    pub(super) fn related(&self, file: usize) -> [Vec<Subject>; 2] {
        let files = &self.changes.files;
        let patterns: HashSet<&String> = files[file].report.patterns.iter().collect();
        let rules = (0..self.rules.len()).filter(|&rule| patterns.contains(&self.rules[rule].pattern.id));
        let outputs = (0..files.len()).filter(|&other| other != file && files[other].shader == files[file].shader);
        [rules.map(Subject::Rule).collect(), outputs.map(Subject::File).collect()]
    }
}

impl ChangedFile {
    pub(super) fn raw_sections(&self) -> anyhow::Result<Vec<Section>> {
        let mut options = Options::default();
        options.context = Some(CONTEXT);
        Ok(compare_as_text(self.pair.old.read()?.as_deref(), self.pair.new.read()?.as_deref(), &options).sections)
    }
}
