//! A module's structure: its functions and blocks, and which of its order has meaning.

mod debug;
mod flow;
mod ordering;
mod section;

use crate::grammar::op;
use crate::hash::{self, mix};
use crate::module::{Class, Id, Module, Position};
use nonmax::NonMaxU32;
use std::ops::{Deref, Range};

pub(crate) use ordering::BrokenRules;
pub(crate) use section::Section;

/// A module with its structure. It need not be valid.
pub(crate) struct Program<'a> {
    module: &'a Module<'a>,
    settings: Vec<StoredSetting>,
    /// By position, up to the last instruction that has one. Few modules have any.
    anchors: Vec<Option<NonMaxU32>>,
    shapes: Vec<u64>,
    pub functions: Vec<Function>,
    /// The instructions outside functions.
    pub globals: Vec<Position>,
}

impl<'a> Deref for Program<'a> {
    type Target = Module<'a>;
    fn deref(&self) -> &Module<'a> {
        self.module
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Setting {
    /// Indexes the program's functions.
    pub function: Option<u32>,
    /// Whether the instruction may change places with its like without a change of meaning.
    pub floats: bool,
    pub broken: BrokenRules,
    /// The instruction that applies to this one by position, where order alone would not tie them together:
    /// its line or scope, or what it continues.
    pub anchor: Option<Position>,
}

/// Most of a [`Setting`], in less room.
#[derive(Clone, Copy)]
struct StoredSetting {
    function: Option<NonMaxU32>,
    floats: bool,
    broken: BrokenRules,
    /// The section of an instruction outside functions.
    section: Option<Section>,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub range: Range<Position>,
    /// Each from its label up to the next. What comes before the first and after the last belongs to no block.
    pub blocks: Vec<Range<Position>>,
}

impl Function {
    /// The function's instructions with its blocks in the given order.
    pub fn sequence(&self, order: &[usize]) -> Vec<Position> {
        let body_start = self.blocks.first().map_or(self.range.end, |block| block.start);
        let body_end = self.blocks.last().map_or(self.range.end, |block| block.end);
        let mut sequence = Vec::with_capacity(self.range.len());
        sequence.extend(self.range.start..body_start);
        order.iter().for_each(|&block| sequence.extend(self.blocks[block].clone()));
        sequence.extend(body_end..self.range.end);
        sequence
    }

    pub fn block_starting_at(&self, position: Position) -> Option<usize> {
        self.blocks.binary_search_by_key(&position, |block| block.start).ok()
    }
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module<'a>) -> Program<'a> {
        let nowhere = StoredSetting { function: None, floats: false, broken: BrokenRules::default(), section: None };
        let settings = vec![nowhere; module.instructions.len()];
        let shapes = (0..module.len()).map(|position| shape(module, position)).collect();
        let mut program =
            Program { module, settings, anchors: Vec::new(), shapes, functions: Vec::new(), globals: Vec::new() };
        program.find_functions();
        program.find_floating();
        program.find_anchors();
        ordering::mark_broken(&mut program);
        program
    }

    pub fn setting(&self, position: Position) -> Setting {
        let StoredSetting { function, floats, broken, .. } = self.settings[position as usize];
        let anchor = self.anchors.get(position as usize).and_then(|&anchor| anchor).map(u32::from);
        Setting { function: function.map(u32::from), floats, broken, anchor }
    }

