//! How large a run takes the buffers to be.

use super::Interface;
use crate::pairing::{Pairing, SIDES};
use crate::terms::Symbol;
use std::collections::BTreeMap;

/// The number of elements in each runtime array, and in one that may hold cooperative matrices.
pub const RUNTIME_LENGTH: u32 = 16;
const LENGTH_FOR_MATRICES: u32 = 1024;

/// Each is large enough for both sides, in steps of 16 bytes.
pub fn buffer_sizes(pairing: &Pairing, interfaces: &[Interface; 2]) -> BTreeMap<Symbol, u64> {
    let mut sizes = BTreeMap::new();
    for (side, interface) in SIDES.into_iter().zip(interfaces) {
        for variable in interface.variables.values().filter(|it| interface.objects[it.object].has_bytes) {
            let module = pairing.module(side);
            let length = if module.has_cooperative_matrices() { LENGTH_FOR_MATRICES } else { RUNTIME_LENGTH };
            let end = variable.place.end(module, length).unwrap_or(0);
            let size = sizes.entry(interface.objects[variable.object].symbol).or_insert(0);
            *size = end.next_multiple_of(16).max(*size);
        }
    }
    sizes
}
