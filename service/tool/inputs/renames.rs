//! Recognises a removed and an added file as one that was renamed.

use super::FilePair;
use crate::common::renames::{MOST_CHANGED_SHARE, MOST_TRIALS, changed_share, pair_by};
use rayon::prelude::*;
use spirv_review_engine::{Grammar, Options, compare, meaning_hash};
use std::collections::HashMap;
use std::hash::Hash;

/// Joins files of equal meaning, then those with a file name that only they have, then those that are alike. git misses
/// most of them, because renumbering leaves hardly a line alone.
pub fn join(pairs: &mut Vec<FilePair>, grammar: &Grammar) {
    if loose(pairs).iter().any(Vec::is_empty) {
        return;
    }
    join_by(pairs, |pair| {
        let bytes = if pair.new.is_missing() { &pair.old } else { &pair.new }.read().ok()??;
        (!bytes.is_empty()).then(|| meaning_hash(&bytes, grammar))
    });
    let name = |pair: &FilePair| pair.path.rsplit('/').next().unwrap_or_default().to_owned();
    let mut uses: HashMap<String, usize> = HashMap::new();
    loose(pairs).concat().into_iter().for_each(|index| *uses.entry(name(&pairs[index])).or_default() += 1);
    join_by(pairs, |pair| Some(name(pair)).filter(|name| uses[name] == 2));
    join_alike(pairs, grammar);
    pairs.retain(|pair| !(pair.old.is_missing() && pair.new.is_missing()));
}

/// The indices of the files that are still only removed, and of those only added.
fn loose(pairs: &[FilePair]) -> [Vec<usize>; 2] {
    [(false, true), (true, false)].map(|missing| {
        (0..pairs.len())
            .filter(|&index| (pairs[index].old.is_missing(), pairs[index].new.is_missing()) == missing)
            .collect()
    })
}

fn join_by<K: Eq + Hash + Send>(pairs: &mut [FilePair], key: impl Fn(&FilePair) -> Option<K> + Sync) {
    let keyed = |indices: Vec<usize>| -> Vec<(usize, K)> {
        indices.into_par_iter().filter_map(|index| Some((index, key(&pairs[index])?))).collect()
    };
    let [removed, added] = loose(pairs).map(keyed);
    pair_by(removed.into_iter(), added.into_iter()).into_iter().for_each(|(from, to)| rename(pairs, from, to));
}

fn join_alike(pairs: &mut [FilePair], grammar: &Grammar) {
    let [removed, added] = loose(pairs);
    if removed.len() * added.len() > MOST_TRIALS {
        return;
    }
    let mut options = Options::default();
    options.grammar = grammar;
    let share = |(from, to): (usize, usize)| {
        let (old, new) = (pairs[from].old.read().ok()??, pairs[to].new.read().ok()??);
        let share = changed_share(&compare(Some(&old), Some(&new), &options));
        (share <= MOST_CHANGED_SHARE && !old.is_empty()).then_some((share, from, to))
    };
    let trials = Vec::from_iter(removed.iter().flat_map(|&from| added.iter().map(move |&to| (from, to))));
    let mut alike: Vec<(f64, usize, usize)> = trials.into_par_iter().filter_map(share).collect();
    alike.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, from, to) in alike {
        if !pairs[from].old.is_missing() && pairs[to].old.is_missing() {
            rename(pairs, from, to);
        }
    }
}

fn rename(pairs: &mut [FilePair], from: usize, to: usize) {
    pairs[to].old = std::mem::replace(&mut pairs[from].old, super::Input::Missing);
    pairs[to].old_path = Some(pairs[from].path.clone());
}
