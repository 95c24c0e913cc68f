//! Numeric literals, between their spellings and their bits.

use crate::dialect::Dialect;
use std::fmt::Write;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NumberType {
    #[default]
    Unknown,
    /// A float of an encoding that we cannot compute with.
    Opaque,
    Unsigned(u8),
    Signed(u8),
    Float(FloatFormat),
    /// E8M0, which is an exponent alone.
    PowerOfTwo,
    /// MXInt8, which is a signed byte that counts 64ths.
    FixedPoint,
}

/// The encodings that are newer than rspirv.
const FLOAT6_E2M3: u32 = 4223;
const FLOAT6_E3M2: u32 = 4224;
const FLOAT4_E2M1: u32 = 4225;
const FLOAT8_UNSIGNED_E8M0: u32 = 4226;
const MX_INT8: u32 = 4227;

const POWER_OF_TWO_BIAS: i32 = 127;
const FIXED_POINT_STEPS: f64 = 64.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatFormat {
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E5M2,
    Half,
    Brain,
    Single,
    Double,
}

impl NumberType {
    pub fn integer(width: u32, signed: bool) -> NumberType {
        match (width, signed) {
            (1..=64, true) => NumberType::Signed(width as u8),
            (1..=64, false) => NumberType::Unsigned(width as u8),
            _ => NumberType::Unknown,
        }
    }

    pub fn float(width: u32, encoding: Option<u32>) -> NumberType {
        use rspirv::spirv::FPEncoding::{self, BFloat16KHR, Float8E4M3EXT, Float8E5M2EXT};
        NumberType::Float(match (width, encoding.map(FPEncoding::from_u32)) {
            (16, None) => FloatFormat::Half,
            (32, None) => FloatFormat::Single,
            (64, None) => FloatFormat::Double,
            (16, Some(Some(BFloat16KHR))) => FloatFormat::Brain,
            (8, Some(Some(Float8E4M3EXT))) => FloatFormat::E4M3,
            (8, Some(Some(Float8E5M2EXT))) => FloatFormat::E5M2,
            (4, _) if encoding == Some(FLOAT4_E2M1) => FloatFormat::E2M1,
            (6, _) if encoding == Some(FLOAT6_E2M3) => FloatFormat::E2M3,
            (6, _) if encoding == Some(FLOAT6_E3M2) => FloatFormat::E3M2,
            (8, _) if encoding == Some(FLOAT8_UNSIGNED_E8M0) => return NumberType::PowerOfTwo,
            (8, _) if encoding == Some(MX_INT8) => return NumberType::FixedPoint,
            (..=32, _) => return NumberType::Opaque,
            _ => return NumberType::Unknown,
        })
    }

    pub fn is_wide(self) -> bool {
        matches!(self, NumberType::Signed(33..) | NumberType::Unsigned(33..) | NumberType::Float(FloatFormat::Double))
    }

    /// The bits that `text` stands for. `None` leaves the literal to be compared as written.
    pub fn parse(self, text: &str, dialect: Dialect) -> Option<u64> {
        match dialect {
            Dialect::Rspirv => self.parse_as_rspirv_prints(text),
            Dialect::Khronos | Dialect::Unstated => self.parse_as_assembler_does(text),
        }
    }

    /// rspirv prints whole words whatever the type's width, and a switch's cases without their sign.
    fn parse_as_rspirv_prints(self, text: &str) -> Option<u64> {
        let width = if self.is_wide() { 64 } else { 32 };
        let printed_as = match self {
            NumberType::Signed(_) if text.starts_with('-') => NumberType::Signed(width),
            NumberType::Signed(_) | NumberType::Unsigned(_) => NumberType::Unsigned(width),
            NumberType::Float(_) if !self.is_wide() && !text.contains('x') => NumberType::Float(FloatFormat::Single),
            _ => self,
        };
        match printed_as {
            NumberType::Float(format) => format.parse_name(text).or_else(|| format.parse(text)),
            _ => printed_as.parse_as_assembler_does(text),
        }
    }

