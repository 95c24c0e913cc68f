//! Hashes of an instruction with more and more of its surroundings, by which it is recognised on the other side.

use super::indexed::{Indexed, Role};
use crate::grammar::op;
use crate::hash::stir;
use crate::module::{Id, Position};
use crate::script::NewId;
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub(super) struct Clue {
    /// The instruction with its types, constants and variables, but without the results that it uses.
    pub own: u32,
    /// With its direct inputs and users.
    pub nearby: u32,
    /// With everything that it is computed from.
    pub inputs: u32,
    /// With everything that it flows into.
    pub users: u32,
}

/// The clue for each instruction of a function, or of a part of one. `shared` gives the name that both sides know a matched ID by.
pub(super) fn clues(side: &Indexed, range: Range<Position>, shared: impl Fn(Id) -> Option<NewId>) -> Vec<Clue> {
    let mut clues = vec![Clue::default(); range.len()];
    let index = |position: Position| (position - range.start) as usize;
    let local = |id: Id| {
        let is_local = matches!(side.facts[id].role, Role::Local | Role::Label);
        side.definition(id).filter(|position| is_local && range.contains(position))
    };
    for position in range.clone() {
        let (mut own, mut nearby, mut inputs) = (side.shape(position), 0, 0);
        let is_phi = side.opcode(position) == op::PHI;
        for id in side.inputs(position) {
            match local(id) {
                // Some of a phi's inputs come later in the file, and have no clue yet.
                Some(input) if is_phi => own = stir(own, side.shape(input)),
                Some(input) if side.facts[id].role == Role::Local => {
                    nearby = stir(nearby, clues[index(input)].own.into());
                    inputs = stir(inputs, clues[index(input)].inputs.into());
                }
                Some(_) => {}
                None => own = stir(own, shared(id).map_or(side.facts[id].kind, |NewId(id)| id.0.into())),
            }
        }
        let [own, nearby, inputs] = [own, stir(own, nearby), stir(own, inputs)].map(|hash| hash as u32);
        clues[index(position)] = Clue { own, nearby, inputs, users: 0 };
    }
    for position in range.clone().rev() {
        let user = clues[index(position)];
        let further_users = if side.opcode(position) == op::PHI { 0 } else { user.users.into() };
        for (operand, id) in side.inputs(position).enumerate() {
            if let Some(input) = local(id) {
                let (clue, usage) = (&mut clues[index(input)], stir(user.own.into(), operand as u64));
                clue.nearby = clue.nearby.wrapping_add(usage as u32);
                clue.users = clue.users.wrapping_add(stir(usage, further_users) as u32);
            }
        }
    }
    clues
}
