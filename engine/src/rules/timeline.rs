//! Where each instruction stands among the effects that both modules share.
//!
//! A *fence* is an instruction with an effect that is on both sides. Two instructions stand in the same place, whichever
//! side each is on, if they follow the same fence. Blocks count in structured order, as their order in a file means nothing.

use super::effects::{self, Effect};
use crate::grammar::op;
use crate::hash::mix;
use crate::maybe::Maybe;
use crate::model::{Both, Side};
use crate::module::Position;
use crate::render::{Pair, Site};
use crate::script::{NewId, OldId};
use std::ops::Index;

/// An instruction's place in its module, when the blocks are in structured order.
pub(super) type Rank = u32;

#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub effect: Effect,
    pub rank: Rank,
    /// The new side's rank of the last fence before it.
    pub fence: Rank,
    /// The same for the last label that is a fence.
    pub shared_block: Rank,
    /// The position of its own block's label, or of its function before the first.
    pub label: Position,
    /// How many effects other than loads come before it in its own block.
    pub earlier_effects: u32,
}

pub(super) struct Timeline {
    moments: Both<Vec<Moment>>,
    /// The position of each rank.
    order: Both<Vec<Position>>,
}

impl Index<Site> for Timeline {
    type Output = Moment;
    fn index(&self, site: Site) -> &Moment {
        &self.moments[site.side][site.position as usize]
    }
}

impl Timeline {
    pub fn new(pair: &Pair) -> Timeline {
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
        let moments = Both::from_fn(|side| {
            let program = pair[side].program;
            let effects = effects::of_program(program);
            let mut moments: Vec<Moment> =
                effects.into_iter().map(|effect| Moment { effect, ..Moment::default() }).collect();
            let (mut label, mut earlier_effects) = (0, 0);
            for (rank, &position) in (0..).zip(&order[side]) {
                if matches!(program.opcode(position), op::LABEL | op::FUNCTION) {
                    (label, earlier_effects) = (position, 0);
                }
                let moment = &mut moments[position as usize];
                *moment = Moment { rank, label, earlier_effects, ..*moment };
                earlier_effects += u32::from(matches!(moment.effect, Effect::Read | Effect::Store | Effect::Other));
            }
            moments
        });
        Timeline { moments, order }
    }

    /// Takes the instructions that have a partner and an effect for fences.
    pub fn set_fences(&mut self, pair: &Pair, partners: &Both<Vec<Maybe>>) {
        for side in Side::BOTH {
            let program = pair[side].program;
            for function in &program.functions {
                let start = start_on_new_side(pair, side, function.range.start);
                let (mut fence, mut shared_block) = (start, start);
                for rank in function.range.clone() {
                    let position = self.order[side][rank as usize];
                    let moment = &mut self.moments[side][position as usize];
                    (moment.fence, moment.shared_block) = (fence, shared_block);
                    let Some(partner) = partners[side][position as usize].get() else { continue };
                    let on_new_side = self.moments.new[if side == Side::New { position } else { partner } as usize];
                    if on_new_side.effect.is_ordered() {
                        fence = on_new_side.rank;
                    }
                    if program.opcode(position) == op::LABEL {
                        shared_block = fence;
                    }
                }
            }
        }
    }

    pub fn site_at(&self, side: Side, rank: Rank) -> Option<Site> {
        Some(Site { side, position: *self.order[side].get(rank as usize)? })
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
