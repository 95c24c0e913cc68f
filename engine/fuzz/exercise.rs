//! What every fuzz target does with its input.

use spirv_review_engine::{FileDiff, Grammar, Options, compare, meaning_hash, normalize};

/// Reads `header` followed by `data`, and compares that with a copy that has lost a piece.
pub fn exercise(header: &[u8], data: &[u8]) {
    let (cut, resumed) = (data.len() / 8 * 4, data.len() / 6 / 4 * 16);
    let (file, shorter) = ([header, data].concat(), [header, &data[..cut], &data[resumed.max(cut)..]].concat());
    let mut options = Options::default();
    options.edits = true;
    for (old, new) in [(&file, &shorter), (&shorter, &file)] {
        let diff = compare(Some(old), Some(new), &options);
        assert_covered(&diff);
        let is_same_meaning = meaning_hash(old, Grammar::builtin()) == meaning_hash(new, Grammar::builtin());
        assert!(!is_same_meaning || diff.verdict.is_same(), "files of one meaning are not equivalent");
    }
    normalize(&file, Grammar::builtin());
}

/// Whoever approves all of a file's edits must have been shown all of its difference.
pub fn assert_covered(diff: &FileDiff) {
    assert!(diff.verdict.is_same() || !diff.edits.is_empty(), "a difference has no edit");
    assert!(diff.lines().all(|line| !line.is_changed() || line.edit.is_some()), "a changed line has no edit");
}
