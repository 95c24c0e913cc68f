//! Confirms a script without trusting how it was found. It uses no hashes and nothing from `matching`.

use crate::grammar::op;
use crate::module::{Class, Id, Operand, Position};
use crate::program::Program;
use crate::script::{NewId, OldId, Row, Script};

/// What is wrong with a script, and on which line.
#[derive(Debug)]
pub(crate) struct Unconfirmed {
    pub line: u32,
    pub cause: &'static str,
}

type Outcome = Result<(), Unconfirmed>;

fn require(holds: bool, program: &Program, position: Position, cause: &'static str) -> Outcome {
    let line =
        || program.instructions.get(position as usize).map_or(program.header.line, |instruction| instruction.line);
    if holds { Ok(()) } else { Err(Unconfirmed { line: line(), cause }) }
}

/// Confirms that the ID map is one-to-one, that every kept instruction is equal under it, and that the rows list
/// each module whole and in an order that means the same as the file's.
pub(crate) fn confirm(old: &Program, new: &Program, script: &Script) -> Outcome {
    is_reordering(old, script.rows.iter().filter_map(|row| Some((row.old_position()?, row.is_kept()))))?;
    is_reordering(new, script.rows.iter().filter_map(|row| Some((row.new_position()?, row.is_kept()))))?;
    let mut checker = Checker {
        old,
        new,
        images: vec![None; old.ids.len()],
        partners: vec![None; old.instructions.len()],
        is_kept_in_new: vec![false; new.instructions.len()],
    };
    let kept = || script.rows.iter().filter_map(|row| if let Row::Kept(a, b) = *row { Some((a, b)) } else { None });
    for (a, b) in kept() {
        checker.partners[a as usize] = Some(b);
        checker.is_kept_in_new[b as usize] = true;
    }
    checker.adopt_map(script)?;
    kept().try_for_each(|(a, b)| {
        require(checker.are_equal(a, b), new, b, "an instruction left out of the diff differs")?;
        require(checker.stand_alike(a, b), new, b, "an instruction left out of the diff has moved")
    })
}

/// Whether `listed` holds each instruction once, with functions and blocks whole and meaningful order kept.
fn is_reordering(program: &Program, listed: impl Iterator<Item = (Position, bool)>) -> Outcome {
    let mut is_listed = vec![false; program.instructions.len()];
    let (mut last_global, mut last_local): (Option<Position>, Option<Position>) = (None, None);
    let mut label = None;
    for (position, is_kept) in listed {
        let is_new = is_listed.get_mut(position as usize).is_some_and(|listed| !std::mem::replace(listed, true));
        require(is_new, program, position, "an instruction is listed twice")?;
        let (place, opcode) = (program.setting(position), program.opcode(position));
        let Some(function) = place.function.map(|index| &program.functions[index as usize]) else {
            let is_in_order = place.floats || !is_kept || last_global.replace(position) < Some(position);
            require(is_in_order, program, position, "ordered instructions are listed out of order")?;
            continue;
        };
        let is_in_open_function = last_local.is_some_and(|last| function.range.contains(&last));
        let is_in_order = match opcode {
            op::FUNCTION => true,
            op::PHI if place.floats => label == (0..position).rfind(|&p| program.opcode(p) == op::LABEL),
            _ if place.floats => is_in_open_function,
            op::LABEL => is_in_open_function && label.is_none() == (position == function.blocks[0].start),
            op::FUNCTION_END => is_in_open_function,
            _ => last_local == (0..position).rfind(|&p| !program.setting(p).floats),
        };
        require(is_in_order, program, position, "a function is listed out of order")?;
        match opcode {
            op::FUNCTION => label = None,
            op::LABEL => label = Some(position),
            _ => {}
        }
        if !place.floats {
            last_local = Some(position);
        }
    }
    let missing = is_listed.iter().position(|listed| !listed);
    require(missing.is_none(), program, missing.unwrap_or(0) as Position, "an instruction is not listed")
}

struct Checker<'a> {
    old: &'a Program<'a>,
    new: &'a Program<'a>,
    images: Vec<Option<Id>>,
    partners: Vec<Option<Position>>,
    is_kept_in_new: Vec<bool>,
}

