use crate::support::{Output, command, demo, folder, shader, shell};
use serde_json::json;
use std::io::Write;
use std::process::Stdio;

fn diff(old: &str, new: &str, flags: &[&str]) -> Output {
    let files = folder(&[("old", old), ("new", new)]);
    Output::of(command().current_dir(files.path()).args(["diff", "old", "new"]).args(flags))
}

fn demo_diff(flags: &[&str]) -> Output {
    Output::of(command().arg("diff").args([demo("baseline"), demo("outputs")]).args(flags)).exits(1)
}

#[test]
fn a_change_is_shown_and_its_renumbering_is_not() {
    let expected = "\
old → new: changed (instructions)
--- old
+++ new
@@ -14,3 +14,3 @@ %main
          %58 = OpLoad %float %colour
-         %59 = OpFAdd %float %58 %float_0_5
+         %59 = OpFMul %float %58 %float_0_5
                OpStore %colour %59

1 file: 1 changed
2 lines to read (-1 +1); a text diff would show about 28
";
    assert_eq!(diff(&shader("OpFAdd", 0, 1), &shader("OpFMul", 0, 50), &["--context", "1"]).exits(1).stdout, expected);
}

#[test]
fn the_exit_status_tells_equivalence_from_change_and_error() {
    diff(&shader("OpFAdd", 0, 1), &shader("OpFAdd", 0, 50), &[]).exits(0).says("equivalent (ID numbering)");
    diff(&shader("OpFAdd", 0, 1), &shader("OpFAdd", 0, 1).replace("colour", "color"), &[]).exits(1).says("debug-only");
    Output::of(command().args(["diff", "nowhere", "."])).exits(2).says("cannot read nowhere");
    Output::of(command().args(["diff", ".", "nowhere"])).exits(2).says("cannot read nowhere");
    diff("", "", &["--grammar", "old"]).exits(2).says("cannot use the grammar old");
}

#[test]
fn json_lists_every_file_of_either_folder() {
    let (same, changed) = (shader("OpFAdd", 0, 1), shader("OpFAdd", 3, 2));
    let (old, new) = (
        folder(&[("a/same", &same), ("changed", &same), ("gone", &same)]),
        folder(&[("a/same", &same), ("changed", &changed), ("new", "text")]),
    );
    let report =
        Output::of(command().arg("diff").args([old.path(), new.path()]).args(["--format", "json", "--with-id-map"]))
            .exits(1)
            .json();
    let verdicts: Vec<_> =
        report["files"].as_array().unwrap().iter().map(|file| json!([file["path"], file["verdict"]])).collect();
    assert_eq!(
        json!(verdicts),
        json!([["a/same", "identical"], ["changed", "changed"], ["gone", "removed"], ["new", "added"]])
    );
    let (file, module) = (&report["files"][1], &report["files"][1]["modules"][0]);
    assert_eq!(
        json!([module["old"], module["new"], module["removed"], module["added"], module["id_map"]["10"]]),
        json!([0, 0, [4], [4], "11"])
    );
    assert_eq!(file["interface"], json!(["%colour: Location 0 → 3"]));
    assert!(report["patterns"].as_array().unwrap().iter().any(|pattern| pattern["id"] == file["patterns"][0]));
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_read_does_not_lose_the_others() {
    let (old, new) = (folder(&[("a", &shader("OpFAdd", 0, 1))]), folder(&[("a", &shader("OpFMul", 0, 1))]));
    std::os::unix::fs::symlink("nowhere", new.path().join("broken")).unwrap();
    Output::of(command().arg("diff").args([old.path(), new.path()])).exits(2).says("OpFMul").says("broken");
}

#[test]
fn a_shaders_text_cannot_steer_the_terminal() {
    let hostile = shader("OpFAdd", 0, 1).replace("\"main\"", "\"\u{1b}[2J\u{202e}\"");
    for flags in [&[][..], &["--side-by-side"], &["--patterns"]] {
        let shown = diff(&shader("OpFAdd", 0, 1), &hostile, flags).says("\\u{1b}[2J\\u{202e}").stdout;
        assert!(!shown.contains(['\u{1b}', '\u{202e}']));
    }
}

#[test]
fn spirv_diffs_flags_keep_their_meaning() {
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFAdd", 1, 2));
    let has = |flags: &[&str], text: &str| diff(&old, &new, flags).exits(1).stdout.contains(text);
    assert!(has(&["--color"], "\u{1b}[31m") && !has(&[], "\u{1b}") && !has(&["--color", "--no-color"], "\u{1b}"));
    assert!(
        has(&["--no-indent"], "\n+OpDecorate %colour Location 1\n") && has(&["--raw-id"], "OpDecorate %3 Location 0")
    );
    assert!(!has(&["--no-header"], "+++") && has(&["--with-id-map"], "id: %10 -> %11"));
    assert!(has(&["--ignore-location", "--ignore-set-binding"], "Location 0 → 1"));
}

#[test]
fn ignoring_locations_lets_use_decide_which_variable_is_which() {
    let module = |[a, b]: [u32; 2]| {
        format!(
            "OpDecorate %1 Location {a}\nOpDecorate %2 Location {b}\n%1 = OpVariable %p Input\n%2 = OpVariable %p Input\n\
            %f = OpFunction %v None %t\n%l = OpLabel\n%x = OpLoad %n %1\nOpReturn\nOpFunctionEnd\n"
        )
    };
    diff(&module([0, 1]), &module([1, 0]), &[]).says("(-1 +1)");
    diff(&module([0, 1]), &module([1, 0]), &["--ignore-location"]).says("%1: Location 0 → 1");
}

#[test]
fn debug_changes_stand_apart_and_can_be_hidden() {
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1).replace("colour", "color"));
    let shown = diff(&old, &new, &[]).stdout;
    assert!(shown.find("OpFMul") < shown.find("debug information:\n") && shown.contains("\"color\""));
    assert!(
        !diff(&old, &new, &["--hide-debug"])
            .exits(1)
            .says("2 changed lines of debug information hidden")
            .stdout
            .contains("OpName")
    );
}

