use crate::support::*;
use serde_json::{Value, json};

#[test]
fn a_public_project_is_read_by_anyone_and_decided_by_nobody_anonymous() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "a")], &[]);
    service.api("PATCH /projects/compiler", json!({"public": true}));
    assert_eq!(service.call(None, &format!("GET /runs/{run}/changes"), Value::Null).0, 200);
    assert_eq!(
        service.call(None, &format!("POST /runs/{run}/decisions"), json!({"kind": "approve", "all": true})).0,
        401
    );
    let page = service.http.get(format!("{}/runs/{run}", service.url)).send().unwrap().text().unwrap();
    assert!(page.contains("Sign in as a reviewer") && !page.contains("value=\"approve\""));
}

#[test]
fn another_projects_content_is_neither_readable_nor_known_to_exist() {
    let service = Service::start();
    let run = service.upload(&[], &[("a", "private")], &[]);
    let hash = &service.column(&format!("/runs/{run}/changes"), "new_hash")[0];
    service.cli(&["project", "create", "other"]).exits(0);
    let token = service.token("other", "admin");
    let ask = |request: &str| service.call(Some(&token), request, Value::Null);
    assert_eq!(ask(&format!("GET /projects/other/contents/{hash}")).0, 404);
    assert_eq!(ask(&format!("GET /runs/{run}")), ask("GET /runs/99"));
    assert_eq!(ask("GET /projects/compiler"), ask("GET /projects/nothing"));
    assert_eq!(ask("GET /projects").1["items"].as_array().unwrap().len(), 1);
    assert_eq!(
        service.call(Some(&token), "POST /projects/other/runs", json!({"outputs": {"a": hash}})).1["missing"],
        json!([hash])
    );
}

#[test]
fn a_token_is_shown_once_stored_hashed_and_can_be_revoked() {
    let mut service = Service::start();
    let created = service
        .cli(&["token", "create", "nightly", "--project", "compiler", "--role", "viewer", "--format", "json"])
        .exits(0)
        .json();
    let secret = created["token"].as_str().unwrap();
    assert!(!service.get("/projects/compiler/tokens").to_string().contains(secret));
    assert_eq!(service.call(Some(secret), "GET /projects/compiler", Value::Null).0, 200);
    service.api(&format!("DELETE /projects/compiler/tokens/{}", created["id"]), Value::Null);
    assert_eq!(service.call(Some(secret), "GET /projects/compiler", Value::Null).0, 401);

    service.stop("TERM");
    let tables = contents(&service.data.path().join("postgres/data/base"));
    let is_stored = |text: &str| tables.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
    assert!(is_stored("nightly") && !is_stored(secret));
}

#[test]
fn the_parts_of_another_projects_run_are_not_reached_through_ones_own() {
    let service = Service::start();
    let theirs = service.upload(&[], &[("a", "private")], &[]);
    service.cli(&["approve", &theirs, "--all"]).exits(0);
    service.token("compiler", "viewer");
    service.cli(&["project", "create", "other"]).exits(0);
    let token = service.token("other", "admin");
    let upload = ["upload", "--project", "other", "--wait"];
    Output::of(service.client(&token).args(upload).arg(folder(&[("b", "b")]).path())).exits(3);
    for request in [
        "GET /runs/2/changes/1",
        "GET /runs/2/changes/1/diff",
        "GET /runs/2/changes/1/hints",
        "POST /runs/2/decisions/1/undo",
        "GET /projects/other/decisions/1/items",
        "DELETE /projects/other/tokens/1",
    ] {
        assert_eq!(service.call(Some(&token), request, Value::Null).0, 404, "{request}");
    }
    assert_eq!(service.call(Some(&token), "POST /runs/2/comments", json!({"text": "t", "change_id": 1})).0, 404);
    assert_eq!(service.status(&theirs), "passed");
}

#[test]
fn a_token_shows_its_last_use_and_stops_when_it_expires() {
    let service = Service::start();
    let created = service.cli(&["token", "create", "compiler", "--role", "viewer", "--expires-in-days", "30"]).exits(0);
    let read = || service.call(Some(created.stdout.trim()), "GET /projects/compiler", Value::Null);
    assert_eq!(service.column("/projects/compiler/tokens", "last_used_at"), ["null"]);
    assert_eq!(read().0, 200);
    assert_ne!(service.column("/projects/compiler/tokens", "last_used_at"), ["null"]);
    crate::cluster::sql(&service, "update tokens set expires_at = expires_at - interval '29 days'");
    assert_eq!(read().0, 200);
    crate::cluster::sql(&service, "update tokens set expires_at = expires_at - interval '2 days'");
    assert!(read().0 == 401 && read().1.to_string().contains("the token has expired"));
}