    fn parse_as_assembler_does(self, text: &str) -> Option<u64> {
        match self {
            NumberType::Unknown => parse_word(text).map(u64::from),
            NumberType::Opaque => None,
            NumberType::Unsigned(width) => parse_unsigned(text).filter(|value| value.unbounded_shr(width.into()) == 0),
            NumberType::Signed(width) => {
                let unused = 64 - u32::from(width);
                let value = match text.strip_prefix('-') {
                    Some(magnitude) if magnitude.starts_with('+') => return None,
                    Some(magnitude) => 0i64.checked_sub_unsigned(parse_unsigned(magnitude)?)?,
                    // Hexadecimal gives the bits, so `0xffff` is a 16-bit -1.
                    None if text.starts_with("0x") || text.starts_with("0X") => {
                        (NumberType::Unsigned(width).parse_as_assembler_does(text)? << unused) as i64 >> unused
                    }
                    None => i64::try_from(parse_unsigned(text)?).ok()?,
                };
                (value << unused >> unused == value).then_some(if width > 32 {
                    value as u64
                } else {
                    value as u32 as u64
                })
            }
            NumberType::Float(format) => format.parse(text),
            NumberType::PowerOfTwo | NumberType::FixedPoint => {
                let value = f64::from_bits(FloatFormat::Double.parse(text)?);
                (0..=u8::MAX).find(|&byte| self.value_of_byte(byte) == value).map(u64::from)
            }
        }
    }

    fn value_of_byte(self, byte: u8) -> f64 {
        match self {
            NumberType::PowerOfTwo => 2f64.powi(i32::from(byte) - POWER_OF_TWO_BIAS),
            _ => f64::from(byte as i8) / FIXED_POINT_STEPS,
        }
    }

    /// Spells `bits` so that [`parse`](Self::parse) and spirv-as give them back. Bits that the type cannot
    /// hold are spelled as raw words.
    pub fn spell(self, bits: u64) -> String {
        let text = match self {
            NumberType::Unknown | NumberType::Opaque | NumberType::Unsigned(_) => bits.to_string(),
            NumberType::Signed(33..) => (bits as i64).to_string(),
            NumberType::Signed(_) => (bits as i32).to_string(),
            NumberType::Float(format) => format.spell(bits),
            NumberType::PowerOfTwo => format!("0x1p{:+}", i32::from(bits as u8) - POWER_OF_TWO_BIAS),
            NumberType::FixedPoint => self.value_of_byte(bits as u8).to_string(),
        };
        match self.parse(&text, Dialect::Khronos) == Some(bits) {
            true => text,
            false if self.is_wide() => format!("!{} !{}", bits as u32, bits >> 32),
            false => format!("!{bits}"),
        }
    }
}

