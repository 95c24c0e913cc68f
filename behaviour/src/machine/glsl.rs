//! The extended instructions of GLSL.std.450. Those that the specification gives by a formula are that formula.

use super::Machine;
use super::floats::number;
use super::instructions::Operands;
use super::integers::{WRAPS, negated_if};
use super::matrices::require_like_floats;
use crate::domain::Scalar;
use crate::module::{Instruction, Kind, Result, Stop};
use crate::terms::float::FloatOperation::{self, *};
use crate::terms::{FALSE, Term, Terms};
use spirv::{Decoration, GlslStd450Op as Glsl};
use std::f64::consts::PI;

impl Machine<'_> {
    /// `None` for one that is not modelled.
    pub(super) fn glsl(&mut self, instruction: &Instruction, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        let Some(op) = Glsl::from_u32(instruction.operand(1)?) else { return Ok(None) };
        if let Some(operation) = primitive(op) {
            return self.each_float(operation, operands).map(Some);
        }
        if op == Glsl::SAbs && self.module.has(instruction.result, Decoration::NoSignedWrap) {
            for [a] in operands.alike()? {
                let is_lowest = self.domain.terms.equal(a.bits, a.bits.like(1 << (a.bits.width - 1)));
                self.forbid(is_lowest, WRAPS);
            }
        }
        for meaning in [Machine::on_integers, Machine::packing, Machine::in_two_parts, Machine::by_formula] {
            if let Some(result) = meaning(self, op, operands)? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// `Modf` and `Frexp`, which store their second part.
    pub(super) fn glsl_with_pointer(&mut self, instruction: &Instruction) -> Result<Option<Vec<Scalar>>> {
        let op = match Glsl::from_u32(instruction.operand(1)?) {
            Some(Glsl::Modf) => Glsl::ModfStruct,
            Some(Glsl::Frexp) => Glsl::FrexpStruct,
            _ => return Ok(None),
        };
        let (value, pointer) = (self.data(instruction.operand(2)?)?, self.pointer(instruction.operand(3)?)?);
        if self.is_watched(&pointer, false) {
            return Ok(None);
        }
        let leaves = self.module.leaves(self.module.type_of(instruction.operand(2)?)?)?;
        let result = [leaves.clone(), self.module.leaves(pointer.place.of_type)?].concat().into();
        let count = value.len();
        let mut parts = self
            .in_two_parts(op, &Operands { values: vec![value], leaves: vec![leaves], result })?
            .ok_or(Stop::Invalid)?;
        self.store(&pointer, &parts.split_off(count))?;
        Ok(Some(parts))
    }

    fn in_two_parts(&mut self, op: Glsl, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        if !matches!(op, Glsl::ModfStruct | Glsl::FrexpStruct) {
            return Ok(None);
        }
        let value = operands.values.first().filter(|_| operands.are_floats()).ok_or(Stop::Invalid)?;
        let width = operands.result.last().ok_or(Stop::Invalid)?.width;
        let parts = |&x: &Scalar| match op {
            Glsl::FrexpStruct => (self.calculate(Significand, [x]), self.domain.float(Exponent, width, &[x])),
            _ => {
                let whole = self.calculate(Truncate, [x]);
                (self.calculate(Subtract, [x, whole]), whole)
            }
        };
        let (first, second): (Vec<Scalar>, Vec<Scalar>) = value.iter().map(parts).unzip();
        Ok(Some([first, second].concat()))
    }

    fn on_integers(&mut self, op: Glsl, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        let less = if matches!(op, Glsl::SMin | Glsl::SMax | Glsl::SClamp) { Terms::less_signed } else { Terms::less };
        let pick = |terms: &mut Terms, a: Term, b: Term, takes_less: bool| {
            let is_less = less(terms, a, b);
            if takes_less { terms.select(is_less, a, b) } else { terms.select(is_less, b, a) }
        };
        // The place of the first bit that is set, in this order, or -1.
        let find = |terms: &mut Terms, a: Term, places: &mut dyn Iterator<Item = u8>| {
            places.fold(a.like(u64::MAX), |otherwise, place| {
                let is_set = terms.extract(a, place, 1);
                terms.select(is_set, a.like(place.into()), otherwise)
            })
        };
        Ok(Some(match op {
            Glsl::UMin | Glsl::SMin => {
                self.each(operands.alike()?, |terms, [a, b]| pick(terms, a.min(b), a.max(b), true))
            }
            Glsl::UMax | Glsl::SMax => {
                self.each(operands.alike()?, |terms, [a, b]| pick(terms, a.min(b), a.max(b), false))
            }
            Glsl::UClamp | Glsl::SClamp => {
                let clamp = |scalars: [Scalar; 3]| {
                    let (terms, [x, low, high]) = (&mut self.domain.terms, scalars.map(|scalar| scalar.bits));
                    let raised = pick(terms, x.min(low), x.max(low), false);
                    let (bits, is_empty) =
                        (pick(terms, raised.min(high), raised.max(high), true), less(terms, high, low));
                    let usual = self.domain.derived(bits, &scalars);
                    self.undefined_if(is_empty, op, &scalars, usual)
                };
                operands.alike()?.into_iter().map(clamp).collect()
            }
            Glsl::SAbs => self.each(operands.alike()?, |terms, [a]| {
                let is_negative = terms.is_negative(a);
                negated_if(terms, is_negative, a)
            }),
            Glsl::SSign => self.each(operands.alike()?, |terms, [a]| {
                let (is_negative, is_zero) = (terms.is_negative(a), terms.equal(a, a.like(0)));
                let size = terms.select(is_zero, a.like(0), a.like(1));
                negated_if(terms, is_negative, size)
            }),
            Glsl::FindILsb => self.each(operands.alike()?, |terms, [a]| find(terms, a, &mut (0..a.width).rev())),
            Glsl::FindUMsb | Glsl::FindSMsb => self.each(operands.alike()?, |terms, [a]| {
                let (is_negative, inverted) =
                    (if op == Glsl::FindSMsb { terms.is_negative(a) } else { FALSE }, terms.not(a));
                let bits = terms.select(is_negative, inverted, a);
                find(terms, bits, &mut (0..a.width))
            }),
            _ => return Ok(None),
        }))
    }

    fn packing(&mut self, op: Glsl, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        // The width of each part, and whether a normalised one has a sign.
        let (width, is_signed) = match op {
            Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (8, Some(true)),
            Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (8, Some(false)),
            Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (16, Some(true)),
            Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (16, Some(false)),
            Glsl::PackHalf2x16 | Glsl::UnpackHalf2x16 => (16, None),
            _ => return Ok(None),
        };
        let is_packing = operands.result[0].kind != Kind::Float;
        let fits = |value: &&std::rc::Rc<[Scalar]>| {
            value.iter().all(|it| it.bits.width == 32)
                && value.len() == if is_packing { usize::from(32 / width) } else { 1 }
        };
        let value = operands.values.first().filter(fits).ok_or(Stop::Invalid)?;
        let (scale, lowest) =
            if is_signed == Some(true) { ((1 << (width - 1)) - 1, -1.0) } else { ((1 << width) - 1, 0.0) };
        let [scale, lowest, one] = [f64::from(scale), lowest, 1.0].map(|it| number(it, value[0]));
        if is_packing {
            let pack = |&x: &Scalar| {
                let Some(is_signed) = is_signed else { return self.domain.float(Convert, 16, &[x]) };
                let clamped = self.clamp([x, lowest, one], [Max, Min]);
                let scaled = self.calculate(Multiply, [clamped, scale]);
                let rounded = self.calculate(Round, [scaled]);
                self.domain.float(if is_signed { ToSigned } else { ToUnsigned }, width, &[rounded])
            };
            let parts = Vec::from_iter(value.iter().map(pack));
            return Ok(Some(vec![self.joined(&parts)]));
        }
        let parts = self.split(value[0], width);
        let unpack = |part: Scalar| {
            let Some(is_signed) = is_signed else { return self.domain.float(Convert, 32, &[part]) };
            let whole = self.domain.float(if is_signed { FromSigned } else { FromUnsigned }, 32, &[part]);
            let share = self.calculate(Divide, [whole, scale]);
            if is_signed { self.calculate(Max, [share, lowest]) } else { share }
        };
        Ok(Some(parts.into_iter().map(unpack).collect()))
    }

    fn by_formula(&mut self, op: Glsl, operands: &Operands) -> Result<Option<Vec<Scalar>>> {
        let values = Vec::from_iter(operands.values.iter().map(|value| &value[..]));
        // `Refract` may take a ratio of another width, and the rest that is left is not modelled.
        if require_like_floats(operands).is_err() {
            return Ok(None);
        }
        let (zero, one) = (number(0.0, values[0][0]), number(1.0, values[0][0]));
        Ok(Some(match (op, &values[..]) {
            (Glsl::Radians, [x]) => self.scaled(x, approximately(PI / 180.0, one)),
            (Glsl::Degrees, [x]) => self.scaled(x, approximately(180.0 / PI, one)),
            (Glsl::Fract, [x]) => {
                let floors = Vec::from_iter(x.iter().map(|&x| self.calculate(Floor, [x])));
                self.pairwise(Subtract, x, &floors)
            }
            (Glsl::FClamp, _) => operands.alike()?.into_iter().map(|it| self.clamp(it, [Max, Min])).collect(),
            (Glsl::NClamp, _) => {
                operands.alike()?.into_iter().map(|it| self.clamp(it, [NumberMax, NumberMin])).collect()
            }
            (Glsl::FMix, [x, y, share]) => {
                let rest = self.pairwise(Subtract, &vec![one; share.len()], share);
                let parts = [self.pairwise(Multiply, x, &rest), self.pairwise(Multiply, y, share)];
                self.pairwise(Add, &parts[0], &parts[1])
            }
            (Glsl::Step, _) => {
                let step = |[edge, x]: [Scalar; 2]| {
                    let is_below = self.is_less(x, edge);
                    self.domain.select(is_below, zero, one)
                };
                operands.alike()?.into_iter().map(step).collect()
            }
            (Glsl::SmoothStep, _) => operands.alike()?.into_iter().map(|it| self.smooth_step(it)).collect(),
            (Glsl::Length, [x]) => vec![self.length(x)],
            (Glsl::Distance, [a, b]) => {
                let difference = self.pairwise(Subtract, a, b);
                vec![self.length(&difference)]
            }
            (Glsl::Normalize, [x]) => {
                let length = self.length(x);
                self.pairwise(Divide, x, &vec![length; x.len()])
            }
            (Glsl::Cross, &[&[ax, ay, az], &[bx, by, bz]]) => {
                let products = [
                    self.pairwise(Multiply, &[ay, az, ax], &[bz, bx, by]),
                    self.pairwise(Multiply, &[az, ax, ay], &[by, bz, bx]),
                ];
                self.pairwise(Subtract, &products[0], &products[1])
            }
            (Glsl::FaceForward, [normal, incident, reference]) => {
                let facing = self.dot(reference, incident);
                let is_facing = self.is_less(facing, zero);
                let turned = Vec::from_iter(normal.iter().map(|&x| self.calculate(Negate, [x])));
                normal.iter().zip(turned).map(|(&x, turned)| self.domain.select(is_facing, x, turned)).collect()
            }
            (Glsl::Reflect, [incident, normal]) => {
                let along = self.dot(normal, incident);
                let twice = self.calculate(Add, [along, along]);
                let back = self.scaled(normal, twice);
                self.pairwise(Subtract, incident, &back)
            }
            (Glsl::Refract, &[incident, normal, &[ratio]]) => self.refract(incident, normal, ratio),
            (Glsl::Determinant, [matrix]) if [4, 9, 16].contains(&matrix.len()) => vec![self.determinant(matrix)],
            (Glsl::MatrixInverse, [matrix]) if [4, 9, 16].contains(&matrix.len()) => self.inverse(matrix),
            _ => return Ok(None),
        }))
    }

    fn pairwise(&mut self, operation: FloatOperation, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        a.iter().zip(b).map(|(&a, &b)| self.calculate(operation, [a, b])).collect()
    }

    fn scaled(&mut self, vector: &[Scalar], factor: Scalar) -> Vec<Scalar> {
        self.pairwise(Multiply, vector, &vec![factor; vector.len()])
    }

    fn length(&mut self, vector: &[Scalar]) -> Scalar {
        let square = self.dot(vector, vector);
        self.calculate(Sqrt, [square])
    }

    fn clamp(&mut self, [x, low, high]: [Scalar; 3], [max, min]: [FloatOperation; 2]) -> Scalar {
        let raised = self.calculate(max, [x, low]);
        let (usual, is_empty) = (self.calculate(min, [raised, high]), self.is_less(high, low));
        self.undefined_if(is_empty.bits, Glsl::FClamp, &[x, low, high], usual)
    }

    fn smooth_step(&mut self, [low, high, x]: [Scalar; 3]) -> Scalar {
        let spans = self.pairwise(Subtract, &[x, high], &[low, low]);
        let share = self.calculate(Divide, [spans[0], spans[1]]);
        let t = self.clamp([share, number(0.0, x), number(1.0, x)], [Max, Min]);
        let (square, twice) = (self.calculate(Multiply, [t, t]), self.calculate(Add, [t, t]));
        let rest = self.calculate(Subtract, [number(3.0, x), twice]);
        let (usual, is_rising) = (self.calculate(Multiply, [square, rest]), self.is_less(low, high));
        let is_empty = self.domain.terms.not(is_rising.bits);
        self.undefined_if(is_empty, Glsl::SmoothStep, &[low, high, x], usual)
    }

    fn refract(&mut self, incident: &[Scalar], normal: &[Scalar], ratio: Scalar) -> Vec<Scalar> {
        let (zero, one, cosine) = (number(0.0, ratio), number(1.0, ratio), self.dot(normal, incident));
        let squares = self.pairwise(Multiply, &[cosine, ratio], &[cosine, ratio]);
        let sine_square = self.calculate(Subtract, [one, squares[0]]);
        let bent = self.calculate(Multiply, [squares[1], sine_square]);
        let k = self.calculate(Subtract, [one, bent]);
        let (is_reflected, root, straight) =
            (self.is_less(k, zero), self.calculate(Sqrt, [k]), self.calculate(Multiply, [ratio, cosine]));
        let turn = self.calculate(Add, [straight, root]);
        let parts = [self.scaled(incident, ratio), self.scaled(normal, turn)];
        self.pairwise(Subtract, &parts[0], &parts[1])
            .into_iter()
            .map(|x| self.domain.select(is_reflected, zero, x))
            .collect()
    }
}

/// A constant that a device may round in its own way.
fn approximately(value: f64, like: Scalar) -> Scalar {
    let step = libm::ldexp(value, -i32::from(crate::terms::float::fraction_bits(like.bits.width.min(32))));
    Scalar { accuracy: crate::terms::float::Accuracy::Within(step), ..number(value, like) }
}

fn primitive(op: Glsl) -> Option<FloatOperation> {
    Some(match op {
        Glsl::Round => Round,
        Glsl::RoundEven => RoundEven,
        Glsl::Trunc => Truncate,
        Glsl::FAbs => Abs,
        Glsl::FSign => Sign,
        Glsl::Floor => Floor,
        Glsl::Ceil => Ceiling,
        Glsl::Sin => Sin,
        Glsl::Cos => Cos,
        Glsl::Tan => Tan,
        Glsl::Asin => Asin,
        Glsl::Acos => Acos,
        Glsl::Atan => Atan,
        Glsl::Sinh => Sinh,
        Glsl::Cosh => Cosh,
        Glsl::Tanh => Tanh,
        Glsl::Asinh => Asinh,
        Glsl::Acosh => Acosh,
        Glsl::Atanh => Atanh,
        Glsl::Atan2 => Atan2,
        Glsl::Pow => Pow,
        Glsl::Exp => Exp,
        Glsl::Log => Log,
        Glsl::Exp2 => Exp2,
        Glsl::Log2 => Log2,
        Glsl::Sqrt => Sqrt,
        Glsl::InverseSqrt => InverseSqrt,
        Glsl::FMin => Min,
        Glsl::FMax => Max,
        Glsl::NMin => NumberMin,
        Glsl::NMax => NumberMax,
        Glsl::Fma => MultiplyAdd,
        Glsl::Ldexp => Ldexp,
        _ => return None,
    })
}
