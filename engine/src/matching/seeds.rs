//! Matches IDs by what they are and what they are called, before and after votes.

use super::indexed::{Indexed, Role};
use super::{Matcher, Pool};
use crate::grammar::op;
use crate::hash::{self, mix, stir};
use crate::module::{Id, PerId, Position};
use crate::program::Program;
use crate::script::{IdMap, NewId, OldId};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn pair_undefined(old: &Program, new: &Program, map: &mut IdMap) {
    let undefined = new.ids().filter(|&id| new.definition(id).is_none());
    let by_spelling: FxHashMap<_, _> = undefined.map(|id| (new.spelling(id), NewId(id))).collect();
    for id in old.ids().filter(|&id| old.definition(id).is_none()) {
        by_spelling.get(&old.spelling(id)).map(|&partner| map.pair(OldId(id), partner));
    }
}

/// A hash of each global with all that it is built from, annotations included.
fn identities(side: &Indexed) -> PerId<u64> {
    let mut identities = side.per_id(0);
    for (id, position) in side.global_ids() {
        let own = mix(side.shape(position), hash::unordered(side.annotation_shapes(id)));
        identities[id] = side.uses(position).map(|used| identities[used]).fold(own, mix);
    }
    identities
}

/// Tells equal globals apart by what is built from them, and by what else their parts are used for.
fn with_users(side: &Indexed, identities: &PerId<u64>) -> PerId<u64> {
    let mut keys = identities.clone();
    for _ in 0..2 {
        for (id, position) in side.global_ids().rev() {
            for (index, used) in (0..).zip(side.uses(position).filter(|&used| side.facts[used].role != Role::Value)) {
                keys[used] = keys[used].wrapping_add(mix(keys[id], index));
            }
        }
        for (id, position) in side.global_ids() {
            keys[id] = side.uses(position).map(|used| keys[used]).fold(keys[id], mix);
        }
    }
    keys
}

