//! What a run's image writes leave behind, whatever their order.

use crate::domain::Scalar;
use crate::machine::Event;
use crate::module::{Kind, Module};
use crate::terms::float::{Accuracy, decode, encode};
use crate::terms::{Term, mask, signed};
use spirv::{ImageFormat, Op};
use std::collections::BTreeMap;

/// As a share of one step of a normalised format.
const NEAR_THE_MIDDLE: f64 = 0.1;
/// Every float format holds this.
const LARGEST: f64 = 64512.0;

/// The other events in their order, and then the last write to each texel, as its image would hold it.
pub fn settled(module: &Module, events: &[&Event]) -> Vec<Event> {
    let (mut others, mut texels) = (Vec::new(), BTreeMap::new());
    for &event in events {
        match as_stored(module, event) {
            Some((place, write)) => drop(texels.insert(place, write)),
            None => others.push(event.clone()),
        }
    }
    others.into_iter().chain(texels.into_values()).collect()
}

/// For an image write: all its operands but the texel, and the write without what the format cannot hold.
fn as_stored(module: &Module, event: &Event) -> Option<(Vec<Term>, Event)> {
    let write = Some(&module.instructions[event.position as usize]).filter(|it| it.op == Some(Op::ImageWrite))?;
    let type_of = |index| module.type_of(write.operand(index).ok()?).ok();
    let start = 1 + module.size(type_of(1)?).ok()? as usize;
    let end = start + module.size(type_of(2)?).ok()? as usize;
    let format = ImageFormat::from_u32(module.definition(type_of(0)?).ok()?.operand(6).ok()?)?;
    let name = format!("{format:?}");
    let channels = match format {
        ImageFormat::R11fG11fB10f => 3,
        _ if format == ImageFormat::Unknown || name.starts_with("Rgb") => 4,
        _ if name.starts_with("Rg") => 2,
        _ => 1,
    };
    let is_normalised = format != ImageFormat::Unknown && !name.ends_with(['f', 'i']);
    let is_signed = name.ends_with("Snorm") || name.ends_with('i') && !name.ends_with("ui");
    let mut stored = event.clone();
    for (channel, (scalar, leaf)) in stored.operands.get_mut(start..end)?.iter_mut().enumerate() {
        let Some(width) = width_of_channel(format, channel) else { continue };
        let bits = scalar.bits.value()?;
        if channel >= channels {
            scalar.bits = scalar.bits.like(0);
        } else if is_normalised && leaf.kind == Kind::Float {
            normalise(scalar, width, is_signed)?;
        } else if width < leaf.width && leaf.kind == Kind::Float {
            shorten(scalar, width)?;
        } else if width < leaf.width {
            // A device may clamp or cut an integer that does not fit.
            let fits = if is_signed { signed(bits, width) == signed(bits, leaf.width) } else { bits <= mask(width) };
            scalar.accuracy = if fits { scalar.accuracy } else { Accuracy::Unknown };
        }
    }
    let place = event.operands[..start].iter().chain(&event.operands[end..]).map(|operand| operand.0.bits);
    Some((place.collect(), stored))
}

fn width_of_channel(format: ImageFormat, channel: usize) -> Option<u8> {
    match format {
        ImageFormat::R11fG11fB10f => Some(if channel < 2 { 11 } else { 10 }),
        ImageFormat::Rgb10A2 | ImageFormat::Rgb10a2ui => Some(if channel < 3 { 10 } else { 2 }),
        _ => format!("{format:?}").trim_matches(char::is_alphabetic).parse().ok(),
    }
}

/// Rounds to the nearest of the format's steps. Near the middle of two, a device may take either.
fn normalise(scalar: &mut Scalar, width: u8, is_signed: bool) -> Option<()> {
    let (value, steps) = (decode(scalar.bits.value()?, scalar.bits.width), mask(width - u8::from(is_signed)) as f64);
    let rounded = |value: f64| libm::round(value.clamp(if is_signed { -1.0 } else { 0.0 }, 1.0) * steps) / steps + 0.0;
    let error = scalar.accuracy.error() + NEAR_THE_MIDDLE / steps;
    scalar.bits = encode(rounded(value), scalar.bits.width);
    if scalar.accuracy != Accuracy::Unknown {
        let spread = rounded(value + error) - rounded(value - error);
        scalar.accuracy = Accuracy::Within(spread * (1.0 + NEAR_THE_MIDDLE));
    }
    Some(())
}

/// A narrower float may be rounded either way. Those of 10 and 11 bits have no sign, and all have 5 bits of exponent.
fn shorten(scalar: &mut Scalar, width: u8) -> Option<()> {
    let (value, has_sign) = (decode(scalar.bits.value()?, scalar.bits.width), width >= 16);
    let value = if has_sign { value } else { value.max(0.0) };
    let fraction = if width == 32 { 23 } else { i32::from(width) - 5 - i32::from(has_sign) };
    let (step, smallest) = (libm::ldexp(1.0, libm::frexp(value).1 - 1 - fraction), libm::ldexp(1.0, -14));
    let lost = match value.abs() {
        size if size < smallest => size,
        _ if (value / step).fract() == 0.0 => 0.0,
        _ => step,
    };
    let error = scalar.accuracy.error() + lost;
    scalar.bits = encode(value, scalar.bits.width);
    scalar.accuracy =
        if error.is_finite() && value.abs() < LARGEST { Accuracy::Within(error) } else { Accuracy::Unknown };
    Some(())
}
