//! A pattern's rule is the same in the tool, the API, the pages and the summary.

use crate::support::*;
use serde_json::json;

const RULE: [&str; 2] = ["- %1 = OpFAdd T1 $a $b", "+ %1 = OpFMul T1 $a $b"];

/// As people read it, with the one value that the type has.
const FILLED: [&str; 2] = ["- %1 = OpFAdd f32 $a $b", "+ %1 = OpFMul f32 $a $b"];

#[test]
fn a_rule_and_its_holes_are_shown_everywhere() {
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 20));
    let [rare_old, rare_new] = [&old, &new].map(|text| text.replace("0.5", "4"));
    let moved_too = shader("OpFMul", 1, 20);
    let files = folder(&[("old/a", &old), ("old/b", &old), ("old/c", &rare_old)]);
    write(files.path(), &[("new/a", &moved_too), ("new/b", &new), ("new/c", &rare_new)]);
    let service = Service::start();
    let run = service.upload_folders(&files.path().join("old"), &files.path().join("new"), &[]);

    let served = service.get(&format!("/runs/{run}/patterns"))["items"][0].clone();
    let report = Output::of(&mut shell(files.path(), "spirv-review diff old new --format json")).exits(1).json();
    for field in ["id", "title", "rule", "holes", "files", "edits"] {
        assert_eq!(served[field], report["patterns"][0][field], "{field}");
    }
    assert_eq!(served["rule"], json!(RULE));
    let values = &served["holes"][1]["values"];
    assert_eq!([&values[0]["value"], &values[1]["value"]], ["f32(4)", "f32(0.5)"]);

    let id = served["id"].as_str().unwrap();
    let page = service.page(&format!("/runs/{run}/patterns/{id}"));
    let summary = service.page(&format!("/api/v1/runs/{run}/summary.md"));
    let tool = ["--patterns", "--format markdown", "--format html"]
        .map(|flags| Output::of(&mut shell(files.path(), &format!("spirv-review diff old new {flags}"))).stdout);
    for text in [&page, &summary].into_iter().chain(&tool) {
        assert!(FILLED.iter().all(|line| text.contains(line)), "{text}");
    }
    let rare_variant = values[0]["variant"].as_str().unwrap();
    assert!(page.contains(&format!("variant={rare_variant}")));
    assert!(service.page(&format!("/runs/{run}/patterns/{id}?variant={rare_variant}")).contains("%float_4"));

    let change = &service.get(&format!("/runs/{run}/changes"))["items"][0]["id"];
    let marked_lines =
        |query: &str| service.page(&format!("/runs/{run}/changes/{change}{query}")).matches("code add own").count();
    assert_eq!([marked_lines(""), marked_lines(&format!("?light={id}"))], [0, 1]);
}

#[test]
fn generated_names_are_excused_only_in_runs_that_ask_and_a_shaders_outputs_share_a_page() {
    let service = Service::start();
    let code = |name: &str, value: &str| format!("int f() {{\n  int {name} = {value};\n  return {name};\n}}\n");
    let (old, shifted, edited) = (code("v_1", "g(1)"), code("v_2", "g(1)"), code("v_2", "-g(2)"));
    let baseline = [("a.wgsl.expected.hlsl", &*old), ("a.wgsl.expected.msl", &old), ("ba.wgsl.expected.msl", &old)];
    let outputs =
        [("a.wgsl.expected.hlsl", &*shifted), ("a.wgsl.expected.msl", &edited), ("ba.wgsl.expected.msl", &edited)];
    for (flags, verdict, patterns) in
        [(&[][..], "changed", 3), (&["--rename-temporaries"], "equivalent", 2), (&[], "changed", 3)]
    {
        let run = service.upload(&baseline, &outputs, flags);
        assert_eq!(service.column(&format!("/runs/{run}/changes"), "verdict"), [verdict, "changed", "changed"]);
        assert_eq!(service.column(&format!("/runs/{run}/patterns"), "id").len(), patterns);
    }
    let page = service.page("/runs/1/changes/1");
    let others = page.split_once("other outputs").unwrap().1;
    assert!(
        others.contains(">a.wgsl.expected.msl<") && others.contains("class=\"code add") && !others.contains("ba.wgsl")
    );
}
