//! A binary written as hexadecimal words or bytes, bare or as an array in C or Rust.

use super::builder::Builder;
use super::cursor::Cursor;
use super::{Remark, binary};
use crate::grammar::Grammar;
use crate::module::{Format, Module};
use rspirv::spirv::MAGIC_NUMBER;

/// Where in the line a module's first number stands.
pub(super) fn start_in(line: &str) -> Option<usize> {
    let is_first = |start: &usize| line[..*start].trim_end().chars().next_back().is_none_or(|last| "{[".contains(last));
    // `contains` is the quicker, and few lines have it.
    let start = line.contains("0x0").then(|| line.find("0x0"))?.filter(is_first)?;
    let mut cursor = Cursor::new(&line[start..]);
    let first: Vec<u32> = std::iter::from_fn(|| number(&mut cursor)).take(4).collect();
    let is_magic = first.first() == Some(&MAGIC_NUMBER) || first == MAGIC_NUMBER.to_le_bytes().map(u32::from);
    is_magic.then_some(start)
}

/// Whether a line before an array's numbers or after them only serves to make it C.
pub(super) fn is_wrapping(line: &str) -> bool {
    let line = line.trim();
    let is_version = |comment: &str| comment.contains('.') && comment.chars().all(|c| " .0123456789".contains(c));
    line.chars().all(|c| "{}[];, ".contains(c))
        || line == "#pragma once"
        || line.strip_prefix("//").is_some_and(is_version)
}

/// Reads the numbers from the cursor on, and leaves it after the last.
pub(super) fn read<'a>(
    cursor: &mut Cursor,
    grammar: &Grammar,
    remarks: &mut Vec<Remark>,
) -> Result<Module<'a>, Remark> {
    let first_line = cursor.line;
    let are_words = number(&mut { *cursor }) == Some(MAGIC_NUMBER);
    let (mut bytes, mut line_of_word) = (Vec::new(), Vec::new());
    while let Some(value) = number(cursor) {
        line_of_word.extend(bytes.len().is_multiple_of(4).then_some(cursor.line));
        match u8::try_from(value) {
            _ if are_words => bytes.extend(value.to_le_bytes()),
            Ok(byte) => bytes.push(byte),
            Err(_) => return Err(Remark::at(cursor.line, "this number in an array of bytes is larger than a byte")),
        }
    }
    let mut after = *cursor;
    skip_separators(&mut after);
    if after.peek().is_ascii_digit() || after.peek() == b'-' {
        return Err(Remark::at(after.line, "this element of the array is not a 32-bit number"));
    }
    let mut builder = Builder::new(Format::Array, first_line, bytes.len(), grammar);
    let mut rest = &bytes[..];
    let set_line = |builder: &mut Builder, left: usize| builder.line = line_of_word[(bytes.len() - left) / 4];
    binary::read_module(&mut builder, &mut rest, false, set_line)
        .and(if rest.is_empty() { Ok(()) } else { Err("the array holds more than one module") })
        .map_err(|cause| Remark::at(builder.line.min(cursor.line), cause))?;
    builder.module.header.version_line = first_line;
    Ok(builder.finish(remarks))
}

/// The next number, past commas and comments. The cursor stays if there is none.
fn number(cursor: &mut Cursor) -> Option<u32> {
    let mut ahead = *cursor;
    skip_separators(&mut ahead);
    let literal = ahead.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    let value = crate::number::parse_word(literal.trim_end_matches(['u', 'U']))?;
    *cursor = ahead;
    Some(value)
}

fn skip_separators(cursor: &mut Cursor) {
    while !cursor.is_at_end() {
        cursor.skip_blanks();
        if cursor.peek() == b'\n' || cursor.rest().starts_with("//") {
            cursor.next_line();
        } else if !cursor.eat(b',') {
            break;
        }
    }
}