impl Matcher<'_> {
    /// Pairs that no vote may undo. If a shader reads `b` where it read `a`, that is not a renaming.
    pub(super) fn fix_certain_pairs(&self, map: &mut IdMap) {
        pair_undefined(&self.old, &self.new, map);
        self.pair_unique_globals(map, |side, id, position| {
            Some(side.name(id)).filter(|&name| name != 0 && op::is_variable(side.opcode(position)))
        });
    }

    /// A first guess for everything outside functions.
    pub(super) fn seed_globals(&self, map: &mut IdMap) {
        let (old_identities, new_identities) = (identities(&self.old), identities(&self.new));
        if self.pair_identical(map, &old_identities, &new_identities, true) {
            self.pair_identical(
                map,
                &with_users(&self.old, &old_identities),
                &with_users(&self.new, &new_identities),
                false,
            );
            self.pair_identical(map, &old_identities, &new_identities, false);
        }
        self.pair_unique_globals(map, |side, id, _| side.interface_slot(id));
        self.pair_unique_globals(map, |side, id, _| Some(side.name(id)).filter(|&name| name != 0));
        self.settle(map, false);
    }

    /// Pairs globals of equal key, from the last one down and each with its operands, so that duplicates pair
    /// consistently. Returns whether `only_unique` left any out.
    fn pair_identical(&self, map: &mut IdMap, old_keys: &PerId<u64>, new_keys: &PerId<u64>, only_unique: bool) -> bool {
        let (old, new) = (&self.old, &self.new);
        let free = new.global_ids().rev().filter(|&(id, _)| map.to_old(NewId(id)).is_none());
        let (mut pool, mut has_left_out) = (Pool::new(free.map(|(id, _)| (new_keys[id], id))), false);
        for (id, position) in old.global_ids().rev() {
            if only_unique && pool.has_several(old_keys[id]) {
                has_left_out = true;
                continue;
            }
            while map.to_new(OldId(id)).is_none()
                && let Some(partner) = pool.take(old_keys[id])
            {
                map.pair(OldId(id), NewId(partner));
            }
            let partner =
                map.to_new(OldId(id)).filter(|NewId(partner)| !only_unique && new_keys[*partner] == old_keys[id]);
            if let Some(definition) = partner.and_then(|NewId(partner)| new.definition(partner)) {
                let is_alike = |&(a, b): &(Id, Id)| {
                    matches!(old.facts[a].role, Role::Value | Role::Object) && old.facts[a].kind == new.facts[b].kind
                };
                for (a, b) in old.uses(position).zip(new.uses(definition)).filter(is_alike) {
                    map.pair(OldId(a), NewId(b));
                }
            }
        }
        has_left_out
    }

    fn pair_unique_globals(&self, map: &mut IdMap, key: impl Fn(&Indexed, Id, Position) -> Option<u64>) {
        let keyed = |side: &Indexed, is_free: &dyn Fn(Id) -> bool| -> Vec<(u64, Id)> {
            let free = side.global_ids().filter(|&(id, _)| is_free(id));
            free.filter_map(|(id, position)| Some((mix(key(side, id, position)?, side.facts[id].kind), id))).collect()
        };
        let old = keyed(&self.old, &|id| map.to_new(OldId(id)).is_none());
        if old.is_empty() {
            return;
        }
        let new = keyed(&self.new, &|id| map.to_old(NewId(id)).is_none());
        pair_unique(old, new, map);
    }

    /// Pairs the IDs inside matched functions whose name is theirs alone.
    pub(super) fn seed_locals(&self, map: &mut IdMap) {
        let keyed = |side: &Indexed, rename: &dyn Fn(Id) -> Option<NewId>| -> Vec<(u64, Id)> {
            let key = |id: Id| {
                let function = rename(side.function_id(side.owner(id)? as usize)?)?;
                Some((mix(mix(side.name(id), side.facts[id].kind), function.0.0.into()), id))
            };
            side.ids().filter(|&id| side.name(id) != 0).filter_map(key).collect()
        };
        pair_unique(keyed(&self.old, &|id| map.to_new(OldId(id))), keyed(&self.new, &|id| Some(NewId(id))), map);
    }

    /// Unpairs values that are not equal under the map, and pairs what is left over and equal.
    pub(super) fn settle(&self, map: &mut IdMap, with_locals: bool) {
        // Unpairing one value can make another unequal, and only a forward pointer makes that one an earlier one.
        while self.unpair_unequal_values(map) {}
        let mut old = left_over(&self.old, with_locals, |id| map.to_new(OldId(id)).is_none());
        if old.is_empty() {
            return;
        }
        let mut new = left_over(&self.new, with_locals, |id| map.to_old(NewId(id)).is_none());
        let old_shapes: FxHashSet<u64> = old.iter().map(|&(_, position)| self.old.shape(position)).collect();
        new.retain(|&(_, position)| old_shapes.contains(&self.new.shape(position)));
        if new.is_empty() {
            return;
        }
        self.pair_equal(&old, &new, map, |side, id| hash::unordered(side.annotation_shapes(id)));
        let is_annotated = |side: &Indexed, &(id, _): &(Id, Position)| side.annotation_shapes(id).next().is_some();
        old.retain(|&(id, _)| map.to_new(OldId(id)).is_none());
        new.retain(|&(id, _)| map.to_old(NewId(id)).is_none());
        if old.iter().any(|a| is_annotated(&self.old, a)) || new.iter().any(|b| is_annotated(&self.new, b)) {
            self.pair_equal(&old, &new, map, |_, _| 0);
        }
    }

    /// Pairs the declarations that differ only in being built from one that was edited, and that one too. No code may
    /// use them, and then nothing has voted for them.
    pub(super) fn pair_dependants(&self, map: &mut IdMap) {
        let keyed = |side: &Indexed, shared: &dyn Fn(Id) -> Option<NewId>| -> Vec<(u64, (Id, Position))> {
            let is_free_object = |id: Id| shared(id).is_none() && side.facts[id].role == Role::Object;
            let key = |position: Position| {
                let operand = |id: Id| shared(id).map_or(side.facts[id].kind, |NewId(id)| id.0.into());
                side.uses(position).map(operand).fold(side.shape(position), mix)
            };
            let dependants = side
                .global_ids()
                .filter(|&(id, position)| is_free_object(id) && side.uses(position).any(is_free_object));
            dependants.rev().map(|(id, position)| (key(position), (id, position))).collect()
        };
        let old = keyed(&self.old, &|id| map.to_new(OldId(id)));
        let new = keyed(&self.new, &|id| map.to_old(NewId(id)).map(|_| NewId(id)));
        let (old_pool, new_pool) = (Pool::new(old.iter().copied()), Pool::new(new.into_iter()));
        for (key, (id, position)) in old {
            let by_key = || old_pool.sole(key).and(new_pool.sole(key)).map(|(partner, _)| partner);
            let Some(partner) = map.to_new(OldId(id)).map(|NewId(partner)| partner).or_else(by_key) else { continue };
            let Some(definition) =
                self.new.definition(partner).filter(|&at| self.new.shape(at) == self.old.shape(position))
            else {
                continue;
            };
            let pairs = [(id, partner)].into_iter().chain(self.old.uses(position).zip(self.new.uses(definition)));
            for (a, b) in pairs.filter(|&(a, b)| {
                self.old.facts[a].role == Role::Object && self.old.facts[a].kind == self.new.facts[b].kind
            }) {
                map.pair(OldId(a), NewId(b));
            }
        }
    }

    /// Pairs equal definitions that also agree in `extra`.
    fn pair_equal(
        &self,
        old_left: &[(Id, Position)],
        new_left: &[(Id, Position)],
        map: &mut IdMap,
        extra: impl Fn(&Indexed, Id) -> u64,
    ) {
        let (old, new) = (&self.old, &self.new);
        let scope = |function: Option<Id>| function.map_or(u64::MAX, |id| id.0.into());
        let mut pool = Pool::new(new_left.iter().filter_map(|&(id, position)| {
            let function = new.owner(id).and_then(|function| new.function_id(function as usize));
            Some((stir(self.new_operands_key(position)? ^ extra(new, id), scope(function)), id))
        }));
        for &(id, position) in old_left {
            let function =
                old.owner(id).map(|function| Some(map.to_new(OldId(old.function_id(function as usize)?))?.0));
            if function != Some(None)
                && let Some(key) = self.old_operands_key(position, map)
                && let Some(partner) = pool.take(stir(key ^ extra(old, id), scope(function.flatten())))
            {
                map.pair(OldId(id), NewId(partner));
            }
        }
    }

    /// Returns whether another pass may find more.
    fn unpair_unequal_values(&self, map: &mut IdMap) -> bool {
        let (mut has_unpaired, mut refers_forwards) = (false, false);
        for &(id, position) in &self.old.values {
            let Some(partner) = map.to_new(OldId(id)).and_then(|NewId(partner)| self.new.definition(partner)) else {
                continue;
            };
            refers_forwards |= self.old.uses(position).any(|used| self.old.definition(used) > Some(position));
            let is_flexible = self.old.facts[id].is_flexible
                && self.new.result(partner).is_some_and(|id| self.new.facts[id].is_flexible);
            if !is_flexible && self.old_operands_key(position, map) != self.new_operands_key(partner) {
                map.unpair(OldId(id));
                has_unpaired = true;
            }
        }
        has_unpaired && refers_forwards
    }
}

