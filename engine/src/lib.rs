//! Compares SPIR-V files by what they mean.
//!
//! A file is a *document*: modules in any format, with text around them. [`compare`] matches the IDs of two
//! documents' modules, has a separate checker confirm the match, and returns a [`FileDiff`]: a verdict, and the lines
//! that really changed, both sides spelled with the new file's IDs. What cannot be read or confirmed is compared as
//! text, with a note. Its output depends on nothing but its input, and only [`assert_equivalent`], which is for a
//! compiler's own tests, touches files.
//!
//! ```
//! use spirv_review_engine::{Options, Verdict, compare};
//!
//! let old = b"%1 = OpTypeFloat 32\n%2 = OpConstant %1 0.5\n";
//! let new = b"%7 = OpTypeFloat 32\n%4 = OpConstant %7 0x1p-1\n";
//! assert_eq!(compare(Some(old), Some(new), &Options::default()).verdict, Verdict::Equivalent);
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod ascending;
mod assemble;
mod canonical;
mod check;
mod code;
mod dialect;
mod diff;
mod expectation;
mod grammar;
mod hash;
mod line_diff;
mod matching;
mod measure;
mod model;
mod module;
mod number;
mod program;
mod read;
mod render;
mod rules;
mod script;
mod search;

pub use assemble::{AssemblyError, AssemblyErrorKind, Binary, WordRole, assemble};
pub use diff::trace::{lines_of, trace};
pub use diff::{Options, compare, compare_as_text};
pub use expectation::assert_equivalent;
pub use grammar::{Grammar, GrammarError};
pub use measure::{Measure, Measures, measure};
pub use model::{
    Change, Edit, FileDiff, Form, Hole, Line, ModuleDiff, Note, Origin, Reason, Role, Rule, Section, Side, Size, Token,
    TokenKind, Verdict,
};
pub use search::{Query, search};

use read::{Document, Part, Source};

/// Goes up with every release whose diffs, patterns or meaning hashes can differ from the last one's.
const ENGINE_REVISION: u32 = 3;

/// A hash of what a file means. Files with equal hashes, from one engine version, are equivalent.
pub fn meaning_hash(file: &[u8], grammar: &Grammar) -> [u8; 32] {
    canonical::meaning_hash(&Document::read(&Source::new(file), grammar))
}

/// A file as canonical assembly, which is the same for all its renumberings and meaningless reorderings. Text around
/// modules is kept. A file that cannot be read is returned as text, with a note.
pub fn normalize(file: &[u8], grammar: &Grammar) -> (String, Vec<Note>) {
    let source = Source::new(file);
    let document = Document::read(&source, grammar);
    let note = |remark: &read::Remark| Note { side: None, line: remark.line, message: remark.message.clone() };
    if let Some(failure) = &document.failure {
        return (diff::text::as_text(&document, grammar).into_owned(), vec![note(failure)]);
    }
    let spell = |may_reorder: bool| -> String {
        let part = |part: &Part| match *part {
            Part::Line { text, .. } => format!("{text}\n"),
            Part::Declaration { .. } => String::new(),
            Part::Module(index) => render::normalize::module(&document.modules[index], grammar, may_reorder),
        };
        // An array's declaration follows its module as a comment, which spirv-as can read and a text diff still shows.
        let comment = |before: Option<&Part>| match before {
            Some(Part::Declaration { text, .. }) => format!("; Declared as: {text}\n"),
            _ => String::new(),
        };
        let before = |index: usize| document.parts.get(index.checked_sub(1)?);
        document.parts.iter().enumerate().map(|(index, this)| part(this) + &comment(before(index))).collect()
    };
    // Instructions that apply by position can tie others down in more ways than the ordering knows of.
    let keeps_meaning = |text: &String| {
        let printed = Source::new(text.as_bytes());
        canonical::hash_of_modules(&Document::read(&printed, grammar)) == canonical::hash_of_modules(&document)
    };
    let text = Some(spell(true)).filter(keeps_meaning).or_else(|| Some(spell(false)).filter(keeps_meaning));
    (text.unwrap_or_else(|| spell(true)), document.remarks.iter().map(note).collect())
}
