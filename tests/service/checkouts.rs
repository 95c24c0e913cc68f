//! The states in which CI systems leave a repository, and the variables that they really set.

use crate::support::*;
use crate::team::{Check, IN_GIT, STORED, Team};
use serde_json::json;

/// `topic` changes `a`, and `main` has since got an approved change to `b`. Returns the commit of `topic`.
fn diverge(team: &Team) -> String {
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    team.branch("main", "main", &[("shaders/b", "OpFDiv")]);
    team.review(&team.ci_on_main(), &["b"]);
    team.git("rev-parse topic")
}

fn changed_paths(team: &Team, upload: Output) -> Vec<String> {
    team.service.column(&format!("/runs/{}/changes", upload.json()["id"]), "path")
}

#[test]
fn a_patch_that_is_staged_rebased_or_squashed_is_compared_with_what_it_was_put_on() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        let commit = diverge(&team);
        let by_hand = "--pull-request 12 --patch-set 1 --target-branch main";

        // LUCI's bot_update.
        team.git("checkout -q --detach main && git cherry-pick topic && git reset -q --soft main");
        let staged = team.upload("", by_hand).exits(3);
        assert!(staged.json()["commit"].is_null());
        assert_eq!(changed_paths(&team, staged), ["a"]);
        assert_eq!(changed_paths(&team, team.upload("", &format!("{by_hand} --commit {commit}"))), ["a"]);

        team.git("commit -q -C topic");
        let jenkins =
            format!("GERRIT_PROJECT=p GERRIT_BRANCH=main GERRIT_CHANGE_NUMBER=12 GERRIT_PATCHSET_REVISION={commit}");
        assert_eq!(changed_paths(&team, team.upload(&jenkins, "")), ["a"]);
        assert_eq!(changed_paths(&team, team.upload("", &format!("{by_hand} --commit {commit}"))), ["a"]);

        // GitLab's trains that fast-forward, and those that squash and merge.
        let train = format!(
            "GITLAB_CI=true CI_MERGE_REQUEST_IID=4 CI_MERGE_REQUEST_EVENT_TYPE=merge_train CI_MERGE_REQUEST_SOURCE_BRANCH_SHA={commit}"
        );
        let squashed = team.git("commit -q --amend -m squashed && git rev-parse HEAD");
        assert_eq!(changed_paths(&team, team.upload(&train, "")), ["a"]);
        team.git(&format!("checkout -q --detach main && git merge -q --no-ff -m train {squashed}"));
        assert_eq!(changed_paths(&team, team.upload(&train, "")), ["a"]);
    }
}

#[test]
fn a_scheduled_pipeline_on_a_release_branch_is_not_taken_for_its_first_push() {
    let team = Team::new(IN_GIT, &[]);
    team.service.api("PATCH /projects/compiler", json!({"release_branches": ["release/*"]}));
    let pipeline = |source: &str, before: &str| {
        let variables = format!(
            "GITLAB_CI=true CI_COMMIT_BRANCH=release/1 CI_PIPELINE_SOURCE={source} CI_COMMIT_BEFORE_SHA={before}"
        );
        Check::of(team.upload(&variables, ""))
    };
    team.branch("release/1", "main", &[("shaders/a", "OpFMul")]);
    let first = pipeline("push", "0000");
    team.review(&first, &["a"]);
    team.commit(&[("shaders/b", "OpFDiv")]);
    team.commit(&[]);
    team.review(&pipeline("push", &first.commit), &["b"]);
    for source in ["schedule", "web"] {
        let again = pipeline(source, "0000");
        assert_eq!(team.service.column(&format!("/runs/{}/changes", again.run), "path"), ["b"]);
        team.passes(&again);
    }
}

#[test]
fn zuuls_shards_find_each_other_by_what_they_build() {
    let team = Team::new(IN_GIT, &[]);
    diverge(&team);
    let shard = |index, message: &str| {
        team.git(&format!("checkout -q --detach main && git merge -q --no-ff -m {message} topic"));
        let variables = "ZUUL_PIPELINE=check ZUUL_BRANCH=main ZUUL_CHANGE=12 ZUUL_PATCHSET=1 ZUUL_CHANGE_IDS=12,1";
        team.upload(variables, &format!("--shard {index}/2")).json()
    };
    let first = shard(1, "one");
    assert_eq!(shard(2, "another")["id"], first["id"]);
    team.branch("main", "main", &[("other", "")]);
    assert_eq!(shard(1, "recheck")["status"], "uploading");
}

#[test]
fn a_partial_clone_fetches_once_and_a_sparse_checkout_removes_nothing() {
    let (service, origin, clone) = (Service::start(), folder(&[]), folder(&[]));
    for (opcode, script) in [("OpFAdd", "git init -qb main"), ("OpFMul", "git checkout -qb topic")] {
        (0..8).for_each(|index| {
            write(
                origin.path(),
                &[(&format!("tests/{}/{index}", ["in", "out"][index % 2]), &shader(opcode, index as u32, 1))],
            )
        });
        write(origin.path(), &[("tests/out/same", "text")]);
        service.shell(origin.path(), &format!("{script} && git add -A && git commit -qm {opcode}")).exits(0);
    }
    service
        .shell(origin.path(), "git config uploadpack.allowFilter true && git config uploadpack.allowAnySHA1InWant true")
        .exits(0);
    let run = |script: &str| service.shell(clone.path(), script);
    run(&format!(
        "git clone -q --filter=blob:none --sparse file://{} . && git sparse-checkout set tests/in",
        origin.path().display()
    ))
    .exits(0);
    let packs = || run("ls .git/objects/pack/*.promisor").stdout.lines().count();
    let before = packs();
    run("spirv-review upload tests --project compiler --git-base origin/main --pull-request 1 --wait")
        .exits(3)
        .says("9 files: 8 changed, 1 identical")
        .says("this sparse checkout lacks 5 expectations");
    assert_eq!(packs(), before + 1);
}
