//! Tells a compiler's renumbering from a person's edit. Both may leave a file's meaning alone.

use super::changes::ChangedFile;
use spirv_review_engine::Reason;

pub(super) fn is_only_renumbered(file: &ChangedFile) -> bool {
    let reasons = &file.report.diff.reasons;
    let is_numbering = |reason: &Reason| matches!(reason, Reason::Ids | Reason::Header | Reason::Temporaries);
    // A compiler that reorders also renumbers. A checkout may have other line ends than the repository.
    let is_compilers = |reason: &Reason| {
        is_numbering(reason)
            || *reason == Reason::LineEnds
            || *reason == Reason::Order && reasons.contains(&Reason::Ids)
    };
    let is_printed_alike = || match (file.pair.old.read(), file.pair.new.read()) {
        (Ok(Some(old)), Ok(Some(new))) => are_printed_alike(&old, &new),
        _ => false,
    };
    reasons.iter().any(is_numbering) && reasons.iter().all(is_compilers) && is_printed_alike()
}

/// Whether the files have the same lines of assembly, apart from their order and the numbers of their IDs.
fn are_printed_alike(old: &[u8], new: &[u8]) -> bool {
    let texts = [old, new].map(|file| encoding_rs::UTF_8.decode(file));
    if texts.iter().any(|(text, _, is_binary)| *is_binary || text.contains('\0')) {
        return true;
    }
    // Disassemblers line up either the start of a line or its opcode.
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let opcode_column = |line: &str| {
        line.find(" = ")
            .map_or(indentation(line), |end| if indentation(line) == 0 { SPIRV_DIS_COLUMN } else { end + 3 })
    };
    let measures: [&dyn Fn(&str) -> usize; 2] = [&indentation, &opcode_column];
    measures.iter().any(|column| {
        let [old, new] = texts.each_ref().map(|(text, ..)| {
            let is_assembly = |line: &&str| {
                line.trim().is_empty() || line.split_whitespace().take(3).any(|word| word.starts_with("Op"))
            };
            let mut lines =
                Vec::from_iter(text.lines().filter(is_assembly).map(|line| (column(line), without_numbers(line))));
            lines.sort_unstable();
            lines
        });
        old == new
    })
}

/// Where spirv-dis puts an opcode, unless the result's name is too long for that.
const SPIRV_DIS_COLUMN: usize = 15;

fn without_numbers(line: &str) -> String {
    let erase = |word: &str| match word.starts_with('%') {
        true => word.replace(|letter: char| letter.is_ascii_digit() || letter == '_', ""),
        false => word.to_owned(),
    };
    Vec::from_iter(line.trim_start().split(' ').map(erase)).join(" ")
}
