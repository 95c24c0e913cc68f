//! How large code is.

use crate::grammar::{Grammar, op};
use crate::module::{Instruction, Module, Position};
use crate::read::{Document, Source};
use serde::{Deserialize, Serialize};
use std::ops::AddAssign;

/// The size of some SPIR-V, with its debug information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Measure {
    /// All instructions.
    pub instructions: u64,
    /// The 32-bit words that they take in a binary.
    pub words: u64,
    /// Basic blocks.
    pub blocks: u64,
    /// Loads, stores, copies and atomics, and the reads and writes of storage images.
    pub memory_accesses: u64,
}

/// A size before and after a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Measures {
    /// Before.
    pub old: Measure,
    /// After.
    pub new: Measure,
}

/// The size of a file's modules. That of a file that cannot be read is zero.
pub fn measure(file: &[u8], grammar: &Grammar) -> Measure {
    Measure::of_document(&Document::read(&Source::new(file), grammar))
}

impl Measure {
    pub(crate) fn of_document(document: &Document) -> Measure {
        let mut measure = Measure::default();
        for module in document.modules.iter().filter(|_| document.failure.is_none()) {
            module.instructions.iter().for_each(|instruction| measure.count_head(instruction));
            measure.words += module.word_count_of(&module.operands) as u64;
        }
        measure
    }

    pub(crate) fn count(&mut self, module: &Module, position: Position) {
        self.count_head(module.at(position));
        self.words += module.word_count_of_operands(position) as u64;
    }

    /// Counts all of an instruction but the words of its operands.
    fn count_head(&mut self, instruction: &Instruction) {
        self.instructions += 1;
        // An unknown opcode's name is its first operand.
        self.words += u64::from(instruction.opcode != op::UNKNOWN) + u64::from(instruction.result.is_some());
        self.blocks += u64::from(instruction.opcode == op::LABEL);
        self.memory_accesses += u64::from(op::accesses_memory(instruction.opcode));
    }
}

impl Measures {
    /// By how many instructions the code grew.
    pub fn growth(&self) -> i64 {
        self.new.instructions as i64 - self.old.instructions as i64
    }
}

impl AddAssign for Measure {
    fn add_assign(&mut self, other: Measure) {
        self.instructions += other.instructions;
        self.words += other.words;
        self.blocks += other.blocks;
        self.memory_accesses += other.memory_accesses;
    }
}

impl AddAssign for Measures {
    fn add_assign(&mut self, other: Measures) {
        self.old += other.old;
        self.new += other.new;
    }
}
