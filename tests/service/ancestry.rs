//! Git's ancestry orders runs, and never the time of their upload.

use crate::team::{Check, IN_GIT, STORED, Team};
use crate::visitor::Visitor;
use serde_json::Value;

fn is_pulled(team: &Team, opcode: &str) -> bool {
    team.service.shell(team.path(), "spirv-review pull build --delete && cat build/*").exits(0).stdout.contains(opcode)
}

/// A push to main, as GitLab reports it.
fn push(team: &Team, pipeline: u32, before: &str) -> Check {
    let variables =
        format!("GITLAB_CI=true CI_COMMIT_BRANCH=main CI_PIPELINE_ID={pipeline} CI_COMMIT_BEFORE_SHA={before}");
    Check::of(team.upload(&variables, ""))
}

#[test]
fn a_slow_job_for_an_older_commit_does_not_replace_the_head() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        let commit = |files| (team.commit(files), team.git("rev-parse HEAD")).1;
        team.git("checkout -qb topic");
        let older = [commit(&[]), commit(&[("shaders/a", "OpFMul")])];
        commit(&[("first-id", "30")]);
        let head = team.ci(Some(1), "topic", "");
        let late = older.each_ref().map(|commit| team.ci_at(commit, Some(1), "topic", ""));
        team.forge.shows(&late[0].commit, "success");
        team.forge.comment(1, &format!("waiting for review\n\n**[Review run {}]", head.run));
        assert_eq!(
            team.service.column("/projects/compiler/runs?pull_request=1", "replaced_by"),
            [&*head.run, &head.run, "null"]
        );
        assert!(
            Visitor::member(&team.service, "reader", "reviewer").page("/").contains(&format!("\"/runs/{}\"", head.run))
        );

        team.review(&head, &["a"]);
        team.service.cli(&["reject", &late[1].run, "--path", "a"]).exits(0);
        team.forge.shows(&head.commit, "failure");
    }
}

#[test]
fn a_slow_job_for_an_older_patch_set_or_a_rebased_commit_does_not_either() {
    let team = Team::new(IN_GIT, &[]);
    let upload = |patch_set| {
        team.service.upload(&[("a", "a")], &[("a", patch_set)], &["--pull-request", "9", "--patch-set", patch_set])
    };
    let (newer, older) = (upload("2"), upload("1"));
    assert_eq!(team.service.get(&format!("/runs/{older}"))["replaced_by"].to_string(), newer);

    let upload = |pipeline, opcode| {
        team.branch("topic", "main", &[("shaders/a", opcode)]);
        Check::of(team.upload(&format!("GITLAB_CI=true CI_MERGE_REQUEST_IID=1 CI_PIPELINE_ID={pipeline}"), "")).run
    };
    let (newer, older) = (upload(8, "OpFMul"), upload(7, "OpFDiv"));
    assert_eq!(team.service.get(&format!("/runs/{older}"))["replaced_by"].to_string(), newer);
}

