//! The lines that a diff shows.

use super::is_default;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A module, or the text between modules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Section {
    /// Whether the lines are assembly.
    pub is_module: bool,
    /// The module's entry points, in a file of several modules.
    pub title: Option<String>,
    /// The names of the functions that lines are in.
    pub functions: Vec<String>,
    /// Every line, or only those near a change if the context was limited.
    pub lines: Vec<Line>,
}

/// What happened to a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It is on both sides.
    #[default]
    Same,
    /// It is only on the old side.
    Removed,
    /// It is only on the new side.
    Added,
}

/// A line of a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Line {
    /// What happened to it.
    pub change: Change,
    /// Its number in the old file, from 1. For a binary, in spirv-dis's output.
    #[serde(skip_serializing_if = "is_default")]
    pub old: Option<u32>,
    /// Its number in the new file.
    #[serde(skip_serializing_if = "is_default")]
    pub new: Option<u32>,
    /// Standard assembly whatever the file's format, or a line of text. It may hold control characters.
    pub text: String,
    /// The byte ranges of `text` that differ from the line that it replaces or is replaced by.
    #[serde(skip_serializing_if = "is_default")]
    pub marks: Vec<(u32, u32)>,
    /// The parts of a line of assembly, if asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Vec<Token>,
    /// Whether it is debug information.
    #[serde(skip_serializing_if = "is_default")]
    pub debug: bool,
    /// Whether it starts inside a string.
    #[serde(skip_serializing_if = "is_default")]
    pub in_string: bool,
    /// Whether lines before it are left out.
    #[serde(skip_serializing_if = "is_default")]
    pub after_gap: bool,
    /// Indexes the section's functions.
    #[serde(skip_serializing_if = "is_default")]
    pub function: Option<u32>,
    /// For a changed line, indexes the file's edits.
    #[serde(skip_serializing_if = "is_default")]
    pub edit: Option<u32>,
    /// The other edits that a line of source code has a part in.
    #[serde(skip_serializing_if = "is_default")]
    pub further_edits: Vec<u32>,
    /// Whether it is a type, constant or name that comes or goes only because its edit needs it.
    #[serde(skip_serializing_if = "is_default")]
    pub supporting: bool,
    /// The shader's line that a changed instruction came from, as `file:line: text`.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
}

/// A part of a line of assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Its first byte in the line's text.
    pub start: u32,
    /// The byte after its last.
    pub end: u32,
}

/// What a part of a line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum TokenKind {
    Result,
    Opcode,
    Id,
    Number,
    String,
    Enumerant,
    Comment,
}

impl Token {
    /// A token for these bytes of a line.
    pub fn new(kind: TokenKind, bytes: Range<usize>) -> Token {
        Token { kind, start: bytes.start as u32, end: bytes.end as u32 }
    }

    /// Its bytes in the line's text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Line {
    /// The text of each token of this kind.
    pub fn tokens_of(&self, kind: TokenKind) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(move |token| token.kind == kind).filter_map(|token| self.text.get(token.range()))
    }

    /// Every edit that it has a part in.
    pub fn edits(&self) -> impl Iterator<Item = u32> {
        self.edit.into_iter().chain(self.further_edits.iter().copied())
    }

    /// Whether it is removed or added.
    pub fn is_changed(&self) -> bool {
        self.change != Change::Same
    }
}

impl Section {
    /// The lines that `wanted` accepts, with `context` lines around them, as ranges that do not touch.
    pub fn hunks(&self, context: usize, wanted: impl Fn(&Line) -> bool) -> Vec<Range<usize>> {
        let mut hunks: Vec<Range<usize>> = Vec::new();
        let mut start = 0;
        for lines in self.lines.chunk_by(|_, next| !next.after_gap) {
            let (first_hunk, end) = (hunks.len(), start + lines.len());
            for index in (start..end).filter(|&index| wanted(&self.lines[index])) {
                let around =
                    index.saturating_sub(context).max(start)..end.min(index.saturating_add(context).saturating_add(1));
                match hunks[first_hunk..].last_mut() {
                    Some(hunk) if hunk.end >= around.start => hunk.end = around.end,
                    _ => hunks.push(around),
                }
            }
            start = end;
        }
        hunks
    }

    /// Drops the lines that are further than `context` from any that `wanted` accepts.
    pub fn keep_around(&mut self, context: usize, wanted: impl Fn(&Line) -> bool) {
        let hunks = self.hunks(context, wanted);
        hunks.iter().filter(|hunk| hunk.start > 0).for_each(|hunk| self.lines[hunk.start].after_gap = true);
        self.lines = hunks.into_iter().flat_map(|hunk| self.lines[hunk].to_vec()).collect();
    }

    /// The function of the first changed line among these.
    pub fn function_of(&self, lines: &[Line]) -> Option<&str> {
        let function = lines.iter().filter(|line| line.change != Change::Same).find_map(|line| line.function)?;
        self.functions.get(function as usize).map(String::as_str)
    }
}
