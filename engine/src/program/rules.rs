//! SPIR-V's ordering rules. An order that is otherwise meaningless is a change if it breaks one.

use super::{Program, Section};
use crate::grammar::op;
use crate::module::Position;

/// The rules that an instruction breaks by standing where it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BrokenRules(u8);

#[derive(Clone, Copy)]
enum Rule {
    SectionOrder,
    DefinitionBeforeUse,
    DominatorsFirst,
    VariablesFirst,
    PhisFirst,
}

const DESCRIPTIONS: [&str; 5] = [
    "stands outside its section of the module",
    "is defined after its first use",
    "begins a block that stands before its dominator",
    "is not at the start of its function",
    "is not at the start of its block",
];

impl BrokenRules {
    pub fn bits(self) -> u8 {
        self.0
    }

    pub fn any(self) -> bool {
        self.0 != 0
    }

    pub fn descriptions(self) -> impl Iterator<Item = &'static str> {
        DESCRIPTIONS.into_iter().enumerate().filter(move |(rule, _)| self.0 >> rule & 1 == 1).map(|(_, text)| text)
    }
}

pub(super) fn mark_broken(program: &mut Program) {
    let mut broken: Vec<(Position, Rule)> = Vec::new();
    broken.extend(out_of_section(program).into_iter().map(|position| (position, Rule::SectionOrder)));
    broken.extend(defined_too_late(program).into_iter().map(|position| (position, Rule::DefinitionBeforeUse)));
    for function in &program.functions {
        let blocks = program.blocks_before_their_dominator(function);
        broken.extend(blocks.into_iter().map(|block| (function.blocks[block].start, Rule::DominatorsFirst)));
        for position in function.range.clone().filter(|&position| !program.place(position).floats) {
            match program.opcode(position) {
                op::PHI => broken.push((position, Rule::PhisFirst)),
                opcode if op::is_variable(opcode) => broken.push((position, Rule::VariablesFirst)),
                _ => {}
            }
        }
    }
    for (position, rule) in broken {
        program.places[position as usize].broken.0 |= 1 << rule as u8;
    }
}

/// The fewest instructions without which the sections would be in order. A function counts as one.
fn out_of_section(program: &Program) -> Vec<Position> {
    let mut units: Vec<(Position, Section)> = Vec::with_capacity(program.globals.len());
    let mut position = 0;
    while position < program.len() {
        if let Some(section) = program.section(position) {
            // Line information and non-semantic instructions may also stand between functions.
            let may_come_later = op::is_line(program.opcode(position)) || op::is_ext_inst(program.opcode(position));
            let previous = units.last().map(|unit| unit.1).filter(|_| may_come_later);
            units.push((position, section.max(previous.unwrap_or(section))));
        }
        position = program.place(position).function.map_or(position + 1, |f| program.functions[f as usize].range.end);
    }
    if units.is_sorted_by_key(|unit| unit.1) {
        return Vec::new();
    }
    // The longest subsequence that is in order: `ends[n]` ends the best one of length n + 1.
    let (mut ends, mut previous): (Vec<usize>, Vec<Option<usize>>) = Default::default();
    for (index, unit) in units.iter().enumerate() {
        let length = ends.partition_point(|&end| units[end].1 <= unit.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut is_in_order = vec![false; units.len()];
    std::iter::successors(ends.last().copied(), |&index| previous[index]).for_each(|index| is_in_order[index] = true);
    units.iter().zip(is_in_order).filter(|(_, is_in_order)| !is_in_order).map(|(unit, _)| unit.0).collect()
}

/// Definitions that follow a use which may not refer forwards. Inside blocks, order has meaning anyway.
fn defined_too_late(program: &Program) -> Vec<Position> {
    let mut late = Vec::new();
    let mut is_announced = program.per_id(false);
    let variables = program.functions.iter().filter_map(|function| function.blocks.first()).flat_map(Clone::clone);
    let variables = variables.filter(|&position| op::is_variable(program.opcode(position)));
    for user in program.globals.iter().copied().chain(variables) {
        let opcode = program.opcode(user);
        let must_refer_back = match opcode {
            op::TYPE_FORWARD_POINTER => {
                program.uses(user).for_each(|id| is_announced[id] = true);
                false
            }
            op::EXT_INST => program.import_of(user).is_some_and(|import| import.starts_with(b"NonSemantic.")),
            op::EXT_INST_WITH_FORWARD_REFS_KHR => false,
            op::SOURCE | op::GROUP_DECORATE | op::GROUP_MEMBER_DECORATE => true,
            _ => op::is_variable(opcode) || program.section(user) == Some(Section::Declarations),
        };
        for (id, definition) in program.uses(user).filter_map(|id| Some((id, program.definitions[id]?))) {
            let is_late = match program.opcode(definition) {
                op::FUNCTION => false,
                // A group collects the decorations that come before it.
                op::DECORATION_GROUP if op::is_decoration(opcode) => definition < user,
                op::DECORATION_GROUP => must_refer_back && definition > user,
                _ if matches!(opcode, op::GROUP_DECORATE | op::GROUP_MEMBER_DECORATE) => false,
                _ => must_refer_back && definition > user && !is_announced[id],
            };
            if is_late {
                late.push(definition);
            }
        }
    }
    late
}
