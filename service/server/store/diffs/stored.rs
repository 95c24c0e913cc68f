//! A diff as it is stored: zstd over the JSON of the types here.
//!
//! They are separate from the engine's, so that the engine's can change while what is stored stays readable. Format 2
//! adds rules, the values of their holes, tokens and measures. A field may only be added with a default.

use super::first_format;
use serde::{Deserialize, Serialize};
use spirv_review_engine::{self as engine, Change, FileDiff, Reason, Side, Token, TokenKind, Verdict};
use std::collections::BTreeMap;
use std::io;

pub const FORMAT: i16 = 2;
const FORMAT_WITHOUT_TOKENS: i16 = 1;

/// A token's kind is stored as its index here.
const TOKEN_KINDS: [TokenKind; 7] = {
    use TokenKind::{Comment, Enumerant, Id, Number, Opcode, Result, String};
    [Result, Opcode, Id, Number, String, Enumerant, Comment]
};

#[derive(Serialize, Deserialize)]
struct Diff {
    verdict: Verdict,
    reasons: Vec<Reason>,
    notes: Vec<Note>,
    text_diff_lines: u64,
    interface: Vec<String>,
    opcodes: BTreeMap<String, i64>,
    modules: Vec<Module>,
    sections: Vec<Section>,
    edits: Vec<Edit>,
    #[serde(default)]
    rules: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    measures: Measures,
}

