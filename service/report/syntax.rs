//! Splits a diff's line into the pieces that are coloured alike.

use spirv_review_engine::Line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Id,
    Opcode,
    Number,
    String,
    Enumerant,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    pub kind: Kind,
    /// Whether this is where the line differs from its counterpart.
    pub is_marked: bool,
    pub text: &'a str,
}

pub fn pieces(line: &Line, is_assembly: bool) -> Vec<Piece<'_>> {
    let (text, mut pieces, mut start) = (line.text.as_str(), Vec::new(), 0);
    let mut marks = line.marks.iter().map(|&(start, end)| start as usize..end as usize).peekable();
    while start < text.len() {
        let (kind, length) = match is_assembly {
            true if start == 0 && line.in_string => (Kind::String, string_length(text, 0)),
            true => token(&text[start..]),
            false => (Kind::Plain, text.len()),
        };
        let end = start + length;
        while start < end {
            while marks.next_if(|mark| mark.end <= start).is_some() {}
            let is_marked = marks.peek().is_some_and(|mark| mark.start <= start);
            let stop = marks.peek().map_or(end, |mark| end.min(if is_marked { mark.end } else { mark.start }));
            pieces.push(Piece { kind, is_marked, text: text.get(start..stop).unwrap_or_default() });
            start = stop;
        }
    }
    pieces
}

fn token(text: &str) -> (Kind, usize) {
    let word = text.find(' ').unwrap_or(text.len());
    match text.as_bytes() {
        [b' ' | b'=', ..] => (Kind::Plain, text.len() - text.trim_start_matches([' ', '=']).len()),
        [b'"', ..] => (Kind::String, string_length(text, 1)),
        [b';', ..] => (Kind::Comment, text.len()),
        [b'%', ..] => (Kind::Id, word),
        [b'O', b'p', b'A'..=b'Z', ..] => (Kind::Opcode, word),
        [_, b'D'] | [_, b'D', b' ', ..] => (Kind::Enumerant, word),
        [b'0'..=b'9' | b'-' | b'!', ..] => (Kind::Number, word),
        _ => (Kind::Enumerant, word),
    }
}

fn string_length(text: &str, mut length: usize) -> usize {
    while let Some(&byte) = text.as_bytes().get(length) {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    length.min(text.len())
}

/// How many spaces before the line put its opcode in the column where spirv-dis has it.
pub fn indent(line: &Line) -> usize {
    const OPCODE_COLUMN: usize = 15;
    match line.text.as_bytes().first() {
        _ if line.in_string => 0,
        Some(b'%') => {
            OPCODE_COLUMN.saturating_sub(line.text.bytes().position(|byte| byte == b' ').unwrap_or(0) + " = ".len())
        }
        Some(b';') => 0,
        _ => OPCODE_COLUMN,
    }
}
