//! Diffs of the first format have no tokens, so theirs are found from the text when they are loaded.

use spirv_review_engine::{Line, Token, TokenKind};

pub fn tokens(line: &Line) -> Vec<Token> {
    let (text, mut tokens, mut start) = (line.text.as_str(), Vec::new(), 0);
    while start < text.len() {
        let rest = &text[start..];
        let word = rest.find(' ').unwrap_or(rest.len());
        let (kind, length) = match rest.as_bytes() {
            _ if start == 0 && line.in_string => (Some(TokenKind::String), string_length(rest, 0)),
            [b' ' | b'=', ..] => (None, 1),
            [b'"', ..] => (Some(TokenKind::String), string_length(rest, 1)),
            [b';', ..] => (Some(TokenKind::Comment), rest.len()),
            [b'%', ..] => (Some(if start == 0 { TokenKind::Result } else { TokenKind::Id }), word),
            [b'O', b'p', b'A'..=b'Z', ..] => (Some(TokenKind::Opcode), word),
            // The dimensions `1D`, `2D` and `3D`.
            [_, b'D'] | [_, b'D', b' ', ..] => (Some(TokenKind::Enumerant), word),
            [b'0'..=b'9' | b'-' | b'!', ..] => (Some(TokenKind::Number), word),
            _ => (Some(TokenKind::Enumerant), word),
        };
        tokens.extend(kind.map(|kind| Token::new(kind, start..start + length)));
        start += length;
    }
    tokens
}

/// The length of a string up to its closing quote, of which `length` bytes are known to be inside.
fn string_length(text: &str, mut length: usize) -> usize {
    while let Some(&byte) = text.as_bytes().get(length) {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    length.min(text.len())
}
