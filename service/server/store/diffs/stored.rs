//! A diff as it is stored: zstd over the engine's own JSON, whose fields are only ever added to.

use super::earlier;
use serde::{Deserialize, Serialize};
use spirv_review_engine::{FileDiff, Line, Token, TokenKind};
use std::io;

pub const FORMAT: i16 = 3;

#[derive(Serialize, Deserialize)]
struct Stored {
    diff: FileDiff,
    /// Those of each line. With the names of their fields they would be most of what a page has to parse.
    tokens: Vec<Vec<(TokenKind, usize, usize)>>,
}

fn lines(diff: &mut FileDiff) -> impl Iterator<Item = &mut Line> {
    diff.sections.iter_mut().flat_map(|section| &mut section.lines)
}

pub fn pack(mut diff: FileDiff) -> io::Result<Vec<u8>> {
    let take = |line: &mut Line| {
        line.tokens.drain(..).map(|token| (token.kind, token.range().start, token.range().end)).collect()
    };
    let tokens = lines(&mut diff).map(take).collect();
    zstd::bulk::compress(&serde_json::to_vec(&Stored { diff, tokens })?, 3)
}

pub fn unpack(format: i16, data: &[u8]) -> io::Result<FileDiff> {
    let text = zstd::decode_all(data)?;
    match format {
        1..FORMAT => Ok(earlier::read(format, &text)?),
        FORMAT => {
            let Stored { mut diff, tokens } = serde_json::from_slice(&text)?;
            for (line, tokens) in lines(&mut diff).zip(tokens) {
                line.tokens = tokens.into_iter().map(|(kind, start, end)| Token::new(kind, start..end)).collect();
            }
            Ok(diff)
        }
        _ => Err(io::Error::other(format!("a diff has the unknown format {format}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_reads_back_whole() {
        let module =
            |value| format!("OpSource GLSL 450 %f \"a\n{value}\"\n%t = OpTypeInt 32 0\n%c = OpConstant %t {value}\n");
        let mut options = spirv_review_engine::Options::default();
        (options.edits, options.tokens) = (true, true);
        let diff = spirv_review_engine::compare(Some(module(1).as_bytes()), Some(module(2).as_bytes()), &options);
        assert!(!diff.rules.is_empty() && diff.lines().all(|line| !line.tokens.is_empty()));
        // What serves only to group edits is stored with their patterns.
        let published = |diff: &FileDiff| serde_json::to_value(diff).unwrap();
        assert_eq!(published(&unpack(FORMAT, &pack(diff.clone()).unwrap()).unwrap()), published(&diff));
    }
}
