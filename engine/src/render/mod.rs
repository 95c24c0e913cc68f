//! Spells instructions as standard assembly.

mod names;
pub(crate) mod normalize;
mod pair;

use crate::grammar::{self, Grammar, op};
use crate::model::{Token, TokenKind};
use crate::module::{Class, Id, Module, Operand, Position, spell_version};
use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

pub(crate) use names::Names;
pub(crate) use pair::{Pair, Shown, Site};

const SETS_WITHOUT_NAMES: [&[u8]; 2] = [b"NonSemantic.DebugBreak", b"NonSemantic.DebugPrintf"];

pub(crate) struct Printer<'a> {
    module: &'a Module<'a>,
    grammar: &'a Grammar,
    names: &'a Names<'a>,
    is_for_spirv_as: bool,
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module<'a>, grammar: &'a Grammar, names: &'a Names<'a>) -> Printer<'a> {
        Printer { module, grammar, names, is_for_spirv_as: false }
    }

    /// Writes as numbers the extended instructions whose names spirv-as does not take.
    pub fn for_spirv_as(self) -> Printer<'a> {
        Printer { is_for_spirv_as: true, ..self }
    }

    pub fn id(&self, id: Id) -> String {
        let mut text = String::new();
        self.write_id(id, &mut text);
        text
    }

    fn write_id(&self, id: Id, text: &mut String) {
        text.push('%');
        self.names.write(id, text);
    }

    /// Without the `Op` prefix.
    pub fn opcode_name(&self, position: Position) -> Cow<'a, str> {
        match self.module.opcode(position) {
            op::UNKNOWN => escape_invalid(self.module.text(self.module.operands(position)[0])),
            opcode => self
                .grammar
                .core()
                .by_code(opcode)
                .map_or_else(|| format!("Unknown{opcode}").into(), |syntax| (&syntax.name).into()),
        }
    }

    /// An extended instruction's own name, or else the opcode's.
    pub fn operation(&self, position: Position) -> String {
        let is_named = self.module.import_of(position).and_then(|set| self.grammar.extended(set)).is_some();
        if is_named { self.operands(position, 2..3) } else { self.opcode_name(position).into_owned() }
    }

    pub fn instruction(&self, position: Position) -> String {
        self.write_instruction(position, |_| {})
    }

    pub fn instruction_with_tokens(&self, position: Position) -> (String, Vec<Token>) {
        let mut tokens = Vec::with_capacity(self.module.operands(position).len() + 2);
        (self.write_instruction(position, |token| tokens.push(token)), tokens)
    }

    fn write_instruction(&self, position: Position, mut on_token: impl FnMut(Token)) -> String {
        let mut text = String::with_capacity(80);
        if let Some(result) = self.module.result(position) {
            self.write_id(result, &mut text);
            on_token(Token::new(TokenKind::Result, 0..text.len()));
            text.push_str(" = ");
        }
        let start = text.len();
        text.push_str("Op");
        let opcode = self.module.opcode(position);
        match self.opcode_name(position) {
            Cow::Owned(_) if opcode != op::UNKNOWN && self.module.result(position).is_none() => {
                text += &format!("Unknown({opcode}, {})", 1 + self.module.word_count_of_operands(position));
            }
            name => text.push_str(&name),
        }
        on_token(Token::new(TokenKind::Opcode, start..text.len()));
        let first = usize::from(opcode == op::UNKNOWN);
        self.write_operands(position, first..usize::MAX, &mut text, on_token);
        text
    }

    /// Those of the operands in `range` that the instruction has.
    pub fn operands(&self, position: Position, range: Range<usize>) -> String {
        let mut text = String::with_capacity(32);
        self.write_operands(position, range, &mut text, |_| {});
        text.drain(..text.len().min(1));
        text
    }

    fn write_operands(
        &self,
        position: Position,
        range: Range<usize>,
        text: &mut String,
        mut on_token: impl FnMut(Token),
    ) {
        let operands = self.module.operands(position);
        // After a raw word, spirv-as reads no more names.
        let mut is_raw = false;
        for index in range.start..range.end.min(operands.len()) {
            let kind = match operands[index].class {
                Class::HighWord => continue,
                Class::Id => TokenKind::Id,
                Class::String => TokenKind::String,
                Class::Enum(_) | Class::ExtInst | Class::SpecOp | Class::Symbol => TokenKind::Enumerant,
                Class::Integer | Class::Number(_) | Class::Pinned | Class::Unknown => TokenKind::Number,
            };
            text.push(' ');
            let start = text.len();
            let Operand { class, value } = operands[index];
            match class {
                Class::Enum(_) if is_raw => drop(write!(text, "!{value}")),
                _ => self.write_operand(position, &operands[index..], text),
            }
            is_raw |= text[start..].starts_with('!');
            on_token(Token::new(kind, start..text.len()));
        }
    }

    #[inline]
    fn write_operand(&self, position: Position, operands: &[Operand], text: &mut String) {
        let Operand { class, value } = operands[0];
        let name = match class {
            Class::Id => return self.write_id(Id(value), text),
            Class::Pinned => Some(format!("!{}", self.module.spelling(Id(value))).into()),
            Class::Unknown => Some(format!("!{value}").into()),
            Class::String => Some(quote(self.module.text(operands[0])).into()),
            Class::Symbol => Some(escape_invalid(self.module.text(operands[0]))),
            Class::Number(number_type) => {
                let high = operands.get(1).filter(|next| next.class == Class::HighWord).map_or(0, |next| next.value);
                Some(number_type.spell(u64::from(high) << 32 | u64::from(value)).into())
            }
            Class::Enum(kind) => {
                enumerant(self.grammar.enumeration(kind), value).or_else(|| Some(format!("!{value}").into()))
            }
            Class::ExtInst => {
                let has_names = |import: &&[u8]| !(self.is_for_spirv_as && SETS_WITHOUT_NAMES.contains(import));
                let import = self.module.import_of(position).filter(has_names);
                let set = import.and_then(|import| self.grammar.extended(import));
                set.and_then(|set| set.by_code(value)).map(|syntax| Cow::from(&syntax.name))
            }
            Class::SpecOp => self.grammar.core().by_code(value).map(|syntax| Cow::from(&syntax.name)),
            Class::Integer | Class::HighWord => None,
        };
        match name {
            Some(name) => text.push_str(&name),
            None => push_number(text, value),
        }
    }
}

