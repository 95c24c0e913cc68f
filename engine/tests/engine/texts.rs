//! The other ways in which people keep a module as text.

use crate::*;
use spirv_review_engine::normalize;

fn tour_words() -> Vec<String> {
    TOUR_BINARY.as_chunks::<4>().0.iter().map(|word| format!("{:#010x}", u32::from_le_bytes(*word))).collect()
}

fn normalized(text: &str) -> String {
    normalize(text.as_bytes(), Grammar::builtin()).0
}

#[test]
fn an_instruction_ends_where_the_next_begins() {
    let plain = "%f = OpTypeFloat 32\n%one = OpConstant %f 1\n%v = OpTypeVector %f 2\n";
    let packed = "%f = OpTypeFloat 32 %one = OpConstant %f 1 %v = OpTypeVector %f 2";
    let spread = "%f =\n OpTypeFloat\n 32\n%one = OpConstant ; its type\n %f\n 1\n%v = OpTypeVector %f\n2\n";
    assert_verdict(plain, packed, Verdict::Equivalent);
    assert_verdict(plain, spread, Verdict::Equivalent);
    assert_verdict(plain, edited(spread, "\n2\n", "\n3\n"), Verdict::Changed);
}

#[test]
fn raw_words_mean_what_they_assemble_to() {
    let plain = "OpCapability Shader\nOpMemoryModel Logical GLSL450\n";
    for raw in [
        "OpCapability !1\nOpMemoryModel !0 !1\n",
        "OpCapability Shader\nOpUnknown(14, 3) 0 1\n",
        "OpCapability Shader\n!0x0003000e !0 !1\n",
    ] {
        assert_verdict(plain, raw, Verdict::Equivalent);
    }
    assert_verdict(plain, "OpCapability !2\nOpMemoryModel !0 !1\n", Verdict::Changed);
    assert_verdict(
        format!("{plain}OpUnknown(9999, 2) 1\n"),
        format!("{plain}OpUnknown(9999, 2) 2\n"),
        Verdict::Changed,
    );
}

#[test]
fn hexadecimal_words_and_arrays_equal_their_binary() {
    let numbers = Vec::from_iter(tour_words().chunks(8).map(|row| row.join(","))).join(",\n");
    let bytes = Vec::from_iter(TOUR_BINARY.iter().map(|byte| format!("{byte:#04x}"))).join(", ");
    let array = |name: &str| format!("\t// 16.0.0\n\t #pragma once\nconst uint32_t {name}[] = {{\n{numbers}\n}};\n");
    for text in [numbers.clone(), format!("{{{numbers}}}\n"), format!("\t// 16.0.0\n{numbers}"), array("tour"), bytes] {
        let diff = diff_with(TOUR_BINARY, &text, |_| {});
        assert_eq!(diff.verdict, Verdict::Equivalent, "{text:.80}: {:?}", changed_lines(&diff));
    }
    assert_verdict(array("tour"), array("other"), Verdict::Changed);
}

#[test]
fn colours_are_not_part_of_the_text() {
    let plain = "%1 = OpTypeFloat 32\n%2 = OpConstant %1 1\n";
    let coloured = "\x1b[34m%1\x1b[0m = OpTypeFloat \x1b[31m32\x1b[0m\n\x1b[34m%2\x1b[0m = OpConstant \x1b[33m%1\x1b[0m \x1b[31m1\x1b[0m\n";
    assert_verdict(plain, coloured, Verdict::Equivalent);
    assert_verdict(plain, edited(coloured, "31m1", "31m2"), Verdict::Changed);
}

#[test]
fn a_module_inside_another_file_is_seen_through_and_the_rest_is_text() {
    let module = body("%sum = OpFAdd %float %one %two; OpStore %x %sum");
    let renumbered = module.replace("%sum", "%90").replace("%float", "%91");
    let around = [
        ("---\nsource: tests/out.rs\nexpression: text\n---\n", ""),
        ("warning: unused variable\n --> src/lib.rs:3:9\n\n", "warning: 1 warning emitted\n"),
        ("#!amber\nSHADER compute sum SPIRV-ASM\n", "END\nRUN pipeline 1 1 1\n"),
    ];
    for (before, after) in around {
        let file = |module: &str| format!("{before}{module}{after}");
        assert_verdict(file(&module), file(&renumbered), Verdict::Equivalent);
        assert_verdict(file(&module), file(&edited(&renumbered, "OpFAdd", "OpFSub")), Verdict::Changed);
        assert_verdict(file(&module), file(&renumbered) + "EXPECT more\n", Verdict::Changed);
    }
}

#[test]
fn a_fragment_is_renumbered_only_where_it_defines() {
    let function = |first: u32, outside: u32| {
        let [a, b, c] = [first, first + 1, first + 2];
        format!(
            "%{a} = OpFunction %2 None %3\n%{b} = OpLabel\n%{c} = OpLoad %4 %{outside}\nOpReturnValue %{c}\nOpFunctionEnd\n"
        )
    };
    assert_verdict(function(10, 5), function(20, 5), Verdict::Equivalent);
    assert_verdict(function(10, 5), function(20, 6), Verdict::Changed);
}

