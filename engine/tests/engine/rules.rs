//! What a rule says, what it leaves to its holes, and what it must not hide.

use crate::*;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;

/// The rule of each edit, with `|` between its lines.
fn rules(old: &str, new: &str) -> Vec<String> {
    let diff = diff(old, new);
    diff.edits.iter().map(|edit| diff.rules[&edit.pattern].lines().join("|")).collect()
}

fn patterns(old: &str, new: &str) -> BTreeSet<String> {
    diff(old, new).edits.into_iter().map(|edit| edit.pattern).collect()
}

fn variants(old: &str, new: &str) -> BTreeSet<String> {
    diff(old, new).edits.into_iter().map(|edit| edit.variant).collect()
}

fn titles(old: &str, new: &str) -> Vec<String> {
    diff(old, new).edits.into_iter().map(|edit| edit.title).collect()
}

/// Approving what turns `old` into `new` must leave something to review once `right` has become `wrong` in it.
#[track_caller]
fn assert_fault_shows(old: &str, new: &str, right: &str, wrong: &str) {
    let faulty = edited(new, &right.replace("; ", "\n"), &wrong.replace("; ", "\n"));
    assert!(!patterns(old, &faulty).is_subset(&patterns(old, new)), "{:#?}", rules(old, &faulty));
}

/// A body that has two values and a condition to work with.
fn after_loads(instructions: &str) -> String {
    body(&format!("%a = OpLoad %float %x; %b = OpLoad %float %y; %c = OpFOrdLessThan %bool %a %b; {instructions}"))
}

const DOUBLES: &str = "%r = OpFMul %float %a %two";
const ADDS: &str = "%r = OpFAdd %float %a %a";
const DOUBLING_RULE: &str = "- %1 = OpFMul T1 $a C1|+ %1 = OpFAdd T1 $a $a";

#[test]
fn a_patterns_id_is_the_hash_of_its_rule_and_a_variant_fills_its_holes() {
    let old = after_loads(&format!("{DOUBLES}; OpStore %y %r"));
    let diff = diff(&old, edited(&old, DOUBLES, ADDS));
    let [edit] = &diff.edits[..] else { panic!("{:#?}", diff.edits) };
    assert_eq!(diff.rules[&edit.pattern].lines().join("|"), DOUBLING_RULE);
    assert_eq!(edit.pattern, hex::encode(&Sha256::digest(DOUBLING_RULE.replace('|', "\n"))[..6]));
    assert_eq!((edit.title.as_str(), edit.detail.as_str()), ("Replace FMul with FAdd", "T1 = f32; C1 = f32(2)"));

    let other_constant = edited(&old, "%a %two", "%a %one");
    let new = edited(&old, DOUBLES, ADDS);
    assert_eq!(patterns(&other_constant, &new), patterns(&old, &new));
    assert_ne!(variants(&other_constant, &new), variants(&old, &new));
}

#[test]
fn an_edit_has_one_rule_whatever_uses_it_or_stands_beside_it() {
    for users in ["OpStore %y %r", "%s = OpFNegate %float %r; OpStore %y %s; OpStore %x %r"] {
        let [old, new] = [DOUBLES, ADDS].map(|code| after_loads(&format!("{code}; {users}")));
        assert_eq!(rules(&old, &new), [DOUBLING_RULE]);
    }
    let chain = |first: &str, second: &str| after_loads(&format!("{first}; {second}; OpStore %y %s"));
    let (old, new) = (chain(DOUBLES, "%s = OpFMul %float %r %two"), chain(ADDS, "%s = OpFAdd %float %r %r"));
    assert_eq!(rules(&old, &new), [DOUBLING_RULE; 2]);
}

#[test]
fn a_substitution_is_stated_once_however_many_use_it() {
    for count in [1, 5] {
        let stores = |value: &str| format!("OpStore %y {value};").repeat(count);
        let old = body(&format!("%a = OpLoad %float %x; {}", stores("%a")));
        let new = body(&format!("%a = OpLoad %float %x; %n = OpFNegate %float %a; {}", stores("%n")));
        assert_eq!(rules(&old, &new), ["+ %1 = OpFNegate T1 $a|  uses of $a now use %1"]);
    }
}

#[test]
fn a_use_that_a_substitution_misses_makes_another_rule() {
    let stores = "OpStore %y #; OpStore %x #; OpStore %y #";
    let old = after_loads(&format!("%v = OpFMul %float %a %b; {}", stores.replace('#', "%v")));
    let new =
        after_loads(&format!("%v = OpFMul %float %a %b; %n = OpFNegate %float %v; {}", stores.replace('#', "%n")));
    assert_fault_shows(&old, &new, "OpStore %x %n", "OpStore %x %v");
}

