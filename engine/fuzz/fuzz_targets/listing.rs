#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| spirv_review_fuzz::exercise(b"// Module Version 10000\n", data));
