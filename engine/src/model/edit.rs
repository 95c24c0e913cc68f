//! An edit, and what fills the holes of its rule.

use super::is_default;
use crate::measure::Measures;
use serde::{Deserialize, Serialize};

/// Changed lines that belong together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// The hash of the edit's rule.
    pub pattern: String,
    /// The hash of the rule and the values of its holes.
    pub variant: String,
    /// What the rule does, in a few words.
    pub title: String,
    /// The types and values that set its variant apart.
    pub detail: String,
    /// The values of the rule's holes. One that stands for untouched code has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub holes: Vec<Hole>,
    /// The untouched code in its other holes, which is no part of its variant.
    #[serde(skip)]
    pub origins: Vec<Origin>,
    /// How large the instructions are that it removes, and those that it adds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub measures: Measures,
}

/// What stands in one of a rule's holes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hole {
    /// As the rule spells it, or a few words for a circumstance that has no place in the rule's lines.
    pub name: String,
    /// A type, constant or literal, in words that owe nothing to IDs.
    pub value: String,
    /// What the value says of the edit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    /// A constant without its type, such as `0` for `vec2<f32>(0, 0)`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untyped: Option<String>,
}

/// What the value of a hole says of an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// What it computes with.
    #[default]
    Value,
    /// What kind of thing it works on: a type, a storage class or a name.
    Type,
    /// Where it stands, or how it is laid out.
    Surroundings,
}

/// Where the value in a hole such as `$a` comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// As the rule spells it.
    pub hole: String,
    /// The operation that yields it, with the value's decorations.
    pub producer: String,
    /// Its own name, or that of the variable that it points into or is loaded from.
    pub name: Option<String>,
}

impl Hole {
    /// A hole with its value.
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Hole {
        Hole { name: name.into(), value: value.into(), role: Role::Value, untyped: None }
    }

    /// The same hole in another role.
    pub fn with_role(self, role: Role) -> Hole {
        Hole { role, ..self }
    }
}
