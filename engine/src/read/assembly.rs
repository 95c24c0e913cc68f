//! Assembly as spirv-dis, rspirv and people write it.

use super::Remark;
use super::builder::{Builder, Opcode, Token};
use super::cursor::{Cursor, is_blank};
use crate::dialect::Dialect;
use crate::grammar::Grammar;
use crate::hash;
use crate::module::{Format, Module, Spelling};

pub(super) fn starts_module(line: &str) -> bool {
    let comment = line.trim().strip_prefix(';');
    comment.is_some_and(|comment| is_title(comment) || version(comment).is_some())
        || head(&mut Cursor::new(line)).is_some()
}

fn is_title(comment: &str) -> bool {
    comment.trim() == "SPIR-V"
}

fn version(comment: &str) -> Option<u32> {
    let (major, minor) = comment.trim().strip_prefix("Version:")?.trim().split_once('.')?;
    Some(u32::from(major.parse::<u8>().ok()?) << 16 | u32::from(minor.parse::<u8>().ok()?) << 8)
}

/// Reads a module, and leaves the cursor after its last instruction: later comments may be the next one's banner.
pub(super) fn read<'a>(
    cursor: &mut Cursor<'a>,
    grammar: &Grammar,
    remarks: &mut Vec<Remark>,
) -> Result<Module<'a>, Remark> {
    let builder = Builder::new(Format::Assembly, cursor.line, cursor.rest().len(), grammar);
    let mut reader = Reader { builder, cursor: *cursor, tokens: Vec::new(), is_incomplete: false };
    let mut comments = 0;
    while !reader.cursor.is_at_end() {
        reader.cursor.skip_blanks();
        if reader.cursor.peek() == b'\n' {
            reader.cursor.next_line();
            continue;
        } else if reader.cursor.eat(b';') {
            let comment = reader.cursor.rest_of_line();
            if is_title(comment) && reader.cursor.line != reader.builder.module.header.line {
                break;
            }
            let is_header = reader.header_line(comment)?;
            reader.cursor.next_line();
            if !is_header {
                comments = hash::mix(comments, hash::bytes(comment.trim().as_bytes()));
                continue;
            }
        } else if !reader.instruction()? {
            reader.expect_no_more_instructions()?;
            break;
        }
        reader.builder.module.header.comments ^= std::mem::take(&mut comments);
        *cursor = reader.cursor;
    }
    Ok(reader.builder.finish(remarks))
}

struct Reader<'a, 'g> {
    builder: Builder<'a, 'g>,
    cursor: Cursor<'a>,
    tokens: Vec<Token<'a>>,
    is_incomplete: bool,
}

