//! A quick, stable 64-bit hash for guiding searches. Nothing is called equal on its word alone.

pub(crate) const fn mix(state: u64, value: u64) -> u64 {
    let product = (state ^ 0x243f_6a88_85a3_08d3) as u128 * 0x9e37_79b9_7f4a_7c15;
    let product = (product as u64 ^ (product >> 64) as u64 ^ value) as u128 * 0xd1b5_4a32_d192_ed03;
    product as u64 ^ (product >> 64) as u64
}

/// Twice as quick as [`mix`], for a `state` that is a hash already.
pub(crate) const fn stir(state: u64, value: u64) -> u64 {
    let product = (state.rotate_left(23) ^ value ^ 0x243f_6a88_85a3_08d3) as u128 * 0xd1b5_4a32_d192_ed03;
    product as u64 ^ (product >> 64) as u64
}

pub(crate) fn bytes(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks::<8>();
    let state = words.iter().fold(bytes.len() as u64, |state, word| mix(state, u64::from_le_bytes(*word)));
    mix(state, tail.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
}

/// Combines hashes so that their order does not matter.
pub(crate) fn unordered(hashes: impl IntoIterator<Item = u64>) -> u64 {
    hashes.into_iter().fold(0, u64::wrapping_add)
}
