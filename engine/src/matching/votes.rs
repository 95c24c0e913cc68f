//! Aligned instructions vote for the pairs of IDs that would make them equal, and the strongest pairs win.

use super::Matcher;
use super::frozen::Frozen;
use super::indexed::{Role, count_common};
use crate::grammar::op;
use crate::module::{Id, PerId, Position};
use crate::script::{IdMap, NewId, OldId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// The vote of an instruction that the pair would keep out of the diff, of one that needs another pair to change
/// as well, and of one that is in the diff whatever happens.
const KEPT: u32 = 16;
const CONTESTED: u32 = 6;
const LOST: u32 = 1;
/// What a shared name adds to the vote of its own instruction.
const SAME_NAME: u32 = 10;

/// How an old ID stands to a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Matched,
    /// Both are free and could match.
    Open,
    /// They could match, but one is taken.
    Taken,
    Impossible,
}

impl Matcher<'_> {
    /// A new map: the fixed pairs, then the winners among those voted for or guessed before.
    pub(super) fn elect(
        &self,
        aligned: &[Vec<(Position, Position)>],
        frozen: &Frozen,
        seeds: &IdMap,
        previous: &IdMap,
    ) -> IdMap {
        let mut ballot = Ballot {
            matcher: self,
            previous,
            leaders: self.old.per_id((Id(0), 0)),
            others: FxHashMap::default(),
            pairs: Vec::new(),
        };
        aligned.iter().flatten().for_each(|&(a, b)| ballot.count_instruction(a, b));
        frozen.shared.iter().for_each(|&(OldId(a), NewId(b), uses)| ballot.add(a, b, KEPT.saturating_mul(uses)));
        let guesses =
            seeds.pairs().chain(previous.pairs().filter(|(OldId(id), _)| self.old.facts[*id].role != Role::Local));
        guesses.for_each(|(OldId(a), NewId(b))| ballot.add(a, b, LOST));
        ballot.count_declarations();

        let mut map = frozen.fixed.clone();
        ballot.into_ranking(|a, b| {
            if self.share_a_scope(a, b, &frozen.fixed) {
                map.pair(OldId(a), NewId(b));
            }
        });
        self.settle(&mut map, true);
        self.pair_dependants(&mut map);
        self.pair_inputs_of_phis(&mut map);
        map
    }

    /// Pairs the free values that paired phis take from paired blocks. Phis have no order, so the alignment may have
    /// crossed them, and an edited instruction gets no other vote.
    fn pair_inputs_of_phis(&self, map: &mut IdMap) {
        let inputs = |side: &super::Indexed, phi| -> Vec<[Id; 2]> {
            Vec::from_iter(side.uses(phi).skip(1)).as_chunks().0.to_vec()
        };
        for a in (0..self.old.len()).filter(|&a| self.old.opcode(a) == op::PHI) {
            let partner = self.old.result(a).and_then(|id| self.new.definition(map.to_new(OldId(id))?.0));
            let Some(b) = partner.filter(|&b| self.new.opcode(b) == op::PHI) else { continue };
            let by_block: FxHashMap<Id, Id> =
                inputs(&self.new, b).into_iter().map(|[value, block]| (block, value)).collect();
            for [old, block] in inputs(&self.old, a) {
                if let Some(&new) = map.to_new(OldId(block)).and_then(|NewId(block)| by_block.get(&block))
                    && self.old.facts[old].role == Role::Local
                    && self.relation(old, new, map) == Relation::Open
                    && self.share_a_scope(old, new, map)
                {
                    map.pair(OldId(old), NewId(new));
                }
            }
        }
    }

    fn relation(&self, old: Id, new: Id, map: &IdMap) -> Relation {
        match map.to_new(OldId(old)) {
            Some(NewId(partner)) if partner == new => Relation::Matched,
            _ if self.old.facts[old].kind != self.new.facts[new].kind => Relation::Impossible,
            None if map.to_old(NewId(new)).is_none() => Relation::Open,
            _ => Relation::Taken,
        }
    }

    fn share_a_scope(&self, old: Id, new: Id, functions: &IdMap) -> bool {
        let old_scope =
            self.old.owner(old).map(|f| self.old.function_id(f as usize).and_then(|id| functions.to_new(OldId(id))));
        old_scope == self.new.owner(new).map(|f| self.new.function_id(f as usize).map(NewId))
    }
}

struct Ballot<'a> {
    matcher: &'a Matcher<'a>,
    previous: &'a IdMap,
    /// Each old ID's strongest candidate. Most have no other.
    leaders: PerId<(Id, u32)>,
    others: FxHashMap<(Id, Id), u32>,
    /// Room for those of one instruction.
    pairs: Vec<(Id, Id)>,
}

