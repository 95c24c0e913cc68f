//! Where a reviewer is, and where each key leads. The terminal and the browser share it.

use super::rules::Example;
use super::{Choice, Review, Subject};

/// The summary has neither a step nor a file. With both, a file was opened from a rule.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place {
    pub step: Option<usize>,
    pub example: usize,
    pub file: Option<usize>,
    pub is_split: bool,
    /// Whether a file is shown as a text tool would show it.
    pub is_raw: bool,
}

impl Place {
    pub fn at_step(self, step: Option<usize>) -> Place {
        Place { step, is_split: self.is_split, ..Place::default() }
    }

    pub fn at_file(self, file: usize) -> Place {
        Place { file: Some(file), ..self.at_step(None) }
    }
}

impl Review {
    pub(super) fn has(&self, place: Place) -> bool {
        place.step.is_none_or(|step| step < self.steps.len())
            && place.file.is_none_or(|file| file < self.changes.files.len())
            && place.example < self.examples_at(place).len().max(1)
    }

    pub(super) fn subject_at(&self, place: Place) -> Option<Subject> {
        place.file.map(Subject::File).or(place.step.map(|step| self.steps[step]))
    }

    pub(super) fn examples_at(&self, place: Place) -> &[Example] {
        match place.step.map(|step| self.steps[step]) {
            Some(Subject::Rule(rule)) => &self.rules[rule].examples,
            _ => &[],
        }
    }

    /// The first step that is pending from this one on, going round, or else the summary.
    pub(super) fn pending_from(&self, place: Place) -> Place {
        let start = place.step.unwrap_or(0);
        place.at_step((start..self.steps.len()).chain(0..start).find(|&step| self.standing(self.steps[step]).is_none()))
    }

    /// Where a key that decides nothing leads, if anywhere.
    pub(super) fn follow(&self, place: Place, key: char) -> Option<Place> {
        let moved = |index: usize, count: usize| {
            index.checked_add_signed(if "jn".contains(key) { 1 } else { -1 }).filter(|&to| to < count)
        };
        let examples = self.examples_at(place);
        Some(match (key, place.step, place.file) {
            ('g', None, None) => Some(self.pending_from(place)).filter(|next| next.step.is_some())?,
            ('g', ..) => place.at_step(None),
            ('j', None, None) => place.at_step(Some(0).filter(|_| !self.steps.is_empty())),
            ('j' | 'k', Some(step), _) => place.at_step(moved(step, self.steps.len())),
            ('j' | 'k', None, Some(file)) => place.at_file(moved(file, self.changes.files.len())?),
            ('n' | 'p', Some(_), file) => {
                let example = moved(place.example, examples.len())?;
                Place { example, file: file.map(|_| examples[example].file), ..place }
            }
            ('f', Some(_), None) => Place { file: Some(examples.get(place.example)?.file), ..place },
            ('f', _, Some(_)) => Place { file: None, is_raw: false, ..place },
            ('f', None, None) => {
                place.at_file(self.pending_file_from(0).or((!self.changes.files.is_empty()).then_some(0))?)
            }
            ('s', ..) if self.subject_at(place).is_some() => Place { is_split: !place.is_split, ..place },
            ('t', Some(_), None) if !examples.is_empty() => Place { is_raw: true, ..self.follow(place, 'f')? },
            ('t', ..) if self.subject_at(place).is_some() => Place { is_raw: !place.is_raw, ..place },
            _ => return None,
        })
    }

    /// Does what a key says with its modifier, and returns the place to show then.
    pub(super) fn press_chord(&mut self, place: Place, key: char) -> anyhow::Result<Place> {
        let (choice, subject) = match (key, self.subject_at(place)) {
            ('a', Some(subject)) => (Choice::Accept, subject),
            ('r', Some(subject)) => (Choice::Reject, subject),
            ('u', _) => return Ok(self.undo()?.map_or(place, |subject| self.place_of(subject, place))),
            ('y', _) => return Ok(self.redo()?.map_or(place, |subject| self.place_of(subject, place))),
            _ => return Ok(place),
        };
        self.decide(subject, choice)?;
        Ok(match (place.step, place.file) {
            (None, Some(file)) => self.pending_file_from(file).map_or(place.at_step(None), |file| place.at_file(file)),
            (Some(step), Some(_)) if self.standing(self.steps[step]).is_none() => {
                Place { file: None, is_raw: false, ..place }
            }
            _ => self.pending_from(place),
        })
    }

    pub(super) fn place_of(&self, subject: Subject, from: Place) -> Place {
        match (self.steps.iter().position(|step| *step == subject), subject) {
            (None, Subject::File(file)) => from.at_file(file),
            (step, _) => from.at_step(step),
        }
    }

    fn pending_file_from(&self, start: usize) -> Option<usize> {
        (start..self.changes.files.len()).chain(0..start).find(|&file| self.standing(Subject::File(file)).is_none())
    }
}
