//! Recognises a removed and an added file as one that was renamed.

use super::FilePair;
use rayon::prelude::*;
use spirv_review_engine::{FileDiff, Grammar, meaning_hash};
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

/// Joins files of equal meaning. git misses those, because renumbering leaves hardly a line alone.
pub fn join_equivalent(pairs: &mut Vec<FilePair>, grammar: &Grammar) {
    if !pairs.iter().any(|pair| pair.old.is_missing()) || !pairs.iter().any(|pair| pair.new.is_missing()) {
        return;
    }
    let meanings = |is_removed: bool| -> Vec<(usize, [u8; 32])> {
        let meaning = |(index, pair): (usize, &FilePair)| {
            let (present, absent) = if is_removed { (&pair.old, &pair.new) } else { (&pair.new, &pair.old) };
            let bytes = absent.is_missing().then(|| present.read().ok()?)??;
            (!bytes.is_empty()).then(|| (index, meaning_hash(&bytes, grammar)))
        };
        pairs.par_iter().enumerate().filter_map(meaning).collect()
    };
    for (from, to) in pair_by(meanings(true).into_iter(), meanings(false).into_iter()) {
        pairs[to].old = std::mem::replace(&mut pairs[from].old, super::Input::Missing);
        pairs[to].old_path = Some(pairs[from].path.clone());
    }
    pairs.retain(|pair| !(pair.old.is_missing() && pair.new.is_missing()));
}
