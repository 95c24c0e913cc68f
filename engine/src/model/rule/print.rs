//! The one printer of rules. A pattern's ID is the hash of what it prints.

use super::{Aliasing, Border, Extent, Gap, HoleName, Instruction, Passed, Phrase, Rule, RuleLine, Substitution, Term};
use crate::model::Change;

/// Gives the text to put in place of a hole, if any.
type Filling<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

impl Rule {
    /// The rule as a reviewer reads it.
    pub fn lines(&self) -> Vec<String> {
        self.lines_with(&|_| None)
    }

    /// The same, with the holes filled in for which `value_of` has a value.
    pub fn lines_with<'a>(&self, value_of: Filling<'a>) -> Vec<String> {
        self.0.iter().map(|line| line.print(value_of)).collect()
    }
}

fn sign(change: Change) -> char {
    match change {
        Change::Removed => '-',
        Change::Added => '+',
        Change::Same => ' ',
    }
}

impl RuleLine {
    pub(crate) fn print(&self, value_of: Filling) -> String {
        match self {
            RuleLine::Instruction(instruction) => instruction.print(value_of),
            RuleLine::Gap(gap) => format!("  …{}", gap.description()),
            RuleLine::OtherEdit(side) => format!("{} … effects of another edit", side.sign()),
            RuleLine::Substitution(substitution) => substitution.print(value_of),
            RuleLine::Reordering => "; an instruction changes places with others that have no bearing on it".to_owned(),
            RuleLine::Text(change, phrase) => format!("{} {}", sign(*change), phrase.print(value_of)),
            RuleLine::Printed(line) => line.clone(),
        }
    }
}

impl HoleName {
    fn print<'a: 'b, 'b>(&'b self, value_of: Filling<'a>) -> &'b str {
        value_of(&self.0).unwrap_or(&self.0)
    }
}

impl Instruction {
    fn print(&self, value_of: Filling) -> String {
        let mut line = sign(self.change).to_string();
        self.result.iter().for_each(|result| line.extend([" ", &result.0, " ="]));
        line.extend([" Op", &self.name]);
        for operand in &self.operands {
            match operand {
                Term::Word(word) => line.extend([" ", word]),
                Term::Hole(hole) if hole.print(value_of).is_empty() => {}
                Term::Hole(hole) => line.extend([" ", hole.print(value_of)]),
            }
        }
        self.broken.iter().for_each(|rule| line.extend([" ; ", rule]));
        line
    }
}

impl Substitution {
    fn print(&self, value_of: Filling) -> String {
        let opening = if self.extent == Extent::SomeUses { "some uses" } else { "uses" };
        let remark = self.extent.remark().map(|remark| format!(" ; {remark}")).unwrap_or_default();
        format!("  {opening} of {} now use {}{remark}", self.old.print(value_of), self.new.print(value_of))
    }
}

impl Extent {
    pub(crate) fn remark(&self) -> Option<&str> {
        match self {
            Extent::AllUses | Extent::SomeUses => None,
            Extent::Block => Some("in phis, as this block now ends with that one's branch"),
            Extent::Type(difference) => Some(difference),
            Extent::DuplicateConstant => Some("a duplicate"),
            Extent::SameNumber => Some("the same number, written otherwise"),
        }
    }
}

impl Phrase {
    fn print(&self, value_of: Filling) -> String {
        let term = |term: &Term| match term {
            // The rule's own signs are doubled where the text has them.
            Term::Word(text) => text.replace('…', "……").replace('‹', "‹‹"),
            Term::Hole(hole) => hole.print(value_of).to_owned(),
        };
        self.0.iter().map(term).collect()
    }
}

impl std::fmt::Display for Phrase {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.print(&|_| None))
    }
}

impl Gap {
    /// What follows the `…`, as in ` in a later block, past reads`.
    pub(crate) fn description(&self) -> String {
        let place = match self.borders.is_empty() {
            true => self.leaves_block.then(|| "in a later block".to_owned()),
            false => Some(Vec::from_iter(self.borders.iter().map(|border| border.description())).join(", ")),
        };
        let parts = Vec::from_iter(place.into_iter().chain(self.passing()));
        if parts.is_empty() { String::new() } else { format!(" {}", parts.join(", ")) }
    }

    /// `past reads; a store to the same variable`
    pub(crate) fn passing(&self) -> Option<String> {
        if self.is_too_long {
            return Some("past too many instructions to list".to_owned());
        }
        let passed = |passed: &(Passed, Aliasing)| match passed {
            (Passed::Read, Aliasing::Distinct) => "reads",
            (Passed::Read, Aliasing::MayAlias) => "a read that may alias",
            (Passed::Read, Aliasing::SameVariable) => "a read of the same variable",
            (Passed::Store, Aliasing::Distinct) => "stores to other variables",
            (Passed::Store, Aliasing::MayAlias) => "a store that may alias",
            (Passed::Store, Aliasing::SameVariable) => "a store to the same variable",
            (Passed::Call, Aliasing::Distinct) => "calls that use other variables",
            (Passed::Call, Aliasing::MayAlias) => "a call that may use the same memory",
            (Passed::Call, Aliasing::SameVariable) => "a call that uses the same variable",
            (Passed::Other, Aliasing::Distinct) => "barriers, atomics or other effects on other memory",
            (Passed::Other, Aliasing::MayAlias) => "a barrier, atomic or other effect that may alias",
            (Passed::Other, Aliasing::SameVariable) => "an atomic or other effect on the same variable",
        };
        (!self.passes.is_empty()).then(|| format!("past {}", Vec::from_iter(self.passes.iter().map(passed)).join("; ")))
    }
}

impl Border {
    fn description(self) -> &'static str {
        match self {
            Border::OutOfLoop => "after the loop",
            Border::OutOfSelection => "after the selection",
            Border::IntoLoop => "inside a loop",
            Border::IntoSelection => "inside a selection",
        }
    }
}
