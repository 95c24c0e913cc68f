//! What two files have in common is read and matched only once, which must change no answer.

use crate::*;
use spirv_review_engine::Reason;

fn module(name: &str, last_line: &str) -> String {
    format!("; SPIR-V\n; Version: 1.3\n{}{last_line}", body("").replace("\"main\"", &format!("\"{name}\"")))
}

#[test]
fn a_module_with_the_same_text_is_still_compared_with_what_continues_it() {
    let start = module("first", "OpDecorate %x Location 1");
    let second = module("second", "");
    let old = format!("{start}\n{second}");
    for (continuation, shown) in [
        ("2\n", "+OpDecorate %x Location 12"),
        ("\n%y\n", "+OpDecorate %x Location 1 %y"),
        ("\n; a comment\nOpNop\n", "+OpNop"),
    ] {
        for (old, rest) in [(&old, second.as_str()), (&start, "")] {
            let lines = changed_lines(&diff(old, format!("{start}{continuation}{rest}")));
            assert_eq!(lines.last().map(String::as_str), Some(shown), "{continuation:?}");
        }
    }
    let two_versions = diff(&old, format!("{start}\n; Version: 1.4\n{second}"));
    assert!(notes(&two_versions).contains("the module has two versions"));
}

#[test]
fn a_module_with_the_same_text_keeps_its_own_lines_notes_and_ids() {
    let (first, second) = (module("first", ""), module("second", "OpNovel %x\n"));
    let (old, new) = (format!("{first}{second}"), format!("; one\n; two\n{first}{second}"));
    let diff = diff_with(&old, &new, |options| options.id_map = true);
    let note_lines: Vec<u32> = diff.notes.iter().filter_map(|note| note.line).collect();
    assert_eq!(note_lines, [old.lines().count() as u32, new.lines().count() as u32]);
    assert_eq!(diff.measures.old, diff.measures.new);
    for module in &diff.modules {
        let map = module.id_map.as_ref().unwrap();
        assert!(map.len() == 13 && map.iter().all(|(old, new)| old == new), "{map:?}");
    }
}

#[test]
fn equal_instructions_do_not_excuse_another_header() {
    let old = module("main", "");
    assert_eq!(diff(&old, edited(&old, "1.3", "1.4")).reasons, [Reason::Version]);
    assert_eq!(diff(&old, edited(&old, "1.3\n", "1.3\n; Bound: 9\n")).reasons, [Reason::Header]);
}

#[test]
fn a_decoration_that_comes_goes_or_moves_is_all_that_shows() {
    let decorated = |annotations: &str| shader(annotations, "", "OpStore %x %one; OpStore %y %two");
    let old = decorated("OpDecorate %x Location 0; OpDecorate %y Location 1");
    let lines = |new: String| changed_lines(&diff(&old, new));
    assert_eq!(lines(decorated("OpDecorate %y Location 1")), ["-OpDecorate %x Location 0"]);
    assert_eq!(
        lines(decorated("OpDecorate %y Location 1; OpDecorate %y Flat; OpDecorate %x Location 0")),
        ["+OpDecorate %y Flat"]
    );
    assert_eq!(lines(decorated("OpDecorate %y Location 0")).len(), 3);
    let with_other_code = edited(&decorated("OpDecorate %y Location 1"), "OpStore %y %two", "OpStore %y %one");
    assert_eq!(lines(with_other_code), ["-OpDecorate %x Location 0", "-OpStore %y %two", "+OpStore %y %one"]);
}