/// The free IDs that may be paired for being equal, with their definitions and in file order.
fn left_over(side: &Indexed, with_locals: bool, is_free: impl Fn(Id) -> bool) -> Vec<(Id, Position)> {
    let is_candidate = |id: Id| match side.facts[id].role {
        Role::Value | Role::Object => true,
        Role::Local | Role::LocalVariable => {
            // Nothing equals what a function without a counterpart defines.
            let has_counterpart = |function: u32| side.function_id(function as usize).is_some_and(|id| !is_free(id));
            with_locals
                && side.owner(id).is_some_and(has_counterpart)
                && side.defining_opcode(id) != Some(op::FUNCTION_PARAMETER)
        }
        Role::Undefined | Role::Function | Role::Label => false,
    };
    let definition = |id: Id| Some((id, side.definition(id)?));
    let mut left = Vec::from_iter(side.ids().filter(|&id| is_free(id) && is_candidate(id)).filter_map(definition));
    left.sort_unstable_by_key(|&(_, position)| position);
    left
}

/// Pairs the IDs whose key occurs once on each side.
fn pair_unique(old: Vec<(u64, Id)>, new: Vec<(u64, Id)>, map: &mut IdMap) {
    if old.is_empty() || new.is_empty() {
        return;
    }
    let (old_pool, new_pool) = (Pool::new(old.iter().copied()), Pool::new(new.into_iter()));
    for (key, _) in old {
        if let (Some(a), Some(b)) = (old_pool.sole(key), new_pool.sole(key)) {
            map.pair(OldId(a), NewId(b));
        }
    }
}
