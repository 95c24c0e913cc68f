//! `diff --prove` and `run`.

use crate::support::update::Update;
use crate::support::valid_shader;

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
        output.says("Behaviour: 1 proved, 1 differs").says("colour was 1 and is 0.25, from line 17");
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
