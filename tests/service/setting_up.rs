//! `init`, `doctor` and the manual's recipes.

use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::{Forge, TOKEN};
use crate::support::*;

const COMMIT: &str =
    "git init -qb trunk && git add -A && git commit -qm first && git update-ref refs/remotes/origin/trunk trunk";

#[test]
fn init_writes_settings_that_work_and_doctor_says_how_to_fix_each_fault() {
    let (service, module) = (Service::start_with(&ALLOW_LOOPBACK), shader("OpFAdd", 0, 1));
    let repository = folder(&[
        ("test/tint/x/a.wgsl.expected.spvasm", &module),
        ("test/tint/y/b.wgsl.expected.spvasm", &module),
        ("test/tint/y/b.wgsl.expected.msl", "text"),
        ("test/tint/y/b.wgsl", "text"),
        ("results/c.frag.out", "c.frag\n// Module Version 10000\n"),
        ("src/writer_test.cc", &module),
        (".github/CODEOWNERS", ""),
    ]);
    let run = |script: &str| service.shell(repository.path(), script);
    run(COMMIT).exits(0);
    let init = "spirv-review init --project compiler --run 'make: \"it\"'";
    run(&format!("cd src && {init}"))
        .exits(0)
        .says("Found 3 files in test/tint/, named *.expected.*")
        .says("Left out 1 file in results/");
    run("cat .github/workflows/*")
        .says(r#"branches: ["trunk","#)
        .says(r#"run: "make: \"it\"""#)
        .says(r#"expectations: "test/tint""#);
    run(init).exits(2).says("spirv-review.toml is there already");
    run(&format!("{init} --force --ci gitlab && cat .gitlab/*")).exits(0).says(&format!("aud: \"{}\"", service.url));

    run("SPIRV_REVIEW_URL=nowhere spirv-review doctor").exits(1).says("PROBLEM address  set url in spirv-review.toml");
    run("spirv-review doctor").exits(1).says("PROBLEM token    check the project's name");
    service.cli(&["project", "create", "compiler"]).exits(0);
    let as_viewer = format!("SPIRV_REVIEW_TOKEN={} spirv-review doctor", service.token("compiler", "viewer"));
    run(&as_viewer).exits(1).says("PROBLEM role     make a token").says("the project's baseline branch is main");
    service.api("PATCH /projects/compiler", serde_json::json!({"baseline_branch": "trunk"}));
    let forge = Forge::connect(&service, "gitlab");
    forge.save(&service, "team/compiler", "expired");
    run("spirv-review doctor").exits(1).says("PROBLEM forge").says("The token is wrong");
    forge.save(&service, "team/compiler", TOKEN);
    run("spirv-review doctor").exits(0).says("ok      baseline 3 files at");

    write(repository.path(), &[("test/tint/x/a.wgsl.expected.spvasm", &shader("OpFMul", 0, 1))]);
    run("git checkout -qb topic && git add -A && git commit -qm second && spirv-review upload --wait")
        .exits(3)
        .says("2 changed, 2 identical");
    run("git clone -q --depth 1 file://$PWD shallow && cd shallow && spirv-review doctor")
        .exits(1)
        .says("git fetch --unshallow");
    run("sed -i.old /git-base/d spirv-review.toml && spirv-review doctor").exits(1).says("upload once on trunk");
}

#[test]
fn the_glslang_recipe_gets_past_failing_tests_and_takes_what_both_test_runners_write() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ci.md")).unwrap();
    let recipe = manual.split_once("# glslang").unwrap().1.split_once("\n\n").unwrap().0.split_once('\n').unwrap().1;
    let (service, repository) = (
        Service::start(),
        folder(&[
            ("Test/baseResults/gtest.out", "old"),
            ("Test/baseResults/script.out", "old"),
            ("build/gtests/glslangtests", "#!/bin/sh\necho new > Test/baseResults/gtest.out; exit 1"),
            (
                "Test/runtests",
                "#!/bin/sh\nmkdir -p localResults; echo new | tee localResults/script.out > localResults/scratch.spv; exit 1",
            ),
        ]),
    );
    service.cli(&["project", "create", "glslang"]).exits(0);
    let run = |script: &str| service.shell(repository.path(), script);
    run(&format!("chmod +x build/gtests/* Test/runtests && {}", COMMIT.replace("trunk", "main"))).exits(0);
    run(&format!("set -e; git checkout -qb topic; git commit -qm second --allow-empty\n{recipe}"))
        .exits(3)
        .says("2 files: 2 changed");
}

#[test]
fn the_job_for_gitlab_starts_no_pipeline_of_its_own_and_names_a_branchs_merge_request() {
    let (service, repository) = (Service::start(), folder(&[("tests/a.spvasm", &shader("OpFAdd", 0, 1))]));
    let run = |script: &str| service.shell(repository.path(), script);
    run(&format!("{} && git remote add origin .", COMMIT.replace("trunk", "main"))).exits(0);
    let by_rule = "test:\n  rules:\n    - if: $CI_PIPELINE_SOURCE == \"merge_request_event\"\n";
    let by_workflow = by_rule.replace("test:", "workflow:");
    let mut job = String::new();
    for (pipeline, needs_rules) in
        [(by_rule, true), (&by_workflow, false), ("# No merge_request_event\ntest:\n", false)]
    {
        write(repository.path(), &[(".gitlab-ci.yml", pipeline)]);
        job =
            run("spirv-review init --project compiler --run true --force >/dev/null && cat .gitlab/*").exits(0).stdout;
        assert_eq!(job.contains("\n  rules:\n    - if:"), needs_rules, "{pipeline}");
    }

    let steps = job.split_once("  script:\n").unwrap().1.lines().filter_map(|line| line.strip_prefix("    - "));
    let script = Vec::from_iter(steps).join("\n");
    let in_pipeline = |branch: &str| {
        let variables = "GITLAB_CI=true CI_DEFAULT_BRANCH=main CI_OPEN_MERGE_REQUESTS='team/compiler!7'";
        run(&format!("set -e; export {variables} CI_COMMIT_BRANCH={branch}\n{script}")).exits(0);
    };
    in_pipeline("main");
    run("git checkout -qb topic && git commit -qm second --allow-empty").exits(0);
    in_pipeline("topic");
    assert_eq!(service.column("/projects/compiler/runs", "pull_request"), ["7", "null"]);
}

#[test]
fn init_finds_every_output_of_the_known_compilers_and_touches_no_file_of_theirs() {
    let (module, listing) = (shader("OpFAdd", 0, 1), "// Module Version 10000\n");
    let layouts: [(Files, &[&str]); 4] = [
        (
            &[("Test/a.frag", ""), ("Test/baseResults/a.frag.out", listing), ("Test/baseResults/b.frag.out", "")],
            &["a.frag.out", "b.frag.out"],
        ),
        (
            &[
                ("test/tint/a.spvasm", &module),
                ("test/tint/b.spvasm", &module),
                ("test/tint/a.spvasm.expected.msl", ""),
                ("test/tint/c.wgsl.expected.spvasm", &module),
            ],
            &["a.spvasm.expected.msl", "c.wgsl.expected.spvasm"],
        ),
        (
            &[
                ("naga/tests/in/spv/a.spvasm", &module),
                ("naga/tests/out/msl/a.msl", ""),
                ("naga/tests/out/spv/a.spvasm", &module),
                ("naga/tests/out/ir/a.ron", ""),
            ],
            &["ir/a.ron", "msl/a.msl", "spv/a.spvasm"],
        ),
        (
            &[
                ("shaders/asm/a.asm.frag", &module),
                ("shaders/asm/b.asm.frag", &module),
                ("reference/shaders/asm/a.asm.frag", ""),
            ],
            &["shaders/asm/a.asm.frag"],
        ),
    ];
    for (files, outputs) in layouts {
        let repository = folder(&[files, &[(".github/workflows/shaders.yml", "theirs")]].concat());
        let run = |script: &str| Output::of(&mut shell(repository.path(), script));
        run(&format!("{COMMIT} && spirv-review init --url http://review.test && git diff --quiet")).exits(0);
        let change_all = "for file in $(git ls-files); do echo more >>$file; done";
        let report = run(&format!("{change_all}; spirv-review accept --all --dry-run --format json")).json();
        let chosen = Vec::from_iter(report["written"].as_array().unwrap().iter().map(|path| path.as_str().unwrap()));
        assert_eq!(chosen.len(), outputs.len(), "{chosen:?}");
        assert!(outputs.iter().all(|output| chosen.iter().any(|path| path.ends_with(output))), "{chosen:?}");
        let init_again = "echo '# mine' >spirv-review.toml && spirv-review init --url http://review.test --force";
        run(init_again).exits(2).says("init did not write it");
    }
}
