//! Finds the changes whose meaning is not modelled. Neither a proof nor a run would see them.

use super::layout::{Layout, address_in_stage};
use super::{Interface, Role, Variable, non_private, stage, workgroup_size_constant};
use crate::hash;
use crate::module::{Annotation, Id, Instruction, Kind, Module, Type};
use crate::pairing::{Pairing, SIDES, Side};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

/// The bits of a loop's control that promise something, where the others are hints.
const LOOP_PROMISES: u32 = 0x7c;

/// The same for a function's: `Pure` and `Const`.
const FUNCTION_PROMISES: u32 = 0xc;

/// Whether the interpreter follows a decoration, or it has no effect.
pub fn is_modelled(annotation: &Annotation) -> bool {
    use Decoration::*;
    matches!(
        annotation.known(),
        Some(
            SpecId
                | Block
                | BufferBlock
                | RowMajor
                | ColMajor
                | ArrayStride
                | MatrixStride
                | Offset
                | BuiltIn
                | Location
                | Component
                | Index
                | Binding
                | DescriptorSet
                | NonWritable
                | GLSLShared
                | GLSLPacked
                | UserSemantic
                | UserTypeGOOGLE
                | CounterBuffer
                | NoSignedWrap
                | NoUnsignedWrap
        )
    )
}

/// Whether a decoration only gives a device more freedom, so that the new side may do without it.
pub fn is_permission(annotation: &Annotation) -> bool {
    use Decoration::*;
    matches!(
        annotation.known(),
        Some(RelaxedPrecision | Restrict | RestrictPointer | NonReadable | NonWritable | Uniform)
    )
}

/// Whether a decoration only takes freedom away, so that the new side may add it.
pub fn is_restriction(annotation: &Annotation) -> bool {
    use Decoration::*;
    matches!(annotation.known(), Some(NoContraction | Invariant | NonUniform | Coherent | Aliased | AliasedPointer))
}

pub(super) const OTHER_VARIABLE: &str = "a change of a variable's type or storage class";

/// Whether two runs on the same inputs would not have been given the same.
pub fn misleads_runs(change: &str) -> bool {
    change == OTHER_VARIABLE
}

/// The first such change, in words.
pub fn find(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let settings = SIDES.map(|side| settings(pairing.module(side), &interfaces[side as usize]));
    let of_settings =
        settings[0].symmetric_difference(&settings[1]).next().map(|(name, _)| format!("a change of {name}"));
    of_settings
        .or_else(|| of_variables(pairing, interfaces))
        .or_else(|| stage::change(pairing, interfaces))
        .or_else(|| of_code(pairing, interfaces))
        .or_else(|| non_private::lost_mark(pairing, interfaces))
        .or_else(|| of_scopes(pairing))
}

/// Each invocation is taken to hold a whole cooperative matrix, so the terms do not show who shares it.
fn of_scopes(pairing: &Pairing) -> Option<String> {
    let scopes = |side| {
        let module = pairing.module(side);
        let scope = |matrix: &Instruction| {
            let id = matrix.operand(1).ok()?;
            module.constant(id).map(u64::from).or(module.signature(id))
        };
        BTreeSet::from_iter(module.all(Op::TypeCooperativeMatrixKHR).map(scope))
    };
    let [old, new] = SIDES.map(scopes);
    (!old.is_empty() && !new.is_empty() && old.union(&new).count() > 1)
        .then(|| "more than one scope of cooperative matrices".to_owned())
}

