//! A run that covers fewer files, or judges them more loosely, does not pass for that.

use crate::support::*;
use crate::team::{Check, IN_GIT, STORED, Team};
use serde_json::json;

fn add_setting(team: &Team, line: &str) -> String {
    std::fs::read_to_string(team.path().join("spirv-review.toml")).unwrap() + line + "\n"
}

#[test]
fn a_shards_globs_are_its_own_and_its_checks_must_be_everyones() {
    let service = Service::start();
    let baseline = [("a", "a"), ("b", "b")];
    service.upload(&baseline, &[("a", "a")], &["--key", "k", "--shard", "1/2", "--ignore", "b"]);
    let run = service.upload(&baseline, &[("b", "changed")], &["--key", "k", "--shard", "2/2"]);
    assert_eq!(service.column(&format!("/runs/{run}/changes"), "path"), ["b"]);

    let (files, upload) = (folder(&baseline), "spirv-review upload . --project compiler --key other");
    service.shell(files.path(), &format!("{upload} --shard 1/2 --target-env spv1.6")).exits(0);
    service.shell(files.path(), &format!("{upload} --shard 2/2")).exits(2).says("give all shards the same");
}

#[test]
fn shards_that_rewrite_expectations_in_place_need_no_flags() {
    let team = Team::new(IN_GIT, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    // The first shard's compiler takes back the expectation that the commit has changed.
    let shard = |index, file: &str, opcode| {
        team.git("checkout -q -- expected");
        write(team.path(), &[(&format!("expected/{file}"), &shader(opcode, 0, 1))]);
        Check::of(team.upload("", &format!("expected --pull-request 1 --key k --shard {index}/2")))
    };
    shard(1, "a", "OpFAdd");
    team.waits(&shard(2, "b", "OpFDiv"), &["a (as committed)", "b"]);
}

#[test]
fn looser_settings_are_a_change_that_is_approved_once_and_lands_with_its_pull_request() {
    for habits in [IN_GIT, STORED] {
        let team = Team::new(habits, &[]);
        team.branch(
            "topic",
            "main",
            &[("spirv-review.toml", &add_setting(&team, "ignore = ['a']")), ("shaders/a", "OpFMul")],
        );
        let request = team.ci(Some(1), "topic", "");
        team.service.cli(&["status", &request.run]).exits(3).says("It looks at less").says("It ignores a");
        team.forge.comment(1, "It ignores a");
        assert!(team.service.page(&format!("/runs/{}/next", request.run)).contains("ignore"));
        team.review(&request, &["(settings)"]);
        team.service
            .shell(team.path(), &format!("spirv-review apply {} build", request.run))
            .exits(0)
            .says("Wrote 0 files");
        team.passes(&team.squash_merge("topic"));
        team.branch("next", "main", &[]);
        team.passes(&team.ci(Some(2), "next", ""));
        team.service.operate(&["verify"]).exits(0);

        // Flags count as the file does, and what lands unapproved does not become the rule.
        for _ in 0..2 {
            team.commit(&[]);
            team.waits(&team.ci(None, "main", "--validator-flag=--skip-block-layout"), &["(settings)"]);
        }
        team.commit(&[]);
        team.passes(&team.ci_on_main());
    }
}

#[test]
fn with_no_run_on_its_branch_a_pull_request_is_held_to_the_settings_that_git_has() {
    let team = Team::new(IN_GIT, &[]);
    let upload = |flags: &str| team.upload("", &format!("--pull-request 1 --suite fresh {flags}"));
    for (setting, loss) in
        [("ignore = ['a']", "It ignores a"), ("expected-suffix = 'b'", "only the files that end in b")]
    {
        team.git("checkout -q main");
        team.branch("topic", "main", &[("spirv-review.toml", &add_setting(&team, setting)), ("shaders/a", "OpFMul")]);
        upload("").exits(3).says(loss);
    }
    // Nor does it help to start from one's own commit.
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    team.commit(&[]);
    upload("--git-base HEAD^").exits(3).says("the merge base with refs/heads/main");
}

#[test]
fn a_partial_upload_keeps_what_an_earlier_run_found_in_its_commit() {
    let service = Service::start();
    let (baseline, origin) = ([("a", "a"), ("b", "b"), ("gone", "c")], ["--commit", "abc", "--pull-request", "1"]);
    let full = service.upload(&baseline, &[("a", "changed"), ("b", "b")], &origin);
    service.cli(&["reject", &full, "--path", "a"]).exits(0);
    for flags in [&["--partial"][..], &["--ignore", "a", "--ignore", "gone"]] {
        let run = service.upload(&baseline, &baseline[1..2], &[&origin, flags].concat());
        assert_eq!(service.column(&format!("/runs/{run}/changes"), "state"), ["rejected", "pending"]);
    }
    assert_eq!(service.status(&service.upload(&baseline, &baseline, &origin)), "passed");
}

#[test]
fn an_expectation_that_is_edited_without_its_output_needs_review() {
    let team = Team::new(IN_GIT, &[]);
    let edit = |number, script: &str| {
        team.git(&format!("checkout -qB topic main && {script} && git commit -qam edited"));
        team.ci(Some(number), "topic", "")
    };
    team.waits(&edit(1, "git rm -q expected/b"), &["b (as committed)"]);
    team.passes(&edit(2, "sed -i.old 's/%1 /%77 /' expected/a && rm expected/a.old"));
    let edited = edit(3, "sed -i.old s/OpFAdd/OpFMul/ expected/a && rm expected/a.old");
    team.review(&edited, &["a (as committed)"]);
    assert_eq!(team.service.get(&format!("/runs/{}/changes", edited.run))["items"][0]["kind"], json!("expectation"));
    assert_eq!(team.service.page(&format!("/api/v1/runs/{}/approved.patch", edited.run)), "");
    team.git("merge -q topic");
    team.passes(&team.ci_on_main());
}
