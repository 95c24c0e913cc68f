//! Tells when an output that held a module is now empty, cut short or something else, such as a crash message.

use crate::common::report::printable;
use crate::wire::{Complaint, Evidence, Validation};
use spirv_review_engine::{AssemblyError, AssemblyErrorKind, Binary, FileDiff, Grammar, Side, assemble};

pub(super) fn of_lost_module(files: [Option<&[u8]>; 2], diff: &FileDiff, grammar: &Grammar) -> Option<Evidence> {
    let (old, new) = (files[0]?, files[1]?);
    // The engine makes a note of each of these, so most files need not be read again.
    let has_note = diff.notes.iter().any(|note| note.side != Some(Side::Old));
    if diff.measures.old.instructions == 0 || !has_note || damage(old, grammar).is_some() {
        return None;
    }
    let cause = if new.trim_ascii().is_empty() { "it is empty".to_owned() } else { damage(new, grammar)? };
    let message = format!("it held a module, and now {}", printable(&cause));
    Some(Evidence {
        validation: Some(Validation::NewlyInvalid),
        validation_messages: vec![Complaint { message, ..Complaint::default() }],
        ..Evidence::default()
    })
}

/// Why a file is not one of whole modules.
fn damage(file: &[u8], grammar: &Grammar) -> Option<String> {
    let modules = match assemble(file, grammar) {
        Ok(modules) => modules,
        Err(error) => return Some(error.to_string()),
    };
    let is = |kind| move |module: &&Result<Binary, AssemblyError>| module.as_ref().is_err_and(|it| it.kind() == kind);
    match modules.iter().find(is(AssemblyErrorKind::Damaged)) {
        Some(damaged) => damaged.as_ref().err().map(ToString::to_string),
        None => modules.iter().all(|module| is(AssemblyErrorKind::Fragment)(&module)).then(|| "it has none".to_owned()),
    }
}