#[test]
fn undoing_or_rejecting_a_landed_change_counts_however_many_commits_follow() {
    let team = Team::new(STORED, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    let request = team.ci(Some(1), "topic", "");
    team.review(&request, &["a"]);
    let landed = team.squash_merge("topic");
    let next = |files| (team.commit(files), team.ci_on_main()).1;
    let later = [next(&[]), next(&[("first-id", "30")])];
    later.iter().for_each(|check| team.passes(check));

    team.service.api(&format!("POST /runs/{}/decisions/2/undo", request.run), Value::Null);
    later.iter().for_each(|check| team.forge.shows(&check.commit, "pending"));
    team.service.cli(&["status", &later[1].run]).exits(3).says(&format!("no longer approved in run {}", landed.run));
    assert!(!is_pulled(&team, "OpFMul"));
    team.service.cli(&["approve", &request.run, "--all"]).exits(0);
    team.passes(&later[1]);
    assert!(is_pulled(&team, "OpFMul"));

    team.service.cli(&["reject", &request.run, "--all"]).exits(0);
    team.forge.shows(&later[1].commit, "failure");
    assert!(!is_pulled(&team, "OpFMul"));
    assert_eq!(team.service.status(&next(&[]).run), "rejected");
    team.passes(&next(&[("shaders/a", "OpFAdd")]));
}

#[test]
fn a_reset_discards_the_baseline_and_the_approval_of_what_it_drops() {
    for (habits, has_variables) in [(IN_GIT, true), (STORED, true), (STORED, false)] {
        let team = Team::new(habits, &[]);
        let pushed = |pipeline, before: &str| match has_variables {
            true => push(&team, pipeline, before),
            false => Check::of(team.upload("", "--branch main")),
        };
        let first = team.git("rev-parse HEAD");
        team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
        team.review(&team.ci(Some(1), "topic", ""), &["a"]);
        team.git("merge -q --no-ff -m merge topic");
        let landed = pushed(1, &first);
        team.passes(&landed);

        team.git("reset -q --hard main^");
        team.passes(&pushed(2, &landed.commit));
        assert!(!is_pulled(&team, "OpFMul"));
        team.git("merge -q --no-ff -m again topic");
        team.waits(&pushed(3, &first), &["a"]);
    }
}

#[test]
fn a_push_is_compared_with_the_last_commit_that_had_a_run() {
    let team = Team::new(IN_GIT, &[]);
    team.commit(&[("shaders/a", "OpFMul")]);
    team.commit(&[]);
    team.waits(&Check::of(team.upload("", "--git-base main --branch main")), &["a"]);

    // The job of the push before was cancelled.
    team.commit(&[("shaders/b", "OpFDiv")]);
    let unjudged = team.git("rev-parse HEAD");
    team.commit(&[]);
    team.waits(&push(&team, 1, &unjudged), &["b"]);

    (0..2).for_each(|_| team.commit(&[]));
    let shallow =
        "git clone -q --depth 2 file://$PWD shallow && cd shallow && spirv-review upload expected --branch main";
    team.service.shell(team.path(), shallow).exits(2).says("git fetch --unshallow");
}

#[test]
fn a_queue_and_its_branch_go_by_the_pull_request_whose_commits_they_hold() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        for (number, decision) in [(1, "reject"), (2, "approve")] {
            team.branch(&format!("topic-{number}"), "main", &[("shaders/a", "OpFMul")]);
            team.service.cli(&[decision, &team.ci(Some(number), &format!("topic-{number}"), "").run, "--all"]).exits(0);
        }
        team.branch("topic-3", "main", &[("other", "")]);
        let enter = |numbers: &[u32]| {
            team.git("checkout -qB queue main");
            numbers.iter().for_each(|number| drop(team.git(&format!("merge -q --no-ff -m queued topic-{number}"))));
            let (last, commit) = (numbers[numbers.len() - 1], team.git("rev-parse HEAD"));
            let variables = format!(
                "GITHUB_ACTIONS=true GITHUB_SHA={commit} GITHUB_REF=refs/heads/gh-readonly-queue/main/pr-{last}-0"
            );
            team.upload(&variables, "").json()["status"].clone()
        };
        assert_eq!(
            [enter(&[1]), enter(&[1, 3]), enter(&[2, 3]), enter(&[2])],
            ["rejected", "rejected", "passed", "passed"]
        );
        team.git("checkout -q main && git merge -q queue");
        team.passes(&team.ci_on_main());
    }
}

#[test]
fn a_rejection_in_the_run_of_a_pull_requests_branch_holds_its_commit_too() {
    let team = Team::new(IN_GIT, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    let of_branch = Check::of(team.upload("", "--branch topic"));
    team.review(&Check::of(team.upload("", "--branch topic --pull-request 1")), &["a"]);
    team.service.cli(&["reject", &of_branch.run, "--all"]).exits(0);
    team.forge.shows(&of_branch.commit, "failure");
}
