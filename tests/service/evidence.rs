//! Validation, sources, size, search and blame on the service.

use crate::cluster::sql;
use crate::support::*;
use serde_json::json;

fn listed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

fn approve_on_the_page(service: &Service, run: &str) {
    let seen = service.get(&format!("/runs/{run}"))["last_decision"].to_string();
    let form = [("kind", "approve"), ("all", "true"), ("seen", &seen), ("here", "/"), ("next", "/")];
    let request =
        service.http.post(format!("{}/runs/{run}/decisions", service.url)).bearer_auth(ADMIN_TOKEN).form(&form);
    request.send().unwrap().error_for_status().unwrap();
}

#[test]
fn a_newly_invalid_file_comes_first_and_is_left_out_in_bulk() {
    let Some(tools) = khronos_tools() else { return };
    let service = Service::with_project(&tools);
    let [add, multiply, broken] = ["OpFAdd", "OpFMul", "OpIAdd"].map(|opcode| valid_shader(opcode, 1));
    let upload = |flags| service.upload(&[("a", &add), ("z", &add)], &[("a", &multiply), ("z", &broken)], flags);
    let run = upload(&["--optimise"]);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "validation"), ["valid", "newly-invalid"]);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "optimised"), ["different", "not-optimised"]);
    let summary = service.page(&format!("/api/v1/runs/{run}/summary.md"));
    assert!(
        summary.find("1 file is newly invalid").unwrap() < summary.find("2 files: 2 changed").unwrap(),
        "{summary}"
    );
    assert!(service.page(&format!("/runs/{run}")).contains("Approve all but the newly invalid (1)"));
    let first = service.page(&format!("/runs/{run}/next"));
    let (instruction, complaint) = (first.find(">OpIAdd</mark>").unwrap(), first.find("talk complaint").unwrap());
    assert_eq!(first[instruction..complaint].matches("<tr").count(), 1, "{first}");

    approve_on_the_page(&service, &run);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "state"), ["approved", "pending"]);
    service.api("PATCH /projects/compiler", json!({"allow_bulk_invalid": false}));
    let in_bulk = |run: &str, flags: &[&str]| service.cli(&[&["approve", run, "--all"], flags].concat());
    in_bulk(&run, &["--except-invalid=false"]).says("warning: this leaves out 1 newly invalid file").says("pending");
    service.cli(&["approve", &run, "--path", "z"]).says("passed");
    service.api("PATCH /projects/compiler", json!({"allow_bulk_invalid": true}));
    let run = upload(&[]);
    in_bulk(&run, &[]).says("warning: this leaves out 1 newly invalid file").says("pending");
    in_bulk(&run, &["--except-invalid"]).says("pending");
    let by_api = service.api(&format!("POST /runs/{run}/decisions"), json!({"kind": "approve", "all": true}));
    assert_eq!(by_api["run"]["status"], "pending");
    in_bulk(&run, &["--except-invalid=false"]).says("warning: this approves 1 newly invalid file").says("passed");
}

#[test]
fn a_large_run_is_reviewed_while_it_is_validated_and_cannot_pass_before() {
    let scratch = folder(&[]);
    // It holds every module back until the gate opens, and objects to those that have the name `wrong`.
    let script = format!(
        "cd {}; until [ -e gate ]; do sleep 0.05; done; echo >>calls\n\
         if grep -qa wrong; then echo 'error: line 4: No good' >&2; exit 1; fi",
        scratch.path().display()
    );
    let service = Service::with_project(&[&fake_validator(scratch.path(), &script)]);
    let side = |opcode| Vec::from_iter((0..70).map(|index| (format!("{index:02}"), valid_shader(opcode, 1 + index))));
    let (old, mut new) = (side("OpFAdd"), side("OpFMul"));
    new[69].1 = new[69].1.replace("colour", "wrong");
    let run = service.upload(&listed(&old), &listed(&new), &[]);
    approve_on_the_page(&service, &run);
    let waiting = service.get(&format!("/runs/{run}"));
    assert_eq!(
        [&waiting["status"], &waiting["pending"], &waiting["validating"]],
        [&json!("pending"), &json!(0), &json!(true)]
    );

    write(scratch.path(), &[("gate", "")]);
    eventually("validation ends", || service.get(&format!("/runs/{run}"))["validating"] == false);
    assert_eq!(service.column(&format!("/runs/{run}/changes?state=pending"), "path"), ["69"]);
    service.cli(&["approve", &run, "--path", "69"]).says("passed");

    let calls = || std::fs::read(scratch.path().join("calls")).unwrap().len();
    let (before, again) = (calls(), service.upload(&listed(&old), &listed(&new), &[]));
    eventually("validation ends", || service.get(&format!("/runs/{again}"))["validating"] == false);
    assert_eq!((before, calls()), (140, 140));
}

