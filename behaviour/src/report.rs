//! What is found out about a change. It is printed as JSON, so fields may be added, but never changed.

use serde::{Deserialize, Serialize};

/// How two modules' behaviours relate, gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// On every input for which the old module is defined, the new one has the same effects.
    Proved,
    /// The same, but an edited value reaches nothing that is observed, so the proof says nothing of that edit.
    Unobserved,
    /// There is no proof, but runs that reach every edit agree.
    Tested,
    /// There is no answer.
    Unknown,
    /// There is an input on which they differ.
    Differs,
}

impl Outcome {
    /// The name used in JSON.
    pub fn name(self) -> &'static str {
        ["proved", "unobserved", "tested", "unknown", "differs"][self as usize]
    }
}

/// The answer for a file: the gravest among its modules and entry points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Behaviour {
    /// Which of the five it is.
    pub result: Outcome,
    /// Why it is no plain proof. With an example, that is the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where the new side is more defined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// It comes with [`Outcome::Differs`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
}

/// An input on which two modules differ. Whatever it does not list is 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Example {
    /// The name of the entry point.
    pub entry_point: String,
    /// The inputs that matter.
    pub inputs: Vec<Input>,
    /// The same inputs that are in buffers, as whole buffers.
    pub buffers: Vec<Buffer>,
    /// What each side does, as in `colour.x was 0 and is 1`.
    pub difference: String,
    /// The edited line at which the sides part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<EditedLine>,
    /// What each side works out on the lines that lead to the difference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<LineValue>,
}

/// The result of one instruction in a run of the example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LineValue {
    /// Whether the line is the old file's.
    pub is_old: bool,
    /// From 1.
    pub line: u32,
    /// As a number of its type, or a list of them.
    pub value: String,
}

/// One scalar that a shader reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Input {
    /// In the shader's own names, as in `lights[2].colour.x`.
    pub name: String,
    /// As a number of its type.
    pub value: String,
    /// What holds it, as in `set 0 binding 1`.
    pub object: String,
    /// Where it is in that.
    pub address: u64,
    /// Its bytes in hex, lowest first.
    pub bytes: String,
}

/// What a buffer holds before the shader runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Buffer {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// All of it, in hex.
    pub bytes: String,
}

/// A line that a change added or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EditedLine {
    /// Whether the line is the old file's.
    pub is_removed: bool,
    /// From 1.
    pub line: u32,
    /// As the file has it.
    pub text: String,
}

impl Behaviour {
    pub(crate) fn new(result: Outcome, reason: Option<String>) -> Behaviour {
        Behaviour { result, reason, remarks: Vec::new(), example: None }
    }

    /// No answer, for this reason.
    pub fn unknown(reason: impl Into<String>) -> Behaviour {
        Behaviour::new(Outcome::Unknown, Some(reason.into()))
    }

    /// The graver of the two, with the remarks of both.
    pub fn and(self, other: Behaviour) -> Behaviour {
        let (mut graver, lighter) = if other.result > self.result { (other, self) } else { (self, other) };
        graver.remarks.extend(lighter.remarks);
        graver.remarks.sort();
        graver.remarks.dedup();
        graver
    }

    /// The example or the reason, and the remarks, in a line. It is empty for a plain proof.
    pub fn details(&self) -> String {
        let parts = self.example.iter().map(Example::to_string).chain(self.reason.clone()).chain(self.remarks.clone());
        Vec::from_iter(parts).join("; ")
    }
}

impl std::fmt::Display for Example {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        const MOST_LISTED: usize = 8;
        let mut inputs =
            Vec::from_iter(self.inputs.iter().take(MOST_LISTED).map(|it| format!("{} = {}", it.name, it.value)));
        inputs.extend((self.inputs.len() > MOST_LISTED).then(|| format!("{} more", self.inputs.len() - MOST_LISTED)));
        match inputs.split_last() {
            None => write!(out, "with all inputs 0")?,
            Some((only, [])) => write!(out, "with {only}")?,
            Some((last, others)) => write!(out, "with {} and {last}", others.join(", "))?,
        }
        write!(out, ", {}", self.difference)?;
        match &self.edit {
            Some(EditedLine { is_removed: false, line, text }) => write!(out, ", from line {line}: {text}"),
            Some(EditedLine { line, text, .. }) => write!(out, ", without old line {line}: {text}"),
            None => Ok(()),
        }
    }
}
