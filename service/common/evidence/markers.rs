//! The lines with which a compiler's own tests say that an output is broken.

use crate::wire::{Complaint, Evidence, Validation};

/// glslang's line.
const FAILED: &str = "Validation failed";
/// How Tint's first line starts.
const SKIP: &str = "SKIP";

/// What a marker that appears or goes says of a change. It needs no validator.
pub(super) fn of_markers(files: [Option<&[u8]>; 2]) -> Evidence {
    let [old, new] = files.map(|file| markers(file.unwrap_or_default()));
    let (validation, old, (line, text), what) = match (old.last(), new.last()) {
        (_, Some(marker)) if new.len() > old.len() => (Validation::NewlyInvalid, false, marker, "appears"),
        (Some(marker), None) if files[1].is_some() => (Validation::Fixed, true, marker, "is gone"),
        _ => return Evidence::default(),
    };
    let complaint =
        Complaint { message: format!("the compiler's own marker “{text:.80}” {what}"), old, line: Some(*line) };
    Evidence { validation: Some(validation), validation_messages: vec![complaint], ..Evidence::default() }
}

/// Each marker with its line's number.
fn markers(file: &[u8]) -> Vec<(u32, String)> {
    let text = encoding_rs::UTF_8.decode(file).0;
    if !text.starts_with(SKIP) && !text.contains(FAILED) {
        return Vec::new();
    }
    let is_marker = |&(number, line): &(u32, &str)| {
        line.trim() == FAILED || number == 1 && line.split([':', ' ']).next() == Some(SKIP)
    };
    (1..)
        .zip(text.lines())
        .filter(is_marker)
        .map(|(number, line)| (number, crate::common::report::printable(line.trim()).into()))
        .collect()
}
