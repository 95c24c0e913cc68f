//! Validation, optimisation, size, sources and search, with no service.

use crate::support::*;
use serde_json::json;

fn sides(pairs: &[(&str, &str, &str)]) -> tempfile::TempDir {
    let files = folder(&[]);
    for (name, old, new) in pairs {
        write(files.path(), &[(&format!("old/{name}"), old), (&format!("new/{name}"), new)]);
    }
    files
}

fn diff(files: &tempfile::TempDir, flags: &[&str]) -> Output {
    Output::of(command().current_dir(files.path()).args(["diff", "old", "new"]).args(flags))
}

fn field(output: Output, name: &str) -> serde_json::Value {
    output.json()["files"].as_array().unwrap().iter().map(|file| file[name].clone()).collect()
}

#[test]
fn newly_invalid_is_told_from_fixed_and_from_invalid_before() {
    let Some([validator, _]) = khronos_tools() else { return };
    let [add, multiply, broken, also_broken] =
        ["OpFAdd", "OpFMul", "OpIAdd", "OpIMul"].map(|opcode| valid_shader(opcode, 1));
    let pairs = [("a", &add, &multiply), ("b", &add, &broken), ("c", &broken, &add), ("d", &broken, &also_broken)];
    let files = sides(&pairs.map(|(name, old, new)| (name, old.as_str(), new.as_str())));
    let validated = |more: &[&str]| diff(&files, &[&["--validate", validator], more].concat());
    assert_eq!(
        field(validated(&["--format=json"]), "validation"),
        json!(["valid", "newly-invalid", "fixed", "invalid"])
    );
    for format in ["--patterns", "--format=markdown", "--format=html"] {
        let text = validated(&[format]).says("line 17: Expected int scalar").stdout;
        assert!(text.find("1 file is newly invalid").unwrap() < text.find("Replace FAdd").unwrap(), "{text}");
    }
    write(files.path(), &[("spirv-review.toml", "target-env = 'opencl1.2'")]);
    assert_eq!(field(validated(&["--format=json"]), "validation")[0], "invalid");
    validated(&["--validator-flag", "/etc/passwd"]).exits(2).says("is not one of spirv-val's flags");
}

#[test]
fn a_missing_old_or_failing_validator_neither_passes_nor_cries_wolf() {
    let extended =
        valid_shader("OpFMul", 1).replace("OpMemoryModel", "OpExtension \"SPV_KHR_new_idea\"\nOpMemoryModel");
    let files = sides(&[("a", &valid_shader("OpFAdd", 1), &extended)]);
    diff(&files, &["--validate"]).says("Not validated: spirv-val was not found; install SPIRV-Tools");
    let cases = [
        ("echo 'error: line 3: Invalid opcode: 5121' >&2; exit 1", "spirv-val 2020.1 may be older than the module"),
        ("echo 'error: line 1: Invalid capability operand: 5120' >&2; exit 1", "may be older"),
        ("echo 'error: line 1: It requires one of these extensions: SPV_NV_new_idea' >&2; exit 1", "may be older"),
        ("echo 'error: Unrecognized target env: x' >&2; exit 1", "gave no verdict"),
        ("kill -ABRT $$", "crashed"),
    ];
    for (script, reason) in cases {
        let output = diff(&files, &["--validate", "--format=json", &fake_validator(files.path(), script)]);
        assert_eq!(field(output.says(reason), "validation"), json!(["not-validated"]));
    }
}

#[test]
fn a_compilers_own_marker_counts_without_a_validator() {
    let plain = valid_shader("OpFAdd", 1);
    let [failed, skipped] =
        ["a.frag\r\nValidation failed\r\n", "SKIP: FAILED\n\n"].map(|marker| format!("{marker}{plain}"));
    let files =
        sides(&[("a", &plain, &failed), ("b", &skipped, &plain), ("c", &failed, &failed.replace("FAdd", "FMul"))]);
    assert_eq!(field(diff(&files, &["--format=json"]), "validation"), json!(["newly-invalid", "fixed", null]));
    diff(&files, &["--stat"])
        .says("1 file is newly invalid\n  a: line 2: the compiler's own marker “Validation failed” appears");
}

#[test]
fn a_rule_says_in_how_many_files_optimisation_undoes_it() {
    let Some([_, optimiser]) = khronos_tools() else { return };
    let [old, new] = ["OpFAdd", "OpFMul"].map(|opcode| valid_shader(opcode, 1));
    let [unused_old, unused_new] = [&old, &new].map(|text| text.replace("OpStore %2 %10", "OpStore %2 %7"));
    let files = sides(&[("dead", &unused_old, &unused_new), ("live", &old, &new)]);
    assert_eq!(
        field(diff(&files, &["--optimise", optimiser, "--format=json"]), "optimised"),
        json!(["same", "different"])
    );
    let text = diff(&files, &["--optimise", optimiser, "--patterns"]).exits(1);
    text.says("Not the same after optimisation: live\nThe same after optimisation in 1 of 2 files");
    assert_eq!(field(diff(&files, &["--optimise", "--format=json"]).says("warning"), "optimised")[0], "not-optimised");
}

#[test]
fn files_sort_by_growth_and_a_changed_source_is_kept_apart() {
    let old = shader("OpFAdd", 0, 1);
    let grown = old.replace("OpReturn", "OpStore %2 %9\nOpReturn");
    let files = sides(&[("out/a.out", &old, &shader("OpFMul", 0, 1)), ("out/b.out", &old, &grown)]);
    write(files.path(), &[("old/a", "x + y;\n"), ("new/a", "x * y;\n"), ("old/b", "same"), ("new/b", "same")]);
    let run = |flags: &str| Output::of(&mut shell(files.path(), &format!("spirv-review diff old/out new/out {flags}")));
    assert_eq!(field(run("--sort growth --format json"), "path"), json!(["b.out", "a.out"]));
    run("--stat").says("+1 (+5.6%) instructions").says("Size: 36 → 37 instructions");
    let text = run("--source '*.out=../*'").says("its source changed too: ../a").says("-x + y;\n+x * y;").stdout;
    assert!(text.find("b.out") < text.find("a.out"), "{text}");
    run("--source '*.out=../*' --format html").says("Source <span class=\"path\">../b</span>");
    run("--source a").exits(2).says("one * in each");
}

#[test]
fn grep_and_a_rules_before_find_their_places() {
    let add = shader("OpFAdd", 0, 1);
    let files =
        sides(&[("a", &add, &shader("OpFMul", 0, 1)), ("missed", &add, &shader("OpFAdd", 0, 30)), ("other", "x", "x")]);
    let grep = |words: &str| Output::of(command().current_dir(files.path()).args(["grep", words, "new"]));
    assert_eq!(grep("OpFAdd").exits(0).stdout, "new/missed:15: %39 = OpFAdd %float %38 %float_0_5\n");
    assert_eq!(grep("Capability Shader").exits(0).stdout.lines().count(), 2);
    grep("OpImageGather").exits(1);
    diff(&files, &["--missed"]).says("What it replaces is still in 1 unchanged file: missed:15");
}
