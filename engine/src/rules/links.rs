//! Finds the changed instructions that are the same on both sides, apart from operands that were replaced.
//!
//! The matcher wants the smallest diff, and so shows one edit in different ways: a new value after `%r` either changes
//! all the users of `%r`, or takes the ID `%r` from its producer. Here both become "uses of A now use B".

use super::redefinitions;
use super::scene::{Scene, mix_id};
use super::timeline::Rank;
use crate::grammar::op;
use crate::hash::mix;
use crate::maybe::Maybe;
use crate::model::{Both, Side};
use crate::module::{Class, Id, PerId, Position};
use crate::render::{Pair, Site};
use crate::script::{IdMap, NewId, OldId, Row};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

pub(super) struct Links {
    /// For each instruction, the one that is the same on the other side.
    pub partners: Both<Vec<Maybe>>,
    /// Which IDs stand for the same thing. Inside functions it can differ from the matcher's map.
    pub ids: IdMap,
    pub substitutions: Vec<Substitution>,
    /// Instructions that the diff keeps only because the matcher gave their operands' IDs to values of other types.
    pub reopened: Vec<Site>,
    /// How often each old ID is used by code that has a partner.
    pub uses_by_partners: PerId<u32>,
}

/// Instructions that are otherwise the same use `new` where they used `old`.
pub(super) struct Substitution {
    pub old: Id,
    pub new: Id,
    /// Each user's position in the new module, and the operand's index.
    pub users: Vec<(Position, usize)>,
}

/// The IDs that two instructions have in one operand.
#[derive(Clone, Copy)]
pub(super) struct OperandPair {
    pub old: Id,
    pub new: Id,
    pub index: usize,
}

impl Links {
    pub fn of_script(pair: &Pair) -> Links {
        let partners = Both::from_fn(|side| vec![Maybe::NONE; pair[side].program.instructions.len()]);
        let mut links = Links {
            partners,
            ids: pair.script.map.clone(),
            substitutions: Vec::new(),
            reopened: Vec::new(),
            uses_by_partners: pair.old.program.per_id(0),
        };
        for row in &pair.script.rows {
            if let Row::Kept(old, new) = *row {
                links.set_partners(old, new);
            }
        }
        links
    }

    fn set_partners(&mut self, old: Position, new: Position) {
        (self.partners.old[old as usize], self.partners.new[new as usize]) = (Some(new).into(), Some(old).into());
    }

    pub fn are_same(&self, old: Id, new: Id) -> bool {
        self.ids.to_new(OldId(old)) == Some(NewId(new))
    }
}

pub(super) fn find(scene: &mut Scene) {
    reopen_rewritten(scene);
    scene.timeline.set_fences(scene.pair, &scene.links.partners);
    let changed = Both::from_fn(|side| {
        let mut sites: Vec<Site> = scene.changed_sites().filter(|site| site.side == side).collect();
        sites.sort_unstable_by_key(|&site| scene.timeline[site].rank);
        sites
    });
    let mut linker = Linker {
        reopened: scene.links.reopened.iter().copied().collect(),
        scene,
        changed,
        linked_effects: FxHashMap::default(),
    };
    linker.link_equal();
    linker.link_users();
    let changed = linker.changed;
    redefinitions::settle(scene, &changed);
    scene.timeline.set_fences(scene.pair, &scene.links.partners);
    scene.links.substitutions = substitutions(scene);
    let users: Vec<Position> = partners_that_use_values(scene).map(|(old, _)| old).collect();
    let old = &scene.pair.old;
    for id in users.into_iter().filter(|&user| !old.is_debug[user as usize]).flat_map(|user| old.program.uses(user)) {
        scene.links.uses_by_partners[id] += 1;
    }
}

/// A store of a scalar through a new pointer is not the store of a vector that stood there, whatever the IDs say.
fn reopen_rewritten(scene: &mut Scene) {
    let is_rewritten = |&(old, new): &(Position, Position)| {
        let is_retyped = |pair: &OperandPair| {
            let is_redefined = scene.definition(Side::New, pair.new).is_some_and(|site| scene.partner(site).is_none());
            is_redefined && scene.type_essence(Side::Old, pair.old) != scene.type_essence(Side::New, pair.new)
        };
        scene.program(Side::New).opcode(new) == op::STORE
            && operand_pairs(scene, old, new).filter(is_retyped).count() > 1
    };
    for (old, new) in Vec::from_iter(partners_that_use_values(scene).filter(is_rewritten)) {
        (scene.links.partners.old[old as usize], scene.links.partners.new[new as usize]) = (Maybe::NONE, Maybe::NONE);
        scene.links.reopened.extend([Site { side: Side::Old, position: old }, Site { side: Side::New, position: new }]);
    }
}

/// Every ID that partners do not agree in.
pub(super) fn substitutions(scene: &Scene) -> Vec<Substitution> {
    let (mut found, mut known) = (Vec::<Substitution>::new(), FxHashMap::default());
    for (old, new) in partners_that_use_values(scene) {
        for operand in operand_pairs(scene, old, new).filter(|pair| !scene.links.are_same(pair.old, pair.new)) {
            let index = *known.entry((operand.old, operand.new)).or_insert(found.len());
            if index == found.len() {
                found.push(Substitution { old: operand.old, new: operand.new, users: Vec::new() });
            }
            found[index].users.push((new, operand.index));
        }
    }
    found
}

