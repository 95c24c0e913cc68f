//! The inbox, and comments that follow their pull request.

use crate::cluster::sql;
use crate::support::mock::ALLOW_LOOPBACK;
use crate::support::mock_forge::Forge;
use crate::support::*;
use crate::visitor::Visitor;
use serde_json::json;

#[test]
fn the_inbox_has_what_waits_for_its_reader_by_pull_request() {
    let service = Service::start();
    let upload = |origin: &str| service.upload(&[], &[("a", "a")], &Vec::from_iter(origin.split(' ')));
    for origin in [
        "--pull-request 1",
        "--pull-request 1 --commit abc",
        "--pull-request 1 --suite msl",
        "--branch topic --commit abc",
    ] {
        upload(origin);
    }
    service.cli(&["approve", &upload("--pull-request 2"), "--all"]).exits(0);
    let inbox = |name, role| {
        let page = Visitor::member(&service, name, role).page("/");
        page.split_once("id=\"inbox\"").unwrap().1.split_once("</ul>").unwrap().0.to_owned()
    };
    let waiting = inbox("reviewer", "reviewer");
    assert_eq!(waiting.matches("<li>").count(), 1);
    assert_eq!(
        [1, 2, 3, 4, 5].map(|run| waiting.contains(&format!("\"/runs/{run}\""))),
        [false, true, true, false, false]
    );
    assert!(inbox("viewer", "viewer").contains("Nothing waits"));
    assert!(!service.page("/projects/compiler?status=pending").contains("\"/runs/1\""));
    assert_eq!(service.column("/projects/compiler/runs?status=pending", "replaced_by"), ["null", "null", "null", "2"]);
    let filtered = service.page("/projects/compiler?suite=+msl+");
    assert!(filtered.contains("Run 3") && filtered.contains("<option value=\"topic\">"));
}

#[test]
fn comments_follow_the_pull_request_and_each_link_opens_its_comment() {
    let service = Service::start();
    let old = shader("OpFAdd", 0, 1);
    let new = format!("; a header\n{}", shader("OpFMul", 0, 1).replace("colour", "tint"));
    let push = |other: &str| {
        service.upload(&[("a", &old), ("b", "one")], &[("a", &new), ("b", other)], &["--pull-request", "1"])
    };
    push("two");
    let pattern = service.column("/runs/1/changes", "patterns")[0].split('"').nth(1).unwrap().to_owned();
    for comment in [
        json!({"text": "on a debug line", "change_id": 1, "line": "n5"}),
        json!({"text": "in the raw diff", "change_id": 1, "line": "n1", "raw": true}),
        json!({"text": "on no line at all", "change_id": 1, "line": "n999"}),
        json!({"text": "on a line that changes", "change_id": 2, "line": "n1"}),
        json!({"text": "on a rule", "pattern": pattern}),
    ] {
        service.api("POST /runs/1/comments", comment);
    }
    sql(
        &service,
        "insert into comments (run_id, author, text) select 1, 'bot', 'remark ' || n from generate_series(1, 250) n",
    );
    push("three");
    let (reviewer, summary) = (Visitor::admin(&service), service.page("/runs/2"));
    assert!(summary.contains("remark 250") && summary.contains("from run 1, and changed since"));
    for (id, run) in [(1, 2), (2, 2), (3, 2), (4, 1), (5, 2)] {
        let link = summary
            .split_once(&format!("#comment-{id}\""))
            .unwrap()
            .0
            .rsplit('"')
            .next()
            .unwrap()
            .replace("&#38;", "&");
        assert!(link.starts_with(&format!("/runs/{run}/")), "{link}");
        assert_eq!(reviewer.page(&link).matches(&format!("id=\"comment-{id}\"")).count(), 1, "{link}");
    }
    assert!(reviewer.page("/runs/2/changes/3?hide_debug=true").contains("id=\"n5\""));
    assert!(service.column("/runs/2/comments", "id").is_empty());

    reviewer.post("/runs/2/comments/1", &[("next", "/runs/2"), ("resolved", "true")]);
    assert_eq!(service.column("/runs/2/comments?earlier=true", "resolved_by")[..2], ["root", "null"]);
    assert!(service.api("PATCH /runs/1/comments/1", json!({"resolved": false}))["resolved_by"].is_null());
}

#[test]
fn the_inbox_drops_what_has_landed_or_closed_and_keeps_what_is_partly_rejected() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let forge = Forge::connect(&service, "github");
    let upload =
        |text: &str, origin: &str| service.upload(&[], &[("a", text), ("b", "b")], &Vec::from_iter(origin.split(' ')));
    for (number, text) in (1..).zip(["closed", "landed", "partly rejected", "open"]) {
        upload(text, &format!("--pull-request {number}"));
    }
    service.cli(&["reject", "3", "--path", "a"]).exits(0);
    service.cli(&["approve", &upload("landed", "--branch main"), "--all"]).exits(0);
    forge.0.state().closed.push("1".to_owned());
    let reviewer = Visitor::member(&service, "reviewer", "reviewer");
    let listed = || {
        let page = reviewer.page("/");
        [1, 2, 3, 4].map(|run| page.contains(&format!("/runs/{run}/dismissal")))
    };
    eventually("two are gone", || listed() == [false, false, true, true]);
}

#[test]
fn the_inbox_drops_a_merge_request_that_gitlab_has_merged_or_closed() {
    let service = Service::with_project(&ALLOW_LOOPBACK);
    let (forge, reviewer) = (Forge::connect(&service, "gitlab"), Visitor::member(&service, "reviewer", "reviewer"));
    for (number, state) in (1..).zip(["merged", "closed", "opened"]) {
        forge.0.state().merge_request = Some(json!({"state": state}));
        service.upload(&[], &[("a", state)], &["--pull-request", &number.to_string()]);
        let is_listed = || reviewer.page("/").contains(&format!("/runs/{number}/dismissal"));
        eventually(state, || is_listed() == (state == "opened"));
    }
}

#[test]
fn a_long_inbox_goes_on_in_pages() {
    let service = Service::start();
    let files = [("a", "a")];
    (1..=101).for_each(|number| drop(service.upload(&[], &files, &["--pull-request", &number.to_string()])));
    let reviewer = Visitor::member(&service, "reviewer", "reviewer");
    assert!(reviewer.page("/").contains("href=\"/?waiting=2\""));
    assert_eq!(reviewer.page("/?waiting=2").matches("/dismissal").count(), 1);
}
