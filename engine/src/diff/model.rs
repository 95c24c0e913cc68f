//! The diff that every view shows. It is stored as JSON, so fields may be added, with defaults, but never changed.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// What the engine found for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The same bytes.
    Identical,
    /// The same meaning.
    Equivalent,
    /// The same code with other debug information.
    DebugOnly,
    /// Any other difference.
    Changed,
    /// Only on the new side.
    Added,
    /// Only on the old side.
    Removed,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: [Verdict; 6] = [
        Verdict::Identical,
        Verdict::Equivalent,
        Verdict::DebugOnly,
        Verdict::Changed,
        Verdict::Added,
        Verdict::Removed,
    ];

    /// The name used in JSON and on the command line.
    pub fn name(self) -> &'static str {
        ["identical", "equivalent", "debug-only", "changed", "added", "removed"][self as usize]
    }

    /// Whether both sides mean the same.
    pub fn is_same(self) -> bool {
        self <= Verdict::Equivalent
    }
}

/// A way in which two files differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "`description` says it")]
pub enum Reason {
    Code,
    Version,
    Modules,
    OrderingRule,
    Text,
    Undecodable,
    DebugInfo,
    Ids,
    Order,
    Header,
    Comments,
    Format,
    Encoding,
    LineEnds,
    Layout,
}

impl Reason {
    /// A few words for what differs.
    pub fn description(self) -> &'static str {
        match self {
            Reason::Code => "instructions",
            Reason::Version => "SPIR-V version",
            Reason::Modules => "modules added, removed or moved",
            Reason::OrderingRule => "an ordering rule",
            Reason::Text => "text",
            Reason::Undecodable => "undecodable bytes",
            Reason::DebugInfo => "debug information",
            Reason::Ids => "ID numbering",
            Reason::Order => "meaningless order",
            Reason::Header => "generator or bound",
            Reason::Comments => "comments",
            Reason::Format => "file format",
            Reason::Encoding => "encoding",
            Reason::LineEnds => "line ends",
            Reason::Layout => "layout or spelling",
        }
    }
}

/// The comparison of two files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileDiff {
    /// What the difference amounts to.
    pub verdict: Verdict,
    /// What led to the verdict.
    pub reasons: Vec<Reason>,
    /// What could not be read or confirmed, and which ordering rules are broken.
    pub notes: Vec<Note>,
    /// About how many lines a text diff would show: those with no equal on the other side.
    pub text_diff_lines: u64,
    /// Changes that the shader's user can see, in words.
    pub interface: Vec<String>,
    /// How the number of instructions changed, by opcode.
    pub opcodes: BTreeMap<String, i64>,
    /// Each pair of modules, changed or not.
    pub modules: Vec<ModuleDiff>,
    /// The lines to show, in the order of the new file.
    pub sections: Vec<Section>,
    /// The edits that the changed lines make up, if asked for. Together they cover the whole difference.
    pub edits: Vec<Edit>,
}

impl FileDiff {
    /// A diff with this verdict and nothing to show.
    pub fn empty(verdict: Verdict) -> FileDiff {
        let (reasons, notes, interface, opcodes, modules, sections, edits) = Default::default();
        FileDiff { verdict, reasons, notes, text_diff_lines: 0, interface, opcodes, modules, sections, edits }
    }

    /// The lines of all sections.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.sections.iter().flat_map(|section| &section.lines)
    }

    /// How many lines have this change.
    pub fn count(&self, change: Change) -> usize {
        self.lines().filter(|line| line.change == change).count()
    }
}

/// One of the two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The baseline.
    Old,
    /// The output.
    New,
}

/// Something that a reviewer should know about a diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The file that it is about, unless it is about both.
    pub side: Option<Side>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
    /// The cause, and what follows from it.
    pub message: String,
}

impl std::fmt::Display for Note {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let side = self.side.map(|side| if side == Side::Old { "old file" } else { "new file" });
        match (side, self.line) {
            (Some(side), Some(line)) => write!(f, "{side}, line {line}: {}", self.message),
            (Some(side), None) => write!(f, "{side}: {}", self.message),
            (None, Some(line)) => write!(f, "line {line}: {}", self.message),
            (None, None) => f.write_str(&self.message),
        }
    }
}

/// The instructions that differ between two modules, by their position from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModuleDiff {
    /// The module's position in the old file, if it is there.
    pub old: Option<usize>,
    /// The module's position in the new file, if it is there.
    pub new: Option<usize>,
    /// Instructions of the old module. An edited or moved one is also added.
    pub removed: Vec<u32>,
    /// Instructions of the new module.
    pub added: Vec<u32>,
    /// Every matched ID as the files spell it, old to new, if asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id_map: Option<BTreeMap<String, String>>,
}

/// Changed lines that belong together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Names the edit with its IDs, names, types, literal values and number of repeats left out.
    pub pattern: String,
    /// Names the edit with only its IDs and names left out.
    pub variant: String,
    /// What it removes and adds.
    pub title: String,
    /// The types and values that set its variant apart.
    pub detail: String,
}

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

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
    /// Whether it is a type, constant or name that comes or goes only because its edit needs it.
    #[serde(skip_serializing_if = "is_default")]
    pub supporting: bool,
    /// The shader's line that a changed instruction came from, as `file:line: text`.
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<String>,
}

impl Line {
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
