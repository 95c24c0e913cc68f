//! Floating-point operations, with how far a Vulkan device may be from each result.

use super::{Operation, Term, Terms, mask, signed};
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatOperation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// With the sign of the dividend.
    Remainder,
    /// With the sign of the divisor.
    Modulo,
    MultiplyAdd,
    Negate,
    Abs,
    Sign,
    Less,
    Equal,
    IsNan,
    IsInfinite,
    Convert,
    FromSigned,
    FromUnsigned,
    ToSigned,
    ToUnsigned,
    Min,
    Max,
    /// `Min` and `Max` that pass over a NaN.
    NumberMin,
    NumberMax,
    Floor,
    Ceiling,
    Truncate,
    Round,
    RoundEven,
    Sqrt,
    InverseSqrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Pow,
    Exp,
    Exp2,
    Log,
    Log2,
    Ldexp,
    Significand,
    Exponent,
}

use FloatOperation::*;

/// How well a run knows a value that a device would compute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    Exact,
    /// A float that is at most this far off. A zero may have either sign.
    Within(f64),
    /// Devices may differ in any way, as they do on infinities, NaNs and denormals.
    Unknown,
}

impl Accuracy {
    /// Whether every device has these very bits.
    pub fn fixes(self, bits: Term) -> bool {
        let is_zero = || bits.value().is_some_and(|value| value & mask(bits.width - 1) == 0);
        self == Accuracy::Exact || self == Accuracy::Within(0.0) && !is_zero()
    }

    pub fn error(self) -> f64 {
        match self {
            Accuracy::Exact => 0.0,
            Accuracy::Within(error) => error,
            Accuracy::Unknown => f64::INFINITY,
        }
    }
}

