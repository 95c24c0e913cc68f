//! Khronos's own tools as a second opinion. Without them these tests say so and pass, except in CI.

use crate::*;
use fastrand::Rng;
use std::io::Write;
use std::process::{Command, Output, Stdio};

const HEADER: &str = "; SPIR-V\n; Version: 1.3\n; Schema: 0\n";
const VALID_MODULES: [&str; 2] = [include_str!("../fixtures/orders.spvasm"), TOUR_ASSEMBLY];

fn has_tools(test: &str) -> bool {
    let are_there = ["spirv-as", "spirv-val"].iter().all(|tool| Command::new(tool).arg("--version").output().is_ok());
    if !are_there {
        assert!(std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "spirv-as and spirv-val are not on PATH");
        // The test harness would swallow `eprintln!`.
        let message = format!("skipped {test}: it needs spirv-as and spirv-val (apt install spirv-tools)\n");
        std::io::stderr().write_all(message.as_bytes()).unwrap();
    }
    are_there
}

fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = Command::new(tool);
    command.args(["--target-env", "spv1.3"]).args(arguments).arg("-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

fn assemble(text: &str) -> Option<Vec<u8>> {
    let output = run("spirv-as", &["-o", "-"], text.as_bytes());
    output.status.success().then_some(output.stdout)
}

fn is_valid(text: &str) -> bool {
    assemble(text).is_some_and(|binary| run("spirv-val", &[], &binary).status.success())
}

fn constant(of_type: &str, literal: &str) -> String {
    format!("{HEADER}%t = {of_type}\n%c = OpConstant %t {literal}\n")
}

#[test]
fn assembly_reads_as_the_words_that_spirv_as_makes_of_it() {
    if !has_tools("the comparison with spirv-as") {
        return;
    }
    let literals = [
        ("OpTypeInt 16 1", "-1 0xffff 32767 -32768 0x8000"),
        ("OpTypeInt 8 0", "255 0x7f"),
        ("OpTypeInt 32 1", "-2147483648 0xffffffff 010"),
        ("OpTypeInt 64 1", "-1 0x8000000000000000 4294967296"),
        ("OpTypeFloat 16", "1 0.1 -0 65504 0x1p-24 0x1.8p+16 -0x1p+16 6.1e-5"),
        ("OpTypeFloat 32", "-2147483648 0.1 1e30 0x1p-149 -0x1.8p+128 16777217"),
        ("OpTypeFloat 64", "0.1 1e300 0x1p-1074"),
    ];
    let constants = literals.iter().flat_map(|(of_type, all)| all.split(' ').map(|literal| constant(of_type, literal)));
    let strings = [r#"a\nb"#, r#"\\ \" \t"#, "two\nlines", "two\r\nlines", "é"]
        .map(|text| format!("{HEADER}%s = OpString \"{text}\"\n"));
    for text in constants.chain(strings).chain([VALID_MODULES[0].to_owned()]) {
        assert_verdict(&text, assemble(&text).unwrap_or_else(|| panic!("{text}")), Verdict::Equivalent);
    }
}

#[test]
fn literals_are_equivalent_only_if_spirv_as_gives_them_the_same_words() {
    if !has_tools("the comparison of literals with spirv-as") {
        return;
    }
    let groups =
        [("OpTypeInt 16 1", "65535 -1 0xffff 32768 -32768"), ("OpTypeFloat 16", "1 2.1524e-41 0 1e-20 0x1p+0 1.0001")];
    for (of_type, literals) in groups {
        let modules: Vec<_> =
            literals.split(' ').map(|literal| constant(of_type, literal)).map(|text| (assemble(&text), text)).collect();
        for (old_words, old) in &modules {
            for (new_words, new) in modules.iter().filter(|(_, new)| diff(old, new).verdict == Verdict::Equivalent) {
                assert!(old_words.is_some() && old_words == new_words, "{old}{new}");
            }
        }
    }
}

/// Moves an instruction, or a run of them from one label or function to the next, a short way.
fn reordered(text: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let first = lines.iter().position(|line| !line.starts_with(';')).unwrap();
    let start = rng.usize(first..lines.len());
    let end_of = |ending: fn(&str) -> bool| (start + 1..lines.len()).find(|&at| ending(lines[at]));
    let end = match lines[start] {
        line if line.contains("OpLabel") => end_of(|line| line.contains("OpLabel") || line.contains("OpFunctionEnd")),
        line if line.contains("OpFunction ") => end_of(|line| line.contains("OpFunctionEnd")).map(|at| at + 1),
        _ => None,
    };
    let moved: Vec<&str> = lines.drain(start..end.unwrap_or(start + 1)).collect();
    let place = rng.usize(start.saturating_sub(8).max(first)..=(start + 8).min(lines.len()));
    lines.splice(place..place, moved);
    lines.join("\n") + "\n"
}

#[test]
fn a_reordering_that_spirv_val_refuses_is_never_equivalent() {
    if !has_tools("the comparison with spirv-val") {
        return;
    }
    for (valid, tries) in VALID_MODULES.into_iter().zip([1500, 150]) {
        assert!(
            is_valid(valid),
            "{}",
            String::from_utf8_lossy(&run("spirv-val", &[], &assemble(valid).unwrap()).stderr)
        );
        let mut rng = Rng::with_seed(1);
        let orders = std::collections::BTreeSet::from_iter((0..tries).map(|_| reordered(valid, &mut rng)));
        let is_equivalent =
            |other: &&String| diff_with(valid, other, |options| options.edits = false).verdict == Verdict::Equivalent;
        let equivalent: Vec<&String> = orders.iter().filter(is_equivalent).collect();
        assert!(equivalent.len() > 10);
        equivalent.into_iter().for_each(|other| assert!(is_valid(other), "{other}"));
    }
}

/// A slip of the hand, or another tool's habit, in one word of a line.
fn misspelled(line: &str, rng: &mut Rng) -> String {
    let mut words = Vec::from_iter(line.split(' ').map(str::to_owned));
    let index = rng.usize(..words.len());
    let word = words[index].clone();
    words[index] = match rng.u8(..8) {
        0 => rng.u32(..8).to_string(),
        1 => format!("Op{word}"),
        2 => word.to_uppercase(),
        3 => format!("\"{word}\""),
        4 if index + 1 < words.len() => word + &words.remove(index + 1),
        5 => word.replacen('x', "x+", 1).replacen('-', "-+", 1),
        _ => {
            let synonyms = [
                ("ISub", "130"),
                ("FAbs", "4"),
                ("Volatile|Aligned", "Volatile|2"),
                ("0x1p+128", "inf"),
                ("0x1.8p+128", "NaN"),
                ("Shader", "1"),
                ("97", "\"a\""),
                ("%spare", "%spare.1"),
            ];
            synonyms.iter().find(|(name, _)| *name == word).map_or(word, |(_, other)| (*other).to_owned())
        }
    };
    words.join(" ")
}

#[test]
fn text_that_spirv_as_refuses_is_never_equivalent_to_text_that_it_takes() {
    if !has_tools("the comparison with what spirv-as refuses") {
        return;
    }
    let text = "OpCapability Shader\n%std = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450\n\
        OpEntryPoint Vertex %main \"main\" %out\nOpDecorate %out Location 97\n%int = OpTypeInt 32 1\n\
        %float = OpTypeFloat 32\n%a = OpConstant %int -7\n%b = OpConstant %int 0x1f\n\
        %c = OpSpecConstantOp %int ISub %a %b\n%far = OpConstant %float 0x1p+128\n%spare = OpConstant %float 0x1.8p+128\n\
        %main = OpFunction %float None %type\n%d = OpExtInst %float %std FAbs %far\nOpStore %out %d Volatile|Aligned 4\n\
        OpFunctionEnd\n";
    assert!(assemble(text).is_some());
    let (mut rng, lines) = (Rng::with_seed(1), Vec::from_iter(text.lines()));
    let mut excused = std::collections::BTreeSet::new();
    let mut refused = 0;
    for round in 0..6000 {
        let line = lines[rng.usize(..lines.len())];
        let slip = text.replacen(line, &misspelled(line, &mut rng), 1);
        if diff(text, &slip).verdict.is_same() {
            excused.insert(slip);
        } else if round < 100 {
            refused += usize::from(assemble(&slip).is_none());
        }
    }
    assert!(refused > 20 && excused.len() > 1, "the slips try too little");
    for slip in excused {
        assert!(assemble(&slip).is_some(), "spirv-as refuses\n{slip}");
    }
}
