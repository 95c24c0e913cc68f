//! Pointers: an object, a place in it, and the indices on the way there that are not constant.

use super::{Machine, Value};
use crate::domain::Scalar;
use crate::domain::memory::ADDRESS;
use crate::interface::layout::{OUTER_STRIDE, Region};
use crate::interface::{RUNTIME_LENGTH, Role};
use crate::module::{Id, Instruction, Result, Stop, Type, unmodelled};
use crate::pairing::Side;
use crate::terms::{Operation, TRUE, Term};
use spirv::{BuiltIn, Decoration, Op};
use std::rc::Rc;

pub const NOT_UNIFORM: &str = "a descriptor without NonUniform is not uniform";
/// With more places that a pointer may be at, its address is a term of its own.
const MOST_PLACES: u64 = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub object: usize,
    /// Where it is if all `steps` are 0.
    pub place: Region,
    pub steps: Vec<Step>,
    pub in_bounds: Term,
    pub is_read_only: bool,
    pub is_volatile: bool,
    /// A variable of the shader's own whose decorations may change what is stored in it.
    pub lossy_variable: Option<Id>,
    /// If it points to an element, the whole and its index in that.
    pub array: Option<(Rc<Pointer>, Term)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    index: Term,
    pub stride: u64,
    count: Option<u32>,
}

impl Pointer {
    pub fn to(object: usize, place: Region) -> Pointer {
        Pointer {
            object,
            place,
            steps: Vec::new(),
            in_bounds: TRUE,
            is_read_only: false,
            is_volatile: false,
            lossy_variable: None,
            array: None,
        }
    }

    pub fn indices(&self) -> Vec<Term> {
        self.steps.iter().map(|step| step.index).collect()
    }
}

