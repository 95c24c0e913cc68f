//! Splits a diff's line into the pieces that are coloured alike.

use spirv_review_engine::{Line, Section, TokenKind};

#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// Text, and what lies between tokens, has no kind.
    pub kind: Option<TokenKind>,
    /// Whether this is where the line differs from its counterpart.
    pub is_marked: bool,
    pub text: &'a str,
}

pub fn pieces(line: &Line) -> Vec<Piece<'_>> {
    let token_ends = line.tokens.iter().flat_map(|token| [token.start, token.end]);
    let mark_ends = line.marks.iter().flat_map(|&(start, end)| [start, end]);
    let mut cuts: Vec<u32> = token_ends.chain(mark_ends).chain([0, line.text.len() as u32]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let piece = |ends: &[u32]| {
        let token = line.tokens.get(line.tokens.partition_point(|token| token.end <= ends[0]));
        let mark = line.marks.get(line.marks.partition_point(|mark| mark.1 <= ends[0]));
        Piece {
            kind: token.filter(|token| token.start <= ends[0]).map(|token| token.kind),
            is_marked: mark.is_some_and(|mark| mark.0 <= ends[0]),
            text: line.text.get(ends[0] as usize..ends[1] as usize).unwrap_or_default(),
        }
    };
    cuts.windows(2).map(piece).collect()
}

/// The spaces before the line that put its opcode in the column where spirv-dis has it.
pub fn indent(section: &Section, line: &Line) -> &'static str {
    const UP_TO_OPCODE: &str = "               ";
    let opcode_start = match line.text.as_bytes() {
        _ if !section.is_module || line.in_string => None,
        [b'%', ..] => line.text.bytes().position(|byte| byte == b' ').map(|id_end| id_end + " = ".len()),
        [b'O', ..] => Some(0),
        _ => None,
    };
    opcode_start.and_then(|start| UP_TO_OPCODE.get(start..)).unwrap_or_default()
}
