//! Small changes, each with the one result that is right for it.

use crate::*;
use spirv_review_behaviour::Outcome::{self, *};
use spirv_review_behaviour::{assert_behaves_alike, run};

#[track_caller]
fn check(old: Shader, new: Shader, outcome: Outcome, details: &str) {
    let found = behaviour(&old.text(), &new.text());
    assert!(found.result == outcome && found.details().contains(details), "{:?}: {}", found.result, found.details());
}

#[track_caller]
fn check_words(old: &str, new: &str, outcome: Outcome, details: &str) {
    check(Shader::of(old), Shader::of(new), outcome, details);
}

const GUARDED: &str =
    "%is_zero = OpIEqual %bool %b %u0; %safe = OpSelect %uint %is_zero %u1 %b; %r = OpUDiv %uint %a %safe";
const BRANCHING: &str = "%less = OpULessThan %bool %a %b; OpSelectionMerge %merge None; OpBranchConditional %less %then %merge; \
    %then = OpLabel; OpBranch %merge; %merge = OpLabel; %r = OpPhi %uint %a %then %b %entry";

#[test]
fn integer_identities_are_proved_by_terms_or_by_the_solver() {
    check_words("%r = OpIMul %uint %a %u8", "%r = OpShiftLeftLogical %uint %a %u3", Proved, "");
    check_words(BRANCHING, "%r = OpExtInst %uint %glsl UMin %a %b", Proved, "");
    let by_bits = "%or = OpBitwiseOr %uint %a %b; %and = OpBitwiseAnd %uint %a %b; %r = OpIAdd %uint %or %and";
    check_words("%r = OpIAdd %uint %a %b", by_bits, Proved, "");
}

#[test]
fn an_example_has_the_shaders_names_the_smallest_numbers_and_the_edited_line() {
    let details =
        "with given.words[1] = 1, results.words[0] was 1 and is 4294967295, from line 82: %r = OpISub %uint %a %b";
    check_words(
        "%r = OpIAdd %uint %a %b",
        "%r = OpISub %uint %a %b",
        Differs,
        &details.replace("82", &line_of_result().to_string()),
    );
}

fn line_of_result() -> usize {
    1 + Shader::of("%r = OpUndef %uint").text().lines().position(|line| line.starts_with("%r =")).unwrap()
}

#[test]
fn the_solver_finds_the_one_input_that_no_trial_would() {
    let rare =
        "%thrice = OpIMul %uint %a %u3; %is_it = OpIEqual %bool %thrice %large; %r = OpSelect %uint %is_it %u0 %a";
    let new = Shader::of(rare).declaring("%large = OpConstant %uint 370370367");
    check(Shader::of("%r = OpCopyObject %uint %a"), new, Differs, "given.words[0] = 123456789");
}

#[test]
fn a_side_may_be_more_defined_and_never_less() {
    check_words("%r = OpUDiv %uint %a %b", GUARDED, Proved, "also defined when the divisor is 0");
    check_words(GUARDED, "%r = OpUDiv %uint %a %b", Differs, "the divisor is 0");
    let (masked, plain) = (
        "%by = OpBitwiseAnd %uint %b %u31; %r = OpShiftLeftLogical %uint %a %by",
        "%r = OpShiftLeftLogical %uint %a %b",
    );
    check_words(plain, masked, Proved, "also defined");
    check_words(masked, plain, Differs, "is undefined");
    let (set, unset) = ("OpStore %local %u0; %r = OpLoad %uint %local", "%r = OpLoad %uint %local");
    check_words(unset, set, Proved, "also defined");
    check_words(set, unset, Differs, "is undefined");
    let indexed =
        |index: &str| format!("%i = {index}; %at = OpAccessChain %to_word %given %u0 %i; %r = OpLoad %uint %at");
    let (clamped, bare) = (indexed("OpExtInst %uint %glsl UMin %a %u15"), indexed("OpCopyObject %uint %a"));
    check_words(&bare, &clamped, Proved, "out of bounds");
    check_words(&clamped, &bare, Differs, "out of bounds");
    check(
        Shader::of("%r = OpIAdd %uint %a %b"),
        Shader::of("%r = OpIAdd %uint %a %b").annotated("OpDecorate %r NoUnsignedWrap"),
        Differs,
        "wraps",
    );
}

