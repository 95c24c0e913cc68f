use crate::support::*;
use crate::team::{STORED, Team};
use serde_json::{Value, json};

fn pulled(team: &Team, arguments: &str) -> String {
    team.service
        .shell(team.path(), &format!("spirv-review pull build --delete {arguments} && cat build/*"))
        .exits(0)
        .stdout
}

#[test]
fn what_is_not_approved_stays_out_of_the_baseline_and_pending_in_later_runs() {
    let team = Team::new(STORED, &[]);
    team.commit(&[("shaders/a", "OpFMul"), ("shaders/b", "OpFDiv")]);
    let first = team.ci_on_main();
    team.service.cli(&["approve", &first.run, "--path", "a"]).exits(0);
    team.commit(&[("first-id", "30")]);
    let second = team.ci_on_main();
    team.waits(&second, &["b"]);
    assert!(pulled(&team, "").contains("OpFMul") && !pulled(&team, "").contains("OpFDiv"));

    team.review(&second, &["b"]);
    assert!(pulled(&team, "").contains("OpFDiv"));
    assert_eq!(team.service.column("/projects/compiler/history?path=b", "commit")[0], first.commit);
    assert_eq!(team.service.column("/projects/compiler/history?path=b", "state"), ["approved", "approved"]);
}

#[test]
fn runs_that_finish_out_of_order_never_move_the_baseline_backwards() {
    let team = Team::new(STORED, &[]);
    for (number, file, opcode) in [(1, "a", "OpFMul"), (2, "b", "OpFDiv")] {
        team.branch("topic", "main", &[(&format!("shaders/{file}"), opcode)]);
        team.service.cli(&["approve", &team.ci(Some(number), "topic", "").run, "--path", file]).exits(0);
        team.git("merge -q --no-ff -m merge topic");
    }
    let newer = team.ci_on_main();
    team.passes(&newer);
    let older = team.ci_at(&team.git("rev-parse main^"), None, "main", "");
    team.passes(&older);
    assert_eq!(team.service.get("/projects/compiler/baseline")["commit"], newer.commit);
    assert!(
        pulled(&team, "").contains("OpFDiv")
            && !pulled(&team, &format!("--commit {}", older.commit)).contains("OpFDiv")
    );

    team.branch("next", "main", &[]);
    let next = team.service.get(&format!("/runs/{}", team.ci(Some(3), "next", "").run));
    assert_eq!(
        (next["baseline_run_id"].to_string(), &next["summary"]["verdicts"]),
        (newer.run, &json!({"identical": 2}))
    );
}

