//! The longest common subsequence of two sequences of hashes.

use crate::hash::stir;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

/// A *landmark* is a run of so many keys that occurs once in its sequence. The longer are for code with few different keys.
const LANDMARK_LENGTHS: [usize; 2] = [8, 128];
/// One run in this many is looked at. Its hash decides, so both sides choose the same ones.
const LANDMARK_RARITY: u64 = 64;
/// A cut rests on this many landmarks that both sides have in the same order, so a few that have moved make none.
const LANDMARKS_PER_CUT: usize = 256;
/// A shorter sequence is not expected to have enough landmarks for a cut.
const PART_LENGTH: usize = LANDMARK_RARITY as usize * LANDMARKS_PER_CUT;

/// The indices of the items that are kept, in the old sequence and in the new.
///
/// Long sequences are cut where they clearly agree, and searched in parts whose tables fit in the cache. That keeps fewer
/// items than it could only where thousands of them have changed places with others that repeat themselves.
pub(super) fn common_subsequence<T>(old: &[T], new: &[T], key: impl Fn(&T) -> u64) -> Vec<(u32, u32)> {
    let mut common = Vec::with_capacity(old.len().min(new.len()));
    let mut starts = (0, 0);
    for ends in cuts(old, new, &key).into_iter().chain([(old.len() as u32, new.len() as u32)]) {
        let (old, new) = (&old[starts.0 as usize..ends.0 as usize], &new[starts.1 as usize..ends.1 as usize]);
        add_longest(old, new, starts, &key, &mut common);
        starts = ends;
    }
    common
}

fn cuts<T>(old: &[T], new: &[T], key: impl Fn(&T) -> u64) -> Vec<(u32, u32)> {
    if old.len().min(new.len()) < PART_LENGTH {
        return Vec::new();
    }
    let by_length = |length| {
        let (old, new, mut shared) = (landmarks(old, length, &key), landmarks(new, length, &key), Vec::new());
        add_longest(&old, &new, (0, 0), |&(hash, _)| hash, &mut shared);
        let middles = shared.chunks_exact(LANDMARKS_PER_CUT).map(|chunk| chunk[LANDMARKS_PER_CUT / 2]);
        Vec::from_iter(middles.map(|(i, j)| (old[i as usize].1, new[j as usize].1)))
    };
    LANDMARK_LENGTHS.into_iter().map(by_length).find(|cuts| !cuts.is_empty()).unwrap_or_default()
}

/// The hash of each, and the index at which it starts.
fn landmarks<T>(items: &[T], length: usize, key: impl Fn(&T) -> u64) -> Vec<(u64, u32)> {
    // A rolling hash, as Rabin and Karp's.
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    let (weight_of_first, mut rolling, mut runs) = (BASE.wrapping_pow(length as u32 - 1), 0u64, Vec::new());
    for (index, item) in items.iter().enumerate() {
        rolling = rolling.wrapping_mul(BASE).wrapping_add(stir(0, key(item)));
        let Some(start) = (index + 1).checked_sub(length) else { continue };
        let hash = stir(0, rolling);
        runs.extend(hash.is_multiple_of(LANDMARK_RARITY).then_some((hash, start as u32)));
        rolling = rolling.wrapping_sub(stir(0, key(&items[start])).wrapping_mul(weight_of_first));
    }
    let mut counts: FxHashMap<u64, u32> = FxHashMap::default();
    runs.iter().for_each(|&(hash, _)| *counts.entry(hash).or_default() += 1);
    runs.retain(|(hash, _)| counts[hash] == 1);
    runs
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

    /// Code that repeats itself but for every sixteenth instruction.
    fn units(numbers: std::ops::Range<u64>) -> Vec<u64> {
        numbers.flat_map(|number| (0..15).chain([100 + number])).collect()
    }

    #[track_caller]
    fn assert_keeps(old: &[u64], new: &[u64], count: usize) {
        for (old, new) in [(old, new), (new, old)] {
            let common = common_subsequence(old, new, |&key| key);
            assert_eq!(common.len(), count);
            assert!(common.iter().all(|&(i, j)| old[i as usize] == new[j as usize]));
            assert!(common.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1));
        }
    }

    #[test]
    fn a_large_removal_from_repetitive_code_shifts_nothing() {
        let old = units(0..8000);
        for new in [units(200..8000), units(1100..7999), [units(0..3000), units(5000..8000)].concat()] {
            assert!(!cuts(&old, &new, |&key| key).is_empty());
            assert_keeps(&old, &new, new.len());
        }
    }

    #[test]
    fn code_with_few_different_keys_is_cut_too() {
        let mut random = fastrand::Rng::with_seed(1);
        let old = Vec::from_iter((0..30_000).flat_map(|_| [0, 0, random.u64(1..4), 4]));
        let new = [&old[..500], &old[700..]].concat();
        assert!(!cuts(&old, &new, |&key| key).is_empty());
        assert_keeps(&old, &new, new.len());
    }

    #[test]
    fn a_few_landmarks_that_move_far_make_no_cut() {
        let (moved, rest) = (Vec::from_iter(100..900), Vec::from_iter((0..15).cycle().take(3 * PART_LENGTH)));
        let (old, new) = ([&moved[..], &rest].concat(), [&rest[..], &moved].concat());
        assert!(!landmarks(&old, LANDMARK_LENGTHS[0], |&key| key).is_empty());
        assert_eq!(cuts(&old, &new, |&key| key), []);
    }
}
