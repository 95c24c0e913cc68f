//! Decides which new value takes the place of which old one, though another instruction computes it.
//!
//! Such a value is all that connects its producer with its users, so edits are cut there. The matcher also pairs values
//! that only look alike, and misses those whose users changed too.

use super::analysis::{Analysis, mix_id};
use super::partners;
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
fn computed_value(analysis: &Analysis, site: Site) -> Option<Id> {
    let opcode = analysis.opcode(site);
    let has_identity = matches!(opcode, op::LABEL | op::FUNCTION | op::FUNCTION_PARAMETER) || op::is_variable(opcode);
    let is_code = analysis.is_in_function(site) && !analysis.is_debug(site);
    analysis.result(site).filter(|_| is_code && !has_identity && analysis.partner(site).is_none())
}

/// The old values that a partnered instruction uses where its partner uses their counterpart.
fn witnessed(analysis: &Analysis) -> FxHashSet<Id> {
    let operands =
        partners::partners_that_use_values(analysis).flat_map(|(old, new)| partners::operand_pairs(analysis, old, new));
    operands.filter(|pair| analysis.links.are_same(pair.old, pair.new)).map(|pair| pair.old).collect()
}

/// Unpairs the values that nothing but the matcher's guess ties together: their instructions are of different shapes,
/// and no instruction that stays uses them.
pub(super) fn drop_unlikely(analysis: &mut Analysis, removed: &[Site]) {
    let witnessed = witnessed(analysis);
    for &site in removed {
        let Some(id) = computed_value(analysis, site).filter(|id| !witnessed.contains(id)) else { continue };
        let counterpart =
            analysis.links.ids.counterpart(Side::Old, id).and_then(|id| analysis.definition(Side::New, id));
        let shape = |site: Site| analysis.program(site.side).shape(site.position);
        if counterpart.is_some_and(|new| shape(new) != shape(site)) {
            analysis.links.ids.unpair(OldId(id));
        }
    }
}

pub(super) fn settle(analysis: &mut Analysis, changed: &Both<Vec<Site>>) {
    let witnessed = witnessed(analysis);
    for &site in &changed.old {
        if let Some(id) = computed_value(analysis, site).filter(|id| !witnessed.contains(id)) {
            analysis.links.ids.unpair(OldId(id));
        }
    }
    pair_by_users(analysis);
    pair_by_sources(analysis, changed);
}

/// A new value that alone takes over the uses of a removed one is that value's new definition.
fn pair_by_users(analysis: &mut Analysis) {
    let substitutions = partners::substitutions(analysis);
    let mut counts: FxHashMap<(Side, Id), usize> = FxHashMap::default();
    for end in substitutions.iter().flat_map(|each| [(Side::Old, each.old), (Side::New, each.new)]) {
        *counts.entry(end).or_default() += 1;
    }
    for each in substitutions {
        let is_free = |side, id| {
            let is_computed =
                analysis.one_sided_local(side, id).and_then(|site| computed_value(analysis, site)).is_some();
            is_computed && counts[&(side, id)] == 1
        };
        if is_free(Side::Old, each.old) && is_free(Side::New, each.new) {
            analysis.links.ids.pair(OldId(each.old), NewId(each.new));
        }
    }
}

/// Pairs the values of one type that are computed from the same untouched values in the same block.
fn pair_by_sources(analysis: &mut Analysis, changed: &Both<Vec<Site>>) {
    let mut alike: FxHashMap<_, Both<Vec<Id>>> = FxHashMap::default();
    let used = Both::from_fn(|side| {
        let ids = changed[side].iter().flat_map(|&site| analysis.uses(site));
        FxHashSet::from_iter(ids.map(|id| analysis.shared_id(side, id)))
    });
    for side in Side::BOTH {
        // A constant counts if the other side's changes use it too.
        let is_source = |&id: &Id| match analysis.program(side).defining_opcode(id) {
            Some(opcode) if op::is_plain_constant(opcode) => used[side.other()].contains(&analysis.shared_id(side, id)),
            Some(opcode) => !op::is_type(opcode) && !matches!(opcode, op::EXT_INST_IMPORT | op::FUNCTION),
            None => true,
        };
        let mut sources_of: FxHashMap<Id, Vec<u64>> = FxHashMap::default();
        for &site in &changed[side] {
            let Some(id) = computed_value(analysis, site) else { continue };
            let mut sources = Vec::new();
            for operand in analysis.uses(site).filter(is_source) {
                match sources_of.get(&operand) {
                    Some(inherited) => sources.extend(inherited),
                    None => sources.push(mix_id(0, analysis.shared_id(side, operand))),
                }
            }
            sources.sort_unstable();
            sources.dedup();
            let all_sources = hash::unordered(sources.iter().copied());
            if !sources.is_empty() {
                let of_type = analysis.type_of(side, id).map(|of| analysis.shared_id(side, of));
                alike.entry((analysis.order[site].shared_block, of_type, all_sources)).or_default()[side].push(id);
            }
            sources_of.insert(id, if sources.len() > MOST_SOURCES { vec![all_sources] } else { sources });
        }
    }
    for values in alike.into_values() {
        let free = Both::from_fn(|side| {
            Vec::from_iter(values[side].iter().copied().filter(|&id| analysis.is_one_sided(side, id)))
        });
        let are_all_free = free.old.len() == values.old.len() && free.new.len() == values.new.len();
        // Steps on the way to one result may differ in number, and then only the result is the same.
        let count = if free.old.len() == free.new.len() { free.old.len() } else { usize::from(are_all_free) };
        for (&old, &new) in free.old.iter().rev().zip(free.new.iter().rev()).take(count) {
            analysis.links.ids.pair(OldId(old), NewId(new));
        }
    }
}