#[derive(Serialize, Deserialize)]
struct Note {
    side: Option<Side>,
    line: Option<u32>,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct Module {
    old: Option<usize>,
    new: Option<usize>,
    removed: Vec<u32>,
    added: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
struct Edit {
    pattern: String,
    variant: String,
    title: String,
    detail: String,
    /// Each name with its value.
    #[serde(default)]
    holes: Vec<(String, String)>,
    #[serde(default)]
    measures: Measures,
}

/// The instructions, words, blocks and memory accesses of the old side and of the new.
type Measures = [[u64; 4]; 2];

fn stored_measures(measures: engine::Measures) -> Measures {
    [measures.old, measures.new].map(|side| [side.instructions, side.words, side.blocks, side.memory_accesses])
}

fn read_measures(stored: Measures) -> engine::Measures {
    let mut measures = engine::Measures::default();
    for (side, stored) in [&mut measures.old, &mut measures.new].into_iter().zip(stored) {
        [side.instructions, side.words, side.blocks, side.memory_accesses] = stored;
    }
    measures
}

#[derive(Serialize, Deserialize)]
struct Section {
    is_module: bool,
    title: Option<String>,
    functions: Vec<String>,
    lines: Vec<Line>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Line {
    change: Change,
    #[serde(skip_serializing_if = "is_default")]
    old: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    new: Option<u32>,
    text: String,
    #[serde(skip_serializing_if = "is_default")]
    marks: Vec<(u32, u32)>,
    /// Each one's kind, start and end.
    #[serde(skip_serializing_if = "is_default")]
    tokens: Vec<[usize; 3]>,
    #[serde(skip_serializing_if = "is_default")]
    debug: bool,
    #[serde(skip_serializing_if = "is_default")]
    in_string: bool,
    #[serde(skip_serializing_if = "is_default")]
    after_gap: bool,
    #[serde(skip_serializing_if = "is_default")]
    function: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    edit: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    further_edits: Vec<u32>,
    #[serde(skip_serializing_if = "is_default")]
    supporting: bool,
    #[serde(skip_serializing_if = "is_default")]
    source: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn pack(diff: FileDiff) -> io::Result<Vec<u8>> {
    let FileDiff {
        verdict,
        reasons,
        notes,
        text_diff_lines,
        interface,
        opcodes,
        modules,
        sections,
        edits,
        rules,
        measures,
        ..
    } = diff;
    let notes = notes.into_iter().map(|engine::Note { side, line, message, .. }| Note { side, line, message });
    let modules = (modules.into_iter()).map(|engine::ModuleDiff { old, new, removed, added, .. }| Module {
        old,
        new,
        removed,
        added,
    });
    let edits = edits.into_iter().map(|engine::Edit { pattern, variant, title, detail, holes, measures, .. }| Edit {
        measures: stored_measures(measures),
        pattern,
        variant,
        title,
        detail,
        holes: holes.into_iter().map(|hole| (hole.name, hole.value)).collect(),
    });
    let sections = sections.into_iter().map(|engine::Section { is_module, title, functions, lines, .. }| Section {
        is_module,
        title,
        functions,
        lines: lines.into_iter().map(Line::from).collect(),
    });
    let (notes, modules, edits, sections) = (notes.collect(), modules.collect(), edits.collect(), sections.collect());
    let stored = Diff {
        verdict,
        reasons,
        notes,
        text_diff_lines,
        interface,
        opcodes,
        modules,
        sections,
        edits,
        rules: rules.into_iter().map(|(id, rule)| (id, rule.lines())).collect(),
        measures: stored_measures(measures),
    };
    zstd::bulk::compress(&serde_json::to_vec(&stored)?, 3)
}

pub fn unpack(format: i16, data: &[u8]) -> io::Result<FileDiff> {
    if !(FORMAT_WITHOUT_TOKENS..=FORMAT).contains(&format) {
        return Err(io::Error::other(format!("a diff has the unknown format {format}")));
    }
    let stored: Diff = serde_json::from_slice(&zstd::decode_all(data)?)?;
    let mut diff = FileDiff::empty(stored.verdict);
    (diff.reasons, diff.interface) = (stored.reasons, stored.interface);
    diff.rules = stored.rules.into_iter().map(|(id, lines)| (id, engine::Rule::from_lines(lines))).collect();
    (diff.text_diff_lines, diff.opcodes) = (stored.text_diff_lines, stored.opcodes);
    diff.measures = read_measures(stored.measures);
    diff.notes = stored.notes.into_iter().map(Into::into).collect();
    diff.modules = stored.modules.into_iter().map(Into::into).collect();
    diff.edits = stored.edits.into_iter().map(Into::into).collect();
    diff.sections = stored.sections.into_iter().map(Into::into).collect();
    for section in &mut diff.sections {
        for line in &mut section.lines {
            diff.size.count(line.change, line.debug);
            if format == FORMAT_WITHOUT_TOKENS && section.is_module {
                line.tokens = first_format::tokens(line);
            }
        }
    }
    Ok(diff)
}

impl From<engine::Line> for Line {
    fn from(line: engine::Line) -> Line {
        let engine::Line {
            change,
            old,
            new,
            text,
            marks,
            debug,
            in_string,
            after_gap,
            function,
            edit,
            further_edits,
            supporting,
            source,
            ..
        } = line;
        let token = |token: Token| {
            Some([TOKEN_KINDS.iter().position(|&kind| kind == token.kind)?, token.range().start, token.range().end])
        };
        let tokens = line.tokens.into_iter().filter_map(token).collect();
        Line {
            change,
            old,
            new,
            text,
            marks,
            tokens,
            debug,
            in_string,
            after_gap,
            function,
            edit,
            further_edits,
            supporting,
            source,
        }
    }
}

impl From<Line> for engine::Line {
    fn from(stored: Line) -> engine::Line {
        let mut line = engine::Line::default();
        (line.change, line.old, line.new, line.text, line.marks) =
            (stored.change, stored.old, stored.new, stored.text, stored.marks);
        (line.debug, line.in_string, line.after_gap) = (stored.debug, stored.in_string, stored.after_gap);
        (line.function, line.edit, line.supporting, line.source) =
            (stored.function, stored.edit, stored.supporting, stored.source);
        line.further_edits = stored.further_edits;
        let token = |[kind, start, end]: [usize; 3]| Some(Token::new(*TOKEN_KINDS.get(kind)?, start..end));
        line.tokens = stored.tokens.into_iter().filter_map(token).collect();
        line
    }
}

impl From<Section> for engine::Section {
    fn from(stored: Section) -> engine::Section {
        let mut section = engine::Section::default();
        (section.is_module, section.title, section.functions) = (stored.is_module, stored.title, stored.functions);
        section.lines = stored.lines.into_iter().map(Into::into).collect();
        section
    }
}

impl From<Edit> for engine::Edit {
    fn from(stored: Edit) -> engine::Edit {
        let mut edit = engine::Edit::default();
        (edit.pattern, edit.variant, edit.title, edit.detail) =
            (stored.pattern, stored.variant, stored.title, stored.detail);
        edit.measures = read_measures(stored.measures);
        edit.holes = stored.holes.into_iter().map(|(name, value)| engine::Hole::new(name, value)).collect();
        edit
    }
}

impl From<Module> for engine::ModuleDiff {
    fn from(stored: Module) -> engine::ModuleDiff {
        let mut module = engine::ModuleDiff::default();
        (module.old, module.new, module.removed, module.added) = (stored.old, stored.new, stored.removed, stored.added);
        module
    }
}

impl From<Note> for engine::Note {
    fn from(stored: Note) -> engine::Note {
        let mut note = engine::Note::default();
        (note.side, note.line, note.message) = (stored.side, stored.line, stored.message);
        note
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_reads_back_whole_and_the_first_format_gets_its_tokens() {
        let module = |value| {
            format!(
                "; Version: 1.{value}\nOpSource GLSL 450 %f \"a\n{value}\"\n%t = OpTypeInt 32 0\n%c = OpConstant %t {value}\n"
            )
        };
        let mut options = engine::Options::default();
        (options.edits, options.tokens) = (true, true);
        let diff = engine::compare(Some(module(1).as_bytes()), Some(module(2).as_bytes()), &options);
        assert!(!diff.rules.is_empty());
        // What serves only to group edits is stored with their patterns.
        let published = |diff: &FileDiff| serde_json::to_value(diff).unwrap();
        assert_eq!(published(&unpack(FORMAT, &pack(diff.clone()).unwrap()).unwrap()), published(&diff));

        let mut without_tokens = diff.clone();
        without_tokens.sections[0].lines.iter_mut().for_each(|line| line.tokens.clear());
        assert_eq!(
            published(&unpack(FORMAT_WITHOUT_TOKENS, &pack(without_tokens).unwrap()).unwrap()),
            published(&diff)
        );
    }
}
