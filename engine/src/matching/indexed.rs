//! What is known about one module's IDs before any are matched.

use super::Distrust;
use crate::grammar::op;
use crate::hash::{self, mix};
use crate::module::{Id, Operand, PerId, Position};
use crate::program::Program;
use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::{Deref, Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Undefined,
    /// A constant, or a type other than a structure. It matches only its equal, so that a change shows at each use.
    Value,
    /// Any other global. It keeps its identity through a change.
    Object,
    Function,
    Label,
    LocalVariable,
    /// A parameter, or an instruction's result.
    Local,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub role: Role,
    /// Only IDs of one kind can match.
    pub kind: u64,
    /// For a pointer or array type: whether it may match one that is not its equal.
    pub is_flexible: bool,
    /// Indexes the side's `annotated`.
    annotated: u32,
}

/// An ID's names and decorations.
#[derive(Default)]
struct Annotated {
    /// A hash of the debug name, or 0.
    name: u64,
    annotations: Range<usize>,
}

pub(super) struct Indexed<'a> {
    program: &'a Program<'a>,
    pub facts: PerId<Facts>,
    /// Each annotation's target, shape and position, sorted.
    annotations: Vec<(Id, u64, Position)>,
    /// The first stands for every ID that has no annotation.
    annotated: Vec<Annotated>,
    /// The values and their definitions, in file order.
    pub values: Vec<(Id, Position)>,
    /// For each function, its blocks in structured order.
    pub structured: Vec<Vec<usize>>,
    /// A hash of each unreachable block that has others to be ordered among.
    pub unreachable: FxHashSet<u64>,
    /// Each phi's operands, with its pairs in the structured order of their blocks.
    phis: FxHashMap<Position, Vec<Operand>>,
}

impl<'a> Deref for Indexed<'a> {
    type Target = Program<'a>;
    fn deref(&self) -> &Program<'a> {
        self.program
    }
}

impl<'a> Indexed<'a> {
    pub fn new(program: &'a Program<'a>, distrust: Distrust) -> Indexed<'a> {
        let facts = program.per_id(Facts { role: Role::Undefined, kind: 0, is_flexible: false, annotated: 0 });

