//! All that a rule says besides its instructions must be true, and must tell a harmful edit from a harmless one.

use crate::*;
use spirv_review_engine::Rule;

const DECLARATIONS: &str = "OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main \"main\"; \
    OpName %table \"table\"; OpDecorate %table NonWritable; OpDecorate %table Binding 0; OpDecorate %twin Binding 0; \
    OpDecorate %other Binding 1; %void = OpTypeVoid; %action = OpTypeFunction %void; %bool = OpTypeBool; %uint = OpTypeInt 32 0; \
    %uint2 = OpTypeVector %uint 2; %uint3 = OpTypeVector %uint 3; %bool2 = OpTypeVector %bool 2; %bool3 = OpTypeVector %bool 3; \
    %u1 = OpConstant %uint 1; %u2 = OpConstant %uint 2; %u4 = OpConstant %uint 4; %u8 = OpConstant %uint 8; %u264 = OpConstant %uint 264; \
    %shared = OpTypePointer Workgroup %uint; %stored = OpTypePointer StorageBuffer %uint; %taking = OpTypeFunction %uint %shared; \
    %x = OpVariable %shared Workgroup; %y = OpVariable %shared Workgroup; %z = OpVariable %shared Workgroup; \
    %table = OpVariable %stored StorageBuffer; %twin = OpVariable %stored StorageBuffer; %other = OpVariable %stored StorageBuffer; \
    %peek = OpFunction %uint None %taking; %p = OpFunctionParameter %shared; %l1 = OpLabel; %seen = OpLoad %uint %p; OpReturnValue %seen; OpFunctionEnd; \
    %get_x = OpFunction %uint None %taking; %q = OpFunctionParameter %shared; %l2 = OpLabel; %got = OpLoad %uint %x; OpReturnValue %got; OpFunctionEnd; \
    %set_x = OpFunction %void None %action; %l3 = OpLabel; OpStore %x %u1; OpReturn; OpFunctionEnd; \
    %set_y = OpFunction %void None %action; %l4 = OpLabel; OpStore %y %u1; OpReturn; OpFunctionEnd; \
    %main = OpFunction %void None %action; %entry = OpLabel; %a = OpLoad %uint %z; %b = OpIAdd %uint %a %a; %c = OpULessThan %bool %a %b; \
    %copy = OpCopyObject %shared %x; %either = OpSelect %shared %c %x %y";

fn module(code: &str) -> String {
    format!("{DECLARATIONS}; {code}; OpReturn; OpFunctionEnd").replace("; ", "\n")
}

fn only_rule(old: &str, new: &str) -> Rule {
    let rules = diff(module(old), module(new)).rules;
    assert_eq!(rules.len(), 1, "{:#?}", Vec::from_iter(rules.values().map(Rule::lines)));
    rules.into_values().next().unwrap()
}

#[test]
fn a_move_says_how_closely_what_it_passes_is_related_to_it() {
    for (moved, passed, expected) in [
        ("%r = OpLoad %uint %x", "OpStore %y #", "stores to other variables"),
        ("%r = OpLoad %uint %x", "OpStore %copy #", "a store to the same variable"),
        ("%r = OpLoad %uint %x", "OpStore %either #", "a store that may alias"),
        ("%r = OpLoad %uint %table", "OpStore %other #", "stores to other variables"),
        ("%r = OpLoad %uint %table", "OpStore %twin #", "a store that may alias"),
        ("%r = OpFunctionCall %uint %peek %x", "OpStore %y #", "stores to other variables"),
        ("%r = OpFunctionCall %uint %peek %x", "OpStore %x #", "a store to the same variable"),
        ("%r = OpFunctionCall %uint %get_x %y", "OpStore %x #", "a store to the same variable"),
        ("%r = OpLoad %uint %x", "#_ = OpFunctionCall %void %set_y", "calls that use other variables"),
        ("%r = OpLoad %uint %x", "#_ = OpFunctionCall %void %set_x", "a call that uses the same variable"),
        ("%r = OpLoad %uint %x", "OpMemoryBarrier # %u264", "a barrier, atomic or other effect that may alias"),
        ("%r = OpAtomicIAdd %uint %x %u2 %u264 %a", "#_ = OpLoad %uint %x", "a read of the same variable"),
        ("%r = OpLoad %uint %x Volatile", "#_ = OpLoad %uint %x", "a read of the same variable"),
    ] {
        let passed = ["%u1", "%u2", "%u4"].map(|value| passed.replace('#', value)).join("; ");
        let rule =
            only_rule(&format!("{passed}; {moved}; OpStore %z %r"), &format!("{moved}; {passed}; OpStore %z %r"));
        assert_eq!(rule.lines()[1], format!("  … past {expected}"), "{moved} past {passed}");
    }
}

#[test]
fn a_load_that_leaves_a_loop_passes_the_stores_that_come_after_it_there() {
    let with = |before: &str, inside: &str| {
        format!(
            "{before}OpBranch %head; %head = OpLabel; OpLoopMerge %end %next None; OpBranch %body; %body = OpLabel; {inside}\
            OpStore %x %r; OpBranchConditional %c %next %end; %next = OpLabel; OpBranch %head; %end = OpLabel"
        )
    };
    let load = "%r = OpLoad %uint %x; ";
    assert_eq!(
        only_rule(&with("", load), &with(load, "")).lines()[1],
        "  … inside a loop, past a store to the same variable"
    );
}

