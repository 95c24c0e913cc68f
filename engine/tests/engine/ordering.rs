//! Order that has meaning, and orders that break a rule.

use crate::*;
use spirv_review_engine::Reason;

/// `text` with the line that starts with `line` moved before the one that starts with `before`.
fn moved(text: &str, line: &str, before: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let taken = lines.remove(lines.iter().position(|candidate| candidate.starts_with(line)).unwrap());
    lines.insert(lines.iter().position(|candidate| candidate.starts_with(before)).unwrap(), taken);
    lines.join("\n")
}

#[track_caller]
fn assert_breaks_a_rule(kept: &str, broken: &str, instruction: &str, rule: &str) {
    for diff in [diff(kept, broken), diff(broken, kept)] {
        assert_eq!(diff.verdict, Verdict::Changed);
        assert!(diff.reasons.contains(&Reason::OrderingRule) && notes(&diff).contains(rule), "{}", notes(&diff));
        let mut lines = changed_lines(&diff);
        lines.sort();
        assert_eq!(lines, [format!("+{instruction}"), format!("-{instruction}")]);
    }
    assert_verdict(broken, broken.replace("%main", "%1"), Verdict::Equivalent);
}

const DIAMOND: &str = "OpSelectionMerge %end None; OpBranchConditional %yes %left %right; %left = OpLabel; OpBranch %inner; \
    %inner = OpLabel; OpBranch %end; %right = OpLabel; OpBranch %end; %end = OpLabel; %p = OpPhi %float %one %inner %two %right; \
    %q = OpLoad %float %x; OpStore %y %p";

#[test]
fn section_order() {
    let module = shader("OpName %x \"x\"", "", "");
    assert_breaks_a_rule(
        &module,
        &moved(&module, "OpCapability", "%void"),
        "OpCapability Shader",
        "outside its section",
    );
    assert_breaks_a_rule(&module, &moved(&module, "OpName", "%main ="), "OpName %x \"x\"", "outside its section");
}

#[test]
fn definition_before_use() {
    assert_breaks_a_rule(&body(""), &moved(&body(""), "%bool", "%float"), "%bool = OpTypeBool", "after its first use");
    let grouped = shader("OpDecorate %g Flat; %g = OpDecorationGroup; OpGroupDecorate %g %x", "", "");
    assert_breaks_a_rule(
        &grouped,
        &moved(&grouped, "%g =", "OpDecorate"),
        "%g = OpDecorationGroup",
        "after its first use",
    );
}

#[test]
fn dominators_first() {
    let (left, inner) = ("%left = OpLabel; OpBranch %inner; ", "%inner = OpLabel; OpBranch %end; ");
    let broken = edited(DIAMOND, &format!("{left}{inner}"), &format!("{inner}{left}"));
    assert_breaks_a_rule(&body(DIAMOND), &body(&broken), "%inner = OpLabel", "before its dominator");
}

#[test]
fn variables_and_phis_first() {
    let module = body("%v = OpVariable %local Function; %a = OpLoad %float %x; %b = OpLoad %float %y; OpStore %v %a");
    assert_breaks_a_rule(
        &module,
        &moved(&module, "%v =", "OpStore"),
        "%v = OpVariable %local Function",
        "start of its function",
    );
    let phi = "%p = OpPhi %float %one %inner %two %right";
    assert_breaks_a_rule(&body(DIAMOND), &moved(&body(DIAMOND), "%p", "OpStore"), phi, "start of its block");
}

#[test]
fn all_else_is_ordered() {
    let stores = body("OpStore %x %one; %a = OpLoad %float %x");
    assert_verdict(&stores, moved(&stores, "%a", "OpStore"), Verdict::Changed);
    let switch = |cases| {
        body(&format!("OpSwitch %one %end {cases}; %a = OpLabel; OpKill; %b = OpLabel; OpUnreachable; %end = OpLabel"))
    };
    assert_verdict(switch("1 %a 2 %b"), switch("2 %b 1 %a"), Verdict::Changed);
    let blocks = ["%a = OpLabel\nOpKill\n", "%b = OpLabel\nOpReturn\n"];
    let function =
        |first: usize| format!("%f = OpFunction %v None %t\n{}{}OpFunctionEnd", blocks[first], blocks[1 - first]);
    assert_verdict(function(0), function(1), Verdict::Changed);
}

#[test]
fn an_instruction_that_moves_to_another_block_is_shown() {
    let module = body(DIAMOND);
    assert_eq!(
        changed_lines(&diff(&module, moved(&module, "%q", "OpBranch %inner"))),
        ["+%q = OpLoad %float %x", "-%q = OpLoad %float %x"]
    );
    assert_verdict(&module, edited(&module, "%one %inner %two %right", "%two %inner %one %right"), Verdict::Changed);
}

#[test]
fn lines_and_continuations_apply_by_position() {
    let (first, second) =
        ("OpLine %file 1 0; %a = OpConstant %float 3;", "OpLine %file 2 0; %b = OpConstant %float 4;");
    let module = |declarations: String| shader("%file = OpString \"f\"", &format!("{declarations} OpNoLine"), "");
    let old = module(format!("{first}{second}"));
    assert_verdict(&old, module(format!("{second}{first}")), Verdict::Equivalent);
    assert_verdict(&old, moved(&old, "%b =", "OpLine %file 2"), Verdict::DebugOnly);
    let variables = shader(
        "%file = OpString \"f\"",
        "",
        "%u = OpVariable %local Function %one; OpLine %file 1 0; %v = OpVariable %local Function",
    );
    assert_verdict(&variables, moved(&variables, "%v =", "%u ="), Verdict::DebugOnly);
    let source = shader("OpSource GLSL 450 %f \"a\"; OpSourceContinued \"b\"; OpSourceContinued \"c\"", "", "");
    assert_verdict(&source, moved(&source, "OpSourceContinued \"c\"", "OpSourceContinued \"b\""), Verdict::DebugOnly);
}

const ORDERS: &str = include_str!("../fixtures/orders.spvasm");

#[test]
fn any_use_before_its_definition_is_a_change() {
    let dead = [
        "%dead = OpLabel\n%sum = OpIAdd %uint %two %six\nOpBranch %deader\n",
        "%deader = OpLabel\n%square = OpIMul %uint %sum %sum\nOpReturn\n",
    ];
    let broken = [
        moved(ORDERS, "%declared", "%count ="),
        moved(ORDERS, "%note =", "%helper ="),
        moved(ORDERS, "OpTypeForwardPointer", "%local"),
        edited(ORDERS, &dead.concat(), &[dead[1], dead[0]].concat()),
    ];
    for other in broken {
        let diff = diff(ORDERS, &other);
        assert!(diff.verdict == Verdict::Changed && notes(&diff).contains("after its first use"), "{other}");
    }
}

#[test]
fn a_debug_line_that_moves_among_phis_is_debug_only() {
    let with_line = edited(
        ORDERS,
        "%chosen =",
        "%line = OpExtInst %void %debug DebugLine %source %two %two %zero %zero\n%chosen =",
    );
    assert_verdict(&with_line, moved(&with_line, "%line", "%other"), Verdict::DebugOnly);
}
