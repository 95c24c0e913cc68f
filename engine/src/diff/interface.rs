//! Says in words what changed for the program that uses a shader.

use crate::grammar::op;
use crate::module::{Id, Position, spell_version};
use crate::render::{Pair, Shown};
use crate::script::{NewId, OldId, Row};
use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

pub(super) fn changes(pair: &Pair) -> Vec<String> {
    let mut changes = Vec::new();
    let [old_version, new_version] =
        [&pair.old, &pair.new].map(|shown| shown.program.header.version.map(spell_version));
    changes.extend(sentence("SPIR-V version", old_version.as_deref(), new_version.as_deref()));
    let is_global = |row: &Row| {
        let (shown, position) = pair.locate(*row);
        shown.program.setting(position).function.is_none() && !shown.is_debug[position as usize]
    };
    let rows: Vec<Row> = pair.script.changed_rows().filter(is_global).collect();
    if rows.is_empty() {
        return changes;
    }
    let mut settings: BTreeMap<(u32, String), [Option<String>; 2]> = BTreeMap::new();
    for &row in &rows {
        let (shown, position) = pair.locate(row);
        if let Some((rank, subject, value)) = setting(shown, position) {
            settings.entry((rank, subject)).or_default()[usize::from(matches!(row, Row::Added(_)))] = Some(value);
        }
    }
    changes.extend(
        settings.iter().filter_map(|((_, subject), [old, new])| sentence(subject, old.as_deref(), new.as_deref())),
    );
    let mut walk = Walk {
        old: Decorations::new(&pair.old),
        new: Decorations::new(&pair.new),
        pair,
        seen: FxHashSet::default(),
        changes,
    };
    walk.variables();
    // Variables that share a type reach the same change more than once.
    let mut listed = FxHashSet::default();
    walk.changes.retain(|change| listed.insert(change.clone()));
    walk.changes
}

fn sentence(subject: &str, old: Option<&str>, new: Option<&str>) -> Option<String> {
    let with = |value: &str| if value.is_empty() { subject.to_owned() } else { format!("{subject} {value}") };
    match (old, new) {
        (Some(old), Some(new)) => (old != new).then(|| format!("{subject} {old} → {new}")),
        (Some(old), None) => Some(with(old) + " removed"),
        (None, new) => new.map(|new| with(new) + " added"),
    }
}

/// What a module-wide instruction sets: its rank among the sentences, its subject and its value.
fn setting(shown: &Shown, position: Position) -> Option<(u32, String, String)> {
    let operands = |range: std::ops::Range<usize>| shown.printer.operands(position, range);
    Some(match shown.program.opcode(position) {
        op::CAPABILITY => (0, format!("Capability {}", operands(0..1)), String::new()),
        op::EXTENSION => (1, format!("Extension {}", operands(0..1)), String::new()),
        op::MEMORY_MODEL => (2, "Memory model".to_owned(), operands(0..2)),
        op::ENTRY_POINT => (3, format!("Entry point {} {}", operands(0..1), operands(2..3)), String::new()),
        op::EXECUTION_MODE | op::EXECUTION_MODE_ID => {
            let function = shown.program.id_operand(position, 0);
            let mut entries =
                shown.program.globals.iter().filter(|&&entry| shown.program.opcode(entry) == op::ENTRY_POINT);
            let entry = entries.find(|&&entry| shown.program.id_operand(entry, 1) == function);
            let name = entry.map_or_else(|| operands(0..1), |&entry| shown.printer.operands(entry, 2..3));
            (4, format!("Entry point {name}: {}", operands(1..2)), operands(2..usize::MAX))
        }
        _ => return None,
    })
}

/// An ID, or a member of a structure.
type Target = (Id, Option<u32>);

struct Decorations<'a> {
    shown: &'a Shown<'a>,
    /// The decorations that are part of the interface, and member names.
    positions: FxHashMap<Target, Vec<Position>>,
}

