//! Quotes the shader line that an instruction came from.

use crate::grammar::op;
use crate::module::{Id, Position};
use crate::program::Program;
use crate::render::escape_invalid;
use rspirv::spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use rustc_hash::FxHashMap;

/// How many characters of a line are quoted.
const QUOTE_LIMIT: usize = 160;

pub(super) struct Quoter<'a> {
    program: &'a Program<'a>,
    /// Made at the first quote.
    index: Option<Index>,
}

#[derive(Default)]
struct Index {
    /// By the ID that line information refers to: the file's name, and its lines by number.
    files: FxHashMap<Id, (String, FxHashMap<u32, String>)>,
    /// Where the line in force changes, and to what.
    lines: Vec<(Position, Option<(Id, u32)>)>,
}

impl<'a> Quoter<'a> {
    pub fn new(program: &'a Program<'a>) -> Quoter<'a> {
        Quoter { program, index: None }
    }

    pub fn quote(&mut self, position: Position) -> Option<String> {
        self.program.setting(position).function?;
        let index = self.index.get_or_insert_with(|| Index::new(self.program));
        let in_force = index.lines.partition_point(|&(start, _)| start <= position).checked_sub(1)?;
        let (file, number) = index.lines[in_force].1?;
        let (name, lines) = index.files.get(&file)?;
        let text: String = lines.get(&number)?.chars().take(QUOTE_LIMIT).collect();
        Some(format!("{name}:{number}: {text}"))
    }
}

fn debug_op(program: &Program, position: Position) -> Option<DebugOp> {
    let is_shader_debug = program.import_of(position)?.starts_with(op::SHADER_DEBUG_SETS.as_bytes());
    DebugOp::from_u32(program.word_operand(position, 2).filter(|_| is_shader_debug)?)
}

impl Index {
    fn new(program: &Program) -> Index {
        let string =
            |position, index| program.string_operand(program.definition(program.id_operand(position, index)?)?, 0);
        let mut sources: Vec<(Id, &[u8], Vec<u8>)> = Vec::new();
        for &position in &program.globals {
            let (file, text) = match (program.opcode(position), debug_op(program, position)) {
                (op::SOURCE, _) => {
                    (program.id_operand(position, 2).zip(string(position, 2)), program.string_operand(position, 3))
                }
                (op::SOURCE_CONTINUED, _) => (None, program.string_operand(position, 0)),
                (_, Some(DebugOp::DebugSource)) => {
                    (program.result(position).zip(string(position, 3)), string(position, 4))
                }
                (_, Some(DebugOp::DebugSourceContinued)) => (None, string(position, 3)),
                _ => continue,
            };
            sources.extend(file.map(|(id, name)| (id, name, Vec::new())));
            sources.last_mut().zip(text).into_iter().for_each(|(source, text)| source.2.extend(text));
        }
        sources.retain(|source| !source.2.is_empty());
        if sources.is_empty() {
            return Index::default();
        }
        let file = |(id, name, text): (Id, &[u8], Vec<u8>)| {
            (id, (escape_invalid(name).into_owned(), numbered(&escape_invalid(&text))))
        };
        let constant =
            |position, index| program.word_operand(program.definition(program.id_operand(position, index)?)?, 1);
        let line = |position: Position| match (program.opcode(position), debug_op(program, position)) {
            (op::LINE, _) => Some((position, program.id_operand(position, 0).zip(program.word_operand(position, 1)))),
            (_, Some(DebugOp::DebugLine)) => {
                Some((position, program.id_operand(position, 3).zip(constant(position, 4))))
            }
            (op::NO_LINE, _) | (_, Some(DebugOp::DebugNoLine)) => Some((position, None)),
            (opcode, _) => op::is_terminator(opcode).then_some((position + 1, None)),
        };
        Index { files: sources.into_iter().map(file).collect(), lines: (0..program.len()).filter_map(line).collect() }
    }
}

/// Numbers lines as the preprocessor does. glslang puts comments and a `#line 1` before the source.
fn numbered(source: &str) -> FxHashMap<u32, String> {
    let (mut lines, mut number) = (FxHashMap::default(), 1u32);
    for line in source.lines().map(str::trim) {
        let directive = line.strip_prefix("#line ").and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        if directive.is_none() {
            lines.insert(number, line.to_owned());
        }
        number = directive.unwrap_or(number.saturating_add(1));
    }
    lines
}
