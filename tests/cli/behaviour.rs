//! `diff --prove`, `run`, and accepting what is proved.

use crate::support::update::Update;
use crate::support::*;

fn update() -> Update {
    let (update, sum) = (Update::new(), valid_shader("OpFAdd", 1));
    for (name, new) in [("exchanged", sum.replace("%9 %7", "%7 %9")), ("product", valid_shader("OpFMul", 20))] {
        assert_ne!(new, sum);
        update.write(&format!("x/{name}"), &sum.replace("OpLoad %5 %2", "OpCopyObject %5 %7"));
        update.write(
            &format!("y/{name}"),
            &new.replace("OpLoad %5 %2", "OpCopyObject %5 %7").replace("OpLoad %24 %21", "OpCopyObject %24 %26"),
        );
    }
    update
}

#[test]
fn every_format_has_the_results_and_the_exit_status_follows_the_verdict() {
    let update = update();
    for format in ["", "--stat", "--patterns", "--format markdown", "--format html"] {
        let output = update.run(&format!("spirv-review diff x y --prove {format}")).exits(1);
        output
            .says("2 files: 1 behaves differently, 1 proved to behave as before")
            .says("colour was 1 and is 0.25, from line 17");
    }
    update.run("spirv-review diff x/exchanged y/exchanged --prove").exits(1).says("behaviour: proved");
    let report =
        update.run("PATH=$(dirname \"$(command -v spirv-review)\") spirv-review diff x y --prove --format json").json();
    assert_eq!(report["summary"]["behaviour"], serde_json::json!({"proved": 1, "differs": 1}));
    assert_eq!(report["files"][1]["behaviour"]["example"]["edit"]["line"], 17);
    assert!(update.run("spirv-review diff x y --format json").json()["files"][1].get("behaviour").is_none());
}

#[test]
fn run_takes_a_files_example_from_a_report() {
    let update = update();
    update.run("spirv-review diff x y --prove --format json >report.json").exits(1);
    assert_eq!(update.run("spirv-review run x/product --example report.json").exits(0).stdout, "colour = 1\n");
    assert_eq!(update.run("spirv-review run y/product --example - <report.json").exits(0).stdout, "colour = 0.25\n");
    update.run("spirv-review run x/exchanged --example report.json").exits(2).says("no example for x/exchanged");
    update.run("spirv-review run x/product --entry-point other").exits(2).says("there is no entry point other");
    update.run("echo '[1]' | spirv-review run x/product --example -").exits(2).says("neither inputs nor buffers");
}

#[test]
fn a_wrong_value_in_a_right_rule_has_its_own_row_and_is_the_first_example() {
    let files = shifts(3);
    let shown = Output::of(&mut shell(files.path(), "spirv-review diff old new --patterns --prove")).exits(1).stdout;
    let lines = Vec::from_iter(shown.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    for expected in [
        "- %1 = OpIMul i32 $a i32(4)",
        "3 ×1 differs",
        "2 ×3 proved",
        "example: wrong",
        "+ %y = OpShiftLeftLogical %int %x %c3 ⇒ 8",
    ] {
        assert!(lines.iter().any(|line| line == expected), "{expected}\n{shown}");
    }
}

#[test]
fn accepting_a_rule_or_what_is_proved_leaves_the_file_that_differs() {
    let pattern = "$(spirv-review diff old new --format json | jq -r '.patterns[0].id')";
    for choice in ["--proved".to_owned(), format!("--pattern {pattern}"), format!("--family {pattern}")] {
        let files = shifts(3);
        let outcome =
            Output::of(&mut shell(files.path(), &format!("spirv-review accept new old {choice} --format json")))
                .exits(1)
                .json();
        assert_eq!(
            (outcome["written"].as_array().unwrap().len(), &outcome["left"]),
            (3, &serde_json::json!(["wrong"])),
            "{choice}"
        );
    }
    // A commit that means to change behaviour takes one decision.
    let files = shifts(0);
    Output::of(&mut shell(files.path(), &format!("spirv-review accept new old --pattern {pattern}"))).exits(0);
}

#[test]
fn a_proof_does_not_accept_what_it_says_nothing_of() {
    let (old, new) = (integer_shader("OpIMul %int %x %c2"), integer_shader("OpIAdd %int %x %x"));
    let cases = [
        ("plain", new.clone()),
        ("text", format!("warning: slow\n{new}")),
        ("name", new.replace("\"result\"", "\"outcome\"")),
        ("capability", new.replace("OpMemoryModel", "OpCapability Int64\nOpMemoryModel")),
        ("version", new.replace("1.3", "1.2")),
        ("marked", format!("Validation failed\n{new}")),
    ];
    let files = folder(&[]);
    cases
        .iter()
        .for_each(|(name, new)| write(files.path(), &[(&format!("old/{name}"), &old), (&format!("new/{name}"), new)]));
    let outcome =
        Output::of(&mut shell(files.path(), "spirv-review accept new old --proved --format json")).exits(1).json();
    assert_eq!(outcome["written"], serde_json::json!(["plain"]));
}

#[test]
fn source_code_is_compiled_and_cannot_include_a_file() {
    let is_installed = std::process::Command::new("glslangValidator").arg("--version").output().is_ok();
    assert!(is_installed || std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "glslang is not installed");
    if !is_installed {
        return eprintln!("skipped: glslang is not installed");
    }
    let shader = |value: &str| {
        format!(
            "#version 450\nlayout(local_size_x = 1) in;\nlayout(binding = 0) buffer Data {{ int x; }} data;\nvoid main() {{\n  data.x = {value};\n}}\n"
        )
    };
    let files = folder(&[("secret", "#error the file was read\n")]);
    let include = format!(
        "#extension GL_GOOGLE_include_directive : require\n#include \"{}\"\nvoid main",
        files.path().join("secret").display()
    );
    for (name, new) in [
        ("a-same", shader("data.x + data.x")),
        ("b-other", shader("data.x * 3")),
        ("c-including", shader("data.x + data.x").replace("void main", &include)),
        ("d-renamed", shader("data.x + data.x").replace("Data", "Numbers")),
    ] {
        write(files.path(), &[(&format!("old/{name}"), &shader("data.x * 2")), (&format!("new/{name}"), &new)]);
    }
    let run = |command: &str| {
        Output::of(&mut shell(
            files.path(),
            &format!("spirv-review {command} --glslang glslangValidator --format json"),
        ))
    };
    let report = run("diff old new --prove").exits(1).json();
    let behaviours = Vec::from_iter((0..4).map(|file| &report["files"][file]["behaviour"]));
    assert_eq!(Vec::from_iter(behaviours.iter().map(|it| &it["result"])), ["proved", "differs", "unknown", "proved"]);
    assert!(behaviours[0]["compiler"].as_str().unwrap().starts_with("glslangValidator 1"));
    assert_eq!(behaviours[2]["reason"], "the new file is not compiled: it may include another file");
    assert_eq!(run("accept new old --proved").exits(1).json()["written"], serde_json::json!(["a-same"]));
}