impl<'a> Decorations<'a> {
    fn new(shown: &'a Shown<'a>) -> Decorations<'a> {
        use Decoration::*;
        let (program, mut positions) = (shown.program, FxHashMap::<Target, Vec<Position>>::default());
        for &position in &program.globals {
            let opcode = program.opcode(position);
            let member =
                program.word_operand(position, 1).filter(|_| matches!(opcode, op::MEMBER_DECORATE | op::MEMBER_NAME));
            let decoration =
                || Decoration::from_u32(program.word_operand(position, 1 + usize::from(member.is_some()))?);
            let is_wanted = opcode == op::MEMBER_NAME
                || matches!(opcode, op::DECORATE | op::MEMBER_DECORATE)
                    && matches!(
                        decoration(),
                        Some(
                            DescriptorSet
                                | Binding
                                | Location
                                | Component
                                | Index
                                | InputAttachmentIndex
                                | BuiltIn
                                | SpecId
                                | Offset
                                | ArrayStride
                                | MatrixStride
                                | RowMajor
                                | ColMajor
                                | Block
                                | BufferBlock
                                | Flat
                                | NoPerspective
                                | Centroid
                                | Sample
                                | Patch
                                | Invariant
                                | XfbBuffer
                                | XfbStride
                                | Stream
                        )
                    );
            if let Some(id) = program.id_operand(position, 0).filter(|_| is_wanted) {
                positions.entry((id, member)).or_default().push(position);
            }
        }
        Decorations { shown, positions }
    }

    fn positions_of(&self, target: Target, is_name: bool) -> impl Iterator<Item = Position> {
        let all = self.positions.get(&target).into_iter().flatten().copied();
        all.filter(move |&position| (self.shown.program.opcode(position) == op::MEMBER_NAME) == is_name)
    }

    /// A target's decorations by name, with their values.
    fn of(&self, target: Target) -> BTreeMap<String, String> {
        let (printer, name) = (&self.shown.printer, 1 + usize::from(target.1.is_some()));
        let entry =
            |position| (printer.operands(position, name..name + 1), printer.operands(position, name + 1..usize::MAX));
        self.positions_of(target, false).map(entry).collect()
    }

    fn shapes(&self, target: Target) -> u64 {
        crate::hash::unordered(self.positions_of(target, false).map(|position| self.shown.program.shape(position)))
    }

    fn subject(&self, target: Target) -> String {
        let id = self.shown.printer.id(target.0);
        let name = self.positions_of(target, true).next().map(|position| self.shown.printer.operands(position, 2..3));
        match (target.1, name) {
            (None, _) if id.contains(|character: char| character.is_alphabetic()) => id,
            (None, _) => {
                self.block_of(target.0).map_or(id.clone(), |block| format!("{id} ({})", self.shown.printer.id(block)))
            }
            (Some(member), None) => format!("{id} member {member}"),
            (Some(member), Some(name)) => format!("{id} member {member} ({})", name.trim_matches('"')),
        }
    }

    /// The structure that a variable holds, by which a variable without a name is known.
    fn block_of(&self, variable: Id) -> Option<Id> {
        let program = self.shown.program;
        let pointer = program.id_operand(
            program.definition(variable).filter(|&position| op::is_variable(program.opcode(position)))?,
            0,
        )?;
        program
            .id_operand(program.definition(pointer)?, 1)
            .filter(|&id| program.defining_opcode(id) == Some(op::TYPE_STRUCT))
    }

    /// The variables and specialization constants that are visible from outside, with what to call their kind.
    fn visible(&self) -> impl Iterator<Item = (Id, Position)> {
        use StorageClass::{Function, Private, Workgroup};
        let program = self.shown.program;
        let is_visible = move |&(id, position): &(Id, Position)| match program.opcode(position) {
            opcode if op::is_variable(opcode) => !matches!(
                program.word_operand(position, 1).and_then(StorageClass::from_u32),
                Some(Function | Private | Workgroup)
            ),
            opcode => self.positions.contains_key(&(id, None)) && Op::from_u32(opcode).is_some_and(Op::is_constant),
        };
        program
            .globals
            .iter()
            .filter_map(move |&position| Some((program.result(position)?, position)))
            .filter(is_visible)
    }

    /// A variable's storage class or a constant's value.
    fn value(&self, position: Position) -> String {
        let (opcode, printer) = (self.shown.program.opcode(position), &self.shown.printer);
        match Op::from_u32(opcode) {
            Some(Op::SpecConstantTrue) => "true".to_owned(),
            Some(Op::SpecConstantFalse) => "false".to_owned(),
            _ => printer.operands(position, 1..if op::is_variable(opcode) { 2 } else { usize::MAX }),
        }
    }

    fn one_sided(&self, id: Id, position: Position, verb: &str) -> String {
        let subject = self.subject((id, None));
        let what = match op::is_variable(self.shown.program.opcode(position)) {
            true => format!("{} variable {subject}", self.value(position)),
            false => format!("Constant {subject} = {}", self.value(position)),
        };
        let decorations: Vec<String> =
            self.of((id, None)).iter().map(|(name, value)| format!("{name} {value}").trim_end().to_owned()).collect();
        if decorations.is_empty() {
            format!("{what} {verb}")
        } else {
            format!("{what} {verb} ({})", decorations.join(", "))
        }
    }
}

