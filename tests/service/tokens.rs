//! A token never has more rights than its owner has now.

use crate::support::*;
use crate::visitor::Visitor;
use serde_json::{Value, json};

const PAGE: &str = "/projects/compiler/tokens";

fn make(owner: &Visitor, fields: &[(&str, &str)]) -> Result<String, u16> {
    let response = owner.post(PAGE, &[&[("name", "laptop")], fields].concat());
    let status = response.status().as_u16();
    let page = response.text().unwrap();
    Ok(page.split_once("id=\"secret\">").ok_or(status)?.1.split('<').next().unwrap().to_owned())
}

#[test]
fn a_personal_token_follows_its_owners_role() {
    let service = Service::start();
    service.upload(&[], &[("a", "a")], &[]);
    let token = make(&Visitor::member(&service, "owner", "admin"), &[("role", "admin"), ("personal", "true")]).unwrap();
    let call = |request, body| service.call(Some(&token), request, body);
    let invitation = call("PUT /projects/compiler/members/guest", json!({"role": "admin"})).1;
    let rights = || {
        [
            call("GET /runs/1", Value::Null).0,
            call("POST /runs/1/decisions", json!({"kind": "approve", "all": true})).0 / 100 * 100,
            call("PUT /projects/compiler/members/owner", json!({"role": "admin"})).0,
        ]
    };
    assert_eq!(rights(), [200; 3]);
    service.api("PUT /projects/compiler/members/owner", json!({"role": "reviewer"}));
    assert_eq!(rights(), [200, 200, 403]);
    assert_ne!(Visitor::new(&service).get(invitation["invitation_url"].as_str().unwrap()).status(), 200);
    service.api("PUT /projects/compiler/members/owner", json!({"role": "viewer"}));
    assert_eq!(rights(), [200, 400, 403]);
    service.api("DELETE /projects/compiler/members/owner", Value::Null);
    assert_eq!(rights(), [404, 400, 404]);
    assert_eq!(call("GET /projects", Value::Null).1["items"], json!([]));
}

#[test]
fn a_reviewer_makes_sees_and_revokes_only_personal_tokens_of_their_own() {
    let service = Service::start();
    service.token("compiler", "uploader");
    let reviewer = Visitor::member(&service, "reviewer", "reviewer");
    assert_eq!(make(&reviewer, &[("role", "admin"), ("personal", "true")]), Err(403));
    assert_eq!(make(&reviewer, &[("role", "viewer")]), Err(403));
    let token = make(&reviewer, &[("role", "reviewer"), ("personal", "true")]).unwrap();
    let run = service.upload(&[], &[("a", "a")], &[]);
    Output::of(service.client(&token).args(["approve", &run, "--all"])).exits(0);
    assert_eq!(service.column("/runs/1/decisions", "author"), ["reviewer (token laptop)"]);

    let page = reviewer.page(PAGE);
    assert!(page.contains("/tokens/2/revoke") && !page.contains("/tokens/1/revoke") && !page.contains(">admin<"));
    let revoke = |id| reviewer.post(&format!("{PAGE}/{id}/revoke"), &[("confirmed", "true")]).status();
    assert_eq!([revoke(1), revoke(2)], [404, 200]);
    assert_eq!(service.call(Some(&token), "GET /runs/1", Value::Null).0, 401);
}

#[test]
fn a_restore_revives_no_revoked_token_disabled_account_or_session() {
    let (service, files) = (Service::start(), folder(&[]));
    let backup = files.path().join("backup").display().to_string();
    let [leaked, sound] = ["reviewer", "uploader"].map(|role| service.token("compiler", role));
    let visitor = Visitor::member(&service, "leaver", "reviewer");
    service.operate(&["backup", &backup]).exits(0);
    service.api("DELETE /projects/compiler/tokens/1", Value::Null);
    service.api("PATCH /users/leaver", json!({"disabled": true}));

    let said = service.operate(&["restore", &backup, "--replace"]).exits(0);
    assert!(
        !said
            .says("Kept 1 token revoked and 1 account disabled")
            .says("uploader in compiler")
            .stdout
            .contains("reviewer in")
    );
    let status = |token| service.call(Some(token), "GET /projects/compiler", Value::Null).0;
    eventually("the service has the restored database", || status(&sound) == 200);
    assert_eq!((status(&leaked), service.column("/users", "disabled")), (401, vec!["true".to_owned()]));
    service.api("PATCH /users/leaver", json!({"disabled": false}));
    assert!(!visitor.is_signed_in());

    // Another data folder knows of no revocation.
    Service::stopped()
        .operate(&["restore", &backup])
        .exits(0)
        .says("Revoke any that should not:\n  reviewer in compiler");
}
