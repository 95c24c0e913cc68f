//! Binary modules, in either byte order.

use super::builder::{Builder, Token};
use super::{Document, Remark};
use crate::grammar::Grammar;
use crate::module::{Class, Format};
use rspirv::spirv::MAGIC_NUMBER;

const HEADER_WORDS: usize = 5;

/// The byte order, if `bytes` start as a binary module does.
pub(super) fn is_big_endian(bytes: &[u8]) -> Option<bool> {
    let first = *bytes.first_chunk()?;
    [false, true].into_iter().find(|&big_endian| word(first, big_endian) == MAGIC_NUMBER)
}

fn word(bytes: [u8; 4], big_endian: bool) -> u32 {
    if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
}

/// Reads one module after another. Lines count as in spirv-dis's output, which has a line per header word.
pub(super) fn read(document: &mut Document, grammar: &Grammar) -> Result<(), Remark> {
    let mut rest = document.source.bytes;
    let mut line = 1;
    while let Some(big_endian) = is_big_endian(rest) {
        let mut builder = Builder::new(Format::Binary { big_endian }, line, rest.len(), grammar);
        let outcome = read_module(&mut builder, &mut rest, big_endian, |_, _| {});
        line = builder.line;
        let module = builder.finish(&mut document.remarks);
        document.push_module(module);
        document.unread = rest;
        let offset = document.source.bytes.len() - rest.len();
        outcome.map_err(|cause| Remark::at(line, format!("{cause} at byte {offset}")))?;
    }
    Ok(())
}

/// Reads a module from the start of `rest`. `on_instruction` is told how many bytes are left before each instruction.
pub(super) fn read_module(
    builder: &mut Builder,
    rest: &mut &[u8],
    big_endian: bool,
    mut on_instruction: impl FnMut(&mut Builder, usize),
) -> Result<(), &'static str> {
    let header = rest.as_chunks().0.first_chunk::<HEADER_WORDS>().ok_or("the binary is truncated in its header")?;
    let [_, version, generator, bound, schema] = header.map(|bytes| word(bytes, big_endian));
    if schema != 0 {
        return Err("the schema is not 0 in the header");
    }
    builder.module.header.version = Some(version);
    builder.module.header.version_line = builder.line + 1;
    builder.module.header.provenance = u64::from(generator) << 32 | u64::from(bound);
    builder.line += HEADER_WORDS as u32;
    *rest = &rest[4 * HEADER_WORDS..];

    let mut tokens = Vec::new();
    while !rest.is_empty() && is_big_endian(rest).is_none() {
        on_instruction(builder, rest.len());
        let words = rest.as_chunks().0;
        let first = word(*words.first().ok_or("the binary is truncated in a word")?, big_endian);
        let (length, code) = ((first >> 16) as usize, first & 0xffff);
        if length == 0 {
            return Err("an instruction has a length of 0");
        }
        tokens.clear();
        let operands = words.get(1..length).ok_or("the binary is truncated in an instruction")?;
        tokens.extend(operands.iter().map(|&bytes| Token::Word(word(bytes, big_endian))));
        builder.instruction_from_words(code, &mut tokens)?;
        let module = &builder.module;
        let strings = module.operands(module.len() - 1).iter().filter(|operand| operand.class == Class::String);
        builder.line += 1 + strings.map(|&s| memchr::memchr_iter(b'\n', module.text(s)).count() as u32).sum::<u32>();
        *rest = &rest[4 * length..];
    }
    Ok(())
}
