//! Reads the diffs that earlier releases have stored. Their JSON is the engine's, but for what is mended here.

use serde_json::{Value, json};
use spirv_review_engine::{FileDiff, Line, Token, TokenKind};

/// It has no tokens, so those are found from the text.
const FIRST_FORMAT: i16 = 1;

/// The second format has a token's kind as its index here.
const TOKEN_KINDS: [&str; 7] = ["result", "opcode", "id", "number", "string", "enumerant", "comment"];

pub fn read(format: i16, text: &[u8]) -> serde_json::Result<FileDiff> {
    let mut stored: Value = serde_json::from_slice(text)?;
    name_measures(&mut stored);
    for edit in items(&mut stored, "edits") {
        name_measures(edit);
        items(edit, "holes").for_each(|hole| *hole = json!({"name": hole[0], "value": hole[1]}));
    }
    let lines = items(&mut stored, "sections").flat_map(|section| items(section, "lines"));
    for token in lines.flat_map(|line| items(line, "tokens")) {
        let kind = token[0].as_u64().and_then(|index| TOKEN_KINDS.get(index as usize));
        *token = json!({"kind": kind, "start": token[1], "end": token[2]});
    }
    let mut diff: FileDiff = serde_json::from_value(stored)?;
    for section in &mut diff.sections {
        for line in &mut section.lines {
            diff.size.count(line.change, line.debug);
            if format == FIRST_FORMAT && section.is_module {
                line.tokens = tokens(line);
            }
        }
    }
    Ok(diff)
}

fn items<'a>(object: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

fn name_measures(object: &mut Value) {
    let named = |side: &Value| json!({"instructions": side[0], "words": side[1], "blocks": side[2], "memory_accesses": side[3]});
    if let Some(measures) = object.get_mut("measures") {
        *measures = json!({"old": named(&measures[0]), "new": named(&measures[1])});
    }
}

fn tokens(line: &Line) -> Vec<Token> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_formats_lists_get_their_names_and_the_first_format_its_tokens() {
        let mut stored = json!({
            "verdict": "changed", "reasons": ["code"], "notes": [], "text_diff_lines": 1, "interface": [], "opcodes": {}, "modules": [],
            "sections": [{"is_module": true, "title": null, "functions": [],
                "lines": [{"change": "added", "new": 1, "text": "%a = OpUndef %t", "tokens": [[0, 0, 2], [1, 5, 12], [2, 13, 15]]}]}],
            "edits": [{"pattern": "p", "variant": "v", "title": "", "detail": "", "holes": [["T1", "f32"]], "measures": [[0, 0, 0, 0], [1, 3, 5, 7]]}],
            "rules": {"p": ["+ %1 = OpUndef T1"]}, "measures": [[2, 0, 0, 0], [0, 0, 0, 0]],
        });
        let second = read(2, stored.to_string().as_bytes()).unwrap();
        let (edit, added) = (&second.edits[0], second.edits[0].measures.new);
        assert_eq!((edit.holes[0].value.as_str(), second.rules["p"].lines()[0].as_str()), ("f32", "+ %1 = OpUndef T1"));
        assert_eq!([added.instructions, added.words, added.blocks, added.memory_accesses], [1, 3, 5, 7]);
        assert_eq!((second.measures.old.instructions, second.size.added), (2, 1));
        stored["sections"][0]["lines"][0]["tokens"] = json!([]);
        assert_eq!(read(FIRST_FORMAT, stored.to_string().as_bytes()).unwrap(), second);
    }
}