/// Operations that may have no result `%q`: each with the test for that, and a form with a guard before it.
const LAPSES: [[&str; 3]; 5] = [
    [
        "%at = OpAccessChain %to_word %given %u0 %b; OpCopyMemory %local %at; %q = OpLoad %uint %local",
        "OpUGreaterThan %bool %b %u15",
        "%s = OpSelect %uint %bad %u0 %b; %at = OpAccessChain %to_word %given %u0 %s; OpCopyMemory %local %at; %q = OpLoad %uint %local",
    ],
    [
        "%q = OpUDiv %uint %a %b",
        "OpIEqual %bool %b %u0",
        "%s = OpExtInst %uint %glsl UMax %b %u1; %q = OpUDiv %uint %a %s",
    ],
    ["%q = OpSRem %uint %a %b", "OpIEqual %bool %b %u0", "%s = OpSelect %uint %bad %u1 %b; %q = OpSRem %uint %a %s"],
    [
        "%at = OpAccessChain %to_word %given %u0 %b; %q = OpLoad %uint %at",
        "OpUGreaterThan %bool %b %u15",
        "%s = OpBitwiseAnd %uint %b %u15; %at = OpAccessChain %to_word %given %u0 %s; %q = OpLoad %uint %at",
    ],
    [
        "%v = OpCompositeConstruct %pair %a %c; %q = OpVectorExtractDynamic %uint %v %b",
        "OpUGreaterThan %bool %b %u1",
        "%v = OpCompositeConstruct %pair %a %c; %s = OpSelect %uint %bad %u0 %b; %q = OpVectorExtractDynamic %uint %v %s",
    ],
];

#[test]
fn what_devices_let_pass_does_not_excuse_the_code_that_deals_with_it() {
    for [operation, test, _] in LAPSES {
        let of = |rest: &str| {
            Shader::of(&format!("%bad = {test}; {operation}; {rest}")).declaring("%pair = OpTypeVector %uint 2")
        };
        let handled = of("%r = OpSelect %uint %bad %u0 %q");
        check(handled.clone(), of("%r = OpSelect %uint %bad %u5 %q"), Tested, "only if it never happens");
        check(handled, of("%r = OpCopyObject %uint %q"), Tested, "only if it never happens");
        let limited = of("%r = OpExtInst %uint %glsl UMin %q %u3");
        let beyond = of("%m = OpExtInst %uint %glsl UMin %q %u3; %r = OpSelect %uint %bad %u5 %m");
        check(limited, beyond, Tested, "only if it never happens");
    }
    check_words("%r = OpSRem %uint %a %u3", "%r = OpSMod %uint %a %u3", Tested, "a negative operand");
}

#[test]
fn a_guard_may_be_added_before_or_after_what_devices_let_pass() {
    for [operation, test, guarded] in LAPSES {
        let after = format!("{}; %q = OpSelect %uint %bad %u7 %raw", operation.replace("%q", "%raw"));
        let of = |code: &str| {
            Shader::of(&format!("%bad = {test}; {code}; %r = OpBitwiseXor %uint %q %d"))
                .declaring("%pair = OpTypeVector %uint 2")
        };
        check(of(operation), of(guarded), Proved, "also defined");
        check(of(operation), of(&after), Proved, "");
    }
    let summing = |index: &str| {
        counting(&format!(
            "%s = {index}; %at = OpAccessChain %to_word %given %u0 %s; %q = OpLoad %uint %at; %next_sum = OpBitwiseXor %uint %q %r"
        ))
    };
    check(summing("OpCopyObject %uint %i"), summing("OpBitwiseAnd %uint %i %u15"), Proved, "also defined");
}

#[test]
fn a_changed_fragment_beside_a_module_is_no_proof() {
    let file = |code: &str, quoted: &str| {
        format!("%9 = {quoted} %5 %7 %8\nOpStore %6 %9\n\n; SPIR-V\n{}", Shader::of(code).text())
    };
    let old = file("%r = OpIMul %uint %a %u2", "OpIAdd");
    assert_eq!(behaviour(&old, &file("%r = OpIAdd %uint %a %a", "OpIAdd")).result, Proved);
    assert!(behaviour(&old, &file("%r = OpIAdd %uint %a %a", "OpISub")).details().contains("fragment"));
}

