//! Recognises a run's removed and added file as one that was renamed. A rename always needs review, so a wrong guess hides nothing.

use super::diffs;
use crate::common::renames::{MOST_CHANGED_SHARE, MOST_TRIALS, pair_by};
use crate::server::actions::App;
use crate::server::model::Result;
use crate::server::model::changes::Sides;
use crate::wire::{Meaning, ProjectId};
use std::collections::HashMap;

/// Pairs by content, by meaning, by a file name that only they have, and by likeness. Each change's ID is its index.
pub async fn join(app: &App, project_id: ProjectId, changes: &mut Vec<Sides<usize>>, may_read: bool) -> Result<()> {
    join_by(changes, |change| change.old_hash.as_ref().or(change.new_hash.as_ref()).map(ToString::to_string));
    let (removed, added) = loose(changes);
    if may_read && !removed.is_empty() && !added.is_empty() {
        let files = removed.iter().chain(&added).map(|&index| changes[index].clone()).collect();
        let meanings: HashMap<usize, Meaning> = diffs::meanings(app, project_id, files).await?.into_iter().collect();
        join_by(changes, |change| {
            let (old, new) = meanings.get(&change.id)?.sides();
            Some(if change.old_hash.is_some() { old } else { new }.to_owned())
        });
    }

    let name = |change: &Sides<usize>| change.path.rsplit('/').next().unwrap_or_default().to_owned();
    let ((removed, added), mut uses) = (loose(changes), HashMap::<String, usize>::new());
    removed.iter().chain(&added).for_each(|&index| *uses.entry(name(&changes[index])).or_default() += 1);
    join_by(changes, |change| Some(name(change)).filter(|name| uses[name] == 2));

    let (removed, added) = loose(changes);
    if may_read && removed.len() * added.len() <= MOST_TRIALS {
        let pairs: Vec<(usize, usize)> =
            removed.iter().flat_map(|&from| added.iter().map(move |&to| (from, to))).collect();
        let trial = |(id, &(from, to)): (usize, &(usize, usize))| Sides {
            id,
            old_hash: changes[from].old_hash.clone(),
            ..changes[to].clone()
        };
        let mut shares = diffs::changed_shares(app, project_id, (0..).zip(&pairs).map(trial).collect()).await?;
        shares.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (from, to) in shares.iter().filter(|(_, share)| *share <= MOST_CHANGED_SHARE).map(|(id, _)| pairs[*id]) {
            if changes[from].old_hash.is_some() && changes[to].old_hash.is_none() {
                rename(changes, from, to);
            }
        }
    }
    changes.retain(|change| change.old_hash.is_some() || change.new_hash.is_some());
    Ok(())
}

/// The indices of the files that are still only removed, and of those only added.
fn loose(changes: &[Sides<usize>]) -> (Vec<usize>, Vec<usize>) {
    let one_sided =
        (0..changes.len()).filter(|&index| changes[index].old_hash.is_some() != changes[index].new_hash.is_some());
    one_sided.partition(|&index| changes[index].old_hash.is_some())
}

/// Among files with equal keys, those that also have the same file name go together first.
fn join_by(changes: &mut [Sides<usize>], key: impl Fn(&Sides<usize>) -> Option<String>) {
    for with_name in [true, false] {
        let keyed = |index: usize| {
            let name = changes[index].path.rsplit('/').next().filter(|_| with_name).map(str::to_owned);
            Some((index, (key(&changes[index])?, name)))
        };
        let (removed, added) = loose(changes);
        for (from, to) in pair_by(removed.into_iter().filter_map(keyed), added.into_iter().filter_map(keyed)) {
            rename(changes, from, to);
        }
    }
}

fn rename(changes: &mut [Sides<usize>], from: usize, to: usize) {
    (changes[to].old_hash, changes[to].old_path) = (changes[from].old_hash.take(), Some(changes[from].path.clone()));
}