impl<'a> Reader<'a, '_> {
    fn header_line(&mut self, comment: &str) -> Result<bool, Remark> {
        let (header, line) = (&mut self.builder.module.header, self.cursor.line);
        let is_before_code = self.builder.module.instructions.is_empty();
        match comment.trim().split_once(':') {
            Some(("Version", _)) if is_before_code || version(comment).is_some() => {
                let version = version(comment).ok_or_else(|| Remark::at(line, "the version is not like 1.3"))?;
                if *header.version.get_or_insert(version) != version {
                    return Err(Remark::at(line, "the module has two versions"));
                }
                header.version_line = line;
            }
            Some((field @ ("Generator" | "Bound" | "Schema"), value)) if is_before_code => {
                header.provenance = hash::mix(header.provenance, hash::bytes(value.trim().as_bytes()));
                self.builder.dialect = self.builder.dialect.with_header_field(field, value.trim());
            }
            _ => return Ok(is_title(comment)),
        }
        Ok(true)
    }

    /// Reads an instruction if one starts here.
    fn instruction(&mut self) -> Result<bool, Remark> {
        let start = self.cursor;
        let Some((result, name)) = head(&mut self.cursor) else {
            self.cursor = start;
            return Ok(false);
        };
        self.builder.line = start.line;
        self.tokens.clear();
        self.read_tokens()?;
        while self.is_continued() {
            self.read_tokens()?;
        }
        let (opcode, has_type) = match self.builder.grammar.core().by_name(name) {
            Some(syntax) => (Opcode::Known(syntax), syntax.has_type),
            // This is how an opcode from a binary is printed if the grammar lacks it.
            None => match name.strip_prefix("Unknown").and_then(|code| code.parse::<u16>().ok()).map(u32::from) {
                Some(code) if self.builder.grammar.core().by_code(code).is_none() => (Opcode::UnknownCode(code), false),
                _ => (Opcode::UnknownName(name), false),
            },
        };
        self.is_incomplete = self.builder.instruction(opcode, result, has_type, &self.tokens);
        Ok(true)
    }

    /// Whether the next line holds more operands of the same instruction.
    fn is_continued(&mut self) -> bool {
        let mut ahead = self.cursor;
        ahead.skip_blanks();
        match ahead.peek() {
            b'"' => true,
            b'%' => {
                ahead.take_while(|byte| is_word_byte(byte) && byte != b'=');
                ahead.skip_blanks();
                ahead.peek() != b'=' && !ahead.is_at_end()
            }
            _ => false,
        }
    }

    fn read_tokens(&mut self) -> Result<(), Remark> {
        loop {
            self.cursor.skip_blanks();
            let token = match self.cursor.peek() {
                b'\n' => break,
                b';' => {
                    let comment = hash::bytes(self.cursor.rest_of_line().trim_end().as_bytes());
                    self.builder.module.header.comments = self.builder.module.header.comments.wrapping_add(comment);
                    break;
                }
                b'"' => self.string()?,
                _ if self.cursor.eat(b'%') => Token::Id(spelling(self.cursor.take_while(is_word_byte))),
                _ => Token::Text(self.cursor.take_while(is_word_byte)),
            };
            self.tokens.push(token);
        }
        self.cursor.next_line();
        Ok(())
    }

    fn string(&mut self) -> Result<Token<'a>, Remark> {
        let from_quote = self.cursor.rest();
        self.cursor.eat(b'"');
        let rest = self.cursor.rest().as_bytes();
        let (mut end, mut has_escapes) = (0, false);
        loop {
            let found = rest.get(end..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest));
            end += found.ok_or_else(|| Remark::at(self.cursor.line, "a string is never closed"))?;
            if rest[end] == b'"' {
                break;
            }
            has_escapes = true;
            end += 2;
        }
        let text = self.cursor.take(end);
        self.cursor.eat(b'"');
        if !has_escapes {
            return Ok(Token::String(text.as_bytes().into()));
        }
        let (for_khronos, for_rspirv) = (unescape(text, false), unescape(text, true));
        Ok(match self.builder.dialect {
            Dialect::Rspirv => Token::String(for_rspirv.into_bytes().into()),
            Dialect::Unstated if for_khronos != for_rspirv => Token::AsWritten(&from_quote[..end + 2]),
            Dialect::Khronos | Dialect::Unstated => Token::String(for_khronos.into_bytes().into()),
        })
    }

    /// Text may follow a module, but in the middle of one it could be an operand, whose IDs would go unmatched.
    fn expect_no_more_instructions(&self) -> Result<(), Remark> {
        let mut ahead = self.cursor;
        let mut is_inside = self.is_incomplete || ahead.peek() == b'%';
        while !is_inside && !ahead.is_at_end() {
            let line = ahead.rest_of_line();
            if line.trim().strip_prefix(';').is_some_and(is_title) || super::listing::starts_module(line) {
                break;
            }
            is_inside = head(&mut Cursor::new(line)).is_some() || may_be_raw_instruction(line);
            ahead.next_line();
        }
        if is_inside {
            Err(Remark::at(self.cursor.line, "this line of the module is not an instruction"))
        } else {
            Ok(())
        }
    }
}

/// Whether a line gives an instruction by its number. Any of its words may then be an ID.
fn may_be_raw_instruction(line: &str) -> bool {
    let line = line.trim_start();
    let is_raw_word = line.strip_prefix('!').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    is_raw_word || line.starts_with("OpUnknown(")
}

/// The IDs that a line of text may refer to.
pub(crate) fn mentioned_ids(text: &str) -> impl Iterator<Item = Spelling<'_>> {
    text.split('%').skip(1).filter_map(|rest| {
        let length = rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        (length > 0).then(|| spelling(&rest[..length]))
    })
}

/// Reads `%result = OpName` or `OpName`, and gives the name without its prefix.
fn head<'a>(cursor: &mut Cursor<'a>) -> Option<(Option<Spelling<'a>>, &'a str)> {
    cursor.skip_blanks();
    let mut result = None;
    if cursor.eat(b'%') {
        result = Some(spelling(cursor.take_while(|byte| is_word_byte(byte) && byte != b'=')));
        cursor.skip_blanks();
        cursor.eat(b'=').then_some(())?;
        cursor.skip_blanks();
    }
    let name = cursor.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_').strip_prefix("Op")?;
    (name.as_bytes().first()?.is_ascii_uppercase() && !is_word_byte(cursor.peek())).then_some((result, name))
}

fn is_word_byte(byte: u8) -> bool {
    byte > b';' || !(is_blank(byte) || byte == b';' || byte == b'\n')
}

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
