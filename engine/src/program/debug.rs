//! Tells debug information from code.

use super::Program;
use crate::grammar::op;
use crate::module::Position;

/// What uses an ID. Where several apply, the last one counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Unused,
    /// By instructions that are debug information unless code uses them.
    ByCandidates,
    ByCode,
}

impl Program<'_> {
    /// For each instruction, whether it is debug information or exists only for its sake.
    pub fn debug_instructions(&self) -> Vec<bool> {
        let mut is_debug = vec![false; self.instructions.len()];
        let mut usage = self.per_id(Usage::Unused);
        // Whatever code uses is code, and so is an instruction that breaks an ordering rule.
        for position in 0..self.len() {
            let is_candidate = self.is_debug_itself(position) || self.may_exist_for_debugging(position);
            is_debug[position as usize] = is_candidate && !self.setting(position).broken.any();
            let how = if is_debug[position as usize] { Usage::ByCandidates } else { Usage::ByCode };
            self.uses(position).for_each(|id| usage[id] = usage[id].max(how));
        }
        let is_code = |position: Position| {
            self.result(position).is_some_and(|id| match usage[id] {
                Usage::ByCode => self.definition(id) == Some(position),
                // An unused type or constant is code, as nothing says otherwise.
                Usage::Unused => is_type_or_plain_constant(self.opcode(position)),
                Usage::ByCandidates => false,
            })
        };
        let mut code: Vec<Position> = (0..self.len()).filter(|&at| is_debug[at as usize] && is_code(at)).collect();
        code.iter().for_each(|&position| is_debug[position as usize] = false);
        while let Some(position) = code.pop() {
            for definition in self.uses(position).filter_map(|id| self.definition(id)) {
                if std::mem::take(&mut is_debug[definition as usize]) {
                    code.push(definition);
                }
            }
        }
        is_debug
    }

    fn may_exist_for_debugging(&self, position: Position) -> bool {
        let opcode = self.opcode(position);
        self.setting(position).function.is_none()
            && self.result(position).is_some()
            && (opcode == op::STRING || is_type_or_plain_constant(opcode))
    }

    #[inline]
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
