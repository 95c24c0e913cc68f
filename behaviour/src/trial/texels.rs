//! What a run's image writes leave behind, whatever their order.

use crate::machine::Event;
use crate::module::{Kind, Module};
use crate::terms::Term;
use crate::terms::float::{decode, encode};
use spirv::{ImageFormat, Op};
use std::collections::BTreeMap;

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
    let lowest = if name.ends_with("Snorm") { -1.0 } else { 0.0 };
    let mut stored = event.clone();
    for (channel, (scalar, leaf)) in stored.operands.get_mut(start..end)?.iter_mut().enumerate() {
        if channel >= channels {
            scalar.bits = scalar.bits.like(0);
        } else if is_normalised && leaf.kind == Kind::Float {
            scalar.bits = encode(decode(scalar.bits.value()?, leaf.width).clamp(lowest, 1.0), leaf.width);
        }
    }
    let place = event.operands[..start].iter().chain(&event.operands[end..]).map(|operand| operand.0.bits);
    Some((place.collect(), stored))
}
