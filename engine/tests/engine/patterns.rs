//! What patterns abstract, and what they must not hide.

use crate::*;
use spirv_review_engine::Edit;

fn edits(old: &str, new: &str) -> Vec<Edit> {
    diff(old, new).edits
}

#[track_caller]
fn only_edit(old: &str, new: &str) -> Edit {
    let mut edits = edits(old, new);
    assert_eq!(edits.len(), 1, "{edits:#?}");
    edits.remove(0)
}

/// A whole-vector store that becomes `count` scalar ones, of which the last is `last_store`.
fn scalarised(count: usize, last_store: &str) -> (String, String) {
    let declarations =
        "%vector = OpTypeVector %float 4; %place = OpTypePointer Private %vector; %v = OpVariable %place Private";
    let step = |index: usize| {
        let store = if index + 1 == count { last_store.to_owned() } else { "OpStore %p# %e#".to_owned() };
        format!("%p# = OpAccessChain %cell %v %one; %e# = OpCompositeExtract %float %a #; {store};")
            .replace('#', &index.to_string())
    };
    let old = shader(
        "",
        declarations,
        "%a = OpLoad %vector %v; %s = OpVectorShuffle %vector %a %a 0 1 2 3; OpStore %v %s; OpStore %x %two",
    );
    (
        old,
        shader(
            "",
            declarations,
            &format!("%a = OpLoad %vector %v; {} OpStore %x %two", (0..count).map(step).collect::<String>()),
        ),
    )
}

#[test]
fn repeats_are_variants_of_one_pattern() {
    let [two, three] = [2, 3].map(|count| scalarised(count, "OpStore %p# %e#")).map(|(old, new)| only_edit(&old, &new));
    assert_eq!(three.title, "OpVectorShuffle + OpStore → 3 × (OpAccessChain, OpCompositeExtract, OpStore)");
    assert!(two.pattern == three.pattern && two.variant != three.variant);
}

#[test]
fn a_dropped_store_never_hides_among_repeats() {
    let (old, new) = scalarised(3, "OpStore %p# %e#");
    let genuine = only_edit(&old, &new).pattern;
    assert_ne!(only_edit(&old, &scalarised(3, "").1).pattern, genuine);
    assert!(edits(&old, &edited(&new, "OpStore %x %two\n", "")).iter().any(|edit| edit.pattern != genuine));
}

#[test]
fn values_are_variants_and_opcodes_are_patterns() {
    let old = body("%a = OpLoad %float %x; OpStore %y %a");
    let wrapped = |opcode, value| {
        shader(
            "",
            &format!("%k = OpConstant %float {value}"),
            &format!("%a = OpLoad %float %x; %b = {opcode} %float %a %k; OpStore %y %b"),
        )
    };
    let [three, four, other] =
        [("OpFAdd", 3), ("OpFAdd", 4), ("OpFSub", 3)].map(|(opcode, value)| only_edit(&old, &wrapped(opcode, value)));
    assert!(three.pattern == four.pattern && three.variant != four.variant);
    assert_ne!(three.pattern, other.pattern);
}

#[test]
fn an_exchanged_branch_is_another_pattern_even_in_new_code() {
    let guarded = |targets| {
        body(&format!(
            "OpSelectionMerge %end None; OpBranchConditional %yes {targets}; %stop = OpLabel; OpKill; %end = OpLabel"
        ))
    };
    assert_ne!(
        only_edit(&body(""), &guarded("%stop %end")).pattern,
        only_edit(&body(""), &guarded("%end %stop")).pattern
    );
}

#[test]
fn a_changed_binding_is_not_an_added_one() {
    let bound = |annotations| shader(annotations, "", "");
    let added = only_edit(&bound(""), &bound("OpDecorate %x Binding 1"));
    let changed = only_edit(&bound("OpDecorate %x Binding 0"), &bound("OpDecorate %x Binding 1"));
    assert_eq!((added.title.as_str(), changed.title.as_str()), ("Add OpDecorate Binding", "Change OpDecorate Binding"));
    assert_ne!(added.pattern, changed.pattern);
}

#[test]
fn distant_instructions_join_only_by_data_flow() {
    let old = body("%a = OpLoad %float %x; OpStore %y %a; OpStore %x %a; OpStore %x %one");
    assert_eq!(
        edits(&old, &edited(&edited(&old, "%a = ", "%n = OpLoad %float %y\n%a = "), "%x %one", "%x %n")).len(),
        1
    );
    assert_eq!(
        edits(&old, &edited(&edited(&old, "%a = ", "%n = OpLoad %float %y\n%a = "), "%x %one", "%x %two")).len(),
        2
    );
}

#[test]
fn text_edits_form_patterns() {
    let [a, b] = [("'a'", 1), ("'b'", 22)].map(|(name, binding)| {
        only_edit(&format!("0:7 {name} ( uniform)"), &format!("0:7 {name} ( binding={binding} uniform)"))
    });
    assert!(a.pattern == b.pattern && a.variant != b.variant);
    assert_eq!(a.title, "Text: add “binding=1”");
}

#[test]
fn pattern_ids_are_stable_across_builds() {
    assert_eq!(only_edit(&body(""), &body("OpStore %x %one")).pattern, "79736c835ca9");
}
