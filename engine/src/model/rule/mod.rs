//! A rule: an edit written as a before and an after, with holes for what may vary.
//!
//! The checker, the titles and the search all work on these values, and [`print`] alone turns them into text.

mod forms;
mod print;

pub use forms::Form;

use super::{Change, Side, is_default};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};

/// What a pattern's edits have in common. Its serialised form is for storage, and reports have its [`lines`](Rule::lines).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rule(pub(crate) Vec<RuleLine>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RuleLine {
    Instruction(Instruction),
    Gap(Gap),
    /// Effects of another edit, on one side.
    OtherEdit(Side),
    Substitution(Substitution),
    /// Stands for instructions that are in the diff though nothing about them matters.
    Reordering,
    /// A line of text or source code, or a remark on one.
    Text(Change, Phrase),
    /// A line that was read back from a report.
    #[serde(untagged)]
    Printed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub change: Change,
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Option<HoleName>,
    pub opcode: u32,
    /// The opcode's, without `Op`.
    pub name: String,
    pub operands: Vec<Term>,
    /// The ordering rules that it breaks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broken: Vec<String>,
    /// Whether it is outside functions, and no debug information.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_declaration: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Term {
    Word(String),
    Hole(HoleName),
}

/// A hole as the rule spells it, and what it can stand for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct HoleName(pub String, pub HoleKind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum HoleKind {
    /// An ID that the rule itself defines.
    Result,
    /// An ID from outside the edit.
    Value,
    Type,
    Constant,
    /// Numbers or a string.
    Literal,
    /// Any number of operands.
    List,
    /// A part of a line of text.
    Text,
    /// The `…` that stands for whatever else a line of text has.
    Rest,
}

/// Untouched code on both sides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Gap {
    pub leaves_block: bool,
    /// Whether the edit moves an effect across it. Only then does the rest say anything.
    pub is_crossed: bool,
    /// Whether it has too many instructions to say what they are.
    pub is_too_long: bool,
    pub borders: BTreeSet<Border>,
    pub passes: BTreeSet<(Passed, Aliasing)>,
}

/// Where a gap ends in another construct than it starts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Border {
    OutOfLoop,
    OutOfSelection,
    IntoLoop,
    IntoSelection,
}

/// An untouched effect that a move passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Passed {
    Read,
    Store,
    Call,
    Other,
}

/// How the memory that two instructions use is related, closest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Aliasing {
    Distinct,
    MayAlias,
    SameVariable,
}

/// Instructions that are otherwise the same use `new` where they used `old`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Substitution {
    pub old: HoleName,
    pub new: HoleName,
    pub extent: Extent,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Extent {
    AllUses,
    /// Other code that stays keeps the old value.
    SomeUses,
    /// Two blocks, as phis name them.
    Block,
    /// Two types, and the first way in which they differ.
    Type(String),
    DuplicateConstant,
    /// Two constants that are one number.
    SameNumber,
}

/// Text with holes in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Phrase(pub Vec<Term>);

impl Phrase {
    pub fn word(mut self, text: &str) -> Phrase {
        match self.0.last_mut() {
            Some(Term::Word(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Term::Word(text.to_owned())),
        }
        self
    }

    pub fn hole(mut self, name: &str) -> Phrase {
        self.0.push(Term::Hole(HoleName(name.to_owned(), HoleKind::Text)));
        self
    }

    pub fn rest(mut self) -> Phrase {
        self.0.push(Term::Hole(HoleName("…".to_owned(), HoleKind::Rest)));
        self
    }

    pub fn then(self, other: Phrase) -> Phrase {
        other.0.into_iter().fold(self, |mut phrase, term| match term {
            Term::Word(text) => phrase.word(&text),
            hole => {
                phrase.0.push(hole);
                phrase
            }
        })
    }

    /// The phrase somewhere in a line.
    pub fn within_line(self) -> Phrase {
        if self.0.is_empty() { self.rest() } else { Phrase::default().rest().then(self).rest() }
    }

    pub fn on(self, side: Side) -> RuleLine {
        RuleLine::Text(side.change(), self)
    }

    pub fn unsigned(self) -> RuleLine {
        RuleLine::Text(Change::Same, self)
    }
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Phrase {
        Phrase::default().word(text)
    }
}

impl Term {
    pub fn word(&self) -> Option<&str> {
        if let Term::Word(word) = self { Some(word) } else { None }
    }

    pub fn kind(&self) -> Option<HoleKind> {
        if let Term::Hole(HoleName(_, kind)) = self { Some(*kind) } else { None }
    }
}

impl Instruction {
    /// The extended instruction's name, or else the opcode's.
    pub fn operation(&self) -> &str {
        let extended =
            self.operands.get(2).and_then(Term::word).filter(|_| crate::grammar::op::is_ext_inst(self.opcode));
        extended.unwrap_or(&self.name)
    }
}

impl Rule {
    /// A rule of which only the text is known.
    pub fn from_lines(lines: Vec<String>) -> Rule {
        Rule(lines.into_iter().map(RuleLine::Printed).collect())
    }

    /// The names of the holes that its lines use.
    pub fn hole_names(&self) -> HashSet<&str> {
        fn among(terms: &[Term]) -> impl Iterator<Item = &str> {
            terms.iter().filter_map(|term| if let Term::Hole(hole) = term { Some(hole.0.as_str()) } else { None })
        }
        let mut names = HashSet::new();
        for line in &self.0 {
            match line {
                RuleLine::Instruction(instruction) => names.extend(among(&instruction.operands)),
                RuleLine::Substitution(Substitution { old, new, .. }) => names.extend([&*old.0, &*new.0]),
                RuleLine::Text(_, phrase) => names.extend(among(&phrase.0)),
                _ => {}
            }
        }
        names
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.0.iter().filter_map(|line| if let RuleLine::Instruction(it) = line { Some(it) } else { None })
    }
}
