//! The sections of a module's logical layout.

use super::Program;
use crate::grammar::op::{self, Family};
use crate::module::Position;
use rspirv::spirv::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Annotations,
    Declarations,
    FunctionDeclarations,
    Functions,
}

impl Program<'_> {
    /// The section that an instruction belongs in, if the engine knows one.
    pub fn section(&self, position: Position) -> Option<Section> {
        if let Some(function) = self.setting(position).function {
            let has_body = !self.functions[function as usize].blocks.is_empty();
            return Some(if has_body { Section::Functions } else { Section::FunctionDeclarations });
        }
        self.settings[position as usize].section
    }

    /// The section of an instruction outside functions.
    pub(super) fn find_section(&self, position: Position) -> Option<Section> {
        Some(match self.opcode(position) {
            op::CAPABILITY => Section::Capabilities,
            op::EXTENSION => Section::Extensions,
            op::EXT_INST_IMPORT => Section::Imports,
            op::MEMORY_MODEL => Section::MemoryModel,
            op::ENTRY_POINT => Section::EntryPoints,
            op::EXECUTION_MODE | op::EXECUTION_MODE_ID => Section::ExecutionModes,
            op::STRING | op::SOURCE | op::SOURCE_CONTINUED | op::SOURCE_EXTENSION => Section::Sources,
            op::NAME | op::MEMBER_NAME => Section::Names,
            op::MODULE_PROCESSED => Section::Processes,
            op::DECORATION_GROUP | op::GROUP_DECORATE | op::GROUP_MEMBER_DECORATE => Section::Annotations,
            opcode if op::is_decoration(opcode) => Section::Annotations,
            opcode if op::is_line(opcode) || op::is_ext_inst(opcode) || self.is_declaration(position) => {
                Section::Declarations
            }
            _ => return None,
        })
    }

    /// Types, constants, variables and the like. What defines an ID with an opcode newer than rspirv is taken for one.
    fn is_declaration(&self, position: Position) -> bool {
        let opcode = self.opcode(position);
        match op::family(opcode) {
            Family::Type | Family::Constant | Family::Unknown => !self.is_continuation(position),
            Family::Terminator | Family::Other => op::is_variable(opcode) || opcode == op::UNDEF,
        }
    }

    pub(super) fn is_unordered_global(&self, position: Position) -> bool {
        match self.opcode(position) {
            op::MEMORY_MODEL | op::SOURCE | op::SOURCE_CONTINUED | op::MODULE_PROCESSED => false,
            opcode if op::is_ext_inst(opcode) => self.is_debug_ext_inst(position) && !self.is_continuation(position),
            _ => self.section(position).is_some(),
        }
    }

    /// Whether an instruction outside functions adds to the one before it, or is unknown and so might.
    #[inline]
    pub fn is_continuation(&self, position: Position) -> bool {
        const DEBUG_SOURCE_CONTINUED: u32 = rspirv::spirv::NonsemanticShaderDebuginfo100Op::DebugSourceContinued as u32;
        const CONTINUED: [Op; 4] = [
            Op::SourceContinued,
            Op::TypeStructContinuedINTEL,
            Op::ConstantCompositeContinuedINTEL,
            Op::SpecConstantCompositeContinuedINTEL,
        ];
        self.setting(position).function.is_none()
            && match self.opcode(position) {
                op::EXT_INST => {
                    self.word_operand(position, 2) == Some(DEBUG_SOURCE_CONTINUED) && self.is_debug_ext_inst(position)
                }
                opcode if op::family(opcode) == Family::Unknown => {
                    self.result(position).is_none() && !op::is_decoration(opcode)
                }
                opcode => CONTINUED.iter().any(|&continued| continued as u32 == opcode),
            }
    }
}
