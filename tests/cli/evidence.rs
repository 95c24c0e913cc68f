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
    let [add, multiply, broken] = ["OpFAdd", "OpFMul", "OpIAdd"].map(|opcode| valid_shader(opcode, 1));
    let also_broken = valid_shader("OpIAdd", 20).replace("0.5", "2");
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
    grep("opfadd").exits(0);
    grep("OpImageGatter").exits(2).says("there is no opcode OpImageGatter");
    let in_git = "git init -q old && cd old && git add . && git commit -qm 1 && cp ../new/a . && git commit -qam 2";
    for revisions in ["HEAD~..HEAD", "HEAD~"] {
        let script =
            format!("[ -d old/.git ] && cd old || {{ {in_git}; }}; spirv-review diff --git {revisions} --missed");
        Output::of(&mut shell(files.path(), &script)).says("still in 1 unchanged file: missed:15");
    }
    write(files.path(), &[("old/a", &add)]);
    diff(&files, &["--missed"]).says("What it replaces is still in 1 unchanged file: missed:15");
}

#[test]
fn an_output_that_has_lost_its_module_is_newly_invalid_without_a_validator() {
    let whole = valid_shader("OpFAdd", 1);
    let cuts = (whole.find("OpFunction ").unwrap() + 12..whole.trim_end().len()).map(|end| &whole[..end]);
    let outputs = Vec::from_iter(
        ["", "Segmentation fault\n", "error: %1 = OpUndef %2\n  %1 = OpUndef %2\n"].into_iter().chain(cuts),
    );
    let names = Vec::from_iter((0..outputs.len()).map(|index| format!("{index:03}")));
    let files =
        sides(&Vec::from_iter(names.iter().zip(&outputs).map(|(name, new)| (name.as_str(), whole.as_str(), *new))));
    assert_eq!(field(diff(&files, &["--format=json"]), "validation"), json!(vec!["newly-invalid"; outputs.len()]));
}

#[test]
fn a_module_is_held_to_the_rules_that_it_passed_and_to_the_reason_for_which_it_failed() {
    let Some([validator, optimiser]) = khronos_tools() else { return };
    let (valid, broken) = (valid_shader("OpFAdd", 1), valid_shader("OpIAdd", 1));
    let unplaced = valid.replace("OpDecorate %2 Location 0\n", "");
    let quoted = |module: &str, opcode: &str| format!("error:\n  %9 = {opcode} %1 %2 %3\nin\n; SPIR-V\n{module}");
    let files = sides(&[
        ("a", &valid, &unplaced),
        ("b", &unplaced, &unplaced.replace("FAdd", "FMul")),
        ("c", &broken, &broken.replace("OpCapability Shader\n", "")),
        ("d", &quoted(&broken, "OpIAdd"), &quoted(&broken.replace("0.5", "2"), "OpIMul")),
    ]);
    let results = field(diff(&files, &["--validate", validator, "--format=json"]), "validation");
    assert_eq!(results, json!(["newly-invalid", "valid", "newly-invalid", "invalid"]));
    diff(&files, &["--validate", validator, "--validator-flag=--scalar-layout"]).says("--scalar-layout");
    let flags = ["--optimise", optimiser, "--validator-flag=--uniform-buffer-standard-layout", "--format=json"];
    assert_eq!(field(diff(&files, &flags), "optimised")[1], "different");
}

#[test]
fn a_renamed_file_is_one_file_and_an_invisible_character_shows() {
    let files = sides(&[("a", "%1 = OpString \"a b\"\n", "%1 = OpString \"a\u{a0}b\u{feff}\"\n")]);
    diff(&files, &[]).says(r#""a\u{a0}b\u{feff}""#);
    let files = folder(&[("old/first", &shader("OpFAdd", 0, 1)), ("new/second", &shader("OpFAdd", 0, 20))]);
    diff(&files, &[]).exits(1).says("first → second: equivalent");
}
