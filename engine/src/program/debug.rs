//! Tells debug information from code.

use super::Program;
use crate::grammar::op;
use crate::module::Position;

impl Program<'_> {
    /// For each instruction, whether it is debug information or exists only for its sake.
    pub fn debug_instructions(&self) -> Vec<bool> {
        let mut is_debug: Vec<bool> = (0..self.len()).map(|position| self.is_debug_itself(position)).collect();
        let mut is_used = self.per_id(false);
        (0..self.len()).flat_map(|position| self.uses(position)).for_each(|id| is_used[id] = true);
        for &position in &self.globals {
            let Some(id) = self.result(position) else { continue };
            // An unused type or constant is code, as nothing says otherwise.
            is_debug[position as usize] |= match self.opcode(position) {
                op::STRING => true,
                opcode => is_used[id] && is_type_or_plain_constant(opcode),
            };
        }
        // Whatever code uses is code, and so is an instruction that breaks an ordering rule.
        let is_code = |position: &Position| !is_debug[*position as usize] || self.place(*position).broken.any();
        let mut code: Vec<Position> = (0..self.len()).filter(is_code).collect();
        while let Some(position) = code.pop() {
            is_debug[position as usize] = false;
            for definition in self.uses(position).filter_map(|id| self.definitions[id]) {
                if std::mem::take(&mut is_debug[definition as usize]) {
                    code.push(definition);
                }
            }
        }
        is_debug
    }

    pub fn is_debug_itself(&self, position: Position) -> bool {
        match self.opcode(position) {
            op::NAME | op::MEMBER_NAME | op::LINE | op::NO_LINE | op::MODULE_PROCESSED => true,
            op::SOURCE | op::SOURCE_CONTINUED | op::SOURCE_EXTENSION => true,
            op::EXT_INST_IMPORT => self.string_operand(position, 0).is_some_and(op::is_debug_set),
            _ => self.is_debug_ext_inst(position),
        }
    }
}

fn is_type_or_plain_constant(opcode: u32) -> bool {
    op::is_plain_constant(opcode) || op::is_type(opcode)
}
