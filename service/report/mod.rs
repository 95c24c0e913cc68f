//! Shows the engine's diffs: in a terminal, and as JSON.

pub mod pager;
mod side_by_side;
pub mod syntax;
pub mod terminal;

use serde::{Deserialize, Serialize};
use spirv_review_engine::{Change, FileDiff, Verdict};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// A file's diff under its name.
#[derive(Serialize)]
pub struct FileReport {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    #[serde(flatten)]
    pub diff: FileDiff,
    pub patterns: Vec<String>,
}

/// What a set of diffs amounts to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// The number of files, by verdict.
    pub verdicts: BTreeMap<Verdict, u64>,
    pub removed_lines: u64,
    pub added_lines: u64,
    /// About how many lines a text diff would show.
    pub text_diff_lines: u64,
    /// How the number of instructions changed, by opcode.
    pub opcodes: BTreeMap<String, i64>,
}

impl Totals {
    pub fn add(&mut self, diff: &FileDiff) {
        *self.verdicts.entry(diff.verdict).or_default() += 1;
        self.removed_lines += diff.count(Change::Removed) as u64;
        self.added_lines += diff.count(Change::Added) as u64;
        self.text_diff_lines += diff.text_diff_lines;
        for (opcode, change) in &diff.opcodes {
            match self.opcodes.get_mut(opcode) {
                Some(total) if *total == -change => drop(self.opcodes.remove(opcode)),
                Some(total) => *total += change,
                None => drop(self.opcodes.insert(opcode.clone(), *change)),
            }
        }
    }

    pub fn files(&self) -> u64 {
        self.verdicts.values().sum()
    }

    /// `12 files: 3 changed, 9 equivalent`
    pub fn verdict_sentence(&self) -> String {
        let counts =
            self.verdicts.iter().rev().map(|(verdict, count)| format!("{} {}", thousands(*count), verdict.name()));
        let counts = counts.collect::<Vec<_>>().join(", ");
        format!("{}{}{counts}", plural(self.files(), "file"), if counts.is_empty() { "" } else { ": " })
    }

    /// `40 lines differ (-10 +30); a text diff would show about 2,000`
    pub fn size_sentence(&self) -> String {
        let (removed, added, text) =
            (thousands(self.removed_lines), thousands(self.added_lines), thousands(self.text_diff_lines));
        let lines = plural(self.removed_lines + self.added_lines, "line");
        format!("{lines} to read (-{removed} +{added}); a text diff would show about {text}")
    }

    /// The opcodes whose count changed, most changed first.
    pub fn opcodes_by_change(&self) -> Vec<(&str, i64)> {
        let mut opcodes: Vec<(&str, i64)> =
            self.opcodes.iter().map(|(opcode, change)| (opcode.as_str(), *change)).collect();
        opcodes.sort_by_key(|(_, change)| std::cmp::Reverse(change.abs()));
        opcodes
    }
}

pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// What differs, in words.
pub fn reasons(diff: &FileDiff) -> String {
    diff.reasons.iter().map(|reason| reason.description()).collect::<Vec<_>>().join(", ")
}

/// Spells out the characters that could steer a terminal, or hide or reorder text on a page.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |character: char| {
        character.is_control() && character != '\t'
            || matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|character| if is_unsafe(character) { character.escape_default().to_string() } else { character.into() })
        .collect()
}
