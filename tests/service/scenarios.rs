//! Life with pull requests, once with the expectations in git and once with them in the service.

use crate::support::*;
use crate::team::{Habits, Team};
use serde_json::Value;

macro_rules! both_ways {
    ($($scenario:ident),*) => {
        mod in_git {
            $(#[test] fn $scenario() { super::$scenario(super::Habits { expectations_in_git: true, forge: "github" }) })*
        }
        mod in_the_service {
            $(#[test] fn $scenario() { super::$scenario(super::Habits { expectations_in_git: false, forge: "gitlab" }) })*
        }
    };
}

both_ways!(
    an_approval_survives_a_push_a_rebase_and_a_squash_merge,
    two_pull_requests_change_the_same_file,
    a_revert_and_a_second_landing_are_reviewed_again,
    a_stacked_pull_request_shows_only_what_it_adds_and_rests_on_the_lower_ones_approval,
    a_lost_shard_fails_the_run_until_it_is_retried,
    a_forge_that_was_down_ends_up_with_the_newest_status,
    what_lands_unreviewed_is_pending_until_its_pull_request_is_approved
);

fn an_approval_survives_a_push_a_rebase_and_a_squash_merge(habits: Habits) {
    let team = Team::new(habits, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    team.review(&team.ci(Some(1), "topic", ""), &["a"]);
    team.branch("topic", "topic", &[("shaders/b", "OpFDiv")]);
    team.review(&team.ci(Some(1), "topic", ""), &["b"]);

    team.branch("main", "main", &[("first-id", "50")]);
    team.passes(&team.ci_on_main());
    team.rebase("topic");
    let rebased = team.ci(Some(1), "topic", "");
    team.passes(&rebased);
    let reason = team.service.get(&format!("/runs/{}", rebased.run))["baseline_reason"].to_string();
    assert!(reason.contains(&team.git("rev-parse main")[..10]), "{reason}");
    team.forge.comment(1, &format!("[Review run {}]", rebased.run));

    let merged = team.squash_merge("topic");
    team.passes(&merged);
    let history = team.service.get("/projects/compiler/history?path=a");
    assert_eq!(
        (history["items"][0]["commit"].as_str(), &history["items"][0]["pull_request"]),
        (Some(&*merged.commit), &1.into())
    );
    assert_eq!(history["items"].as_array().unwrap().len(), if habits.expectations_in_git { 1 } else { 2 });
    assert!(team.service.page("/projects/compiler/history?path=a").contains("OpFMul"));
    team.service.shell(team.path(), "spirv-review pull pulled && diff -r pulled build").exits(0);
}

fn two_pull_requests_change_the_same_file(habits: Habits) {
    let team = Team::new(habits, &[]);
    for (number, branch, opcode) in [(1, "first", "OpFMul"), (2, "second", "OpFDiv")] {
        team.branch(branch, "main", &[("shaders/a", opcode)]);
        team.review(&team.ci(Some(number), branch, ""), &["a"]);
    }
    team.passes(&team.squash_merge("first"));
    team.rebase("second");
    let rebased = team.ci(Some(2), "second", "");
    assert_eq!(team.hints(&rebased), ["other-baseline"]);
    team.review(&rebased, &["a"]);
    team.passes(&team.squash_merge("second"));
}

fn a_revert_and_a_second_landing_are_reviewed_again(habits: Habits) {
    let team = Team::new(habits, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    team.review(&team.ci(Some(1), "topic", ""), &["a"]);
    team.passes(&team.squash_merge("topic"));

    team.git("checkout -qb revert && git revert --no-edit HEAD");
    let revert = team.ci(Some(2), "revert", "");
    assert_eq!(team.hints(&revert)[0], "reverse");
    team.review(&revert, &["a"]);
    team.passes(&team.squash_merge("revert"));

    team.commit(&[("shaders/a", "OpFMul")]);
    let again = team.ci_on_main();
    team.waits(&again, &["a"]);
    assert_eq!(team.hints(&again)[0], "same");
}

fn a_stacked_pull_request_shows_only_what_it_adds_and_rests_on_the_lower_ones_approval(habits: Habits) {
    let team = Team::new(habits, &[]);
    team.branch("lower", "main", &[("shaders/a", "OpFMul")]);
    let lower = team.ci(Some(1), "lower", "");
    team.branch("early", "lower", &[("shaders/c", "OpFRem")]);
    let early = team.ci(Some(3), "early", "");
    team.service.cli(&["approve", &early.run, "--path", "c"]).exits(0);
    team.waits(&early, &["a"]);
    team.review(&lower, &["a"]);
    team.passes(&early);

    team.branch("upper", "lower", &[("shaders/a", "OpFMod"), ("shaders/b", "OpFDiv")]);
    let stacked = team.ci(Some(2), "upper", "");
    assert_eq!(team.service.column(&format!("/runs/{}/patterns", stacked.run), "title").len(), 2);
    assert!(team.service.page(&format!("/runs/{}", stacked.run)).contains("Replace FMul with FMod"));
    team.review(&stacked, &["a", "b"]);
    team.service.cli(&["reject", &lower.run, "--all"]).exits(0);
    [&early, &stacked].iter().for_each(|check| team.forge.shows(&check.commit, "failure"));
    team.service.cli(&["approve", &lower.run, "--all"]).exits(0);
    team.passes(&stacked);

    team.passes(&team.squash_merge("lower"));
    team.rebase("upper");
    team.passes(&team.ci(Some(2), "upper", ""));
    team.passes(&team.squash_merge("upper"));
}

fn a_lost_shard_fails_the_run_until_it_is_retried(habits: Habits) {
    let mut team = Team::new(habits, &[]);
    team.branch("topic", "main", &[("shaders/b", "OpFMul")]);
    let shard = |team: &Team, index, file: &str| {
        let only = format!("--shard {index}/2 $(find build -type f ! -name {file} -delete)");
        team.ci(Some(1), "topic", &only)
    };
    let first = shard(&team, 1, "a");
    team.waits(&first, &[]);
    team.service.cli(&["status", &first.run]).exits(3).says("Waiting for shard 2 of 2");

    team.service.restart("TERM", &[&mock::ALLOW_LOOPBACK[..], &["--abandon-after", "1s"]].concat());
    team.service.cli(&["status", &first.run, "--wait"]).exits(2).says("shard 2 of 2 did not arrive within 1s");
    team.forge.shows(&first.commit, if habits.forge == "github" { "error" } else { "failure" });
    team.service.restart("TERM", &mock::ALLOW_LOOPBACK);
    team.review(&shard(&team, 2, "b"), &["b"]);
}

fn a_forge_that_was_down_ends_up_with_the_newest_status(habits: Habits) {
    let team = Team::new(habits, &[]);
    team.forge.0.state().is_down = true;
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    let check = team.ci(Some(1), "topic", "");
    team.service.cli(&["approve", &check.run, "--all"]).exits(0);
    eventually("the fault is shown", || {
        team.service.get("/projects/compiler/forge")["last_error"].to_string().contains("503")
    });
    team.service.cli(&["reject", &check.run, "--all"]).exits(0);

    team.forge.0.state().is_down = false;
    team.forge.comment(1, "Changes were rejected");
    team.forge.shows(&check.commit, "failure");
    assert_eq!(team.forge.states(&check.commit, "spirv-review"), ["failure"]);
    eventually("the fault is cleared", || team.service.get("/projects/compiler/forge")["last_error"] == Value::Null);
}

fn what_lands_unreviewed_is_pending_until_its_pull_request_is_approved(habits: Habits) {
    let team = Team::new(habits, &[]);
    team.branch("topic", "main", &[("shaders/a", "OpFMul")]);
    let check = team.ci(Some(1), "topic", "");
    let merged = team.squash_merge("topic");
    team.waits(&merged, &["a"]);
    team.review(&check, &["a"]);
    team.passes(&merged);
}