#[test]
fn an_untouched_value_that_takes_over_is_shown() {
    let old = body("%a = OpLoad %float %x; OpStore %y %a; %b = OpLoad %float %x; OpStore %y %b; OpStore %x %a");
    let new = body("%a = OpLoad %float %x; OpStore %y %a; OpStore %y %a; OpStore %x %a");
    assert_eq!(rules(&old, &new), ["  %1 = OpLoad T1 $a|- %2 = OpLoad T2 $a|  uses of %2 now use %1"]);
}

const HELPER: &str = "%safe = OpFunction %float None %binary; %p = OpFunctionParameter %float; \
    %q = OpFunctionParameter %float; %start = OpLabel; %z = OpFOrdEqual %bool %q %two; %d = OpSelect %float %z %one %q; \
    OpStore %x %d; %quotient = OpFDiv %float %p %d; OpReturnValue %quotient; OpFunctionEnd";

fn division_and_call() -> (String, String) {
    let with = |declarations: &str, code: &str| {
        shader("", declarations, &format!("%a = OpLoad %float %x; %b = OpLoad %float %y; {code}; OpStore %y %r"))
    };
    let helper = format!("%binary = OpTypeFunction %float %float %float; {HELPER}");
    (with("", "%r = OpFDiv %float %a %b"), with(&helper, "%r = OpFunctionCall %float %safe %a %b"))
}

#[test]
fn a_new_helper_is_its_own_edit_and_its_callers_name_it_by_its_rule() {
    let (old, new) = division_and_call();
    let diff = diff(&old, &new);
    let [helper, call] = &diff.edits[..] else { panic!("{:#?}", diff.edits) };
    assert_eq!(helper.title, "Add a function with FOrdEqual, Select, Store and FDiv");
    let expected = format!("+ %1 = OpFunctionCall T1 $new_function_{} $a $b", &helper.pattern[..6]);
    assert_eq!(diff.rules[&call.pattern].lines(), ["- %1 = OpFDiv T1 $a $b", &expected]);

    assert_fault_shows(&old, &new, "%safe %a %b", "%safe %b %a");
    assert_fault_shows(&old, &new, "OpFDiv %float %p %d", "OpFDiv %float %p %q");
    assert_fault_shows(&old, &new, "OpStore %x %d; ", "");
}

#[test]
fn an_entry_point_stays_itself_when_its_body_moves_into_a_helper() {
    let code = "%a = OpLoad %float %x; %b = OpFNegate %float %a; OpStore %y %b; OpStore %x %b";
    let helper = format!("%inner = OpFunction %void None %action; %start = OpLabel; {code}; OpReturn; OpFunctionEnd");
    let lines = changed_lines(&diff(body(code), shader("", &helper, "%call = OpFunctionCall %void %inner")));
    assert!(lines.contains(&"+%inner = OpFunction %void None %action".to_owned()), "{lines:#?}");
    assert!(lines.iter().all(|line| !line.contains("%main")), "{lines:#?}");
}

#[test]
fn where_branches_and_phis_lead_is_part_of_the_rule() {
    let old = after_loads("OpStore %y %a");
    let guarded = after_loads(
        "OpSelectionMerge %end None; OpBranchConditional %c %then %end; %then = OpLabel; OpStore %y %a; OpBranch %end; %end = OpLabel",
    );
    let rule =
        "+ OpSelectionMerge %2 None|+ OpBranchConditional $a %1 %2|+ %1 = OpLabel|  …|+ OpBranch %2|+ %2 = OpLabel";
    assert_eq!(rules(&old, &guarded), [rule]);
    assert_fault_shows(&old, &guarded, "%c %then %end", "%c %end %then");

    let selects = after_loads("%r = OpSelect %float %c %a %b; OpStore %y %r");
    let joins = after_loads(
        "OpSelectionMerge %end None; OpBranchConditional %c %then %else; %then = OpLabel; OpBranch %end; \
         %else = OpLabel; OpBranch %end; %end = OpLabel; %r = OpPhi %float %a %then %b %else; OpStore %y %r",
    );
    assert_fault_shows(&selects, &joins, "%a %then %b %else", "%b %then %a %else");
    assert_fault_shows(&selects, &joins, "%then = OpLabel; OpBranch %end", "%then = OpLabel; OpBranch %else");
}

#[test]
fn a_move_says_what_it_passes() {
    let hoisted = |pointer: &str| {
        let (stores, load) = ("OpStore %y %one; OpStore %y %two", format!("%r = OpLoad %float {pointer}"));
        titles(&body(&format!("{stores}; {load}; OpStore %x %r")), &body(&format!("{load}; {stores}; OpStore %x %r")))
    };
    assert_eq!(hoisted("%x"), ["Move Load up past stores to other variables"]);
    assert_eq!(hoisted("%y"), ["Move Load up past a store to the same variable"]);
}

