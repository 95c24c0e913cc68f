//! Decides which instructions one rule must show together. Small edits repeat and large ones do not, so instructions are
//! joined only where separate rules would leave something unsaid.

use super::Group;
use crate::grammar::op;
use crate::hash::mix;
use crate::model::rule::Aliasing;
use crate::model::{Both, Side};
use crate::render::Site;
use crate::rules::analysis::{Analysis, SharedId, mix_id};
use crate::rules::effect_order::Rank;
use crate::rules::effects::Effect;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

pub(super) fn join(analysis: &Analysis, mut sites: Vec<Site>) -> Vec<Group> {
    sites.sort_unstable_by_key(|&site| (site.side, analysis.order[site].rank));
    let nodes = sites.iter().copied().zip(0..).collect();
    let parents = (0..sites.len() + analysis.links.substitutions.len()).collect();
    let mut joiner = Joiner { analysis, sites: &sites, nodes, parents };
    joiner.join_by_subject();
    joiner.join_by_data_flow();
    joiner.join_new_blocks();
    joiner.join_moves();
    let places = joiner.places();
    joiner.join_replacements(&places);
    joiner.join_to_keep_order(&places);
    joiner.join_lopsided_users();
    joiner.groups()
}

/// The code that stands after one kept effect, on each side and in order.
type Interval = Both<Vec<Site>>;

/// A union-find structure. Its nodes are the sites, and then the substitutions.
struct Joiner<'a> {
    analysis: &'a Analysis<'a>,
    sites: &'a [Site],
    nodes: FxHashMap<Site, usize>,
    parents: Vec<usize>,
}