/// What applies to the whole entry point, each with its name.
fn settings(module: &Module, interface: &Interface) -> BTreeSet<(String, Vec<u64>)> {
    let mut settings = BTreeSet::new();
    for instruction in &module.instructions {
        match instruction.op {
            Some(Op::Function) => break,
            // The addressing model only says which pointers there may be.
            Some(Op::MemoryModel) => {
                settings.insert(("the memory model".to_owned(), module.words_of(instruction, 1).collect()))
            }
            Some(Op::ExecutionMode | Op::ExecutionModeId) if instruction.operand(0) == Ok(interface.function) => {
                let mode = instruction.operand(1).ok().and_then(ExecutionMode::from_u32);
                let is_size = matches!(mode, Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId));
                let name = mode.map_or("an execution mode".to_owned(), |mode| format!("{mode:?}"));
                !(is_size && interface.workgroup_size.is_some())
                    && settings.insert((name, module.words_of(instruction, 1).collect()))
            }
            _ => false,
        };
    }
    let size = interface.workgroup_size.map(|size| size.map(u64::from).to_vec());
    let size = size.or_else(|| Some(vec![module.signature(workgroup_size_constant(module)?)?]));
    let is_of_a_sample = |it: &Annotation| {
        let built_ins = [BuiltIn::SampleId, BuiltIn::SamplePosition].map(|it| vec![it as u64]);
        it.known() == Some(Decoration::Sample)
            || it.known() == Some(Decoration::BuiltIn) && built_ins.contains(&it.operands)
    };
    // To be listed is enough.
    let mut declared = module
        .definitions_of(&interface.listed)
        .flat_map(|it| module.within(it.result_type).into_iter().chain([it.result]));
    let runs_per_sample = interface.model == Some(ExecutionModel::Fragment)
        && declared.any(|id| module.annotations(id).iter().any(is_of_a_sample));
    settings.extend(runs_per_sample.then(|| ("whether it runs for each sample".to_owned(), Vec::new())));
    settings.extend(captured(module, interface).map(|output| ("what transform feedback captures".to_owned(), output)));
    settings.extend(size.map(|size| ("the workgroup's size".to_owned(), size)));
    settings
}

/// Each output that is listed for transform feedback. It is written to a buffer, even if its value is undefined.
fn captured(module: &Module, interface: &Interface) -> impl Iterator<Item = Vec<u64>> {
    use Decoration::{Offset, Stream, XfbBuffer, XfbStride};
    let outputs =
        module.definitions_of(&interface.listed).filter(|it| it.operand(0) == Ok(StorageClass::Output as u32));
    outputs.filter_map(|output| {
        let ids = module.within(output.result_type).into_iter().chain([output.result]);
        let marks = ids.flat_map(|id| module.annotations(id));
        let marks =
            BTreeSet::from_iter(marks.filter(|it| matches!(it.known(), Some(Offset | Stream | XfbBuffer | XfbStride))));
        marks.iter().find(|it| matches!(it.known(), Some(XfbBuffer | XfbStride)))?;
        Some(vec![module.signature(output.result_type)?, hash::of_text(&format!("{marks:?}"))])
    })
}

pub(super) fn difference(old: &BTreeSet<Annotation>, new: &BTreeSet<Annotation>) -> Option<String> {
    let lost = old.difference(new).find(|annotation| !is_permission(annotation));
    let gained = || new.difference(old).find(|annotation| !is_restriction(annotation));
    lost.or_else(gained).map(|annotation| format!("a change of {}", annotation.name()))
}

