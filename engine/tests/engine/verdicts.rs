//! What each kind of difference amounts to.

use crate::*;
use spirv_review_engine::Reason;

#[test]
fn one_sided_and_equal_files() {
    let (file, options) = (body(""), Options::default());
    let verdict = |old: bool, new: bool| {
        compare(old.then_some(file.as_bytes()), new.then_some(file.as_bytes()), &options).verdict
    };
    assert_eq!(
        [verdict(true, true), verdict(false, true), verdict(true, false)],
        [Verdict::Identical, Verdict::Added, Verdict::Removed]
    );
}

#[test]
fn equivalence_lists_its_reasons() {
    let old = format!("; SPIR-V\n; Version: 1.3\n; Generator: A; 1\n{}", body(""));
    let cases = [
        (old.replace("%one", "%77"), Reason::Ids),
        (edited(&old, "A; 1", "A; 2"), Reason::Header),
        (edited(&old, "OpReturn", "; why not\nOpReturn"), Reason::Comments),
        (edited(&edited(&old, "%bool = OpTypeBool\n", ""), "%void =", "%bool = OpTypeBool\n%void ="), Reason::Order),
    ];
    for (new, reason) in cases {
        assert_eq!(diff(&old, new).reasons, [reason]);
    }
}

#[test]
fn the_version_and_the_text_around_a_module_are_changes() {
    let old = format!("warning: unused\n; SPIR-V\n; Version: 1.3\n{}", body(""));
    assert_eq!(changed_lines(&diff(&old, edited(&old, "1.3", "1.4"))), ["-; Version: 1.3", "+; Version: 1.4"]);
    assert_eq!(diff(&old, edited(&old, "; Version: 1.3\n", "")).reasons, [Reason::Version]);
    assert_eq!(changed_lines(&diff(&old, format!("{old}Validation failed\n"))), ["+Validation failed"]);
    assert_verdict(&old, edited(&old, "unused", "unsound"), Verdict::Changed);
}

fn with_set(set: &str, declarations: &str, instructions: &str) -> String {
    let module = shader("%text = OpString \"t\"", declarations, instructions);
    edited(&module, "OpMemoryModel", &format!("%set = OpExtInstImport \"{set}\"\nOpMemoryModel"))
}

#[test]
fn debug_information_and_what_only_it_uses_is_debug_only() {
    let plain = body("");
    assert_verdict(
        &plain,
        shader("%file = OpString \"a.frag\"; OpSource GLSL 450 %file; OpName %x \"x\"", "", "OpLine %file 1 2"),
        Verdict::DebugOnly,
    );
    let declarations = "%uint = OpTypeInt 32 0; %size = OpConstant %uint 32";
    let debug = with_set(
        "NonSemantic.Shader.DebugInfo.100",
        &format!("{declarations}; %t = OpExtInst %void %set DebugTypeBasic %text %size"),
        "",
    );
    assert_verdict(&plain, &debug, Verdict::DebugOnly);
    assert_verdict(&debug, edited(&debug, "%uint 32", "%uint 64"), Verdict::DebugOnly);
}

#[test]
fn what_merely_resembles_debug_information_is_code() {
    let print = with_set("NonSemantic.DebugPrintf", "", "%p = OpExtInst %void %set 1 %text");
    assert_verdict(&print, edited(&print, "\"t\"", "\"u\""), Verdict::Changed);
    assert_verdict(body(""), shader("OpName %z \"z\"", "%z = OpVariable %cell Private", ""), Verdict::Changed);
    assert_verdict(body(""), shader("", "%three = OpConstant %float 3", ""), Verdict::Changed);
    let shared = with_set(
        "NonSemantic.Shader.DebugInfo.100",
        "%k = OpConstant %float 3; %t = OpExtInst %void %set DebugOperation %k",
        "OpStore %x %k",
    );
    assert_verdict(&shared, edited(&shared, "%float 3", "%float 4"), Verdict::Changed);
}

