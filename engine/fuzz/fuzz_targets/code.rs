//! Two files of source code, with a form feed between them.

#![no_main]

use spirv_review_engine::{Options, compare};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((old, new)) = text.split_once('\x0c') else { return };
    for rename_temporaries in [false, true] {
        let mut options = Options::default();
        (options.edits, options.rename_temporaries) = (true, rename_temporaries);
        let diff = compare(Some(old.as_bytes()), Some(new.as_bytes()), &options);
        spirv_review_fuzz::assert_covered(&diff);
        let signs = |text: &str| String::from_iter(text.matches(['+', '-', '*', '(', ')', '<']));
        assert!(
            !diff.verdict.is_same() || !diff.modules.is_empty() || signs(old) == signs(new),
            "an operator is excused"
        );
    }
});
