//! The types, constants and names that come or go only because an edit needs them. A rule leaves them out, since the
//! values of its holes say all about them.

use super::Group;
use crate::grammar::op;
use crate::model::Side;
use crate::module::Id;
use crate::render::Site;
use crate::rules::analysis::Analysis;
use rspirv::spirv::Decoration;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn could_support(analysis: &Analysis, site: Site) -> bool {
    let (program, opcode) = (analysis.program(site.side), analysis.opcode(site));
    if analysis.is_in_function(site) || program.setting(site.position).broken.any() {
        return false;
    }
    if !op::is_name(opcode) && !op::is_decoration(opcode) {
        return analysis.result(site).is_some_and(|id| is_plain_and_one_sided(analysis, site.side, id));
    }
    let Some(target) = program.id_operand(site.position, 0) else { return false };
    let is_unmatched = analysis.pair.script.map.counterpart(site.side, target).is_none();
    if op::is_name(opcode) {
        return is_unmatched && program.definition(target).is_some();
    }
    let decoration = program.word_operand(site.position, 1 + usize::from(op::is_member_decoration(opcode)));
    // A type's layout and a value's precision are part of their type in all but name.
    match decoration.and_then(Decoration::from_u32) {
        Some(Decoration::Offset | Decoration::ArrayStride | Decoration::MatrixStride)
        | Some(Decoration::RowMajor | Decoration::ColMajor) => is_plain_and_one_sided(analysis, site.side, target),
        Some(Decoration::RelaxedPrecision) => is_unmatched && analysis.one_sided_local(site.side, target).is_some(),
        _ => false,
    }
}

fn is_plain_and_one_sided(analysis: &Analysis, side: Side, id: Id) -> bool {
    let is_plain = analysis.program(side).defining_opcode(id).is_some_and(|opcode| {
        op::is_type(opcode)
            || op::is_plain_constant(opcode)
            || matches!(opcode, op::STRING | op::EXT_INST_IMPORT | op::UNDEF)
    });
    is_plain && analysis.is_one_sided(side, id) && !analysis.values[side].announced.contains(&id)
}

/// Gives each candidate to the first edit that needs it. One that none needs becomes an edit itself.
pub(super) fn hand_out(analysis: &Analysis, candidates: &[Site], groups: &mut Vec<Group>) {
    let mut unassigned =
        Unassigned { analysis, left: candidates.iter().copied().collect(), annotations: FxHashMap::default() };
    for &site in candidates.iter().filter(|&&site| analysis.result(site).is_none()) {
        let target = analysis.uses(site).next();
        target.inspect(|&target| unassigned.annotations.entry((site.side, target)).or_default().push(site));
    }
    let mut order: Vec<usize> = (0..groups.len()).collect();
    order.sort_by_cached_key(|&index| {
        let is_debug = groups[index].sites().all(|site| analysis.is_debug(site));
        (is_debug, groups[index].sites().all(|site| op::is_annotation(analysis.opcode(site))))
    });
    order.into_iter().for_each(|index| unassigned.supply(&mut groups[index]));

    // The last declarations are built from the first, so they lead.
    let mut leaders = candidates.to_vec();
    leaders.sort_unstable_by_key(|&site| (analysis.result(site).is_none(), std::cmp::Reverse(site)));
    for site in leaders {
        if unassigned.left.remove(&site) {
            let mut group = Group { shown: vec![site], ..Group::default() };
            unassigned.supply(&mut group);
            groups.push(group);
        }
    }
}

struct Unassigned<'a> {
    analysis: &'a Analysis<'a>,
    left: FxHashSet<Site>,
    /// The candidates that describe each ID.
    annotations: FxHashMap<(Side, Id), Vec<Site>>,
}

impl Unassigned<'_> {
    fn supply(&mut self, group: &mut Group) {
        let mut waiting: Vec<Site> = group.sites().collect();
        while let Some(site) = waiting.pop() {
            let definitions = self.analysis.uses(site).filter_map(|id| self.analysis.definition(site.side, id));
            let annotations = self.analysis.result(site).and_then(|id| self.annotations.remove(&(site.side, id)));
            for needed in definitions.chain(annotations.into_iter().flatten()) {
                if self.left.remove(&needed) {
                    group.supports.push(needed);
                    waiting.push(needed);
                }
            }
        }
    }
}