#[test]
fn a_changed_constant_shows_at_its_use() {
    let module = |value| {
        shader(
            "",
            &format!("%k = OpConstant %float {value}"),
            "%a = OpLoad %float %x; %b = OpFAdd %float %a %k; OpStore %y %b",
        )
    };
    let expected = [
        "-%old_k = OpConstant %float 3",
        "+%k = OpConstant %float 4",
        "-%b = OpFAdd %float %a %old_k",
        "+%b = OpFAdd %float %a %k",
    ];
    assert_eq!(changed_lines(&diff(module(3), module(4))), expected);
}

#[test]
fn reading_another_variable_is_not_a_renaming() {
    let module = |variable| {
        let loads: String = (0..6).map(|index| format!("%v{index} = OpLoad %float {variable};")).collect();
        shader(
            "OpName %a \"a\"; OpName %b \"b\"",
            "%a = OpVariable %cell Private %one; %b = OpVariable %cell Private",
            &loads,
        )
    };
    assert!(changed_lines(&diff(module("%a"), module("%b"))).iter().all(|line| line.contains("OpLoad")));
}

#[test]
fn a_block_wrapped_in_a_new_construct_keeps_its_instructions() {
    let work = "%a = OpLoad %float %x; %b = OpFMul %float %a %two; OpStore %y %b";
    let wrapped = format!(
        "OpSelectionMerge %end None; OpBranchConditional %yes %then %end; %then = OpLabel; {work}; OpBranch %end; %end = OpLabel"
    );
    let diff = diff(body(work), body(&wrapped));
    assert_eq!((diff.count(Change::Removed), diff.count(Change::Added)), (0, 5));
}

#[test]
fn modules_that_have_tripped_other_tools_equal_their_renumbering() {
    let declarations = [
        "OpTypeForwardPointer %p PhysicalStorageBuffer; %node = OpTypeStruct %p %float; %p = OpTypePointer PhysicalStorageBuffer %node",
        "%p = OpUndef %float; %node = OpUndef %float",
        "%p = OpSpecConstant %float 1; %node = OpSpecConstantOp %float VectorShuffle %p %p 0 1",
        "%p = OpTypeUntypedPointerKHR Private; %node = OpUntypedVariableKHR %p Private %float",
        "%p = OpTypeFloat 8 Float8E4M3EXT; %node = OpConstant %p 0x1.cp+8",
        "%p = OpTypeRayQueryKHR; %node = OpTypeFunction %void",
        "%p = OpTypeBool; %p = OpTypeVoid; %node = OpTypeStruct %p",
    ];
    for declaration in declarations {
        let module = shader("OpSource 4242 1", declaration, "");
        assert_verdict(
            &module,
            module.replace("%p ", "%900 ").replace("%p\n", "%900\n").replace("%node", "%4000000000"),
            Verdict::Equivalent,
        );
        assert_eq!(
            changed_lines(&diff(&module, edited(&module, "OpReturn", "OpKill"))),
            ["-OpReturn", "+OpKill"],
            "{declaration}"
        );
    }
}

#[test]
fn literals_that_a_tool_tells_apart_are_never_equivalent() {
    let constant = |of_type: &str, literal: &str| format!("%t = {of_type}\n%c = OpConstant %t {literal}\n");
    let string = |text: &str| format!("%s = OpString \"{text}\"\nOpSourceExtension \"x\"\n");
    let pairs = [
        (constant("OpTypeInt 16 1", "65535"), constant("OpTypeInt 16 1", "-1")),
        (constant("OpTypeFloat 16", "2.1524e-41"), constant("OpTypeFloat 16", "1")),
        (string(r"%u\n"), string("%u\n")),
        (string(r"%u\n"), string("%un")),
        (string("%u\r\n"), string("%u\n")),
    ];
    for (old, new) in pairs {
        assert!(!diff(&old, &new).verdict.is_same(), "{old}{new}");
    }
    let in_dialect = |header: &str, text: &str| format!("; SPIR-V\n; {header}\n{}", string(text));
    assert_verdict(
        in_dialect("Generator: rspirv", r"a\n"),
        in_dialect("Generator: rspirv", "a\n"),
        Verdict::Equivalent,
    );
    assert_verdict(in_dialect("Schema: 0", r"a\n"), in_dialect("Schema: 0", "an"), Verdict::Equivalent);
}

