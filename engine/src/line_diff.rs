//! The shortest edit script between two sequences.

use crate::model::Change;
use similar::{Algorithm, DiffTag};
use std::hash::Hash;

/// What happened to an item, and its index in the old sequence and in the new.
pub(crate) type Row = (Change, Option<usize>, Option<usize>);

/// Every item of both sequences.
pub(crate) fn line_diff<T: Eq + Hash + Ord>(old: &[T], new: &[T]) -> Vec<Row> {
    if old == new {
        return (0..old.len()).map(|index| (Change::Same, Some(index), Some(index))).collect();
    }
    let mut rows = Vec::with_capacity(old.len().max(new.len()));
    for op in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, old, new) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            rows.extend(old.zip(new).map(|(i, j)| (Change::Same, Some(i), Some(j))));
        } else {
            rows.extend(old.map(|i| (Change::Removed, Some(i), None)));
            rows.extend(new.map(|j| (Change::Added, None, Some(j))));
        }
    }
    rows
}
