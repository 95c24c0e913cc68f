//! Puts the instructions of an edit in the order that its rule shows them in.
//!
//! Effects keep their order. An instruction without one comes just before its first user, wherever the compiler put it.
//! Untouched effects between the edit's own become a gap, which says what they are if the edit moves something past them.

use super::analysis::Analysis;
use super::effect_order::Rank;
use super::effects::Effect;
use super::grouping::Group;
use super::moves::Move;
use crate::grammar::op;
use crate::hash::mix;
use crate::model::rule::Gap;
use crate::model::{Both, Side};
use crate::render::Site;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// How many users are looked at to put variables and phis in order.
const MOST_USERS: usize = 2_000;

pub(super) enum Step {
    Instruction(Site),
    Gap(Gap),
    /// Effects of another edit, on one side.
    OtherEdit(Side),
}

/// A stretch between kept effects, as its shared block and its kept effect.
type Stretch = (Rank, Rank);

pub(super) fn outline<'a>(analysis: &'a Analysis<'a>, group: &'a Group) -> Vec<Step> {
    let outliner = Outliner::new(analysis, group);
    let is_declaration = |site: &Site| {
        !analysis.is_in_function(*site) || op::is_variable(analysis.opcode(*site)) && group.function.is_none()
    };
    let (mut declarations, code): (Vec<Site>, Vec<Site>) = group.shown.iter().copied().partition(is_declaration);
    let decorations: Vec<Site> = declarations.extract_if(.., |site| analysis.result(*site).is_none()).collect();

    let stretches = outliner.stretches(&code);
    let mut steps = Vec::new();
    let moved = outliner.moves_an_effect(&stretches).then(|| Move::of(analysis, &code));
    let gap = |from: Stretch, to: Stretch| match &moved {
        Some(moved) => moved.across(from.1 + 1..to.1 + 1, from.0 != to.0),
        None => Gap { leaves_block: from.0 != to.0, ..Gap::default() },
    };
    let mut previous: Option<Stretch> = None;
    for (&stretch, sites) in &stretches {
        steps.extend(previous.map(|previous| Step::Gap(gap(previous, stretch))));
        previous = Some(stretch);
        Side::BOTH.into_iter().for_each(|side| outliner.list(&sites[side], &mut steps));
    }

    // Declarations have no order of their own, so they take that of their first uses.
    let mut turns: FxHashMap<Site, usize> = FxHashMap::default();
    for site in steps.iter().filter_map(Step::site) {
        for named in analysis.uses(site).filter_map(|id| analysis.definition(site.side, id)).chain([site]) {
            let turn = turns.len();
            turns.entry(named).or_insert(turn);
        }
    }
    declarations.sort_by_key(|site| (site.side, turns.get(site).copied(), outliner.structures[site]));
    let mut decorations = decorations;
    decorations.sort_by_key(|&site| {
        let target = analysis.uses(site).next().and_then(|id| analysis.definition(site.side, id));
        let enumerants: Vec<u32> =
            analysis.program(site.side).operands(site.position).iter().filter_map(|operand| operand.word()).collect();
        (site.side, target.and_then(|target| turns.get(&target).copied()), analysis.opcode(site), enumerants)
    });
    let declared = declarations.into_iter().map(Step::Instruction);
    declared.chain(steps).chain(decorations.into_iter().map(Step::Instruction)).collect()
}

impl Step {
    pub fn site(&self) -> Option<Site> {
        match self {
            Step::Instruction(site) => Some(*site),
            Step::Gap(_) | Step::OtherEdit(_) => None,
        }
    }
}

struct Outliner<'a> {
    analysis: &'a Analysis<'a>,
    /// For each shown instruction, a hash of its opcode and those that it is computed from in the edit.
    structures: FxHashMap<Site, u64>,
}

