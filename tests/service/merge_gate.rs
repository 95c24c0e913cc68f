//! Passes that must not happen and stalls that must not last, in a real repository.

use crate::support::*;
use crate::team::{Check, IN_GIT, STORED, Team};
use serde_json::{Value, json};

#[test]
fn a_commit_is_never_its_own_baseline_without_a_word() {
    let team = Team::new(IN_GIT, &[]);
    team.commit(&[("shaders/a", "OpFMul")]);
    team.git("update-ref refs/remotes/origin/main main && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");
    let commit = team.git("rev-parse HEAD");
    for arguments in [
        "",
        "--git-base origin/main",
        "--git-base origin/HEAD --branch main",
        &format!("--git-base {commit} --branch topic"),
        "--branch cut-from-main",
    ] {
        team.upload("", arguments).exits(3).says("where the runs on main left off");
    }
    for arguments in ["--git-base HEAD", "--git-base HEAD --branch main"] {
        team.upload("", arguments).exits(2).says("would compare this commit with itself");
    }
    team.service.cli(&["approve", &team.ci_on_main().run, "--all"]).exits(0);
    team.upload("", "--branch cut-from-main").exits(0).says("this very commit, which has passed on main");
    team.upload("", "--pull-request 1").exits(2).says("is in main already");
    team.upload("", "--baseline ./build").exits(2).says("would always pass");
    team.git("checkout -q --detach main^");
    team.upload("", "--git-base HEAD --suite other").exits(0).says("this very commit, which is the branch's first");
}

#[test]
fn what_was_approved_on_the_baseline_branch_and_reverted_is_reviewed_again() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        for opcode in ["OpFMul", "OpFAdd", "OpFMul", "OpFAdd"] {
            team.commit(&[("shaders/a", opcode)]);
            team.review(&team.ci_on_main(), &["a"]);
        }
    }
}

fn on_github(event: &str, reference: &str, team: &Team) -> String {
    let commit = team.git("rev-parse HEAD");
    format!("GITHUB_ACTIONS=true GITHUB_EVENT_NAME={event} GITHUB_REF={reference} GITHUB_SHA={commit}")
}

#[test]
fn approved_pull_requests_go_through_a_queue_and_only_what_nobody_saw_waits() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        for (number, file, opcode) in [(1, "a", "OpFMul"), (2, "b", "OpFDiv"), (3, "c", "OpFRem")] {
            team.branch(&format!("topic-{number}"), "main", &[(&format!("shaders/{file}"), opcode)]);
            team.review(&team.ci(Some(number), &format!("topic-{number}"), ""), &[file]);
        }
        team.git("checkout -qb queue main");
        let enter = |number: u32| {
            team.git(&format!("checkout -q queue && git merge -q --no-ff -m queued topic-{number}"));
            let reference = format!("refs/heads/gh-readonly-queue/main/pr-{number}-0123");
            Check::of(team.upload(&on_github("merge_group", &reference, &team), ""))
        };
        team.passes(&enter(1));
        team.passes(&enter(2));
        // Together they change a file in a way that none of them did alone.
        team.branch("topic-3", "topic-3", &[("shaders/d", "OpFMod")]);
        let last = enter(3);
        team.review(&last, &["d"]);
        team.git("checkout -q main && git merge -q queue");
        let before = format!("CI_COMMIT_BEFORE_SHA={}", team.git("rev-parse topic-1^"));
        team.passes(&Check::of(team.upload(&format!("GITLAB_CI=true CI_COMMIT_BRANCH=main {before}"), "")));
    }
}

#[test]
fn a_backport_is_compared_with_its_release_branch_and_needs_its_own_approval() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        team.service.api("PATCH /projects/compiler", json!({"release_branches": ["release/*"]}));
        let push = || Check::of(team.upload("GITLAB_CI=true CI_COMMIT_BRANCH=release/1", ""));
        team.branch("release/1", "main", &[("shaders/b", "OpFDiv")]);
        team.review(&push(), &["b"]);
        team.branch("fix", "main", &[("shaders/a", "OpFMul")]);
        team.review(&team.ci(Some(1), "fix", ""), &["a"]);

        // It also takes `b` back to what `main` has, which a comparison with `main` would hide.
        team.branch("backport", "release/1", &[("shaders/a", "OpFMul"), ("shaders/b", "OpFSub")]);
        let request = "GITLAB_CI=true CI_MERGE_REQUEST_IID=2 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=release/1";
        let backport = Check::of(team.upload(request, ""));
        team.git("checkout -q release/1 && git merge -q --squash backport && git commit -qm backported");
        let landed = push();
        team.waits(&landed, &["a", "b"]);
        team.review(&backport, &["a", "b"]);
        team.passes(&landed);

        let newest =
            |query: &str| team.service.get(&format!("/projects/compiler/baseline{query}"))["run_id"].to_string();
        assert_eq!([newest(""), newest("?branch=release/1")], ["1", &landed.run]);
        team.passes(&team.squash_merge("fix"));
    }
}

