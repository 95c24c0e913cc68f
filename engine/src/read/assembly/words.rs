//! The words of assembly: IDs, strings and the beginnings of instructions.

use crate::dialect::Dialect;
use crate::module::Spelling;
use crate::number;
use crate::read::Remark;
use crate::read::builder::Token;
use crate::read::cursor::{Cursor, is_blank, is_name_byte};

/// The IDs that a line of text may refer to.
pub(crate) fn mentioned_ids(text: &str) -> impl Iterator<Item = Spelling<'_>> {
    text.split('%').skip(1).filter_map(|rest| {
        let length = rest.bytes().take_while(|&byte| is_name_byte(byte)).count();
        (length > 0).then(|| spelling(&rest[..length]))
    })
}

/// How an instruction begins.
pub(super) enum Head<'a> {
    /// `%result = OpName` or `OpName`. The name is without its prefix.
    Named { result: Option<Spelling<'a>>, name: &'a str, lacks_blanks: bool },
    /// `OpUnknown(opcode, length)`, as the instruction's first word.
    Numbered(u32),
}

#[inline(always)]
pub(super) fn head<'a>(cursor: &mut Cursor<'a>) -> Option<Head<'a>> {
    cursor.skip_blanks();
    let (mut result, mut lacks_blanks) = (None, false);
    if cursor.eat(b'%') {
        result = Some(id(cursor));
        lacks_blanks = is_word_byte(cursor.peek());
        skip_layout(cursor);
        cursor.eat(b'=').then_some(())?;
        lacks_blanks |= is_word_byte(cursor.peek());
        skip_layout(cursor);
    }
    let name = cursor.take_while(is_name_byte).strip_prefix("Op")?;
    if name == "Unknown" && result.is_none() {
        let (word, after) = first_word(*cursor)?;
        *cursor = after;
        return Some(Head::Numbered(word));
    }
    (name.as_bytes().first()?.is_ascii_uppercase() && !is_word_byte(cursor.peek())).then_some(Head::Named {
        result,
        name,
        lacks_blanks,
    })
}

/// Reads `(opcode, length)`, and gives the cursor after it.
#[cold]
fn first_word(mut cursor: Cursor) -> Option<(u32, Cursor)> {
    let mut after = |sign: u8| {
        cursor.skip_blanks();
        cursor.eat(sign).then_some(())?;
        cursor.skip_blanks();
        u16::try_from(number::parse_word(cursor.take_while(|byte| byte.is_ascii_alphanumeric()))?).ok()
    };
    let (opcode, length) = (after(b'(')?, after(b',')?);
    cursor.skip_blanks();
    cursor.eat(b')').then_some((u32::from(length) << 16 | u32::from(opcode), cursor))
}

#[inline(never)]
pub(super) fn is_at_head(mut cursor: Cursor) -> bool {
    head(&mut cursor).is_some()
}

/// Skips blanks, line ends and comments.
#[inline(always)]
pub(super) fn skip_layout(cursor: &mut Cursor) {
    cursor.skip_blanks();
    while matches!(cursor.peek(), b'\n' | b';') && !cursor.is_at_end() {
        cursor.next_line();
        cursor.skip_blanks();
    }
}

pub(super) fn string<'a>(cursor: &mut Cursor<'a>, dialect: Dialect) -> Result<Token<'a>, Remark> {
    let from_quote = cursor.rest();
    cursor.eat(b'"');
    let rest = cursor.rest().as_bytes();
    let (mut end, mut has_escapes) = (0, false);
    loop {
        let found = rest.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest));
        end += found.ok_or_else(|| Remark::at(cursor.line, "a string is never closed"))?;
        if rest[end] == b'"' {
            break;
        }
        has_escapes = true;
        end += 2;
    }
    let text = cursor.take(end);
    cursor.eat(b'"');
    if !has_escapes {
        return Ok(Token::String(text.as_bytes().into()));
    }
    let (for_khronos, for_rspirv) = (unescape(text, false), unescape(text, true));
    Ok(match dialect {
        Dialect::Rspirv => Token::String(for_rspirv.into_bytes().into()),
        Dialect::Unstated if for_khronos != for_rspirv => Token::AsWritten(&from_quote[..end + 2]),
        Dialect::Khronos | Dialect::Unstated => Token::String(for_khronos.into_bytes().into()),
    })
}

#[inline(always)]
pub(super) fn word<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.take_word([b';'])
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    !(is_blank(byte) | (byte == b';') | (byte == b'\n'))
}

/// Reads what follows a `%`.
#[inline(always)]
pub(super) fn id<'a>(cursor: &mut Cursor<'a>) -> Spelling<'a> {
    let mut after_number = *cursor;
    if matches!(cursor.peek(), b'1'..=b'9')
        && let Some(number) = after_number.take_number()
        && !is_word_byte(after_number.peek())
    {
        *cursor = after_number;
        return Spelling::Number(number);
    }
    spelling(cursor.take_word([b';', b'=']))
}

#[inline]
fn spelling(name: &str) -> Spelling<'_> {
    match name.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => name.parse().map_or(Spelling::Name(name), Spelling::Number),
        _ => Spelling::Name(name),
    }
}

fn unescape(text: &str, has_rust_escapes: bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        plain.extend(match characters.next() {
            Some('0') if has_rust_escapes => Some('\0'),
            Some('n') if has_rust_escapes => Some('\n'),
            Some('r') if has_rust_escapes => Some('\r'),
            Some('t') if has_rust_escapes => Some('\t'),
            Some('u') if has_rust_escapes => code_point(&mut characters).or(Some('u')),
            escaped => escaped,
        });
    }
    plain
}

/// Reads the `{1f600}` of a Rust escape.
fn code_point(characters: &mut std::str::Chars) -> Option<char> {
    let digits = characters.as_str().strip_prefix('{')?;
    let length = digits.bytes().take(7).position(|byte| byte == b'}')?;
    let character = char::from_u32(u32::from_str_radix(&digits[..length], 16).ok()?)?;
    *characters = digits[length + 1..].chars();
    Some(character)
}