pub fn decode(bits: u64, width: u8) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).to_f64_const(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Rounds to the nearest. Every NaN becomes one NaN, as machines differ in those that they make.
pub fn encode(value: f64, width: u8) -> Term {
    let bits = match width {
        _ if value.is_nan() => mask(width - 1) & !mask(fraction_bits(width) - 1),
        16 => f16::from_f64_const(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    Term::constant(bits, width)
}

pub fn fraction_bits(width: u8) -> u8 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

fn is_ordinary(value: f64, width: u8) -> bool {
    value == 0.0 || value.is_finite() && value.abs() >= decode(1 << fraction_bits(width), width)
}

impl Terms {
    /// Constants are folded only if every device gives the same result.
    pub fn float(&mut self, operation: FloatOperation, width: u8, operands: &[Term]) -> Term {
        let mut operands = operands.to_vec();
        if matches!(operation, Add | Multiply | Equal) {
            operands.sort_unstable();
        }
        if operands.iter().all(|operand| operand.is_constant) {
            let exact = Vec::from_iter(operands.iter().map(|&operand| (operand, Accuracy::Exact)));
            if let (bits, Accuracy::Exact | Accuracy::Within(0.0)) = evaluate(operation, width, &exact) {
                return bits;
            }
        }
        self.intern(Operation::Float(operation), width, &operands)
    }
}

/// The result for constant operands. Their errors are carried through by trying each at both ends of its range.
pub fn evaluate(operation: FloatOperation, width: u8, operands: &[(Term, Accuracy)]) -> (Term, Accuracy) {
    let (mut values, mut errors, mut is_known) = ([0.0; 3], [0.0; 3], true);
    for (index, &(term, accuracy)) in operands.iter().enumerate().take(3) {
        let is_integer = matches!((operation, index), (FromSigned | FromUnsigned, _) | (Ldexp, 1));
        values[index] = match operation {
            FromUnsigned => term.payload as f64,
            _ if is_integer => signed(term.payload, term.width) as f64,
            _ => decode(term.payload, term.width),
        };
        errors[index] = accuracy.error();
        is_known &= if is_integer { accuracy.fixes(term) } else { is_ordinary(values[index], term.width) };
    }
    let result = ideal(operation, values);
    let corners = if errors == [0.0; 3] { 0 } else { 1 << operands.len() };
    let at_corner = |corner: usize| {
        let moved =
            |index: usize| values[index] + if corner >> index & 1 == 1 { errors[index] } else { -errors[index] };
        (ideal(operation, [0, 1, 2].map(moved)) - result).abs()
    };
    let carried = (0..corners)
        .map(at_corner)
        .fold(0.0, |most: f64, next| if next.is_nan() { f64::INFINITY } else { most.max(next) });
    is_known &= carried.is_finite() && errors.iter().all(|error| error.is_finite());
    // The ends of a range say nothing of a pole, a turn or a match inside it.
    is_known &= corners == 0
        || match operation {
            Equal => (values[0] - values[1]).abs() > errors[0] + errors[1],
            Divide => values[1].abs() > errors[1],
            Sin | Cos | Tan => errors[0] < 0.01,
            Remainder | Modulo => errors[1] == 0.0 && errors[0] < values[1].abs() / 4.0,
            _ => true,
        };
    let exact_if =
        |is_exact: bool| if is_known && is_exact && carried == 0.0 { Accuracy::Exact } else { Accuracy::Unknown };
    match operation {
        Less | Equal | IsNan | IsInfinite => (Term::boolean(result != 0.0), exact_if(true)),
        ToSigned | ToUnsigned | Exponent => {
            let bits = if operation == ToUnsigned { result as u64 } else { result as i64 as u64 };
            (Term::constant(bits, width), exact_if(!is_out_of_range(operation, width, result)))
        }
        _ => {
            let bits = encode(result, width);
            let rounded = decode(bits.payload, width);
            let error = carried + allowance(operation, width, values, result, rounded);
            let may_overflow = !decode(encode(rounded.abs() + error, width).payload, width).is_finite();
            let is_known = is_known && is_ordinary(result, width) && !may_overflow;
            (bits, if is_known { Accuracy::Within(error) } else { Accuracy::Unknown })
        }
    }
}

/// Whether a conversion to an integer has no result for this value.
pub fn is_out_of_range(operation: FloatOperation, width: u8, value: f64) -> bool {
    let limit = |bits: u8| libm::ldexp(1.0, bits.into());
    match operation {
        ToSigned => !(-limit(width - 1)..limit(width - 1)).contains(&libm::trunc(value)),
        ToUnsigned => !(0.0..limit(width)).contains(&libm::trunc(value)),
        _ => false,
    }
}

/// A NaN stands for a result that is undefined.
fn ideal(operation: FloatOperation, [x, y, z]: [f64; 3]) -> f64 {
    let truth = |is_true: bool| f64::from(u8::from(is_true));
    match operation {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        Remainder => x - y * libm::trunc(x / y),
        Modulo => x - y * libm::floor(x / y),
        MultiplyAdd => libm::fma(x, y, z),
        Negate => -x,
        Abs => x.abs(),
        Sign => truth(x > 0.0) - truth(x < 0.0),
        Less => truth(x < y),
        Equal => truth(x == y),
        IsNan => truth(x.is_nan()),
        IsInfinite => truth(x.is_infinite()),
        Convert | FromSigned | FromUnsigned => x,
        ToSigned | ToUnsigned | Truncate => libm::trunc(x),
        Min | NumberMin => libm::fmin(x, y),
        Max | NumberMax => libm::fmax(x, y),
        Floor => libm::floor(x),
        Ceiling => libm::ceil(x),
        Round | RoundEven => libm::rint(x),
        Sqrt => libm::sqrt(x),
        InverseSqrt => 1.0 / libm::sqrt(x),
        Sin => libm::sin(x),
        Cos => libm::cos(x),
        Tan => libm::tan(x),
        Asin => libm::asin(x),
        Acos => libm::acos(x),
        Atan => libm::atan(x),
        Atan2 if y == 0.0 || x == 0.0 && y < 0.0 => f64::NAN,
        Atan2 => libm::atan2(x, y),
        Sinh => libm::sinh(x),
        Cosh => libm::cosh(x),
        Tanh => libm::tanh(x),
        Asinh => libm::asinh(x),
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Pow if x <= 0.0 => f64::NAN,
        Pow => libm::pow(x, y),
        Exp => libm::exp(x),
        Exp2 => libm::exp2(x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Ldexp if y.abs() > 127.0 => f64::NAN,
        Ldexp => libm::ldexp(x, y as i32),
        Significand => libm::frexp(x).0,
        Exponent => libm::frexp(x).1.into(),
    }
}

/// At least what Vulkan's table of precisions allows. Doubles need be no more precise than singles in most functions.
fn allowance(operation: FloatOperation, width: u8, [x, y, _]: [f64; 3], ideal: f64, rounded: f64) -> f64 {
    let step = |width| libm::ldexp(1.0, -i32::from(fraction_bits(width)));
    let (own_unit, unit) = (ideal.abs() * step(width), ideal.abs() * step(width.min(32)));
    let absolute = if width == 16 { 1.0 / 128.0 } else { 1.0 / 2048.0 };
    let unless_exact = |is_exact: bool| if is_exact && rounded == ideal { 0.0 } else { 2.0 * own_unit };
    match operation {
        Add => unless_exact(ideal - x == y && ideal - y == x),
        Subtract => unless_exact(x - ideal == y && ideal + y == x),
        Multiply => unless_exact(libm::fma(x, y, -ideal) == 0.0),
        FromSigned | FromUnsigned => unless_exact(x.abs() < libm::ldexp(1.0, 53)),
        MultiplyAdd => 2.0 * (own_unit + (x * y).abs() * step(width)),
        Divide | InverseSqrt => 4.0 * unit,
        Sqrt => 8.0 * unit,
        // The quotient may land on either side of a whole number.
        Remainder | Modulo if (x / y - libm::rint(x / y)).abs() <= 4.0 * (x / y).abs() * step(width.min(32)) => {
            f64::INFINITY
        }
        Remainder | Modulo => 8.0 * (x.abs() + y.abs()) * step(width.min(32)),
        Round if (x - ideal).abs() == 0.5 => 1.0,
        Sin | Cos | Tan if x.abs() > std::f64::consts::PI => f64::INFINITY,
        Sin | Cos => 2.0 * absolute,
        Tan => 4.0 * absolute * (1.0 + ideal * ideal),
        Asin | Acos | Atan | Atan2 => 4.0 * absolute * (1.0 + ideal.abs()),
        Exp | Exp2 => (4.0 + 2.0 * x.abs()) * unit,
        Log | Log2 => 4.0 * unit + 8.0 * step(width.min(32)),
        Pow => (4.0 + 16.0 * y.abs() * (1.0 + libm::log2(x).abs())) * unit,
        Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => (16.0 + 4.0 * x * x) * (unit + step(width.min(32))),
        _ => unless_exact(true),
    }
}