impl<'a> Outliner<'a> {
    fn new(analysis: &'a Analysis<'a>, group: &'a Group) -> Outliner<'a> {
        let mut structures: FxHashMap<Site, u64> = FxHashMap::default();
        for &site in &group.shown {
            let operand =
                |id| analysis.definition(site.side, id).and_then(|at| structures.get(&at).copied()).unwrap_or(0);
            let extended = analysis
                .program(site.side)
                .word_operand(site.position, 2)
                .filter(|_| op::is_ext_inst(analysis.opcode(site)));
            let start = mix(analysis.opcode(site).into(), extended.unwrap_or(0).into());
            let structure = match analysis.opcode(site) {
                op::PHI => start,
                _ => analysis.uses(site).map(operand).fold(start, mix),
            };
            structures.insert(site, structure);
        }
        Outliner { analysis, structures }
    }

    /// Whether an instruction stays where it is in the rule.
    fn is_fixed(&self, site: Site) -> bool {
        let program = self.analysis.program(site.side);
        self.analysis.order[site].effect.is_ordered()
            || self.analysis.is_debug(site)
            || program.setting(site.position).floats
    }

    /// The code by stretch and side, each in the order to show it in.
    fn stretches(&self, code: &[Site]) -> BTreeMap<Stretch, Both<Vec<Site>>> {
        let order = &self.analysis.order;
        let mut first_kept_effects: FxHashMap<Rank, Rank> = FxHashMap::default();
        for point in code.iter().filter(|&&site| self.is_fixed(site)).map(|&site| order[site]) {
            first_kept_effects
                .entry(point.shared_block)
                .and_modify(|first| *first = point.kept_effect.min(*first))
                .or_insert(point.kept_effect);
        }
        let mut stretches: BTreeMap<Stretch, Both<Vec<Site>>> = BTreeMap::new();
        for block in code.chunk_by(|&a, &b| a.side == b.side && order[a].label == order[b].label) {
            let (mut fixed, free): (Vec<Site>, Vec<Site>) = block.iter().partition(|&&site| self.is_fixed(site));
            let floats = |site: Site| self.analysis.program(site.side).setting(site.position).floats;
            for floating in fixed.chunk_by_mut(|&a, &b| floats(a) && floats(b)) {
                self.sort_by_first_use(floating, code);
            }
            let mut waiting: FxHashSet<Site> = free.iter().copied().collect();
            let start = order[block[0]].shared_block;
            let mut stretch = (start, first_kept_effects.get(&start).copied().unwrap_or(start));
            // What only another block or another edit uses comes last, but before the end of its block.
            let ending =
                fixed.iter().position(|&site| op::ends_block(self.analysis.opcode(site))).unwrap_or(fixed.len());
            let mut results = self.results_among(&free, block);
            let conditions = fixed[ending..].iter().flat_map(|&site| self.analysis.uses(site));
            results.extend(
                conditions
                    .filter_map(|id| self.analysis.definition(block[0].side, id))
                    .filter(|site| waiting.contains(site)),
            );
            for &site in fixed[..ending].iter().chain(&results).chain(&fixed[ending..]) {
                if self.is_fixed(site) {
                    stretch = (order[site].shared_block, order[site].kept_effect);
                } else if !waiting.contains(&site) {
                    continue;
                }
                self.emit(site, &mut waiting, &mut stretches.entry(stretch).or_default()[site.side]);
            }
            // Only an invalid module has values that are computed from each other.
            let cyclic = free.iter().filter(|site| waiting.contains(site));
            cyclic.for_each(|&site| stretches.entry(stretch).or_default()[site.side].push(site));
        }
        stretches
    }

    /// Variables and phis have no order, so they take one from their users.
    fn sort_by_first_use(&self, floating: &mut [Site], code: &[Site]) {
        if floating.len() < 2 {
            return;
        }
        let side = floating[0].side;
        let after = code.partition_point(|&site| {
            (site.side, self.analysis.order[site].rank)
                <= (side, self.analysis.order[floating[floating.len() - 1]].rank)
        });
        let users = code[after..].iter().take(MOST_USERS).take_while(|site| site.side == side);
        let mut turns: FxHashMap<_, usize> = FxHashMap::default();
        for (turn, id) in users
            .filter(|&&site| self.analysis.opcode(site) != op::PHI)
            .flat_map(|&site| self.analysis.uses(site))
            .enumerate()
        {
            turns.entry(id).or_insert(turn);
        }
        floating.sort_by_key(|&site| {
            self.analysis.result(site).and_then(|id| turns.get(&id)).copied().unwrap_or(usize::MAX)
        });
    }

    /// Those of `free` that nothing in their block uses.
    fn results_among(&self, free: &[Site], block: &[Site]) -> Vec<Site> {
        let users = block.iter().filter(|&&site| self.analysis.opcode(site) != op::PHI);
        let used: FxHashSet<_> = users.flat_map(|&site| self.analysis.uses(site)).collect();
        let is_result = |site: &Site| self.analysis.result(*site).is_none_or(|id| !used.contains(&id));
        let mut results: Vec<Site> = free.iter().copied().filter(is_result).collect();
        results.sort_by_key(|site| self.structures[site]);
        results
    }

    /// Lists an instruction after those that it needs and that are still waiting.
    fn emit(&self, site: Site, waiting: &mut FxHashSet<Site>, listed: &mut Vec<Site>) {
        waiting.remove(&site);
        let mut stack = vec![(site, self.analysis.uses(site))];
        while let Some((top, operands)) = stack.last_mut() {
            let (top, is_phi) = (*top, self.analysis.opcode(*top) == op::PHI);
            let mut definitions = operands.filter_map(|id| self.analysis.definition(top.side, id));
            match definitions.find(|definition| !is_phi && waiting.remove(definition)) {
                Some(needed) => stack.push((needed, self.analysis.uses(needed))),
                None => {
                    listed.push(top);
                    stack.pop();
                }
            }
        }
    }

    /// Lists one side of a stretch, and marks where another edit's effects come between its own.
    fn list(&self, sites: &[Site], steps: &mut Vec<Step>) {
        let mut previous: Option<Site> = None;
        for &site in sites {
            let point = self.analysis.order[site];
            if point.effect.is_ordered()
                && let Some(earlier) = previous.replace(site).map(|previous| self.analysis.order[previous])
            {
                let own = u32::from(!matches!(earlier.effect, Effect::Load | Effect::Control));
                if earlier.label == point.label && point.earlier_effects > earlier.earlier_effects + own {
                    steps.push(Step::OtherEdit(site.side));
                }
            }
            steps.push(Step::Instruction(site));
        }
    }

    /// Whether the edit has effects on both sides, and not in the same stretches.
    fn moves_an_effect(&self, stretches: &BTreeMap<Stretch, Both<Vec<Site>>>) -> bool {
        // A block's border that moves takes effects from one block to another.
        let is_moved_label = |site: Site| {
            self.analysis.opcode(site) == op::LABEL
                && self.analysis.result(site).is_some_and(|id| !self.analysis.is_one_sided(site.side, id))
        };
        let is_effect = |site: &Site| {
            !matches!(self.analysis.order[*site].effect, Effect::None | Effect::Control) || is_moved_label(*site)
        };
        let places =
            Both::from_fn(|side| Vec::from_iter(stretches.values().map(|sites| sites[side].iter().any(is_effect))));
        places.old != places.new && places.old.contains(&true) && places.new.contains(&true)
    }
}
