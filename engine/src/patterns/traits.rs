//! What of an instruction belongs to its edit's pattern, and what only to the variant.

use super::Trait;
use super::grouping::{Definitions, Group, SharedId, shared_id};
use crate::diff::pair::Pair;
use crate::grammar::op;
use crate::hash::{self, mix};
use crate::module::{Class, Id, PerId, Position};
use crate::program::Program;
use crate::script::Row;
use rspirv::spirv::{Decoration, Op};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many access chains are followed to find the variable that a store writes.
const LONGEST_CHAIN: usize = 16;

pub(super) struct Describer<'a> {
    pair: &'a Pair<'a>,
    rows: &'a [Row],
    definitions: Definitions,
    /// For each principal row, its place among those of its edit and side.
    ranks: Vec<Option<u32>>,
    /// For each side, a hash of what each type and constant is. Structures are all alike, and other IDs are 0.
    values: [PerId<u64>; 2],
    is_used: [PerId<bool>; 2],
}

fn is_added(row: Row) -> bool {
    row.old_position().is_none()
}

fn values(program: &Program) -> PerId<u64> {
    let mut values = program.per_id(0);
    for &position in &program.globals {
        let opcode = program.opcode(position);
        if let Some(id) =
            program.result(position).filter(|_| Op::from_u32(opcode).is_some_and(|op| op.is_type() || op.is_constant()))
        {
            let parts = program.uses(position).map(|part| values[part]);
            values[id] = if opcode == op::TYPE_STRUCT { 1 } else { parts.fold(program.shape(position), mix) };
        }
    }
    values
}

fn used_by_code(program: &Program) -> PerId<bool> {
    let mut is_used = program.per_id(false);
    let code = program.functions.iter().flat_map(|function| function.range.clone());
    code.flat_map(|position| program.uses(position)).for_each(|id| is_used[id] = true);
    is_used
}

