//! A file's history follows the commits, in whatever order their runs arrived.

use crate::support::*;
use crate::team::{IN_GIT, STORED, Team};
use serde_json::json;

fn history(team: &Team, field: &str) -> Vec<String> {
    team.service.column("/projects/compiler/history?path=a", field)
}

#[test]
fn a_change_that_was_rejected_reverted_and_then_approved_has_both_landings_and_every_decider() {
    let team = Team::new(STORED, &[]);
    team.commit(&[("shaders/a", "OpFMul")]);
    let rejected = team.ci_on_main();
    team.service.cli(&["reject", &rejected.run, "--all"]).exits(0);
    team.commit(&[("shaders/a", "OpFAdd")]);
    team.passes(&team.ci_on_main());
    team.commit(&[("shaders/a", "OpFMul")]);
    let again = team.ci_on_main();
    team.service.cli(&["approve", &again.run, "--all", "--overrule"]).exits(0);
    Output::of(team.service.client(&team.service.token("compiler", "reviewer")).args([
        "approve",
        &again.run,
        "--all",
        "--overrule",
    ]))
    .exits(0);
    assert_eq!(history(&team, "commit")[..2], [again.commit, rejected.commit]);
    assert_eq!(history(&team, "state")[..2], ["approved", "rejected"]);
    let page = team.service.page("/projects/compiler/history?path=a");
    let newest = page.split("class=\"entry\"").nth(1).unwrap();
    assert!(newest.contains("site admin token") && newest.contains("reviewer (token)"));
}

#[test]
fn the_commit_that_made_a_change_is_named_even_if_a_later_one_finishes_first() {
    for habits in [STORED, IN_GIT] {
        let team = Team::new(habits, &[]);
        let commit = |files| (team.commit(files), team.git("rev-parse HEAD")).1;
        let commits = [commit(&[("shaders/a", "OpFMul")]), commit(&[]), commit(&[("shaders/a", "OpFDiv")])];
        for commit in commits.iter().rev() {
            team.service.cli(&["approve", &team.ci_at(commit, None, "main", "").run, "--all"]).exits(0);
        }
        assert_eq!(history(&team, "commit")[..2], [&*commits[2], &commits[0]]);
    }
}

#[test]
fn a_history_that_is_empty_says_why_and_a_rename_links_to_its_new_path() {
    let service = Service::start();
    service.upload(&[("same", "a"), ("was", "b")], &[("same", "a"), ("is", "b")], &["--branch", "main"]);
    for (query, heading) in
        [("path=+same", "No change of meaning"), ("path=smae", "No such file"), ("path=same&suite=x", "No such suite")]
    {
        assert!(service.page(&format!("/projects/compiler/history?{query}")).contains(heading), "{query}");
    }
    assert!(service.page("/runs/1/changes/1").contains("path=is\">History of this file"));
}

#[test]
fn a_baseline_branch_that_is_changed_and_changed_back_has_its_own_baseline() {
    let service = Service::start();
    for (branch, text) in [("main", "of main"), ("next", "of next")] {
        service.api("PATCH /projects/compiler", json!({"baseline_branch": branch}));
        let outputs = folder(&[("a", text)]);
        service
            .shell(outputs.path(), &format!("spirv-review upload . --project compiler --branch {branch} --wait"))
            .exits(3);
        service.cli(&["approve", &service.column("/projects/compiler/runs", "id")[0], "--all"]).exits(0);
    }
    for (branch, text) in [("main", "of main"), ("next", "of next")] {
        service.api("PATCH /projects/compiler", json!({"baseline_branch": branch}));
        assert_eq!(service.get("/projects/compiler/baseline")["files"]["a"], hash(text));
    }
}