#[test]
fn the_order_of_effects_is_part_of_the_rule() {
    let (store, barrier) = ("OpStore %y %one", "OpMemoryBarrier %one %two");
    let new = body(&format!("{store}; {barrier}"));
    assert_fault_shows(&body(""), &new, &format!("{store}; {barrier}"), &format!("{barrier}; {store}"));

    // Two edits that each stay the same must not change places unseen.
    let (old_store, old_barrier) = ("OpStore %y %two", "OpMemoryBarrier %one %one");
    let old = body(&format!("{old_store}; {old_barrier}"));
    assert_fault_shows(&old, &new, &format!("{store}; {barrier}"), &format!("{barrier}; {store}"));
}

#[test]
fn where_an_effect_is_inserted_is_part_of_its_variant() {
    let (kept, inserted) = ("OpMemoryBarrier %one %two", "OpStore %y %one");
    let [before, after] = [format!("{inserted}; {kept}"), format!("{kept}; {inserted}")].map(|code| body(&code));
    assert_ne!(variants(&body(kept), &before), variants(&body(kept), &after));
}

#[test]
fn a_split_store_is_one_edit_and_a_dropped_part_shows() {
    let declarations =
        "%vector = OpTypeVector %float 2; %place = OpTypePointer Private %vector; %v = OpVariable %place Private";
    let with = |code: &str| shader("", declarations, &format!("%a = OpLoad %vector %v; {code}; OpStore %x %two"));
    let part = "%p# = OpAccessChain %cell %v %one; %e# = OpCompositeExtract %float %a #; OpStore %p# %e#";
    let old = with("%s = OpVectorShuffle %vector %a %a 1 0; OpStore %v %s");
    let new = with(&format!("{}; {}", part.replace('#', "0"), part.replace('#', "1")));
    assert_eq!(titles(&old, &new), ["Replace VectorShuffle and Store with AccessChain, CompositeExtract and Store"]);
    assert_fault_shows(&old, &new, "OpStore %p1 %e1; ", "");
    assert_fault_shows(&old, &new, "OpStore %x %two; ", "");
}

#[test]
fn declarations_never_vanish_into_a_neighbours_rule() {
    let sized = |width: u32, code: &str| {
        let declarations = format!("%uint = OpTypeInt 32 0; %width = OpConstant %uint {width}");
        shader("OpExecutionModeId %main LocalSizeId %width %width %width", &declarations, code)
    };
    let (old, new) = (sized(1, "OpStore %x %one"), sized(1, "OpStore %x %width"));
    assert_fault_shows(&old, &new, "OpConstant %uint 1", "OpConstant %uint 64");

    let with_members = |members: &str| {
        shader(
            "",
            &format!("%s = OpTypeStruct {members}; %p = OpTypePointer Private %s; %v = OpVariable %p Private"),
            "",
        )
    };
    assert_ne!(variants(&body(""), &with_members("%bool %float")), variants(&body(""), &with_members("%float %bool")));
}

#[test]
fn a_changed_binding_is_not_an_added_one() {
    let bound = |annotations| shader(annotations, "", "");
    assert_eq!(rules(&bound(""), &bound("OpDecorate %x Binding 1")), ["+ OpDecorate $variable Binding N1"]);
    assert_eq!(
        rules(&bound("OpDecorate %x Binding 0"), &bound("OpDecorate %x Binding 1")),
        ["- OpDecorate $variable Binding N1|+ OpDecorate $variable Binding N2"]
    );
}

#[test]
fn whole_modules_are_one_pattern_and_each_is_a_variant() {
    let file = |modules: &[&str]| String::from_iter(modules.iter().map(|code| format!("; SPIR-V\n{}", body(code))));
    let [first, second] = ["OpStore %x %one", "OpStore %x %two"].map(|code| diff(file(&[""]), file(&["", code])).edits);
    assert_eq!((first.len(), first[0].title.as_str()), (1, "Add a whole module"));
    assert!(first[0].pattern == second[0].pattern && first[0].variant != second[0].variant);
}

#[test]
fn text_rules_keep_their_operators_and_their_order() {
    assert_eq!(rules("x = a, y", "x = a + b, y"), ["- …|+ … + b…"]);
    assert_eq!(titles("x = a, y", "x = a - b, y"), ["Add the text “- b” within a line"]);
    assert_fault_shows("begin\nend\n", "begin\nlock()\nwrite()\nend\n", "lock(); write()", "write(); lock()");

    let bound = |name: &str, binding: u32| {
        (format!("0:7 {name} ( uniform)"), format!("0:7 {name} ( binding={binding} uniform)"))
    };
    let [(a_old, a_new), (b_old, b_new)] = [bound("'a'", 1), bound("'b'", 22)];
    assert_eq!(patterns(&a_old, &a_new), patterns(&b_old, &b_new));
    assert_ne!(variants(&a_old, &a_new), variants(&b_old, &b_new));
}