        let mut side = Indexed {
            program,
            facts,
            annotations: Vec::with_capacity(program.globals.len()),
            annotated: vec![Annotated::default()],
            values: Vec::with_capacity(program.globals.len()),
            phis: FxHashMap::default(),
            structured: Vec::new(),
            unreachable: FxHashSet::default(),
        };
        for position in 0..program.len() {
            if let Some(id) = program.result(position).filter(|&id| program.definition(id) == Some(position)) {
                (side.facts[id].role, side.facts[id].kind) = side.classify(position);
                if side.facts[id].role == Role::Value {
                    side.values.push((id, position));
                }
            }
        }
        for id in program.ids().filter(|&id| program.definition(id).is_none()) {
            side.facts[id].kind = program.spelling(id).hash();
        }
        side.index_annotations(distrust);
        side.order_blocks(&FxHashSet::default());
        side
    }

    fn classify(&self, position: Position) -> (Role, u64) {
        let opcode = self.opcode(position);
        let object = |kind: u64| (Role::Object, mix(1, kind));
        let value = || (Role::Value, self.uses(position).map(|id| self.facts[id].kind).fold(self.shape(position), mix));

        match opcode {
            op::FUNCTION => (Role::Function, 1),
            op::TYPE_STRUCT => object(opcode.into()),
            _ if op::is_plain_constant(opcode) || op::is_type(opcode) => value(),
            _ if self.setting(position).function.is_some() => match opcode {
                op::LABEL => (Role::Label, 2),
                _ if op::is_variable(opcode) => (Role::LocalVariable, 3),
                _ => (Role::Local, 3),
            },
            op::EXT_INST_IMPORT if self.string_operand(position, 0).is_some_and(op::is_debug_set) => {
                object(opcode.into())
            }
            op::EXT_INST_IMPORT | op::UNDEF => value(),
            _ if op::is_ext_inst(opcode) => {
                object(mix(op::EXT_INST.into(), self.word_operand(position, 2).unwrap_or(0).into()))
            }
            _ if op::is_variable(opcode) => object(op::VARIABLE.into()),
            _ => object(opcode.into()),
        }
    }

    /// Lets a type that `other_kinds` lacks match its close relative: a pointer of another storage class, or an array
    /// whose length has another sign. The change then shows once, where the type is declared.
    pub fn relax_types(&mut self, other_kinds: &FxHashSet<u64>) {
        let program = self.program;
        let mut loose: FxHashMap<Id, u64> = FxHashMap::default();
        for &(id, position) in &self.values {
            let kind_of = |id: Id| loose.get(&id).copied().unwrap_or(self.facts[id].kind);
            let operand = |index| program.id_operand(position, index);
            let length = || {
                program.definition(operand(1)?).filter(|&p| program.opcode(p) == op::CONSTANT).map(|p| program.shape(p))
            };
            let (kind, is_relaxed) = match program.opcode(position) {
                op::TYPE_POINTER => (mix(op::TYPE_POINTER.into(), operand(1).map_or(0, kind_of)), true),
                op::TYPE_ARRAY => {
                    (mix(operand(0).map_or(0, kind_of), length().or(operand(1).map(kind_of)).unwrap_or(0)), true)
                }
                _ => (program.uses(position).map(kind_of).fold(program.shape(position), mix), false),
            };
            loose.insert(id, kind);
            if !other_kinds.contains(&self.facts[id].kind) {
                (self.facts[id].kind, self.facts[id].is_flexible) = (kind, is_relaxed);
            }
        }
        // A pointer that is announced ahead is part of a cycle, which would otherwise change as a whole.
        for &position in
            program.globals.iter().filter(|&&position| program.opcode(position) == op::TYPE_FORWARD_POINTER)
        {
            program
                .uses(position)
                .for_each(|id| self.facts[id].is_flexible = program.defining_opcode(id) == Some(op::TYPE_POINTER));
        }
    }

    pub fn value_kinds(&self) -> FxHashSet<u64> {
        self.values.iter().map(|&(id, _)| self.facts[id].kind).collect()
    }

    /// Orders each function's blocks. Of the unreachable ones, those that the other side has too come first.
    pub fn order_blocks(&mut self, others: &FxHashSet<u64>) {
        let (program, mut unreachable) = (self.program, FxHashSet::default());
        let content =
            |position| program.uses(position).map(|id| self.facts[id].kind).fold(program.shape(position), mix);
        let mut key = |block: Range<Position>| {
            let content = block.map(content).fold(0, mix) >> 1;
            unreachable.insert(content);
            content | u64::from(!others.contains(&content)) << 63
        };
        self.structured =
            program.functions.iter().map(|function| program.structured_order(function, &mut key)).collect();
        self.unreachable = unreachable;
        self.order_phis();
    }

    /// Returns whether any block has moved.
    pub fn order_arms_by_content(&mut self) -> bool {
        let program = self.program;
        let content = |position| {
            let inputs = program.uses(position).map(|id| mix(self.facts[id].kind, self.name(id)));
            mix(program.shape(position), hash::unordered(inputs))
        };
        let by_content = |function| program.order_by_content(function, |block| hash::unordered(block.map(content)));
        let reachable: Vec<Vec<usize>> = program.functions.iter().map(by_content).collect();
        let mut has_moved = false;
        for (order, reachable) in self.structured.iter_mut().zip(reachable) {
            has_moved |= !order.starts_with(&reachable);
            order[..reachable.len()].copy_from_slice(&reachable);
        }
        self.order_phis();
        has_moved
    }

    fn order_phis(&mut self) {
        let program = self.program;
        for (function, order) in program.functions.iter().zip(&self.structured).filter(|(_, order)| order.len() > 1) {
            let mut ranks = vec![0; order.len()];
            order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
            let rank = |label: Operand| Some(ranks[function.block_starting_at(program.definition(label.id()?)?)?]);
            for phi in function
                .range
                .clone()
                .filter(|&p| program.opcode(p) == op::PHI && program.unordered_operands(p).is_some())
            {
                let mut operands = program.operands(phi).to_vec();
                operands[1..].as_chunks_mut::<2>().0.sort_by_key(|pair| rank(pair[1]));
                self.phis.insert(phi, operands);
            }
        }
    }

    /// The IDs that an instruction uses, in an order that its counterpart is likely to share.
    #[inline]
    pub fn inputs(&self, position: Position) -> impl Iterator<Item = Id> {
        self.input_operands(position).iter().filter_map(|operand| operand.id())
    }

    #[inline]
    pub fn input_operands(&self, position: Position) -> &[Operand] {
        if self.opcode(position) == op::PHI { self.phi_operands(position) } else { self.operands(position) }
    }

    #[cold]
    fn phi_operands(&self, position: Position) -> &[Operand] {
        self.phis.get(&position).map_or(self.operands(position), Vec::as_slice)
    }

    fn index_annotations(&mut self, distrust: Distrust) {
        let program = self.program;
        for &position in program.globals.iter().filter(|&&position| op::is_annotation(program.opcode(position))) {
            let is_distrusted = match self.decoration(position) {
                Some(Decoration::Binding | Decoration::DescriptorSet) => distrust.set_and_binding,
                Some(Decoration::Location) => distrust.location,
                _ => false,
            };
            if let Some(target) = program.id_operand(position, 0).filter(|_| !is_distrusted) {
                self.annotations.push((target, program.shape(position), position));
            }
        }
        self.annotations.sort_unstable();
        self.annotated.reserve(self.annotations.len());
        let is_name =
            |position| program.opcode(position) == op::NAME && program.string_operand(position, 1) != Some(b"");
        let mut start = 0;
        for group in self.annotations.chunk_by(|a, b| a.0 == b.0) {
            let names = group.iter().filter(|&&(.., position)| is_name(position)).map(|&(_, shape, _)| shape);
            self.facts[group[0].0].annotated = self.annotated.len() as u32;
            self.annotated.push(Annotated { name: hash::unordered(names), annotations: start..start + group.len() });
            start += group.len();
        }
    }

    /// A hash of an ID's debug name, or 0.
    pub fn name(&self, id: Id) -> u64 {
        self.annotated[self.facts[id].annotated as usize].name
    }

    fn decoration(&self, position: Position) -> Option<Decoration> {
        Decoration::from_u32(self.word_operand(position, 1).filter(|_| self.opcode(position) == op::DECORATE)?)
    }

    fn annotations_of(&self, id: Id) -> impl Iterator<Item = &(Id, u64, Position)> {
        self.annotations[self.annotated[self.facts[id].annotated as usize].annotations.clone()].iter()
    }

    /// The shapes of an ID's names and decorations, sorted.
    pub fn annotation_shapes(&self, id: Id) -> impl Iterator<Item = u64> {
        self.annotations_of(id).map(|annotation| annotation.1)
    }

    /// A hash of where the pipeline finds a variable or specialization constant, if it says so.
    pub fn interface_slot(&self, id: Id) -> Option<u64> {
        use Decoration::{Binding, BuiltIn, Component, DescriptorSet, Index, Location, SpecId};
        let is_slot = |&&(_, _, position): &&(Id, u64, Position)| {
            matches!(
                self.decoration(position),
                Some(Binding | DescriptorSet | Location | Component | Index | BuiltIn | SpecId)
            )
        };
        let slot = hash::unordered(self.annotations_of(id).filter(is_slot).map(|annotation| annotation.1));
        let storage_class = self
            .definition(id)
            .filter(|&position| op::is_variable(self.opcode(position)))
            .and_then(|p| self.word_operand(p, 1));
        // Inputs and outputs each have their own locations, while a binding stays one whatever its storage class.
        let storage_class = storage_class.filter(|&class| class == StorageClass::Output as u32);
        (slot != 0).then(|| mix(slot, storage_class.unwrap_or(0).into()))
    }

    /// The IDs defined outside functions, in file order.
    pub fn global_ids(&self) -> impl DoubleEndedIterator<Item = (Id, Position)> {
        self.globals
            .iter()
            .filter_map(|&position| Some((self.result(position)?, position)))
            .filter(|&(id, p)| self.definition(id) == Some(p))
    }

    pub fn function_id(&self, function: usize) -> Option<Id> {
        self.result(self.functions[function].range.start)
    }
}

/// How many items two sorted sequences share.
pub(super) fn count_common(a: impl Iterator<Item = u64>, b: impl Iterator<Item = u64>) -> u32 {
    let mut b = b.peekable();
    a.fold(0, |count, item| {
        while b.next_if(|&other| other < item).is_some() {}
        count + u32::from(b.next_if_eq(&item).is_some())
    })
}
