//! Tells where a script is as small as any can be.

use super::Matcher;
use super::indexed::Indexed;
use crate::hash::stir;
use crate::model::Side;
use crate::module::Position;
use crate::script::{Row, Script};
use rustc_hash::FxHashSet;

impl Matcher<'_> {
    /// A function is at its *floor* if no instruction that it loses could equal one that it gains, under any map.
    /// Returns the functions of the new module that are not, with `None` for the globals.
    pub(super) fn above_floor(&self, script: &Script) -> FxHashSet<Option<u32>> {
        let removed = script.changed_rows().filter_map(Row::old_position).filter_map(|a| {
            let Some(function) = self.old.setting(a).function else { return Some(key(&self.old, a, None)) };
            let partner = script.map.counterpart(Side::Old, self.old.function_id(function as usize)?)?;
            Some(key(&self.old, a, self.new.setting(self.new.definition(partner)?).function))
        });
        let removed = FxHashSet::from_iter(removed);
        let scopes: FxHashSet<Option<u32>> = removed.iter().map(|&(scope, _)| scope).collect();
        let added = script.changed_rows().filter_map(Row::new_position).map(|b| (b, self.new.setting(b).function));
        let could_be_kept =
            added.filter(|&(b, scope)| scopes.contains(&scope) && removed.contains(&key(&self.new, b, scope)));
        could_be_kept.map(|(_, scope)| scope).collect()
    }
}

/// Equal for all instructions of a scope that some map makes equal, as only IDs of one kind can match.
fn key(side: &Indexed, position: Position, scope: Option<u32>) -> (Option<u32>, u64) {
    let kinds = side.inputs(position).map(|id| side.facts[id].kind);
    let kinds = match side.unordered_operands(position) {
        Some(_) => crate::hash::unordered(kinds),
        None => kinds.fold(0, stir),
    };
    (scope, stir(side.shape(position), kinds))
}
