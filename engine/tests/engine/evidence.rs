//! What the engine gives to other tools: binaries, sizes, found instructions and the origins of lines.

use super::*;
use spirv_review_engine::{Query, assemble, lines_of, measure, search, trace};

fn words(file: impl AsRef<[u8]>) -> Result<Vec<u32>, String> {
    let module = assemble(file.as_ref(), Grammar::builtin()).unwrap().remove(0);
    module.map(|binary| binary.words).map_err(|error| error.to_string())
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn every_format_assembles_to_the_same_module() {
    assert_eq!(bytes(&words(TOUR_BINARY).unwrap()), TOUR_BINARY);
    for text in [TOUR_ASSEMBLY, TOUR_LISTING] {
        assert_verdict(bytes(&words(text).unwrap()), TOUR_BINARY, Verdict::Equivalent);
        assert_eq!(4 * (5 + measure(text.as_bytes(), Grammar::builtin()).words), TOUR_BINARY.len() as u64);
    }
}

#[test]
fn what_has_no_binary_form_says_why() {
    assert!(words(body("OpFuture %x")).unwrap_err().contains("OpFuture on line 18 is not in the grammar"));
    assert!(words(shader("OpDecorate %x Future", "", "")).unwrap_err().contains("the operand Future"));
    assert!(words("%1 = OpLoad %2 %3\n").unwrap_err().contains("fragment"));
}

#[test]
fn a_file_and_each_edit_are_measured() {
    let diff = diff(body(""), body("%v = OpLoad %float %x; OpStore %y %v"));
    let (file, edit) = (diff.measures, diff.edits[0].measures);
    assert_eq!((file.growth(), file.new.words - file.old.words, file.new.blocks), (2, 7, 1));
    assert_eq!((edit.old.instructions, edit.new.memory_accesses, edit.new.words), (0, 2, 7));
}

fn found(file: &str, query: Query) -> Vec<String> {
    search(file.as_bytes(), &[query], Grammar::builtin()).remove(0).into_iter().map(|line| line.text).collect()
}

#[test]
fn words_find_opcodes_and_enumerants_under_any_name() {
    let file = shader("OpDecorate %x NonUniform; OpName %y \"Load\"", "", "%v = OpLoad %float %x Volatile|Nontemporal");
    for (words, count) in
        [("OpLoad", 1), ("NonUniformEXT", 1), ("nontemporal", 1), ("Constant 2", 1), ("Shade", 0), ("", 0)]
    {
        assert_eq!(found(&file, Query::words(words)).len(), count, "{words}");
    }
}

#[test]
fn a_rule_finds_the_code_that_it_replaces_and_no_other() {
    let with = |code: &str| body(&format!("%v = OpLoad %float %x; {code}; OpStore %y %r"));
    let old = with("%n = OpFNegate %float %v; %r = OpFAdd %float %n %one");
    let rule = diff(&old, with("%r = OpFSub %float %one %v")).rules.into_values().next().unwrap();
    let query = || Query::before(&rule).unwrap();
    assert_eq!(found(&old, query()), ["%r = OpFAdd %float %n %one"]);
    assert!(found(&with("%n = OpFNegate %float %v; %r = OpFAdd %float %v %one"), query()).is_empty());
    let addition = diff(&old, old.replace("OpReturn", "OpStore %x %one\nOpReturn")).rules.into_values().next().unwrap();
    assert!(Query::before(&addition).is_none());
}

#[test]
fn lines_are_traced_through_renumbering_and_formats() {
    let old = format!("A note\n{}", body("%v = OpLoad %float %x; %w = OpFNegate %float %v; OpStore %y %w"));
    let new = old.replace("OpFNegate", "OpCopyObject").replace('%', "%n").replace("A note", "First\nA note");
    let origins = trace(old.as_bytes(), new.as_bytes(), Grammar::builtin());
    for (index, (line, origin)) in new.lines().zip(origins).enumerate() {
        assert_eq!(origin, index.checked_sub(1).filter(|_| !line.contains("OpCopyObject")), "{line}");
    }
    let origins = trace(TOUR_LISTING.as_bytes(), TOUR_BINARY, Grammar::builtin());
    assert_eq!(origins.iter().flatten().count(), lines_of(TOUR_BINARY, Grammar::builtin()).len());
}
