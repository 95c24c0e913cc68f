//! The longest common subsequence of two sequences of hashes.

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffOp};

/// The indices of the items that are kept, in the old sequence and in the new.
pub(super) fn common_subsequence<T>(old: &[T], new: &[T], key: impl Fn(&T) -> u64) -> Vec<(u32, u32)> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| key(a) == key(b)).count() as u32;
    let mut common = Vec::with_capacity(old.len().min(new.len()));
    common.extend((0..prefix).map(|index| (index, index)));
    let (old, new) = (&old[prefix as usize..], &new[prefix as usize..]);
    if old.is_empty() || new.is_empty() {
        return common;
    }
    // Without the keys that the other side lacks, little is left for the search.
    let shared = |these: &[T], others: &[T]| {
        let others: FxHashSet<u64> = others.iter().map(&key).collect();
        let mut kept: (Vec<u64>, Vec<u32>) = (Vec::with_capacity(these.len()), Vec::with_capacity(these.len()));
        kept.extend(these.iter().map(&key).zip(prefix..).filter(|(key, _)| others.contains(key)));
        kept
    };
    let ((old_keys, old), (new_keys, new)) = (shared(old, new), shared(new, old));
    if old_keys == new_keys {
        common.extend(old.into_iter().zip(new));
        return common;
    }
    for op in similar::capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            common.extend(old[old_index..][..len].iter().copied().zip(new[new_index..].iter().copied()));
        }
    }
    common
}
