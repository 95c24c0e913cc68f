//! The longest common subsequence of two sequences of hashes.

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffOp};

/// Longer sequences are searched this many items at a time, which keeps the search's tables in the cache.
const WINDOW: usize = 1 << 14;

/// The indices of the items that are kept, in the old sequence and in the new. Of sequences that are longer than a
/// window, it may keep a few less than it could.
pub(super) fn common_subsequence<T>(old: &[T], new: &[T], key: impl Fn(&T) -> u64) -> Vec<(u32, u32)> {
    let mut common = Vec::with_capacity(old.len().min(new.len()));
    let (mut starts, mut window) = ((0, 0), WINDOW);
    loop {
        let (old_rest, new_rest) = (&old[starts.0 as usize..], &new[starts.1 as usize..]);
        if old_rest.len().min(new_rest.len()) <= window {
            add_longest(old_rest, new_rest, starts, &key, &mut common);
            return common;
        }
        let settled = common.len();
        add_longest(&old_rest[..window], &new_rest[..window], starts, &key, &mut common);
        let found = common.len() - settled;
        if found < window / 8 * 7 {
            // What is missing may be beyond the window, behind a large insertion.
            common.truncate(settled);
            window *= 4;
        } else {
            // Near its end, a window pairs items whose true partners it does not hold.
            common.truncate(settled + found / 4 * 3);
            starts = common.last().map_or(starts, |&(i, j)| (i + 1, j + 1));
            window = WINDOW;
        }
    }
}

/// Adds the longest common subsequence of two parts, which begin at `starts` of their sequences.
fn add_longest<T>(old: &[T], new: &[T], starts: (u32, u32), key: impl Fn(&T) -> u64, common: &mut Vec<(u32, u32)>) {
    let prefix = old.iter().zip(new).take_while(|(a, b)| key(a) == key(b)).count() as u32;
    common.extend((0..prefix).map(|index| (starts.0 + index, starts.1 + index)));
    let (old, new) = (&old[prefix as usize..], &new[prefix as usize..]);
    if old.is_empty() || new.is_empty() {
        return;
    }
    // Without the keys that the other side lacks, little is left for the search.
    let shared = |these: &[T], start: u32, others: &[T]| {
        let others: FxHashSet<u64> = others.iter().map(&key).collect();
        let mut kept: (Vec<u64>, Vec<u32>) = (Vec::with_capacity(these.len()), Vec::with_capacity(these.len()));
        kept.extend(these.iter().map(&key).zip(start + prefix..).filter(|(key, _)| others.contains(key)));
        kept
    };
    let ((old_keys, old), (new_keys, new)) = (shared(old, starts.0, new), shared(new, starts.1, old));
    if old_keys == new_keys {
        return common.extend(old.into_iter().zip(new));
    }
    for op in similar::capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            common.extend(old[old_index..][..len].iter().copied().zip(new[new_index..].iter().copied()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_sequences_keep_all_but_their_edits() {
        let mut random = fastrand::Rng::with_seed(1);
        // Few different keys, as in repetitive code.
        let old: Vec<u64> = (0..5 * WINDOW).map(|_| random.u64(..1000)).collect();
        for (at, inserted) in [(10, 100), (WINDOW - 1, WINDOW / 10), (WINDOW / 2, 2 * WINDOW), (5 * WINDOW, WINDOW)] {
            let mut new = old.clone();
            new.splice(at..at, (1000..).take(inserted));
            new.remove(new.len() - inserted - 7);
            for common in
                [common_subsequence(&old, &new, |&key| key), swapped(common_subsequence(&new, &old, |&key| key))]
            {
                assert_eq!(common.len(), old.len() - 1, "{inserted} at {at}");
                assert!(common.iter().all(|&(i, j)| old[i as usize] == new[j as usize]));
                assert!(common.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1));
            }
        }
    }

    fn swapped(pairs: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
        pairs.into_iter().map(|(a, b)| (b, a)).collect()
    }
}