impl Machine<'_> {
    /// A pointer with what the decorations of a variable or a parameter say of it.
    pub(super) fn marked(&self, id: Id, mut pointer: Pointer) -> Value {
        let role = self.objects[pointer.object].role;
        pointer.is_read_only |= self.module.has(id, Decoration::NonWritable) && role != Role::Input;
        pointer.is_volatile |= self.module.has(id, Decoration::Volatile) || self.changes_unmarked(id);
        if matches!(role, Role::Private | Role::Workgroup) && !self.losses(id).is_empty() {
            pointer.lossy_variable.get_or_insert(id);
        }
        Value::Pointer(Rc::new(pointer))
    }

    /// Whether a variable is a built-in that the module's own instructions change. It often lacks the mark `Volatile`.
    fn changes_unmarked(&self, id: Id) -> bool {
        use BuiltIn::*;
        let built_in =
            self.module.decoration(id, None, Decoration::BuiltIn).and_then(|it| BuiltIn::from_u32(it as u32));
        let causes: &[Op] = match built_in {
            Some(RayTmaxKHR) => &[Op::ReportIntersectionKHR],
            Some(HelperInvocation) => &[Op::DemoteToHelperInvocation],
            // After these, an invocation may go on in another subgroup.
            Some(
                SubgroupSize
                | SubgroupLocalInvocationId
                | SubgroupEqMask
                | SubgroupGeMask
                | SubgroupGtMask
                | SubgroupLeMask
                | SubgroupLtMask
                | SMIDNV
                | WarpIDNV,
            ) => &[Op::TraceRayKHR, Op::TraceRayMotionNV, Op::ExecuteCallableKHR, Op::ReportIntersectionKHR],
            _ => &[],
        };
        causes.iter().any(|&op| self.module.all(op).next().is_some())
    }

    /// Whether any part of what it points to is.
    pub(super) fn is_read_only(&self, pointer: &Pointer) -> bool {
        let is_buffer = self.objects[pointer.object].role == Role::Buffer;
        pointer.is_read_only || is_buffer && self.module.has_within(pointer.place.of_type, Decoration::NonWritable)
    }

    /// Whether any part of what it points to is.
    pub(super) fn is_volatile(&self, pointer: &Pointer) -> bool {
        pointer.is_volatile || self.module.has_within(pointer.place.of_type, Decoration::Volatile)
    }

    /// Whether the place of an access among the events counts, as others may look or write at it.
    pub(super) fn is_watched(&self, pointer: &Pointer, is_load: bool) -> bool {
        self.is_volatile(pointer) || !is_load && self.objects[pointer.object].may_alias
    }

    /// An access through an operand that is not marked `NonUniform` promises that all invocations pick one descriptor.
    pub(super) fn require_uniform_descriptors(&mut self, instruction: &Instruction, op: Op) -> Result<()> {
        // Without a mark on the old side there is none to lose.
        if self.domain.is_run() || !self.pairing.module(Side::Old).has_anywhere(Decoration::NonUniform) {
            return Ok(());
        }
        let takes_handle = instruction.is_atomic() || op != Op::Image && instruction.name().starts_with("OpImage");
        let count = match op {
            Op::CopyMemory => 2,
            Op::Load | Op::Store | Op::ArrayLength | Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR => 1,
            _ => usize::from(takes_handle),
        };
        for id in instruction.ids().take(count).filter(|&id| !self.module.has(id, Decoration::NonUniform)) {
            let choice = match self.value(id)? {
                Value::Pointer(pointer) if self.objects[pointer.object].has_bytes => {
                    pointer.steps.iter().find(|step| step.stride == OUTER_STRIDE).map(|step| step.index)
                }
                Value::Data(handle) if takes_handle => {
                    // A handle from a fixed place is made of unknown functions of constants.
                    let terms = &self.domain.terms;
                    let is_fixed = |term| {
                        terms
                            .node(term)
                            .is_some_and(|it| matches!(it.operation, Operation::Apply(_)) && !it.operands.is_empty())
                    };
                    handle
                        .first()
                        .map(|it| it.bits)
                        .filter(|&bits| !terms.cone([bits], |_| false).into_iter().all(is_fixed))
                }
                _ => None,
            };
            if let Some(choice) = choice {
                let symbol = self.domain.terms.symbol(&format!("{} bits are not uniform", choice.width));
                let varies = self.domain.terms.apply(symbol, 1, &[choice]);
                self.forbid(varies, NOT_UNIFORM);
            }
        }
        Ok(())
    }

    pub(super) fn access_chain(&mut self, instruction: &Instruction) -> Result<Value> {
        let mut pointer = Pointer::clone(&*self.pointer(instruction.operand(0)?)?);
        for &id in instruction.operands_from(1) {
            if let Type::Struct(_) = self.module.shape(pointer.place.of_type)? {
                let member = self.module.constant(id).ok_or(Stop::Invalid)?;
                let has =
                    |decoration| self.module.decoration(pointer.place.of_type, Some(member), decoration).is_some();
                pointer.is_read_only |=
                    has(Decoration::NonWritable) && self.objects[pointer.object].role == Role::Buffer;
                pointer.is_volatile |= has(Decoration::Volatile);
                (pointer.place, pointer.array) = (pointer.place.member(self.module, member)?, None);
                continue;
            }
            let index = self.scalar(id)?;
            pointer = self.element(Rc::new(pointer), index)?;
        }
        Ok(Value::Pointer(Rc::new(pointer)))
    }

    pub(super) fn element(&mut self, whole: Rc<Pointer>, index: Scalar) -> Result<Pointer> {
        if self.module.cooperative_size(whole.place.of_type).is_some() {
            return unmodelled("a part of a cooperative matrix");
        }
        let (first, stride, count) = whole.place.elements(self.module)?;
        self.steer_by(index);
        let length = match count {
            Some(count) => Term::constant(count.into(), 32),
            None => self.runtime_length(&whole, stride),
        };
        let (terms, mut pointer) = (&mut self.domain.terms, Pointer::clone(&whole));
        let bits = terms.given(self.state.path, index.bits);
        let bits = terms.resize_signed(bits, bits.width.max(32));
        let length = terms.resize(length, bits.width);
        let is_inside = terms.less(bits, length);
        pointer.in_bounds = terms.and(pointer.in_bounds, is_inside);
        pointer.place = first.moved_by(bits.value().map_or(0, |index| index.wrapping_mul(stride)));
        let index = terms.resize(bits, 32);
        pointer.steps.extend(bits.value().is_none().then_some(Step { index, stride, count }));
        Ok(Pointer { array: Some((whole, index)), ..pointer })
    }

    pub(super) fn array_length(&mut self, instruction: &Instruction) -> Result<Vec<Scalar>> {
        let mut pointer = Pointer::clone(&*self.pointer(instruction.operand(0)?)?);
        self.require_in_bounds(&pointer, false);
        pointer.place = pointer.place.member(self.module, instruction.operand(1)?)?;
        let length = self.runtime_length(&pointer, pointer.place.elements(self.module)?.1);
        let width = self.module.leaves(instruction.result_type)?.first().ok_or(Stop::Invalid)?.width;
        let (length, is_outside) = (self.domain.terms.resize(length, width), self.domain.terms.not(pointer.in_bounds));
        Ok(vec![self.arbitrary_if(is_outside, &[], Scalar::exact(length))])
    }

    /// The number of elements that fit between the pointer and the end of its buffer.
    fn runtime_length(&mut self, pointer: &Pointer, stride: u64) -> Term {
        let (object, word) = (self.objects[pointer.object], |number| Term::constant(number, 32));
        let offset = pointer.place.address % OUTER_STRIDE;
        if self.domain.is_run() {
            let is_buffer = object.has_bytes && !pointer.place.is_outer;
            let size =
                self.domain.inputs.as_ref().and_then(|inputs| inputs.sizes.get(&object.symbol)).filter(|_| is_buffer);
            return word(size.map_or(RUNTIME_LENGTH.into(), |size| size.saturating_sub(offset) / stride.max(1)));
        }
        let address = self.address(pointer, pointer.place.address);
        let descriptor = self.domain.terms.extract(address, 32, 32);
        if pointer.place.is_outer || !object.has_bytes {
            let symbol =
                self.domain.terms.symbol(&format!("the descriptors of {}", self.domain.terms.name(object.symbol)));
            return self.domain.terms.apply(symbol, 32, &[]);
        }
        let size = self.domain.size_of(object.symbol, descriptor);
        let room = self.domain.terms.subtract(size, word(offset));
        self.domain.terms.divide(room, word(stride))
    }

    /// `start` with the pointer's steps added.
    pub(super) fn address(&mut self, pointer: &Pointer, start: u64) -> Term {
        let terms = &mut self.domain.terms;
        let mut halves = [start, start >> 32].map(|half| Term::constant(half, 32));
        for Step { index, stride, .. } in &pointer.steps {
            let half = usize::from(*stride == OUTER_STRIDE);
            let distance = terms.multiply(*index, index.like(stride >> (32 * half)));
            halves[half] = terms.add(halves[half], distance);
        }
        terms.concatenate(halves[1], halves[0])
    }

    /// Each distance that the steps may come to, with its condition. `None` if they are too many to list.
    pub(super) fn distances(&mut self, pointer: &Pointer) -> Option<Vec<(Term, u64)>> {
        pointer
            .steps
            .iter()
            .try_fold(1u64, |places, step| Some(places * u64::from(step.count?)).filter(|&it| it <= MOST_PLACES))?;
        let (terms, mut distances) = (&mut self.domain.terms, vec![(TRUE, 0u64)]);
        for step in &pointer.steps {
            let indices = 0..u64::from(step.count?);
            let cases = distances
                .iter()
                .flat_map(|&(condition, distance)| indices.clone().map(move |index| (condition, distance, index)));
            let case = |(condition, distance, index): (Term, u64, u64)| {
                let is_it = terms.equal(step.index, step.index.like(index));
                (terms.and(condition, is_it), distance.wrapping_add(index.wrapping_mul(step.stride)))
            };
            distances = cases.map(case).collect();
        }
        Some(distances)
    }

    /// What stands for a pointer among the operands of an unmodelled instruction.
    pub(super) fn identity_of(&mut self, pointer: &Pointer) -> Result<[Term; 2]> {
        if pointer.place.is_outer && self.objects[pointer.object].has_bytes {
            return unmodelled("an array of buffers as an operand");
        }
        let object = Term::constant(self.domain.terms.hash_of_name(self.objects[pointer.object].symbol), ADDRESS);
        Ok([object, self.address(pointer, pointer.place.address)])
    }
}