/// Annotations only describe their IDs, and an entry point only lists them.
pub(super) fn partners_that_use_values<'a>(scene: &'a Scene) -> impl Iterator<Item = (Position, Position)> + 'a {
    let partners = (0..).zip(&scene.links.partners.new).filter_map(|(new, old)| Some((old.get()?, new)));
    partners.filter(|&(_, new)| !describes_only(scene.program(Side::New).opcode(new)))
}

fn describes_only(opcode: u32) -> bool {
    op::is_annotation(opcode) || opcode == op::ENTRY_POINT
}

/// The ID operands of two instructions of one shape. A phi's pairs are lined up by the blocks that they come from.
pub(super) fn operand_pairs<'a>(
    scene: &'a Scene,
    old: Position,
    new: Position,
) -> impl Iterator<Item = OperandPair> + 'a {
    let (before, after) = (scene.program(Side::Old).operands(old), scene.program(Side::New).operands(new));
    let phi_order = phi_order(scene, old, new);
    after.iter().enumerate().filter_map(move |(index, operand)| {
        let old_index = phi_order.as_ref().map_or(index, |order| order[index]);
        Some(OperandPair { old: before.get(old_index)?.id()?, new: operand.id()?, index })
    })
}

/// For each operand of a new phi, the index of its like in the old one.
fn phi_order(scene: &Scene, old: Position, new: Position) -> Option<Vec<usize>> {
    let (before, after) = (scene.program(Side::Old), scene.program(Side::New));
    before.unordered_operands(old).and(after.unordered_operands(new)).filter(|_| after.opcode(new) == op::PHI)?;
    let labels = |program: &crate::program::Program, phi| -> Vec<(Id, usize)> {
        program.uses(phi).zip(0..).skip(2).step_by(2).collect()
    };
    let (old_labels, new_labels) = (labels(before, old), labels(after, new));
    let order_by = |counterpart: &dyn Fn(Id) -> Option<Id>| {
        let mut free: FxHashMap<Option<Id>, usize> = old_labels.iter().map(|&(id, at)| (counterpart(id), at)).collect();
        let mut order = vec![0];
        for &(label, _) in &new_labels {
            let index = free.remove(&Some(label))?;
            order.extend([index - 1, index]);
        }
        Some(order)
    };
    let by_id = |label: Id| scene.links.ids.counterpart(Side::Old, label);
    order_by(&by_id).or_else(|| order_by(&|label| block_with_same_end(scene, label).or(by_id(label))))
}

/// The new block that ends with the branch that ended this old one.
pub(super) fn block_with_same_end(scene: &Scene, label: Id) -> Option<Id> {
    let old = scene.program(Side::Old);
    let function = &old.functions[old.owner(label)? as usize];
    let end = function.blocks[function.block_starting_at(old.definition(label)?)?].end - 1;
    let partner = scene.partner(Site { side: Side::Old, position: end }).filter(|_| op::is_branch(old.opcode(end)))?;
    scene.program(Side::New).result(scene.timeline[partner].label)
}

struct Linker<'a, 'b> {
    scene: &'a mut Scene<'b>,
    /// In structured order.
    changed: Both<Vec<Site>>,
    reopened: FxHashSet<Site>,
    /// For each fence, the ranks of the effects after it that are linked, old to new.
    linked_effects: FxHashMap<Rank, BTreeMap<Rank, Rank>>,
}

impl Linker<'_, '_> {
    /// What two instructions must agree in to be partners, apart from their IDs.
    fn place_key(&self, site: Site) -> Option<u64> {
        let scene = &*self.scene;
        let (program, moment) = (scene.program(site.side), scene.timeline[site]);
        let opcode = program.opcode(site.position);
        let is_reopened = opcode == op::STORE && self.reopened.contains(&site);
        let is_pinned = program.operands(site.position).iter().any(|operand| operand.class == Class::Pinned);
        let is_broken = program.place(site.position).broken.any();
        let is_frame = matches!(opcode, op::LABEL | op::FUNCTION_END);
        if is_reopened || is_pinned || is_broken || is_frame || describes_only(opcode) || scene.partner(site).is_some()
        {
            return None;
        }
        let place = match moment.effect.is_ordered() || scene.is_debug(site) {
            true => moment.fence,
            false if opcode == op::PHI => scene.shared_id(site.side, program.result(moment.label)?).1.0,
            false => moment.shared_block,
        };
        Some(mix(program.placed_shape(site.position), place.into()))
    }

    /// Makes two instructions partners, unless that would hide that their effects changed places.
    fn link(&mut self, old: Site, new: Site) -> bool {
        let (before, after) = (self.scene.timeline[old], self.scene.timeline[new]);
        if before.effect.is_ordered() || after.effect.is_ordered() {
            let linked = self.linked_effects.entry(after.fence).or_default();
            let follows_earlier = linked.range(..before.rank).next_back().is_none_or(|(_, &rank)| rank < after.rank);
            let precedes_later = linked.range(before.rank..).next().is_none_or(|(_, &rank)| after.rank < rank);
            if !(follows_earlier && precedes_later) {
                return false;
            }
            linked.insert(before.rank, after.rank);
        }
        self.scene.links.set_partners(old.position, new.position);
        true
    }