#[test]
fn what_is_partly_undefined_does_not_excuse_everything() {
    let old = Shader::of("%any = OpUndef %uint; %r = OpBitwiseAnd %uint %any %u1");
    assert!(behaviour(&old.text(), &Shader::of("%r = OpCopyObject %uint %u7").text()).result > Unobserved);
    let never_defined = |word: &str| format!("%q = OpUDiv %uint %a %u0; %r = OpIAdd %uint %q {word}");
    check_words(&never_defined("%u1"), &never_defined("%u2"), Unknown, "never defined");
}

#[test]
fn loops_are_proved_for_any_number_of_rounds() {
    let sum = counting("%next_sum = OpIAdd %uint %r %i");
    check(sum.clone(), Shader::of(COUNTING_IN_MEMORY), Proved, "");
    check(sum.clone(), counting("%next_sum = OpIAdd %uint %r %a"), Differs, "given.words[0] = 1");
    let late = counting(
        "%is_late = OpUGreaterThan %bool %i %far; %term = OpSelect %uint %is_late %u0 %i; %next_sum = OpIAdd %uint %r %term",
    );
    check(sum.clone(), late.declaring("%far = OpConstant %uint 3000000000"), Tested, "no proof");
    let endless = Shader { body: sum.body.replace("OpIAdd %uint %i %u1", "OpIMul %uint %i %u1"), ..sum.clone() };
    check(sum, endless, Differs, "never does");
}

#[test]
fn a_lost_barrier_is_a_race_and_a_store_of_what_was_there_is_no_proof() {
    check(exchanging(BARRIER), exchanging(""), Differs, "two invocations race");
    check(exchanging(BARRIER), exchanging(&format!("{BARRIER}; %spare = OpLoad %uint %mine")), Proved, "");
    check(Shader::new("OpStore %out %a"), Shader::new("OpStore %out %a; OpStore %at_b %b"), Tested, "writes more");
}

#[test]
fn floats_are_proved_only_by_exact_identities_and_differ_only_beyond_their_precision() {
    let of = |code: &str| format!("{code}; %r = OpBitcast %uint %f");
    check_words(&of("%f = OpFAdd %float %w %x"), &of("%f = OpFAdd %float %x %w"), Proved, "");
    let sums =
        ["%s = OpFAdd %float %w %x; %f = OpFAdd %float %s %y", "%s = OpFAdd %float %x %y; %f = OpFAdd %float %s %w"];
    assert!(
        (Tested..=Unknown)
            .contains(&behaviour(&Shader::of(&of(sums[0])).text(), &Shader::of(&of(sums[1])).text()).result)
    );
    check_words(&of("%f = OpExtInst %float %glsl Sin %w"), &of("%f = OpExtInst %float %glsl Cos %w"), Differs, "");
    let choice = |test: &str| format!("%test = {test} %bool %w %x; %r = OpSelect %uint %test %u1 %u0");
    assert_ne!(
        behaviour(&Shader::of(&choice("OpFOrdLessThan")).text(), &Shader::of(&choice("OpFUnordLessThan")).text())
            .result,
        Proved
    );
}

#[test]
fn what_is_not_modelled_blocks_a_proof_only_where_it_changes() {
    let copy = || Shader::of("%r = OpCopyObject %uint %a");
    check(copy().annotated("OpDecorate %given Coherent"), copy(), Unknown, "Coherent");
    let reduced = |value: &str, op: &str| format!("%v = {value}; %r = {op} %uint %u3 Reduce %v");
    let (doubled, added) = ("OpIMul %uint %a %u2", "OpIAdd %uint %a %a");
    check_words(&reduced(doubled, "OpGroupNonUniformIAdd"), &reduced(added, "OpGroupNonUniformIAdd"), Proved, "");
    check_words(
        &reduced(doubled, "OpGroupNonUniformIAdd"),
        &reduced(doubled, "OpGroupNonUniformIMul"),
        Unknown,
        "OpGroupNonUniformIMul",
    );
}