    pub fn has_anchors(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// A hash of an instruction with its IDs erased.
    pub fn shape(&self, position: Position) -> u64 {
        self.shapes[position as usize]
    }

    pub fn shapes(&self, range: Range<Position>) -> &[u64] {
        &self.shapes[range.start as usize..range.end as usize]
    }

    /// The shape, with all that makes equal instructions differ by where they stand.
    pub fn placed_shape(&self, position: Position) -> u64 {
        let setting = self.setting(position);
        self.shape(position)
            ^ (u64::from(setting.broken.bits()) << 2
                | u64::from(setting.floats) << 1
                | u64::from(setting.function.is_some()))
    }

    /// The function that defines `id`. A function's own ID belongs to none.
    pub fn owner(&self, id: Id) -> Option<u32> {
        let position = self.definition(id).filter(|&position| self.opcode(position) != op::FUNCTION)?;
        self.setting(position).function
    }

    #[inline]
    pub fn is_debug_ext_inst(&self, position: Position) -> bool {
        op::is_ext_inst(self.opcode(position)) && self.import_of(position).is_some_and(op::is_debug_set)
    }

    fn find_functions(&mut self) {
        let before_code = self.instructions.iter().take_while(|instruction| instruction.opcode != op::FUNCTION);
        self.globals.reserve(before_code.count());
        let mut is_open = false;
        for position in 0..self.len() {
            let opcode = self.opcode(position);
            if opcode == op::FUNCTION {
                self.functions.push(Function { range: position..position, blocks: Vec::new() });
                is_open = true;
            }
            let count = self.functions.len() as u32;
            let Some(function) = self.functions.last_mut().filter(|_| is_open) else {
                self.globals.push(position);
                continue;
            };
            self.settings[position as usize].function = NonMaxU32::new(count - 1);
            function.range.end += 1;
            match (opcode, function.blocks.last_mut()) {
                (op::FUNCTION_END, _) => is_open = false,
                (op::LABEL, _) => function.blocks.push(position..position + 1),
                (_, Some(block)) => block.end += 1,
                (_, None) => {}
            }
        }
    }

    /// Variables and phis float only where they belong, at the start of their block.
    fn find_floating(&mut self) {
        for &position in &self.globals {
            self.settings[position as usize].section = self.find_section(position);
            self.settings[position as usize].floats = self.is_unordered_global(position);
        }
        for function in &self.functions {
            for (index, block) in function.blocks.iter().enumerate() {
                for position in block.start + 1..block.end {
                    let opcode = self.opcode(position);
                    if opcode == op::PHI || op::is_variable(opcode) && index == 0 {
                        self.settings[position as usize].floats = true;
                    } else if !op::is_line(opcode) && !self.is_debug_ext_inst(position) {
                        break;
                    }
                }
            }
        }
    }

    fn set_anchor(&mut self, position: Position, anchor: Option<Position>) {
        if anchor.is_some() {
            self.anchors.resize(position as usize, None);
            self.anchors.push(anchor.and_then(NonMaxU32::new));
        }
    }

    fn find_anchors(&mut self) {
        let is_marker = |position| op::is_line(self.opcode(position)) || self.is_debug_ext_inst(position);
        if !(0..self.len()).any(is_marker) && !self.globals.iter().any(|&position| self.is_continuation(position)) {
            return;
        }
        let mut line = None;
        // A debug set's instruction, such as a line or scope, if it is later than `line` and in this block.
        let mut marker = None;
        for position in 0..self.len() {
            let (opcode, setting) = (self.opcode(position), self.setting(position));
            if opcode == op::LABEL {
                marker = None;
            }
            if op::is_line(opcode) {
                (line, marker) = (Some(position), None);
            } else if setting.function.is_some() && self.is_debug_ext_inst(position) {
                marker = Some(position);
            } else if setting.floats && setting.function.is_some() {
                self.set_anchor(position, marker.or(line));
            } else if self.is_continuation(position) {
                self.set_anchor(position, position.checked_sub(1));
            } else if setting.function.is_none() || matches!(opcode, op::FUNCTION | op::LABEL) {
                self.set_anchor(position, line);
            } else if line.is_some() && (opcode == op::FUNCTION_END || op::is_terminator(opcode)) {
                line = None;
            }
        }
    }
}

pub(crate) fn shape(module: &Module, position: Position) -> u64 {
    const ERASED_ID: u64 = 1 << 32;
    let instruction = module.at(position);
    let start = u64::from(instruction.opcode) << 1 | u64::from(module.result(position).is_some());
    let value = |operand: &crate::module::Operand| match operand.class {
        Class::Id => ERASED_ID,
        Class::Pinned => module.spelling(Id(operand.value)).hash(),
        Class::String => hash::bytes(module.text(*operand)),
        Class::Symbol => !hash::bytes(module.text(*operand)),
        _ => operand.value.into(),
    };
    if instruction.opcode == op::GROUP_MEMBER_DECORATE && module.unordered_operands(position).is_some() {
        return mix(start, hash::unordered(module.operands(position).iter().map(value)));
    }
    let mut state = mix(0, start);
    for operand in module.operands(position) {
        state = mix(state, if operand.class == Class::Id { ERASED_ID } else { value(operand) });
    }
    state
}
