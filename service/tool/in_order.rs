//! Works on pairs of files with every core, and hands the results over in the order of the pairs.

use super::inputs::FilePair;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// A file is large if it is more than one such part of a core's share.
const PARTS_PER_CORE: u64 = 64;

/// Each result goes to `take` as soon as those before it have. An error from `take` ends the work, and while it waits, as it
/// does for a pager, so does the work.
pub fn for_each<'a, T: Send, E: Send>(
    pairs: &'a [FilePair],
    work: impl Fn(&'a FilePair) -> T + Sync,
    mut take: impl FnMut(&'a FilePair, T) -> Result<(), E> + Send,
) -> Result<(), E> {
    if let [pair] = pairs {
        return take(pair, work(pair));
    }
    let (mut early, mut next) = (HashMap::new(), 0);
    // The workers take turns at this. A thread of its own would cost a tenth more, as it would be woken for each file.
    let hand_over = Mutex::new(move |index: usize, result: T| {
        early.insert(index, result);
        while let Some(result) = early.remove(&next) {
            take(&pairs[next], result)?;
            next += 1;
        }
        Ok(())
    });
    large_ones_first(pairs).par_bridge().try_for_each(|index| {
        let result = work(&pairs[index]);
        hand_over.lock().unwrap_or_else(PoisonError::into_inner)(index, result)
    })
}

/// No large file is left to run alone at the end, and the others keep their order so that output starts early.
fn large_ones_first(pairs: &[FilePair]) -> impl Iterator<Item = usize> + Send + use<> {
    let sizes: Vec<u64> = pairs.par_iter().map(|pair| pair.new.size()).collect();
    let largest_small = sizes.iter().sum::<u64>() / (PARTS_PER_CORE * rayon::current_num_threads() as u64);
    let mut order = Vec::from_iter(0..pairs.len());
    order.sort_by_key(|&index| Reverse(sizes[index].max(largest_small)));
    order.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::inputs::Input;

    #[test]
    fn results_come_in_order_whatever_the_sizes_and_an_error_ends_the_work() {
        let pair = |number: usize| {
            let content = vec![0; if number % 700 == 699 { 100_000 } else { 1 }];
            FilePair::new(String::new(), number.to_string(), Input::Missing, Input::Bytes(content))
        };
        let pairs = Vec::from_iter((0..3_000).map(pair));
        assert_eq!(Vec::from_iter(large_ones_first(&pairs).take(6)), [699, 1399, 2099, 2799, 0, 1]);
        let mut taken = Vec::new();
        let outcome = for_each(
            &pairs,
            |pair| pair.path.parse::<usize>().unwrap(),
            |_, number| {
                taken.push(number);
                if number == 1_000 { Err("enough") } else { Ok(()) }
            },
        );
        assert_eq!((outcome, taken), (Err("enough"), Vec::from_iter(0..=1_000)));
    }
}
