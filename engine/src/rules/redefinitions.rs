//! Decides which new value takes the place of which old one, though another instruction computes it.
//!
//! Such a value is all that connects its producer with its users, so edits are cut there. The matcher also pairs values
//! that only look alike, and misses those whose users changed too.

use super::links;
use super::scene::{Scene, mix_id};
use crate::grammar::op;
use crate::hash;
use crate::model::{Both, Side};
use crate::module::Id;
use crate::render::Site;
use crate::script::{NewId, OldId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The sources of a value that has more than this count as one.
const MOST_SOURCES: usize = 12;

/// The value that an instruction without a partner computes.
fn computed_value(scene: &Scene, site: Site) -> Option<Id> {
    let opcode = scene.opcode(site);
    let has_identity = matches!(opcode, op::LABEL | op::FUNCTION | op::FUNCTION_PARAMETER) || op::is_variable(opcode);
    let is_code = scene.is_in_function(site) && !scene.is_debug(site);
    scene.result(site).filter(|_| is_code && !has_identity && scene.partner(site).is_none())
}

/// The old values that a partnered instruction uses where its partner uses their counterpart.
fn witnessed(scene: &Scene) -> FxHashSet<Id> {
    let operands = links::partners_that_use_values(scene).flat_map(|(old, new)| links::operand_pairs(scene, old, new));
    operands.filter(|pair| scene.links.are_same(pair.old, pair.new)).map(|pair| pair.old).collect()
}

/// Unpairs the values that nothing but the matcher's guess ties together: their instructions are of different shapes,
/// and no instruction that stays uses them.
pub(super) fn drop_unlikely(scene: &mut Scene, removed: &[Site]) {
    let witnessed = witnessed(scene);
    for &site in removed {
        let Some(id) = computed_value(scene, site).filter(|id| !witnessed.contains(id)) else { continue };
        let counterpart = scene.links.ids.counterpart(Side::Old, id).and_then(|id| scene.definition(Side::New, id));
        let shape = |site: Site| scene.program(site.side).shape(site.position);
        if counterpart.is_some_and(|new| shape(new) != shape(site)) {
            scene.links.ids.unpair(OldId(id));
        }
    }
}

pub(super) fn settle(scene: &mut Scene, changed: &Both<Vec<Site>>) {
    let witnessed = witnessed(scene);
    for &site in &changed.old {
        if let Some(id) = computed_value(scene, site).filter(|id| !witnessed.contains(id)) {
            scene.links.ids.unpair(OldId(id));
        }
    }
    pair_by_users(scene);
    pair_by_sources(scene, changed);
}

/// A new value that alone takes over the uses of a removed one is that value's new definition.
fn pair_by_users(scene: &mut Scene) {
    let substitutions = links::substitutions(scene);
    let mut counts: FxHashMap<(Side, Id), usize> = FxHashMap::default();
    for end in substitutions.iter().flat_map(|each| [(Side::Old, each.old), (Side::New, each.new)]) {
        *counts.entry(end).or_default() += 1;
    }
    for each in substitutions {
        let is_free = |side, id| {
            let is_computed = scene.one_sided_local(side, id).and_then(|site| computed_value(scene, site)).is_some();
            is_computed && counts[&(side, id)] == 1
        };
        if is_free(Side::Old, each.old) && is_free(Side::New, each.new) {
            scene.links.ids.pair(OldId(each.old), NewId(each.new));
        }
    }
}

/// Pairs the values of one type that are computed from the same untouched values in the same block.
fn pair_by_sources(scene: &mut Scene, changed: &Both<Vec<Site>>) {
    let mut alike: FxHashMap<_, Both<Vec<Id>>> = FxHashMap::default();
    let used = Both::from_fn(|side| {
        let ids = changed[side].iter().flat_map(|&site| scene.uses(site));
        FxHashSet::from_iter(ids.map(|id| scene.shared_id(side, id)))
    });
    for side in Side::BOTH {
        // A constant counts if the other side's changes use it too.
        let is_source = |&id: &Id| match scene.program(side).defining_opcode(id) {
            Some(opcode) if op::is_plain_constant(opcode) => used[side.other()].contains(&scene.shared_id(side, id)),
            Some(opcode) => !op::is_type(opcode) && !matches!(opcode, op::EXT_INST_IMPORT | op::FUNCTION),
            None => true,
        };
        let mut sources_of: FxHashMap<Id, Vec<u64>> = FxHashMap::default();
        for &site in &changed[side] {
            let Some(id) = computed_value(scene, site) else { continue };
            let mut sources = Vec::new();
            for operand in scene.uses(site).filter(is_source) {
                match sources_of.get(&operand) {
                    Some(inherited) => sources.extend(inherited),
                    None => sources.push(mix_id(0, scene.shared_id(side, operand))),
                }
            }
            sources.sort_unstable();
            sources.dedup();
            let all_sources = hash::unordered(sources.iter().copied());
            if !sources.is_empty() {
                let of_type = scene.type_of(side, id).map(|of| scene.shared_id(side, of));
                alike.entry((scene.timeline[site].shared_block, of_type, all_sources)).or_default()[side].push(id);
            }
            sources_of.insert(id, if sources.len() > MOST_SOURCES { vec![all_sources] } else { sources });
        }
    }
    for values in alike.into_values() {
        let free = Both::from_fn(|side| {
            Vec::from_iter(values[side].iter().copied().filter(|&id| scene.is_one_sided(side, id)))
        });
        let are_all_free = free.old.len() == values.old.len() && free.new.len() == values.new.len();
        // Steps on the way to one result may differ in number, and then only the result is the same.
        let count = if free.old.len() == free.new.len() { free.old.len() } else { usize::from(are_all_free) };
        for (&old, &new) in free.old.iter().rev().zip(free.new.iter().rev()).take(count) {
            scene.links.ids.pair(OldId(old), NewId(new));
        }
    }
}