#[test]
fn on_github_the_target_branch_is_the_baseline_with_no_setting() {
    let team = Team::new(IN_GIT, &[]);
    team.branch("sdk", "main", &[("shaders/b", "OpFDiv")]);
    team.branch("backport", "sdk", &[("shaders/a", "OpFMul")]);
    let event = json!({"pull_request": {"number": 2, "head": {"sha": team.git("rev-parse HEAD")}}});
    write(team.path(), &[("event.json", &event.to_string())]);
    let variables =
        on_github("pull_request", "refs/pull/2/merge", &team) + " GITHUB_EVENT_PATH=event.json GITHUB_BASE_REF=sdk";
    team.waits(&Check::of(team.upload(&variables, "").says("the merge base with sdk")), &["a"]);
}

#[test]
fn naming_the_baseline_branch_late_or_renaming_it_keeps_the_earlier_runs() {
    let (service, repository) = (Service::start(), folder(&[("out/a", "one")]));
    let run = |script: &str| service.shell(repository.path(), script);
    let push = |branch: &str| {
        run(&format!(
            "git commit -qm next --allow-empty && spirv-review upload out --project compiler --wait --branch {branch}"
        ))
    };
    run("git init -q").exits(0);
    push("trunk").exits(3);
    service.cli(&["approve", "1", "--all"]).exits(0);
    for branch in ["trunk", "stable"] {
        service.api("PATCH /projects/compiler", json!({"baseline_branch": branch}));
        assert_eq!(service.get("/projects/compiler/baseline")["files"]["a"], hash("one"));
        push(branch).exits(0).says("1 identical");
    }
    service.cli(&["project", "create", "naga", "--baseline-branch", "trunk", "--release-branch", "v*"]).exits(0);
    let project = service.get("/projects/naga");
    assert_eq!((&project["baseline_branch"], &project["release_branches"]), (&json!("trunk"), &json!(["v*"])));
    let broken = service.call(Some(ADMIN_TOKEN), "PATCH /projects/naga", json!({"release_branches": ["["]}));
    assert_eq!((broken.0, broken.1["error"]["code"].clone()), (422, Value::from("invalid_request")));
}

const UPLOAD: &str = "spirv-review upload tests --project compiler --git-base main --wait";

#[test]
fn expectations_in_git_lfs_are_read_and_a_pointer_is_never_taken_for_one() {
    if !Output::of(&mut shell(std::path::Path::new("/"), "git lfs version")).stdout.contains("git-lfs") {
        assert!(std::env::var_os("SPIRV_REVIEW_REQUIRE_TOOLS").is_none(), "git-lfs is missing");
        return eprintln!("skipped: git-lfs is missing");
    }
    let (service, repository) = (Service::start(), folder(&[("tests/a", &shader("OpFAdd", 0, 1))]));
    let run = |script: &str| service.shell(repository.path(), script);
    run(
        "git init -qb main && git lfs install --local && git lfs track 'tests/*' && git add -A && git commit -qm first",
    )
    .exits(0);
    write(repository.path(), &[("tests/a", &shader("OpFAdd", 0, 20))]);
    run("git checkout -qb topic && git commit -qam second").exits(0);
    run(UPLOAD).exits(0).says("1 equivalent");
    run("spirv-review diff --git main..topic").exits(0);
    run(&format!("rm -r .git/lfs/objects && {UPLOAD}")).exits(2).says("git lfs fetch");
    run(&format!(
        "git cat-file blob HEAD:tests/a > tests/a && mkdir old && {}",
        UPLOAD.replace("--git-base main", "--baseline old")
    ))
    .exits(2)
    .says("a is a pointer to a file in Git LFS");
}

#[test]
fn expectations_in_a_submodule_are_those_of_the_commit_that_the_base_names() {
    let (service, repository) =
        (Service::start(), folder(&[("tests/own", "text"), ("tests/suite/deep/a", &shader("OpFAdd", 0, 1))]));
    let run = |script: &str| service.shell(repository.path(), script);
    let commit_both =
        "git -C tests/suite add -A && git -C tests/suite commit -qm inner && git add -A && git commit -qm outer";
    run(&format!("git init -qb main && git init -q tests/suite && {commit_both} && git checkout -qb topic")).exits(0);
    write(repository.path(), &[("tests/suite/deep/a", &shader("OpFMul", 0, 1))]);
    run(commit_both).exits(0);
    run(UPLOAD).exits(3).says("1 changed, 1 identical");
    run(&UPLOAD.replace("tests", "tests/suite/deep")).exits(3).says("1 file: 1 changed");
    run("spirv-review diff --git main..topic").exits(1).says("Subproject commit");
    run(&format!("rm -rf tests/suite/.git && {UPLOAD}")).exits(2).says("git submodule update --init");
    run(&format!("{UPLOAD} --ignore suite")).exits(0).says("1 identical");
}