#[test]
fn what_is_not_read_as_spirv_says_why() {
    assert!(notes(&diff("some words\n", "other words\n")).contains("no SPIR-V module found"));
    let cut_short = tour_words()[..6].join(",");
    assert!(notes(&diff(TOUR_BINARY, cut_short)).contains("compared as text"));
}

#[test]
fn canonical_assembly_has_only_what_spirv_as_reads() {
    let header = "; SPIR-V\n; Version: 1.0\n; Generator: rspirv\n; Bound: 9\n";
    let special = format!("{header}%1 = OpTypeFloat 32\n%2 = OpConstant  %1  NaN\n%3 = OpConstant  %1  inf\n");
    let text = normalized(&special);
    assert!(text.contains(" 0x1.8p+128\n") && text.contains(" 0x1p+128\n"), "{text}");

    let printing = "%1 = OpExtInstImport \"NonSemantic.DebugPrintf\"\n%2 = OpString \"x\"\n%3 = OpTypeVoid\n%4 = OpExtInst %3 %1 DebugPrintf %2\n";
    assert!(!normalized(printing).contains(" DebugPrintf "));
    assert_verdict(printing, normalized(printing), Verdict::Equivalent);
}

#[test]
fn the_built_in_grammar_knows_abort() {
    let module = |id: u32| {
        format!(
            "OpCapability AbortKHR\nOpExtension \"SPV_KHR_abort\"\n%{id} = OpTypeBool\n%9 = OpUndef %{id}\nOpAbortKHR %{id} %9\n"
        )
    };
    let diff = diff(module(1), module(2));
    assert_eq!((diff.verdict, notes(&diff).as_str()), (Verdict::Equivalent, ""));
}

#[test]
fn a_comment_that_a_test_runner_reads_is_text() {
    let with = |comment: &str| edited(&body(""), "OpReturn\n", &format!("OpReturn{comment}\n"));
    for (old, new) in
        [("\n; RUN: opt -O", "\n; RUN: opt -Os"), (" ; CHECK-NEXT: a", " ; CHECK-NEXT: b"), ("", "\n;VK13: x")]
    {
        assert_verdict(with(old), with(new), Verdict::Changed);
        assert_verdict(with(new), with(new).replace("%one", "%uno"), Verdict::Equivalent);
    }
    assert_verdict(
        with("\n; CHECK: %one"),
        with("\n; CHECK: %one").replace("%one ", "%uno ").replace("te %one", "te %uno"),
        Verdict::Changed,
    );
    assert_verdict(with(" ; Note: a"), with(" ; Note: b"), Verdict::Equivalent);
    let source = |text: &str| shader(&format!("OpSourceExtension \"{text}\""), "", "").replace('@', ";");
    assert_verdict(source("a@ CHECK: 1"), source("a@ CHECK: 2"), Verdict::DebugOnly);
}

#[test]
fn a_module_is_read_inside_a_snapshots_string() {
    let wrappers: [fn(&str) -> String; 3] = [
        |module| format!("exports[`a 1`] = `\n\"{module}\"\n`;\n"),
        |module| format!("exports[`a 1`] = `\n\"{}\"\n`;\n", module.trim_end()),
        |module| format!("---\nsource: a.rs\n---\n{module:?}\n"),
    ];
    for wrap in wrappers {
        assert_verdict(wrap(&body("")), wrap(&body("").replace('%', "%n")), Verdict::Equivalent);
        assert_eq!(changed_lines(&diff(wrap(&body("")), wrap(&body("OpNop")))), ["+OpNop"]);
    }
}

#[test]
fn the_text_that_two_listings_begin_with_is_skipped_without_a_trace() {
    let lines = [
        "0:1 Sequence",
        "0:2   move second child to first child",
        "",
        "}",
        "0:3 Branch: Return",
        "; SPIR-V",
        "uses %5",
    ];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = if seed % 4 == 0 { lines.len() } else { 5 };
        let old = Vec::from_iter((0..random.usize(1..40)).map(|_| lines[random.usize(..kinds)]));
        let mut new = old.clone();
        if seed % 3 != 0 {
            new.insert(random.usize(..=old.len()), "0:9 a new node");
        }
        let modules = [TOUR_LISTING.to_owned(), edited(TOUR_LISTING, "Location 0", "Location 7")];
        let context = random.usize(..4);
        // Nothing after a line that could start a module is skipped.
        let [skipped, read] = ["the first Oq", "the first Op"].map(|first| {
            let file = |text: &[&str], module: &str| format!("{first}\n{}\n{module}", text.join("\n"));
            let diff = diff_with(file(&old, &modules[0]), file(&new, &modules[1]), |it| it.context = Some(context));
            format!("{:#?}", (diff.verdict, diff.sections, diff.notes)).replace(first, "")
        });
        assert_eq!(skipped, read, "seed {seed}");
    }
}
