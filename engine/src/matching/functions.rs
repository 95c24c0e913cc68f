//! Decides which function of the old module became which of the new.

use super::clues::clues;
use super::indexed::{Indexed, Role, count_common};
use super::{FunctionPair, Matcher, Pool};
use crate::grammar::op;
use crate::hash::{self, mix};
use crate::module::Id;
use crate::script::{IdMap, NewId, OldId};
use std::cmp::Reverse;

/// How many instructions may be looked at to compare every remaining function with every other.
const COMPARISON_BUDGET: usize = 20_000_000;
/// The share of their instructions, in percent, that functions of different names need in common.
const LEAST_SIMILARITY: u64 = 50;

struct Profile {
    index: usize,
    /// Its place in the order of calls.
    turn: usize,
    name: u64,
    /// A hash of the entry points that it serves, or 0.
    entry: u64,
    body: u64,
    /// Each instruction by shape and by its own clue, sorted.
    features: Vec<u64>,
}

impl Profile {
    fn read_body(&mut self, side: &Indexed, shared: impl Fn(Id) -> Option<NewId>) {
        let function = &side.functions[self.index];
        let clues = clues(side, function.range.clone(), shared);
        self.body = hash::unordered(clues.iter().map(|clue| clue.nearby.into()));
        let shapes = function.range.clone().map(|position| !side.shape(position));
        self.features = shapes.chain(clues.iter().map(|clue| clue.own.into())).collect();
    }
}

impl Matcher<'_> {
    /// Pairs functions and records their IDs in both maps.
    pub(super) fn pair_functions(&self, seeds: &mut IdMap, fixed: &mut IdMap) -> Vec<FunctionPair> {
        let function_of =
            |side: &Indexed, id: Id| side.setting(side.definition(id)?).function.map(|index| index as usize);
        let given = fixed.pairs().filter(|(OldId(id), _)| self.old.facts[*id].role == Role::Function);
        let mut pairs: Vec<FunctionPair> =
            given.filter_map(|(OldId(a), NewId(b))| function_of(&self.old, a).zip(function_of(&self.new, b))).collect();
        let (old, new) = (&self.old, &self.new);
        let entry_names = |side: &Indexed| Vec::from_iter(side.entry_points().map(|(_, name)| hash::bytes(name)));
        if (old.functions.len(), new.functions.len()) == (1, 1)
            && !entry_names(old).is_empty()
            && entry_names(old) == entry_names(new)
        {
            return self.record(vec![(0, 0)], seeds, fixed);
        }
        let mut rest = Unpaired {
            old: profiles(old, |id| seeds.to_new(OldId(id)).is_none()),
            new: profiles(new, |id| seeds.to_old(NewId(id)).is_none()),
        };
        // What the pipeline calls is the same function, even if its body has moved into a helper.
        rest.pair_by(&mut pairs, |function| Some(function.entry).filter(|&entry| entry != 0));
        rest.pair_unchanged_namesakes(self, &mut pairs);
        if rest.old.is_empty() || rest.new.is_empty() || rest.sole_namesakes().is_some() {
            pairs.extend(rest.sole_namesakes());
            return self.record(pairs, seeds, fixed);
        }
        rest.old.iter_mut().for_each(|function| function.read_body(old, |id| seeds.to_new(OldId(id))));
        rest.new
            .iter_mut()
            .for_each(|function| function.read_body(new, |id| seeds.to_old(NewId(id)).map(|_| NewId(id))));
        let identity = |function: &Profile| mix(mix(function.body, function.name), function.entry);
        if rest.old.len() == rest.new.len() {
            // One of many identical functions that changes must not shift the others among their callers.
            rest.pair_by(&mut pairs, |function| Some(mix(identity(function), function.turn as u64)));
        }
        rest.pair_by(&mut pairs, |function| Some(identity(function)));
        if rest.comparison_cost() > COMPARISON_BUDGET {
            rest.pair_by(&mut pairs, |function| {
                Some(mix(function.name, function.entry)).filter(|_| function.name | function.entry != 0)
            });
            rest.pair_by(&mut pairs, |function| Some(function.body));
        }
        if rest.comparison_cost() > COMPARISON_BUDGET {
            // Thousands of nameless functions have all changed, and the order of calls is all there is to go by.
            rest.pair_by(&mut pairs, |_| Some(0));
        }
        rest.pair_similar(&mut pairs);
        self.record(pairs, seeds, fixed)
    }

    fn record(&self, mut pairs: Vec<FunctionPair>, seeds: &mut IdMap, fixed: &mut IdMap) -> Vec<FunctionPair> {
        pairs.retain(|&(a, b)| match (self.old.function_id(a), self.new.function_id(b)) {
            (Some(x), Some(y)) => {
                let is_function = (self.old.facts[x].role, self.new.facts[y].role) == (Role::Function, Role::Function);
                is_function && fixed.pair(OldId(x), NewId(y)) && seeds.pair(OldId(x), NewId(y))
            }
            _ => false,
        });
        pairs
    }
}

