//! Sends each instruction to its meaning.

use super::{EventKind, Machine, Value};
use crate::domain::Scalar;
use crate::interface::blockers::{is_modelled, is_restriction};
use crate::module::{Annotation, Id, Instruction, Kind, Leaf, Result, Stop, Type};
use crate::pairing::Side;
use crate::terms::float::Accuracy;
use crate::terms::{Operation, Term, float};
use spirv::{Decoration, Op};
use std::rc::Rc;

/// What `RelaxedPrecision` allows of a float, as a share of its size.
const RELAXED_ERROR: f64 = 1.0 / 256.0;

/// An instruction's operands, and the leaves of its result.
pub(super) struct Operands {
    pub values: Vec<Rc<[Scalar]>>,
    pub leaves: Vec<Rc<[Leaf]>>,
    pub result: Rc<[Leaf]>,
}

impl Operands {
    /// The operands of each component of the result. A scalar goes with every component.
    pub fn components<const N: usize>(&self) -> Result<Vec<[Scalar; N]>> {
        let values: &[Rc<[Scalar]>; N] = self.values[..].try_into().map_err(|_| Stop::Invalid)?;
        if values.iter().any(|value| value.len() != 1 && value.len() != self.result.len()) {
            return Err(Stop::Invalid);
        }
        Ok((0..self.result.len()).map(|index| values.each_ref().map(|value| value[index % value.len()])).collect())
    }

    /// The same, where all operands must have one width.
    pub fn alike<const N: usize>(&self) -> Result<Vec<[Scalar; N]>> {
        let components = self.components::<N>()?;
        let are_alike = components.iter().flatten().all(|scalar| scalar.bits.width == components[0][0].bits.width);
        if are_alike { Ok(components) } else { Err(Stop::Invalid) }
    }

    pub fn width(&self) -> u8 {
        self.result[0].width
    }

    pub fn are_floats(&self) -> bool {
        self.leaves.iter().flat_map(|leaves| leaves.iter()).all(|leaf| leaf.kind == Kind::Float)
    }
}

impl<'a> Machine<'a> {
    pub(super) fn execute(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let Some(op) = instruction.op else { return self.event(instruction, EventKind::Other, true) };
        let is_pointer =
            |machine: &mut Self, index| Ok(matches!(machine.value(instruction.operand(index)?)?, Value::Pointer(_)));
        self.require_uniform_descriptors(instruction, op)?;
        if matches!(op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR | Op::CooperativeMatrixMulAddKHR) {
            self.require_all_invocations();
        }
        match op {
            Op::Variable => self.local_variable(instruction).map(Some),
            Op::Load | Op::Store if is_pointer(self, 0)? => self.access(instruction),
            Op::CopyMemory if is_pointer(self, 0)? && is_pointer(self, 1)? => self.access(instruction),
            Op::AccessChain | Op::InBoundsAccessChain if is_pointer(self, 0)? => {
                self.access_chain(instruction).map(Some)
            }
            Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => self.cooperative_access(instruction),
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => {
                self.image_query(instruction).map(Some)
            }
            Op::ImageFetch | Op::ImageRead => self.read_texel(instruction),
            Op::FunctionCall => {
                let arguments: Vec<Value> =
                    instruction.operands_from(1).iter().map(|&id| self.value(id)).collect::<Result<_>>()?;
                let result = self.call(instruction.operand(0)?, &arguments);
                self.position = instruction.position;
                result
            }
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(instruction).map(|()| None),
            _ if instruction.is_atomic() => self.atomic(instruction),
            _ if instruction.result == 0 || self.module.shape(instruction.result_type) == Ok(&Type::Void) => {
                self.opaque(instruction)
            }
            _ => self.compute(instruction).map(Some),
        }
    }

