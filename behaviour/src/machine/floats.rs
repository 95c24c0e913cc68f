//! The core instructions on floats, component by component.

use super::Machine;
use super::instructions::Operands;
use crate::domain::Scalar;
use crate::module::{Instruction, Kind, Result, Stop};
use crate::terms::float::FloatOperation::{self, *};
use crate::terms::float::encode;
use crate::terms::{FALSE, Term};
use spirv::Op;

impl Machine<'_> {
    /// `None` for any other instruction.
    pub(super) fn floating(&mut self, op: Op, _: &Instruction, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        let operation = match op {
            Op::FAdd => Add,
            Op::FSub => Subtract,
            Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Multiply,
            Op::FDiv => Divide,
            Op::FRem => Remainder,
            Op::FMod => Modulo,
            Op::FNegate => Negate,
            Op::IsNan => IsNan,
            Op::IsInf => IsInfinite,
            Op::FConvert => Convert,
            Op::ConvertFToS => ToSigned,
            Op::ConvertFToU => ToUnsigned,
            Op::ConvertSToF => FromSigned,
            Op::ConvertUToF => FromUnsigned,
            Op::QuantizeToF16 if operands.are_floats() => {
                let quantise = |[a]: [Scalar; 1]| {
                    let half = self.domain.float(Convert, 16, &[a]);
                    let result = self.domain.float(Convert, a.bits.width, &[half]);
                    // It must flush a denormal to 0, which two conversions need not.
                    if result.bits.value().is_some() { result } else { self.tagged("quantised", result) }
                };
                return Ok(Some(operands.alike()?.into_iter().map(quantise).collect()));
            }
            _ => return self.comparison(op, operands),
        };
        self.each_float(operation, operands).map(Some)
    }

    pub(super) fn each_float(&mut self, operation: FloatOperation, operands: &Operands) -> Result<Vec<Scalar>> {
        let is_float = |index: usize| {
            operands.leaves.get(index).is_some_and(|leaves| leaves.iter().all(|it| it.kind == Kind::Float))
        };
        let (gives_float, width) = (operands.result[0].kind == Kind::Float, operands.width());
        let keeps_width = || gives_float && operands.values.first().is_some_and(|value| value[0].bits.width == width);
        let (count, is_typed) = match operation {
            FromSigned | FromUnsigned => (1, gives_float),
            ToSigned | ToUnsigned | Exponent => (1, is_float(0) && width > 1),
            IsNan | IsInfinite => (1, is_float(0) && width == 1),
            Convert => (1, is_float(0) && gives_float),
            Ldexp => (2, is_float(0) && keeps_width()),
            Add | Subtract | Multiply | Divide | Remainder | Modulo | Min | Max | NumberMin | NumberMax | Atan2
            | Pow => (2, operands.are_floats() && keeps_width()),
            MultiplyAdd => (3, operands.are_floats() && keeps_width()),
            _ => (1, operands.are_floats() && keeps_width()),
        };
        let components: Vec<Vec<Scalar>> = match count {
            _ if !is_typed => return Err(Stop::Invalid),
            1 => operands.alike::<1>()?.into_iter().map(Vec::from).collect(),
            2 if operation == Ldexp => operands.components::<2>()?.into_iter().map(Vec::from).collect(),
            2 => operands.alike::<2>()?.into_iter().map(Vec::from).collect(),
            _ => operands.alike::<3>()?.into_iter().map(Vec::from).collect(),
        };
        Ok(components.iter().map(|scalars| self.domain.float(operation, width, scalars)).collect())
    }

    /// An unordered comparison is the opposite of an ordered one.
    fn comparison(&mut self, op: Op, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        // Whether it holds if the first is less, equal or greater, and if either is a NaN.
        let holds = match op {
            Op::FOrdLessThan => [true, false, false, false],
            Op::FOrdEqual => [false, true, false, false],
            Op::FOrdGreaterThan => [false, false, true, false],
            Op::FOrdLessThanEqual => [true, true, false, false],
            Op::FOrdNotEqual => [true, false, true, false],
            Op::FOrdGreaterThanEqual => [false, true, true, false],
            Op::FUnordLessThan => [true, false, false, true],
            Op::FUnordEqual => [false, true, false, true],
            Op::FUnordGreaterThan => [false, false, true, true],
            Op::FUnordLessThanEqual => [true, true, false, true],
            Op::FUnordNotEqual => [true, false, true, true],
            Op::FUnordGreaterThanEqual => [false, true, true, true],
            _ => return Ok(None),
        };
        if !operands.are_floats() {
            return Err(Stop::Invalid);
        }
        let compare = |[a, b]: [Scalar; 2]| {
            let cases = [(Less, [a, b]), (Equal, [a, b]), (Less, [b, a])].into_iter().zip(holds);
            let tests = Vec::from_iter(
                cases.filter(|(_, it)| *it != holds[3]).map(|((test, pair), _)| self.domain.float(test, 1, &pair)),
            );
            let any = tests.iter().fold(FALSE, |any, test| self.domain.terms.or(any, test.bits));
            let bits = self.domain.terms.xor(any, Term::boolean(holds[3]));
            self.domain.derived(bits, &tests)
        };
        Ok(Some(operands.alike()?.into_iter().map(compare).collect()))
    }

    /// An operation whose result has the width of its first operand.
    pub(super) fn calculate<const N: usize>(&mut self, operation: FloatOperation, operands: [Scalar; N]) -> Scalar {
        self.domain.float(operation, operands[0].bits.width, &operands)
    }

    pub(super) fn is_less(&mut self, a: Scalar, b: Scalar) -> Scalar {
        self.domain.float(Less, 1, &[a, b])
    }
}

/// A constant with the width of another float.
pub(super) fn number(value: f64, like: Scalar) -> Scalar {
    Scalar::exact(encode(value, like.bits.width))
}