fn parse_unsigned(text: &str) -> Option<u64> {
    match text.as_bytes() {
        [_, rest @ ..] if rest.contains(&b'+') => None,
        [b'+', b'0', ..] => parse_unsigned(&text[1..]),
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16).ok(),
        // spirv-as reads a leading zero as octal.
        [b'0', _, ..] => u64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

/// A literal whose type nothing states: an integer with or without a sign, or else a 32-bit float.
pub(crate) fn parse_untyped(text: &str) -> Option<u32> {
    let types = [NumberType::Unsigned(32), NumberType::Signed(32), NumberType::Float(FloatFormat::Single)];
    let candidates = if text.contains(['.', 'p']) { &types[2..] } else { &types[..2] };
    candidates.iter().find_map(|number_type| number_type.parse(text, Dialect::Khronos)).map(|bits| bits as u32)
}

pub(crate) fn parse_word(text: &str) -> Option<u32> {
    u32::try_from(parse_unsigned(text)?).ok()
}

impl FloatFormat {
    /// The widths of the exponent and the fraction.
    fn fields(self) -> (u32, u32) {
        match self {
            FloatFormat::E2M1 => (2, 1),
            FloatFormat::E2M3 => (2, 3),
            FloatFormat::E3M2 => (3, 2),
            FloatFormat::E4M3 => (4, 3),
            FloatFormat::E5M2 => (5, 2),
            FloatFormat::Half => (5, 10),
            FloatFormat::Brain => (8, 7),
            FloatFormat::Single => (8, 23),
            FloatFormat::Double => (11, 52),
        }
    }

    fn bias(self) -> i64 {
        (1 << (self.fields().0 - 1)) - 1
    }

    /// Whether the top exponent is an ordinary one, with no infinity.
    fn is_all_finite(self) -> bool {
        matches!(self, FloatFormat::E2M1 | FloatFormat::E2M3 | FloatFormat::E3M2)
    }

    /// rspirv's names, which spirv-as refuses. It prints every NaN alike, so that is taken for the usual quiet one.
    fn parse_name(self, text: &str) -> Option<u64> {
        let (exponent_bits, fraction_bits) = self.fields();
        let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
        match text {
            "inf" => Some(infinity),
            "-inf" => Some(1 << (exponent_bits + fraction_bits) | infinity),
            "NaN" => Some(infinity | 1 << (fraction_bits - 1)),
            _ => None,
        }
    }

    fn parse(self, text: &str) -> Option<u64> {
        let (exponent_bits, fraction_bits) = self.fields();
        let (sign, magnitude) = match text.strip_prefix('-') {
            Some(magnitude) => (1 << (exponent_bits + fraction_bits), magnitude),
            None => (0, text.strip_prefix('+').unwrap_or(text)),
        };
        let bits = match magnitude.as_bytes() {
            [b'0', b'x' | b'X', ..] => self.parse_hex(&magnitude[2..])?,
            [b'0'..=b'9' | b'.', ..] => self.parse_decimal(magnitude)?,
            _ => return None,
        };
        Some(sign | bits)
    }

    fn parse_decimal(self, text: &str) -> Option<u64> {
        if self == FloatFormat::Double {
            return text.parse::<f64>().ok().filter(|value| value.is_finite()).map(f64::to_bits);
        }
        let single = u64::from(text.parse::<f32>().ok().filter(|value| value.is_finite())?.to_bits());
        let (exponent_bits, fraction_bits) = self.fields();
        if self == FloatFormat::Single || single == 0 {
            return Some(single);
        }
        let (significand, exponent) = FloatFormat::Single.decode(single);
        // spirv-as rounds towards zero. A value that overflows or vanishes is kept as written.
        let (bits, _) = self.encode(significand, exponent)?;
        let is_finite =
            bits >> fraction_bits != (1 << exponent_bits) - 1 || self == FloatFormat::E4M3 || self.is_all_finite();
        (bits != 0 && is_finite).then_some(bits)
    }

    fn parse_hex(self, text: &str) -> Option<u64> {
        let (digits, exponent) = text.split_once('p')?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let fraction = fraction.trim_end_matches('0');
        let significand = u64::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        self.encode(significand, exponent).and_then(|(bits, is_exact)| is_exact.then_some(bits))
    }

    /// The bits of `significand * 2^exponent`, truncated, and whether that lost nothing. The top exponent counts
    /// as an ordinary one, which is how assembly spells infinities and NaNs.
    fn encode(self, significand: u64, exponent: i64) -> Option<(u64, bool)> {
        if significand == 0 {
            return Some((0, true));
        }
        let fraction_bits = i64::from(self.fields().1);
        let biased = (exponent + i64::from(significand.ilog2()) + self.bias()).max(1);
        if biased > 2 * self.bias() + 1 {
            return None;
        }
        let dropped = biased - self.bias() - fraction_bits - exponent;
        let kept = match dropped {
            ..0 => significand << -dropped,
            _ => significand.unbounded_shr(dropped.min(64) as u32),
        };
        Some(((((biased - 1) as u64) << fraction_bits) + kept, i64::from(significand.trailing_zeros()) >= dropped))
    }

    /// The magnitude of `bits` as `significand * 2^exponent`.
    fn decode(self, bits: u64) -> (u64, i64) {
        let (exponent_bits, fraction_bits) = self.fields();
        let biased = (bits >> fraction_bits & ((1 << exponent_bits) - 1)) as i64;
        let significand = bits & ((1 << fraction_bits) - 1) | u64::from(biased != 0) << fraction_bits;
        (significand, biased.max(1) - self.bias() - i64::from(fraction_bits))
    }

    fn spell(self, bits: u64) -> String {
        let (exponent_bits, fraction_bits) = self.fields();
        let mut text = String::from(if bits >> (exponent_bits + fraction_bits) & 1 == 1 { "-" } else { "" });
        let (significand, exponent) = self.decode(bits);
        let top = significand.checked_ilog2().unwrap_or(0);
        let scale = exponent + i64::from(top);
        if significand == 0 {
            text.push('0');
        } else if self.is_all_finite() || (1 - self.bias()..=self.bias()).contains(&scale) {
            let value = match self {
                FloatFormat::Double => f64::from_bits(bits).abs(),
                _ => significand as f64 * 2f64.powi(exponent as i32),
            };
            // The shortest spelling of a large whole number pads it with zeros, and so reads as another number.
            let _ = match self {
                _ if value.fract() == 0.0 && value <= u64::MAX as f64 => write!(text, "{value:.0}"),
                FloatFormat::Double => write!(text, "{value:?}"),
                _ => write!(text, "{:?}", value as f32),
            };
        } else {
            let fraction = format!("{:016x}", significand.unbounded_shl(64 - top));
            let fraction = fraction.trim_end_matches('0');
            let _ = write!(text, "0x1{}{fraction}p{scale:+}", if fraction.is_empty() { "" } else { "." });
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::Dialect;
    use super::FloatFormat::*;
    use super::NumberType::{self, *};

    #[test]
    fn literals_are_read_by_bits() {
        let cases: [(NumberType, &str, Option<u64>); 18] = [
            (Float(Single), "-0", Some(0x8000_0000)),
            (Float(Single), "0x1p+128", Some(0x7f80_0000)),
            (Float(Single), "-0x1.8p+128", Some(0xffc0_0000)),
            (Float(Single), "0x1p-149", Some(1)),
            (Float(Single), "0x1.0000001p+0", None),
            (Float(Single), "NaN", None),
            (Float(Half), "0x1.8p+1", Some(0x4200)),
            (Float(Half), "2.1524e-41", None),
            (Signed(16), "65535", None),
            (Float(Half), "1e-20", None),
            (Float(Half), "70000", None),
            (Float(Brain), "1.5", Some(0x3fc0)),
            (Float(Double), "0.1", Some(0.1f64.to_bits())),
            (Signed(16), "0xffff", Some(0xffff_ffff)),
            (Signed(16), "-32769", None),
            (Signed(64), "-9223372036854775808", Some(1 << 63)),
            (Unsigned(8), "256", None),
            (Unsigned(32), "010", Some(8)),
        ];
        for (number_type, text, bits) in cases {
            assert_eq!(number_type.parse(text, Dialect::Khronos), bits, "{number_type:?} {text}");
        }
    }

    #[test]
    fn rspirv_prints_narrow_numbers_as_whole_words() {
        let cases = [
            (Float(Half), "2.1524e-41", 0x3c00),
            (Float(Half), "1", 0x3f80_0000),
            (Float(Single), "NaN", 0x7fc0_0000),
            (Signed(16), "65535", 0xffff),
            (Signed(16), "-1", 0xffff_ffff),
            (Signed(32), "4294967295", 0xffff_ffff),
        ];
        for (number_type, text, bits) in cases {
            assert_eq!(number_type.parse(text, Dialect::Rspirv), Some(bits), "{number_type:?} {text}");
        }
    }

    #[test]
    fn microscaling_numbers_are_read_as_spirv_dis_prints_them() {
        let cases = [
            (Float(E2M1), "0x1p-1", 1),
            (Float(E2M1), "-0x1.8p+2", 15),
            (Float(E2M3), "0x1.ep+2", 31),
            (Float(E3M2), "0x1.8p-3", 3),
            (PowerOfTwo, "0x1p-127", 0),
            (PowerOfTwo, "0x1p+128", 255),
            (FixedPoint, "0x1.fcp+0", 127),
            (FixedPoint, "-0x1p-6", 255),
        ];
        for (number_type, text, bits) in cases {
            assert_eq!(number_type.parse(text, Dialect::Khronos), Some(bits), "{number_type:?} {text}");
            assert_eq!(number_type.parse(&number_type.spell(bits), Dialect::Khronos), Some(bits));
        }
    }

    #[test]
    fn floats_are_spelled_as_their_value() {
        let spell = |value: f32| Float(Single).spell(value.to_bits().into());
        assert_eq!([-2_147_483_648.0, 0.1, 3.0, 1e30].map(spell), ["-2147483648", "0.1", "3", "1e30"]);
    }

    #[test]
    fn every_narrow_float_reads_back_from_its_spelling() {
        for (format, limit) in [
            (E2M1, 1 << 4),
            (E2M3, 1 << 6),
            (E3M2, 1 << 6),
            (E4M3, 1 << 8),
            (E5M2, 1 << 8),
            (Half, 1 << 16),
            (Brain, 1 << 16),
        ] {
            for bits in 0..limit {
                let spelling = Float(format).spell(bits);
                assert_eq!(Float(format).parse(&spelling, Dialect::Khronos), Some(bits), "{format:?} {bits:#x}");
            }
        }
    }
}
