//! Shows the engine's diffs: in a terminal, as JSON and as HTML.

pub mod examples;
pub mod export;
#[cfg(feature = "server")]
pub mod git_patch;
pub mod html;
pub mod markdown;
pub mod pager;
pub mod patterns;
pub mod rule;
mod side_by_side;
mod stretches;
mod summary;
pub mod syntax;
pub mod terminal;

use serde::Serialize;
use spirv_review_engine::FileDiff;
use std::borrow::Cow;
use std::collections::BTreeSet;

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

impl FileReport {
    pub fn new(path: String, old_path: Option<String>, diff: FileDiff) -> FileReport {
        let patterns: BTreeSet<&String> = diff.edits.iter().map(|edit| &edit.pattern).collect();
        FileReport { path, old_path, patterns: patterns.into_iter().cloned().collect(), diff }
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

/// Wording for templates, which call methods more easily than functions.
pub trait Count {
    /// `1,200`
    fn spelled(&self) -> String;
    /// `1,200 files`
    fn of(&self, noun: &str) -> String;
}

impl<T: Copy + TryInto<u64>> Count for T {
    fn spelled(&self) -> String {
        thousands((*self).try_into().unwrap_or(0))
    }

    fn of(&self, noun: &str) -> String {
        plural((*self).try_into().unwrap_or(0), noun)
    }
}

pub trait Printable {
    fn printable(&self) -> Cow<'_, str>;
}

impl Printable for str {
    fn printable(&self) -> Cow<'_, str> {
        printable(self)
    }
}
