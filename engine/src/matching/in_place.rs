//! Maps for modules that differ by a few instructions edited in place.
//!
//! Declarations are recognised by all that they are built from, so one edit makes strangers of everything that depends on
//! it. These maps come from the modules' structure alone.

use crate::canonical::CanonicalForm;
use crate::check;
use crate::grammar::op;
use crate::module::Position;
use crate::program::Program;
use crate::script::{IdMap, NewId, OldId};
use rustc_hash::FxHashMap;

/// With more instructions that have no like on the other side, the modules are not worth a second look.
const MOST_EDITED: i64 = 16;

/// Maps that may give a smaller diff than the one of `size` rows that is known.
pub(super) fn candidates(old: &Program, new: &Program, size: usize) -> Vec<IdMap> {
    if old.len() != new.len() || size <= 2 {
        return Vec::new();
    }
    let mut surplus: FxHashMap<u64, i64> = FxHashMap::default();
    for position in 0..old.len() {
        *surplus.entry(old.shape(position)).or_default() += 1;
        *surplus.entry(new.shape(position)).or_default() -= 1;
    }
    surplus.retain(|_, count| *count != 0);
    let edited: i64 = surplus.values().map(|count| count.abs()).sum();
    if edited > MOST_EDITED || size as i64 <= edited {
        return Vec::new();
    }
    let in_lockstep = map_of(old, new, (0..old.len()).map(|position| (position, position)));
    // An instruction that may be an edited one is known by its opcode alone.
    let form = |program: &Program| {
        CanonicalForm::with_colours(program, |position| match surplus.contains_key(&program.shape(position)) {
            true => program.opcode(position).into(),
            false => program.placed_shape(position),
        })
    };
    let by_structure =
        (edited > 0).then(|| map_of(old, new, form(old).order.into_iter().zip(form(new).order))).flatten();
    in_lockstep.into_iter().chain(by_structure).collect()
}

/// Pairs the results of paired instructions, if their opcodes agree. A constant or scalar type matches only its equal.
fn map_of(old: &Program, new: &Program, pairs: impl Iterator<Item = (Position, Position)>) -> Option<IdMap> {
    let mut pairs: Vec<(Position, Position)> = pairs.collect();
    pairs.sort_unstable();
    let mut map = IdMap::new(old, new);
    super::seeds::pair_undefined(old, new, &mut map);
    for (a, b) in pairs {
        (old.opcode(a) == new.opcode(b)).then_some(())?;
        let is_equal = || {
            super::operands_key(old, a, |id| map.to_new(OldId(id))) == super::operands_key(new, b, |id| Some(NewId(id)))
        };
        let must_be_equal = check::is_value(old.opcode(a)) || old.opcode(a) == op::EXT_INST_IMPORT;
        if let Some((x, y)) = old.result(a).zip(new.result(b)).filter(|_| !must_be_equal || is_equal()) {
            map.pair(OldId(x), NewId(y));
        }
    }
    Some(map)
}
