//! Writes modules as binaries, for the tools that read nothing else.

use crate::grammar::{Grammar, op};
use crate::module::{Class, Id, Module, Operand, PerId, Position, Spelling, string_words};
use crate::read::{Document, Source};
use crate::render;
use AssemblyErrorKind::{Damaged, Fragment, Unknown};
use rspirv::spirv::MAGIC_NUMBER;

/// The specification's limit on a module's bound.
const HIGHEST_BOUND: u32 = 0x3f_ffff;

/// One of a file's modules in binary form.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binary {
    /// The header and the instructions. The header's version is 0 where the file states none.
    pub words: Vec<u32>,
    /// The line in the file of each instruction, from 1.
    pub lines: Vec<u32>,
    /// What each of the words is.
    pub roles: Vec<WordRole>,
}

/// What a word of a [`Binary`] is to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WordRole {
    /// The ID of the result's type.
    Type,
    /// The ID that the instruction defines.
    Result,
    /// Any other ID.
    Id,
    /// A number, an enumerant, a part of a string or of the header, or an instruction's length and opcode.
    Literal,
    /// The grammar does not say.
    Unknown,
}

/// Why a file or one of its modules has no binary form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct AssemblyError {
    kind: AssemblyErrorKind,
    message: String,
}

/// What an [`AssemblyError`] says about its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AssemblyErrorKind {
    /// It is some instructions, such as those that an error message quotes, and was never meant to be whole.
    Fragment,
    /// It is cut short or malformed, so no tool can read it.
    Damaged,
    /// It has a word that the grammar lacks, and may be newer than that.
    Unknown,
}

impl AssemblyError {
    fn new(kind: AssemblyErrorKind, message: impl Into<String>) -> AssemblyError {
        AssemblyError { kind, message: message.into() }
    }

    /// What it says about its module.
    pub fn kind(&self) -> AssemblyErrorKind {
        self.kind
    }
}

/// Each module of a file in any format as a binary. IDs that are numbers keep them, so that what another tool says about
/// an ID can be found in the file.
pub fn assemble(file: &[u8], grammar: &Grammar) -> Result<Vec<Result<Binary, AssemblyError>>, AssemblyError> {
    let source = Source::new(file);
    let document = Document::read(&source, grammar);
    match &document.failure {
        Some(failure) => Err(AssemblyError::new(Damaged, &failure.message)),
        None => Ok(document.modules.iter().map(|module| binary(module, grammar)).collect()),
    }
}

fn binary(module: &Module, grammar: &Grammar) -> Result<Binary, AssemblyError> {
    let is_head = |position| matches!(module.opcode(position), op::CAPABILITY | op::MEMORY_MODEL);
    if module.header.version.is_none() && !(0..module.len()).any(is_head) {
        return Err(AssemblyError::new(Fragment, "it is a fragment, and no whole module"));
    }
    if let Some((line, cause)) = module.header.refusal {
        return Err(AssemblyError::new(Damaged, format!("spirv-as refuses line {line}, as {cause}")));
    }
    if module.ends_inside_function() || module.instructions.is_empty() {
        return Err(AssemblyError::new(Damaged, "it is cut short"));
    }
    let (numbers, least_bound) = numbers(module);
    let (generator, bound) = match module.format.has_words() {
        true => ((module.header.provenance >> 32) as u32, module.header.provenance as u32),
        false => (0, least_bound),
    };
    let mut words = vec![MAGIC_NUMBER, module.header.version.unwrap_or(0), generator, bound, 0];
    let mut roles = vec![WordRole::Literal; words.len()];
    for position in 0..module.len() {
        write(module, position, &numbers, &mut words, &mut roles).map_err(|cause| {
            let names = render::Names::of(module, grammar, true);
            let opcode = render::Printer::new(module, grammar, &names).opcode_name(position).into_owned();
            // Nothing that is newer can be a module's last instruction, so that is half a word.
            if position + 1 == module.len() && !module.format.has_words() {
                return AssemblyError::new(Damaged, "it is cut short");
            }
            AssemblyError::new(Unknown, format!("Op{opcode} on line {} {cause}", module.at(position).line))
        })?;
    }
    Ok(Binary { words, roles, lines: module.instructions.iter().map(|instruction| instruction.line).collect() })
}

/// Each ID's number, and the bound that they need.
fn numbers(module: &Module) -> (PerId<u32>, u32) {
    let is_text = !module.format.has_words();
    let own = |id: Id| match module.spelling(id) {
        Spelling::Number(number) if !is_text || (1..HIGHEST_BOUND / 2).contains(&number) => Some(number),
        _ => None,
    };
    let mut highest = module.ids().filter_map(own).max().unwrap_or(0);
    let mut fresh = || {
        highest += 1;
        highest
    };
    let numbers = module.ids().map(|id| own(id).unwrap_or_else(&mut fresh)).collect();
    (PerId(numbers), highest.saturating_add(1))
}

fn write(
    module: &Module,
    position: Position,
    numbers: &PerId<u32>,
    words: &mut Vec<u32>,
    roles: &mut Vec<WordRole>,
) -> Result<(), String> {
    let (instruction, start) = (module.at(position), words.len());
    if instruction.opcode == op::UNKNOWN {
        return Err("is not in the grammar; --grammar takes a newer one".to_owned());
    }
    let operands = module.operands(position);
    let (result_type, rest) = operands.split_at(usize::from(module.has_type(position)).min(operands.len()));
    let result = module.result(position).map(|id| Operand { class: Class::Id, value: id.0 });
    words.push(0);
    roles.push(WordRole::Literal);
    roles.extend(result_type.iter().map(|_| WordRole::Type).chain(result.map(|_| WordRole::Result)));
    for &operand in result_type.iter().chain(&result).chain(rest) {
        match operand.class {
            Class::Id | Class::Pinned => words.push(numbers[Id(operand.value)]),
            Class::String => words.extend(string_words(module.text(operand))),
            Class::Symbol => {
                let text = render::escape_invalid(module.text(operand));
                return Err(format!("has the operand {text:.40}, whose value is not known"));
            }
            _ => words.push(operand.value),
        }
        let role = match operand.class {
            Class::Id => WordRole::Id,
            Class::Pinned | Class::Unknown => WordRole::Unknown,
            _ => WordRole::Literal,
        };
        roles.resize(roles.len().max(words.len()), role);
    }
    let length = u16::try_from(words.len() - start).map_err(|_| "is longer than an instruction can be")?;
    words[start] = u32::from(length) << 16 | instruction.opcode;
    Ok(())
}
