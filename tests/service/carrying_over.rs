use crate::support::*;
use serde_json::Value;

/// Uploads a run in which one file goes from `old` to `new`, numbered differently each time.
fn push(service: &Service, [old, new]: [&str; 2], origin: &str) -> String {
    let first_id = 1 + service.column("/projects/compiler/runs", "id").len() as u32;
    service.upload(
        &[("a", &shader(old, 0, first_id))],
        &[("a", &shader(new, 0, 20 + first_id))],
        &Vec::from_iter(origin.split_whitespace()),
    )
}

const CHANGE: [&str; 2] = ["OpFAdd", "OpFMul"];

#[test]
fn decisions_carry_within_a_pull_request_while_both_meanings_hold() {
    let service = Service::start();
    let status = |change, origin| service.status(&push(&service, change, origin));
    service.cli(&["approve", &push(&service, CHANGE, "--pull-request 1 --branch topic"), "--all"]).exits(0);
    assert_eq!(status(CHANGE, "--pull-request 1"), "passed");
    assert_eq!(status(["OpFAdd", "OpFDiv"], "--pull-request 1"), "pending");
    assert_eq!(status(["OpFSub", "OpFMul"], "--pull-request 1"), "pending");
    assert_eq!(status(CHANGE, "--pull-request 1 --suite other"), "pending");
    assert_eq!(status(CHANGE, "--pull-request 2 --branch topic"), "pending");
    assert_eq!(status(CHANGE, "--branch topic"), "pending");
}

#[test]
fn a_decision_and_its_undo_reach_later_runs_but_not_earlier_ones() {
    let service = Service::start();
    let runs = [(); 3].map(|()| push(&service, CHANGE, "--branch topic"));
    let statuses = || runs.each_ref().map(|run| service.status(run));
    service.cli(&["reject", &runs[1], "--all"]).exits(0);
    assert_eq!(statuses(), ["pending", "rejected", "rejected"]);
    service.api(&format!("POST /runs/{}/decisions/1/undo", runs[2]), Value::Null);
    assert_eq!(statuses(), ["pending"; 3]);
}

#[test]
fn runs_without_a_pull_request_or_branch_share_nothing() {
    let service = Service::start();
    service.cli(&["approve", &push(&service, CHANGE, ""), "--all"]).exits(0);
    assert_eq!(service.status(&push(&service, CHANGE, "")), "pending");
}

#[test]
fn the_baseline_branch_takes_a_pull_requests_approval_once() {
    let service = Service::start();
    let status = |origin| service.status(&push(&service, CHANGE, origin));
    service.cli(&["approve", &push(&service, CHANGE, "--pull-request 1"), "--all"]).exits(0);
    assert_eq!(status("--pull-request 2 --branch main"), "pending");
    assert_eq!(status("--branch main --commit merged"), "passed");
    assert_eq!(status("--branch main --commit merged"), "passed");
    assert_eq!(status("--branch main --commit landed-again"), "pending");
}

#[test]
fn the_baseline_branch_heeds_only_latest_runs_and_a_rejection_wins() {
    let service = Service::start();
    service.cli(&["approve", &push(&service, CHANGE, "--pull-request 1"), "--all"]).exits(0);
    push(&service, ["OpFAdd", "OpFDiv"], "--pull-request 1");
    assert_eq!(service.status(&push(&service, CHANGE, "--branch main --commit a")), "pending");
    service.cli(&["reject", &push(&service, CHANGE, "--pull-request 2"), "--all"]).exits(0);
    service.cli(&["approve", &push(&service, CHANGE, "--pull-request 3"), "--all"]).exits(0);
    assert_eq!(service.status(&push(&service, CHANGE, "--branch main --commit b")), "rejected");
}

#[test]
fn a_new_engine_leaves_old_runs_as_they_were_and_carries_whole_decisions() {
    let mut service = Service::start();
    let first = push(&service, CHANGE, "--pull-request 1");
    service.cli(&["approve", &first, "--all"]).exits(0);
    let before = service.get(&format!("/runs/{first}/changes/1/diff"));
    let grammar = folder(&[(
        "grammar.json",
        r#"{"magic_number": "0x07230203", "instructions": [{"opname": "OpRenamed", "opcode": 133, "operands": [{"kind": "IdResultType"}, {"kind": "IdResult"}]}]}"#,
    )]);
    service.restart("TERM", &["--grammar", grammar.path().join("grammar.json").to_str().unwrap()]);

    let second = push(&service, CHANGE, "--pull-request 1");
    assert_eq!(service.status(&second), "passed");
    assert_eq!(service.get(&format!("/runs/{first}/changes/1/diff")), before);
    assert_eq!(service.column(&format!("/runs/{second}/patterns"), "title"), ["Replace FAdd with Renamed"]);
    assert_ne!(
        service.get(&format!("/runs/{first}"))["engine_version"],
        service.get(&format!("/runs/{second}"))["engine_version"]
    );
}
