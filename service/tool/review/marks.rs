//! What the decisions so far say of one file.

use super::Choice;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Marks {
    /// A decision on the file itself stands over what was decided on its rules until then.
    pub own: Option<Choice>,
    pub by_rule: HashMap<usize, Choice>,
    /// The rules that have been rejected since the decision on the file.
    pub objections: HashSet<usize>,
}

impl Marks {
    /// Adds a decision on one of the file's rules, or with `None` on the file.
    pub fn add(&mut self, rule: Option<usize>, choice: Choice) {
        let Some(rule) = rule else {
            self.own = Some(choice);
            return self.objections.clear();
        };
        self.by_rule.insert(rule, choice);
        match choice {
            Choice::Accept => self.objections.remove(&rule),
            Choice::Reject => self.objections.insert(rule),
        };
    }

    pub fn is_rejected(&self) -> bool {
        self.own == Some(Choice::Reject) || !self.objections.is_empty()
    }
}
