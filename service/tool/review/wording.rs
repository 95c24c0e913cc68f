//! What the terminal and the browser say of a review.

use super::changes::ChangedFile;
use super::destination::Destination;
use super::rules::CONTEXT;
use super::viewpoint::Viewpoint;
use super::{Choice, Review, Subject};
use crate::common::report::Count;
use crate::wire::Outcomes;
use spirv_review_engine::{Options, Section, compare_as_text};

/// The keys that change something. They need a modifier, so that no text that is typed or pasted can press them.
pub const CHORDS: [(&str, &str); 4] = [
    ("a", "Accept, and go on to what is pending"),
    ("r", "Reject, and go on to what is pending"),
    ("u", "Undo the last decision, and restore what it wrote"),
    ("y", "Redo what was undone last"),
];

pub const KEYS: [(&str, &str); 6] = [
    ("j, k", "Skip to the next or the previous rule or file"),
    ("n, p", "Show the next or the previous example, rare ones first"),
    ("f", "Open the example's whole file, to decide on it alone, or close it"),
    ("g", "Show the summary, or go on with the review"),
    ("s", "Show the two sides in columns"),
    ("t", "Show the raw text diff"),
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
            Subject::Proved => "All that is proved to behave as before",
            Subject::Rule(rule) => &self.rules[rule].family.lead().title,
            Subject::File(file) => self.changes.files[file].path(),
        }
    }

    /// How far a rule reaches, or what became of a file.
    pub(super) fn reach(&self, subject: Subject) -> String {
        match subject {
            Subject::Proved => self.proved.len().of("file"),
            Subject::Rule(rule) => self.rules[rule].family.extent(),
            Subject::File(file) if self.changes.files[file].is_exception => "unlike most files of its rule".to_owned(),
            Subject::File(file) if self.changes.files[file].is_newly_invalid() => "newly invalid".to_owned(),
            Subject::File(file) => self.changes.files[file].report.diff.verdict.name().to_owned(),
        }
    }

    /// How a subject's files came out.
    pub(super) fn outcomes(&self, subject: Subject) -> Outcomes {
        match subject {
            Subject::Proved => Outcomes::default(),
            Subject::Rule(rule) => self.rules[rule].family.reach.evidence.behaviour.clone(),
            Subject::File(file) => self.changes.files[file].report.evidence.outcome().into_iter().collect(),
        }
    }

    /// The rules that the proved files have.
    pub(super) fn proved_rules(&self) -> Vec<Subject> {
        let is_in_proved =
            |&rule: &usize| self.rules[rule].files.iter().any(|file| self.proved.binary_search(file).is_ok());
        (0..self.rules.len()).filter(is_in_proved).map(Subject::Rule).collect()
    }

    /// What accepting the proved files would do.
    pub(super) fn proved_sentences(&self) -> Vec<String> {
        let pending = self.pending_proved().len();
        let meaning = "On every input for which the old module is defined, the new one has the same effects".to_owned();
        let effect = (pending > 0)
            .then(|| format!("Accepting finishes {}. Skip this step to read their rules first", pending.of("file")));
        [meaning].into_iter().chain(effect).collect()
    }

    pub(super) fn position(&self, viewpoint: Viewpoint) -> String {
        match (viewpoint.step, viewpoint.file) {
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
            marks.own.is_none() && !self.is_written[**file] && others.count() + 1 == self.rule_counts[**file]
        };
        let with_own = rule.files.iter().filter(|&&file| self.marks[file].own.is_some()).count();
        let left_out = rule.family.reach.files as usize - rule.files.len() + with_own;
        let removals = rule.files.iter().filter(|&&file| files[file].pair.new.is_missing()).count();
        let mut sentences = rule.family.evidence_sentences();
        let exceptions = rule.family.reach.exceptions.len();
        sentences.extend(
            (exceptions > 0).then(|| {
                format!("An input shows a difference in {}, unlike most of the others", exceptions.of("file"))
            }),
        );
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
        let rules = (0..self.rules.len()).filter(|&rule| self.rules[rule].family.reach.members.contains(&file));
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
