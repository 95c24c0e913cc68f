//! What is said of a hole beside its rule: its value, the memory that it points into, and where it comes from.

use crate::grammar::op;
use crate::model::{Hole, Origin, Role, Side};
use crate::module::Id;
use crate::rules::analysis::Analysis;
use crate::rules::effects::{base_of, block_of};
use crate::rules::holes::{Filled, Kind};
use crate::rules::memory::storage_class;
use rspirv::spirv::StorageClass;

/// The decorations on which it depends whether a load or store is right.
const ON_ACCESS: [&str; 8] =
    ["NonWritable", "NonReadable", "Volatile", "Coherent", "Aliased", "Restrict", "BufferBlock", "BuiltIn"];

/// What the variant says of a hole.
pub(super) fn values_of(analysis: &Analysis, hole: &Filled) -> Option<Hole> {
    let name = &hole.name.0;
    let Some(value) = hole.value.clone() else {
        let (side, pointer) = only_id(hole).filter(|_| hole.kind == Kind::Value)?;
        return Some(
            Hole::new(format!("{name} points into"), memory_of(analysis, side, pointer)?).with_role(Role::Type),
        );
    };
    Some(match hole.kind {
        Kind::Type => Hole::new(name, value.text).with_role(Role::Type),
        Kind::Named(_) => Hole::new(format!("{name} is"), value.text).with_role(Role::Type),
        _ => Hole { untyped: value.untyped, ..Hole::new(name, value.text) },
    })
}

pub(super) fn origin_of(analysis: &Analysis, hole: &Filled) -> Option<Origin> {
    let (side, id) = only_id(hole).filter(|&(side, id)| {
        matches!(hole.kind, Kind::Value | Kind::Named(_))
            && !analysis.is_constant(side, id)
            && !analysis.is_label(side, id)
    })?;
    let (shown, values, definition) = (&analysis.pair[side], &analysis.values[side], analysis.definition(side, id)?);
    let loaded_from =
        shown.program.id_operand(definition.position, 1).filter(|_| analysis.opcode(definition) == op::LOAD);
    let name = values.name(shown, id).or_else(|| values.name(shown, base_of(shown.program, loaded_from.unwrap_or(id))));
    let operation = shown.printer.operation(definition.position);
    let producer = if analysis.is_in_function(definition) { values.with_decorations(operation, id) } else { operation };
    Some(Origin { hole: hole.name.0.clone(), producer, name })
}

fn only_id(hole: &Filled) -> Option<(Side, Id)> {
    [Side::New, Side::Old].into_iter().find_map(|side| match hole.operands[side][..] {
        [operand] => Some((side, operand.id()?)),
        _ => None,
    })
}

/// `StorageBuffer [NonWritable]`, if the value is a pointer.
fn memory_of(analysis: &Analysis, side: Side, pointer: Id) -> Option<String> {
    let (program, values) = (analysis.program(side), &analysis.values[side]);
    let class = storage_class(program, pointer)?;
    let class = StorageClass::from_u32(class).map_or_else(|| class.to_string(), |class| format!("{class:?}"));
    let base = base_of(program, pointer);
    let block = block_of(program, base).filter(|_| program.owner(base).is_none());
    let members =
        block.and_then(|block| program.definition(block)).map_or(0, |position| program.operands(position).len());
    let of_members = |decoration: &str| {
        let all = block.map_or(&[][..], |block| values.decorations(block));
        match all.iter().filter(|text| text.starts_with("member ") && text.ends_with(decoration)).count() {
            0 => all.iter().find(|text| *text == decoration).cloned(),
            count if count == members => Some(decoration.to_owned()),
            _ => Some(format!("partly {decoration}")),
        }
    };
    let found = |decoration: &&str| {
        values
            .decorations(base)
            .iter()
            .find(|text| text.starts_with(decoration))
            .cloned()
            .or_else(|| of_members(decoration))
    };
    let decorations = Vec::from_iter(ON_ACCESS.iter().filter_map(found));
    Some(if decorations.is_empty() { class } else { format!("{class} [{}]", decorations.join(", ")) })
}
