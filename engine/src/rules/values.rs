//! Says what a type, constant or other declaration is, in words that owe nothing to IDs or names.

use super::statement::shortened;
use crate::grammar::op;
use crate::hash::mix;
use crate::module::{Class, Id, Position};
use crate::program::Program;
use crate::render::Shown;
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MemorySemantics, Op, Scope};
use rustc_hash::{FxHashMap, FxHashSet};

/// The number of a constant all of whose bits are clear.
const ZERO: u64 = 1;

pub(super) struct Values {
    descriptions: FxHashMap<Id, String>,
    /// Each plain constant without its type.
    untyped: FxHashMap<Id, String>,
    /// Where each ID is named.
    names: FxHashMap<Id, Position>,
    /// The decorations of each ID that has any, sorted.
    decorations: FxHashMap<Id, Vec<String>>,
    /// A hash of a type without its signs and decorations, or of a constant's number.
    essences: FxHashMap<Id, u64>,
    /// The pointer types that are announced ahead, which may be part of a cycle.
    pub announced: FxHashSet<Id>,
}

impl Values {
    pub fn new(shown: &Shown) -> Values {
        let program = shown.program;
        let (descriptions, untyped, names, decorations, essences, announced) = Default::default();
        let mut values = Values { descriptions, untyped, names, decorations, essences, announced };
        for &position in &program.globals {
            let (opcode, target) = (program.opcode(position), program.id_operand(position, 0));
            match target {
                Some(id) if opcode == op::TYPE_FORWARD_POINTER => drop(values.announced.insert(id)),
                Some(id) if opcode == op::NAME => drop(values.names.insert(id, position)),
                Some(id) if op::is_decoration(opcode) => {
                    let member = if op::is_member_decoration(opcode) { "member " } else { "" };
                    let text = values.operands(shown, position, 1).join(" ");
                    values.decorations.entry(id).or_default().push(format!("{member}{text}"));
                }
                _ => {}
            }
        }
        values.decorations.values_mut().for_each(|decorations| decorations.sort_unstable());
        for &position in &program.globals {
            if let Some(id) = program.result(position).filter(|&id| program.definition(id) == Some(position)) {
                let description = values.with_decorations(values.spell(shown, position), id);
                values.descriptions.insert(id, shortened(description));
                values.untyped.extend(values.spell_untyped(shown, position).map(|text| (id, shortened(text))));
                values.essences.insert(id, values.find_essence(shown, position));
            }
        }
        values
    }

    /// Only what is declared outside functions has a description.
    pub fn describe(&self, id: Id) -> &str {
        match self.descriptions.get(&id) {
            Some(description) => description,
            None if self.announced.contains(&id) => "ptr<…>",
            None => "…",
        }
    }

    pub fn untyped(&self, id: Id) -> Option<&str> {
        self.untyped.get(&id).map(String::as_str)
    }

    pub fn name(&self, shown: &Shown, id: Id) -> Option<String> {
        let name = shown.program.string_operand(*self.names.get(&id)?, 1).filter(|name| !name.is_empty())?;
        Some(crate::render::escape_invalid(name).into_owned())
    }

