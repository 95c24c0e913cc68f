//! Where a reviewer is, and where each key leads. The terminal and the browser share it.

use super::rules::Example;
use super::{Choice, Review, Subject};

/// The summary has neither a step nor a file. With both, a file was opened from a rule.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Viewpoint {
    pub step: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub example: usize,
    pub file: Option<usize>,
    #[serde(rename = "split", skip_serializing_if = "is_default")]
    pub is_split: bool,
    /// Whether a file is shown as a text tool would show it.
    #[serde(rename = "raw", skip_serializing_if = "is_default")]
    pub is_raw: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Viewpoint {
    pub fn at_step(self, step: Option<usize>) -> Viewpoint {
        Viewpoint { step, is_split: self.is_split, ..Viewpoint::default() }
    }

    pub fn at_file(self, file: usize) -> Viewpoint {
        Viewpoint { file: Some(file), ..self.at_step(None) }
    }
}

impl Review {
    pub(super) fn has(&self, viewpoint: Viewpoint) -> bool {
        viewpoint.step.is_none_or(|step| step < self.steps.len())
            && viewpoint.file.is_none_or(|file| file < self.changes.files.len())
            && viewpoint.example < self.examples_at(viewpoint).len().max(1)
    }

    pub(super) fn subject_at(&self, viewpoint: Viewpoint) -> Option<Subject> {
        viewpoint.file.map(Subject::File).or(viewpoint.step.map(|step| self.steps[step]))
    }

    pub(super) fn examples_at(&self, viewpoint: Viewpoint) -> &[Example] {
        match viewpoint.step.map(|step| self.steps[step]) {
            Some(Subject::Rule(rule)) => &self.rules[rule].examples,
            _ => &[],
        }
    }

    /// The first step that is pending from this one on, going round, or else the summary.
    pub(super) fn pending_from(&self, viewpoint: Viewpoint) -> Viewpoint {
        let start = viewpoint.step.unwrap_or(0);
        viewpoint
            .at_step((start..self.steps.len()).chain(0..start).find(|&step| self.standing(self.steps[step]).is_none()))
    }

    /// Where a key that decides nothing leads, if anywhere.
    pub(super) fn follow(&self, viewpoint: Viewpoint, key: char) -> Option<Viewpoint> {
        let moved = |index: usize, count: usize| {
            index.checked_add_signed(if "jn".contains(key) { 1 } else { -1 }).filter(|&to| to < count)
        };
        let examples = self.examples_at(viewpoint);
        Some(match (key, viewpoint.step, viewpoint.file) {
            ('g', None, None) => Some(self.pending_from(viewpoint)).filter(|next| next.step.is_some())?,
            ('g', ..) => viewpoint.at_step(None),
            ('j', None, None) => viewpoint.at_step(Some(0).filter(|_| !self.steps.is_empty())),
            ('j' | 'k', Some(step), _) => viewpoint.at_step(moved(step, self.steps.len())),
            ('j' | 'k', None, Some(file)) => viewpoint.at_file(moved(file, self.changes.files.len())?),
            ('n' | 'p', Some(_), file) => {
                let example = moved(viewpoint.example, examples.len())?;
                Viewpoint { example, file: file.map(|_| examples[example].file), ..viewpoint }
            }
            ('f', Some(_), None) => Viewpoint { file: Some(examples.get(viewpoint.example)?.file), ..viewpoint },
            ('f', _, Some(_)) => Viewpoint { file: None, is_raw: false, ..viewpoint },
            ('f', None, None) => {
                viewpoint.at_file(self.pending_file_from(0).or((!self.changes.files.is_empty()).then_some(0))?)
            }
            ('s', ..) if self.subject_at(viewpoint).is_some() => {
                Viewpoint { is_split: !viewpoint.is_split, ..viewpoint }
            }
            ('t', Some(_), None) if !examples.is_empty() => Viewpoint { is_raw: true, ..self.follow(viewpoint, 'f')? },
            ('t', ..) if self.subject_at(viewpoint).is_some() => Viewpoint { is_raw: !viewpoint.is_raw, ..viewpoint },
            _ => return None,
        })
    }

    /// Does what a key says with its modifier, and returns the viewpoint to show then.
    pub(super) fn press_chord(&mut self, viewpoint: Viewpoint, key: char) -> anyhow::Result<Viewpoint> {
        let (choice, subject) = match (key, self.subject_at(viewpoint)) {
            ('a', Some(subject)) => (Choice::Accept, subject),
            ('r', Some(subject)) => (Choice::Reject, subject),
            ('u', _) => return Ok(self.undo()?.map_or(viewpoint, |subject| self.viewpoint_of(subject, viewpoint))),
            ('y', _) => return Ok(self.redo()?.map_or(viewpoint, |subject| self.viewpoint_of(subject, viewpoint))),
            _ => return Ok(viewpoint),
        };
        self.decide(subject, choice)?;
        Ok(match (viewpoint.step, viewpoint.file) {
            (None, Some(file)) => {
                self.pending_file_from(file).map_or(viewpoint.at_step(None), |file| viewpoint.at_file(file))
            }
            (Some(step), Some(_)) if self.standing(self.steps[step]).is_none() => {
                Viewpoint { file: None, is_raw: false, ..viewpoint }
            }
            _ => self.pending_from(viewpoint),
        })
    }

    pub(super) fn viewpoint_of(&self, subject: Subject, from: Viewpoint) -> Viewpoint {
        match (self.steps.iter().position(|step| *step == subject), subject) {
            (None, Subject::File(file)) => from.at_file(file),
            (step, _) => from.at_step(step),
        }
    }

    fn pending_file_from(&self, start: usize) -> Option<usize> {
        (start..self.changes.files.len()).chain(0..start).find(|&file| self.standing(Subject::File(file)).is_none())
    }
}