#[test]
fn a_shallow_clone_is_told_how_to_deepen() {
    let team = Team::new(STORED, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    team.commit(&[]);
    team.branch("main", "main", &[]);
    let clone = folder(&[]);
    let run = |script: &str| team.service.shell(clone.path(), script);
    run(&format!("git clone -q --depth 1 --no-single-branch -b topic file://{} .", team.path().display())).exits(0);
    let uploads = ["spirv-review upload shaders", "spirv-review upload shaders --git-base origin/main"];
    for upload in uploads {
        run(upload).exits(2).says("git fetch --unshallow");
    }
    run("git fetch -q --unshallow").exits(0);
    run(&format!("{} --wait", uploads[0])).exits(3).says("the nearest ancestor with a run on main");
    run(&format!("{} --wait", uploads[1]))
        .exits(3)
        .says("the merge base with origin/main")
        .says("1 changed, 1 identical");
}

#[test]
fn expectations_in_git_may_have_another_folder_and_suffix_in_each_suite() {
    let service = Service::start();
    let config = "project = 'compiler'\r\ngit-base = 'main'\r\nignore = ['flaky*']\r\n\r\n[suites.wgsl]\r\noutputs = 'out'\r\nexpectations = 'test'\r\n\
        output-suffix = '.spv'\r\nexpected-suffix = '.expected'\r\n[suites.other]\r\noutputs = 'none'";
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    let repository = folder(&[("test/x/a.expected", &old), ("test/x/a.wgsl", "source"), ("test/flaky.expected", &old)]);
    let utf16: Vec<u8> = format!("\u{feff}{config}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(repository.path().join("spirv-review.toml"), utf16).unwrap();
    let run = |script: &str| service.shell(repository.path(), script);
    run("git init -qb main && git add -A && git commit -qm first && git checkout -qb topic").exits(0);
    write(
        repository.path(),
        &[("test/x/a.expected", &new), ("out/x/a.spv", &new), ("out/log", "noise"), ("out/flaky2.spv", "")],
    );
    run("git commit -qam second && cd test && spirv-review upload --suite wgsl --wait")
        .exits(3)
        .says("1 file: 1 changed");
    assert_eq!(service.column("/runs/1/changes", "path"), ["x/a.expected"]);

    run("spirv-review upload").exits(2).says("give --suite with one of those in spirv-review.toml: other, wgsl");
    run("spirv-review upload --suite wgsl --expectations tests").exits(2).says("git has no folder tests");
    run("spirv-review upload --suite wgsl --git-base nowhere").exits(2).says("git does not know nowhere");
    run("echo 'outptus = 1' > spirv-review.toml && spirv-review upload").exits(2).says("unknown field `outptus`");
    run("printf '\n\noutputs' > spirv-review.toml && spirv-review upload").exits(2).says("line 3");
}

#[test]
fn a_renamed_file_is_one_change_that_needs_its_own_approval() {
    let service = Service::start();
    let [add, sub, div] = ["OpFAdd", "OpFSub", "OpFDiv"].map(|opcode| shader(opcode, 0, 1));
    let baseline =
        [("same", &*add), ("renumbered", &sub), ("old/moved", "one\n"), ("edited", &div), ("gone", "text\n")];
    let outputs = [
        ("same2", &*add),
        ("renumbered2", &shader("OpFSub", 0, 9)),
        ("new/moved", "two\n"),
        ("edited2", &shader("OpFMul", 0, 9)),
        ("fresh", "other\n"),
    ];
    let run = service.upload(&baseline, &outputs, &["--branch", "main"]);
    let changes = format!("/runs/{run}/changes");
    assert_eq!(service.column(&changes, "old_path"), ["edited", "null", "null", "old/moved", "renumbered", "same"]);
    for pattern in service.column(&format!("/runs/{run}/patterns"), "id").iter().filter(|id| *id != "renamed-file") {
        service.cli(&["approve", &run, "--pattern", pattern]).exits(0);
    }
    assert_eq!(service.get(&format!("/runs/{run}"))["pending"], 4);
    assert!(service.page(&format!("/runs/{run}/patterns/renamed-file")).contains("old/* → new/*"));
    service.cli(&["approve", &run, "--pattern", "renamed-file"]).exits(0).says("passed");

    let tree = folder(&baseline);
    service.shell(tree.path(), "spirv-review apply 1 . && spirv-review apply 1 .").exits(0);
    assert_eq!(contents(tree.path()), contents(folder(&outputs).path()));
    service.upload(&outputs, &[("edited3", &shader("OpFMul", 0, 20))], &["--branch", "main"]);
    assert_eq!(service.column("/projects/compiler/history?path=edited3", "old_path"), ["edited2", "edited"]);
}

#[test]
fn a_retried_shard_replaces_its_earlier_try_and_a_partial_run_removes_nothing() {
    let service = Service::start();
    let baseline = [("a", "a"), ("b", "b"), ("c", "c")];
    let shard =
        |shard: &str, outputs: Files| service.upload(&baseline, outputs, &["--key", "build-1", "--shard", shard]);
    let run = shard("1/2", &[("a", "crashed"), ("core", "dump")]);
    service.cli(&["approve", &run, "--all"]).exits(2).says("run_not_ready");
    assert_eq!([shard("1/2", &[("a", "a")]), shard("2/2", &[("b", "flaked"), ("c", "c")])], [&*run, &*run]);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "path"), ["b"]);

    let retried = shard("2/2", &baseline[1..]);
    assert_eq!([service.status(&run), service.status(&retried)], ["pending", "passed"]);
    shard("1/2", &[("a", "one")]);
    service
        .cli(&["status", &shard("2/2", &[("a", "other")])])
        .exits(2)
        .says("two shards have a different output at \"a\"");

    assert_eq!(service.status(&service.upload(&baseline, &baseline[..1], &["--partial"])), "passed");
    assert_eq!(service.status(&service.upload(&baseline, &baseline[..1], &[])), "pending");
    service
        .shell(folder(&baseline).path(), "spirv-review upload . --project compiler --shard 1/2")
        .exits(2)
        .says("--key");
}

#[test]
fn a_forks_artifact_is_uploaded_by_a_trusted_job_and_moves_no_baseline() {
    let team = Team::new(STORED, &[]);
    team.branch("stranger", "main", &[("spirv-review.toml", "partial = true")]);
    let commit = team.git("rev-parse HEAD && git checkout -q main");
    let event = json!({"workflow_run": {"event": "pull_request", "head_sha": commit, "head_branch": "main", "pull_requests": [],
        "head_repository": {"full_name": "stranger/compiler"}, "repository": {"full_name": "team/compiler"}}});
    let artifact = folder(&[("a", &shader("OpFMul", 0, 1))]);
    write(team.path(), &[("event.json", &event.to_string())]);
    let trusted_job = |arguments: &str| {
        let script = format!(
            "GITHUB_ACTIONS=true GITHUB_EVENT_NAME=workflow_run GITHUB_EVENT_PATH=event.json GITHUB_REF=refs/heads/main \
            spirv-review upload {} --wait --format json {arguments}",
            artifact.path().display()
        );
        team.service.shell(team.path(), &script)
    };
    trusted_job("").exits(2).says("give --pull-request");
    trusted_job("--pull-request 5 --commit 0123456789").exits(2).says("git fetch origin 0123456789");
    let run = trusted_job("--pull-request 5").exits(3).json();
    assert_eq!((&run["from_fork"], &run["on_baseline_branch"]), (&json!(true), &json!(false)));
    assert_eq!(run["summary"]["verdicts"], json!({"changed": 1, "removed": 1}));
    team.forge.shows(&commit, "pending");
    team.service.cli(&["approve", &run["id"].to_string(), "--all"]).exits(0);
    assert!(!pulled(&team, "").contains("OpFMul"));

    std::os::unix::fs::symlink(team.path().join("event.json"), artifact.path().join("secret")).unwrap();
    trusted_job("--pull-request 5").exits(2).says("is a link");
    let unnumbered = json!({"from_fork": true, "branch": "main", "outputs": {"a": "0".repeat(64)}});
    assert_eq!(team.service.call(Some(ADMIN_TOKEN), "POST /projects/compiler/runs", unnumbered).0, 422);
    assert_eq!(team.service.call(Some(ADMIN_TOKEN), "GET /projects/compiler/baseline?suite=other", Value::Null).0, 404);
}
