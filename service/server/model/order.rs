//! Where a new run belongs among those of its pull request or branch.
//!
//! Ancestry decides. A forced push is the exception, since it leads to an ancestor or to a commit that is not related,
//! and there what CI says of the two pushes decides. The order of arrival counts only when nothing else is known.

use crate::wire::Push;
use std::cmp::Ordering;

/// A commit's rank in its line, in which a later one has a higher number.
pub type Place = i64;
pub const BEFORE_ALL: Place = 0;

/// What an upload says of its commit.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub commit: Option<String>,
    pub patch_set: Option<i64>,
    pub push: Push,
    /// Whether its push dropped the commit that the branch had before.
    pub is_forced: bool,
}

/// The last run of the line whose commit is the new one's, or an ancestor of it.
#[derive(Clone, Copy, Debug)]
pub struct Nearest {
    pub place: Place,
    pub is_same_commit: bool,
}

/// What the line says of the new run.
#[derive(Clone, Debug)]
pub struct LineFacts {
    pub head: Version,
    pub head_place: Place,
    pub nearest: Option<Nearest>,
    /// Whether a run after the nearest has the new commit in its history.
    pub has_descendant: bool,
    /// Whether one has the commit that the new run's push started from.
    pub has_start_of_push: bool,
    pub was_discarded_before: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    Last,
    /// It shares the place with another run of its commit.
    At(Place),
    /// It goes in right after this place.
    After(Place),
    /// Its commit has already left the line.
    Discarded,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub slot: Slot,
    /// The commits after this place have left the line.
    pub discards_after: Option<Place>,
}

pub fn locate(new: &Version, has_history: bool, line: &LineFacts) -> Position {
    let just = |slot| Position { slot, discards_after: None };
    if let Some((own, heads)) = new.patch_set.zip(line.head.patch_set) {
        return just(match own.cmp(&heads) {
            Ordering::Less => Slot::Discarded,
            Ordering::Equal => Slot::At(line.head_place),
            Ordering::Greater => Slot::Last,
        });
    }
    let is_later = was_pushed_later(new, &line.head);
    let fork = line.nearest.map(|nearest| nearest.place);
    let own_place = line.nearest.filter(|nearest| nearest.is_same_commit).map(|nearest| nearest.place);
    let in_its_past = own_place.map_or(Slot::After(fork.unwrap_or(BEFORE_ALL)), Slot::At);
    let as_new_head = Position { slot: own_place.map_or(Slot::Last, Slot::At), discards_after: fork };

    let descends_from_head = fork == Some(line.head_place);
    let is_ancestor_of_head = own_place.is_some() || line.has_descendant;
    match () {
        () if own_place == Some(line.head_place) => just(in_its_past),
        () if !has_history && is_later.unwrap_or(!is_ancestor_of_head) => just(Slot::Last),
        () if !has_history => just(in_its_past),
        () if descends_from_head && line.head.is_forced && is_later == Some(false) => just(Slot::Discarded),
        () if descends_from_head => just(Slot::Last),
        () if is_ancestor_of_head && new.is_forced && is_later.unwrap_or(line.has_start_of_push) => as_new_head,
        () if is_ancestor_of_head => just(in_its_past),
        () if is_later.or(was_committed_later(new, &line.head)).unwrap_or(!line.was_discarded_before) => as_new_head,
        () if fork.is_some() => just(Slot::Discarded),
        () => just(in_its_past),
    }
}

fn was_pushed_later(new: &Version, head: &Version) -> Option<bool> {
    let follows = |one: &Version, other: &Version| one.push.before.is_some() && one.push.before == other.commit;
    let by_commits = Some(follows(new, head)).filter(|&does| does != follows(head, new));
    is_greater(new.push.sequence, head.push.sequence).or(by_commits)
}

/// A rebase or an amendment renews a commit's date.
fn was_committed_later(new: &Version, head: &Version) -> Option<bool> {
    is_greater(new.push.committed_at, head.push.committed_at)
}

