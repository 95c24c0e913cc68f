//! The sizes of images, outside which a texel is undefined. What the texels are is not modelled.

use super::{Machine, Value};
use crate::domain::Scalar;
use crate::module::{Instruction, Kind, Leaf, Result, Stop};
use crate::terms::{FALSE, Term};
use spirv::{Dim, ImageOperands, Op};

const COUNT: Leaf = Leaf { kind: Kind::Unsigned, width: 32 };
const OUTSIDE: &str = "a texel or level is outside its image";

impl Machine<'_> {
    pub(super) fn image_query(&mut self, instruction: &Instruction) -> Result<Value> {
        let (image, leaves) = (self.scalar(instruction.operand(0)?)?, self.module.leaves(instruction.result_type)?);
        let level = instruction.operands.get(1).map(|&id| self.scalar(id)).transpose()?;
        let is_outside = level.map_or(FALSE, |level| self.require_below(level, "levels", image, None));
        let result = |(axis, leaf): (usize, &Leaf)| {
            let count = match instruction.op {
                Some(Op::ImageQueryLevels) => self.count("levels", image, None),
                Some(Op::ImageQuerySamples) => self.count("samples", image, None),
                _ => self.count(&format!("size {axis}"), image, level),
            };
            let count = Scalar { bits: self.domain.terms.resize(count.bits, leaf.width), ..count };
            self.arbitrary_if(is_outside, &[], count)
        };
        Ok(Value::Data(leaves.iter().enumerate().map(result).collect()))
    }

    /// `OpImageFetch` or `OpImageRead`.
    pub(super) fn read_texel(&mut self, instruction: &Instruction) -> Result<Option<Value>> {
        let is_outside = self.require_texel(instruction)?;
        let Some(Value::Data(texel)) = self.opaque(instruction)? else { return Err(Stop::Invalid) };
        Ok(Some(Value::Data(texel.iter().map(|&channel| self.arbitrary_if(is_outside, &[], channel)).collect())))
    }

    /// Gives the condition under which it is outside.
    fn require_texel(&mut self, instruction: &Instruction) -> Result<Term> {
        let (image, coordinates) = (self.scalar(instruction.operand(0)?)?, self.data(instruction.operand(1)?)?);
        let of_type = self.module.definition(self.module.type_of(instruction.operand(0)?)?)?;
        let axes = match Dim::from_u32(of_type.operand(1)?).ok_or(Stop::Invalid)? {
            Dim::Dim1D | Dim::DimBuffer => 1 + of_type.operand(3)?.min(1),
            Dim::Dim2D | Dim::DimRect => 2 + of_type.operand(3)?.min(1),
            Dim::Dim3D => 3,
            _ => return Ok(FALSE),
        };
        let mask = ImageOperands::from_bits_retain(instruction.operands.get(2).copied().unwrap_or(0));
        // These have no operand, and move no coordinate.
        let flags = ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NON_PRIVATE_TEXEL;
        let mut outside = Vec::new();
        let level = match mask.difference(flags) {
            ImageOperands::LOD => Some(self.scalar(instruction.operand(3)?)?),
            ImageOperands::SAMPLE => {
                let sample = self.scalar(instruction.operand(3)?)?;
                outside.push(self.require_below(sample, "samples", image, None));
                None
            }
            rest if rest.is_empty() => None,
            _ => return Ok(FALSE),
        };
        outside.extend(level.map(|level| self.require_below(level, "levels", image, None)));
        for (axis, &coordinate) in coordinates.iter().take(axes as usize).enumerate() {
            outside.push(self.require_below(coordinate, &format!("size {axis}"), image, level));
        }
        Ok(outside.into_iter().fold(FALSE, |any, next| self.domain.terms.or(any, next)))
    }

    fn require_below(&mut self, number: Scalar, what: &str, image: Scalar, level: Option<Scalar>) -> Term {
        self.steer_by(number);
        let count = self.count(what, image, level).bits;
        let terms = &mut self.domain.terms;
        let number = terms.resize_signed(number.bits, number.bits.width.max(32));
        let count = terms.resize(count, number.width);
        let is_inside = terms.less(number, count);
        let is_outside = terms.not(is_inside);
        self.lapse(is_outside, OUTSIDE);
        is_outside
    }

    /// A count is at least 1, and less than 2³¹. Runs try tiny images, and ones that hardly any coordinate is outside.
    fn count(&mut self, what: &str, image: Scalar, level: Option<Scalar>) -> Scalar {
        let symbol = self.domain.terms.symbol(&format!("an image's {what}"));
        let level = level.unwrap_or(Scalar::exact(Term::constant(0, 32)));
        let operands = [image.bits, self.domain.terms.resize(level.bits, 32)];
        let last = self.domain.unknown(symbol, &operands, Leaf { width: 30, ..COUNT }).bits;
        let last = match &self.domain.inputs {
            Some(inputs) if inputs.seed % 4 == 1 => Term::constant(63, COUNT.width),
            Some(inputs) if inputs.seed % 4 != 2 => Term::constant(u64::from(u32::MAX >> 2), COUNT.width),
            _ => self.domain.terms.resize(last, COUNT.width),
        };
        let count = self.domain.terms.add(last, last.like(1));
        self.domain.derived(count, &[image, level])
    }
}
