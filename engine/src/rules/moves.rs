//! Says what an edit moves its effects past.

use super::analysis::Analysis;
use super::effect_order::Rank;
use super::effects::{self, Effect};
use super::memory::Footprint;
use crate::grammar::op;
use crate::model::Side;
use crate::model::rule::{Aliasing, Border, Gap, Passed};
use crate::render::Site;
use std::collections::BTreeSet;
use std::ops::Range;

/// How many instructions are looked at to say what a move passes.
const LONGEST_MOVE: u32 = 2_000;

/// The effects of an edit that moves some.
pub(super) struct Move<'a> {
    analysis: &'a Analysis<'a>,
    /// What its instructions use, and what those of them use that do more than read.
    used: Footprint,
    written: Footprint,
}

impl<'a> Move<'a> {
    pub fn of(analysis: &'a Analysis<'a>, sites: &[Site]) -> Move<'a> {
        let (mut used, mut written) = (Footprint::default(), Footprint::default());
        for &site in sites {
            used.add(analysis.footprint(site));
            if !analysis.order[site].effect.only_reads() {
                written.add(analysis.footprint(site));
            }
        }
        Move { analysis, used, written }
    }

    /// `ranks` are the new side's, from just after the kept effect before the gap to the one at its end.
    pub fn across(&self, ranks: Range<Rank>, leaves_block: bool) -> Gap {
        let gap = Gap { leaves_block, is_crossed: true, ..Gap::default() };
        let too_long = Gap { is_too_long: true, ..gap.clone() };
        if ranks.len() > LONGEST_MOVE as usize {
            return too_long;
        }
        let (borders, ranks) = if leaves_block { self.borders(ranks) } else { (BTreeSet::new(), ranks) };
        if ranks.len() > LONGEST_MOVE as usize {
            return Gap { borders, ..too_long };
        }
        let kept = self.sites(ranks).filter(|&site| self.analysis.partner(site).is_some());
        Gap { borders, passes: kept.filter_map(|site| self.passing(site)).collect(), ..gap }
    }

    fn sites(&self, ranks: Range<Rank>) -> impl Iterator<Item = Site> + use<'a> {
        let order = &self.analysis.order;
        ranks.filter_map(|rank| order.site_at(Side::New, rank))
    }

    /// The untouched constructs that hold one end of the stretch and not the other. What enters or leaves a loop passes
    /// all of it, so the stretch grows to that.
    fn borders(&self, ranks: Range<Rank>) -> (BTreeSet<Border>, Range<Rank>) {
        let (analysis, program) = (self.analysis, self.analysis.program(Side::New));
        let (mut borders, mut whole) = (BTreeSet::new(), ranks.clone());
        let function = self.sites(ranks.clone()).find_map(|site| program.setting(site.position).function);
        let Some(function) = function.map(|index| &program.functions[index as usize]) else { return (borders, whole) };
        for header in &function.blocks {
            let merge = Site { side: Side::New, position: header.end.saturating_sub(2) };
            let is_loop = analysis.opcode(merge) == op::LOOP_MERGE;
            let is_kept =
                (is_loop || analysis.opcode(merge) == op::SELECTION_MERGE) && analysis.partner(merge).is_some();
            let after = program
                .id_operand(merge.position, 0)
                .filter(|_| is_kept)
                .and_then(|id| analysis.definition(Side::New, id));
            let Some(after) = after else { continue };
            // A loop's header runs each time round, and a selection's only once.
            let first = if is_loop { Site { position: header.start, ..merge } } else { merge };
            let construct = analysis.order[first].rank..analysis.order[after].rank;
            let [holds_start, holds_end] =
                [ranks.start, ranks.end].map(|next| construct.contains(&next.saturating_sub(1)));
            borders.extend(match (holds_start, holds_end, is_loop) {
                (true, false, true) => Some(Border::OutOfLoop),
                (true, false, false) => Some(Border::OutOfSelection),
                (false, true, true) => Some(Border::IntoLoop),
                (false, true, false) => Some(Border::IntoSelection),
                _ => None,
            });
            if is_loop && holds_start != holds_end {
                whole = whole.start.min(construct.start)..whole.end.max(construct.end);
            }
        }
        (borders, whole)
    }

    fn passing(&self, site: Site) -> Option<(Passed, Aliasing)> {
        let (opcode, footprint) = (self.analysis.opcode(site), self.analysis.footprint(site));
        let passed = match self.analysis.order[site].effect {
            Effect::Control if effects::ends_invocation(opcode) => Passed::Other,
            Effect::None | Effect::Control => return None,
            // Two reads never get in each other's way.
            Effect::Load | Effect::Read => return Some((Passed::Read, self.written.aliasing(&footprint))),
            Effect::Store => Passed::Store,
            Effect::Other if opcode == op::FUNCTION_CALL => Passed::Call,
            Effect::Other => Passed::Other,
        };
        Some((passed, self.used.aliasing(&footprint)))
    }
}
