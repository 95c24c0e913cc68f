//! When a removed and an added file are taken for one that was renamed.

use spirv_review_engine::FileDiff;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

/// Pairs removed with added items: those of equal key, in order.
pub fn pair_by<K: Eq + Hash>(
    removed: impl Iterator<Item = (usize, K)>,
    added: impl Iterator<Item = (usize, K)>,
) -> Vec<(usize, usize)> {
    let mut sources: HashMap<K, VecDeque<usize>> = HashMap::new();
    removed.for_each(|(index, key)| sources.entry(key).or_default().push_back(index));
    added.filter_map(|(index, key)| Some((sources.get_mut(&key)?.pop_front()?, index))).collect()
}

/// The share of a whole diff's lines that are changed. Files are alike if it is small.
pub fn changed_share(diff: &FileDiff) -> f64 {
    diff.lines().filter(|line| line.is_changed()).count() as f64 / diff.lines().count().max(1) as f64
}

/// Files with a larger [`changed_share`] are not taken for one that was renamed.
pub const MOST_CHANGED_SHARE: f64 = 0.25;

/// What is left is compared each with each, if that makes no more pairs than this.
pub const MOST_TRIALS: usize = 100;