impl Ballot<'_> {
    /// Passes on every pair that has a vote, each before the weaker ones that want one of its IDs.
    fn into_ranking(self, mut on_pair: impl FnMut(Id, Id)) {
        let (old, new) = (&self.matcher.old, &self.matcher.new);
        let leaders = || old.ids().zip(&self.leaders.0).filter(|(_, (_, weight))| *weight > 0);
        let (mut has_several, mut claims) = (old.per_id(false), new.per_id(0u8));
        let mut claim = |b: Id| claims[b] = claims[b].saturating_add(1);
        leaders().for_each(|(_, &(b, _))| claim(b));
        let mut contested = Vec::with_capacity(2 * self.others.len());
        for (&(a, b), &weight) in &self.others {
            has_several[a] = true;
            claim(b);
            contested.push((Reverse(weight), a, b));
        }
        for (a, &(b, weight)) in leaders() {
            if has_several[a] || claims[b] > 1 {
                contested.push((Reverse(weight), a, b));
            } else {
                on_pair(a, b);
            }
        }
        contested.sort_unstable();
        contested.into_iter().for_each(|(_, a, b)| on_pair(a, b));
    }

    #[inline]
    fn add(&mut self, a: Id, b: Id, weight: u32) {
        match &mut self.leaders[a] {
            (leader, lead @ 1..) if *leader == b => *lead = lead.saturating_add(weight),
            _ => self.add_for_other_than_leader(a, b, weight),
        }
    }

    fn add_for_other_than_leader(&mut self, a: Id, b: Id, weight: u32) {
        let (x, y) = (self.matcher.old.facts[a], self.matcher.new.facts[b]);
        if x.kind != y.kind || matches!(x.role, Role::Function | Role::Undefined) {
            return;
        }
        let lead = self.leaders[a].1;
        let earlier = if lead > 0 { self.others.remove(&(a, b)) } else { None };
        let total = earlier.unwrap_or_else(|| self.affinity(a, b)).saturating_add(weight);
        let (runner_up, its_total) =
            if total > lead { std::mem::replace(&mut self.leaders[a], (b, total)) } else { (b, total) };
        if its_total > 0 {
            self.others.insert((a, runner_up), its_total);
        }
    }

    /// The votes of the instructions that no alignment covers: annotations, and declarations themselves.
    fn affinity(&self, a: Id, b: Id) -> u32 {
        let (old, new) = (&self.matcher.old, &self.matcher.new);
        let annotations = KEPT * count_common(old.annotation_shapes(a), new.annotation_shapes(b));
        let name = if old.name(a) != 0 && old.name(a) == new.name(b) { SAME_NAME } else { 0 };
        let declaration = match (old.definition(a), new.definition(b)) {
            (Some(x), Some(y)) if old.setting(x).floats && old.opcode(x) != op::PHI && old.shape(x) == new.shape(y) => {
                self.weight(old.uses(x).zip(new.uses(y)), None)
            }
            _ => 0,
        };
        annotations + name + declaration
    }

    /// What an instruction's vote is worth, given its pairs other than the one at `except`.
    fn weight(&self, pairs: impl Iterator<Item = (Id, Id)>, except: Option<usize>) -> u32 {
        let others = pairs.enumerate().filter(|(index, _)| Some(*index) != except);
        let weight = |(_, (a, b))| match self.matcher.relation(a, b, self.previous) {
            Relation::Matched | Relation::Open => KEPT,
            Relation::Taken => CONTESTED,
            Relation::Impossible => LOST,
        };
        others.map(weight).min().unwrap_or(KEPT)
    }

    fn count_instruction(&mut self, a: Position, b: Position) {
        let (old, new) = (&self.matcher.old, &self.matcher.new);
        let results = old.result(a).zip(new.result(b));
        if old.shape(a) != new.shape(b) {
            return results.into_iter().for_each(|(x, y)| self.add(x, y, LOST));
        }
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.clear();
        pairs.extend(results);
        // Equal shapes have their IDs in the same places.
        let operands = old.input_operands(a).iter().zip(new.input_operands(b));
        pairs.extend(operands.filter_map(|(x, y)| x.id().zip(y.id())));
        self.count_pairs(&pairs);
        self.pairs = pairs;
        // On a tie, an instruction keeps its own result rather than its user's operand.
        results.inspect(|&(x, y)| self.add(x, y, LOST));
    }

    fn count_pairs(&mut self, pairs: &[(Id, Id)]) {
        let common = self.weight(pairs.iter().copied(), None);
        // A pair that is the instruction's only obstacle gets its full vote.
        let is_taken = |&(a, b): &(Id, Id)| self.matcher.relation(a, b, self.previous) == Relation::Taken;
        let obstacle = if common == CONTESTED { pairs.iter().position(is_taken) } else { None };
        for (index, &(a, b)) in pairs.iter().enumerate() {
            self.add(a, b, if Some(index) == obstacle { self.weight(pairs.iter().copied(), obstacle) } else { common });
        }
    }

    /// Passes votes from variables to their types, and from each type to those that it is built from.
    fn count_declarations(&mut self) {
        let (old, new) = (&self.matcher.old, &self.matcher.new);
        let variables = old.ids().filter(|&id| old.facts[id].role == Role::LocalVariable);
        for a in variables.chain(old.global_ids().rev().map(|(id, _)| id)) {
            let (b, lead) = self.leaders[a];
            if lead > 0
                && let (Some(x), Some(y)) = (old.definition(a), new.definition(b))
                && old.opcode(x) == new.opcode(y)
            {
                // A value is matched only if its operands are, so all of its votes depend on them.
                let weight = match old.facts[a].role {
                    Role::Value => lead,
                    _ if old.shape(x) == new.shape(y) => KEPT.min(lead),
                    _ => LOST,
                };
                old.uses(x).zip(new.uses(y)).for_each(|(a, b)| self.add(a, b, weight));
            }
        }
    }
}
