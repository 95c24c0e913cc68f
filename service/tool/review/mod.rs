//! Review with no service. Accepted files are written at once, and written back if that is undone.

pub mod changes;
pub mod destination;
pub mod journal;
mod marks;
mod renumbering;
pub mod restore;
pub mod rules;
pub mod screen;
mod viewpoint;
pub mod web;
mod wording;
mod written;

use super::copies::Copies;
use super::tree::Refusal;
use changes::{ChangedFile, Changes};
use destination::{Destination, Direction};
use journal::Journal;
use marks::Marks;
use rules::Rule;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Choice {
    Accept,
    Reject,
}

/// What a decision is about, by its index in the review.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// All the files that a proof covers whole.
    Proved,
    Rule(usize),
    File(usize),
}

struct Decision {
    subject: Subject,
    choice: Choice,
    /// The files that it was made on. It says nothing of any that come later.
    files: Vec<usize>,
}

pub struct Review {
    changes: Changes,
    rules: Vec<Rule>,
    /// For each file, how many rules it has.
    rule_counts: Vec<usize>,
    proved: Vec<usize>,
    /// What there is to decide, in order.
    steps: Vec<Subject>,
    decisions: Vec<Decision>,
    /// What has been undone since the last new decision, in that order.
    undone: Vec<Decision>,
    marks: Vec<Marks>,
    is_written: Vec<bool>,
    /// The files that are not as the decisions would have them.
    refusals: Vec<Refusal>,
    destination: Destination,
    journal: Journal,
    copies: Copies,
    /// What the last step did.
    notice: String,
}

impl Review {
    /// Goes on where an earlier review of the same files stopped.
    pub fn new(mut changes: Changes, destination: Destination, journal: Journal) -> anyhow::Result<Review> {
        let rules = rules::of(&mut changes.files);
        let (files, mut rule_counts) = (&changes.files, vec![0; changes.files.len()]);
        rules.iter().flat_map(|rule| &rule.files).for_each(|&file| rule_counts[file] += 1);
        let alone = |is_alarming: bool| {
            let is_wanted = move |file: &ChangedFile| file.stands_alone() && file.is_alarming() == is_alarming;
            (0..files.len()).filter(move |&index| is_wanted(&files[index])).map(Subject::File)
        };
        let proved = Vec::from_iter((0..files.len()).filter(|&file| files[file].report.evidence.is_wholly_proved()));
        let steps = alone(true).chain(proved.first().map(|_| Subject::Proved));
        let steps = steps.chain((0..rules.len()).map(Subject::Rule)).chain(alone(false)).collect();
        let decisions = journal.read(files, &rules)?;
        let notice = wording::resumed(decisions.len());
        let is_written = files.iter().map(|file| journal.has_written(file)).collect();
        let (marks, refusals, copies) = (Vec::new(), Vec::new(), Copies::new("review"));
        let mut review = Review {
            changes,
            rules,
            rule_counts,
            proved,
            steps,
            decisions,
            undone: Vec::new(),
            marks,
            is_written,
            refusals,
            destination,
            journal,
            copies,
            notice,
        };
        review.carry_out()?;
        Ok(review)
    }

    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    pub fn copies(&self) -> &Copies {
        &self.copies
    }

    pub fn errors(&self) -> &[anyhow::Error] {
        &self.changes.errors
    }

    /// How many files still differ from their expectations.
    pub fn files_left(&self) -> usize {
        self.is_written.iter().filter(|is_written| !**is_written).count()
    }

    /// While some of a rule is pending, a decision on it covers only that part.
    fn decide(&mut self, subject: Subject, choice: Choice) -> anyhow::Result<()> {
        let files = match subject {
            Subject::Rule(rule) => {
                let is_pending = self.standing(subject).is_none();
                let is_covered = |file: &usize| !(is_pending && self.marks[*file].by_rule.contains_key(&rule));
                self.rules[rule].files.iter().copied().filter(is_covered).collect()
            }
            Subject::Proved if self.standing(subject).is_none() => self.pending_proved(),
            Subject::Proved => self.proved.clone(),
            Subject::File(file) => vec![file],
        };
        self.decisions.push(Decision { subject, choice, files });
        self.undone.clear();
        self.notice = format!("{} {}.", choice.past_tense(), self.title(subject));
        self.carry_out()
    }