fn is_greater<T: Ord>(one: Option<T>, other: Option<T>) -> Option<bool> {
    one.zip(other).filter(|(one, other)| one != other).map(|(one, other)| one > other)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A push is its commit's history, a letter for each commit and its own first, and the commit before it.
    type Pushed = (&'static str, char);

    /// The commits that are in the line, in order, once the pushes have arrived in the order given.
    fn line_after(pushes: &[Pushed], arrivals: &[usize], has_sequence: bool) -> String {
        let mut runs: Vec<(Place, &str, Version)> = Vec::new();
        for &index in arrivals {
            let (history, before) = pushes[index];
            let push = Push {
                before: Some(before.into()),
                sequence: has_sequence.then_some(index as u64),
                committed_at: None,
            };
            let new = Version {
                commit: Some(history[..1].into()),
                patch_set: None,
                push,
                is_forced: !history.contains(before),
            };
            let nearest = runs.iter().rfind(|run| history.contains(&run.1[..1]));
            let nearest = nearest.map(|run| Nearest { place: run.0, is_same_commit: run.1 == history });
            let later = || runs.iter().filter(|run| Some(run.0) > nearest.map(|nearest| nearest.place));
            let facts = runs.last().map(|head| LineFacts {
                head: head.2.clone(),
                head_place: head.0,
                nearest,
                has_descendant: later().any(|run| run.1.contains(&history[..1])),
                has_start_of_push: later().any(|run| run.1.contains(before)),
                was_discarded_before: false,
            });
            let Position { slot, discards_after } =
                facts.map_or(Position { slot: Slot::Last, discards_after: None }, |facts| locate(&new, true, &facts));
            runs.retain(|run| discards_after.is_none_or(|place| run.0 <= place));
            let place = match slot {
                Slot::Last => runs.last().map_or(1, |head| head.0 + 1),
                Slot::At(place) => place,
                Slot::After(place) => {
                    runs.iter_mut().filter(|run| run.0 > place).for_each(|run| run.0 += 1);
                    place + 1
                }
                Slot::Discarded => continue,
            };
            runs.push((place, history, new));
            runs.sort_by_key(|run| run.0);
        }
        runs.dedup_by_key(|run| run.0);
        runs.iter().map(|run| &run.1[..1]).collect()
    }

    /// The first push arrives first, and the others in any order.
    fn arrival_orders(count: usize) -> Vec<Vec<usize>> {
        (1..count).fold(vec![vec![0]], |orders, next| {
            let with_next = |order: &Vec<usize>| {
                Vec::from_iter((1..=order.len()).map(|at| [&order[..at], &[next], &order[at..]].concat()))
            };
            orders.iter().flat_map(with_next).collect()
        })
    }

    #[test]
    fn a_line_ends_up_as_its_branch_in_whatever_order_the_runs_arrive() {
        let start: Pushed = ("a0", '0');
        let cases: [(&[Pushed], &str); 5] = [
            (&[start, ("ba0", 'a'), ("cba0", 'b'), ("edcba0", 'c')], "abce"),
            (&[start, ("ba0", 'a'), ("a0", 'b')], "a"),
            (&[start, ("ba0", 'a'), ("cba0", 'b'), ("xa0", 'c')], "ax"),
            (&[start, ("ba0", 'a'), ("xa0", 'b'), ("yxa0", 'x')], "axy"),
            (&[start, ("ba0", 'a'), ("a0", 'b'), ("xa0", 'a')], "ax"),
        ];
        for (pushes, expected) in cases {
            for order in arrival_orders(pushes.len()) {
                assert_eq!(line_after(pushes, &order, true), expected, "{pushes:?} as {order:?}");
            }
            assert_eq!(line_after(pushes, &Vec::from_iter(0..pushes.len()), false), expected, "{pushes:?}");
        }
        assert_eq!(line_after(cases[0].0, &[3, 1, 2, 0, 1], false), "abce");
    }
}