impl<'a> Describer<'a> {
    pub fn new(pair: &'a Pair<'a>, rows: &'a [Row], groups: &[Group]) -> Describer<'a> {
        let mut ranks = vec![None; rows.len()];
        for group in groups {
            let mut counts = [0, 0];
            for &index in &group.principals {
                let count = &mut counts[usize::from(is_added(rows[index]))];
                ranks[index] = Some(std::mem::replace(count, *count + 1));
            }
        }
        let programs = [pair.old.program, pair.new.program];
        let (values, is_used) = (programs.map(values), programs.map(used_by_code));
        Describer { pair, rows, definitions: Definitions::new(pair, rows), ranks, values, is_used }
    }

    pub fn traits(&self, principals: &[Row], supports: impl Iterator<Item = Row>) -> Vec<Trait> {
        let mut traits: Vec<Trait> = principals.iter().map(|&row| self.principal(row, principals.len())).collect();
        // A new type's layout is part of what the edit does, but its numbers are the variant's business.
        let is_decoration = |row: &Row| {
            let (shown, position) = self.pair.locate(*row);
            op::is_decoration(shown.program.opcode(position))
        };
        traits.extend(supports.filter(is_decoration).map(|row| self.principal(row, 0)));
        let alarms =
            self.dropped_stores(principals).chain(self.exchanges(principals)).chain(self.changed_values(principals));
        traits.extend(alarms.map(|alarm| Trait { kind: Some(alarm), detail: Some(alarm) }));
        traits
    }

    /// The opcode and enumerants, and the opcodes of the edit's instructions that feed it.
    fn principal(&self, row: Row, edit_size: usize) -> Trait {
        let (shown, position) = self.pair.locate(row);
        let (program, values) = (shown.program, &self.values[usize::from(is_added(row))]);
        let opcode = program.opcode(position);
        let start =
            mix(u64::from(opcode) << 1 | u64::from(is_added(row)), program.place(position).broken.bits().into());
        let has_own_words = matches!(opcode, op::EXTENSION | op::EXT_INST_IMPORT);
        let (mut kind, mut last_input) = (start, None);
        let is_unordered = program.unordered_operands(position).is_some();
        let mut inputs = Vec::new();
        for operand in program.operands(position) {
            match operand.class {
                Class::Enum(_) | Class::ExtInst | Class::SpecOp => kind = mix(kind, operand.value.into()),
                Class::Symbol => kind = mix(kind, hash::bytes(program.text(*operand))),
                Class::String if has_own_words => kind = mix(kind, hash::bytes(program.text(*operand))),
                Class::Id | Class::Pinned if !shown.is_debug[position as usize] && opcode != op::ENTRY_POINT => {
                    let input = self.input(row, Id(operand.value));
                    // Lists of any length are one pattern.
                    inputs.extend((last_input.replace(input) != Some(input)).then_some(input));
                }
                _ => {}
            }
        }
        if is_unordered {
            inputs.sort_unstable();
            inputs.dedup();
        }
        if !op::is_annotation(opcode) {
            kind = inputs.into_iter().fold(kind, mix);
        }
        // What is computed and then left unused is the trace of a dropped store.
        let is_local_value = program.place(position).function.is_some()
            && !program.place(position).floats
            && program.at(position).has_type;
        let has_effect = matches!(opcode, op::FUNCTION | op::FUNCTION_PARAMETER | op::FUNCTION_CALL);
        let is_unused = program.result(position).is_some_and(|id| !self.is_used[usize::from(is_added(row))][id]);
        kind = mix(mix(kind, u64::from(is_local_value && !has_effect && is_unused)), branch_roles(program, position));
        let literals = if op::is_name(opcode) { 0 } else { mix(program.shape(position), self.wiring(row)) };
        let used = program.uses(position).map(|id| values[id]);
        let detail = if is_unordered { mix(literals, hash::unordered(used)) } else { used.fold(literals, mix) };
        // Precision is a property of the new value's type in all but name.
        let is_precision =
            opcode == op::DECORATE && program.word_operand(position, 1) == Some(Decoration::RelaxedPrecision as u32);
        let decorates_edit =
            || program.id_operand(position, 0).is_some_and(|id| self.definitions.of(row, id).is_some());
        let is_incidental = is_precision && edit_size != 1 && decorates_edit();
        Trait { kind: (!is_incidental).then_some(kind), detail: Some(mix(kind, detail)) }
    }

    /// The opcode that defines an operand if that is part of an edit, and else 0.
    fn input(&self, user: Row, id: Id) -> u64 {
        let definition = self.definitions.of(user, id).filter(|&index| self.ranks[index].is_some());
        definition.map_or(0, |index| {
            let (shown, position) = self.pair.locate(self.rows[index]);
            1 + u64::from(shown.program.opcode(position))
        })
    }

    /// Which of an instruction's operands were computed first, so that `a - b` and `b - a` are different variants.
    fn wiring(&self, row: Row) -> u64 {
        let (shown, position) = self.pair.locate(row);
        let is_ordered =
            shown.program.place(position).function.is_some() && shown.program.unordered_operands(position).is_none();
        let is_computed =
            |&id: &Id| is_ordered && shown.program.definitions[id].is_some_and(|p| !shown.program.place(p).floats);
        let computed = shown
            .program
            .uses(position)
            .filter(is_computed)
            .filter(|&id| shown.program.defining_opcode(id) != Some(op::LABEL));
        let ranks: Vec<u32> = computed.filter_map(|id| self.ranks[self.definitions.of(row, id)?]).collect();
        ranks.windows(2).fold(0, |state, pair| mix(state, pair[0].cmp(&pair[1]) as u64))
    }

    /// An alarm if some variable is written less often than before.
    fn dropped_stores(&self, principals: &[Row]) -> impl Iterator<Item = u64> {
        let mut balances: FxHashMap<Option<SharedId>, i64> = FxHashMap::default();
        for &row in principals {
            let (shown, position) = self.pair.locate(row);
            if shown.program.opcode(position) == op::STORE {
                let variable = written_variable(shown.program, position).map(|id| shared_id(self.pair, row, id));
                *balances.entry(variable).or_default() += if is_added(row) { 1 } else { -1 };
            }
        }
        let dropped = balances.into_values().filter(|&balance| balance < 0).sum::<i64>();
        // How many are dropped is no mere number of repeats: one more is another fault.
        (dropped < 0).then(|| mix(hash::bytes(b"dropped stores"), dropped as u64)).into_iter()
    }

    /// An alarm for each opcode that now has one of its old operands in another place.
    fn exchanges(&self, principals: &[Row]) -> impl Iterator<Item = u64> {
        let uses = |added: bool| {
            let rows = principals.iter().filter(move |&&row| is_added(row) == added);
            rows.flat_map(move |&row| {
                let (shown, position) = self.pair.locate(row);
                let has_order =
                    shown.program.unordered_operands(position).is_none() && !shown.is_debug[position as usize];
                let ids = shown
                    .program
                    .uses(position)
                    .enumerate()
                    .filter(move |&(_, id)| has_order && self.values[usize::from(added)][id] == 0);
                let opcode = shown.program.opcode(position);
                let extended = shown.program.word_operand(position, 2).filter(|_| op::is_ext_inst(opcode));
                ids.map(move |(place, id)| (opcode ^ extended.unwrap_or(0) << 16, shared_id(self.pair, row, id), place))
            })
        };
        let places: FxHashSet<(u32, SharedId, usize)> = uses(false).collect();
        let operands: FxHashSet<(u32, SharedId)> = places.iter().map(|&(opcode, id, _)| (opcode, id)).collect();
        let moved = uses(true).filter(move |&(opcode, id, place)| {
            operands.contains(&(opcode, id)) && !places.contains(&(opcode, id, place))
        });
        moved.map(|(opcode, _, _)| mix(hash::bytes(b"exchanged"), opcode.into()))
    }

    /// An alarm for each decoration that one target has on both sides, with another value.
    fn changed_values(&self, principals: &[Row]) -> impl Iterator<Item = u64> {
        let decoration = |row: Row| {
            let (shown, position) = self.pair.locate(row);
            let (program, opcode) = (shown.program, shown.program.opcode(position));
            let member = program.word_operand(position, 1).filter(|_| op::is_member_decoration(opcode));
            let target = program.id_operand(position, 0).filter(|_| op::is_decoration(opcode))?;
            Some((
                shared_id(self.pair, row, target),
                member,
                program.word_operand(position, 1 + usize::from(member.is_some()))?,
            ))
        };
        let removed: FxHashSet<_> =
            principals.iter().filter(|&&row| !is_added(row)).filter_map(|&row| decoration(row)).collect();
        let added = principals.iter().filter(|&&row| is_added(row)).filter_map(move |&row| decoration(row));
        added
            .filter(move |key| removed.contains(key))
            .map(|(_, _, kind)| mix(hash::bytes(b"changed value"), kind.into()))
    }
}

/// What each target of a conditional branch is, so that exchanged targets are another pattern even in new code.
fn branch_roles(program: &Program, position: Position) -> u64 {
    if program.opcode(position) != op::BRANCH_CONDITIONAL {
        return 0;
    }
    let merge = position.checked_sub(1).filter(|&p| matches!(program.opcode(p), op::SELECTION_MERGE | op::LOOP_MERGE));
    let role = |label: Id| {
        let first = program.definitions[label].and_then(|start| program.instructions.get(start as usize + 1));
        match first {
            _ if merge.is_some_and(|merge| program.id_operand(merge, 0) == Some(label)) => 1,
            Some(first) if op::is_terminator(first.opcode) => 2,
            _ => 3,
        }
    };
    program.uses(position).skip(1).map(role).fold(0, mix)
}

fn written_variable(program: &Program, store: Position) -> Option<Id> {
    let base = |&pointer: &Id| {
        let chain = program.definitions[pointer]?;
        let is_chain = matches!(
            Op::from_u32(program.opcode(chain))?,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain
        );
        program.id_operand(chain, 1).filter(|_| is_chain)
    };
    std::iter::successors(program.id_operand(store, 0), base).take(LONGEST_CHAIN).last()
}
