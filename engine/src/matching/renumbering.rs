//! Finds a map under which two modules are equal, if there is one.

use crate::canonical::CanonicalForm;
use crate::check;
use crate::hash::{self, mix};
use crate::module::Position;
use crate::program::Program;
use crate::script::{IdMap, NewId, OldId, Row, Script};

pub(super) fn find(old: &Program, new: &Program) -> Option<Script> {
    if old.len() != new.len() || census(old, |_| true) != census(new, |_| true) {
        return None;
    }
    let confirmed = |pairs: Vec<(Position, Position)>| {
        let map = map_of(old, new, pairs.iter().copied())?;
        let script = Script { map, rows: pairs.into_iter().map(|(a, b)| Row::Kept(a, b)).collect() };
        check::confirm(old, new, &script).is_ok().then_some(script)
    };
    confirmed((0..new.len()).map(|position| (position, position)).collect()).or_else(|| {
        let (old_form, new_form) = (CanonicalForm::new(old), CanonicalForm::new(new));
        confirmed((0..new.len()).zip(new_form.ranks).map(|(b, rank)| (old_form.order[rank as usize], b)).collect())
    })
}

/// A map under which the modules' code is equal, if there is one although `script` shows changed code.
pub(super) fn of_code(old: &Program, new: &Program, script: &Script) -> Option<IdMap> {
    let changed_code = |program: &Program, position: fn(Row) -> Option<Position>| {
        let is_code =
            |&position: &Position| program.setting(position).function.is_some() && !program.is_debug_itself(position);
        hash::unordered(
            script.changed_rows().filter_map(position).filter(is_code).map(|position| program.shape(position)),
        )
    };
    if changed_code(old, Row::old_position) != changed_code(new, Row::new_position)
        || !script.changed_rows().any(|row| row.old_position().is_some())
    {
        return None;
    }
    let (old_debug, new_debug) = (old.debug_instructions(), new.debug_instructions());
    let is_old_code = |position: Position| !old_debug[position as usize];
    let is_new_code = |position: Position| !new_debug[position as usize];
    let shows_code = script.changed_rows().filter_map(Row::old_position).any(is_old_code);
    if !shows_code || census(old, is_old_code) != census(new, is_new_code) {
        return None;
    }
    let (old_form, new_form) = (CanonicalForm::of_part(old, is_old_code), CanonicalForm::of_part(new, is_new_code));
    let pairs: Vec<_> = old_form.order.iter().copied().zip(new_form.order.iter().copied()).collect();
    let tie_ranks = |form: &CanonicalForm, position: Position| {
        let ties = form.ties[position as usize];
        [ties.parent, ties.previous].map(|tie| tie.map(|other| form.ranks[other as usize]))
    };
    let stand_alike = pairs.iter().all(|&(a, b)| tie_ranks(&old_form, a) == tie_ranks(&new_form, b));
    let map = map_of(old, new, pairs.iter().copied()).filter(|_| stand_alike)?;
    let are_equal = |&(a, b): &(Position, Position)| {
        super::operands_key(old, a, |id| map.to_new(OldId(id))) == super::operands_key(new, b, |id| Some(NewId(id)))
    };
    pairs.iter().all(are_equal).then_some(map)
}

/// A hash of the instructions that `keep` accepts, with their IDs and order erased.
fn census(program: &Program, keep: impl Fn(Position) -> bool) -> u64 {
    hash::unordered(
        (0..program.len()).filter(|&position| keep(position)).map(|position| mix(0, program.placed_shape(position))),
    )
}

/// The map that pairs the results of paired instructions, and undefined IDs by spelling.
pub(super) fn map_of(old: &Program, new: &Program, pairs: impl Iterator<Item = (Position, Position)>) -> Option<IdMap> {
    let mut map = IdMap::new(old, new);
    super::seeds::pair_undefined(old, new, &mut map);
    for (a, b) in pairs {
        (old.shape(a) == new.shape(b)).then_some(())?;
        if let (Some(x), Some(y)) = (old.result(a), new.result(b)) {
            map.pair(OldId(x), NewId(y)).then_some(())?;
        }
    }
    Some(map)
}