#[test]
fn folders_can_be_filtered_summed_up_and_grouped() {
    demo_diff(&["--stat"])
        .says("fragment/blur_vec4.spvasm")
        .says("+32 OpArrayLength")
        .says("32 files: 25 changed, 7 equivalent");
    demo_diff(&["--include", "sum_*", "--exclude", "*vec2*"]).says("3 files: 3 changed");
    demo_diff(&["--patterns"])
        .says("Replace FMax and FMin with FClamp\n8 edits in 8 files, 2 forms")
        .says("example: compute/sum_vec3.spvasm");
    let columns = demo_diff(&["--side-by-side", "--width", "70"]).stdout;
    assert!(
        columns
            .lines()
            .filter(|line| line.contains('│'))
            .all(|line| line.chars().count() <= 70 && line.chars().nth(34) == Some('│'))
    );
}

#[test]
fn the_html_report_needs_no_other_file_and_keeps_text_as_text() {
    let page = demo_diff(&["--format", "html"]).says("%picture: Binding 1 → 2").says("one-off").stdout;
    assert!(!page.contains("<link") && !page.contains(" src="));
    assert!(!diff("a", "<img src=x>", &["--format", "html"]).stdout.contains("<img"));
}

#[test]
fn a_dash_is_standard_input_and_a_closed_pipe_is_no_error() {
    let files = folder(&[("old", &shader("OpFAdd", 0, 1))]);
    let start = |arguments: &[&str]| {
        command()
            .current_dir(files.path())
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut child = start(&["diff", "old", "-"]);
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(shader("OpFMul", 0, 7).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn normalize_and_completions_print() {
    let files = folder(&[("a", &shader("OpFAdd", 0, 1)), ("b", &shader("OpFAdd", 0, 40))]);
    let [a, b] =
        ["a", "b"].map(|file| Output::of(command().arg("normalize").arg(files.path().join(file))).exits(0).stdout);
    assert!(a == b && a.contains("%float_0_5 = OpConstant %float 0.5"));
    Output::of(command().args(["completions", "bash"])).exits(0).says("--side-by-side");
}

#[test]
fn an_example_marks_the_lines_of_other_edits() {
    let old = shader("OpFAdd", 0, 1);
    let new = old.replace("OpFAdd", "OpFMul").replace("OpReturn", "OpMemoryBarrier %7 %7\nOpReturn");
    let files = folder(&[("old/a", &old), ("old/b", &old), ("new/a", &new), ("new/b", &new)]);
    let output = Output::of(&mut shell(files.path(), "spirv-review diff old new --patterns --no-indent")).exits(1);
    let marked: Vec<&str> = output.stdout.lines().filter(|line| line.ends_with("(another edit)")).collect();
    assert_eq!(marked.len(), 3, "{}", output.stdout);
    assert!(marked.contains(&"+OpMemoryBarrier %float_0_5 %float_0_5  (another edit)"));
}

#[test]
fn hidden_debug_lines_are_not_among_the_lines_to_read() {
    let files = folder(&[("old", &shader("OpFAdd", 0, 1)), ("new", &shader("OpFMul", 0, 1).replace("colour", "tint"))]);
    for (flags, count) in
        [("", "4 lines"), ("--hide-debug", "2 lines"), ("--stat", "4 lines"), ("--stat --hide-debug", "2 lines")]
    {
        Output::of(&mut shell(files.path(), &format!("spirv-review diff old new {flags}")))
            .says(&format!("{count} to read"));
    }
}

/// Linux counts all that a process allocates against this cap, which an example of every edit in every other would pass.
#[cfg(target_os = "linux")]
#[test]
fn many_edits_in_one_file_take_room_in_proportion() {
    let module = |count: usize, opcode: &str| {
        let function = |n| {
            format!(
                "%k{n} = OpConstant %5 {n}\n|%f{n} = OpFunction %3 None %4\n%l{n} = OpLabel\n%s{n} = {opcode} %5 %k{n} %7\nOpStore %2 %s{n}\nOpReturn\nOpFunctionEnd\n"
            )
        };
        let parts = Vec::from_iter((0..count).map(function));
        let (constants, functions): (String, String) = parts.iter().map(|part| part.split_once('|').unwrap()).unzip();
        shader("OpFAdd", 0, 1).replace("%1 = OpFunction", &(constants + "%1 = OpFunction")) + &functions
    };
    for flag in ["--patterns", "--format html"] {
        let [small, large] = [200, 2000].map(|count| {
            let files = folder(&[("old", &module(count, "OpFAdd")), ("new", &module(count, "OpFSub"))]);
            let capped = format!("ulimit -v 1500000 && RAYON_NUM_THREADS=2 spirv-review diff old new {flag}");
            Output::of(&mut crate::support::shell(files.path(), &capped)).exits(1).says("edits in 1 file").stdout.len()
        });
        assert!(large < 11 * small, "{flag}: {small} bytes, then {large}");
    }
}