#[test]
fn a_derivative_is_not_a_function_of_this_invocations_operand() {
    let slope = |of: &str| {
        format!(
            "%is_on = OpIEqual %bool %b %u1; %gated = OpSelect %float %is_on %w %one; %slope = OpDPdx %float {of}; \
                 %bits = OpBitcast %uint %slope; %r = OpSelect %uint %is_on %bits %u0"
        )
    };
    assert!(behaviour(&Shader::of(&slope("%w")).text(), &Shader::of(&slope("%gated")).text()).result > Unobserved);
}

#[test]
fn an_edit_that_nothing_observes_is_compared_by_name() {
    let dropped =
        |code: &str| Shader::new(&format!("%v = {code}; OpStore %local %v")).annotated("OpName %local \"kept\"");
    let sum = || dropped("OpIAdd %uint %a %a");
    check(sum(), dropped("OpIMul %uint %a %u2"), Proved, "");
    check(sum(), dropped("OpIMul %uint %a %u3"), Unobserved, "kept");
    let uncalled = |code: &str| Shader {
        functions: format!(
            "%f = OpFunction %uint None %unary; %p = OpFunctionParameter %uint; %start = OpLabel; %v = {code}; OpReturnValue %v; OpFunctionEnd"
        ),
        ..Shader::new("").declaring("%unary = OpTypeFunction %uint %uint")
    };
    check(uncalled("OpIAdd %uint %p %p"), uncalled("OpIMul %uint %p %u2"), Proved, "");
    check(uncalled("OpIAdd %uint %p %p"), uncalled("OpIMul %uint %p %p"), Unobserved, "nothing calls");
}

#[test]
fn the_interface_pairs_by_binding_and_by_spec_id() {
    let copy = Shader::of("%r = OpCopyObject %uint %a").text();
    assert_eq!(behaviour(&copy, &copy.replace("Binding 0", "Binding 2")).result, Differs);
    assert_eq!(behaviour(&copy, &copy.replace("given", "other")).result, Proved);
    let scaled = |default: u32, factor: &str| {
        Shader::of(&format!("%r = OpIMul %uint %a {factor}"))
            .annotated("OpName %k \"k\"; OpDecorate %k SpecId 3")
            .declaring(&format!("%k = OpSpecConstant %uint {default}"))
    };
    check(scaled(2, "%k"), scaled(2, "%u2"), Differs, "k = ");
    check(scaled(2, "%k"), scaled(3, "%k"), Differs, "was 2 and is 3");
}

#[test]
fn an_example_runs_on_each_side_with_the_results_that_it_states() {
    let [old, new] = ["OpIAdd", "OpIMul"].map(|op| Shader::of(&format!("%r = {op} %uint %a %u5")).text());
    let example = behaviour(&old, &new).example.unwrap();
    let [before, after] =
        [old, new].map(|text| run(text.as_bytes(), &example, Grammar::builtin()).unwrap().outputs.remove(0));
    assert_eq!(example.difference, format!("{} was {} and is {}", before.name, before.value, after.value));
}

#[test]
#[should_panic(expected = "differs: with")]
fn the_assertion_fails_with_the_example() {
    assert_behaves_alike(Shader::of(BRANCHING).text(), Shader::of("%r = OpExtInst %uint %glsl UMin %a %b").text());
    assert_behaves_alike(Shader::of(BRANCHING).text(), Shader::of("%r = OpExtInst %uint %glsl SMin %a %b").text());
}

/// Each file has its result on its first line, and then both modules as a diff.
#[test]
fn effects_that_one_invocations_values_do_not_show_are_not_overlooked() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pairs")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let side = |sign: char| {
            String::from_iter(
                text.lines().filter_map(|line| line.strip_prefix([' ', sign])).flat_map(|line| [line, "\n"]),
            )
        };
        let found = behaviour(&side('-'), &side('+'));
        assert_eq!(Some(found.result.name()), text.lines().next(), "{}: {}", path.display(), found.details());
    }
}
