#![no_main]

use spirv_review_behaviour::{Outcome, compare, compare_by_running};
use spirv_review_engine::Grammar;

// The first four bytes say which word of the binary that follows to change, and how.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[low, high, first, second], old)) = data.split_first_chunk().filter(|(_, rest)| rest.len() > 4) else {
        return;
    };
    let (mut new, word) = (old.to_vec(), usize::from(u16::from_le_bytes([low, high])) % (old.len() / 4));
    new[4 * word..][..2].copy_from_slice(&[first, second]);
    if compare(old, &new, Grammar::builtin()).is_some_and(|found| found.result <= Outcome::Unobserved) {
        let runs = compare_by_running(old, &new, Grammar::builtin());
        assert!(runs.is_none_or(|found| found.result != Outcome::Differs), "a run refutes a proof");
    }
});
