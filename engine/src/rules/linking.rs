//! Finds the changed instructions that are the same on both sides, apart from operands that were replaced.
//!
//! The matcher wants the smallest diff, and so shows one edit in different ways: a new value after `%r` either changes
//! all the users of `%r`, or takes the ID `%r` from its producer. Here both become "uses of A now use B".

use super::analysis::{Analysis, mix_id};
use super::effect_order::Rank;
use super::partners::{
    OperandPair, block_with_same_end, describes_only, operand_pairs, partners_that_use_values, substitutions,
};
use super::redefinitions;
use crate::grammar::op;
use crate::hash::mix;
use crate::model::{Both, Side};
use crate::module::{Class, Id, Position};
use crate::render::{Pair, Site};
use crate::script::{NewId, OldId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

pub(super) fn analyse<'a>(pair: &'a Pair<'a>) -> Analysis<'a> {
    let mut analysis = Analysis::unlinked(pair);
    link(&mut analysis);
    analysis
}

fn link(analysis: &mut Analysis) {
    reopen_rewritten(analysis);
    analysis.order.set_kept_effects(analysis.pair, &analysis.links.partners);
    let changed = Both::from_fn(|side| {
        let mut sites: Vec<Site> = analysis.changed_sites().filter(|site| site.side == side).collect();
        sites.sort_unstable_by_key(|&site| analysis.order[site].rank);
        sites
    });
    let mut linker = Linker {
        reopened: analysis.links.reopened.iter().copied().collect(),
        analysis,
        changed,
        linked_effects: FxHashMap::default(),
    };
    linker.link_equal();
    linker.link_users();
    let changed = linker.changed;
    redefinitions::settle(analysis, &changed);
    analysis.order.set_kept_effects(analysis.pair, &analysis.links.partners);
    analysis.links.substitutions = substitutions(analysis);
    let users: Vec<Position> = partners_that_use_values(analysis).map(|(old, _)| old).collect();
    let old = &analysis.pair.old;
    for id in users.into_iter().filter(|&user| !old.is_debug[user as usize]).flat_map(|user| old.program.uses(user)) {
        analysis.links.uses_by_partners[id] += 1;
    }
}

/// A store of a scalar through a new pointer is not the store of a vector that stood there, whatever the IDs say.
fn reopen_rewritten(analysis: &mut Analysis) {
    let is_rewritten = |&(old, new): &(Position, Position)| {
        let is_retyped = |pair: &OperandPair| {
            let is_redefined =
                analysis.definition(Side::New, pair.new).is_some_and(|site| analysis.partner(site).is_none());
            is_redefined && analysis.type_essence(Side::Old, pair.old) != analysis.type_essence(Side::New, pair.new)
        };
        analysis.program(Side::New).opcode(new) == op::STORE
            && operand_pairs(analysis, old, new).filter(is_retyped).count() > 1
    };
    for (old, new) in Vec::from_iter(partners_that_use_values(analysis).filter(is_rewritten)) {
        (analysis.links.partners.old[old as usize], analysis.links.partners.new[new as usize]) = (None, None);
        analysis
            .links
            .reopened
            .extend([Site { side: Side::Old, position: old }, Site { side: Side::New, position: new }]);
    }
}

struct Linker<'a, 'b> {
    analysis: &'a mut Analysis<'b>,
    /// In structured order.
    changed: Both<Vec<Site>>,
    reopened: FxHashSet<Site>,
    /// For each kept effect, the ranks of the effects after it that are linked, old to new.
    linked_effects: FxHashMap<Rank, BTreeMap<Rank, Rank>>,
}

impl Linker<'_, '_> {
    /// What two instructions must agree in to be partners, apart from their IDs.
    fn place_key(&self, site: Site) -> Option<u64> {
        let analysis = &*self.analysis;
        let (program, point) = (analysis.program(site.side), analysis.order[site]);
        let opcode = program.opcode(site.position);
        let is_reopened = opcode == op::STORE && self.reopened.contains(&site);
        let is_pinned = program.operands(site.position).iter().any(|operand| operand.class == Class::Pinned);
        let is_broken = program.setting(site.position).broken.any();
        let is_frame = matches!(opcode, op::LABEL | op::FUNCTION_END);
        if is_reopened
            || is_pinned
            || is_broken
            || is_frame
            || describes_only(opcode)
            || analysis.partner(site).is_some()
        {
            return None;
        }
        let place = match point.effect.is_ordered() || analysis.is_debug(site) {
            true => point.kept_effect,
            false if opcode == op::PHI => analysis.shared_id(site.side, program.result(point.label)?).1.0,
            false => point.shared_block,
        };
        Some(mix(program.placed_shape(site.position), place.into()))
    }

    /// Makes two instructions partners, unless that would hide that their effects changed places.
    fn link(&mut self, old: Site, new: Site) -> bool {
        let (before, after) = (self.analysis.order[old], self.analysis.order[new]);
        if before.effect.is_ordered() || after.effect.is_ordered() {
            let linked = self.linked_effects.entry(after.kept_effect).or_default();
            let follows_earlier = linked.range(..before.rank).next_back().is_none_or(|(_, &rank)| rank < after.rank);
            let precedes_later = linked.range(before.rank..).next().is_none_or(|(_, &rank)| after.rank < rank);
            if !(follows_earlier && precedes_later) {
                return false;
            }
            linked.insert(before.rank, after.rank);
        }
        self.analysis.links.set_partners(old.position, new.position);
        true
    }

    /// Links the instructions that differ in nothing but their result's ID.
    fn link_equal(&mut self) {
        let key = |linker: &Linker, site: Site| {
            let analysis = &*linker.analysis;
            let is_code = analysis.is_in_function(site) && !analysis.is_debug(site);
            let is_identity = op::is_variable(analysis.opcode(site)) || analysis.opcode(site) == op::FUNCTION_PARAMETER;
            let place =
                linker.place_key(site).filter(|_| is_code && !is_identity && analysis.opcode(site) != op::FUNCTION)?;
            let decorations = analysis.result(site).map_or(&[][..], |id| analysis.values[site.side].decorations(id));
            let start = decorations.iter().map(|text| crate::hash::bytes(text.as_bytes())).fold(place, mix);
            let operands = analysis.uses(site).map(|id| analysis.shared_id(site.side, id));
            Some(operands.fold(start, mix_id))
        };
        let mut added: FxHashMap<u64, VecDeque<Site>> = FxHashMap::default();
        for &site in &self.changed.new {
            key(self, site).inspect(|&key| added.entry(key).or_default().push_back(site));
        }
        for old in self.changed.old.clone() {
            let Some(new) = key(self, old).and_then(|key| added.get_mut(&key)?.pop_front()) else { continue };
            if self.link(old, new)
                && let Some((old_id, new_id)) = self.analysis.result(old).zip(self.analysis.result(new))
            {
                self.analysis.links.ids.force(OldId(old_id), NewId(new_id));
            }
        }
    }

    /// Links the instructions that changed only because something that they use was replaced.
    fn link_users(&mut self) {
        redefinitions::drop_unlikely(self.analysis, &self.changed.old);
        let mut candidates = Vec::new();
        let mut without_result: FxHashMap<u64, Both<Vec<Site>>> = FxHashMap::default();
        for &site in self.changed.old.iter().chain(&self.changed.new) {
            let (analysis, Some(key)) = (&*self.analysis, self.place_key(site)) else { continue };
            match analysis.result(site) {
                None if analysis.is_in_function(site) && !analysis.is_debug(site) => {
                    without_result.entry(key).or_default()[site.side].push(site)
                }
                Some(id) if site.side == Side::Old => {
                    let counterpart = analysis.links.ids.counterpart(Side::Old, id);
                    let new = counterpart.and_then(|id| analysis.definition(Side::New, id));
                    candidates.extend(new.filter(|&new| self.place_key(new) == Some(key)).map(|new| (site, new)));
                }
                _ => {}
            }
        }
        for alike in without_result.into_values() {
            candidates.extend(self.line_up(alike));
        }
        candidates.sort_unstable_by_key(|&(old, _)| self.analysis.order[old].rank);
        for (old, new) in candidates {
            if self.is_mere_user(old, new) {
                self.link(old, new);
            }
        }
    }

    /// Pairs instructions in order if there are as many, and else those whose first operand is theirs alone.
    fn line_up(&self, alike: Both<Vec<Site>>) -> Vec<(Site, Site)> {
        if alike.old.len() == alike.new.len() {
            return alike.old.into_iter().zip(alike.new).collect();
        }
        let mut by_operand: FxHashMap<_, Both<Vec<Site>>> = FxHashMap::default();
        for site in alike.old.into_iter().chain(alike.new) {
            let first = self.analysis.uses(site).next().map(|id| self.analysis.shared_id(site.side, id));
            by_operand.entry(first).or_default()[site.side].push(site);
        }
        let sole = |sites: Both<Vec<Site>>| match (&sites.old[..], &sites.new[..]) {
            (&[old], &[new]) => Some((old, new)),
            _ => None,
        };
        by_operand.into_values().filter_map(sole).collect()
    }

    /// Whether each difference between two instructions is a replacement that another line of a rule can state. One
    /// that now takes another of the values that were always there, or another number, has changed itself.
    fn is_mere_user(&self, old: Site, new: Site) -> bool {
        let analysis = &*self.analysis;
        let (mut differences, mut new_values, mut retyped_values, mut has_other_type) = (0, 0, 0, false);
        for pair in operand_pairs(analysis, old.position, new.position) {
            if analysis.links.are_same(pair.old, pair.new) {
                continue;
            }
            differences += 1;
            let ends = [(Side::Old, pair.old), (Side::New, pair.new)];
            let type_essences = ends.map(|(side, id)| analysis.type_essence(side, id));
            if ends.iter().any(|&(side, id)| analysis.is_label(side, id)) {
                if analysis.opcode(new) != op::PHI || block_with_same_end(analysis, pair.old) != Some(pair.new) {
                    return false;
                }
            } else if ends.iter().all(|&(side, id)| analysis.is_type(side, id)) {
                has_other_type = true;
            } else if ends.iter().all(|&(side, id)| analysis.is_constant(side, id)) {
                let is_same_number = analysis.values.old.essence(pair.old) == analysis.values.new.essence(pair.new);
                if !is_same_number || type_essences[0] != type_essences[1] {
                    return false;
                }
            } else if ends.iter().any(|&(side, id)| analysis.one_sided_local(side, id).is_some()) {
                new_values += 1;
                retyped_values += usize::from(type_essences[0] != type_essences[1]);
            } else if !ends.iter().any(|&(side, id)| is_one_sided_variable(analysis, side, id)) {
                return false;
            }
        }
        let is_rewritten = retyped_values > 1 || has_other_type && new_values > 0;
        let has_moved_only =
            differences == 0 && (analysis.is_debug(new) || !analysis.is_in_function(new) || floats(analysis, new));
        !is_rewritten && !has_moved_only
    }
}

fn floats(analysis: &Analysis, site: Site) -> bool {
    analysis.program(site.side).setting(site.position).floats
}

fn is_one_sided_variable(analysis: &Analysis, side: Side, id: Id) -> bool {
    analysis.is_one_sided(side, id) && analysis.program(side).defining_opcode(id).is_some_and(op::is_variable)
}
