//! An assertion for a compiler's own tests. It is the only part of the engine that touches files.

use crate::{Change, FileDiff, Options, compare};
use std::io::{self, ErrorKind};
use std::path::Path;

const UPDATE_VARIABLE: &str = "SPIRV_REVIEW_UPDATE";

/// Asserts that a compiler's output means the same as the file at `expectation`, in any format that [`compare`] reads.
///
/// ```no_run
/// # fn compile(_: &str) -> String { String::new() }
/// spirv_review_engine::assert_equivalent("tests/out/blur.spvasm", compile("tests/in/blur.wgsl"));
/// ```
///
/// With `SPIRV_REVIEW_UPDATE=1` in the environment, a file that differs or is missing is written instead. One that is only
/// numbered differently is left alone.
///
/// # Panics
///
/// If the two differ, with the diff as the message, or if the file cannot be read or written.
#[track_caller]
pub fn assert_equivalent(expectation: impl AsRef<Path>, output: impl AsRef<[u8]>) {
    let (path, output) = (expectation.as_ref(), output.as_ref());
    let expected = match std::fs::read(path) {
        Ok(bytes) => Some(bytes),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => panic!("cannot read {}: {error}", path.display()),
    };
    let diff = compare(expected.as_deref(), Some(output), &Options { context: Some(3), ..Options::default() });
    if diff.verdict.is_same() {
        return;
    }
    if std::env::var_os(UPDATE_VARIABLE).is_none_or(|value| value != "1") {
        let what = if expected.is_some() {
            format!("differs from the output:\n{}", spell(&diff))
        } else {
            "is missing.\n".into()
        };
        panic!("{} {what}Run with {UPDATE_VARIABLE}=1 to write the output to it.", path.display());
    }
    if let Err(error) = write(path, output) {
        panic!("cannot write {}: {error}", path.display());
    }
}

/// A test that is stopped halfway must not leave half a file.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let fresh = path.with_added_extension(format!("{}-{:?}", std::process::id(), std::thread::current().id()));
    std::fs::write(&fresh, bytes)?;
    std::fs::rename(fresh, path)
}

fn spell(diff: &FileDiff) -> String {
    let mut lines = Vec::from_iter(diff.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(diff.interface.iter().map(|change| format!("interface: {change}")));
    for section in &diff.sections {
        for hunk in section.hunks(3, |line| line.is_changed()) {
            lines.push(format!("@@ {}", section.function_of(&section.lines[hunk.clone()]).unwrap_or_default()));
            lines.extend(section.lines[hunk].iter().map(|line| match line.change {
                Change::Same => format!(" {}", line.text),
                Change::Removed => format!("-{}", line.text),
                Change::Added => format!("+{}", line.text),
            }));
        }
    }
    lines.join("\n") + "\n"
}
