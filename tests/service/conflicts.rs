//! A decision is bound to what its page showed.

use crate::support::*;
use crate::visitor::Visitor;
use serde_json::{Value, json};

const DECIDE: &str = "/runs/1/decisions";

/// Each file has the one pattern.
fn push(service: &Service, files: &[&str]) -> String {
    let (old, new) = (shader("OpFAdd", 0, 1), shader("OpFMul", 0, 1));
    let side = |text| Vec::from_iter(files.iter().map(|&path| (path, text)));
    let run = service.upload(&side(&*old), &side(&*new), &["--pull-request", "1"]);
    format!("/runs/{run}/patterns/{}", service.column(&format!("/runs/{run}/patterns"), "id")[0])
}

fn states(service: &Service, run: u32) -> Vec<String> {
    service.column(&format!("/runs/{run}/changes"), "state")
}

#[test]
fn a_second_rejection_is_stored_and_shown_and_outlasts_the_undo_of_the_first() {
    let service = Service::start();
    let (pattern, people) =
        (push(&service, &["a", "b"]), ["first", "second"].map(|name| Visitor::member(&service, name, "reviewer")));
    let forms = people.each_ref().map(|person| person.form(&pattern, DECIDE));
    for (person, (form, reason)) in people.iter().zip(forms.iter().zip(["too slow", "wrong sign"])) {
        person.send(form, &[("kind", "reject"), ("comment", reason)]);
        person.send(form, &[("kind", "reject"), ("comment", reason)]);
    }
    assert_eq!(service.column("/runs/1/decisions", "author"), ["second", "first"]);
    let page = people[0].page(&pattern);
    assert!(["<strong>first</strong> rejected", "“too slow”", "“wrong sign”"].iter().all(|text| page.contains(text)));
    service.api("POST /runs/1/decisions/1/undo", Value::Null);
    assert_eq!(service.status("1"), "rejected");
}

#[test]
fn only_overruling_ends_a_rejection_and_the_reason_survives_the_clash() {
    let service = Service::start();
    let (pattern, reviewer) = (push(&service, &["x/a", "x/b"]), Visitor::admin(&service));
    service.cli(&["reject", "1", "--path", "x/a"]).exits(0);
    let variant = service.column(&format!("{pattern}/variants"), "id").remove(0);
    let (_, page) =
        reviewer.send(&reviewer.form(&format!("{pattern}?variant={variant}"), DECIDE), &[("kind", "approve")]);
    assert!(page.contains("(1 file)") && states(&service, 1) == ["rejected", "approved"]);
    assert!(
        !reviewer.page("/runs/1").contains("value=\"approve\"") && !reviewer.page("/runs/1/files").contains("✓ done")
    );

    reviewer.send(&reviewer.form("/runs/1", DECIDE), &[("kind", "overrule")]);
    assert_eq!(service.status("1"), "passed");
    let stale = reviewer.form("/runs/1/changes/1", DECIDE);
    service.api("POST /runs/1/decisions/3/undo", Value::Null);
    let (_, page) = reviewer.send(&stale, &[("kind", "approve"), ("comment", "looks fine"), ("text", "a remark")]);
    assert!(page.contains("left alone") && page.contains("value=\"looks fine\"") && service.status("1") == "rejected");
    assert_eq!(service.column("/runs/1/comments", "text"), ["a remark"]);

    let seen = service.get("/runs/1")["last_decision"].to_string();
    service.cli(&["approve", "1", "--all", "--seen", &seen]).exits(0).says("A contrary decision stands in 1 file");
    service.cli(&["approve", "1", "--all", "--seen", &seen, "--overrule"]).exits(0).says("passed");
}

#[test]
fn a_replaced_runs_page_cannot_end_a_rejection_in_its_successor() {
    let service = Service::start();
    let (pattern, reviewer) = (push(&service, &["a", "b"]), Visitor::admin(&service));
    push(&service, &["a", "b"]);
    service.cli(&["reject", "2", "--path", "a"]).exits(0);
    assert!(reviewer.page(&pattern).contains("A newer run has replaced this one. <a href=\"/runs/2\">"));
    reviewer.send(&reviewer.form(&pattern, DECIDE), &[("kind", "approve")]);
    assert_eq!(states(&service, 2), ["rejected", "approved"]);
}

#[test]
fn a_patterns_example_is_one_that_its_button_would_approve() {
    let service = Service::start();
    let reviewer = Visitor::admin(&service);
    push(&service, &["a", "b"]);
    service.cli(&["approve", "1", "--all"]).exits(0);
    push(&service, &["a", "b", "new-one"]);
    assert!(reviewer.page("/runs/2/next").contains(">new-one</a>"));
    assert!(reviewer.page("/runs/2").contains("Decisions have carried over to 2 files"));
    push(&service, &["other"]);
    assert!(reviewer.page("/runs/3").contains("No decision has carried over"));
}

#[test]
fn the_command_line_and_the_api_end_a_rejection_only_when_asked() {
    let service = Service::start();
    push(&service, &["a", "b", "c"]);
    let colleague = service.token("compiler", "reviewer");
    Output::of(service.client(&colleague).args(["reject", "1", "--path", "a"])).exits(0);
    service.cli(&["reject", "1", "--path", "b"]).exits(0);
    service.cli(&["approve", "1", "--all"]).exits(0).says("stands in 2 files; --overrule");
    let seen = service.get("/runs/1")["last_decision"].clone();
    for request in
        [json!({"kind": "approve", "paths": ["a"]}), json!({"kind": "approve", "paths": ["a"], "seen": seen})]
    {
        assert_eq!(service.api("POST /runs/1/decisions", request)["skipped"], 1);
    }
    assert_eq!(states(&service, 1), ["rejected", "rejected", "approved"]);

    // Whoever names again just what they rejected has changed their mind.
    service.cli(&["approve", "1", "--path", "b"]).exits(0);
    assert_eq!(states(&service, 1), ["rejected", "approved", "approved"]);
    push(&service, &["a", "b", "c", "d"]);
    service.cli(&["approve", "2", "--all", "--overrule"]).exits(0).says("passed");
}