    pub fn decorations(&self, id: Id) -> &[String] {
        self.decorations.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn with_decorations(&self, text: String, id: Id) -> String {
        match self.decorations(id) {
            [] => text,
            decorations => format!("{text} [{}]", decorations.join(", ")),
        }
    }

    /// Equal for types that differ only in signs and decorations, and for constants of the same number.
    pub fn essence(&self, id: Id) -> u64 {
        self.essences.get(&id).copied().unwrap_or(0)
    }

    fn operands(&self, shown: &Shown, position: Position, first: usize) -> Vec<String> {
        let operands = shown.program.operands(position).iter().enumerate().skip(first);
        let spell = |(index, operand): (usize, &crate::module::Operand)| match operand.class {
            Class::HighWord => None,
            // A cycle is described the same whichever of its parts the file declares first.
            Class::Id if self.announced.contains(&Id(operand.value)) && op::is_type(shown.program.opcode(position)) => {
                Some("ptr<…>".to_owned())
            }
            Class::Id => Some(self.describe(Id(operand.value)).to_owned()),
            _ => Some(shown.printer.operands(position, index..index + 1)),
        };
        operands.filter_map(spell).collect()
    }

    fn spell(&self, shown: &Shown, position: Position) -> String {
        let operands = self.operands(shown, position, 0);
        let operands: Vec<&str> = operands.iter().map(String::as_str).collect();
        match (Op::from_u32(shown.program.opcode(position)), &operands[..]) {
            (Some(Op::TypeVoid), []) => "void".to_owned(),
            (Some(Op::TypeBool), []) => "bool".to_owned(),
            (Some(Op::TypeInt), [width, "0"]) => format!("u{width}"),
            (Some(Op::TypeInt), [width, "1"]) => format!("i{width}"),
            (Some(Op::TypeFloat), [width]) => format!("f{width}"),
            (Some(Op::TypeVector), [element, count]) => format!("vec{count}<{element}>"),
            (Some(Op::TypeMatrix), [column, count]) => format!("mat{count}<{column}>"),
            (Some(Op::TypePointer), parts) => format!("ptr<{}>", parts.join(", ")),
            (Some(Op::TypeStruct), members) => format!("struct {{{}}}", members.join(", ")),
            (Some(Op::TypeFunction), [result, parameters @ ..]) => format!("fn({}) -> {result}", parameters.join(", ")),
            (Some(Op::ConstantTrue), ["bool"]) => "true".to_owned(),
            (Some(Op::ConstantFalse), ["bool"]) => "false".to_owned(),
            (Some(Op::ConstantNull), [of]) => format!("null {of}"),
            (Some(Op::Constant | Op::ConstantComposite), [of, parts @ ..]) => format!("{of}({})", parts.join(", ")),
            (Some(Op::Variable), [pointer, _]) => format!("variable {pointer}"),
            (Some(Op::String | Op::ExtInstImport), [text]) => (*text).to_owned(),
            (Some(Op::ExtInst), [_, _, name, parts @ ..]) => format!("{name}({})", parts.join(", ")),
            (_, parts) => {
                let name = shown.printer.opcode_name(position);
                format!("{}<{}>", name.strip_prefix("Type").unwrap_or(&name), parts.join(", "))
            }
        }
    }

    fn spell_untyped(&self, shown: &Shown, position: Position) -> Option<String> {
        let program = shown.program;
        Some(match program.opcode(position) {
            op::CONSTANT_TRUE => "true".to_owned(),
            op::CONSTANT_FALSE => "false".to_owned(),
            op::CONSTANT_NULL => "0".to_owned(),
            op::CONSTANT => shown.printer.operands(position, 1..usize::MAX),
            op::CONSTANT_COMPOSITE => {
                let parts: Vec<&str> =
                    program.uses(position).skip(1).map(|part| self.untyped(part)).collect::<Option<_>>()?;
                let is_splat = parts.iter().all(|part| *part == parts[0]);
                if is_splat { (*parts.first()?).to_owned() } else { format!("({})", parts.join(", ")) }
            }
            _ => return None,
        })
    }

    fn find_essence(&self, shown: &Shown, position: Position) -> u64 {
        let program = shown.program;
        let words = || program.operands(position).iter().skip(1).filter_map(|operand| operand.word());
        let parts = || program.uses(position).skip(1).map(|part| self.essence(part));
        match program.opcode(position) {
            op::TYPE_INT => mix(op::TYPE_INT.into(), program.word_operand(position, 0).unwrap_or(0).into()),
            op::CONSTANT_NULL | op::CONSTANT_FALSE => ZERO,
            op::CONSTANT if words().count() > 0 && words().all(|word| word == 0) => ZERO,
            op::CONSTANT_COMPOSITE if parts().all(|part| part == ZERO) => ZERO,
            op::CONSTANT_COMPOSITE => parts().fold(0, mix),
            // The same bits are another number if the sign is among them, so the spelling counts.
            op::CONSTANT => crate::hash::bytes(shown.printer.operands(position, 1..usize::MAX).as_bytes()),
            _ => program.uses(position).map(|part| self.essence(part)).fold(program.shape(position), mix),
        }
    }
}

/// A constant by its name, where an instruction takes it as a scope or as memory semantics.
pub(super) fn enumerant_name(program: &Program, position: Position, index: usize) -> Option<String> {
    // No instruction before the barriers has either.
    let opcode = Op::from_u32(program.opcode(position)).filter(|&opcode| opcode as u32 >= Op::ControlBarrier as u32)?;
    let constant = program.definition(program.id_operand(position, index)?)?;
    let number = match program.opcode(constant) {
        op::CONSTANT => program.word_operand(constant, 1)?,
        op::CONSTANT_NULL => 0,
        _ => return None,
    };
    let syntax = INSTRUCTION_TABLE.iter().find(|syntax| syntax.opcode == opcode)?;
    match syntax.operands.iter().filter(|operand| operand.kind != OperandKind::IdResult).nth(index)?.kind {
        OperandKind::IdScope => Some(format!("{:?}", Scope::from_u32(number)?)),
        OperandKind::IdMemorySemantics if number == 0 => Some("Relaxed".to_owned()),
        OperandKind::IdMemorySemantics => {
            let capitalised = |word: &str| word[..1].to_owned() + &word[1..].to_lowercase();
            let names = MemorySemantics::from_bits(number)?.iter_names();
            Some(Vec::from_iter(names.map(|(name, _)| String::from_iter(name.split('_').map(capitalised)))).join("|"))
        }
        _ => None,
    }
}