    /// An instruction that has a result.
    pub(super) fn compute(&mut self, instruction: &Instruction) -> Result<Value> {
        let data = |scalars: Vec<Scalar>| Value::Data(scalars.into());
        match instruction.op {
            Some(Op::Undef) => return self.undefined_value(instruction).map(data),
            Some(Op::ArrayLength) => return self.array_length(instruction).map(data),
            Some(Op::CopyObject | Op::CopyLogical | Op::ExpectKHR) => return self.value(instruction.operand(0)?),
            Some(Op::Select) => return self.select(instruction),
            _ => {}
        }
        if let Some(scalars) = self.composite(instruction)? {
            return Ok(data(scalars));
        }
        match self.arithmetic(instruction)? {
            Some(scalars) => self.decorated(instruction, scalars).map(data),
            None => self.opaque(instruction)?.ok_or(Stop::Invalid),
        }
    }

    /// `None` if it is not modelled.
    fn arithmetic(&mut self, instruction: &Instruction) -> Result<Option<Vec<Scalar>>> {
        let is_glsl = self.module.set_of(instruction).is_some_and(|set| set == "GLSL.std.450");
        let (Some(op), Ok(result)) = (instruction.op, self.module.leaves(instruction.result_type)) else {
            return Ok(None);
        };
        if op == Op::ExtInst && !is_glsl || result.is_empty() {
            return Ok(None);
        }
        let mut operands = Operands { values: Vec::new(), leaves: Vec::new(), result };
        for id in instruction.ids().skip(usize::from(is_glsl)) {
            let Some(of_type) = self.module.type_of(id).ok().filter(|&of_type| of_type != 0) else { return Ok(None) };
            match self.module.leaves(of_type) {
                Ok(leaves) if !leaves.is_empty() => operands.leaves.push(leaves),
                _ if is_glsl => return self.glsl_with_pointer(instruction),
                _ => return Ok(None),
            }
            operands.values.push(self.data(id)?);
        }
        if operands
            .leaves
            .iter()
            .chain([&operands.result])
            .flat_map(|leaves| leaves.iter())
            .any(|leaf| leaf.kind == Kind::Opaque)
        {
            return Ok(None);
        } else if is_glsl {
            return self.glsl(instruction, &operands);
        }
        for meaning in [Machine::integer, Machine::floating, Machine::linear_algebra] {
            if let Some(result) = meaning(self, op, instruction, &operands)? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// A decoration that is not modelled makes the result an unknown function of what it would be.
    fn decorated(&mut self, instruction: &Instruction, mut scalars: Vec<Scalar>) -> Result<Vec<Scalar>> {
        let (leaves, id) = (self.module.leaves(instruction.result_type)?, instruction.result);
        for annotation in self
            .module
            .annotations(id)
            .iter()
            .filter(|it| !is_modelled(it) && it.known() != Some(Decoration::NonUniform))
        {
            let is_relaxed = annotation.known() == Some(Decoration::RelaxedPrecision);
            for (scalar, &leaf) in scalars.iter_mut().zip(leaves.iter()) {
                match (self.domain.is_run(), leaf.kind) {
                    (false, _) if self.applies(id, annotation) && !(is_relaxed && is_short(scalar.bits, leaf)) => {
                        *scalar = self.tagged(&format!("{annotation:?}"), *scalar);
                    }
                    (true, Kind::Float) if is_relaxed => {
                        let size = float::decode(scalar.bits.value().unwrap_or(0), leaf.width).abs();
                        let error = scalar.accuracy.error() + (size + 1.0) * RELAXED_ERROR;
                        scalar.accuracy = if error.is_finite() && size < 16384.0 {
                            Accuracy::Within(error)
                        } else {
                            Accuracy::Unknown
                        };
                    }
                    (true, _)
                        if is_relaxed && is_short(scalar.bits, leaf)
                            || annotation.known() == Some(Decoration::NoContraction) => {}
                    (true, _) => scalar.accuracy = Accuracy::Unknown,
                    (false, _) => {}
                }
            }
        }
        Ok(scalars)
    }

    /// The old side need not use a freedom that its counterpart lacks, and the new side need not heed a limit that it adds.
    fn applies(&self, id: Id, annotation: &Annotation) -> bool {
        let other = self.pairing.module(self.side.other());
        let is_shared = self.pairing.partner(self.side, id).is_none_or(|it| other.annotations(it).contains(annotation));
        is_shared || self.side == Side::New && !is_restriction(annotation)
    }

    /// In a proof, the decorations by which a value may change as it merely passes through an ID.
    pub(super) fn losses(&self, id: Id) -> Vec<&'a Annotation> {
        use Decoration::{FPFastMathMode, RelaxedPrecision, Uniform, UniformId};
        let annotations = if self.domain.is_run() { &[] } else { self.module.annotations(id) };
        let is_lossy =
            |it: &&Annotation| matches!(it.known(), Some(RelaxedPrecision | FPFastMathMode | Uniform | UniformId));
        annotations.iter().filter(is_lossy).filter(|it| self.applies(id, it)).collect()
    }

    /// A value after a load, a copy, a phi, a call or a variable. What has been lost once is not lost again.
    pub(super) fn passed_through(&mut self, id: Id, of_type: Id, value: Value) -> Result<Value> {
        let losses = self.losses(id);
        let (Value::Data(scalars), false) = (&value, losses.is_empty()) else { return Ok(value) };
        let (mut scalars, leaves) = (scalars.to_vec(), self.module.leaves(of_type)?);
        for annotation in losses {
            let (tag, is_relaxed) =
                (format!("{annotation:?}"), annotation.known() == Some(Decoration::RelaxedPrecision));
            let operation = Operation::Apply(self.domain.terms.symbol(&tag));
            for (scalar, &leaf) in scalars.iter_mut().zip(leaves.iter()) {
                let is_kept = is_relaxed
                    && (leaf.kind == Kind::Opaque || is_short(scalar.bits, leaf) || is_half(scalar.bits, leaf));
                if !is_kept && self.domain.terms.operands_of::<1>(scalar.bits, operation).is_none() {
                    *scalar = self.tagged(&tag, *scalar);
                }
            }
        }
        Ok(Value::Data(scalars.into()))
    }

    fn select(&mut self, instruction: &Instruction) -> Result<Value> {
        let conditions =
            Some(self.data(instruction.operand(0)?)?).filter(|it| it.iter().all(|scalar| scalar.bits.width == 1));
        let (yes, no) = (self.value(instruction.operand(1)?)?, self.value(instruction.operand(2)?)?);
        match (&conditions.ok_or(Stop::Invalid)?[..], &yes, &no) {
            ([condition], ..) => self.select_value(*condition, &yes, &no),
            (conditions, Value::Data(yes), Value::Data(no)) => {
                let each = conditions.iter().zip(yes.iter().zip(no.iter()));
                Ok(Value::Data(each.map(|(&condition, (&yes, &no))| self.domain.select(condition, yes, no)).collect()))
            }
            _ => Err(Stop::Invalid),
        }
    }
}

/// Whether an integer or a Boolean is sure to be the same with relaxed precision, which has 16 bits.
fn is_short(bits: Term, leaf: Leaf) -> bool {
    let fits = |value: u64| crate::terms::signed(value, leaf.width).unsigned_abs() < 1 << 15;
    leaf.kind == Kind::Bool || leaf.kind != Kind::Float && bits.value().is_some_and(fits)
}

/// The same for a float: 0, or a constant in the range of relaxed precision that 16 bits hold.
fn is_half(bits: Term, leaf: Leaf) -> bool {
    let fits = |value: f64| {
        let is_in_range = value == 0.0 || (1.0 / 16384.0..16384.0).contains(&value.abs());
        is_in_range && float::encode(value, 16).value().is_some_and(|half| float::decode(half, 16) == value)
    };
    leaf.kind == Kind::Float && bits.value().is_some_and(|bits| fits(float::decode(bits, leaf.width)))
}
