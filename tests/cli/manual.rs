//! What the manual shows keeps working.

use crate::support::*;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn page(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The commands in a text, without their comments.
fn commands(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.trim_start_matches("$ ").split(" #").next().unwrap().trim_end());
    lines.filter(|line| line.starts_with("spirv-review ") && !line.contains(" is a "))
}

#[test]
fn every_command_and_flag_that_the_manual_shows_exists() {
    let docs = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).map(std::fs::read_to_string);
    let manual = page("README.md") + &String::from_iter(pages.map(Result::unwrap));
    let scratch = folder(&[]);
    assert!(commands(&manual).count() > 40);
    for line in commands(&manual) {
        // The arguments before it are parsed first, and one that is unknown is an error.
        let variables = "ARTIFACT=a NUMBER=1 COMMIT=a CHANGE=1 PATCH_SET=1";
        Output::of(&mut shell(scratch.path(), &format!("{variables}; {line} --help"))).exits(0);
    }
}

#[test]
fn the_examples_on_the_demo_do_what_they_say() {
    let scratch = folder(&[]);
    let run = |line: &str| Output::of(shell(scratch.path(), line).env("XDG_STATE_HOME", scratch.path().join("state")));
    run(&format!("cp -r '{ROOT}/demo' demo && cp -r demo/baseline expected")).exits(0);
    let readme = page("README.md");
    let [diff, accept] = ["diff", "accept"]
        .map(|name| commands(&readme).find(|line| line.starts_with(&format!("spirv-review {name} demo/"))).unwrap());

    let report = run(diff).exits(1).says("3 behave differently");
    let behaviour = page("docs/behaviour.md");
    let example = behaviour.lines().find(|line| line.contains("sprite_vec3.spvasm: differs")).unwrap();
    let rules = page("docs/rules.md");
    let rule = rules.split("```\n").nth(1).unwrap();
    for line in rule.lines().chain([example.trim_end_matches('…')]) {
        assert!(report.stdout.contains(line), "{line}");
    }
    run(accept).exits(1);
    let is_accepted =
        |path: &str| run(&format!("cmp demo/outputs/{path}.spvasm expected/{path}.spvasm")).stdout.is_empty();
    assert_eq!(["vertex/sprite_vec2", "vertex/sprite_vec3"].map(is_accepted), [true, false]);
}

#[test]
fn the_manuals_test_of_a_compiler_passes_on_a_renumbering() {
    let expected = folder(&[("blur.spvasm", &shader("OpFAdd", 0, 1))]);
    spirv_review_engine::assert_equivalent(expected.path().join("blur.spvasm"), shader("OpFAdd", 0, 20));
    spirv_review_behaviour::assert_behaves_alike(
        integer_shader("OpIMul %int %x %c4"),
        integer_shader("OpShiftLeftLogical %int %x %c2"),
    );
}
