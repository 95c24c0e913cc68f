//! Lists two modules as one: the new one in its order, with each removed instruction where it is missed.

use super::Matcher;
use super::indexed::Indexed;
use super::survivors::{Listing, Survivors};
use crate::grammar::op;
use crate::hash::mix;
use crate::module::{Id, Position};
use crate::program::Section;
use crate::script::{IdMap, NewId, OldId, Row};
use rustc_hash::{FxHashMap, FxHashSet};

impl Matcher<'_> {
    pub(super) fn rows(&self, map: &IdMap, survivors: Survivors) -> Vec<Row> {
        let removed_count = (0..self.old.len()).filter(|&a| survivors.in_new(a).is_none()).count();
        let mut rows = Vec::with_capacity(self.new.instructions.len() + removed_count);
        let mut removed = self.place_removed(map, &survivors).into_iter().peekable();
        let mut position = 0;
        loop {
            while let Some((_, old)) = removed.next_if(|&(before, _)| before <= position) {
                let function =
                    self.old.setting(old).function.map(|index| self.old.functions[index as usize].range.clone());
                rows.extend(function.unwrap_or(old..old + 1).map(Row::Removed));
            }
            if position == self.new.len() {
                return rows;
            }
            let Some(function) = self.new.setting(position).function.map(|index| index as usize) else {
                rows.push(survivors.in_old(position).map_or(Row::Added(position), |old| Row::Kept(old, position)));
                position += 1;
                continue;
            };
            match &survivors.listings[function] {
                Some(listing) => self.merge(listing, &survivors, &mut rows),
                None => rows.extend(self.new.functions[function].range.clone().map(Row::Added)),
            }
            position = self.new.functions[function].range.end;
        }
    }

    fn merge(&self, listing: &Listing, survivors: &Survivors, rows: &mut Vec<Row>) {
        let mut old = listing.old.iter().copied().peekable();
        let is_removed = |a: &Position| survivors.in_new(*a).is_none();
        // A variable or phi that is kept is listed where the new module has it.
        let mut floated = FxHashSet::default();
        for &b in &listing.new {
            while let Some(a) = old.next_if(|a| is_removed(a) || !floated.is_empty() && floated.remove(a)) {
                rows.extend(is_removed(&a).then_some(Row::Removed(a)));
            }
            let Some(partner) = survivors.in_old(b) else {
                rows.push(Row::Added(b));
                continue;
            };
            if self.new.setting(b).floats {
                floated.insert(partner);
            } else {
                rows.extend(old.by_ref().take_while(|&a| a != partner).filter(is_removed).map(Row::Removed));
            }
            rows.push(Row::Kept(partner, b));
        }
        rows.extend(old.filter(is_removed).map(Row::Removed));
    }

    /// For each removed global and function, the new position to list it before, in the order of listing.
    fn place_removed(&self, map: &IdMap, survivors: &Survivors) -> Vec<(Position, Position)> {
        let (old, new) = (&self.old, &self.new);
        let added = new.globals.iter().rev().copied().filter(|&b| survivors.in_old(b).is_none());
        let replacements: FxHashMap<u64, Position> =
            added.filter_map(|b| Some((subject(new, b, |id| Some(NewId(id)))?, b))).collect();
        let mut function_ends = vec![None; old.functions.len()];
        for (listing, function) in survivors.listings.iter().zip(&new.functions) {
            listing.as_ref().inspect(|listing| function_ends[listing.old_function] = Some(function.range.end));
        }
        let mut section_starts: Vec<(Section, Position)> = Vec::new();
        let mut section_start = |section: Section| match section_starts.iter().find(|known| known.0 == section) {
            Some(known) => known.1,
            None => {
                let start = (0..new.len()).find(|&b| new.section(b) >= Some(section)).unwrap_or(new.len());
                section_starts.push((section, start));
                start
            }
        };

        let mut units: Vec<Position> =
            old.globals.iter().copied().chain(old.functions.iter().map(|f| f.range.start)).collect();
        units.sort();
        let (mut placed, mut previous) = (Vec::new(), (0, 0));
        for a in units {
            let after_partner = match old.setting(a).function {
                Some(function) => function_ends[function as usize],
                None => survivors.in_new(a).map(|b| b + 1),
            };
            let place = after_partner.unwrap_or_else(|| {
                let replacement =
                    subject(old, a, |id| map.to_new(OldId(id))).and_then(|key| replacements.get(&key).copied());
                let new_section = old.section(a).filter(|&section| a == 0 || Some(section) != old.section(previous.0));
                let place = replacement.or(new_section.map(&mut section_start)).unwrap_or(previous.1);
                placed.push((place, a));
                place
            });
            previous = (a, place);
        }
        placed.sort_unstable();
        placed
    }
}

/// What a global instruction is about, so that a changed one is listed with its replacement.
fn subject(side: &Indexed, position: Position, rename: impl Fn(Id) -> Option<NewId>) -> Option<u64> {
    let opcode = side.opcode(position);
    let word = |index| u64::from(side.word_operand(position, index).unwrap_or(0));
    let (id, detail) = match opcode {
        op::MEMORY_MODEL | op::SOURCE => return Some(opcode.into()),
        op::ENTRY_POINT => (side.id_operand(position, 1), 1),
        _ if op::is_member_decoration(opcode) => {
            (side.id_operand(position, 0), mix(mix(opcode.into(), word(1)), word(2)))
        }
        _ if op::is_annotation(opcode) => (side.id_operand(position, 0), mix(opcode.into(), word(1))),
        _ => (side.result(position), 0),
    };
    Some(mix(detail, rename(id?)?.0.0.into()))
}