#[test]
fn the_edits_to_both_sides_of_a_comparison_are_one() {
    let uses = "%u = OpSelect %uint %fits %a %b; OpStore %x %u";
    let old = "%m = OpIMul %uint %a %u4; %s = OpIAdd %uint %m %u8; %n = OpIMul %uint %b %u4; %fits = OpULessThanEqual %bool %s %n";
    let new = "%s = OpIAdd %uint %a %u2; %fits = OpULessThanEqual %bool %s %b";
    let lines = only_rule(&format!("{old}; {uses}"), &format!("{new}; {uses}")).lines();
    assert_eq!(lines.iter().filter(|line| line.contains("OpIMul")).count(), 2, "{lines:#?}");
    assert!(lines.iter().any(|line| line.contains("OpULessThanEqual")), "{lines:#?}");
}

#[test]
fn holes_say_what_they_point_into_and_scopes_have_names() {
    let new = "%v = OpLoad %uint %table; OpStore %x %v; OpControlBarrier %u2 %u2 %u264";
    let edits = diff(module("OpStore %x %u1"), module(new)).edits;
    let values = Vec::from_iter(edits.iter().flat_map(|edit| &edit.holes).map(|hole| hole.value.as_str()));
    for expected in ["StorageBuffer [NonWritable]", "Workgroup", "AcquireRelease|WorkgroupMemory"] {
        assert!(values.contains(&expected), "{values:?}");
    }
    let mut origins = edits.iter().flat_map(|edit| &edit.origins);
    assert!(origins.any(|origin| (&*origin.producer, origin.name.as_deref()) == ("Variable", Some("table"))));
}

#[test]
fn rules_are_forms_of_one_idea_if_only_widths_and_repeats_differ() {
    let guarded = |width: usize, arms: &str| {
        let start = format!("%v = OpUndef %uint{width}; %w = OpNot %uint{width} %v");
        let splat = format!("%s = OpCompositeConstruct %bool{width}{}", " %k".repeat(width));
        let new = format!("%k = OpINotEqual %bool %a %b; {splat}; %r = OpSelect %uint{width} %s {arms}");
        let [old, new] = [format!("%r = OpBitwiseAnd %uint{width} %v %w"), new]
            .map(|code| format!("{start}; {code}; %u = OpNot %uint{width} %r"));
        only_rule(&old, &new).form()
    };
    assert!(guarded(2, "%v %w").is_like(&guarded(3, "%v %w")));
    assert_eq!(guarded(3, "%v %w").differences(&guarded(2, "%v %w")), ["splat of 3"]);
    assert!(!guarded(2, "%v %w").is_like(&guarded(3, "%w %v")));

    let stores = |times: usize| only_rule("OpNop", &format!("OpNop{}", "; OpStore %x %a".repeat(times))).form();
    assert!(stores(2).is_like(&stores(3)));
    assert_eq!(stores(3).differences(&stores(2)), ["3 × Store"]);
}

fn titles(old: &str, new: &str) -> Vec<String> {
    let mut titles = Vec::from_iter(diff(old, new).edits.into_iter().map(|edit| edit.title));
    titles.sort_unstable();
    titles.dedup();
    titles
}

#[test]
fn a_name_in_source_code_is_tied_to_its_definition() {
    let function = |body: &str| format!("float main(uint at) {{\n{}\n}}\n", body.replace("; ", ";\n"));
    let old = function("float x = f((8u + at), (8u + at)); float y = f((9u + at), (9u + at)); return (x + y);");
    let new = function("uint p = (8u + at); float x = f(p, p); uint q = (9u + at); float y = f(q, q); return (x + y);");
    let right = titles(&old, &new);
    assert!(right.iter().any(|title| title == "Use a name that holds an expression's value"), "{right:?}");
    assert!(titles(&old, &new.replace("f(q, q)", "f(q, p)")).iter().any(|title| !right.contains(title)));
    let patterns = |new: &str| Vec::from_iter(diff(&old, new).rules.into_values().map(|rule| rule.lines().join("\n")));
    assert!(
        patterns(&new.replace("float y", "at++;\nfloat y")).iter().any(|rule| rule.contains("may have been assigned"))
    );
}

#[test]
fn a_rename_is_one_rule_and_an_address_space_is_no_name() {
    let old = "struct Row {\n  float first() const threadgroup\n  {\n    return 1.0;\n  }\n};\nkernel void fill(device float* out) {\n  \
        threadgroup Row row;\n  float level = 1.0;\n  out[0] = level;\n}\n";
    assert_eq!(titles(old, &old.replace("level", "amount")), ["Rename a private name"]);
    assert_eq!(titles(old, &old.replace("level", "amount").replace("out[0]", "out[1]")).len(), 2);
    assert_eq!(titles(old, &old.replace("  out[0] = level", "out[0] = amount").replace("level", "amount")).len(), 2);
    assert_eq!(titles(old, &old.replace("threadgroup Row", "thread Row")), ["Replace “threadgroup” with “thread”"]);
}