/// The functions that are free, in the order of their first calls. Their bodies are not read yet.
fn profiles(side: &Indexed, is_free: impl Fn(Id) -> bool) -> Vec<Profile> {
    let mut entries = vec![0u64; side.functions.len()];
    let mut roots = Vec::new();
    for &position in side.globals.iter().filter(|&&position| side.opcode(position) == op::ENTRY_POINT) {
        if let Some(function) = side.id_operand(position, 1).and_then(|id| side.setting(side.definition(id)?).function)
        {
            let entry = hash::bytes(side.string_operand(position, 2).unwrap_or_default());
            entries[function as usize] = entries[function as usize].wrapping_add(entry);
            roots.push((entry, function as usize));
        }
    }
    roots.sort_unstable();
    let profile = |(turn, index): (usize, usize)| {
        let id = side.function_id(index).filter(|&id| is_free(id))?;
        Some(Profile { index, turn, name: side.name(id), entry: entries[index], body: 0, features: Vec::new() })
    };
    call_order(side, roots.into_iter().map(|root| root.1)).into_iter().enumerate().filter_map(profile).collect()
}

/// Functions as their callers first mention them, so that identical ones pair up by their call sites.
fn call_order(side: &Indexed, roots: impl Iterator<Item = usize>) -> Vec<usize> {
    let (mut order, mut is_listed) = (Vec::new(), vec![false; side.functions.len()]);
    for root in roots.chain(0..side.functions.len()) {
        let mut next = order.len();
        let mut list = |function: usize, order: &mut Vec<usize>| {
            if !std::mem::replace(&mut is_listed[function], true) {
                order.push(function);
            }
        };
        list(root, &mut order);
        while let Some(&caller) = order.get(next) {
            let body = side.structured[caller].iter().flat_map(|&block| side.functions[caller].blocks[block].clone());
            let callees = body.filter(|&position| side.opcode(position) == op::FUNCTION_CALL);
            for callee in callees.filter_map(|call| side.setting(side.definition(side.id_operand(call, 1)?)?).function)
            {
                list(callee as usize, &mut order);
            }
            next += 1;
        }
    }
    order
}

struct Unpaired {
    old: Vec<Profile>,
    new: Vec<Profile>,
}

impl Unpaired {
    fn comparison_cost(&self) -> usize {
        let size = |profiles: &[Profile]| profiles.iter().map(|profile| profile.features.len()).sum::<usize>();
        (self.old.len() * size(&self.new) + self.new.len() * size(&self.old))
            * usize::from(self.old.len().min(self.new.len()) > 1)
    }

    fn pair_by(&mut self, pairs: &mut Vec<FunctionPair>, key: impl Fn(&Profile) -> Option<u64>) {
        let mut pool = Pool::new(self.new.iter().enumerate().filter_map(|(at, function)| Some((key(function)?, at))));
        let mut is_taken = vec![false; self.new.len()];
        self.old.retain(|function| {
            let Some(at) = key(function).and_then(|key| pool.take(key)) else { return true };
            pairs.push((function.index, self.new[at].index));
            is_taken[at] = true;
            false
        });
        let mut is_taken = is_taken.into_iter();
        self.new.retain(|_| is_taken.next() == Some(false));
    }

    /// Pairs the functions that have a name to themselves and the same shapes. Their bodies need no comparing.
    fn pair_unchanged_namesakes(&mut self, matcher: &Matcher, pairs: &mut Vec<FunctionPair>) {
        let by_name = |profiles: &[Profile]| Pool::new(profiles.iter().map(|function| (function.name, function.index)));
        let (old, new) = (by_name(&self.old), by_name(&self.new));
        let unchanged = |name: u64| {
            let (a, b) = old.sole(name).zip(new.sole(name)).filter(|_| name != 0)?;
            let old_shapes = matcher.old.shapes(matcher.old.functions[a].range.clone());
            (old_shapes == matcher.new.shapes(matcher.new.functions[b].range.clone())).then_some(name)
        };
        self.pair_by(pairs, |function| unchanged(function.name));
    }

    /// The last function of each side, if they have one name. Their bodies need no comparing.
    fn sole_namesakes(&self) -> Option<FunctionPair> {
        let ([a], [b]) = (&self.old[..], &self.new[..]) else { return None };
        are_namesakes(a, b).then_some((a.index, b.index))
    }

    fn pair_similar(mut self, pairs: &mut Vec<FunctionPair>) {
        if let Some(pair) = self.sole_namesakes() {
            return pairs.push(pair);
        }
        self.old.iter_mut().chain(&mut self.new).for_each(|profile| profile.features.sort_unstable());
        let mut candidates = Vec::new();
        for (i, a) in self.old.iter().enumerate() {
            candidates.extend(self.new.iter().enumerate().filter_map(|(j, b)| Some((Reverse(likeness(a, b)?), i, j))));
        }
        candidates.sort_unstable();
        let (mut is_old_taken, mut is_new_taken) = (vec![false; self.old.len()], vec![false; self.new.len()]);
        for (_, i, j) in candidates {
            if !is_old_taken[i] && !is_new_taken[j] {
                (is_old_taken[i], is_new_taken[j]) = (true, true);
                pairs.push((self.old[i].index, self.new[j].index));
            }
        }
    }
}

fn are_namesakes(a: &Profile, b: &Profile) -> bool {
    a.name != 0 && a.name == b.name || a.entry != 0 && a.entry == b.entry
}

/// A name counts for much, but a renamed function is still known by its body.
fn likeness(a: &Profile, b: &Profile) -> Option<u64> {
    let common = u64::from(count_common(a.features.iter().copied(), b.features.iter().copied()));
    let percent = 200 * common / (a.features.len() + b.features.len()) as u64;
    let likeness = common * (percent + 50) + u64::from(a.body == b.body);
    if are_namesakes(a, b) { Some(likeness * 3 / 2 + 1000) } else { (percent >= LEAST_SIMILARITY).then_some(likeness) }
}