#[test]
fn text_that_may_refer_to_a_renamed_id_is_a_change() {
    let file = |first: &str, second: &str, ending: &str| {
        format!("%t = OpTypeInt 32 0\n{first} = OpConstant %t 3\n{second} = OpConstant %t 8\n{ending}\n")
    };
    for ending in ["!0x0004001c 9 %t 1", "OpUnknown(28, 4) 9 %t 1", "error: %1 is too small"] {
        assert_verdict(file("%1", "%2", ending), file("%2", "%1", ending), Verdict::Changed);
    }
    assert_verdict(
        file("%1", "%2", "error: %1 is too small"),
        file("%1", "%7", "error: %1 is too small"),
        Verdict::Equivalent,
    );
}

#[test]
fn an_edit_is_shown_alone_though_twins_or_a_cycle_depend_on_it() {
    let specialised = shader(
        "",
        "%m = OpSpecConstant %float 6; %n = OpSpecConstant %float 6; %d = OpSpecConstantOp %float FSub %m %n",
        "",
    );
    assert_eq!(
        changed_lines(&diff(
            &specialised,
            edited(&specialised, "%n = OpSpecConstant %float 6", "%n = OpSpecConstant %float 7")
        ))
        .len(),
        2
    );

    let structure = |own: &str, other: &str| {
        format!("%{own} = OpTypeStruct %to_{other} %float; %to_{own} = OpTypePointer PhysicalStorageBuffer %{own};")
    };
    let cycle = |offset: u32, structures: String| {
        let announcements =
            "OpTypeForwardPointer %to_a PhysicalStorageBuffer; OpTypeForwardPointer %to_b PhysicalStorageBuffer;";
        let offsets = format!("OpMemberDecorate %a 1 Offset 8; OpMemberDecorate %b 1 Offset {offset}");
        shader(&offsets, &format!("{announcements} {structures} %root = OpTypeStruct %to_a"), "")
    };
    let (old, new) =
        (cycle(8, structure("a", "b") + &structure("b", "a")), cycle(12, structure("b", "a") + &structure("a", "b")));
    assert_eq!(changed_lines(&diff(old, new)), ["-OpMemberDecorate %b 1 Offset 8", "+OpMemberDecorate %b 1 Offset 12"]);
}

#[test]
fn the_targets_of_a_decoration_group_have_no_order() {
    let grouped = |uses: &str| {
        shader(
            &format!("OpDecorate %g RelaxedPrecision; %g = OpDecorationGroup; {uses}"),
            "%s = OpTypeStruct %float %float; %t = OpTypeStruct %float %bool",
            "",
        )
    };
    assert_verdict(grouped("OpGroupDecorate %g %x %y"), grouped("OpGroupDecorate %g %y %x"), Verdict::Equivalent);
    let members = |list: &str| grouped(&format!("OpGroupMemberDecorate %g {list}"));
    assert_verdict(members("%s 0 %t 1 %s 1"), members("%s 1 %s 0 %t 1"), Verdict::Equivalent);
    assert_verdict(members("%s 0 %t 1"), members("%s 1 %t 0"), Verdict::Changed);
}

#[test]
fn a_phi_that_takes_an_edited_instruction_is_untouched() {
    let looping = |step: &str| {
        body(&format!(
            "OpBranch %head; %head = OpLabel; %i = OpPhi %float %one %entry %next %again; \
             %sum = OpPhi %float %one %entry %more %again; %goes = OpFOrdLessThan %bool %i %two; \
             OpLoopMerge %end %again None; OpBranchConditional %goes %work %end; %work = OpLabel; \
             %more = OpFAdd %float %sum %two; OpBranch %again; %again = OpLabel; %next = {step} %float %i %one; \
             OpBranch %head; %end = OpLabel; OpStore %x %sum"
        ))
    };
    for step in ["OpFSub", "OpFMul", "OpFDiv"] {
        assert_eq!(changed_lines(&diff(looping("OpFAdd"), looping(step))).len(), 2);
    }
}
