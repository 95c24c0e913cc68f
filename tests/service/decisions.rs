use crate::support::*;
use serde_json::{Value, json};

/// Three files change an opcode, and the third also changes its location.
fn upload(service: &Service) -> (String, [String; 2]) {
    let (old, new, both) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 5), shader("OpFMul", 1, 9));
    let run = service.upload(
        &[("a", &old), ("b", &old), ("c", &old)],
        &[("a", &new), ("b", &new), ("c", &both)],
        &["--pull-request", "1"],
    );
    let patterns = service.column(&format!("/runs/{run}/patterns"), "id").try_into().unwrap();
    (run, patterns)
}

fn states(service: &Service, run: &str) -> Vec<String> {
    service.column(&format!("/runs/{run}/changes"), "state")
}

fn decide(service: &Service, run: &str, decision: Value) -> Value {
    service.api(&format!("POST /runs/{run}/decisions"), decision)
}

#[test]
fn a_file_is_approved_only_when_all_its_patterns_are() {
    let service = Service::start();
    let (run, [common, odd]) = upload(&service);
    assert_eq!(
        service.column(&format!("/runs/{run}/patterns"), "title"),
        ["Replace FAdd with FMul", "Change decoration Location"]
    );
    service.cli(&["approve", &run, "--pattern", &common]).exits(0).says("(3 files)");
    assert_eq!(states(&service, &run), ["approved", "approved", "pending"]);
    assert_eq!(service.column("/projects/compiler/decisions/1/items", "whole"), ["true", "true", "false"]);
    let variant = &service.column(&format!("/runs/{run}/patterns/{odd}/variants"), "id")[0];
    service.cli(&["approve", &run, "--variant", variant]).exits(0).says("passed");
    service.cli(&["approve", &run, "--pattern", "nothing"]).exits(2).says("unknown_pattern");
    service.cli(&["approve", &run, "--path", "nothing"]).exits(2).says("unknown_path");
}

#[test]
fn a_pattern_decision_is_no_rule_for_later_edits() {
    let service = Service::start();
    let (run, [common, _]) = upload(&service);
    service.cli(&["approve", &run, "--pattern", &common]).exits(0);
    let (old, new, both) = (shader("OpFAdd", 0, 2), shader("OpFMul", 0, 7), shader("OpFMul", 1, 30));
    let later = service.upload(
        &[("a", &old), ("c", &old), ("d", &old)],
        &[("a", &new), ("c", &both), ("d", &new)],
        &["--pull-request", "1"],
    );
    assert_eq!(states(&service, &later), ["approved", "pending", "pending"]);
    assert_eq!(service.column(&format!("/runs/{later}/patterns"), "pending"), ["1", "1"]);
    assert_eq!(service.column(&format!("/runs/{later}/changes?new=true"), "path"), ["d"]);
}

#[test]
fn an_undo_takes_a_bulk_decision_back_in_one_step_and_is_logged() {
    let service = Service::start();
    let (run, _) = upload(&service);
    decide(&service, &run, json!({"kind": "reject", "paths": ["b"]}));
    let bulk = decide(&service, &run, json!({"kind": "approve", "all": true, "overrule": true}));
    assert_eq!(bulk["run"]["status"], "passed");
    for _ in 0..2 {
        service.api(&format!("POST /runs/{run}/decisions/{}/undo", bulk["decision"]["id"]), Value::Null);
    }
    assert_eq!(states(&service, &run), ["pending", "rejected", "pending"]);
    assert_eq!(service.column("/projects/compiler/decisions", "kind"), ["undo", "approve", "reject"]);
    assert_eq!(service.column("/projects/compiler/decisions", "undone_by"), ["null", "3", "null"]);
}

#[test]
fn a_stale_page_never_overrules_what_it_did_not_show() {
    let service = Service::start();
    let (run, [common, _]) = upload(&service);
    let seen = service.get(&format!("/runs/{run}"))["last_decision"].clone();
    decide(&service, &run, json!({"kind": "reject", "paths": ["b"]}));
    assert_eq!(decide(&service, &run, json!({"kind": "approve", "pattern": common, "seen": seen}))["skipped"], 1);
    assert_eq!(states(&service, &run), ["approved", "rejected", "pending"]);
    let misspelled = json!({"kind": "approve", "all": true, "only-pending": true});
    assert_eq!(service.call(Some(ADMIN_TOKEN), &format!("POST /runs/{run}/decisions"), misspelled).0, 422);
    decide(&service, &run, json!({"kind": "approve", "all": true, "only_pending": true}));
    assert_eq!(states(&service, &run), ["approved", "rejected", "approved"]);
}

#[test]
fn reviewers_at_once_lose_nothing_and_a_repeated_request_is_one_decision() {
    let service = Service::start();
    let run = service.upload_folders(&demo("baseline"), &demo("outputs"), &[]);
    let paths = service.column(&format!("/runs/{run}/changes?state=pending"), "path");
    std::thread::scope(|threads| {
        for path in paths.iter().chain(&paths[..5]) {
            threads.spawn(|| {
                decide(&service, &run, json!({"kind": "approve", "paths": [*path], "key": *path, "seen": 0}))
            });
        }
    });
    assert_eq!(
        (service.status(&run), service.column("/projects/compiler/decisions", "id").len()),
        ("passed".to_owned(), 25)
    );
}

#[test]
fn settings_say_what_needs_review_and_who_may_approve() {
    let service = Service::start();
    let (old, renumbered) = (shader("OpFAdd", 0, 1), shader("OpFAdd", 0, 2));
    let upload = || {
        service.upload(
            &[("debug", &old), ("same", &old)],
            &[("debug", &old.replace("colour", "color")), ("same", &renumbered)],
            &["--branch", "b"],
        )
    };
    assert_eq!(states(&service, &upload()), ["pending", "no-review"]);
    service.api(
        "PATCH /projects/compiler",
        json!({"review_debug_only": false, "review_equivalent": true, "allow_self_approval": false}),
    );
    let run = upload();
    assert_eq!(states(&service, &run), ["no-review", "pending"]);
    service.cli(&["approve", &run, "--all"]).exits(2).says("a run that you uploaded");
    Output::of(service.client(&service.token("compiler", "reviewer")).args(["approve", &run, "--all"])).exits(0);
    assert_eq!(states(&service, &upload()), ["no-review", "approved"]);
}

#[test]
fn comments_go_on_patterns_files_and_lines() {
    let service = Service::start();
    let (run, [common, _]) = upload(&service);
    let post = |comment| service.call(Some(ADMIN_TOKEN), &format!("POST /runs/{run}/comments"), comment).0;
    let good = [
        json!({"text": "p", "pattern": common}),
        json!({"text": "f", "change_id": 1}),
        json!({"text": "l", "change_id": 1, "line": "n15"}),
    ];
    assert_eq!(good.map(post), [201; 3]);
    assert_eq!(
        [json!({"text": " "}), json!({"text": "x", "line": "n1"}), json!({"text": "x", "change_id": 99})].map(post),
        [422, 422, 404]
    );
    assert_eq!(service.column(&format!("/runs/{run}/comments?change_id=1"), "text"), ["f", "l"]);
}
