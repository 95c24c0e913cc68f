//! Collects instructions into a module, for every reader.

use super::Remark;
use super::cursor::is_name_byte;
use crate::dialect::Dialect;
use crate::grammar::{Grammar, Slot, Syntax, op};
use crate::module::{Class, Format, Header, Id, Instruction, Module, Operand, PerId, Position, Spelling};
use crate::number::NumberType;
use nonmax::NonMaxU32;
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// IDs up to this far beyond the count so far are looked up in a table, so a huge number allocates nothing.
const TABLE_SLACK: usize = 4096;
const TYPICAL_LENGTH: usize = 128;
const LARGE_LENGTH: usize = 1 << 14;
/// How many different unknown things are remarked on in one module.
const REMARK_LIMIT: usize = 8;

#[derive(Clone, Debug)]
pub(super) enum Token<'a> {
    /// Marked as an ID by `%`.
    Id(Spelling<'a>),
    /// A bare number in a binary or a listing. Only the grammar tells whether it is an ID.
    Word(u32),
    /// A name, or a literal in assembly.
    Text(&'a str),
    String(Cow<'a, [u8]>),
    /// A literal whose meaning cannot be told.
    AsWritten(&'a str),
}

#[derive(Clone, Copy)]
pub(super) enum Opcode<'a, 'g> {
    Known(&'g Syntax),
    UnknownCode(u32),
    UnknownName(&'a str),
}

/// What the grammar allows after the operands that an instruction has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wants {
    Nothing,
    Optional,
    Required,
}

pub(super) struct Builder<'a, 'g> {
    pub grammar: &'g Grammar,
    pub module: Module<'a>,
    pub dialect: Dialect,
    /// The type of each number, and the numbers that each type holds.
    pub number_types: PerId<NumberType>,
    /// Operands that an enumerant or pair has announced, last first.
    pub pending: Vec<Slot>,
    pub line: u32,
    /// Whether assembly gave a word by its number, which may then be the number of a named ID.
    pub has_raw_words: bool,
    most_bytes: usize,
    small_numbers: Vec<Option<NonMaxU32>>,
    large_numbers: FxHashMap<u32, Id>,
    names: FxHashMap<&'a str, Id>,
    unknown: FxHashSet<String>,
    remarks: Vec<Remark>,
}

impl<'a, 'g> Builder<'a, 'g> {
    /// The module has no more than `most_bytes` in the file.
    pub fn new(format: Format, line: u32, most_bytes: usize, grammar: &'g Grammar) -> Self {
        let mut module =
            Module { header: Header { line, version_line: line, ..Header::default() }, ..Module::empty(format) };
        // Room for a typical module saves growing each table a dozen times.
        module.reserve(TYPICAL_LENGTH);
        module.texts.reserve(TYPICAL_LENGTH / 4);
        let number_types = PerId(Vec::with_capacity(TYPICAL_LENGTH));
        let names =
            FxHashMap::with_capacity_and_hasher(if format == Format::Assembly { 56 } else { 0 }, Default::default());
        let (pending, small_numbers, large_numbers, unknown, remarks) = Default::default();
        Builder {
            grammar,
            module,
            dialect: Dialect::Unstated,
            number_types,
            pending,
            line,
            has_raw_words: false,
            most_bytes,
            small_numbers,
            large_numbers,
            names,
            unknown,
            remarks,
        }
    }

    /// Adds an instruction whose first token is its result's type if `has_type`.
    pub fn instruction(
        &mut self,
        opcode: Opcode<'a, 'g>,
        result: Option<Spelling<'a>>,
        has_type: bool,
        tokens: &[Token<'a>],
    ) -> Wants {
        if self.module.instructions.len() == LARGE_LENGTH {
            // Doubling would leave a trail of discarded tables, while room that is never used costs nothing.
            self.module.reserve(self.most_bytes / 24);
        }
        let (code, slots) = match opcode {
            Opcode::Known(syntax) => (syntax.code, &syntax.slots[..]),
            Opcode::UnknownCode(code) => {
                self.remark_unknown(format!("opcode {code}"));
                (code, &[][..])
            }
            Opcode::UnknownName(name) => {
                self.remark_unknown(format!("opcode Op{name}"));
                self.push_text(Class::Symbol, name.as_bytes().into());
                (op::UNKNOWN, &[][..])
            }
        };
        let wants = self.operands(code, has_type, slots, tokens);
        let (position, result) = (self.module.len(), result.map(|spelling| self.id(spelling)));
        self.module.operand_starts.push(self.module.operands.len() as u32);
        self.module.have_types.push(has_type && code != op::UNKNOWN);
        self.module.instructions.push(Instruction {
            opcode: code,
            result: result.and_then(|id| NonMaxU32::new(id.0)),
            line: self.line,
        });
        if let Some(id) = result {
            self.module.ids.define(id, position);
            self.number_types[id] = self.number_type(position);
        }
        wants
    }

    /// Adds an instruction that is given by its opcode and the words after it, among which its result is.
    pub fn instruction_from_words(&mut self, code: u32, words: &mut Vec<Token<'a>>) -> Result<(), &'static str> {
        let Some(syntax) = self.grammar.core().by_code(code) else {
            self.instruction(Opcode::UnknownCode(code), None, false, words);
            return Ok(());
        };
        let index = usize::from(syntax.has_type);
        let result = match words.get(index) {
            _ if !syntax.has_result => None,
            Some(&Token::Word(number)) => Some(Spelling::Number(number)),
            Some(&Token::Id(spelling)) => Some(spelling),
            _ => return Err("an instruction is too short for its result"),
        };
        if result.is_some() {
            words.remove(index);
        }
        self.instruction(Opcode::Known(syntax), result, syntax.has_type, words);
        Ok(())
    }

    /// Takes the last instruction back, so that it can be added again with more operands.
    pub fn retract(&mut self) {
        if self.module.instructions.pop().is_some() {
            self.module.have_types.pop();
            self.module.operand_starts.pop();
            self.module.operands.truncate(self.module.operand_starts[self.module.instructions.len()] as usize);
        }
    }

    fn number_type(&self, position: Position) -> NumberType {
        let word = |index| self.module.word_operand(position, index);
        let operand_count = self.module.operands(position).len();
        match self.module.opcode(position) {
            op::TYPE_INT => NumberType::integer(word(0).unwrap_or(0), word(1) == Some(1)),
            op::TYPE_FLOAT => {
                NumberType::float(word(0).unwrap_or(0), (operand_count > 1).then(|| word(1).unwrap_or(u32::MAX)))
            }
            _ if self.module.has_type(position) => {
                self.module.id_operand(position, 0).map(|id| self.number_types[id]).unwrap_or_default()
            }
            _ => NumberType::Unknown,
        }
    }

    #[inline]
    fn numbered_id(&self, number: u32) -> Option<Id> {
        let small = self.small_numbers.get(number as usize).and_then(|&id| id).map(|id| Id(id.get()));
        small.or_else(|| self.large_numbers.get(&number).copied())
    }

    #[inline]
    pub fn id(&mut self, spelling: Spelling<'a>) -> Id {
        match spelling {
            Spelling::Number(number) => self.numbered_id(number).unwrap_or_else(|| self.add_numbered_id(number)),
            Spelling::Name(name) => self.named_id(name),
        }
    }

    fn add_numbered_id(&mut self, number: u32) -> Id {
        let (id, index) = (self.module.ids.add(Spelling::Number(number)), number as usize);
        self.number_types.0.push(NumberType::Unknown);
        if index < 4 * id.0 as usize + TABLE_SLACK {
            if self.small_numbers.len() <= index {
                self.small_numbers.resize(index + TYPICAL_LENGTH, None);
            }
            self.small_numbers[index] = NonMaxU32::new(id.0);
        } else {
            self.large_numbers.insert(number, id);
        }
        id
    }

    fn named_id(&mut self, name: &'a str) -> Id {
        let mut is_malformed = false;
        let id = *self.names.entry(name).or_insert_with(|| {
            is_malformed = name.is_empty() || !name.bytes().all(is_name_byte);
            self.number_types.0.push(NumberType::Unknown);
            self.module.ids.add(Spelling::Name(name))
        });
        if is_malformed {
            self.note_refusal("an ID is not made of letters, digits and underscores");
        }
        id
    }

    #[inline]
    pub fn push(&mut self, class: Class, value: u32) {
        self.module.operands.push(Operand { class, value });
    }

    pub fn push_text(&mut self, class: Class, text: Cow<'a, [u8]>) {
        self.push(class, self.module.texts.len() as u32);
        self.module.texts.push(text);
    }

    pub fn remark(&mut self, message: String) {
        if self.unknown.len() < REMARK_LIMIT && self.unknown.insert(message.clone()) {
            self.remarks.push(Remark::at(self.line, message));
        }
    }

    pub fn note_refusal(&mut self, cause: &'static str) {
        self.module.header.refusal.get_or_insert((self.line, cause));
        self.remark(format!("spirv-as refuses this line, as {cause}"));
    }

    pub fn remark_unknown(&mut self, what: String) {
        self.remark(format!("unknown {what} is compared as written; --grammar takes a newer Khronos grammar"));
    }

    pub fn finish(mut self, remarks: &mut Vec<Remark>) -> Module<'a> {
        if self.module.operands.iter().any(|operand| operand.class == Class::Unknown) {
            self.pin_possible_ids();
        }
        if self.module.ends_inside_function() {
            self.remarks.push(Remark::at(self.line, "the module ends inside a function, so it may be truncated"));
        } else if self.module.instructions.is_empty() {
            self.remarks.push(Remark::at(self.line, "the module has no instructions, so it may be truncated"));
        }
        remarks.append(&mut self.remarks);
        self.module
    }

    fn pin_possible_ids(&mut self) {
        for index in 0..self.module.operands.len() {
            let Operand { class, value } = self.module.operands[index];
            if class == Class::Unknown
                && let Some(id) = self.numbered_id(value)
            {
                self.module.operands[index] = Operand { class: Class::Pinned, value: id.0 };
            }
        }
    }
}