fn push_number(text: &mut String, number: u32) {
    text.push_str(itoa::Buffer::new().format(number));
}

fn enumerant(enumeration: &grammar::Enumeration, value: u32) -> Option<Cow<'_, str>> {
    let name = |value| enumeration.get(value).map(|enumerant| enumerant.name.as_str());
    if let Some(name) = name(value) {
        return Some(name.into());
    }
    let names: Option<Vec<&str>> = grammar::bits(value).map(name).collect();
    names.filter(|names| enumeration.is_mask && !names.is_empty()).map(|names| names.join("|").into())
}

fn quote(string: &[u8]) -> String {
    let mut escaped = Vec::with_capacity(string.len() + 2);
    escaped.push(b'"');
    for &byte in string {
        escaped.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        escaped.push(byte);
    }
    escaped.push(b'"');
    String::from_utf8(escaped).unwrap_or_else(|error| escape_invalid(error.as_bytes()).into_owned())
}

/// Spells bytes that are not UTF-8 as `\xe9`, so that different bytes never look the same.
pub(crate) fn escape_invalid(bytes: &[u8]) -> Cow<'_, str> {
    let escaped =
        || bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect();
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(escaped()), Cow::Borrowed)
}

/// A binary module as text, with its own ID numbers and with lines that count as spirv-dis's do.
pub(crate) fn disassemble(module: &Module, grammar: &Grammar) -> String {
    let Some(version) = module.header.version.map(spell_version) else { return String::new() };
    let (generator, bound) = (module.header.provenance >> 32, module.header.provenance as u32);
    let header =
        format!("; SPIR-V\n; Version: {version}\n; Generator: {generator:#x}\n; Bound: {bound}\n; Schema: 0\n");
    let names = Names::of(module, grammar, true);
    let printer = Printer::new(module, grammar, &names);
    (0..module.len()).fold(header, |text, position| text + &printer.instruction(position) + "\n")
}
