//! A module in a typed form. It need not be valid: whatever is asked of it may fail.

mod flow;
mod read;
mod types;

pub use flow::{Block, Function};
pub use types::{Kind, Leaf, Type};

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};
use spirv_review_engine::WordRole;
use std::collections::BTreeSet;

pub type Id = u32;

/// Why a module cannot be run any further.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// In words, what is not modelled.
    Unmodelled(String),
    Invalid,
    OverBudget,
    /// A run has come back to a state that it was in.
    Endless,
    /// An invocation waits for the others of its workgroup.
    AtBarrier,
}

pub type Result<T> = std::result::Result<T, Stop>;

pub fn unmodelled<T>(what: impl Into<String>) -> Result<T> {
    Err(Stop::Unmodelled(what.into()))
}

pub struct Instruction {
    /// `None` for one that is newer than the `spirv` crate.
    pub op: Option<Op>,
    pub opcode: u32,
    /// These are 0 where there is none.
    pub result_type: Id,
    pub result: Id,
    pub operands: Vec<u32>,
    pub roles: Vec<WordRole>,
    /// Its index in the module.
    pub position: u32,
    pub line: u32,
}

impl Instruction {
    pub fn operand(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or(Stop::Invalid)
    }

    pub fn operands_from(&self, index: usize) -> &[u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().zip(&self.roles).filter(|(_, role)| **role == WordRole::Id).map(|(id, _)| *id)
    }

    pub fn string(&self, index: usize) -> String {
        let bytes = self.operands_from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
    }

    pub fn is_atomic(&self) -> bool {
        let of_floats = [Op::AtomicFAddEXT, Op::AtomicFMinEXT, Op::AtomicFMaxEXT];
        self.op.is_some_and(|op| (Op::AtomicLoad..=Op::AtomicXor).contains(&op) || of_floats.contains(&op))
    }

    pub fn name(&self) -> String {
        self.op.map_or_else(|| format!("opcode {}", self.opcode), |op| format!("Op{op:?}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Annotation {
    pub member: Option<u32>,
    pub decoration: u32,
    /// An ID among them is given by its signature.
    pub operands: Vec<u64>,
}

impl Annotation {
    pub fn known(&self) -> Option<Decoration> {
        Decoration::from_u32(self.decoration)
    }

    pub fn name(&self) -> String {
        self.known().map_or_else(|| format!("decoration {}", self.decoration), |known| format!("{known:?}"))
    }
}

pub struct EntryPoint {
    pub model: u32,
    pub function: Id,
    pub name: String,
    pub listed: Vec<Id>,
}

#[derive(Default)]
pub struct Module {
    pub instructions: Vec<Instruction>,
    pub entry_points: Vec<EntryPoint>,
    pub functions: FxHashMap<Id, Function>,
    definitions: FxHashMap<Id, usize>,
    types: FxHashMap<Id, types::Declared>,
    annotations: FxHashMap<Id, Vec<Annotation>>,
    /// Each that anything has.
    decorations: FxHashSet<u32>,
    names: FxHashMap<(Id, Option<u32>), String>,
    /// For each type and constant, a hash of all that it is, which is the same in another module.
    signatures: FxHashMap<Id, u64>,
    /// The IDs that some code takes as an operand, other than to store to.
    used: FxHashSet<Id>,
}

impl Module {
    pub fn definition(&self, id: Id) -> Result<&Instruction> {
        self.definitions.get(&id).map(|&position| &self.instructions[position]).ok_or(Stop::Invalid)
    }

    pub fn type_of(&self, id: Id) -> Result<Id> {
        Ok(self.definition(id)?.result_type)
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |instruction| instruction.op == Some(op))
    }

    pub fn definitions_of(&self, ids: &[Id]) -> impl Iterator<Item = &Instruction> {
        ids.iter().filter_map(|&id| self.definition(id).ok())
    }

    pub fn has_cooperative_matrices(&self) -> bool {
        self.all(Op::TypeCooperativeMatrixKHR).next().is_some()
    }

    pub fn annotations(&self, id: Id) -> &[Annotation] {
        self.annotations.get(&id).map_or(&[], Vec::as_slice)
    }

    /// A decoration's first operand, or 0 if it takes none.
    pub fn decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<u64> {
        let found = self.annotations(id).iter().find(|it| it.member == member && it.decoration == decoration as u32)?;
        Some(found.operands.first().copied().unwrap_or(0))
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, None, decoration).is_some()
    }

    pub fn has_anywhere(&self, decoration: Decoration) -> bool {
        self.decorations.contains(&(decoration as u32))
    }

    /// A type, and all that it is made of or points to.
    pub fn within(&self, of_type: Id) -> BTreeSet<Id> {
        let (mut found, mut stack) = (BTreeSet::from([of_type]), vec![of_type]);
        while let Some(next) = stack.pop() {
            stack.extend(
                self.definition(next).into_iter().flat_map(Instruction::ids).filter(|&part| found.insert(part)),
            );
        }
        found
    }

    /// Whether a member at any depth of a type has a decoration.
    pub fn has_within(&self, of_type: Id, decoration: Decoration) -> bool {
        let has_it = |id| self.annotations(id).iter().any(|it| it.decoration == decoration as u32);
        let has_members = matches!(self.shape(of_type), Ok(Type::Struct(_) | Type::Array { .. }));
        has_members && self.has_anywhere(decoration) && self.within(of_type).into_iter().any(has_it)
    }

    pub fn name(&self, id: Id, member: Option<u32>) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn signature(&self, id: Id) -> Option<u64> {
        self.signatures.get(&id).copied()
    }

    pub fn is_used(&self, id: Id) -> bool {
        self.used.contains(&id)
    }

    /// The value of an integer constant that cannot be specialised.
    pub fn constant(&self, id: Id) -> Option<u32> {
        let definition = self.definition(id).ok()?;
        match definition.op? {
            Op::ConstantNull => Some(0),
            Op::Constant | Op::SpecConstant if !self.has(id, Decoration::SpecId) => match definition.operands[..] {
                [value] | [value, 0] => Some(value),
                _ => None,
            },
            _ => None,
        }
    }

    /// The name of an extended instruction's set.
    pub fn set_of(&self, instruction: &Instruction) -> Option<String> {
        matches!(instruction.op, Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR)).then_some(())?;
        Some(self.definition(*instruction.operands.first()?).ok()?.string(0))
    }

    /// Whether an instruction is for a debugger, and does nothing.
    pub fn is_debug(&self, instruction: &Instruction) -> bool {
        matches!(instruction.op, Some(Op::Line | Op::NoLine | Op::Nop))
            || self.set_of(instruction).is_some_and(|set| set.contains("DebugInfo"))
    }

    /// A function, and the functions and global variables that it may come to.
    pub fn reach(&self, function: Id) -> BTreeSet<Id> {
        let (mut found, mut stack) = (BTreeSet::from([function]), vec![function]);
        while let Some(id) = stack.pop() {
            let next = self.functions.get(&id).map(|function| function.globals.clone());
            let next = next.unwrap_or_else(|| self.definition(id).into_iter().flat_map(Instruction::ids).collect());
            stack.extend(next.into_iter().filter(|&id| self.signature(id).is_none() && found.insert(id)));
        }
        found
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Stop::Unmodelled(what) => write!(out, "{what} is not modelled"),
            Stop::Invalid => write!(out, "a module is invalid"),
            Stop::OverBudget => write!(out, "the budget of instructions is spent"),
            Stop::Endless | Stop::AtBarrier => write!(out, "it never ends"),
        }
    }
}
