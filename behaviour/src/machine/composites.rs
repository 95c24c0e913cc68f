//! Instructions that put scalars together and take them apart.

use super::Machine;
use super::access::OUT_OF_BOUNDS;
use crate::domain::Scalar;
use crate::module::{Id, Instruction, Kind, Result, Stop, Type};
use crate::terms::Term;
use spirv::Op;
use std::ops::Range;

const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Machine<'_> {
    /// `None` for any other instruction, and for one that looks into an opaque type.
    pub(super) fn composite(&mut self, instruction: &Instruction) -> Result<Option<Vec<Scalar>>> {
        let is_composite = || !matches!(self.module.shape(instruction.result_type), Ok(Type::Scalar(_)));
        let is_cooperative = self.module.cooperative_size(instruction.result_type).is_some();
        Ok(Some(match instruction.op {
            Some(Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite) if is_cooperative => {
                vec![self.scalar(instruction.operand(0)?)?; self.module.leaves(instruction.result_type)?.len()]
            }
            Some(Op::CooperativeMatrixMulAddKHR) if is_cooperative => return self.multiply_and_add(instruction),
            Some(Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite) if is_composite() => {
                instruction.operands.iter().map(|&id| self.data(id)).collect::<Result<Vec<_>>>()?.concat()
            }
            Some(
                Op::CompositeConstructReplicateEXT
                | Op::ConstantCompositeReplicateEXT
                | Op::SpecConstantCompositeReplicateEXT,
            ) if is_composite() => {
                let count = self.module.leaves(instruction.result_type)?.len();
                self.data(instruction.operand(0)?)?.iter().copied().cycle().take(count).collect()
            }
            Some(Op::CompositeExtract) => {
                let Some(range) = self.range_of(instruction.operand(0)?, instruction.operands_from(1))? else {
                    return Ok(None);
                };
                self.data(instruction.operand(0)?)?.get(range).ok_or(Stop::Invalid)?.to_vec()
            }
            Some(Op::CompositeInsert) => {
                let Some(range) = self.range_of(instruction.operand(1)?, instruction.operands_from(2))? else {
                    return Ok(None);
                };
                let (part, mut whole) =
                    (self.data(instruction.operand(0)?)?, self.data(instruction.operand(1)?)?.to_vec());
                whole
                    .get_mut(range)
                    .filter(|place| place.len() == part.len())
                    .ok_or(Stop::Invalid)?
                    .copy_from_slice(&part);
                whole
            }
            Some(Op::VectorShuffle) => {
                let both = [self.data(instruction.operand(0)?)?, self.data(instruction.operand(1)?)?].concat();
                let components = instruction.operands_from(2);
                let undefined = if components.contains(&UNDEFINED_COMPONENT) {
                    self.undefined_value(instruction)?
                } else {
                    Vec::new()
                };
                let pick = |(index, &from): (usize, &u32)| {
                    if from == UNDEFINED_COMPONENT { undefined.get(index) } else { both.get(from as usize) }
                };
                components.iter().enumerate().map(|it| pick(it).copied().ok_or(Stop::Invalid)).collect::<Result<_>>()?
            }
            Some(Op::VectorExtractDynamic) => {
                let vector = self.data(instruction.operand(0)?)?;
                let (tests, [index, is_outside]) = self.index_tests(instruction.operand(1)?, vector.len())?;
                let (&last, others) = vector.split_last().ok_or(Stop::Invalid)?;
                let cases = others.iter().zip(tests).rev();
                let component = cases.fold(last, |rest, (&value, test)| self.domain.select(test, value, rest));
                vec![self.arbitrary_if(is_outside, &[index], component)]
            }
            Some(Op::VectorInsertDynamic) => {
                let (vector, new) = (self.data(instruction.operand(0)?)?, self.scalar(instruction.operand(1)?)?);
                let (tests, [index, is_outside]) = self.index_tests(instruction.operand(2)?, vector.len())?;
                let insert = |(&old, test)| {
                    let component = self.domain.select(test, new, old);
                    self.arbitrary_if(is_outside, &[index], component)
                };
                vector.iter().zip(tests).map(insert).collect()
            }
            Some(Op::Bitcast) => return self.bitcast(instruction),
            _ => return Ok(None),
        }))
    }

    /// The leaves that the indices lead to.
    fn range_of(&self, composite: Id, indices: &[u32]) -> Result<Option<Range<usize>>> {
        let (mut of_type, mut start) = (self.module.type_of(composite)?, 0u64);
        for &index in indices {
            // Which elements of a cooperative matrix an invocation has is the device's choice.
            if matches!(self.module.shape(of_type)?, Type::Scalar(_)) || self.module.cooperative_size(of_type).is_some()
            {
                return Ok(None);
            }
            let (part, offset) = self.module.part(of_type, index)?;
            (of_type, start) = (part, start.saturating_add(offset));
        }
        Ok(Some(start as usize..start.saturating_add(self.module.size(of_type)?) as usize))
    }

    /// For each component of a vector, whether the index is its own. Then the index, and whether it is nobody's.
    fn index_tests(&mut self, index: Id, count: usize) -> Result<(Vec<Scalar>, [Term; 2])> {
        let index = self.scalar(index)?;
        let terms = &mut self.domain.terms;
        let bits = terms.resize_signed(index.bits, index.bits.width.max(32));
        let is_outside = terms.less(bits.like((count as u64).saturating_sub(1)), bits);
        let tests: Vec<Term> = (0..count as u64).map(|component| terms.equal(bits, bits.like(component))).collect();
        self.steer_by(index);
        self.lapse(is_outside, OUT_OF_BOUNDS);
        Ok((tests.into_iter().map(|test| self.domain.derived(test, &[index])).collect(), [bits, is_outside]))
    }

    fn bitcast(&mut self, instruction: &Instruction) -> Result<Option<Vec<Scalar>>> {
        let (from, to) = (
            self.module.leaves(self.module.type_of(instruction.operand(0)?)?)?,
            self.module.leaves(instruction.result_type)?,
        );
        if from.iter().chain(to.iter()).any(|leaf| leaf.kind == Kind::Opaque || leaf.kind == Kind::Bool) {
            return Ok(None);
        }
        let width = to
            .first()
            .filter(|_| !from.is_empty() && from.iter().all(|leaf| leaf.width == from[0].width))
            .ok_or(Stop::Invalid)?
            .width;
        let value = self.data(instruction.operand(0)?)?;
        Ok(Some(self.regrouped(&value, width)))
    }

    /// The same bits as scalars of another width.
    pub(super) fn regrouped(&mut self, scalars: &[Scalar], width: u8) -> Vec<Scalar> {
        match scalars.first().map_or(1, |first| width / first.bits.width) {
            0 => scalars.iter().flat_map(|&scalar| self.split(scalar, width)).collect(),
            count => scalars.chunks(count.into()).map(|parts| self.joined(parts)).collect(),
        }
    }
}
