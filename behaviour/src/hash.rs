//! A hash that is the same on every machine, for signatures and for made-up values.

pub fn mix(state: u64, word: u64) -> u64 {
    let mut bits = (state.rotate_left(23) ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits ^ bits >> 31).wrapping_add(state)
}

pub fn of_words(words: impl IntoIterator<Item = u64>) -> u64 {
    words.into_iter().fold(0, mix)
}

pub fn of_text(text: &str) -> u64 {
    of_words(text.bytes().map(u64::from))
}