    fn pending_proved(&self) -> Vec<usize> {
        self.proved.iter().copied().filter(|&file| self.standing(Subject::File(file)).is_none()).collect()
    }

    /// Takes the last decision back, and says what it was about.
    fn undo(&mut self) -> anyhow::Result<Option<Subject>> {
        let subject = self.decisions.last().map(|decision| decision.subject);
        self.undone.extend(self.decisions.pop());
        self.notice = subject.map_or("There is nothing to undo.".to_owned(), |it| format!("Undid {}.", self.title(it)));
        self.carry_out().map(|()| subject)
    }

    fn redo(&mut self) -> anyhow::Result<Option<Subject>> {
        let subject = self.undone.last().map(|decision| decision.subject);
        self.decisions.extend(self.undone.pop());
        self.notice = subject.map_or("There is nothing to redo.".to_owned(), |it| format!("Redid {}.", self.title(it)));
        self.carry_out().map(|()| subject)
    }

    /// Makes the expectations what the decisions say, and saves those for the files that are left.
    fn carry_out(&mut self) -> anyhow::Result<()> {
        self.marks = self.changes.files.iter().map(|_| Marks::default()).collect();
        for Decision { subject, choice, files } in &self.decisions {
            let rule = if let Subject::Rule(rule) = *subject { Some(rule) } else { None };
            files.iter().for_each(|&file| self.marks[file].add(rule, *choice));
        }
        self.refusals.clear();
        for (direction, should_be_written) in [(Direction::Back, false), (Direction::Forward, true)] {
            let is_due = |&file: &usize| {
                let is_accepted = self.standing(Subject::File(file)) == Some(Choice::Accept);
                is_accepted == should_be_written && self.is_written[file] != is_accepted
            };
            let due = Vec::from_iter((0..self.is_written.len()).filter(is_due));
            let files = Vec::from_iter(due.iter().map(|&file| &self.changes.files[file]));
            let done = self.destination.write(&files, direction, &self.copies);
            let refused = done.refused_paths();
            for (&index, file) in due.iter().zip(&files) {
                self.is_written[index] ^= !refused.contains(file.path());
            }
            self.notice += &self.destination.sentence(due.len() - refused.len(), direction);
            self.refusals.extend(done.refused);
        }
        self.journal.write(self)
    }

    /// `None` while any of it is pending.
    fn standing(&self, subject: Subject) -> Option<Choice> {
        match subject {
            Subject::File(index) => {
                let (file, marks) = (&self.changes.files[index], &self.marks[index]);
                let has_all_rules = !file.stands_alone() && marks.by_rule.len() == self.rule_counts[index];
                match marks.is_rejected() {
                    true => Some(Choice::Reject),
                    false => (marks.own.is_some() || has_all_rules).then_some(Choice::Accept),
                }
            }
            Subject::Proved => {
                let choices: Option<Vec<Choice>> =
                    self.proved.iter().map(|&file| self.standing(Subject::File(file))).collect();
                choices?.into_iter().min()
            }
            Subject::Rule(rule) => {
                let marks = || self.rules[rule].files.iter().map(|&file| &self.marks[file]);
                let counts = |marks: &&Marks| marks.own.is_none() || marks.objections.contains(&rule);
                let of_rule = || marks().filter(counts).map(|marks| marks.by_rule.get(&rule).copied());
                let choices: Vec<Choice> = of_rule().collect::<Option<_>>()?;
                choices.into_iter().max().or_else(|| marks().filter_map(|marks| marks.own).min())
            }
        }
    }
}
