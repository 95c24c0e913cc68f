//! Where each instruction stands among the effects that both modules share.
//!
//! A *kept effect* is one that both sides have. Two instructions stand in the same place, whichever
//! side each is on, if they follow the same kept effect. Blocks count in structured order, as their order in a file means nothing.

use super::effects::{self, Effect};
use crate::grammar::op;
use crate::hash::mix;
use crate::model::{Both, Side};
use crate::module::Position;
use crate::render::{Pair, Site};
use crate::script::{NewId, OldId};
use nonmax::NonMaxU32;
use std::ops::Index;

/// An instruction's place in its module, when the blocks are in structured order.
pub(super) type Rank = u32;

/// An instruction's point in the order.
#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub effect: Effect,
    pub rank: Rank,
    /// The new side's rank of the last kept effect before it.
    pub kept_effect: Rank,
    /// The same for the last label that both sides have.
    pub shared_block: Rank,
    /// The position of its own block's label, or of its function before the first.
    pub label: Position,
    /// How many effects other than loads come before it in its own block.
    pub earlier_effects: u32,
}

pub(super) struct EffectOrder {
    points: Both<Vec<Point>>,
    /// The position of each rank.
    positions: Both<Vec<Position>>,
}

impl Index<Site> for EffectOrder {
    type Output = Point;
    fn index(&self, site: Site) -> &Point {
        &self.points[site.side][site.position as usize]
    }
}

impl EffectOrder {
    pub fn new(pair: &Pair) -> EffectOrder {
        let order = Both::from_fn(|side| {
            let program = pair[side].program;
            let mut order: Vec<Position> = (0..program.len()).collect();
            for function in program.functions.iter().filter(|function| function.blocks.len() > 2) {
                let blocks = program.structured_order(function, |block| block.map(|at| program.shape(at)).fold(0, mix));
                order[function.range.start as usize..function.range.end as usize]
                    .copy_from_slice(&function.sequence(&blocks));
            }
            order
        });
        let points = Both::from_fn(|side| {
            let program = pair[side].program;
            let effects = effects::of_program(program);
            let mut points: Vec<Point> =
                effects.into_iter().map(|effect| Point { effect, ..Point::default() }).collect();
            let (mut label, mut earlier_effects) = (0, 0);
            for (rank, &position) in (0..).zip(&order[side]) {
                if matches!(program.opcode(position), op::LABEL | op::FUNCTION) {
                    (label, earlier_effects) = (position, 0);
                }
                let point = &mut points[position as usize];
                *point = Point { rank, label, earlier_effects, ..*point };
                earlier_effects += u32::from(matches!(point.effect, Effect::Read | Effect::Store | Effect::Other));
            }
            points
        });
        EffectOrder { points, positions: order }
    }

    /// An effect is kept if it has a partner.
    pub fn set_kept_effects(&mut self, pair: &Pair, partners: &Both<Vec<Option<NonMaxU32>>>) {
        for side in Side::BOTH {
            let program = pair[side].program;
            for function in &program.functions {
                let start = start_on_new_side(pair, side, function.range.start);
                let (mut kept_effect, mut shared_block) = (start, start);
                for rank in function.range.clone() {
                    let position = self.positions[side][rank as usize];
                    let point = &mut self.points[side][position as usize];
                    (point.kept_effect, point.shared_block) = (kept_effect, shared_block);
                    let Some(partner) = partners[side][position as usize].map(u32::from) else { continue };
                    let on_new_side = self.points.new[if side == Side::New { position } else { partner } as usize];
                    if on_new_side.effect.is_ordered() {
                        kept_effect = on_new_side.rank;
                    }
                    if program.opcode(position) == op::LABEL {
                        shared_block = kept_effect;
                    }
                }
            }
        }
    }

    pub fn site_at(&self, side: Side, rank: Rank) -> Option<Site> {
        Some(Site { side, position: *self.positions[side].get(rank as usize)? })
    }
}

/// Where a function or its counterpart starts in the new module. A removed one gets a place of its own after the end.
fn start_on_new_side(pair: &Pair, side: Side, start: Position) -> Rank {
    if side == Side::New {
        return start;
    }
    let counterpart = pair.old.program.result(start).and_then(|id| pair.script.map.to_new(OldId(id)));
    counterpart.and_then(|NewId(id)| pair.new.program.definition(id)).unwrap_or(pair.new.program.len() + start)
}
