//! Compares inputs and outputs scalar by scalar, as the two sides may group them into variables differently.

use super::blockers::{OTHER_VARIABLE, difference, is_modelled};
use super::layout::{Layout, Region, is_built_in};
use super::{Interface, Role};
use crate::module::{Annotation, Id, Kind, Leaf, Module, Result, Type};
use crate::pairing::{Pairing, SIDES};
use crate::terms::Symbol;
use spirv::{Decoration, ExecutionModel, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

struct Component {
    leaf: Leaf,
    is_output: bool,
    /// The unmodelled decorations of its variable, and of the members on the way to it.
    annotations: BTreeSet<Annotation>,
}

/// The first change that the stages before and after may notice, in words.
pub(super) fn change(pairing: &Pairing, interfaces: &[Interface; 2]) -> Option<String> {
    let [Ok(old), Ok(new)] = SIDES.map(|side| components(pairing.module(side), &interfaces[side as usize])) else {
        return Some("the layout of an input or output".to_owned());
    };
    let pairs = || new.iter().filter_map(|(key, after)| Some((key.1, old.get(key)?, after)));
    let shape = |it: &Component| (it.leaf.width, it.leaf.kind == Kind::Float);
    // A device acts on every element of a built-in output that is declared, even one that is never written.
    let is_appended = |(&(symbol, address), after): (&(Symbol, u64), &Component)| {
        after.is_output
            && is_built_in(address)
            && !old.contains_key(&(symbol, address))
            && old.contains_key(&(symbol, address - 1))
    };
    let listed =
        |side: usize, with_members| built_in_outputs(pairing.module(SIDES[side]), &interfaces[side], with_members);
    if pairs().any(|(_, before, after)| shape(before) != shape(after)) {
        Some(OTHER_VARIABLE.to_owned())
    } else if pairs().any(|(address, before, after)| !is_built_in(address) && before.leaf != after.leaf) {
        Some("a change of the signedness of an input or output".to_owned())
    } else if new.iter().any(is_appended) || !listed(1, false).is_subset(&listed(0, true)) {
        Some("an added built-in output".to_owned())
    } else {
        pairs().find_map(|(_, before, after)| difference(&before.annotations, &after.annotations))
    }
}

/// Those that the entry point lists. Compilers fill blocks with built-ins that they never use.
fn built_in_outputs(module: &Module, interface: &Interface, with_members: bool) -> BTreeSet<u64> {
    let outputs =
        module.definitions_of(&interface.listed).filter(|it| it.operand(0) == Ok(StorageClass::Output as u32));
    let ids =
        outputs.flat_map(|it| module.within(it.result_type).into_iter().filter(|_| with_members).chain([it.result]));
    let built_ins = ids.flat_map(|id| module.annotations(id)).filter(|it| it.known() == Some(Decoration::BuiltIn));
    built_ins.filter_map(|it| it.operands.first().copied()).collect()
}

fn components(module: &Module, interface: &Interface) -> Result<BTreeMap<(Symbol, u64), Component>> {
    let mut found = BTreeMap::new();
    for (&id, variable) in interface.variables.iter().filter(|(_, it)| it.place.layout == Layout::Locations) {
        let object = interface.objects[variable.object];
        let is_output = object.role == Role::Output;
        let own = |id: Id, member: Option<u32>| {
            // An output's offset is for transform feedback.
            let is_kept = move |it: &&Annotation| {
                it.member == member && (!is_modelled(it) || is_output && it.known() == Some(Decoration::Offset))
            };
            module.annotations(id).iter().filter(is_kept).map(|it| Annotation { member: None, ..it.clone() })
        };
        // All vertices are alike.
        let first: Region = if variable.place.is_outer { variable.place.elements(module)?.0 } else { variable.place };
        module.leaves(first.of_type)?;
        let mut stack = vec![(first, BTreeSet::from_iter(own(id, None)))];
        while let Some((place, mut annotations)) = stack.pop() {
            annotations.extend(own(place.of_type, None));
            if let Type::Scalar(leaf) = *module.shape(place.of_type)? {
                // Only a fragment's inputs are interpolated, and of those no integer.
                let is_interpolated =
                    leaf.kind == Kind::Float && interface.model.is_none_or(|it| it == ExecutionModel::Fragment);
                let is_interpolation =
                    |it: &Annotation| matches!(it.known(), Some(Decoration::Flat | Decoration::NoPerspective));
                annotations.retain(|it| is_output || is_interpolated || !is_interpolation(it));
                found.insert((object.symbol, place.address), Component { leaf, is_output, annotations });
            } else if module.size(place.of_type)? > 0 {
                let with_own = |(index, part)| {
                    (part, annotations.iter().cloned().chain(own(place.of_type, Some(index))).collect())
                };
                stack.extend((0..).zip(place.parts(module, 0)?).map(with_own));
            }
        }
    }
    Ok(found)
}
