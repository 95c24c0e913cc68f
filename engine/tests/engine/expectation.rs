//! The assertion for a compiler's own tests, run as such a test would be.

use crate::*;
use std::path::Path;
use std::process::Command;

fn compiled() -> String {
    body("%sum = OpFAdd %float %one %two; OpStore %x %sum")
}

#[test]
#[ignore = "the test below runs it"]
fn a_compilers_test() {
    spirv_review_engine::assert_equivalent(std::env::var("EXPECTATION").unwrap(), compiled());
}

/// Whether it passed, and what it printed.
fn run(expectation: &Path, update: &str) -> (bool, String) {
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--ignored", "a_compilers_test"]).env("EXPECTATION", expectation).env("SPIRV_REVIEW_UPDATE", update);
    let output = test.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn it_passes_a_renumbering_and_shows_or_writes_a_change() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("expectation-{}", std::process::id()));
    let file = folder.join("sum.spvasm");
    assert!(matches!(run(&file, ""), (false, text) if text.contains("sum.spvasm is missing")));
    assert!(run(&file, "1").0);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), compiled());

    let renumbered = compiled().replace("%sum", "%70");
    std::fs::write(&file, &renumbered).unwrap();
    assert!(run(&file, "").0 && run(&file, "1").0);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), renumbered);

    std::fs::write(&file, edited(&renumbered, "OpFAdd", "OpFSub")).unwrap();
    let (has_passed, text) = run(&file, "0");
    assert!(!has_passed && text.contains("-%sum = OpFSub") && text.contains("+%sum = OpFAdd"), "{text}");
    assert!(run(&file, "1").0);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), compiled());
    std::fs::remove_dir_all(folder).unwrap();
}
