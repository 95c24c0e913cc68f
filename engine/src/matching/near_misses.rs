//! Tells from a script's changed rows whether another round of votes could shrink it.

use super::Matcher;
use super::indexed::Indexed;
use crate::hash::{mix, stir};
use crate::model::Both;
use crate::module::{Id, Position};
use crate::script::{NewId, OldId, Row, Script};
use rustc_hash::FxHashSet;

impl Matcher<'_> {
    /// A *near miss* is a removed and an added instruction that could be kept as one at no cost to the rest: nothing that
    /// is kept stands between them, and they differ only in IDs whose own definitions are in the diff.
    /// Returns the function of each in the new module, which is `None` for a global.
    pub(super) fn near_misses(&self, script: &Script) -> FxHashSet<Option<u32>> {
        let mut is_kept = Both { old: self.old.per_id(false), new: self.new.per_id(false) };
        let (mut gap, mut changed) = (0, Vec::new());
        for &row in &script.rows {
            let Row::Kept(a, b) = row else {
                changed.push((gap, row));
                continue;
            };
            gap += u64::from(!self.new.setting(b).floats);
            if let Some((x, y)) = self.old.result(a).zip(self.new.result(b)) {
                (is_kept.old[x], is_kept.new[y]) = (true, true);
            }
        }
        let kept_old_id = |id: Id| script.map.to_new(OldId(id)).filter(|_| is_kept.old[id]);
        let kept_new_id = |id: Id| is_kept.new[id].then_some(NewId(id));
        let removed =
            changed.iter().filter_map(|&(gap, row)| Some(key(&self.old, row.old_position()?, gap, kept_old_id)));
        let removed = FxHashSet::from_iter(removed);
        let added = changed.iter().filter_map(|&(gap, row)| Some((gap, row.new_position()?)));
        let near_misses = added.filter(|&(gap, b)| removed.contains(&key(&self.new, b, gap, kept_new_id)));
        near_misses.map(|(_, b)| self.new.setting(b).function).collect()
    }
}

/// `kept` gives the name that both sides know an ID by, if its definition is kept.
fn key(side: &Indexed, position: Position, gap: u64, kept: impl Fn(Id) -> Option<NewId>) -> u64 {
    let place = if side.setting(position).floats { 0 } else { gap + 1 };
    let mark = |id: Id| kept(id).map_or(side.facts[id].kind, |NewId(id)| mix(2, id.0.into()));
    side.inputs(position).map(mark).fold(stir(side.shape(position), place), stir)
}