/// The unmodelled decorations of a variable and of all the members in it.
fn annotations_in(module: &Module, interface: &Interface, id: Id, variable: &Variable) -> BTreeSet<Annotation> {
    let role = interface.objects[variable.object].role;
    // An output's offset is for transform feedback.
    let is_for_feedback = |it: &Annotation| role == Role::Output && it.known() == Some(Decoration::Offset);
    // Only a fragment's inputs are interpolated, and of those no integer.
    let has_floats =
        module.leaves(variable.place.of_type).map_or(true, |leaves| leaves.iter().any(|it| it.kind == Kind::Float));
    let is_interpolated =
        role != Role::Input || has_floats && interface.model.is_none_or(|it| it == ExecutionModel::Fragment);
    let is_idle =
        |it: &Annotation| !is_interpolated && matches!(it.known(), Some(Decoration::Flat | Decoration::NoPerspective));
    let forbids_image_writes = |it: &Annotation| {
        let may_write = || module.all(Op::ImageWrite).chain(module.all(Op::ImageTexelPointer)).next().is_some();
        it.known() == Some(Decoration::NonWritable) && variable.place.layout == Layout::Logical && may_write()
    };
    let is_kept =
        |it: &&Annotation| !is_modelled(it) && !is_idle(it) || is_for_feedback(it) || forbids_image_writes(it);
    let mut found: BTreeSet<Annotation> = module.annotations(id).iter().filter(is_kept).cloned().collect();
    let (mut stack, mut seen) = (vec![variable.place.of_type], BTreeSet::new());
    while let Some(next) = stack.pop() {
        let members = if let Ok(Type::Struct(members)) = module.shape(next) { members.len() } else { 0 };
        let own = Vec::from_iter(module.annotations(next).iter().filter(is_kept));
        for &annotation in &own {
            // What every member of a block has, the block has.
            let is_like = |other: &&&Annotation| {
                (other.decoration, &other.operands) == (annotation.decoration, &annotation.operands)
            };
            let is_general = next == variable.place.of_type && own.iter().filter(is_like).count() == members;
            // A member is known by where it is, as the interface pairs so.
            let place = |member| {
                let address = module.decoration(next, Some(member), Decoration::Offset).or(address_in_stage(
                    module,
                    next,
                    Some(member),
                ));
                address.map_or(member, |address| address as u32)
            };
            found.insert(Annotation {
                member: annotation.member.filter(|_| !is_general).map(place),
                ..annotation.clone()
            });
        }
        stack.extend(module.definition(next).into_iter().flat_map(|it| it.ids()).filter(|&part| seen.insert(part)));
    }
    found
}

/// What a variable's addresses do not show if they count scalars: how those are grouped, and where its members are put.
fn arrangement(module: &Module, variable: &Variable, role: Role) -> (Option<u64>, BTreeSet<(Option<u64>, Annotation)>) {
    use Decoration::*;
    let of_type = variable.place.of_type;
    // A payload's decorations are ignored, and an image's type is compared where it is used.
    let places = |it: &&Annotation| {
        role != Role::Payload
            && matches!(
                it.known(),
                Some(Offset | ArrayStride | MatrixStride | RowMajor | Location | Component | BuiltIn)
            )
    };
    let has_members = module.within(of_type).into_iter().any(|id| matches!(module.shape(id), Ok(Type::Struct(_))));
    let own = |id: Id| module.annotations(id).iter().filter(places).map(move |it| (module.signature(id), it.clone()));
    let parts = module.within(of_type).into_iter().filter(|_| has_members);
    (module.signature(of_type).filter(|_| has_members || role == Role::Payload), parts.flat_map(own).collect())
}

