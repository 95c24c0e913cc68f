//! Inputs that a device ties together, and that a run makes up one by one.

use super::naming::Namer;
use crate::interface::Variable;
use crate::module::Id;
use crate::pairing::SIDES;
use spirv::BuiltIn::{self, *};
use spirv::Decoration;
use std::collections::BTreeSet;

/// A run sets these only if it knows the workgroup's size.
const OF_WORKGROUP: [BuiltIn; 5] =
    [LocalInvocationId, LocalInvocationIndex, GlobalInvocationId, WorkgroupId, NumWorkgroups];
const OF_SUBGROUP: [BuiltIn; 9] = [
    SubgroupSize,
    SubgroupLocalInvocationId,
    SubgroupId,
    NumSubgroups,
    SubgroupEqMask,
    SubgroupGeMask,
    SubgroupGtMask,
    SubgroupLeMask,
    SubgroupLtMask,
];

/// Why a difference may come from inputs that no device would give together.
pub fn doubt(namer: &Namer) -> Option<&'static str> {
    if shares_a_binding(namer) {
        Some("runs keep apart the variables that share a binding")
    } else {
        exchanges_built_ins(namer).then_some("runs do not relate the built-ins that place an invocation")
    }
}

fn shares_a_binding(namer: &Namer) -> bool {
    SIDES.into_iter().zip(namer.interfaces).any(|(side, interface)| {
        // An image and a sampler at one binding are still two things.
        let resource = |variable: &Variable| {
            let object = interface.objects[variable.object];
            Some((
                object.slot?,
                namer.pairing.module(side).signature(variable.place.of_type).filter(|_| !object.has_bytes),
            ))
        };
        let mut seen = BTreeSet::new();
        interface.variables.values().filter_map(resource).any(|resource| !seen.insert(resource))
    })
}

/// Whether only one side reads a made-up built-in, which the other may work out from the rest.
fn exchanges_built_ins(namer: &Namer) -> bool {
    let [old, new] = SIDES.map(|side| {
        let built_in =
            |&id: &Id| BuiltIn::from_u32(namer.pairing.module(side).decoration(id, None, Decoration::BuiltIn)? as u32);
        let used = namer.interfaces[side as usize].variables.keys().filter_map(built_in);
        BTreeSet::from_iter(used.filter(|it| OF_WORKGROUP.contains(it) || OF_SUBGROUP.contains(it)))
    });
    let has_size = namer.interfaces.iter().all(|interface| interface.workgroup_size.is_some());
    old.union(&new).count() > 1 && old.symmetric_difference(&new).any(|it| !has_size || OF_SUBGROUP.contains(it))
}