impl Joiner<'_> {
    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn root_of(&mut self, site: Site) -> usize {
        self.root(self.nodes[&site])
    }

    fn join_nodes(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    /// Does nothing unless both are shown.
    fn join(&mut self, a: Site, b: Site) {
        if let (Some(&a), Some(&b)) = (self.nodes.get(&a), self.nodes.get(&b)) {
            self.join_nodes(a, b);
        }
    }

    /// The function that an instruction is in, if only this side has it.
    fn one_sided_function(&self, site: Site) -> Option<SharedId> {
        let program = self.analysis.program(site.side);
        let function = &program.functions[program.setting(site.position).function? as usize];
        let id = program.result(function.range.start)?;
        self.analysis.is_one_sided(site.side, id).then_some((site.side, id))
    }

    /// Joins the old and new form of one thing, and all of a function that comes or goes.
    fn join_by_subject(&mut self) {
        let (analysis, mut first_with) = (self.analysis, FxHashMap::default());
        for &site in self.sites {
            let (program, opcode) = (analysis.program(site.side), analysis.opcode(site));
            let operand = |index| program.id_operand(site.position, index).map(|id| analysis.shared_id(site.side, id));
            let word = |index| program.word_operand(site.position, index);
            let subject = match (self.one_sided_function(site), opcode) {
                (Some(function), _) => (Some(function), None, [None; 2]),
                (_, op::MEMORY_MODEL | op::SOURCE) => (None, Some(opcode), [None; 2]),
                (_, op::ENTRY_POINT) => (operand(1), Some(opcode), [None; 2]),
                _ if op::is_member_decoration(opcode) => (operand(0), Some(opcode), [word(1), word(2)]),
                _ if op::is_annotation(opcode) => (operand(0), Some(opcode), [word(1), None]),
                _ => match analysis.result(site) {
                    Some(id) => (Some(analysis.shared_id(site.side, id)), None, [None; 2]),
                    None => continue,
                },
            };
            let first = *first_with.entry(subject).or_insert(site);
            self.join(first, site);
        }
    }

    /// Joins a value that only one side has with its users. A value that both sides have is where edits are cut, but
    /// a changed label or variable is no value.
    fn join_by_data_flow(&mut self) {
        let analysis = self.analysis;
        for &site in self.sites.iter().filter(|&&site| !analysis.is_debug(site)) {
            let is_decoration = op::is_decoration(analysis.opcode(site));
            for id in analysis.uses(site) {
                let Some(definition) = analysis.definition(site.side, id) else { continue };
                let opcode = analysis.opcode(definition);
                let is_local = analysis.program(site.side).owner(id).is_some();
                let is_joined = match analysis.is_one_sided(site.side, id) {
                    true => is_local || is_decoration && !op::is_type(opcode),
                    false => is_local && !is_decoration && (opcode == op::LABEL || op::is_variable(opcode)),
                };
                if is_joined {
                    self.join(definition, site);
                }
            }
        }
        for (node, substitution) in (self.sites.len()..).zip(&analysis.links.substitutions) {
            for (side, id) in [(Side::Old, substitution.old), (Side::New, substitution.new)] {
                let is_value = analysis.program(side).owner(id).is_some() && !analysis.is_label(side, id);
                let definition = analysis.definition(side, id).filter(|_| is_value);
                if let Some(&definition) = definition.and_then(|site| self.nodes.get(&site)) {
                    self.join_nodes(definition, node);
                }
            }
        }
    }

    /// An edit that uses a redefined value on one side only does not use it as the same thing, so it cannot be cut there.
    fn join_lopsided_users(&mut self) {
        let analysis = self.analysis;
        let mut uses: BTreeMap<(usize, SharedId), (Site, Site, Both<bool>)> = BTreeMap::new();
        for &user in self.sites.iter().filter(|&&site| analysis.is_in_function(site) && !analysis.is_debug(site)) {
            for id in analysis.uses(user).filter(|&id| analysis.program(user.side).owner(id).is_some()) {
                let Some(definition) = analysis.definition(user.side, id).filter(|site| self.nodes.contains_key(site))
                else {
                    continue;
                };
                let key = (self.root_of(user), analysis.shared_id(user.side, id));
                uses.entry(key).or_insert((definition, user, Both::default())).2[user.side] = true;
            }
        }
        let lopsided = uses.into_values().filter(|(_, _, sides)| sides.old != sides.new);
        lopsided.for_each(|(definition, user, _)| self.join(definition, user));
    }

    /// A block that holds nothing of the other side's belongs to one edit.
    fn join_new_blocks(&mut self) {
        let analysis = self.analysis;
        for &label in self.sites.iter().filter(|&&site| analysis.opcode(site) == op::LABEL) {
            let program = analysis.program(label.side);
            let Some(function) = program.setting(label.position).function else { continue };
            let function = &program.functions[function as usize];
            let Some(block) = function.block_starting_at(label.position) else { continue };
            let sites = function.blocks[block].clone().map(|position| Site { side: label.side, position });
            let code: Vec<Site> = sites.filter(|&site| !analysis.is_debug(site)).collect();
            if code.iter().all(|site| self.nodes.contains_key(site)) {
                code.into_iter().for_each(|site| self.join(label, site));
            }
        }
    }

    /// Joins a removed instruction with an added one that is the same, and debug information with its like in its place.
    fn join_moves(&mut self) {
        let analysis = self.analysis;
        let same = |site: Site| {
            let program = analysis.program(site.side);
            let function = program.setting(site.position).function.map(|at| program.functions[at as usize].range.start);
            let ids = analysis.uses(site).chain(function.and_then(|start| program.result(start)));
            let ids = ids.map(|id| analysis.shared_id(site.side, id));
            analysis.result(site).is_none().then(|| ids.fold(program.shape(site.position), mix_id))
        };
        let debug_in_place = |site: Site| {
            let kind = match analysis.result(site) {
                Some(_) => analysis.program(site.side).shape(site.position),
                None => analysis.opcode(site).into(),
            };
            (analysis.is_debug(site) && analysis.is_in_function(site))
                .then(|| mix(kind, analysis.order[site].kept_effect.into()))
        };
        let mut joined: FxHashSet<Site> = FxHashSet::default();
        for key in [&same as &dyn Fn(Site) -> Option<u64>, &debug_in_place] {
            let mut removed: FxHashMap<u64, VecDeque<Site>> = FxHashMap::default();
            for &site in self.sites {
                let is_redefined = analysis.result(site).is_some_and(|id| !analysis.is_one_sided(site.side, id));
                let Some(key) = key(site).filter(|_| !is_redefined && !joined.contains(&site)) else { continue };
                if site.side == Side::Old {
                    removed.entry(key).or_default().push_back(site);
                } else if let Some(old) = removed.get_mut(&key).and_then(VecDeque::pop_front) {
                    joined.extend([old, site]);
                    self.join(old, site);
                }
            }
        }
    }

    fn places(&self) -> Vec<Interval> {
        let analysis = self.analysis;
        let mut places: BTreeMap<Rank, Interval> = BTreeMap::new();
        for &site in self.sites {
            let is_code =
                analysis.is_in_function(site) && !analysis.is_debug(site) && !op::is_variable(analysis.opcode(site));
            if is_code && self.one_sided_function(site).is_none() {
                places.entry(analysis.order[site].kept_effect).or_default()[site.side].push(site);
            }
        }
        places.into_values().collect()
    }

    /// For each group so far, the sides on which it has an instruction that `counts`.
    fn sides_of_groups(&mut self, counts: impl Fn(Site) -> bool) -> Vec<Both<bool>> {
        let mut sides = vec![Both::<bool>::default(); self.parents.len()];
        for &site in self.sites.iter().filter(|&&site| counts(site)) {
            sides[self.root_of(site)][site.side] = true;
        }
        sides
    }

    /// Joins code that only goes with the code that only comes in its place. Apart, they would be rules that let a
    /// store vanish anywhere.
    fn join_replacements(&mut self, places: &[Interval]) {
        let analysis = self.analysis;
        let mut sides = self.sides_of_groups(|_| true);
        for node in self.sites.len()..self.parents.len() {
            sides[self.root(node)] = Both { old: true, new: true };
        }
        let mut is_alone = |site: &Site| !sides[self.root_of(*site)][site.side.other()];
        let alone: Vec<Interval> = (places.iter())
            .map(|place| Both::from_fn(|side| place[side].iter().copied().filter(&mut is_alone).collect()))
            .collect();
        for place in alone.iter().filter(|place| !place.old.is_empty() && !place.new.is_empty()) {
            let inputs = |site: Site| {
                let is_input = move |&id: &_| !analysis.is_type(site.side, id) && !analysis.is_constant(site.side, id);
                analysis.uses(site).filter(is_input).map(move |id| analysis.shared_id(site.side, id))
            };
            let removed_users: FxHashMap<SharedId, Site> =
                place.old.iter().flat_map(|&site| inputs(site).map(move |id| (id, site))).collect();
            let shared = |site: Site| inputs(site).filter_map(|id| removed_users.get(&id)).map(move |&old| (old, site));
            let mut pairs: Vec<(Site, Site)> = place.new.iter().flat_map(|&site| shared(site)).collect();
            let mut replaced: FxHashSet<usize> =
                pairs.iter().flat_map(|pair| [pair.0, pair.1]).map(|site| self.root_of(site)).collect();
            // The other groups are taken in turn.
            let mut is_left = |site: &Site| replaced.insert(self.root_of(*site));
            let left = Both::from_fn(|side| Vec::from_iter(place[side].iter().copied().filter(&mut is_left)));
            pairs.extend(left.old.into_iter().zip(left.new));
            pairs.into_iter().for_each(|(old, new)| self.join(old, new));
        }
    }

    /// Joins the effects whose order no separate rules would show.
    fn join_to_keep_order(&mut self, places: &[Interval]) {
        let analysis = self.analysis;
        let effect = |site: Site| analysis.order[site].effect;
        let places: Vec<Interval> = (places.iter())
            .map(|place| {
                Both::from_fn(|side| place[side].iter().copied().filter(|&at| effect(at).is_ordered()).collect())
            })
            .collect();
        for place in &places {
            let control: Vec<Site> =
                place.old.iter().chain(&place.new).copied().filter(|&site| effect(site) == Effect::Control).collect();
            control.iter().for_each(|&site| self.join(control[0], site));
        }
        let sides = self.sides_of_groups(|site| effect(site).is_ordered());
        let mut pairs = Vec::new();
        for neighbours in places.iter().flat_map(|place| place.old.windows(2).chain(place.new.windows(2))) {
            // An effect that replaces another is held in place by it.
            let is_loose = |joiner: &mut Self, site: Site| {
                effect(site) == Effect::Control || !sides[joiner.root_of(site)][site.side.other()]
            };
            let (first, second) = (neighbours[0], neighbours[1]);
            if is_loose(self, first) && is_loose(self, second) && get_in_each_others_way(analysis, first, second) {
                pairs.push((first, second));
            }
        }
        pairs.into_iter().for_each(|(first, second)| self.join(first, second));
        places.iter().for_each(|place| self.join_crossing(place));
    }

    /// Joins the edits whose effects come in another order than they did.
    fn join_crossing(&mut self, place: &Interval) {
        if place.old.iter().chain(&place.new).all(|&site| self.analysis.order[site].effect == Effect::Load) {
            return;
        }
        let roots = Both::from_fn(|side| Vec::from_iter(place[side].iter().map(|&site| self.root_of(site))));
        let mut orders = Both::from_fn(|side| {
            let others: FxHashSet<usize> = roots[side.other()].iter().copied().collect();
            let mut order: Vec<usize> = roots[side].iter().copied().filter(|root| others.contains(root)).collect();
            order.dedup();
            order
        });
        while !orders.old.is_empty() && orders.old.last() == orders.new.last() {
            orders.old.pop();
            orders.new.pop();
        }
        let agreeing = orders.old.iter().zip(&orders.new).take_while(|(old, new)| old == new).count();
        let crossing = [&orders.old[agreeing..], &orders.new[agreeing..]].concat();
        crossing.iter().for_each(|&root| self.join_nodes(crossing[0], root));
    }

    fn groups(mut self) -> Vec<Group> {
        let mut groups: BTreeMap<usize, Group> = BTreeMap::new();
        for node in 0..self.parents.len() {
            let group = groups.entry(self.root(node)).or_default();
            match self.sites.get(node) {
                Some(&site) => {
                    group.shown.push(site);
                    group.function = group.function.or(self.one_sided_function(site));
                }
                None => group.substitutions.push(node - self.sites.len()),
            }
        }
        groups.into_values().collect()
    }
}

/// Whether the order of two effects on one side can matter.
fn get_in_each_others_way(analysis: &Analysis, first: Site, second: Site) -> bool {
    let effects = [first, second].map(|site| analysis.order[site].effect);
    let are_plain = effects.iter().all(|effect| matches!(effect, Effect::Load | Effect::Store));
    match () {
        () if effects.iter().all(|effect| effect.only_reads()) => false,
        () if are_plain => analysis.footprint(first).aliasing(&analysis.footprint(second)) != Aliasing::Distinct,
        // What only reads is tied to its place by its users, and a branch does not change what it reads.
        () => !(effects.contains(&Effect::Control) && effects.iter().any(|effect| effect.only_reads())),
    }
}