fn of_variables(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let [old, new] = SIDES.map(|side| {
        let interface = &interfaces[side as usize];
        let whole = interface.variables.iter().filter(|(_, variable)| variable.place.layout != Layout::Locations);
        BTreeMap::from_iter(whole.map(|(&id, variable)| (interface.objects[variable.object].symbol, (id, variable))))
    });
    let modules = SIDES.map(|side| pairing.module(side));
    for (symbol, &(old_id, before)) in &old {
        let Some(&(new_id, after)) = new.get(symbol) else { continue };
        let both = [(0, old_id, before), (1, new_id, after)];
        let annotations =
            both.map(|(side, id, variable)| annotations_in(modules[side], &interfaces[side], id, variable));
        let objects = [interfaces[0].objects[before.object], interfaces[1].objects[after.object]];
        let is_moved = |decoration| {
            let was = modules[0].decoration(old_id, None, decoration);
            let is_ignored = decoration == Decoration::Binding && objects[0].slot.is_none();
            was.is_some() && !is_ignored && was != modules[1].decoration(new_id, None, decoration)
        };
        let scalars = both.map(|(side, _, variable)| {
            let leaves = modules[side].leaves(variable.place.of_type).unwrap_or_default();
            Vec::from_iter(leaves.iter().map(|leaf| (leaf.width, leaf.kind == Kind::Float)))
        });
        // An image's dimension, whether it is arrayed or multisampled, and whether it is for storage.
        let images = both.map(|(side, _, variable)| {
            let mut types = modules[side]
                .within(variable.place.of_type)
                .into_iter()
                .filter_map(|id| modules[side].definition(id).ok());
            types.find(|it| it.op == Some(Op::TypeImage)).map(|image| [1, 3, 4, 5].map(|index| image.operand(index)))
        });
        let has_other_scalars = before.place.layout == Layout::Logical
            && objects[0].role != Role::Private
            && (scalars[0] != scalars[1] || images[0] != images[1]);
        if objects[0].role != objects[1].role || objects[0].has_bytes != objects[1].has_bytes || has_other_scalars {
            return Some(OTHER_VARIABLE.to_owned());
        } else if [
            Decoration::Binding,
            Decoration::Location,
            Decoration::Component,
            Decoration::BuiltIn,
            Decoration::Offset,
        ]
        .into_iter()
        .any(is_moved)
            || objects[0].slot.is_some() && objects[0].slot != objects[1].slot
        {
            return Some("a change of a binding or location that several variables share".to_owned());
        } else if matches!(objects[0].role, Role::Input | Role::Output | Role::Payload)
            && before.place.layout == Layout::Logical
            && arrangement(modules[0], before, objects[0].role) != arrangement(modules[1], after, objects[1].role)
        {
            return Some("a change of how a variable that another shader sees is laid out".to_owned());
        } else if let Some(change) = difference(&annotations[0], &annotations[1]) {
            return Some(change);
        }
    }
    None
}

/// Values with a counterpart must agree with it. Of the rest, both sides must use the same decorations.
fn of_code(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let unmodelled = |side: Side, id: Id| -> BTreeSet<Annotation> {
        let module = pairing.module(side);
        // A local variable also has the decorations of its members.
        let variable = module.definition(id).ok().filter(|it| it.op == Some(Op::Variable));
        let ids = variable.into_iter().flat_map(|it| module.within(it.result_type)).chain([id]);
        ids.flat_map(|id| module.annotations(id)).filter(|it| !is_modelled(it)).cloned().collect()
    };
    let (mut anywhere, mut unpaired) = ([BTreeSet::new(), BTreeSet::new()], [BTreeSet::new(), BTreeSet::new()]);
    let mut promises = [BTreeSet::new(), BTreeSet::new()];
    for side in SIDES {
        let module = pairing.module(side);
        let reach = module.reach(interfaces[side as usize].function);
        let positions = reach.iter().filter_map(|id| module.functions.get(id)).flat_map(|it| it.positions.clone());
        for instruction in positions.map(|position| &module.instructions[position as usize]) {
            if instruction.op == Some(Op::LoopMerge)
                && instruction.operand(2).is_ok_and(|mask| mask & LOOP_PROMISES != 0)
            {
                promises[side as usize]
                    .insert((pairing.identity(side, instruction.operands[0]), instruction.operands_from(2)));
            }
            if instruction.op == Some(Op::Function)
                && instruction.operand(0).is_ok_and(|mask| mask & FUNCTION_PROMISES != 0)
            {
                promises[side as usize]
                    .insert((pairing.identity(side, instruction.result), &instruction.operands[..1]));
            }
            let own = unmodelled(side, instruction.result);
            match pairing.partner(side, instruction.result) {
                Some(partner) if side == Side::Old => {
                    if let Some(change) = difference(&own, &unmodelled(Side::New, partner)) {
                        return Some(change);
                    }
                }
                Some(_) => {}
                None => unpaired[side as usize].extend(own.iter().cloned()),
            }
            anywhere[side as usize].extend(own);
        }
    }
    let of_promises =
        (!promises[1].is_subset(&promises[0])).then(|| "a change of what a loop or function promises".to_owned());
    let [lost, gained] = [&unpaired[0] - &anywhere[1], &unpaired[1] - &anywhere[0]];
    of_promises.or_else(|| difference(&lost, &gained))
}
