//! The diff that every view shows. It is public and is printed as JSON, so fields may be added, with defaults, but never
//! changed.

mod edit;
mod lines;
pub(crate) mod rule;

pub use edit::{Edit, Hole, Origin, Role};
pub use lines::{Change, Line, Section, Token, TokenKind};
pub use rule::{Form, Rule};

use crate::measure::Measures;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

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
    Temporaries,
}

impl Reason {
    /// The verdict that this difference alone leads to. Only what is named here is excused.
    pub(crate) fn verdict(self) -> Verdict {
        use Reason::{Comments, DebugInfo, Encoding, Format, Header, Ids, Layout, LineEnds, Order, Temporaries};
        match self {
            Ids | Order | Header | Comments | Format | Encoding | LineEnds | Layout | Temporaries => {
                Verdict::Equivalent
            }
            DebugInfo => Verdict::DebugOnly,
            _ => Verdict::Changed,
        }
    }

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
            Reason::Temporaries => "generated names",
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
    /// About how many lines a text diff would show.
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
    /// Each pattern's rule, by the pattern's ID. It is serialised as its lines.
    #[serde(default, skip_serializing_if = "is_default", serialize_with = "as_lines", deserialize_with = "from_lines")]
    pub rules: BTreeMap<String, Rule>,
    /// How many lines changed, whether or not they were asked for.
    #[serde(default)]
    pub size: Size,
    /// How large each file's modules are. Identical files are not measured.
    #[serde(default, skip_serializing_if = "is_default")]
    pub measures: Measures,
}

/// Numbers of changed lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Size {
    /// All removed lines.
    pub removed: u64,
    /// All added lines.
    pub added: u64,
    /// Those of the removed lines that are debug information.
    pub removed_debug: u64,
    /// Those of the added lines that are debug information.
    pub added_debug: u64,
}

impl Size {
    /// Counts one more line.
    pub fn count(&mut self, change: Change, is_debug: bool) {
        let (all, debug) = match change {
            Change::Same => return,
            Change::Removed => (&mut self.removed, &mut self.removed_debug),
            Change::Added => (&mut self.added, &mut self.added_debug),
        };
        *all += 1;
        *debug += u64::from(is_debug);
    }

    /// The size without debug information.
    pub fn of_code(self) -> Size {
        Size { removed: self.removed - self.removed_debug, added: self.added - self.added_debug, ..Size::default() }
    }
}

impl FileDiff {
    /// A diff with this verdict and nothing to show.
    pub fn empty(verdict: Verdict) -> FileDiff {
        let (reasons, notes, interface, opcodes, modules, sections, edits, rules, size) = Default::default();
        FileDiff {
            verdict,
            reasons,
            notes,
            text_diff_lines: 0,
            interface,
            opcodes,
            modules,
            sections,
            edits,
            rules,
            size,
            measures: Measures::default(),
        }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The baseline.
    Old,
    /// The output.
    New,
}

impl Side {
    pub(crate) const BOTH: [Side; 2] = [Side::Old, Side::New];

    /// The side that this one is not.
    pub fn other(self) -> Side {
        if self == Side::Old { Side::New } else { Side::Old }
    }

    /// The sign of a line that only this side has.
    pub(crate) fn sign(self) -> char {
        if self == Side::Old { '-' } else { '+' }
    }

    /// What an edit does with something that only this side has.
    pub(crate) fn verb(self) -> &'static str {
        if self == Side::Old { "Remove" } else { "Add" }
    }

    pub(crate) fn change(self) -> Change {
        if self == Side::Old { Change::Removed } else { Change::Added }
    }
}

/// A value for each side.
#[derive(Clone, Copy, Default)]
pub(crate) struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    pub fn from_fn(mut value: impl FnMut(Side) -> T) -> Both<T> {
        Both { old: value(Side::Old), new: value(Side::New) }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;
    fn index(&self, side: Side) -> &T {
        if side == Side::Old { &self.old } else { &self.new }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Old { &mut self.old } else { &mut self.new }
    }
}

/// Something that a reviewer should know about a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

fn as_lines<S: serde::Serializer>(rules: &BTreeMap<String, Rule>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(rules.iter().map(|(id, rule)| (id, rule.lines())))
}

fn from_lines<'a, D: serde::Deserializer<'a>>(input: D) -> Result<BTreeMap<String, Rule>, D::Error> {
    let rules = BTreeMap::<String, Vec<String>>::deserialize(input)?;
    Ok(rules.into_iter().map(|(id, lines)| (id, Rule::from_lines(lines))).collect())
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
