//! Describes an edit in a line.

use crate::diff::pair::Pair;
use crate::grammar::op;
use crate::module::Class;
use crate::script::Row;
use std::collections::BTreeMap;

/// How many instructions a title names on each side, and how many values a detail lists.
const NAMED_STEPS: usize = 5;
const LISTED_VALUES: usize = 8;
/// The longest run of instructions that is recognised as repeating.
const LONGEST_PERIOD: usize = 8;

/// `OpLoad + OpVectorShuffle + OpStore → 3 × (OpAccessChain, OpCompositeExtract, OpStore)`
pub(super) fn title(pair: &Pair, rows: &[Row]) -> String {
    let is_annotation = |row: &Row| {
        let (shown, position) = pair.locate(*row);
        op::is_annotation(shown.program.opcode(position))
    };
    let has_code = !rows.iter().all(is_annotation);
    let steps = |added: bool| -> Vec<String> {
        let own = rows.iter().filter(|row| row.old_position().is_none() == added && !(has_code && is_annotation(row)));
        let mut steps: Vec<String> = own.map(|&row| step(pair, row)).collect();
        if !has_code {
            steps.sort_unstable();
        }
        steps
    };
    let (removed, added) = (steps(false), steps(true));
    let decorations = if has_code { decoration_changes(pair, rows) } else { String::new() };
    match (sequence(&removed), sequence(&added)) {
        (_, added) if pair.old.program.len() == 0 => format!("Add a module: {added}"),
        (removed, _) if pair.new.program.len() == 0 => format!("Remove a module: {removed}"),
        (removed, added) if removed.is_empty() => format!("Add {added}"),
        (removed, added) if added.is_empty() => format!("Remove {removed}"),
        (removed, added) if removed == added => format!("Change {added}{decorations}"),
        (removed, added) => format!("{removed} → {added}{decorations}"),
    }
}

/// `, dropping Offset, adding Block`: often all that tells two edits of a type apart.
fn decoration_changes(pair: &Pair, rows: &[Row]) -> String {
    let mut sides: BTreeMap<String, [bool; 2]> = BTreeMap::new();
    for &row in rows {
        let (shown, position) = pair.locate(row);
        let opcode = shown.program.opcode(position);
        if op::is_decoration(opcode) {
            let index = 1 + usize::from(op::is_member_decoration(opcode));
            let name = shown.printer.operands(position, index..index + 1);
            sides.entry(name).or_default()[usize::from(row.old_position().is_none())] = true;
        }
    }
    let clause = |(verb, wanted): (&str, [bool; 2])| {
        let names: Vec<&str> = sides.iter().filter(|side| *side.1 == wanted).map(|side| side.0.as_str()).collect();
        (!names.is_empty()).then(|| format!(", {verb} {}", names[..names.len().min(NAMED_STEPS)].join(" + ")))
    };
    [("dropping", [true, false]), ("adding", [false, true]), ("with", [true, true])]
        .into_iter()
        .filter_map(clause)
        .collect()
}

/// An instruction's opcode, with the operand that says most about it.
fn step(pair: &Pair, row: Row) -> String {
    let (shown, position) = pair.locate(row);
    let (opcode, name) = (shown.program.opcode(position), shown.printer.opcode_name(position));
    let operand = |index: usize| shown.printer.operands(position, index..index + 1);
    match opcode {
        _ if op::is_ext_inst(opcode) => format!("Op{name} {}", operand(2)),
        op::CAPABILITY | op::EXTENSION => format!("Op{name} {}", operand(0)),
        _ if op::is_member_decoration(opcode) => format!("Op{name} {}", operand(2)),
        _ if op::is_annotation(opcode) && !op::is_name(opcode) => format!("Op{name} {}", operand(1)),
        _ => format!("Op{name}"),
    }
}

fn sequence(mut steps: &[String]) -> String {
    let (mut parts, mut named) = (Vec::new(), 0);
    while !steps.is_empty() && named < NAMED_STEPS {
        let repeats = |period: usize| steps.chunks_exact(period).take_while(|chunk| *chunk == &steps[..period]).count();
        let periods = (1..=LONGEST_PERIOD.min(steps.len() / 2)).rev().map(|period| (period, repeats(period)));
        let (period, count) =
            periods.filter(|&(_, count)| count > 1).max_by_key(|(period, count)| period * count).unwrap_or((1, 1));
        parts.push(match (period, count) {
            (_, 1) => steps[0].clone(),
            (1, _) => format!("{count} × {}", steps[0]),
            _ => format!("{count} × ({})", steps[..period].join(", ")),
        });
        (steps, named) = (&steps[period * count..], named + period);
    }
    parts.extend((!steps.is_empty()).then(|| format!("{} more", steps.len())));
    parts.join(" + ")
}

/// The types and literal values that set an edit's variant apart.
pub(super) fn detail(pair: &Pair, rows: &[Row]) -> String {
    let mut values: Vec<String> = Vec::new();
    for &row in rows {
        let (shown, position) = pair.locate(row);
        let (program, operands) = (shown.program, shown.program.operands(position));
        let is_value = |&id: &crate::module::Id| {
            program.defining_opcode(id).is_some_and(op::is_plain_constant)
                || program.at(position).has_type && Some(id) == program.id_operand(position, 0)
        };
        let is_number = |index: &usize| matches!(operands[*index].class, Class::Integer | Class::Number(_));
        let first_value = if op::is_member_decoration(program.opcode(position)) { 2 } else { 0 };
        let numbers: Vec<String> = (first_value..operands.len())
            .filter(is_number)
            .map(|i| shown.printer.operands(position, i..i + 1))
            .collect();
        for value in program.uses(position).filter(is_value).map(|id| shown.printer.id(id)).chain([numbers.join(" ")]) {
            if values.len() == LISTED_VALUES {
                return values.join(", ") + ", …";
            } else if !value.is_empty() && !values.contains(&value) {
                values.push(value);
            }
        }
    }
    values.join(", ")
}