/// Follows each visible variable through its old and new types at once, so that a type which is only duplicated
/// or renamed counts as no change, and the layout of one that nobody sees is left out.
struct Walk<'a> {
    pair: &'a Pair<'a>,
    old: Decorations<'a>,
    new: Decorations<'a>,
    seen: FxHashSet<(Id, Id)>,
    changes: Vec<String>,
}

impl Walk<'_> {
    fn variables(&mut self) {
        let (old, new, map) = (self.pair.old.program, self.pair.new.program, &self.pair.script.map);
        let (mut old_visible, new_visible): (BTreeMap<Id, Position>, Vec<_>) =
            (self.old.visible().collect(), self.new.visible().collect());
        for (b, y) in new_visible {
            let Some((a, x)) = map.to_old(NewId(b)).and_then(|OldId(a)| old_visible.remove_entry(&a)) else {
                self.changes.push(self.new.one_sided(b, y, "added"));
                continue;
            };
            if old.shape(x) != new.shape(y) {
                let what = if op::is_variable(new.opcode(y)) { "storage class" } else { "value" };
                let subject = format!("{}: {what}", self.new.subject((b, None)));
                self.changes.extend(sentence(&subject, Some(&self.old.value(x)), Some(&self.new.value(y))));
            }
            self.decorations((a, None), (b, None));
            self.types(old.id_operand(x, 0).zip(new.id_operand(y, 0)), (b, None));
        }
        self.changes.extend(old_visible.into_iter().map(|(a, x)| self.old.one_sided(a, x, "removed")));
    }

    fn decorations(&mut self, a: Target, b: Target) {
        if self.old.shapes(a) == self.new.shapes(b) {
            return;
        }
        let (old, new) = (self.old.of(a), self.new.of(b));
        let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
        let parts: Vec<String> =
            names.filter_map(|name| sentence(name, old.get(name).map(|v| &**v), new.get(name).map(|v| &**v))).collect();
        self.changes.extend((!parts.is_empty()).then(|| format!("{}: {}", self.new.subject(b), parts.join(", "))));
    }

    fn types(&mut self, types: Option<(Id, Id)>, holder: Target) {
        let (old, new) = (self.pair.old.program, self.pair.new.program);
        let mut queue = VecDeque::from_iter(types.map(|types| (types, holder)));
        while let Some(((a, b), holder)) = queue.pop_front() {
            let (Some(x), Some(y)) = (old.definition(a), new.definition(b)) else { continue };
            let opcode = Some(new.opcode(y)).filter(|&opcode| opcode == old.opcode(x));
            let operands = |index| old.id_operand(x, index).zip(new.id_operand(y, index));
            let is_matched = |(a, b): (Id, Id)| self.pair.script.map.to_new(OldId(a)) == Some(NewId(b));
            match opcode {
                Some(op::TYPE_STRUCT) if !self.seen.insert((a, b)) => {}
                Some(op::TYPE_STRUCT) => {
                    self.decorations((a, None), (b, None));
                    for member in 0..old.operands(x).len().max(new.operands(y).len()) {
                        let (from, to) = ((a, Some(member as u32)), (b, Some(member as u32)));
                        match operands(member) {
                            Some(_) => self.decorations(from, to),
                            None if member < new.operands(y).len() => {
                                self.changes.push(self.new.subject(to) + " added")
                            }
                            None => self.changes.push(self.old.subject(from) + " removed"),
                        }
                        queue.extend(operands(member).map(|types| (types, to)));
                    }
                }
                // Only a structure may lead back to itself, so any other type that does is left alone.
                Some(op::TYPE_POINTER | op::TYPE_RUNTIME_ARRAY | op::TYPE_ARRAY)
                    if opcode != Some(op::TYPE_ARRAY) || operands(1).is_some_and(is_matched) || is_matched((a, b)) =>
                {
                    self.decorations((a, None), (b, None));
                    let inner = operands(usize::from(opcode == Some(op::TYPE_POINTER)));
                    let is_safe = |&(_, inner): &(Id, Id)| {
                        new.definition(inner) < Some(y) || new.defining_opcode(inner) == Some(op::TYPE_STRUCT)
                    };
                    queue.extend(inner.filter(is_safe).map(|types| (types, holder)));
                }
                _ if is_matched((a, b)) => {}
                _ => {
                    let (from, to) = (self.pair.old.printer.id(a), self.pair.new.printer.id(b));
                    self.changes.push(format!("{}: type {from} → {to}", self.new.subject(holder)));
                }
            }
        }
    }
}
