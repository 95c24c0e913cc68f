//! Shows the engine's diffs: in a terminal, as JSON and as HTML.

pub mod behaviour;
pub mod evidence;
pub mod examples;
pub mod export;
mod forms;
#[cfg(feature = "server")]
pub mod git_patch;
pub mod heading;
pub mod html;
pub mod layout;
pub mod markdown;
pub mod overview;
pub mod patterns;
pub mod rule;
pub mod sheet;
mod stretches;
mod summary;
pub mod syntax;
pub mod terminal;
pub mod terminal_rules;

use crate::wire::Evidence;
use serde::Serialize;
use spirv_review_engine::{Change, FileDiff, Options, Section, compare_as_text};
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
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The shader that it was compiled from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceReport>,
}

#[derive(Serialize)]
pub struct SourceReport {
    pub path: String,
    pub changed: bool,
    /// All its lines, as a diff if it changed.
    #[serde(skip)]
    pub sections: Vec<Section>,
}

impl SourceReport {
    pub fn new(path: String, old: Option<&[u8]>, new: Option<&[u8]>) -> SourceReport {
        let diff = compare_as_text(old, new, &Options::default());
        if !diff.verdict.is_same() {
            return SourceReport { path, changed: true, sections: diff.sections };
        }
        let mut sections = compare_as_text(None, new, &Options::default()).sections;
        for line in sections.iter_mut().flat_map(|section| &mut section.lines) {
            line.change = Change::Same;
        }
        SourceReport { path, changed: false, sections }
    }
}

impl FileReport {
    pub fn new(path: String, old_path: Option<String>, diff: FileDiff) -> FileReport {
        let patterns: BTreeSet<&String> = diff.edits.iter().map(|edit| &edit.pattern).collect();
        let patterns = patterns.into_iter().cloned().collect();
        FileReport { path, old_path, patterns, diff, evidence: Evidence::default(), source: None }
    }

    pub fn has_changed_source(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.changed)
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
    // The ranges are those of Unicode's default ignorable code points, and the blank of Braille.
    let is_unsafe = |character: char| {
        (character.is_control() || character.is_whitespace()) && !matches!(character, ' ' | '\t')
            || matches!(character,
                '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
                | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
                | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
                | '\u{e0000}'..='\u{e0fff}')
    };
    // Without a way out of the loop, the compiler tests many bytes at once.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(is_unsafe) {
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

/// The lines of each row in two columns: a run's removed lines face its added ones.
fn facing_rows<T: Copy>(lines: &[T], change: impl Fn(T) -> Change) -> Vec<(Option<T>, Option<T>)> {
    let mut rows = Vec::new();
    for run in lines.chunk_by(|&a, &b| (change(a) == Change::Same) == (change(b) == Change::Same)) {
        let mut old = run.iter().copied().filter(|&line| change(line) != Change::Added);
        let mut new = run.iter().copied().filter(|&line| change(line) != Change::Removed);
        rows.extend(std::iter::from_fn(|| {
            Some((old.next(), new.next())).filter(|(old, new)| old.is_some() || new.is_some())
        }));
    }
    rows
}
