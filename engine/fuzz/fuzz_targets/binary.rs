#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| spirv_review_fuzz::exercise(b"\x03\x02\x23\x07", data));
