//! SPIR-V's ordering rules. An order that is otherwise meaningless is a change if it breaks one.

use super::{Program, Section};
use crate::ascending;
use crate::grammar::op;
use crate::module::Position;
use rspirv::spirv::DebuginfoOp;

const DEBUG_TYPE_COMPOSITE: u32 = DebuginfoOp::DebugTypeComposite as u32;
const DEBUG_FUNCTION: u32 = DebuginfoOp::DebugFunction as u32;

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
    "comes after its first use",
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
        for position in function.range.clone().filter(|&position| !program.setting(position).floats) {
            match program.opcode(position) {
                op::PHI => broken.push((position, Rule::PhisFirst)),
                opcode if op::is_variable(opcode) => broken.push((position, Rule::VariablesFirst)),
                _ => {}
            }
        }
    }
    for (position, rule) in broken {
        program.settings[position as usize].broken.0 |= 1 << rule as u8;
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
        position = program.setting(position).function.map_or(position + 1, |f| program.functions[f as usize].range.end);
    }
    if units.is_sorted_by_key(|unit| unit.1) {
        return Vec::new();
    }
    // The longest subsequence that is in order: `ends[n]` ends the best one of length n + 1.
    let (mut ends, mut previous): (Vec<usize>, Vec<Option<usize>>) = Default::default();
    for (index, unit) in units.iter().enumerate() {
        let length = ascending::extend(&mut ends, index, |&end| units[end].1 <= unit.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
    }
    let mut is_in_order = vec![false; units.len()];
    std::iter::successors(ends.last().copied(), |&index| previous[index]).for_each(|index| is_in_order[index] = true);
    units.iter().zip(is_in_order).filter(|(_, is_in_order)| !is_in_order).map(|(unit, _)| unit.0).collect()
}

/// Definitions that follow one of their uses, unless the specification lets that use refer forwards.
fn defined_too_late(program: &Program) -> Vec<Position> {
    let mut late = Vec::new();
    let mut is_announced = program.per_id(false);
    for user in 0..program.len() {
        let opcode = program.opcode(user);
        let must_come_first = opcode == op::TYPE_FORWARD_POINTER || op::is_decoration(opcode);
        for id in program.uses(user) {
            let Some(definition) = program.definition(id).filter(|&it| it >= user || must_come_first) else { continue };
            let is_late = match (opcode, program.opcode(definition)) {
                // These two must come first: an announcement, and the decorations that a group collects.
                (op::TYPE_FORWARD_POINTER, _) => {
                    is_announced[id] = true;
                    late.extend((definition < user).then_some(user));
                    false
                }
                (_, op::DECORATION_GROUP) if op::is_decoration(opcode) => definition < user,
                _ => definition >= user && !may_refer_forwards(program, user, definition, is_announced[id]),
            };
            if is_late {
                late.push(definition);
            }
        }
    }
    late
}

fn may_refer_forwards(program: &Program, user: Position, definition: Position, is_announced: bool) -> bool {
    let defined = program.opcode(definition);
    match program.opcode(user) {
        op::PHI | op::ENTRY_POINT | op::EXT_INST_WITH_FORWARD_REFS_KHR => true,
        op::GROUP_DECORATE | op::GROUP_MEMBER_DECORATE => defined != op::DECORATION_GROUP,
        opcode if op::is_annotation(opcode) => true,
        op::EXT_INST => {
            // The two older debug sets let a composite name its members, and a function's description its code.
            let is_older_debug_set = program
                .import_of(user)
                .is_some_and(|import| op::is_debug_set(import) && !import.starts_with(b"NonSemantic."));
            is_older_debug_set && matches!(program.word_operand(user, 2), Some(DEBUG_TYPE_COMPOSITE | DEBUG_FUNCTION))
        }
        opcode if op::is_type(opcode) && is_announced => true,
        _ => matches!(defined, op::FUNCTION | op::LABEL),
    }
}