    /// Links the instructions that differ in nothing but their result's ID.
    fn link_equal(&mut self) {
        let key = |linker: &Linker, site: Site| {
            let scene = &*linker.scene;
            let is_code = scene.is_in_function(site) && !scene.is_debug(site);
            let is_identity = op::is_variable(scene.opcode(site)) || scene.opcode(site) == op::FUNCTION_PARAMETER;
            let place =
                linker.place_key(site).filter(|_| is_code && !is_identity && scene.opcode(site) != op::FUNCTION)?;
            let decorations = scene.result(site).map_or(&[][..], |id| scene.values[site.side].decorations(id));
            let start = decorations.iter().map(|text| crate::hash::bytes(text.as_bytes())).fold(place, mix);
            let operands = scene.uses(site).map(|id| scene.shared_id(site.side, id));
            Some(operands.fold(start, mix_id))
        };
        let mut added: FxHashMap<u64, VecDeque<Site>> = FxHashMap::default();
        for &site in &self.changed.new {
            key(self, site).inspect(|&key| added.entry(key).or_default().push_back(site));
        }
        for old in self.changed.old.clone() {
            let Some(new) = key(self, old).and_then(|key| added.get_mut(&key)?.pop_front()) else { continue };
            if self.link(old, new)
                && let Some((old_id, new_id)) = self.scene.result(old).zip(self.scene.result(new))
            {
                self.scene.links.ids.force(OldId(old_id), NewId(new_id));
            }
        }
    }

    /// Links the instructions that changed only because something that they use was replaced.
    fn link_users(&mut self) {
        redefinitions::drop_unlikely(self.scene, &self.changed.old);
        let mut candidates = Vec::new();
        let mut without_result: FxHashMap<u64, Both<Vec<Site>>> = FxHashMap::default();
        for &site in self.changed.old.iter().chain(&self.changed.new) {
            let (scene, Some(key)) = (&*self.scene, self.place_key(site)) else { continue };
            match scene.result(site) {
                None if scene.is_in_function(site) && !scene.is_debug(site) => {
                    without_result.entry(key).or_default()[site.side].push(site)
                }
                Some(id) if site.side == Side::Old => {
                    let counterpart = scene.links.ids.counterpart(Side::Old, id);
                    let new = counterpart.and_then(|id| scene.definition(Side::New, id));
                    candidates.extend(new.filter(|&new| self.place_key(new) == Some(key)).map(|new| (site, new)));
                }
                _ => {}
            }
        }
        for alike in without_result.into_values() {
            candidates.extend(self.line_up(alike));
        }
        candidates.sort_unstable_by_key(|&(old, _)| self.scene.timeline[old].rank);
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
            let first = self.scene.uses(site).next().map(|id| self.scene.shared_id(site.side, id));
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
        let scene = &*self.scene;
        let (mut differences, mut new_values, mut retyped_values, mut has_other_type) = (0, 0, 0, false);
        for pair in operand_pairs(scene, old.position, new.position) {
            if scene.links.are_same(pair.old, pair.new) {
                continue;
            }
            differences += 1;
            let ends = [(Side::Old, pair.old), (Side::New, pair.new)];
            let type_essences = ends.map(|(side, id)| scene.type_essence(side, id));
            if ends.iter().any(|&(side, id)| scene.is_label(side, id)) {
                if scene.opcode(new) != op::PHI || block_with_same_end(scene, pair.old) != Some(pair.new) {
                    return false;
                }
            } else if ends.iter().all(|&(side, id)| scene.is_type(side, id)) {
                has_other_type = true;
            } else if ends.iter().all(|&(side, id)| scene.is_constant(side, id)) {
                let is_same_number = scene.values.old.essence(pair.old) == scene.values.new.essence(pair.new);
                if !is_same_number || type_essences[0] != type_essences[1] {
                    return false;
                }
            } else if ends.iter().any(|&(side, id)| scene.one_sided_local(side, id).is_some()) {
                new_values += 1;
                retyped_values += usize::from(type_essences[0] != type_essences[1]);
            } else if !ends.iter().any(|&(side, id)| is_one_sided_variable(scene, side, id)) {
                return false;
            }
        }
        let is_rewritten = retyped_values > 1 || has_other_type && new_values > 0;
        let has_moved_only =
            differences == 0 && (scene.is_debug(new) || !scene.is_in_function(new) || floats(scene, new));
        !is_rewritten && !has_moved_only
    }
}

fn floats(scene: &Scene, site: Site) -> bool {
    scene.program(site.side).place(site.position).floats
}

fn is_one_sided_variable(scene: &Scene, side: Side, id: Id) -> bool {
    scene.is_one_sided(side, id) && scene.program(side).defining_opcode(id).is_some_and(op::is_variable)
}