#[test]
fn without_a_validator_a_run_says_so_and_its_sources_are_shown() {
    let service = Service::start();
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    let files =
        folder(&[("out/a.out", &old), ("out/b.out", &old), ("out/c.out", &old), ("a", "x + y"), ("b", "<same>")]);
    service
        .shell(files.path(), "git init -q -b main && git add -A && git commit -qm first && git checkout -qb topic")
        .exits(0);
    write(files.path(), &[("out/a.out", &new), ("out/b.out", &new), ("a", "x * y")]);
    write(
        files.path(),
        &[("spirv-review.toml", "project = 'compiler'\noutputs = 'out'\ngit-base = 'main'\nsources = ['*.out=../*']")],
    );
    let upload = service.shell(files.path(), "git commit -qam second && spirv-review upload --wait").exits(3);
    upload
        .says("Not validated: on the service, spirv-val was not found; install")
        .says("The source changed too for 1 file");
    service.shell(files.path(), "spirv-review diff --git main..topic").exits(1).says("its source changed too: a");
    assert_eq!(service.column("/runs/1/changes", "validation"), ["not-validated"; 2]);
    assert_eq!(service.column("/runs/1/changes?source_changed=false", "path"), ["b.out"]);
    assert!(service.page("/runs/1").contains("Files that only the compiler changed"));
    assert!(
        service.page("/runs/1/changes/1").contains("changed too")
            && service.page("/runs/1/changes/2").contains("same&#62;")
    );
    service.operate(&["verify"]).exits(0);

    assert_eq!(service.column("/runs/1/search?words=OpFMul", "path"), ["a.out", "b.out"]);
    let pattern = &service.column("/runs/1/patterns", "id")[0];
    assert_eq!(service.column(&format!("/runs/1/search?pattern={pattern}"), "path"), ["c.out"]);
    assert!(service.page(&format!("/runs/1/search?pattern={pattern}")).contains("is still in 1 unchanged file"));
    assert_eq!(service.get(&format!("/runs/1/patterns/{pattern}/evidence"))["measures"]["new"]["words"], 10);
}

#[test]
fn the_baseline_branch_has_a_size_and_its_lines_have_their_reviewers() {
    let service = Service::start();
    let grown = shader("OpFMul", 0, 40).replace("OpReturn", "OpStore %41 %48\nOpReturn");
    let versions = [shader("OpFAdd", 0, 1), shader("OpFMul", 0, 20), shader("OpFMul", 0, 30), grown];
    for (index, pair) in versions.windows(2).enumerate() {
        let origin = ["--branch", "main", "--commit", &format!("c{index}")];
        let run =
            service.upload(&[("a", &pair[0]), ("b", &versions[0])], &[("a", &pair[1]), ("b", &versions[0])], &origin);
        service.cli(&["approve", &run, "--all", "-m", &format!("reason {run}")]).exits(0);
    }
    eventually("all is measured", || sql(&service, "select id from jobs").is_empty());
    let plot = service.page("/projects/compiler/size");
    assert!(
        plot.contains("<a href=\"/runs/3\" aria-label=\"Run 3\"><circle")
            && plot.contains("Run 3: 37 instructions, +1"),
        "{plot}"
    );
    let blame = service.page("/projects/compiler/blame?path=a");
    let credit = |code: &str| blame.split("<tbody>").find(|stretch| stretch.contains(code)).unwrap();
    assert!(
        credit("OpFMul").contains("reason 1")
            && credit("OpStore %41 %48").contains("reason 3")
            && credit("OpLoad").contains("Older")
    );
    assert_eq!(service.column("/runs/3/changes?sort=growth", "path"), ["a"]);
}