impl Checker<'_> {
    fn adopt_map(&mut self, script: &Script) -> Outcome {
        let (old, new) = (self.old, self.new);
        let mut is_image = new.per_id(false);
        for (OldId(a), NewId(b)) in script.map.pairs() {
            let position = new.definition(b).unwrap_or(Position::MAX);
            require(!std::mem::replace(&mut is_image[b], true), new, position, "two IDs are matched with one")?;
            self.images[a.0 as usize] = Some(b);
        }
        script.map.pairs().try_for_each(|(OldId(a), NewId(b))| match (old.definition(a), new.definition(b)) {
            (Some(x), Some(y)) => {
                let is_allowed = !is_value(old.opcode(x)) && !is_value(new.opcode(y)) || self.are_equal(x, y);
                require(is_allowed, new, y, "a constant or scalar type is matched with a different one")
            }
            (x, y) => {
                let is_allowed = x.is_none() && y.is_none() && old.spelling(a) == new.spelling(b);
                require(is_allowed, new, y.unwrap_or(Position::MAX), "an undefined ID is matched with another")
            }
        })
    }

    fn image(&self, id: Id) -> Option<Id> {
        self.images[id.0 as usize]
    }

    fn are_equal(&self, a: Position, b: Position) -> bool {
        let (x, y) = (self.old.operands(a), self.new.operands(b));
        let same_result = self.old.result(a).map(|id| self.image(id)) == self.new.result(b).map(Some);
        if self.old.opcode(a) != self.new.opcode(b) || x.len() != y.len() || !same_result {
            return false;
        }
        let unordered = self.old.unordered_operands(a).filter(|&shape| Some(shape) == self.new.unordered_operands(b));
        let (start, group) = unordered.unwrap_or((x.len(), 1));
        let sorted = |operands: &[Operand], rename: &dyn Fn(Id) -> Option<Id>| {
            let word = |member: &Operand| member.id().map_or(Some(member.value), |id| Some(rename(id)?.0));
            let renamed = |members: &[Operand]| [members.first(), members.last()].map(|member| word(member?));
            let mut groups: Vec<_> = operands[start..].chunks(group).map(renamed).collect();
            groups.sort_unstable();
            groups
        };
        x[..start].iter().zip(y).all(|(&x, &y)| self.are_equal_operands(x, y))
            && (start == x.len() || sorted(x, &|id| self.image(id)) == sorted(y, &Some))
    }

    fn are_equal_operands(&self, x: Operand, y: Operand) -> bool {
        match (x.class, y.class) {
            (Class::Id, Class::Id) => self.image(Id(x.value)) == y.id(),
            (Class::Pinned, Class::Pinned) => {
                self.image(Id(x.value)) == y.id() && self.old.spelling(Id(x.value)) == self.new.spelling(Id(y.value))
            }
            (Class::String, Class::String) | (Class::Symbol, Class::Symbol) => self.old.text(x) == self.new.text(y),
            _ => x.word().is_some() && x.word() == y.word(),
        }
    }

    /// Whether two instructions are in matching functions, break the same rules, and have the same thing apply to
    /// them by position, unless that thing is in the diff itself.
    fn stand_alike(&self, a: Position, b: Position) -> bool {
        let (x, y) = (self.old.setting(a), self.new.setting(b));
        let function_id = |program: &Program, index: u32| program.result(program.functions[index as usize].range.start);
        let old_function = x.function.map(|index| function_id(self.old, index).and_then(|id| self.image(id)));
        let partner = x.anchor.map(|anchor| self.partners[anchor as usize]);
        let is_anchor_shown =
            partner == Some(None) || y.anchor.is_some_and(|anchor| !self.is_kept_in_new[anchor as usize]);
        old_function == y.function.map(|index| function_id(self.new, index))
            && (x.floats, x.broken) == (y.floats, y.broken)
            && (is_anchor_shown || partner.flatten() == y.anchor)
    }
}

/// Constants and scalar types, which match only their equals.
pub(crate) fn is_value(opcode: u32) -> bool {
    matches!(opcode, op::TYPE_VOID | op::TYPE_BOOL | op::TYPE_INT | op::TYPE_FLOAT) || op::is_plain_constant(opcode)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grammar::Grammar;
    use crate::read::{Document, Source};
    use crate::script::IdMap;

    /// What the checker says to a script that keeps these instructions and matches their results.
    fn objection(old: &str, new: &str, kept: &[(Position, Position)]) -> Option<&'static str> {
        let texts = [old, new].map(|text| text.replace("; ", "\n"));
        let sources = texts.each_ref().map(|text| Source::new(text.as_bytes()));
        let documents = sources.each_ref().map(|source| Document::read(source, Grammar::builtin()));
        let [old, new] = documents.each_ref().map(|document| Program::new(&document.modules[0]));
        let mut map = IdMap::new(&old, &new);
        for (a, b) in kept.iter().filter_map(|&(a, b)| old.result(a).zip(new.result(b))) {
            map.pair(OldId(a), NewId(b));
        }
        let rows = kept.iter().map(|&(a, b)| Row::Kept(a, b)).collect();
        confirm(&old, &new, &Script { map, rows }).err().map(|unconfirmed| unconfirmed.cause)
    }

    #[test]
    fn a_wrong_script_is_rejected() {
        let types = "%a = OpTypeBool; %b = OpTypeVoid; %s = OpTypeStruct %a %b";
        let in_order = [(0, 0), (1, 1), (2, 2)];
        assert_eq!(objection(types, types, &in_order), None);
        assert_eq!(objection(types, types, &in_order[..2]), Some("an instruction is not listed"));
        assert_eq!(objection(types, types, &[(0, 0), (1, 1), (1, 2)]), Some("an instruction is listed twice"));
        assert_eq!(
            objection(types, types, &[(0, 1), (1, 0), (2, 2)]),
            Some("a constant or scalar type is matched with a different one")
        );
        let exchanged = types.replace("%a %b", "%b %a");
        assert_eq!(objection(types, &exchanged, &in_order), Some("an instruction left out of the diff differs"));

        let function =
            |body: &str| format!("%v = OpTypeVoid; %f = OpFunction %v None %v; %l = OpLabel; {body}; OpFunctionEnd");
        let (old, new) = (function("OpNop; OpEmitVertex"), function("OpEmitVertex; OpNop"));
        let crossed = [(0, 0), (1, 1), (2, 2), (4, 3), (3, 4), (5, 5)];
        assert_eq!(objection(&old, &new, &crossed), Some("a function is listed out of order"));
    }
}
